//! Event time. A line is a label, a window, a timestamp and an element.

use super::check;

#[test]
fn timestamps_follow_elements_until_a_step_moves_them() {
    check(
        "timestamps",
        "
        mapped global @-5 -10
        mapped global @17 34
        moved global @95 -5
        moved global @117 17
        reshuffled -10..0 @-5 -5
        reshuffled 10..20 @17 17
        ",
    );
}

#[test]
fn fixed_windows_include_their_start_and_not_their_end() {
    check(
        "fixed_windows",
        r#"
        group -10..0 @-1 ("a", [1])
        group 0..10 @9 ("a", [2, 4])
        group 0..10 @9 ("b", [16])
        group 10..20 @19 ("a", [8])
        global sum -10..0 @-1 1
        global sum 0..10 @9 22
        global sum 10..20 @19 8
        offset -4..6 @5 ("a", 3)
        offset -4..6 @5 ("b", 16)
        offset 6..16 @15 ("a", 12)
        "#,
    );
}

#[test]
fn an_element_is_grouped_combined_and_remembered_in_each_sliding_window() {
    check(
        "sliding_windows",
        r#"
        group -5..5 @4 ("a", [1])
        group 0..10 @9 ("a", [1, 2])
        group 5..15 @14 ("a", [2, 4])
        group 10..20 @19 ("a", [4])
        sum -5..5 @4 ("a", 1)
        sum 0..10 @9 ("a", 3)
        sum 5..15 @14 ("a", 6)
        sum 10..20 @19 ("a", 4)
        arrivals -5..5 @4 [1]
        arrivals 0..10 @9 [1, 2]
        arrivals 5..15 @14 [1, 2]
        arrivals 10..20 @19 [1]
        "#,
    );
}

#[test]
fn sessions_merge_once_for_each_key_even_when_it_is_fanned_out() {
    check(
        "sessions",
        r#"
        group 0..28 @27 ("a", [1, 2, 4])
        group 28..38 @37 ("a", [8])
        group 5..15 @14 ("b", [16])
        sum 0..28 @27 ("a", 7)
        sum 28..38 @37 ("a", 8)
        sum 5..15 @14 ("b", 16)
        fanned out 0..28 @27 ("a", 7)
        fanned out 28..38 @37 ("a", 8)
        fanned out 5..15 @14 ("b", 16)
        regrouped 0..28 @27 ((), 1)
        regrouped 28..38 @37 ((), 1)
        regrouped 5..15 @14 ((), 1)
        "#,
    );
}
