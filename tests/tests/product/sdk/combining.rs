//! Reducing many values to one.

use super::{check, check_fails, check_with};

#[test]
fn the_built_in_combiners_work_per_key() {
    check(
        "built_in_combiners",
        r#"
        count ("a", 4)
        count ("b", 1)
        sum ("a", 14)
        sum ("b", -3)
        mean ("a", 3.5)
        mean ("b", -3.0)
        largest ("a", [8, 4])
        largest ("b", [-3])
        smallest ("a", [1, 1, 4])
        smallest ("b", [-3])
        occurrences ("a", 4)
        occurrences ("b", 1)
        distinct -3
        distinct 1
        distinct 4
        distinct 8
        "#,
    );
}

#[test]
fn a_global_combine_has_one_result_even_for_no_input() {
    check(
        "global_combiners",
        "
        count 100
        sum 5050
        mean 50.5
        nearest 40 [40, 39, 41]
        empty count 0
        empty sum 0
        empty mean NaN
        empty top []
        ",
    );
}

#[test]
fn a_custom_combiner_works_in_every_position() {
    check(
        "custom_combiner",
        r#"
        per key (1, "a+b+c")
        per key (2, "d")
        global "a-b-c-d"
        fanned out (1, "a/b/c")
        fanned out (2, "d")
        "#,
    );
}

#[test]
fn fanning_out_a_hot_key_changes_no_result() {
    check(
        "fanout",
        r#"
        mean ("cold", 0.0)
        mean ("hot", 5000.5)
        count ("cold", 1)
        count ("hot", 10000)
        "#,
    );
}

#[test]
fn a_sum_that_overflows_fails_the_step() {
    check_fails(
        "sum_overflow",
        "step \"Total/Precombine\" failed 4 times on the element (\"a\", 1): panicked at …: \
         the sum is too large for its type",
    );
}

#[test]
fn a_combiner_takes_more_keys_than_the_guest_can_hold() {
    check_with(
        &["--guest-memory", "16MiB"],
        "many_keys",
        "
        keys by count (2, 300000)
        ",
    );
}

#[test]
fn a_combiner_takes_larger_accumulators_than_the_guest_can_hold() {
    check_with(
        &["--guest-memory", "16MiB"],
        "large_accumulators",
        "
        keys by length (30000, 1000)
        ",
    );
}
