//! Each player's sessions of play, with their number of events and median skill.

use std::time::Duration;

use fresnel::prelude::*;
use fresnel_examples::{Args, events};

#[fresnel::pipeline]
fn sessions(p: &Pipeline, args: Args) {
    events(p, &args, |event, out| out.emit_at(EventTime::from_millis(event.ts / 10 * 10), (event.player, event.skill)))
        .window(window::sessions(Duration::from_millis(60_001)))
        .group_by_key()
        .flat_map(|(player, skills), out| {
            let mut skills: Vec<i64> = skills.iter().collect();
            let count = skills.len();
            let (_, median, _) = skills.select_nth_unstable(count / 2);
            out.emit(format!("{player}\t{}\t{count}\t{median}", out.window().start));
        })
        .named("Summarize")
        .write(text::lines(&args.output));
}
