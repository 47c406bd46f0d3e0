//! Functions that remember.

use super::check;

#[test]
fn each_key_has_a_value_to_set_and_clear() {
    check(
        "value_state",
        r#"
        numbered ("a", 1)
        numbered ("a", 2)
        numbered ("a", 3)
        numbered ("b", 1)
        toggled ("a", None)
        toggled ("a", Some("on"))
        toggled ("a", None)
        toggled ("b", None)
        "#,
    );
}

#[test]
fn each_key_has_a_bag_to_fill_and_clear() {
    check(
        "bag_state",
        r#"
        batch ("a", [1, 2, 3])
        batch ("c", [7, 7, 7])
        "#,
    );
}

#[test]
fn each_window_of_a_key_has_its_own_state() {
    check(
        "state_per_window",
        r#"
        numbered 0..10 @1 ("a", 1)
        numbered 0..10 @1 ("a", 2)
        numbered 0..10 @1 ("b", 1)
        numbered 10..20 @11 ("a", 1)
        "#,
    );
}

#[test]
fn long_keys_that_begin_alike_share_no_state() {
    check(
        "long_keys",
        "
        keys by arrival (1, 1000)
        keys by arrival (2, 1000)
        keys by arrival (3, 1000)
        ",
    );
}
