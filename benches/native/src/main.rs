//! The five workloads as plain in-memory Rust on all cores: no engine, sandbox or fault tolerance.
//! With DuckDB, it marks roughly what the hardware allows. Arguments: WORKLOAD INPUT OUTPUT.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;
use rayon::prelude::*;
use serde::Deserialize;

type Map<K, V> = HashMap<K, V, FixedState>;
const PARTITIONS: usize = 64;

#[derive(Deserialize)]
struct Event<'a> {
    id: &'a str,
    ts: i64,
    player: &'a str,
    opponent: &'a str,
    skill: i64,
    arena: &'a str,
}

#[derive(Deserialize)]
struct Player<'a> {
    player: &'a str,
    team: &'a str,
}

fn read(folder: &str, prefix: &str) -> Vec<String> {
    let entries = std::fs::read_dir(folder).unwrap().map(Result::unwrap);
    let paths: Vec<_> =
        entries.filter(|e| e.file_name().to_string_lossy().starts_with(prefix)).map(|e| e.path()).collect();
    paths.par_iter().map(|path| std::fs::read_to_string(path).unwrap()).collect()
}

/// Parses every event, partitions the pairs by key, and formats each partition with `reduce`.
fn shuffle<'a, K: Hash + Copy + Send + Sync, V: Copy + Send + Sync, R: Send>(
    files: &'a [String],
    pair: impl Fn(Event<'a>) -> (K, V) + Sync,
    reduce: impl Fn(&mut dyn Iterator<Item = (K, V)>) -> R + Sync,
) -> Vec<R> {
    let split = |file: &'a String| {
        let mut partitions = vec![Vec::new(); PARTITIONS];
        for line in file.lines() {
            let (key, value) = pair(serde_json::from_str(line).unwrap());
            partitions[FixedState::with_seed(1).hash_one(key) as usize % PARTITIONS].push((key, value));
        }
        partitions
    };
    let files: Vec<_> = files.par_iter().map(split).collect();
    (0..PARTITIONS)
        .into_par_iter()
        .map(|n| reduce(&mut files.iter().flat_map(|file| file[n].iter().copied())))
        .collect()
}

fn group<K: Hash + Eq, V>(pairs: &mut dyn Iterator<Item = (K, V)>) -> Map<K, Vec<V>> {
    let mut groups = Map::<K, Vec<V>>::default();
    pairs.for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups
}

fn totals<K: Hash + Eq>(pairs: impl Iterator<Item = (K, (i64, i64))>) -> Map<K, (i64, i64)> {
    let mut totals = Map::<K, (i64, i64)>::default();
    for (key, (count, sum)) in pairs {
        let total = totals.entry(key).or_default();
        *total = (total.0 + count, total.1 + sum);
    }
    totals
}

fn wordcount(input: &str) -> String {
    let mut files = read(input, "text-");
    let counts: Vec<_> = files
        .par_iter_mut()
        .map(|text| {
            text.make_ascii_lowercase();
            let words = text.as_bytes().split(|b| !b.is_ascii_lowercase()).filter(|word| !word.is_empty());
            totals(words.map(|word| (word, (1, 0))))
        })
        .collect();
    let merged = totals(counts.into_iter().flatten());
    merged.iter().map(|(word, total)| format!("{}\t{}\n", String::from_utf8_lossy(word), total.0)).collect()
}

fn window_mean(files: &[String]) -> String {
    shuffle(
        files,
        |e| ((e.ts / 300_000 * 300_000, e.player), (1, e.skill)),
        |pairs| {
            let mut out = String::new();
            for ((start, player), (count, sum)) in totals(pairs) {
                writeln!(out, "{start}\t{player}\t{count}\t{}", sum / count).unwrap();
            }
            out
        },
    )
    .concat()
}

fn sessions(files: &[String]) -> String {
    shuffle(
        files,
        |e| (e.player, (e.ts / 10 * 10, e.skill)),
        |pairs| {
            let mut out = String::new();
            for (player, mut events) in group(pairs) {
                events.sort_unstable();
                for session in events.chunk_by_mut(|a, b| b.0 - a.0 < 60_001) {
                    let (start, count) = (session[0].0, session.len());
                    let median = session.select_nth_unstable_by_key(count / 2, |event| event.1).1.1;
                    writeln!(out, "{player}\t{start}\t{count}\t{median}").unwrap();
                }
            }
            out
        },
    )
    .concat()
}

fn join(files: &[String], input: &str) -> String {
    let players = read(input, "players");
    let parsed = players[0].lines().map(|line| serde_json::from_str::<Player>(line).unwrap());
    let teams: Map<_, _> = parsed.map(|p| (p.player, p.team)).collect();
    shuffle(
        files,
        |e| (e.player, e.opponent),
        |pairs| {
            let mut out = String::new();
            for (player, opponents) in group(pairs) {
                if let Some(team) = teams.get(player) {
                    let distinct: HashSet<_, FixedState> = opponents.into_iter().collect();
                    writeln!(out, "{player}\t{team}\t{}", distinct.len()).unwrap();
                }
            }
            out
        },
    )
    .concat()
}

fn dedupe(files: &[String]) -> String {
    let partial = shuffle(
        files,
        |e| (e.id, (e.arena, e.skill)),
        |pairs| {
            let mut seen = HashSet::<_, FixedState>::default();
            totals(pairs.filter(|(id, _)| seen.insert(*id)).map(|(_, (arena, skill))| (arena, (1, skill))))
        },
    );
    let merged = totals(partial.into_iter().flatten());
    merged.iter().map(|(arena, (count, sum))| format!("{arena}\t{count}\t{sum}\n")).collect()
}

fn main() {
    let [_, workload, input, output]: [String; 4] = Vec::from_iter(std::env::args()).try_into().unwrap();
    let rows = match workload.as_str() {
        "wordcount" => wordcount(&input),
        "window_mean" => window_mean(&read(&input, "events-")),
        "sessions" => sessions(&read(&input, "events-")),
        "join" => join(&read(&input, "events-"), &input),
        "dedupe" => dedupe(&read(&input, "events-")),
        other => panic!("unknown workload {other}"),
    };
    std::fs::write(format!("{output}/part-0"), rows).unwrap();
}
