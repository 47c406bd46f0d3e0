//! Functions that remember. A key's elements come in any order, so nothing shown depends on it.

use std::time::Duration;

use fresnel::prelude::*;

use crate::report::{Report, in_order};
use crate::windows::timed;

/// Numbers the elements of each key and window from 1.
fn number(pairs: &Collection<(String, i64)>) -> Collection<(String, i64)> {
    pairs.with_state(state::value::<i64>("count")).flat_map(|(key, _), count, out| {
        let next = count.get().unwrap_or(0) + 1;
        count.set(next);
        out.emit((key, next));
    })
}

pub fn value_state(p: &Pipeline, report: &mut Report) {
    let pairs = p.create([("a", 0i64), ("b", 0), ("a", 0), ("a", 0)]);
    report.show("numbered", &number(&pairs));
    let toggled = pairs.with_state(state::value::<String>("on")).flat_map(|(key, _), on, out| {
        out.emit((key, on.get()));
        if on.get().is_some() { on.clear() } else { on.set("on") }
    });
    report.show("toggled", &toggled);
}

pub fn bag_state(p: &Pipeline, report: &mut Report) {
    let pairs = p.create([("a", 3i64), ("b", 5), ("a", 1), ("c", 7), ("a", 2), ("c", 7), ("c", 7), ("c", 7)]);
    let params = (state::bag::<i64>("held"), p.create([3usize]).as_singleton());
    let batches = pairs.with_state(params).flat_map(|(key, value), (held, size), out| {
        held.add(value);
        if held.get().count() >= size {
            out.emit((key, in_order(held.get().iter())));
            held.clear();
        }
    });
    report.show("batch", &batches);
}

pub fn state_per_window(p: &Pipeline, report: &mut Report) {
    let events = timed(p, &[(1, "a", 0), (11, "a", 0), (1, "a", 0), (1, "b", 0)]);
    report.show_stamped("numbered", &number(&events.window(window::fixed(Duration::from_millis(10)))));
}

/// Keys of every length up to 103 bytes. Those of one length differ only at their ends.
pub fn long_keys(p: &Pipeline, report: &mut Report) {
    let pairs = p.create(0..3000usize).map(|n| (format!("{}{:03}", "k".repeat(n % 1000 % 101), n % 1000), 0i64));
    report.show("keys by arrival", &number(&pairs).values().count_per_element());
}
