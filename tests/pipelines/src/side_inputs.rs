//! Functions that consult whole collections.

use std::time::Duration;

use fresnel::prelude::*;

use crate::report::{Report, in_order};
use crate::windows::timed;

pub fn side_inputs(p: &Pipeline, report: &mut Report) {
    let main = p.create([1i64, 2, 3]);
    let (ten, nothing) = (p.create([10i64]), p.create(Vec::<i64>::new()));
    let words = p.create(["b", "a", "b"]);
    let names = p.create([(1i64, "one"), (2, "two")]);
    let aliases = p.create([(1i64, "un"), (1, "eins")]);

    report.show("singleton", &main.with_side(ten.as_singleton()).map(|n, ten| n + ten));
    let defaults = (ten.as_singleton_or(-1i64), nothing.as_singleton_or(-1i64));
    report.show("defaults", &ten.with_side(defaults).map(|_, both| both));
    report.show("iterable", &ten.with_side(words.as_iterable()).map(|_, words| in_order(words.iter())));
    report.show("empty iterable", &ten.with_side(nothing.as_iterable()).map(|_, none| none.is_empty()));
    report.show("map", &main.with_side(names.as_map()).map(|n, names| (n, names.get(n))));
    let all = main.with_side((ten.as_singleton(), words.as_iterable(), aliases.as_map()));
    report.show(
        "tuple",
        &all.map(|n, (ten, words, aliases)| (n * ten, words.count(), in_order(aliases.get_all(n).iter()))),
    );
}

pub fn empty_singleton(p: &Pipeline, report: &mut Report) {
    let side = p.create(Vec::<i64>::new()).as_singleton();
    report.show("never", &p.create([1i64]).with_side(side).map(|n, side| n + side).named("Add"));
}

pub fn crowded_singleton(p: &Pipeline, report: &mut Report) {
    let side = p.create([1i64, 2]).as_singleton_or(0i64);
    report.show("never", &p.create([1i64]).with_side(side).map(|n, side| n + side).named("Add"));
}

pub fn windowed_sides(p: &Pipeline, report: &mut Report) {
    let fixed = |millis| window::fixed(Duration::from_millis(millis));
    let main = timed(p, &[(1, "a", 0), (12, "a", 0), (25, "a", 0), (45, "a", 0)]).window(fixed(10)).keys();
    let side = timed(p, &[(3, "a", 1), (19, "a", 2), (39, "b", 4)]).window(fixed(20));
    let sides = (side.values().combine(Sum).as_singleton_or(0i64), side.as_map(), p.create([7i64]).as_singleton());
    let seen = main.with_side(sides).map(|key, (sum, map, global)| (sum, in_order(map.get_all(key).iter()), global));
    report.show_stamped("sees", &seen);
}

/// Several megabytes, which is many pages.
pub fn large_sides(p: &Pipeline, report: &mut Report) {
    let pairs = p.impulse().flat_map(|_, out| (0..100_000i64).for_each(|n| out.emit((n, format!("{n:040}")))));
    let keys = p.create([0i64, 99_999, 100_000]);
    let summaries = keys.with_side((pairs.as_iterable(), pairs.as_map())).try_flat_map(|key, (all, map), out| {
        let found = map.get(key).map(|text| text.parse::<i64>()).transpose()?;
        out.emit((key, found, all.count(), all.iter().map(|(n, _)| n).sum::<i64>()));
        Ok(())
    });
    report.show("large", &summaries);
}

/// Fusing the last step with the first would make a stage wait for itself.
pub fn side_from_own_stage(p: &Pipeline, report: &mut Report) {
    let numbers = p.impulse().flat_map(|_, out| [1i64, 3, 4].iter().for_each(|n| out.emit(n)));
    let sides = (numbers.combine(Sum).as_singleton(), numbers.as_iterable());
    let ranked = numbers.with_side(sides).map(|n, (sum, all)| (n, sum, all.iter().filter(|other| *other < n).count()));
    report.show("ranked", &ranked);
}
