//! Work that only an SDK can do, and what it needs from the runner.

use fresnel_model::GraphError;
use fresnel_model::coder::Coder;
use fresnel_model::transform::{Operation, ParDoPart};
use fresnel_model::window::WindowFn;
use fresnel_proto::pipeline::state_spec::Spec;
use fresnel_proto::pipeline::{ParDoPayload, SideInput, StateSpec};
use fresnel_proto::urn::side_input;

use super::collection::Collection;
use super::graph::{CollectionId, Graph};
use super::refusal::fault;
use super::step::{Tagged, only};

/// What a step asks of its SDK.
#[derive(Debug)]
pub struct Function {
    /// `None` if only the SDK knows its URN.
    pub operation: Option<Operation>,
    /// The main input.
    pub input: CollectionId,
    pub side_inputs: Tagged,
    /// Whether all of a key's elements must reach it together.
    pub is_stateful: bool,
}

impl Function {
    /// One with a single input and no state.
    pub fn plain(operation: Option<Operation>, input: CollectionId) -> Self {
        Self { operation, input, side_inputs: Tagged::new(), is_stateful: false }
    }

    /// Parts its inputs into the main one and the side inputs, and checks that they suit it.
    pub fn read(operation: Operation, inputs: &Tagged, graph: &Graph) -> Result<Self, GraphError> {
        let function = match &operation {
            Operation::ParDo(_, payload) => {
                let (mut main, mut side_inputs) = (inputs.clone(), Tagged::new());
                for (tag, side_input) in &payload.side_inputs {
                    let absent = || fault!("its side input {tag:?} is not among its inputs");
                    let collection = main.remove(tag).ok_or_else(absent)?;
                    check_side_input(tag, side_input, &graph[collection])?;
                    side_inputs.insert(tag.clone(), collection);
                }
                let input = only(&main, "main input")?;
                let is_stateful = read_statefulness(payload, &graph[input])?;
                Self { operation: Some(operation), input, side_inputs, is_stateful }
            }
            _ => Self::plain(Some(operation), only(inputs, "input")?),
        };
        for id in function.coder_ids() {
            Coder::from_proto(id, graph.coders.all())?;
        }
        Ok(function)
    }

    /// Its part and payload, if it is a ParDo.
    pub fn par_do(&self) -> Option<(ParDoPart, &ParDoPayload)> {
        if let Some(Operation::ParDo(part, payload)) = &self.operation { Some((*part, payload)) } else { None }
    }

    /// Whether its input is sized restrictions.
    pub fn takes_splits(&self) -> bool {
        matches!(self.par_do(), Some((ParDoPart::ProcessSized, _)))
    }

    /// All parts of a splittable function share a payload, but only the last has the effects that this protects.
    pub fn needs_stable_input(&self) -> bool {
        matches!(self.par_do(),
            Some((ParDoPart::Whole | ParDoPart::ProcessSized, payload)) if payload.requires_stable_input)
    }

    /// The coders that its payload names, apart from those of timers, which the planner replaces.
    pub fn coder_ids(&self) -> Vec<&String> {
        match &self.operation {
            Some(Operation::ParDo(_, payload)) => {
                let restriction = Some(&payload.restriction_coder_id).filter(|id| !id.is_empty());
                payload.state_specs.values().flat_map(state_coder_ids).chain(restriction).collect()
            }
            Some(Operation::Combine(_, payload)) => vec![&payload.accumulator_coder_id],
            _ => Vec::new(),
        }
    }
}

fn read_statefulness(payload: &ParDoPayload, input: &Collection) -> Result<bool, GraphError> {
    let has_state = !payload.state_specs.is_empty()
        || !payload.timer_family_specs.is_empty()
        || !payload.on_window_expiration_timer_family_spec.is_empty();
    if has_state {
        input.pair("state")?;
    }
    // Elements that are not pairs are sorted as if they all had one key.
    let is_stateful = has_state || payload.requires_time_sorted_input;
    if is_stateful {
        if input.windowing.merges {
            return Err(fault!("state cannot be kept in windows that merge"));
        }
        if !payload.restriction_coder_id.is_empty() {
            return Err(fault!("a splittable function cannot have state"));
        }
    }
    Ok(is_stateful)
}

fn check_side_input(tag: &str, side_input: &SideInput, collection: &Collection) -> Result<(), GraphError> {
    // Python says of any custom function that it merges unless told otherwise, so only sessions are sure to.
    if collection.windowing.merges && matches!(collection.windowing.function, WindowFn::Sessions { .. }) {
        return Err(fault!("its side input {tag:?} has windows that merge"));
    }
    match side_input.access_pattern.as_ref().map_or("", |pattern| &pattern.urn) {
        side_input::ITERABLE => Ok(()),
        side_input::MULTIMAP => collection.pair(&format!("the map side input {tag:?}")).map(drop),
        other => Err(fault!("its side input {tag:?} has the unknown access pattern {other:?}")),
    }
}

fn state_coder_ids(state: &StateSpec) -> Vec<&String> {
    match &state.spec {
        Some(Spec::ReadModifyWriteSpec(spec)) => vec![&spec.coder_id],
        Some(Spec::BagSpec(spec)) => vec![&spec.element_coder_id],
        Some(Spec::SetSpec(spec)) => vec![&spec.element_coder_id],
        Some(Spec::OrderedListSpec(spec)) => vec![&spec.element_coder_id],
        Some(Spec::CombiningSpec(spec)) => vec![&spec.accumulator_coder_id],
        Some(Spec::MapSpec(spec)) => vec![&spec.key_coder_id, &spec.value_coder_id],
        Some(Spec::MultimapSpec(spec)) => vec![&spec.key_coder_id, &spec.value_coder_id],
        None => Vec::new(),
    }
}
