//! Reducing many values to one.

use fresnel::prelude::*;

use crate::report::Report;

pub fn built_in_combiners(p: &Pipeline, report: &mut Report) {
    let pairs = p.create([("a", 1i64), ("a", 8), ("a", 1), ("a", 4), ("b", -3)]);
    report.show("count", &pairs.count_per_key());
    report.show("sum", &pairs.combine_per_key(Sum));
    report.show("mean", &pairs.combine_per_key(Mean));
    report.show("largest", &pairs.combine_per_key(Top::largest(2)));
    report.show("smallest", &pairs.combine_per_key(Top::smallest(3)));
    report.show("occurrences", &pairs.keys().count_per_element());
    report.show("distinct", &pairs.values().distinct());
}

pub fn global_combiners(p: &Pipeline, report: &mut Report) {
    let numbers = p.create(1..=100i64);
    report.show("count", &numbers.count());
    report.show("sum", &numbers.combine(Sum));
    report.show("mean", &numbers.combine(Mean));
    report
        .show("nearest 40", &numbers.combine(Top::<i64>::by(3, |a, b| ((b - 40).abs(), b).cmp(&((a - 40).abs(), a)))));
    let nothing = numbers.filter(|_| false);
    report.show("empty count", &nothing.count());
    report.show("empty sum", &nothing.combine(Sum));
    report.show("empty mean", &nothing.combine(Mean));
    report.show("empty top", &nothing.combine(Top::largest(3)));
}

/// All the words in order. Its input, accumulator and output are of different shapes.
#[derive(Clone)]
struct Join(&'static str);

impl CombineFn<String> for Join {
    type Accumulator = Vec<String>;
    type Output = String;

    fn create(&self) -> Vec<String> {
        Vec::new()
    }

    fn add(&self, words: &mut Vec<String>, word: &str) {
        words.push(word.into());
    }

    fn merge(&self, words: &mut Vec<String>, other: List<'_, String>) {
        words.extend(other.iter().map(String::from));
    }

    fn extract(&self, mut words: Vec<String>) -> String {
        words.sort();
        words.join(self.0)
    }
}

pub fn custom_combiner(p: &Pipeline, report: &mut Report) {
    let pairs = p.create([(1i64, "c"), (1, "a"), (2, "d"), (1, "b")]);
    report.show("per key", &pairs.combine_per_key(Join("+")));
    report.show("global", &pairs.values().combine(Join("-")));
    report.show("fanned out", &pairs.combine_per_key_with_fanout(Join("/"), 2));
}

pub fn fanout(p: &Pipeline, report: &mut Report) {
    let pairs = p.create(0..=10_000i64).map(|n| (if n == 0 { "cold" } else { "hot" }, n));
    report.show("mean", &pairs.combine_per_key_with_fanout(Mean, 7));
    report.show("count", &pairs.combine_per_key_with_fanout(Count, 1));
}

pub fn sum_overflow(p: &Pipeline, report: &mut Report) {
    let pairs = p.impulse().flat_map(|_, out| [i64::MAX, 1].iter().for_each(|n| out.emit(("a", n))));
    report.show("never", &pairs.combine_per_key(Sum).named("Total"));
}

/// One bundle with 24 MB of keys, each of which comes back after all the others.
pub fn many_keys(p: &Pipeline, report: &mut Report) {
    let keys = p.impulse().flat_map(|_, out| (0..600_000).for_each(|n| out.emit(format!("{:080}", n % 300_000))));
    report.show("keys by count", &keys.count_per_element().values().count_per_element());
}

/// One bundle with few keys, whose accumulators grow to 30 MB in all.
pub fn large_accumulators(p: &Pipeline, report: &mut Report) {
    let word = "x".repeat(1000);
    let pairs = p.impulse().flat_map(move |_, out| (0..30_000i64).for_each(|n| out.emit((n % 1000, &word))));
    report.show("keys by length", &pairs.combine_per_key(Join("")).map(|(_, text)| text.len()).count_per_element());
}
