//! Reading and writing text files. The `copy` scenario puts each line between brackets.

use std::os::unix::fs::MetadataExt;

use crate::rig::{Cluster, Folder, assert_lines};

#[test]
fn line_ends_and_a_byte_order_mark_read_like_a_clean_file() {
    for text in ["a\n\nné\n", "a\r\n\r\nné\r\n", "\u{feff}a\n\nné\n", "a\n\nné", "\u{feff}a\r\n\nné"] {
        let folder = Folder::with(&[("in.txt", text)]);
        folder.run(&["copy", "in.txt", "out/lines"]).succeeds();
        assert_eq!(folder.lines("out/lines"), ["[]", "[a]", "[né]"], "from {text:?}");
    }
}

#[test]
fn an_empty_input_gives_one_empty_shard() {
    let folder = Folder::with(&[("in/empty.txt", ""), ("in/only-a-mark.txt", "\u{feff}")]);
    folder.run(&["copy", "in/*", "out/lines"]).succeeds();
    assert_eq!(folder.names("out"), ["_SUCCESS", "lines-00000-of-00001.txt"]);
    assert_eq!(folder.read("out/lines-00000-of-00001.txt"), "");
}

#[test]
fn a_glob_reads_the_files_that_it_matches() {
    let folder = Folder::with(&[("in/a.txt", "a"), ("in/b.txt", ""), ("in/deep/c.txt", "c\n"), ("in/d.csv", "d\n")]);
    folder.run(&["copy", "in/**/*.txt", "out/lines"]).succeeds();
    assert_eq!(folder.lines("out/lines"), ["[a]", "[c]"]);
}

#[test]
fn one_small_file_with_a_slow_step_is_split_among_idle_slots() {
    let text: String = (0..4000).map(|n| format!("{n:0999}\n")).collect();
    let expected = Vec::from_iter((0..4000).map(|n| format!("line {n}")).chain(["several bundles true".into()]));

    let folder = Folder::with(&[("input.txt", &text)]);
    folder.run_with(&["--slots", "2"], &["slow_read"]).succeeds();
    assert_lines(&folder.lines("out/report"), &expected);

    let folder = Folder::with(&[("input.txt", &text)]);
    Cluster::with_two_workers(&folder, &["--slots", "1"]).submit(&["slow_read"]).succeeds();
    assert_lines(&folder.lines("out/report"), &expected);
}

fn check_fails(scenario: &[&str], reason: &str) {
    let folder = Folder::with(&[("in.txt", "a\n")]);
    folder.run(scenario).fails(reason);
    let service = Cluster::serve(&folder, &[]);
    service.submit(scenario).fails(reason);
    service.assert_carries_on();
}

#[test]
fn a_glob_that_matches_nothing_fails_the_job() {
    let reason = r#"step "ReadText/Match" failed 4 times: no file matches the pattern "*.csv" in $PWD"#;
    check_fails(&["copy", "*.csv", "out/lines"], reason);
}

#[test]
fn an_unwritable_output_fails_the_job() {
    // Not even root can make a folder inside a file.
    let reason =
        r#"step "WriteText/…" failed 4 times…: cannot create the output folder $PWD/in.txt/out: Not a directory…"#;
    check_fails(&["copy", "in.txt", "in.txt/out/lines"], reason);
}

#[test]
fn the_marker_comes_after_every_shard() {
    let folder = Folder::with(&[("in.txt", "a\nb\nc\n")]);
    folder.run(&["copy", "in.txt", "out/lines", "--shards", "2"]).succeeds();
    let names = folder.names("out");
    assert_eq!(names, ["_SUCCESS", "lines-00000-of-00002.txt", "lines-00001-of-00002.txt"]);
    assert_eq!(folder.read("out/_SUCCESS"), "");
    assert_eq!(folder.lines("out/lines"), ["[a]", "[b]", "[c]"]);

    let changed =
        |name: &str| folder.path("out").join(name).metadata().map(|it| (it.ctime(), it.ctime_nsec())).unwrap();
    assert!(names.iter().all(|name| changed(name) <= changed("_SUCCESS")));
}

#[test]
fn a_rerun_with_fewer_shards_deletes_the_old_ones_and_nothing_else() {
    let folder = Folder::with(&[("old.txt", "a\nb\nc\n"), ("new.txt", "d\n")]);
    let unrelated = ["notes.txt", "lines-1-of-3.txt", "lines-00000-of-00003.txt.bak", "lines-x-00000-of-00003.txt"];
    unrelated.iter().for_each(|name| folder.write(&format!("out/{name}"), "mine"));
    let mut expected = folder.contents("out");

    folder.run(&["copy", "old.txt", "out/lines", "--shards", "3"]).succeeds();
    assert_eq!(folder.names("out").len(), unrelated.len() + 4);
    folder.run(&["copy", "new.txt", "out/lines", "--shards", "1"]).succeeds();
    expected.extend([("_SUCCESS".into(), "".into()), ("lines-00000-of-00001.txt".into(), "[d]\n".into())]);
    assert_eq!(folder.contents("out"), expected);
}

#[test]
fn a_failed_rerun_leaves_the_old_output_whole() {
    let many = "new\n".repeat(100_000);
    let folder = Folder::with(&[("old.txt", "a\nb\n"), ("good.txt", &many), ("bad.txt", &format!("{many}poison\n"))]);
    folder.run(&["copy", "old.txt", "out/lines", "--shards", "2"]).succeeds();
    let before = folder.contents("out");

    let cluster = Cluster::with_two_workers(&folder, &[]);
    let failures: [(&[&str], _); 2] = [
        (&["copy", "bad.txt", "out/lines"], r#"step "Copy" failed 4 times on $PWD/bad.txt line 100001: poisoned"#),
        (
            &["copy", "good.txt", "out/lines", "--fail-elsewhere"],
            r#"step "Elsewhere" failed 4 times on the element 100000: gave up"#,
        ),
    ];
    for (scenario, reason) in failures {
        folder.run(scenario).fails(reason);
        assert_eq!(folder.contents("out"), before);
        cluster.submit(scenario).fails(reason);
        assert_eq!(folder.contents("out"), before);
    }
}

#[test]
fn an_output_that_overlaps_the_input_is_refused() {
    let folder = Folder::with(&[("data/lines-00000-of-00001.txt", "a\n")]);
    let before = folder.contents("data");
    for (output, harm) in [("data/lines", "replace or delete"), ("data/other", "feed a rerun with")] {
        let reason = format!("…{harm} $PWD/{output}-00000-of-00001.txt…; choose another output prefix");
        folder.run(&["copy", "data/*.txt", output]).fails(&reason);
        assert_eq!(folder.contents("data"), before);
    }
}

#[test]
fn two_sinks_share_a_folder() {
    let folder = Folder::new();
    let cluster = Cluster::with_two_workers(&folder, &[]);
    for run in [&(|| folder.run(&["two_sinks"])) as &dyn Fn() -> _, &|| cluster.submit(&["two_sinks"])] {
        run().succeeds();
        let names = ["_SUCCESS", "words-00000-of-00001", "words-upper-00000-of-00002", "words-upper-00001-of-00002"];
        assert_eq!(folder.names("out"), names);
        assert_eq!([folder.lines("out/words"), folder.lines("out/words-upper")], [["a", "b"], ["A", "B"]]);
    }
}
