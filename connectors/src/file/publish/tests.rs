//! Runs and reruns of a sink, with failures along the way.

use std::sync::Arc;

use super::*;
use crate::file::{Litter, Output};
use crate::testing::Folder;
use crate::text::line_start;

/// A run of a sink whose bundles have written these texts.
fn staged(folder: &Folder, shards: Option<i64>, bundles: &[&str]) -> (Staging, Vec<Commit>) {
    let staging = Staging::new(Output::new(0, folder.path(), "a", "", shards).unwrap(), "job", Arc::default());
    let write = |text: &&str| {
        let mut file = staging.start_file().unwrap();
        file.write(text.as_bytes()).unwrap();
        file.finish().unwrap()
    };
    let mut commits: Vec<_> = bundles.iter().map(write).collect();
    commits.sort();
    (staging, commits)
}

fn run(folder: &Folder, shards: Option<i64>, bundles: &[&str]) -> Result<(), Error> {
    let (staging, commits) = staged(folder, shards, bundles);
    publish(vec![(&staging, commits)], line_start)
}

/// The contents of the shards, sorted.
fn shards(folder: &Folder) -> Vec<String> {
    let names = folder.entries().into_iter().filter(|name| name.starts_with("a-0") && !name.contains('/'));
    let mut texts: Vec<_> = names.filter_map(|name| fs::read_to_string(folder.path().join(name)).ok()).collect();
    texts.sort();
    texts
}

#[test]
fn each_bundle_becomes_a_shard_and_a_rerun_deletes_only_its_own() {
    let folder = Folder::with(&["a-notes", "b-00000-of-00001"]);
    run(&folder, None, &["1\n", "2\n3\n", "4\n"]).unwrap();
    assert_eq!(shards(&folder), ["1\n", "2\n3\n", "4\n"]);

    run(&folder, None, &["5\n"]).unwrap();
    assert_eq!(folder.entries(), ["_SUCCESS", "a-00000-of-00001", "a-notes", "b-00000-of-00001"]);
    assert_eq!(shards(&folder), ["5\n"]);
}

#[test]
fn no_data_gives_empty_shards() {
    let folder = Folder::with(&[]);
    run(&folder, None, &[]).unwrap();
    assert_eq!(folder.entries(), ["_SUCCESS", "a-00000-of-00001"]);
    run(&folder, Some(2), &[]).unwrap();
    assert_eq!(shards(&folder), ["", ""]);
}

#[test]
fn a_fixed_number_of_shards_is_even_and_keeps_lines_whole() {
    let folder = Folder::with(&[]);
    let lines = |count| "line\n".repeat(count);
    run(&folder, Some(3), &[&lines(1), &lines(97), &lines(2)]).unwrap();
    assert_eq!(shards(&folder), [lines(33), lines(33), lines(34)]);
    run(&folder, Some(1), &[&lines(1), &lines(2)]).unwrap();
    assert_eq!(shards(&folder), [lines(3)]);
    run(&folder, Some(4), &["a long line\nx\n"]).unwrap();
    assert_eq!(shards(&folder), ["", "", "a long line\n", "x\n"]);
}

#[test]
fn a_retry_finishes_from_wherever_the_last_attempt_stopped() {
    for count in [None, Some(2)] {
        for renamed in 0..=2 {
            let folder = Folder::with(&["a-00000-of-00002", "a-00001-of-00002", "a-00002-of-00003"]);
            let (staging, mut commits) = staged(&folder, count, &["1\n", "2\n"]);
            for (source, shard) in &Plan::new(&staging, &commits, line_start).unwrap().renames[..renamed] {
                fs::rename(source, shard).unwrap();
            }
            commits.reverse();
            for _ in 0..2 {
                publish(vec![(&staging, commits.clone())], line_start).unwrap();
                assert_eq!(folder.entries(), ["_SUCCESS", "a-00000-of-00002", "a-00001-of-00002"]);
                assert_eq!(shards(&folder), ["1\n", "2\n"]);
            }
        }
    }
}

#[test]
fn a_folder_in_the_way_leaves_old_output_whole() {
    let folder = Folder::with(&["a-00001-of-00002/file"]);
    run(&folder, None, &["old\n"]).unwrap();
    let Error(message) = run(&folder, None, &["1\n", "2\n"]).unwrap_err();
    assert!(message.ends_with("a-00001-of-00002: a folder is in its place"), "{message}");
    assert_eq!(shards(&folder), ["old\n"]);
    assert!(folder.path().join(MARKER).exists());
}

#[test]
fn a_sink_that_cannot_be_published_holds_back_the_others_of_its_folder() {
    let folder = Folder::with(&["b-00000-of-00001/file"]);
    let (first, commits) = staged(&folder, None, &["new\n"]);
    let second = Staging::new(Output::new(1, folder.path(), "b", "", None).unwrap(), "job", Arc::default());
    let both = || publish(vec![(&first, commits.clone()), (&second, Vec::new())], line_start);
    both().unwrap_err();
    assert!(shards(&folder).is_empty() && !folder.path().join(MARKER).exists());

    fs::remove_dir_all(folder.path().join("b-00000-of-00001")).unwrap();
    both().unwrap();
    assert_eq!(folder.entries(), ["_SUCCESS", "a-00000-of-00001", "b-00000-of-00001"]);
}

#[test]
fn another_worker_that_cleans_up_spares_what_is_being_published() {
    let folder = Folder::with(&["a-00000-of-00001"]);
    let (staging, commits) = staged(&folder, None, &["1\n", "2\n"]);
    let elsewhere = Arc::<Litter>::default();
    Staging::new(staging.output.clone(), "job", elsewhere.clone());

    let claimed = staging.claim().unwrap();
    let plan = Plan::new(&claimed, &commits, line_start).unwrap();
    elsewhere.sweep();
    plan.apply(&claimed).unwrap();
    assert_eq!(folder.entries(), ["a-00000-of-00002", "a-00001-of-00002"]);
}

#[test]
fn an_old_shard_does_not_pass_for_a_lost_file() {
    for count in [None, Some(1)] {
        let folder = Folder::with(&[]);
        run(&folder, count, &["old\n"]).unwrap();
        let (staging, commits) = staged(&folder, count, &["newer\n"]);
        staging.remove().unwrap();
        assert!(publish(vec![(&staging, commits)], line_start).unwrap_err().0.contains("missing"));
        assert_eq!(shards(&folder), ["old\n"]);
        assert!(folder.path().join(MARKER).exists());
    }
}

#[test]
fn an_output_that_cannot_be_written_fails_the_check() {
    let folder = Folder::with(&["file", "marked/_SUCCESS/file"]);
    for (prefix, suffix, reason) in [
        ("file/out/a", String::new(), "cannot create the output folder"),
        ("marked/a", String::new(), "a folder is in its place"),
        ("a", "x".repeat(300), "too long"),
    ] {
        let output = Output::new(0, folder.path(), prefix, &suffix, None).unwrap();
        let Error(message) = check(&Staging::new(output, "job", Arc::default())).unwrap_err();
        assert!(message.contains(reason), "{message}");
    }
}
