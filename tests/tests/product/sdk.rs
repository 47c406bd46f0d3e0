//! Each feature of the SDK, on the embedded runner and on a cluster. The pipelines are in `tests/pipelines`.

mod combining;
mod elementwise;
mod grouping;
mod side_inputs;
mod stateful;
mod types;
mod windows;

use crate::rig::{Cluster, Folder, Outcome, assert_lines};

/// Runs a scenario in one process and then on two workers, and has `inspect` look at each result.
fn on_both(flags: &[&str], scenario: &str, inspect: impl Fn(&Folder, Outcome)) {
    println!("on the embedded runner");
    let folder = Folder::new();
    inspect(&folder, folder.run_with(flags, &[scenario]));

    println!("on two workers");
    let folder = Folder::new();
    inspect(&folder, Cluster::with_two_workers(&folder, flags).submit(&[scenario]));
}

/// The scenario reports exactly these lines, in any order.
fn check(scenario: &str, expected: &str) {
    check_with(&[], scenario, expected);
}

fn check_with(flags: &[&str], scenario: &str, expected: &str) {
    let expected: Vec<_> = expected.trim().lines().map(str::trim).collect();
    on_both(flags, scenario, |folder, outcome| {
        // A retry that hides a fault would leave a warning.
        assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
        outcome.succeeds();
        assert_lines(&folder.lines("out/report"), &expected);
    });
}

fn check_fails(scenario: &str, reason: &str) {
    on_both(&[], scenario, |_, outcome| drop(outcome.fails(reason)));
}
