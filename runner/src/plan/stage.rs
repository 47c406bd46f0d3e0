//! A stage, while the planner still knows why it exists.

use std::collections::BTreeSet;

use fresnel_model::coder::Coder;
use fresnel_proto::fresnel::Feed;

use super::function::Function;
use super::graph::{CollectionId, Graph};
use super::step::Step;

/// A stage's place in its list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct StageId(pub usize);

/// Why a stage is not a part of those that send to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Impulse,
    GroupByKey,
    Reshuffle,
    State,
    Splits,
    StableInput,
    /// Waiting upstream for the side input would stop the side input from being made.
    SideInput,
    Environment,
    /// Its input comes only from flattens of nothing.
    NoInput,
}

/// How elements get into a stage.
#[derive(Debug, Clone)]
pub struct Entry<'g> {
    pub feed: Feed,
    pub cause: Cause,
    /// The step that the cause lies in.
    pub step: &'g Step,
    pub senders: Vec<StageId>,
    /// What the senders write.
    pub arrival: CollectionId,
    /// What the steps read. It is the arrival, unless that is grouped or reshuffled on the way.
    pub root: CollectionId,
}

/// Steps that run in one bundle.
#[derive(Debug)]
pub struct Stage<'g> {
    pub entry: Entry<'g>,
    /// `None` while it has no need of an SDK.
    pub environment: Option<&'g str>,
    /// Functions and flattens, each after those that it reads.
    pub steps: Vec<&'g Step>,
    /// The collections that it makes, or makes a part of. A root that another stage sends is that stage's.
    pub makes: BTreeSet<CollectionId>,
}

impl<'g> Stage<'g> {
    /// For people: its first and last steps.
    pub fn name(&self) -> String {
        match self.steps[..] {
            [] => self.entry.step.name().into(),
            [only] => only.name().into(),
            [first, .., last] => format!("{} .. {}", first.name(), last.name()),
        }
    }

    pub fn functions(&self) -> impl Iterator<Item = &'g Function> {
        self.steps.iter().filter_map(|step| step.function())
    }

    pub fn needs_stable_input(&self) -> bool {
        self.functions().any(Function::needs_stable_input)
    }

    /// Whether it takes keyed input as that arrives. Only input that may never end calls for that, and only a step
    /// that waits for no watermark allows it. A guest's state lasts only for a bundle.
    pub fn is_continuous(&self, graph: &Graph) -> bool {
        let mut payloads = self.functions().filter_map(Function::par_do).map(|(_, payload)| payload);
        self.entry.feed == Feed::Keyed
            && graph[self.entry.arrival].is_unbounded()
            && self.environment.is_some_and(|id| graph.environments.is_stock(id))
            && payloads.all(|payload| payload.timer_family_specs.is_empty() && !payload.requires_time_sorted_input)
    }

    /// The collections that its steps read as side inputs.
    pub fn side_inputs(&self) -> BTreeSet<CollectionId> {
        self.functions().flat_map(|function| function.side_inputs.values().copied()).collect()
    }

    /// The inputs whose elements reach `step` here, with their tags. A flatten gets its others in other stages.
    pub fn inputs_of(&self, step: &'g Step) -> impl Iterator<Item = (&'g String, CollectionId)> {
        step.inputs.iter().map(|(tag, &input)| (tag, input)).filter(|(tag, input)| match step.function() {
            Some(function) => !function.side_inputs.contains_key(*tag),
            None => self.makes.contains(input),
        })
    }

    /// The windowed coder of what the worker feeds it, given the kind of `iterable` that holds a group's values.
    pub fn fed_coder(&self, graph: &Graph, iterable: fn(Box<Coder>) -> Coder) -> Coder {
        let arrival = &graph[self.entry.arrival];
        let element = match arrival.coder.on_wire() {
            Coder::Kv(key, value) if self.entry.feed == Feed::Groups => Coder::kv(*key, iterable(value)),
            element => element,
        };
        element.windowed(arrival.window_coder.window_on_wire())
    }
}
