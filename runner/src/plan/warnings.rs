//! What a submitter should know about a pipeline that runs, though perhaps not as they expect.

use fresnel_proto::fresnel::Feed;

use super::graph::{CollectionId, Graph};
use super::schedule::Schedule;
use super::stage::Stage;
use super::step::Step;

/// At most one warning, about the first step that calls for it.
pub fn warnings(graph: &Graph, schedule: &Schedule) -> Vec<String> {
    let waiting = schedule.stages.iter().find_map(|stage| waits_for_unbounded(stage, graph)).map(|step| {
        format!(
            "{:?} waits for the whole of an unbounded collection: groupings, timers and side inputs give results only \
             when their input ends",
            step.user_name
        )
    });
    waiting.into_iter().collect()
}

fn waits_for_unbounded<'g>(stage: &Stage<'g>, graph: &Graph) -> Option<&'g Step> {
    let is_unbounded = |collection: &CollectionId| graph[*collection].is_unbounded();
    let gathers = matches!(stage.entry.feed, Feed::Groups | Feed::Keyed) && !stage.is_continuous(graph);
    if (gathers || stage.needs_stable_input()) && is_unbounded(&stage.entry.arrival) {
        return Some(stage.entry.step);
    }
    let mut steps = stage.steps.iter().copied();
    steps.find(|step| step.function().is_some_and(|function| function.side_inputs.values().any(is_unbounded)))
}
