//! The five examples, against references in plain Rust.

mod data;

use std::collections::{BTreeMap, BTreeSet};

use self::data::DATA;
use crate::rig::{Cluster, Folder, assert_lines, built};

const ARGS: &[&str] = &["--", "--input", "in", "--output", "out/result"];
const TINY: &[&str] = &["--memory", "1MiB"];

/// Runs an example in one process and on two workers, with ample memory and with too little.
fn check(name: &str, expected: impl IntoIterator<Item = String>) {
    let (module, folder, expected) = (built::example(name), DATA.folder(), Vec::from_iter(expected));
    let submit = [&["submit", &module], ARGS].concat();
    let take_output = || {
        let lines = folder.lines("out/result");
        std::fs::remove_dir_all(folder.path("out")).unwrap();
        lines
    };
    for flags in [&[], TINY] {
        println!("with the flags {flags:?}");
        folder.fresnel(&[&["run", &module], flags, ARGS].concat()).succeeds();
        assert_lines(&take_output(), &expected);

        let cluster = Cluster::with_two_workers(&folder, flags);
        let submitted = cluster.fresnel(&submit).succeeds();
        assert_lines(&take_output(), &expected);
        assert_eq!(cluster.status(submitted.job())["workers"], 2);
    }

    // Spilled files have no names, so the proof that this much data spills is that it cannot do without their folder.
    let service = Cluster::serve(&folder, &[TINY, &["--scratch", "scratch"]].concat());
    std::fs::remove_dir(service.home.path("scratch")).unwrap();
    service.fresnel(&submit).fails("…cannot spill to scratch: No such file or directory…");
}

fn grouped<K: Ord, V>(pairs: impl Iterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups = BTreeMap::<K, Vec<V>>::new();
    pairs.for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups
}

#[test]
fn wordcount() {
    let words = DATA.text.iter().flat_map(|line| line.split(|c: char| !c.is_ascii_alphabetic()));
    let groups = grouped(words.filter(|word| !word.is_empty()).map(|word| (word.to_lowercase(), ())));
    check("wordcount", groups.iter().map(|(word, all)| format!("{word}\t{}", all.len())));
}

#[test]
fn window_mean() {
    let groups = grouped(DATA.events.iter().map(|it| ((it.ts - it.ts % 300_000, &it.player), it.skill)));
    let lines = groups.iter().map(|((start, player), skills)| {
        let mean = (skills.iter().sum::<i64>() as f64 / skills.len() as f64).floor() as i64;
        format!("{start}\t{player}\t{}\t{mean}", skills.len())
    });
    check("window_mean", lines);
}

#[test]
fn sessions() {
    let mut lines = Vec::new();
    for (player, mut events) in grouped(DATA.events.iter().map(|it| (&it.player, (it.ts - it.ts % 10, it.skill)))) {
        events.sort_unstable();
        for session in events.chunk_by(|earlier, later| later.0 - earlier.0 < 60_001) {
            let mut skills: Vec<_> = session.iter().map(|(_, skill)| skill).collect();
            skills.sort_unstable();
            lines.push(format!("{player}\t{}\t{}\t{}", session[0].0, skills.len(), skills[skills.len() / 2]));
        }
    }
    check("sessions", lines);
}

#[test]
fn join() {
    let opponents = grouped(DATA.events.iter().map(|it| (&it.player, &it.opponent)));
    let lines = DATA.members.iter().filter_map(|(player, team)| {
        Some(format!("{player}\t{team}\t{}", BTreeSet::from_iter(opponents.get(player)?).len()))
    });
    check("join", lines);
}

#[test]
fn dedupe() {
    let mut seen = BTreeSet::new();
    let groups = grouped(DATA.events.iter().filter(|it| seen.insert(&it.id)).map(|it| (&it.arena, it.skill)));
    let lines = groups.iter().map(|(arena, all)| format!("{arena}\t{}\t{}", all.len(), all.iter().sum::<i64>()));
    check("dedupe", lines);
}

#[test]
fn explain_shows_the_stages_and_the_reason_for_each_break() {
    for name in ["wordcount", "window_mean", "sessions", "join", "dedupe"] {
        let folder = Folder::new();
        let plan = folder.fresnel(&[&["explain", &built::example(name)], ARGS].concat()).succeeds().stdout;
        insta::assert_snapshot!(name, plan);
        assert_eq!(folder.names("."), [""; 0]);
    }
}

#[test]
fn a_malformed_record_names_the_step_the_file_and_the_line() {
    let folder = DATA.folder();
    let good = folder.read("in/events-2.jsonl");
    folder.write("in/events-2.jsonl", format!("{good}\n{{\"id\":\"cut short\"}}\n{good}"));
    let reason = r#"step "Parse events" failed 4 times on $PWD/in/events-2.jsonl line 20002: missing field `ts`…"#;
    let module = built::example("dedupe");
    folder.fresnel(&[&["run", &module], ARGS].concat()).fails(reason);

    let cluster = Cluster::with_two_workers(&folder, &[]);
    cluster.fresnel(&[&["submit", &module], ARGS].concat()).fails(reason);
    cluster.assert_carries_on();
}
