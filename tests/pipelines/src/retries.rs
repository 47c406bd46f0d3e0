//! Bundles that fail.

use std::cell::Cell;

use fresnel::prelude::*;

use crate::report::Report;

const EMITTED: Counter = Counter::new("tests", "emitted");

thread_local! {
    static IS_LAST_ATTEMPT: Cell<bool> = const { Cell::new(false) };
}

/// Tells the attempts apart without a clock. Fused steps hand elements over as they are, except on the last attempt,
/// which also serializes each in case an error has to show it.
#[derive(Clone, serde::Deserialize)]
struct Witness;

impl serde::Serialize for Witness {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        IS_LAST_ATTEMPT.set(true);
        serializer.serialize_unit()
    }
}

/// Every attempt sends megabytes to a file, a shuffle and a side input, and all but the last then fail.
pub fn recovers(p: &Pipeline, report: &mut Report) {
    let flaky = p.impulse().map(|_| Serde(Witness)).try_flat_map(|_, out| {
        for n in 0..50_000 {
            EMITTED.inc();
            out.emit(format!("{n:040}"));
        }
        if IS_LAST_ATTEMPT.get() { Ok(()) } else { Err("not yet".into()) }
    });
    let lines = flaky.named("Flaky");
    lines.write(text::lines("direct/lines"));
    report.show("shuffled", &lines.reshuffle().count());
    report.show("side input", &p.impulse().with_side(lines.as_iterable()).map(|_, lines| lines.count()));
}

pub fn never_recovers(p: &Pipeline, report: &mut Report) {
    let doomed = p.create([7i64]).try_map(|_| -> fresnel::Result<i64> {
        println!("trying");
        EMITTED.inc();
        Err("no luck".into())
    });
    report.show("never", &doomed.named("Doomed"));
}
