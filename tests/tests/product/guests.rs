//! Whatever a guest does, its submitter hears of it and the service survives it.

use serde_json::json;

use crate::rig::{Cluster, Folder, built};

#[test]
fn prints_and_logs_reach_the_submitter_once_and_cannot_drive_a_terminal() {
    let folder = Folder::new();
    for outcome in [folder.run(&["prints"]), Cluster::with_two_workers(&folder, &[]).submit(&["prints"])] {
        let outcome = outcome.succeeds();
        let expected = [
            "building the graph",
            "to stdout",
            "to stderr",
            "for information",
            "warning: take care",
            "error: that went badly",
            r"\u001b[2Jwiped\u0007",
            "no newline",
        ];
        assert_eq!(outcome.messages(), expected);
        assert_eq!(outcome.stdout, "");
    }
}

fn check_crash(scenario: &str, cause: &str) {
    let reason = format!(r#"step "Culprit" failed 4 times on the element 7: {cause}"#);
    let (folder, flags) = (Folder::new(), ["--guest-memory", "32MiB", "--slots", "1"]);
    folder.run_with(&flags, &[scenario]).fails(&reason);

    let service = Cluster::serve(&folder, &flags);
    service.submit(&[scenario]).fails(&reason);
    service.assert_carries_on();
}

#[test]
fn a_panic_gives_its_message_and_place() {
    check_crash("panics", r"panicked at tests/pipelines/src/guests.rs:…: 7 is \u001b[31munlucky");
}

#[test]
fn a_trap_gives_its_kind() {
    check_crash("traps", "wasm trap: wasm `unreachable` instruction executed, in …");
}

#[test]
fn a_stack_overflow_gives_the_function() {
    check_crash("recurses", "wasm trap: call stack exhausted, in fresnel_test_pipelines::guests::recurses::descend");
}

#[test]
fn running_out_of_memory_gives_the_limit() {
    check_crash("hoards", "out of memory: a guest may use 32.0 MiB (see --guest-memory)");
}

fn check_cancel(scenario: &str) {
    let folder = Folder::new();
    // With one slot, the next job can run only if the guest has let go of it.
    let service = Cluster::serve(&folder, &["--slots", "1"]);
    let job = service.detach(scenario);
    let mut logs = service.start(&["logs", &job, "--follow"]);
    logs.wait_to_see("hanging");

    assert_eq!(service.fresnel(&["cancel", &job, "--json"]).json(), json!({ "id": job, "state": "CANCELLED" }));
    let logs = logs.finish().succeeds().stdout;
    assert!(!logs.contains("did not stop"), "{logs}");
    assert_eq!(folder.names("."), [""; 0]);
    service.assert_carries_on();
}

#[test]
fn cancel_interrupts_an_endless_loop() {
    check_cancel("spins");
}

#[test]
fn cancel_interrupts_a_long_sleep() {
    check_cancel("sleeps");
}

#[test]
fn ctrl_c_cancels_a_run_and_cleans_up() {
    for (scenario, signal) in [("spins", "INT"), ("sleeps", "TERM")] {
        let folder = Folder::new();
        let mut run = folder.start(&["run", &built::scenarios(), "--", scenario]);
        run.wait_to_see("hanging");
        let staged = folder.names("out");
        assert!(matches!(&staged[..], [only] if only.starts_with('.')), "{staged:?} should be one hidden folder");

        run.signal(signal);
        let outcome = run.finish().exits(130);
        assert!(outcome.stderr.contains("\nJob cancelled after "), "{}", outcome.stderr);
        assert_eq!(folder.names("."), [""; 0]);
        assert_eq!(folder.temporary_files(), [""; 0]);
    }
}

#[test]
fn a_graph_that_differs_each_time_it_is_built_is_refused() {
    let reason = "…the pipeline function built another graph here than at submission. It runs again on every worker, \
                  so it must not depend on the clock, random numbers or the order of a HashMap";
    Folder::new().run(&["unrepeatable"]).fails(reason);
}

#[test]
fn a_guest_has_no_files_and_no_environment() {
    let folder = Folder::with(&[("note.txt", "private")]);
    folder.write("input.txt", folder.path("note.txt").to_str().unwrap());
    folder.run(&["looks_around"]).succeeds();
    let expected = ["reads by full path false", "reads by name false", "variables 0", "writes false"];
    assert_eq!(folder.lines("out/report"), expected);
    assert_eq!(folder.names("."), ["input.txt", "note.txt", "out"]);
}
