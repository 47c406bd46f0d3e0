//! Writes a schedule for people, as `fresnel explain` prints it.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use fresnel_proto::fresnel::Feed;

use super::graph::Graph;
use super::schedule::Schedule;
use super::stage::{Cause, Entry, Stage, StageId};

/// Displays as one paragraph for each stage.
pub struct Explanation<'a> {
    pub graph: &'a Graph<'a>,
    pub schedule: &'a Schedule<'a>,
}

impl Display for Explanation<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let stages = &self.schedule.stages;
        if stages.is_empty() {
            return writeln!(f, "The pipeline has nothing to run.");
        }
        let environments: BTreeSet<_> = stages.iter().filter_map(|stage| stage.environment).collect();
        for (index, stage) in stages.iter().enumerate() {
            writeln!(f, "{}stage {index}: {}", if index == 0 { "" } else { "\n" }, stage.name())?;
            section(f, "feed", [feed(&stage.entry)])?;
            section(f, "break", reason(&stage.entry))?;
            section(f, "runs in", environment(stage, environments.len()))?;
            section(f, "waits", self.waits(stage))?;
            section(f, "steps", self.steps(stage))?;
            section(f, "sends", self.sends(index))?;
        }
        Ok(())
    }
}

impl Explanation<'_> {
    fn waits(&self, stage: &Stage) -> Vec<String> {
        let view = |side_input| {
            let (view, label) = (&self.schedule.views[&side_input], &self.graph[side_input].label);
            format!("for view {} ({label}), from {}", view.index, list(&view.senders))
        };
        let after = Some(self.schedule.after(stage)).filter(|after| !after.is_empty());
        let after = after.map(|after| format!("for the end of {}, to have stable input", list(&after)));
        stage.side_inputs().into_iter().map(view).chain(after).collect()
    }

    /// One line for each step, which names its input only if that is not simply the line above.
    fn steps(&self, stage: &Stage) -> Vec<String> {
        let mut above = self.graph[stage.entry.root].label.as_str();
        let mut lines = Vec::new();
        for step in &stage.steps {
            let inputs: Vec<_> = stage.inputs_of(step).map(|(_, input)| self.graph[input].label.as_str()).collect();
            let name = step.name();
            lines.push(if inputs == [above] { name.into() } else { format!("{name} <- {}", inputs.join(", ")) });
            above = name;
        }
        lines
    }

    fn sends(&self, stage: usize) -> impl Iterator<Item = String> {
        self.schedule.outputs[stage].iter().map(|(&output, receivers)| {
            let stages = receivers.stages.iter().map(|stage| format!("stage {}", stage.0));
            let receivers: Vec<_> = stages.chain(receivers.view.map(|view| format!("view {view}"))).collect();
            format!("{} -> {}", self.graph[output].label, receivers.join(", "))
        })
    }
}

fn section(f: &mut Formatter, mut title: &str, lines: impl IntoIterator<Item = String>) -> fmt::Result {
    lines.into_iter().try_for_each(|line| writeln!(f, "  {:8} {line}", std::mem::take(&mut title)))
}

fn feed(entry: &Entry) -> String {
    let manner = match entry.feed {
        Feed::Impulse => return "an impulse".into(),
        Feed::Local | Feed::Unspecified => "local elements",
        Feed::Dealt => "dealt elements",
        Feed::Keyed => "elements by key",
        Feed::Groups => "groups",
        Feed::Splits => "splits",
    };
    format!("{manner}, from {}", list(&entry.senders))
}

fn reason(entry: &Entry) -> Option<String> {
    let reason = match entry.cause {
        Cause::Impulse => return None,
        Cause::GroupByKey => "gathers each key's values",
        Cause::Reshuffle => "spreads elements over the workers",
        Cause::State => "keeps state for each key",
        Cause::Splits => "is splittable, so the workers share its work",
        Cause::StableInput => "needs stable input",
        Cause::SideInput => "reads a side input that depends on the stage before it",
        Cause::Environment => "runs in another environment",
        Cause::NoInput => "reads a collection that is always empty",
    };
    Some(format!("{} {reason}", entry.step.name()))
}

/// Where a stage runs, unless that is the plan's only environment.
fn environment(stage: &Stage, environments: usize) -> Option<String> {
    match stage.environment {
        None => Some("the worker, with no SDK".into()),
        Some(id) if stage.functions().next().is_none() => Some(format!("environment {id}, only to change the coder")),
        Some(id) => (environments > 1).then(|| format!("environment {id}")),
    }
}

/// Stages in rising order, with each run of three or more as a range.
fn list(stages: &[StageId]) -> String {
    let run = |run: &[StageId]| match run {
        [first, _, .., last] => vec![format!("{} to {}", first.0, last.0)],
        _ => run.iter().map(|stage| stage.0.to_string()).collect(),
    };
    let runs: Vec<_> = stages.chunk_by(|stage, next| stage.0 + 1 == next.0).flat_map(run).collect();
    match stages.len() {
        0 => "no stage".into(),
        1 => format!("stage {}", runs.join(", ")),
        _ => format!("stages {}", runs.join(", ")),
    }
}
