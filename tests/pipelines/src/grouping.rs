//! Gathering the values of each key.

use fresnel::prelude::*;

use crate::report::{Report, in_order, sorted};

pub fn group_by_key(p: &Pipeline, report: &mut Report) {
    let groups = p.create([("a", 2i64), ("b", 5), ("a", 1), ("", 0), ("a", 2)]).group_by_key();
    report.show("group", &sorted(&groups));
    report.show("reshuffled", &sorted(&groups.reshuffle()));
    report.show("empty", &sorted(&p.create(Vec::<(String, i64)>::new()).group_by_key()));
}

/// Two megabytes under "large", and one value under "small".
fn lopsided(p: &Pipeline) -> Collection<(String, (i64, String))> {
    p.impulse().flat_map(|_, out| {
        (0..50_000i64).for_each(|n| out.emit(("large", (n, format!("{n:040}")))));
        out.emit(("small", (7i64, "")));
    })
}

/// Reads the values twice.
fn count_and_sum(values: Values<'_, (i64, String)>) -> (usize, i64) {
    let mut sum = 0;
    values.for_each(|(n, _)| sum += n);
    (values.count(), sum)
}

pub fn large_group(p: &Pipeline, report: &mut Report) {
    let summarize = |groups: &Collection<(String, Group<(i64, String)>)>| {
        groups.flat_map(|(key, values), out| out.emit((key, count_and_sum(values))))
    };
    let groups = lopsided(p).group_by_key();
    report.show("paged", &summarize(&groups));
    report.show("reshuffled", &summarize(&groups.reshuffle()));
    let renamed = groups.flat_map(|(key, values), out| out.emit((key.to_uppercase(), values)));
    report.show("re-emitted", &summarize(&renamed.reshuffle()));
}

pub fn co_group(p: &Pipeline, report: &mut Report) {
    let numbers = p.create([("a", 1i64), ("a", 2), ("b", 3)]);
    let words = p.create([("a", "x"), ("c", "y")]);
    let flags = p.create([("a", true), ("d", false)]);
    let two = numbers.co_group_by_key(&words);
    report.show("two", &two.flat_map(|(key, (a, b)), out| out.emit((key, in_order(a.iter()), in_order(b.iter())))));
    let three = numbers.co_group_by_key3(&words, &flags).flat_map(|(key, (a, b, c)), out| {
        out.emit((key, in_order(a.iter()), in_order(b.iter()), in_order(c.iter())));
    });
    report.show("three", &three);
}

pub fn large_co_group(p: &Pipeline, report: &mut Report) {
    let joined = lopsided(p).co_group_by_key(&p.create([("large", -1i64), ("large", -2)]));
    for (label, joined) in [("paged", joined.clone()), ("reshuffled", joined.reshuffle())] {
        let summaries = joined.flat_map(|(key, (a, b)), out| out.emit((key, count_and_sum(a), in_order(b.iter()))));
        report.show(label, &summaries);
    }
}
