//! Functions that consult whole collections.

use super::{check, check_fails, check_with};

#[test]
fn a_function_sees_singletons_iterables_maps_and_tuples_of_them() {
    check(
        "side_inputs",
        r#"
        singleton 11
        singleton 12
        singleton 13
        defaults (10, -1)
        iterable ["a", "b", "b"]
        empty iterable true
        map (1, Some("one"))
        map (2, Some("two"))
        map (3, None)
        tuple (10, 3, ["eins", "un"])
        tuple (20, 3, [])
        tuple (30, 3, [])
        "#,
    );
}

#[test]
fn an_empty_singleton_needs_a_default() {
    check_fails(
        "empty_singleton",
        "step \"Add\" failed 4 times on the element 1: a singleton side input is empty: \
         `as_singleton_or` gives it a default",
    );
}

#[test]
fn a_singleton_of_two_fails_the_step() {
    check_fails(
        "crowded_singleton",
        r#"step "Add" failed 4 times on the element 1: a singleton side input has more than one element"#,
    );
}

#[test]
fn an_element_sees_the_side_window_that_covers_its_own() {
    check(
        "windowed_sides",
        "
        sees 0..10 @1 (3, [1, 2], 7)
        sees 10..20 @12 (3, [1, 2], 7)
        sees 20..30 @25 (4, [], 7)
        sees 40..50 @45 (0, [], 7)
        ",
    );
}

const LARGE: &str = "
    large (0, Some(0), 100000, 4999950000)
    large (99999, Some(99999), 100000, 4999950000)
    large (100000, None, 100000, 4999950000)
";

#[test]
fn a_side_input_of_many_pages_is_read_whole() {
    check("large_sides", LARGE);
}

#[test]
fn a_side_input_too_large_for_the_guest_to_keep_is_read_again() {
    check_with(&["--guest-memory", "16MiB"], "large_sides", LARGE);
}

#[test]
fn a_side_input_may_come_from_the_stage_of_the_main_input() {
    check(
        "side_from_own_stage",
        "
        ranked (1, 8, 0)
        ranked (3, 8, 1)
        ranked (4, 8, 2)
        ",
    );
}
