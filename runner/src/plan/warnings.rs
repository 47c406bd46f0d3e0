//! What a submitter should know about a pipeline that runs, though perhaps not as they expect.

use fresnel_proto::fresnel::Feed;
use fresnel_proto::pipeline::is_bounded;

use super::graph::{CollectionId, Graph};
use super::schedule::Schedule;
use super::stage::Stage;
use super::step::Step;

/// At most one warning of each kind, about the first step that calls for it.
pub fn warnings(graph: &Graph, schedule: &Schedule) -> Vec<String> {
    let waiting = schedule.stages.iter().find_map(|stage| waits_for_unbounded(stage, graph)).map(|step| {
        format!(
            "{:?} waits for the whole of an unbounded collection: groupings, state and side inputs give results only \
             when their input ends",
            step.user_name
        )
    });
    let unsorted = graph.steps.iter().find(|step| goes_unsorted(step)).map(|step| {
        format!("{:?} asks for time-sorted input, which only key-value pairs get; give its input a key", step.user_name)
    });
    waiting.into_iter().chain(unsorted).collect()
}

fn waits_for_unbounded<'g>(stage: &Stage<'g>, graph: &Graph) -> Option<&'g Step> {
    let is_unbounded = |collection: &CollectionId| graph[*collection].proto.is_bounded() == is_bounded::Enum::Unbounded;
    if matches!(stage.entry.feed, Feed::Groups | Feed::Keyed) && is_unbounded(&stage.entry.arrival) {
        return Some(stage.entry.step);
    }
    let mut steps = stage.steps.iter().copied();
    steps.find(|step| step.function().is_some_and(|function| function.side_inputs.values().any(is_unbounded)))
}

fn goes_unsorted(step: &Step) -> bool {
    let stateless = step.function().filter(|function| !function.is_stateful);
    stateless.and_then(|function| function.par_do()).is_some_and(|(_, payload)| payload.requires_time_sorted_input)
}
