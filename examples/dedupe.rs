//! The number of events and the total skill in each arena, counting an event once however often it was delivered.

use fresnel::prelude::*;
use fresnel_examples::{Args, events};

#[fresnel::pipeline]
fn dedupe(p: &Pipeline, args: Args) {
    events(p, &args, |event, out| out.emit((event.id, (event.arena, event.skill))))
        .with_state(state::value::<bool>("seen"))
        .flat_map(|(_, (arena, skill)), seen, out| {
            if seen.get().is_none() {
                seen.set(true);
                out.emit((arena, (1i64, skill)));
            }
        })
        .named("Keep first")
        .combine_per_key(Sum)
        .map(|(arena, (count, sum))| format!("{arena}\t{count}\t{sum}"))
        .write(text::lines(&args.output));
}
