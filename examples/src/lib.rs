//! What the example pipelines share: their arguments, and the game events that four of them read.

use std::borrow::Cow;

use fresnel::prelude::*;
use serde::Deserialize;

/// Reads files from a folder, and writes tab-separated lines.
#[derive(clap::Parser)]
pub struct Args {
    /// The folder of input files
    #[arg(long)]
    pub input: String,
    /// The prefix of the output files
    #[arg(long)]
    pub output: String,
}

impl Args {
    /// The lines of the files in the input folder that match `pattern`.
    pub fn lines(&self, p: &Pipeline, pattern: &str) -> Collection<String> {
        p.read(text::lines(format!("{}/{pattern}", self.input)))
    }

    /// The lines of JSON in those files, passing over blank ones.
    pub fn json_lines(&self, p: &Pipeline, pattern: &str) -> Collection<String> {
        self.lines(p, pattern).filter(|line| !line.trim_start().is_empty()).named("Skip blank lines")
    }
}

/// One match, as a line of `events-*.jsonl`. Its text borrows from the line, unless it has escapes.
#[derive(Deserialize)]
pub struct Event<'a> {
    /// The same in every delivery of this event.
    #[serde(borrow)]
    pub id: Cow<'a, str>,
    /// Milliseconds since the Unix epoch.
    pub ts: i64,
    /// Who played.
    #[serde(borrow)]
    pub player: Cow<'a, str>,
    /// Against whom.
    #[serde(borrow)]
    pub opponent: Cow<'a, str>,
    /// The player's rating.
    pub skill: i64,
    /// Where.
    #[serde(borrow)]
    pub arena: Cow<'a, str>,
}

/// Parses the input's events, and lets `select` emit what it needs of each.
pub fn events<T: Element>(
    p: &Pipeline,
    args: &Args,
    select: impl Fn(Event, &mut Emitter<T>) + Clone + 'static,
) -> Collection<T> {
    let selected = args.json_lines(p, "events-*.jsonl").try_flat_map(move |line, out| {
        select(serde_json::from_str(line)?, out);
        Ok(())
    });
    selected.named("Parse events")
}
