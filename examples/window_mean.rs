//! Each player's number of events and mean skill, in windows of five minutes.

use std::time::Duration;

use fresnel::prelude::*;
use fresnel_examples::{Args, events};

/// The count of some integers, and their mean rounded down.
#[derive(Clone)]
struct CountAndMean;

impl CombineFn<i64> for CountAndMean {
    type Accumulator = (i64, i64);
    type Output = (i64, i64);

    fn create(&self) -> (i64, i64) {
        (0, 0)
    }

    fn add(&self, totals: &mut (i64, i64), value: i64) {
        self.merge(totals, (1, value));
    }

    fn merge(&self, (count, sum): &mut (i64, i64), other: (i64, i64)) {
        *count += other.0;
        *sum += other.1;
    }

    fn extract(&self, (count, sum): (i64, i64)) -> (i64, i64) {
        (count, sum.div_euclid(count))
    }
}

#[fresnel::pipeline]
fn window_mean(p: &Pipeline, args: Args) {
    events(p, &args, |event, out| out.emit_at(EventTime::from_millis(event.ts), (event.player, event.skill)))
        .window(window::fixed(Duration::from_secs(300)))
        .combine_per_key(CountAndMean)
        .flat_map(|(player, (count, mean)), out| out.emit(format!("{}\t{player}\t{count}\t{mean}", out.window().start)))
        .named("Format")
        .write(text::lines(&args.output));
}
