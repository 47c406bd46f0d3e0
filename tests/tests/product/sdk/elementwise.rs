//! Steps that take one element at a time, and the ways to put them together.

use serde_json::json;

use super::{check, check_fails, on_both};
use crate::rig::{Cluster, Folder};

#[test]
fn create_gives_none_one_or_many() {
    check(
        "create",
        r#"
        one "only"
        many -1
        many 3
        many 3
        many 9223372036854775807
        "#,
    );
}

#[test]
fn closures_map_expand_and_filter() {
    check(
        "maps",
        r#"
        map 3
        map 0
        map 2
        flat_map "1"
        flat_map "2"
        flat_map "30"
        filter "1 2"
        try_map 2
        try_map 3
        try_map 31
        try_flat_map -1
        try_flat_map -2
        try_flat_map -30
        keys "key"
        values 0.5
        "#,
    );
}

#[test]
fn an_error_names_the_step_and_the_element() {
    check_fails("failing_map", r#"step "Parse" failed 4 times on the element "1,5": invalid digit found in string"#);
}

#[test]
fn partition_puts_each_element_in_one_part() {
    check(
        "partition",
        "
        even 2
        even 4
        odd 1
        odd 3
        odd 5
        ",
    );
}

#[test]
fn a_partition_that_does_not_exist_fails_the_step() {
    check_fails(
        "missing_partition",
        r#"step "Partition" failed 4 times on the element 2: there is no partition 2 among 2"#,
    );
}

#[test]
fn a_do_fn_lives_its_life_in_order_and_emits_as_its_bundle_ends() {
    on_both(&[], "life_cycle", |folder, outcome| {
        let calls = ["setup", "start_bundle", "process 1", "process 2", "process 3", "finish_bundle", "teardown"];
        assert_eq!(outcome.succeeds().messages(), calls);
        assert_eq!(
            folder.lines("out/report"),
            ["combined 6", "even 2", "odd \"1\"", "odd \"3\"", "total global @30 6"]
        );
    });
}

#[test]
fn flatten_takes_no_inputs_repeated_ones_and_groupings() {
    check(
        "flatten",
        r#"
        none counted 0
        two 1
        two 2
        two 3
        twice 3
        twice 3
        nested ("a", [1, 2, 3, 3])
        groupings ("a", [1, 2])
        groupings ("a", [3])
        "#,
    );
}

#[test]
fn composites_name_their_steps_and_the_summary_lists_their_counters() {
    on_both(&[], "composites", |folder, outcome| {
        let table = [
            "COUNTER  VALUE  STEP",
            "balance  -4     Add up",
            "seen     3      Outer/Quadruple/Again",
            "seen     3      Outer/Quadruple/Map(double)",
            "seen     2      Positive",
        ];
        assert_eq!(outcome.succeeds().messages(), table);
        assert_eq!(folder.lines("out/report"), ["result 4", "result 8"]);
    });
}

#[test]
fn status_adds_up_counters_over_the_workers() {
    let folder = Folder::new();
    let cluster = Cluster::with_two_workers(&folder, &[]);
    let status = cluster.status(cluster.submit(&["composites"]).succeeds().job());
    let counter = |step, name, value| json!({ "step": step, "namespace": "tests", "name": name, "value": value });
    let expected = [
        counter("Add up", "balance", -4),
        counter("Outer/Quadruple/Again", "seen", 3),
        counter("Outer/Quadruple/Map(double)", "seen", 3),
        counter("Positive", "seen", 2),
    ];
    assert_eq!(status["counters"], json!(expected));
}
