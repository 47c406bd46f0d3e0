//! A bundle takes effect once or not at all.

use serde_json::{Value, json};

use crate::rig::{Cluster, Folder, Outcome, assert_lines};

fn failed_bundles(status: &Value) -> u64 {
    status["stages"].as_array().unwrap().iter().map(|stage| stage["failed_bundles"].as_u64().unwrap()).sum()
}

#[track_caller]
fn assert_only_the_last_attempt_shows(folder: &Folder, outcome: &Outcome) {
    let warning = r#"warning: a retry succeeded after step "Flaky" failed 3 times: not yet"#;
    assert_eq!(outcome.messages(), [warning, "COUNTER  VALUE  STEP", "emitted  50000  Flaky"]);
    assert_eq!(folder.lines("out/report"), ["shuffled 50000", "side input 50000"]);
    assert_eq!(folder.names("direct"), ["_SUCCESS", "lines-00000-of-00001"]);
    assert_lines(&folder.lines("direct/lines"), &Vec::from_iter((0..50_000).map(|n| format!("{n:040}"))));
}

#[test]
fn failed_attempts_leave_no_output_and_no_counts() {
    let folder = Folder::new();
    assert_only_the_last_attempt_shows(&folder, &folder.run(&["recovers"]).succeeds());
}

#[test]
fn failed_attempts_send_nothing_to_other_workers() {
    let folder = Folder::new();
    let cluster = Cluster::with_two_workers(&folder, &[]);
    let outcome = cluster.submit(&["recovers"]).succeeds();
    assert_only_the_last_attempt_shows(&folder, &outcome);
    assert_eq!(failed_bundles(&cluster.status(outcome.job())), 3);
}

#[test]
fn a_bundle_that_always_fails_is_tried_four_times() {
    let reason = r#"step "Doomed" failed 4 times on the element 7: no luck"#;
    let folder = Folder::new();
    let cluster = Cluster::with_two_workers(&folder, &[]);
    let outcomes = [folder.run(&["never_recovers"]), cluster.submit(&["never_recovers"])].map(|it| it.exits(1));
    for outcome in &outcomes {
        assert_eq!(outcome.messages(), ["trying", "trying", "trying", "trying", &format!("error: {reason}")]);
    }
    let status = cluster.status(outcomes[1].job());
    assert_eq!([&status["state"], &status["reason"]], ["FAILED", reason]);
    assert_eq!((failed_bundles(&status), &status["counters"]), (4, &json!([])));
    assert_eq!(folder.names("."), [""; 0]);
}
