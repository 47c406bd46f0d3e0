//! A running job on stderr: bars on a terminal, and plain lines elsewhere.

mod bars;
mod lines;

use fresnel_proto::fresnel::{JobStatus, StageStatus};

use self::bars::Bars;
use self::lines::Lines;
use crate::console;

/// The display. Dropping it clears whatever it would have redrawn.
pub enum Progress {
    /// For a terminal.
    Bars(Bars),
    /// For a file or a pipe.
    Lines(Lines),
}

impl Progress {
    /// The display that suits stderr.
    pub fn new() -> Self {
        if console::is_terminal() { Self::Bars(Bars::default()) } else { Self::Lines(Lines::default()) }
    }

    /// Shows how the job stands now.
    pub fn update(&mut self, status: &JobStatus) {
        match self {
            Self::Bars(bars) => bars.update(status),
            Self::Lines(lines) => lines.update(status).into_iter().for_each(console::err),
        }
    }

    /// Prints lines that stay.
    pub fn print(&self, lines: impl IntoIterator<Item = String>) {
        for line in lines {
            match self {
                Self::Bars(bars) => bars.print(&line),
                Self::Lines(_) => console::err(line),
            }
        }
    }
}

/// Whether a stage has begun and not finished.
pub fn is_active(stage: &StageStatus) -> bool {
    !stage.complete && stage.counts.is_some_and(|it| it.running_bundles > 0 || it.committed_bundles > 0)
}

/// How much of the input known so far a stage has processed. Only a complete stage reaches 100.
pub fn percent(stage: &StageStatus) -> u64 {
    let counts = stage.counts.unwrap_or_default();
    let share = counts.work_done.saturating_mul(100).checked_div(counts.work_known).unwrap_or(0);
    if stage.complete { 100 } else { share.min(99) }
}

/// Where the job stands as a whole, and what it waits for.
fn headline(status: &JobStatus) -> String {
    let complete = status.stages.iter().filter(|stage| stage.complete).count();
    let stages = format!("{complete} of {} stages done", status.stages.len());
    // In other states the reason is a failure, which is reported once, at the end.
    let is_waiting = matches!(status.state.as_str(), "STARTING" | "RUNNING") && !status.reason.is_empty();
    if is_waiting { format!("{stages}; {}", status.reason) } else { stages }
}
