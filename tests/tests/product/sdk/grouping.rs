//! Gathering the values of each key.

use super::check;

#[test]
fn each_key_has_one_group_which_survives_a_reshuffle() {
    check(
        "group_by_key",
        r#"
        group ("", [0])
        group ("a", [1, 2, 2])
        group ("b", [5])
        reshuffled ("", [0])
        reshuffled ("a", [1, 2, 2])
        reshuffled ("b", [5])
        "#,
    );
}

#[test]
fn a_paged_group_can_be_read_twice_reshuffled_and_emitted_again() {
    check(
        "large_group",
        r#"
        paged ("large", (50000, 1249975000))
        paged ("small", (1, 7))
        reshuffled ("large", (50000, 1249975000))
        reshuffled ("small", (1, 7))
        re-emitted ("LARGE", (50000, 1249975000))
        re-emitted ("SMALL", (1, 7))
        "#,
    );
}

#[test]
fn a_co_group_has_the_keys_of_every_input() {
    check(
        "co_group",
        r#"
        two ("a", [1, 2], ["x"])
        two ("b", [3], [])
        two ("c", [], ["y"])
        three ("a", [1, 2], ["x"], [true])
        three ("b", [3], [], [])
        three ("c", [], ["y"], [])
        three ("d", [], [], [false])
        "#,
    );
}

#[test]
fn a_paged_co_group_keeps_its_sides_apart() {
    check(
        "large_co_group",
        r#"
        paged ("large", (50000, 1249975000), [-2, -1])
        paged ("small", (1, 7), [])
        reshuffled ("large", (50000, 1249975000), [-2, -1])
        reshuffled ("small", (1, 7), [])
        "#,
    );
}
