//! Greedy fusion: each step joins the stages that make its input, unless something calls for a break.
//!
//! A flatten joins every stage that makes one of its inputs. So several stages can each make a part of one collection,
//! and the steps that read it are copied into them all. That sinks flattens without a pass of its own.
//!
//! Steps are placed in the order of the data, so all makers of a collection are known before its first reader comes.

use std::collections::{BTreeMap, BTreeSet};

use fresnel_model::coder::Coder;
use fresnel_model::transform::Operation;
use fresnel_proto::fresnel::Feed;
use fresnel_proto::pipeline::Components;

use super::function::Function;
use super::graph::{CollectionId, Graph};
use super::stage::{Cause, Entry, Stage, StageId};
use super::step::{Step, Work};

/// Divides a graph into stages that depend on each other in no cycle. Some of them may do nothing.
pub fn fuse<'g>(graph: &'g Graph) -> Vec<Stage<'g>> {
    let mut fusion = Fusion::default();
    for step in &graph.steps {
        match step.work {
            Work::Impulse { output } => fusion.originate(step, Feed::Impulse, Cause::Impulse, output, output),
            Work::GroupByKey { input, output } => {
                fusion.originate(step, Feed::Groups, Cause::GroupByKey, input, output)
            }
            Work::Reshuffle { input, output } => {
                let feed = if keeps_keys(step, input, graph) { Feed::Keyed } else { Feed::Dealt };
                fusion.originate(step, feed, Cause::Reshuffle, input, output)
            }
            Work::Flatten { output } => fusion.place_flatten(step, output),
            Work::Function(ref function) => fusion.place_function(step, function),
        }
    }
    fusion.stages
}

/// Whether a reshuffle is by the elements' own keys, as Java's is, and so must keep each key's elements in order.
///
/// All SDKs use one URN, so only its children tell: those of one that deals at random group by a key of their own
/// making, or, in Go, carry the whole element as bytes.
fn keeps_keys(reshuffle: &Step, input: CollectionId, graph: &Graph) -> bool {
    let Coder::Kv(key, _) = &graph[input].coder else { return false };
    let Components { transforms, pcollections, coders, .. } = graph.components;
    let children = transforms.get(&reshuffle.id).into_iter().flat_map(|composite| &composite.subtransforms);
    children
        .filter_map(|child| transforms.get(child))
        .filter(|child| child.spec.as_ref().map(Operation::from_proto) == Some(Ok(Some(Operation::GroupByKey))))
        .flat_map(|group| group.inputs.values())
        .filter_map(|grouped| Coder::from_proto(&pcollections.get(grouped)?.coder_id, coders).ok())
        .any(|grouped| matches!(grouped, Coder::Kv(by, values) if by == *key && *values != Coder::Bytes))
}

#[derive(Default)]
struct Fusion<'g> {
    stages: Vec<Stage<'g>>,
    /// The stages that make each collection. Each of its elements is made in exactly one of them.
    makers: BTreeMap<CollectionId, Vec<StageId>>,
    /// The stage that takes a collection into an environment other than its makers'.
    annexes: BTreeMap<(CollectionId, &'g str), StageId>,
    /// For each stage, those that it sends elements or a side input to.
    dependents: Vec<BTreeSet<StageId>>,
}

impl<'g> Fusion<'g> {
    /// Starts a stage at a collection that the runner itself makes.
    fn originate(&mut self, step: &'g Step, feed: Feed, cause: Cause, arrival: CollectionId, root: CollectionId) {
        let stage = self.open(Entry { feed, cause, step, senders: self.makers(arrival).into(), arrival, root });
        self.make(stage, root);
    }

    fn place_flatten(&mut self, step: &'g Step, output: CollectionId) {
        let homes: BTreeSet<_> = step.inputs.values().flat_map(|&input| self.makers(input)).copied().collect();
        for home in homes {
            self.stages[home.0].steps.push(step);
            self.make(home, output);
        }
    }

    fn place_function(&mut self, step: &'g Step, function: &Function) {
        let environment = step.proto.environment_id.as_str();
        let homes = match self.break_before(function, environment) {
            Some((feed, cause)) => vec![self.isolate(step, function.input, feed, cause)],
            None => self.homes(step, function.input, environment),
        };
        for side_input in function.side_inputs.values() {
            for maker in self.makers.get(side_input).into_iter().flatten() {
                self.dependents[maker.0].extend(&homes);
            }
        }
        for home in homes {
            self.stages[home.0].environment = Some(environment);
            self.stages[home.0].steps.push(step);
            step.outputs.values().for_each(|&output| self.make(home, output));
        }
    }

    /// Why a function must be the only root of a stage, if it must.
    fn break_before(&self, function: &Function, environment: &'g str) -> Option<(Feed, Cause)> {
        if function.is_stateful {
            Some((Feed::Keyed, Cause::State))
        } else if function.takes_splits() {
            Some((Feed::Splits, Cause::Splits))
        } else if function.needs_stable_input() {
            Some((Feed::Local, Cause::StableInput))
        } else if self.would_wait_for_itself(function, environment) {
            Some((Feed::Local, Cause::SideInput))
        } else {
            None
        }
    }

    /// Whether a stage that `function` would join makes one of its side inputs, or leads to a stage that does.
    ///
    /// Waiting for a side input is the only way in which an existing stage comes to depend on another, so asking this
    /// of each function is enough to keep out cycles.
    fn would_wait_for_itself(&self, function: &Function, environment: &'g str) -> bool {
        let awaited: BTreeSet<_> = function.side_inputs.values().flat_map(|&side| self.makers(side)).collect();
        if awaited.is_empty() {
            return false;
        }
        let (mut pending, _) = self.makers_by_fit(function.input, environment);
        pending.extend(self.annexes.get(&(function.input, environment)));
        let mut seen = BTreeSet::new();
        while let Some(stage) = pending.pop() {
            if awaited.contains(&stage) {
                return true;
            }
            pending.extend(self.dependents[stage.0].iter().filter(|&&dependent| seen.insert(dependent)));
        }
        false
    }

    /// Starts a stage for `step` alone.
    fn isolate(&mut self, step: &'g Step, input: CollectionId, feed: Feed, cause: Cause) -> StageId {
        let (feed, senders) = match self.origin(input) {
            // An impulse is the same every time, so it is repeated instead of sent.
            Some(Entry { feed: Feed::Impulse, .. }) if feed == Feed::Local => (Feed::Impulse, Vec::new()),
            _ => (feed, self.makers(input).into()),
        };
        self.open(Entry { feed, cause, step, senders, arrival: input, root: input })
    }

    /// Stages that can run `environment` and that between them see each element of `input` once.
    fn homes(&mut self, step: &'g Step, input: CollectionId, environment: &'g str) -> Vec<StageId> {
        let (mut homes, senders) = self.makers_by_fit(input, environment);
        if senders.is_empty() && !homes.is_empty() {
            return homes;
        }
        let annex = self.annexes.get(&(input, environment)).copied().unwrap_or_else(|| {
            let cause = if senders.is_empty() { Cause::NoInput } else { Cause::Environment };
            // What the runner makes, it can feed to a second stage directly.
            let origin = self.origin(input).cloned();
            self.open(origin.unwrap_or(Entry { feed: Feed::Local, cause, step, senders, arrival: input, root: input }))
        });
        self.annexes.insert((input, environment), annex);
        homes.push(annex);
        homes
    }

    /// The makers of a collection that can run `environment`, and those that cannot.
    fn makers_by_fit(&self, collection: CollectionId, environment: &str) -> (Vec<StageId>, Vec<StageId>) {
        let fits = |maker: &StageId| self.stages[maker.0].environment.is_none_or(|own| own == environment);
        self.makers(collection).iter().copied().partition(fits)
    }

    fn makers(&self, collection: CollectionId) -> &[StageId] {
        self.makers.get(&collection).map_or(&[], Vec::as_slice)
    }

    /// How the runner makes a collection, if no step does.
    fn origin(&self, collection: CollectionId) -> Option<&Entry<'g>> {
        let maker = self.makers(collection).first()?;
        Some(&self.stages[maker.0].entry).filter(|entry| entry.root == collection)
    }

    fn open(&mut self, entry: Entry<'g>) -> StageId {
        let stage = StageId(self.stages.len());
        for sender in &entry.senders {
            self.dependents[sender.0].insert(stage);
        }
        self.dependents.push(BTreeSet::new());
        self.stages.push(Stage { entry, environment: None, steps: Vec::new(), makes: BTreeSet::new() });
        stage
    }

    fn make(&mut self, stage: StageId, collection: CollectionId) {
        self.stages[stage.0].makes.insert(collection);
        self.makers.entry(collection).or_default().push(stage);
    }
}
