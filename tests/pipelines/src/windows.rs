//! Event time.

use std::time::Duration;

use fresnel::prelude::*;

use crate::report::{Report, sorted};

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Pairs, each at the millisecond that precedes it.
pub fn timed(p: &Pipeline, events: &[(i64, &str, i64)]) -> Collection<(String, i64)> {
    p.create(events).flat_map(|(time, key, value), out| out.emit_at(EventTime::from_millis(time), (key, value)))
}

pub fn timestamps(p: &Pipeline, report: &mut Report) {
    let stamped = p.create([-5i64, 17]).with_timestamps(EventTime::from_millis);
    report.show_stamped("mapped", &stamped.map(|n| n * 2));
    report.show_stamped("moved", &stamped.flat_map(|n, out| out.emit_at(out.time().plus(100), n)));
    report.show_stamped("reshuffled", &stamped.window(window::fixed(ms(10))).reshuffle());
}

pub fn fixed_windows(p: &Pipeline, report: &mut Report) {
    let events = timed(p, &[(-1, "a", 1), (0, "a", 2), (9, "a", 4), (10, "a", 8), (5, "b", 16)]);
    let windowed = events.window(window::fixed(ms(10)));
    report.show_stamped("group", &sorted(&windowed.group_by_key()));
    report.show_stamped("global sum", &windowed.values().combine(Sum));
    report.show_stamped("empty count", &windowed.filter(|_| false).count());
    report.show_stamped("offset", &events.window(window::fixed(ms(10)).offset(ms(6))).combine_per_key(Sum));
}

pub fn sliding_windows(p: &Pipeline, report: &mut Report) {
    let windowed = timed(p, &[(1, "a", 1), (7, "a", 2), (10, "a", 4)]).window(window::sliding(ms(10), ms(5)));
    report.show_stamped("group", &sorted(&windowed.group_by_key()));
    report.show_stamped("sum", &windowed.combine_per_key(Sum));
    let arrivals = windowed.with_state(state::value::<i64>("count")).map(|_, count| {
        let arrival = count.get().unwrap_or(0) + 1;
        count.set(arrival);
        arrival
    });
    report.show_stamped("arrivals", &arrivals.combine(Top::smallest(9)));
}

pub fn sessions(p: &Pipeline, report: &mut Report) {
    // The event at 9 bridges two others, and the one at 28 only touches the session that they make.
    let events = timed(p, &[(0, "a", 1), (18, "a", 2), (9, "a", 4), (28, "a", 8), (5, "b", 16)]);
    let windowed = events.window(window::sessions(ms(10)));
    report.show_stamped("group", &sorted(&windowed.group_by_key()));
    report.show_stamped("sum", &windowed.combine_per_key(Sum));
    report.show_stamped("fanned out", &windowed.combine_per_key_with_fanout(Sum, 3));
    report.show_stamped("regrouped", &windowed.combine_per_key(Sum).map(|(_, sum)| ((), sum)).count_per_key());
}
