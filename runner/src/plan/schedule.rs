//! Drops the stages that do nothing, puts the rest in order, and routes each one's output.

use std::collections::BTreeMap;

use fresnel_model::coder::Coder;

use super::graph::{CollectionId, Graph};
use super::order::{self, Cycle};
use super::refusal::{Refusal, fault};
use super::stage::{Stage, StageId};

/// The stages in their final order, where each follows all that it depends on.
pub struct Schedule<'g> {
    pub stages: Vec<Stage<'g>>,
    /// The collections that are read as side inputs.
    pub views: BTreeMap<CollectionId, View>,
    /// For each stage, the collections that leave it.
    pub outputs: Vec<BTreeMap<CollectionId, Receivers>>,
    /// The stages before this one neither need stable input nor depend on a stage that does.
    first_publisher: StageId,
}

/// A collection that every worker holds whole.
pub struct View {
    /// Its place among the views.
    pub index: usize,
    pub senders: Vec<StageId>,
}

/// All that gets a copy of one output.
#[derive(Default)]
pub struct Receivers {
    pub stages: Vec<StageId>,
    pub view: Option<usize>,
}

impl Schedule<'_> {
    /// The stages that must be complete before `stage` starts. A sink thus publishes only once all else has succeeded.
    pub fn after(&self, stage: &Stage) -> Vec<StageId> {
        if stage.needs_stable_input() { (0..self.first_publisher.0).map(StageId).collect() } else { Vec::new() }
    }
}

/// Schedules the stages that fusion has made.
pub fn schedule<'g>(graph: &Graph, stages: Vec<Stage<'g>>) -> Result<Schedule<'g>, Refusal> {
    let needs = needs(&stages);
    let mut order = order::topological(&needs).map_err(|Cycle(cycle)| {
        stages[cycle[0]].entry.step.refusal(fault!("its stage depends on itself, which is a bug in Fresnel's planner"))
    })?;

    // A stage is of use if it runs a function or leads to one, and that function's environment is the one it serves.
    let mut serves: Vec<_> = stages.iter().map(|stage| stage.environment).collect();
    for &stage in order.iter().rev() {
        needs[stage].iter().for_each(|&need| serves[need] = serves[need].or(serves[stage]));
    }
    order.retain(|&stage| serves[stage].is_some());

    // Nothing else depends on these, so moving them to the end leaves the order topological.
    let mut publishes = vec![false; stages.len()];
    for &stage in &order {
        publishes[stage] = stages[stage].needs_stable_input() || needs[stage].iter().any(|&need| publishes[need]);
    }
    order.sort_by_key(|&stage| publishes[stage]);
    let first_publisher = StageId(order.partition_point(|&stage| !publishes[stage]));

    let mut stages = rearrange(stages, &order);
    let views = views(&stages);
    let outputs = route(&stages, &views);
    for ((stage, outputs), &old) in stages.iter_mut().zip(&outputs).zip(&order) {
        // A worker only copies bytes, so it takes an SDK to write elements in another coder than they came in.
        let fed = stage.fed_coder(graph, Coder::Iterable);
        if outputs.keys().any(|&output| graph[output].wire_coder() != fed) {
            stage.environment = serves[old];
        }
    }
    Ok(Schedule { stages, views, outputs, first_publisher })
}

/// For each stage, those that send it elements or side inputs.
fn needs(stages: &[Stage]) -> Vec<Vec<usize>> {
    let views = views(stages);
    let needs_of = |stage: &Stage| {
        let awaited = stage.side_inputs().into_iter().flat_map(|side_input| &views[&side_input].senders);
        stage.entry.senders.iter().chain(awaited).map(|need| need.0).collect()
    };
    stages.iter().map(needs_of).collect()
}

fn views(stages: &[Stage]) -> BTreeMap<CollectionId, View> {
    let mut views = BTreeMap::new();
    for side_input in stages.iter().flat_map(Stage::side_inputs) {
        views.entry(side_input).or_insert(View { index: 0, senders: Vec::new() });
    }
    views.values_mut().zip(0..).for_each(|(view, index)| view.index = index);
    for (index, stage) in stages.iter().enumerate() {
        for collection in &stage.makes {
            views.entry(*collection).and_modify(|view| view.senders.push(StageId(index)));
        }
    }
    views
}

/// Keeps the stages that `order` lists, in that order. It lists the senders of each stage that it lists.
fn rearrange<'g>(stages: Vec<Stage<'g>>, order: &[usize]) -> Vec<Stage<'g>> {
    let places: BTreeMap<_, _> = order.iter().enumerate().map(|(new, &old)| (StageId(old), StageId(new))).collect();
    let mut kept = BTreeMap::new();
    for (old, mut stage) in stages.into_iter().enumerate() {
        if let Some(&place) = places.get(&StageId(old)) {
            stage.entry.senders.iter_mut().for_each(|sender| *sender = places[sender]);
            stage.entry.senders.sort();
            kept.insert(place, stage);
        }
    }
    kept.into_values().collect()
}

fn route(stages: &[Stage], views: &BTreeMap<CollectionId, View>) -> Vec<BTreeMap<CollectionId, Receivers>> {
    let mut outputs: Vec<BTreeMap<_, Receivers>> = stages.iter().map(|_| BTreeMap::new()).collect();
    for (index, stage) in stages.iter().enumerate() {
        for sender in &stage.entry.senders {
            outputs[sender.0].entry(stage.entry.arrival).or_default().stages.push(StageId(index));
        }
    }
    for (&collection, view) in views {
        for sender in &view.senders {
            outputs[sender.0].entry(collection).or_default().view = Some(view.index);
        }
    }
    outputs
}
