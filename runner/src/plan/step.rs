//! A primitive transform whose inputs, outputs and payload have been checked.

use std::collections::BTreeMap;

use fresnel_model::GraphError;
use fresnel_model::coder::Coder;
use fresnel_model::transform::{CombinePart, Operation, ParDoPart};
use fresnel_model::window::WindowFn;
use fresnel_model::windowing::OutputTime;
use fresnel_proto::pipeline::state_spec::Spec;
use fresnel_proto::pipeline::{PTransform, ParDoPayload, SideInput, StateSpec};
use fresnel_proto::urn::side_input;

use super::collection::Collection;
use super::graph::{CollectionId, Graph};
use super::refusal::{Refusal, fault};
use super::support;

/// Collections by the tags that a step knows them by.
pub type Tagged = BTreeMap<String, CollectionId>;

/// A node of the graph.
#[derive(Debug)]
pub struct Step {
    /// Its transform id.
    pub id: String,
    /// The unique name of the transform that the user applied, which this step may be only a part of.
    pub user_name: String,
    pub proto: PTransform,
    /// Side inputs included.
    pub inputs: Tagged,
    pub outputs: Tagged,
    pub work: Work,
}

/// What a step does.
#[derive(Debug)]
pub enum Work {
    Impulse { output: CollectionId },
    Flatten { output: CollectionId },
    GroupByKey { input: CollectionId, output: CollectionId },
    Reshuffle { input: CollectionId, output: CollectionId },
    Function(Function),
}

/// Work that only an SDK can do.
#[derive(Debug)]
pub struct Function {
    pub operation: Operation,
    /// The main input.
    pub input: CollectionId,
    pub side_inputs: Tagged,
}

impl Step {
    /// Checks a leaf transform, and the collections that it touches.
    pub fn read(id: String, user_name: &str, proto: PTransform, graph: &mut Graph) -> Result<Self, Refusal> {
        let refuse = |cause| Refusal::of(user_name, cause);
        let operation = read_operation(&proto).map_err(refuse)?;
        let mut resolve = |ids: &BTreeMap<String, String>| -> Result<Tagged, _> {
            ids.iter().map(|(tag, id)| Ok((tag.clone(), graph.collection(id).map_err(refuse)?))).collect()
        };
        let (inputs, outputs) = (resolve(&proto.inputs)?, resolve(&proto.outputs)?);
        let work = Work::read(operation, &inputs, &outputs, graph).map_err(refuse)?;
        if let Work::Function(_) = work {
            support::check_environment(&proto.environment_id, graph.components).map_err(refuse)?;
        }
        let name = &proto.unique_name;
        for (tag, &output) in &outputs {
            graph.label(output, if outputs.len() == 1 { name.clone() } else { format!("{name}[{tag}]") });
        }
        Ok(Self { id, user_name: user_name.into(), proto, inputs, outputs, work })
    }

    pub fn name(&self) -> &str {
        &self.proto.unique_name
    }

    pub fn function(&self) -> Option<&Function> {
        if let Work::Function(function) = &self.work { Some(function) } else { None }
    }

    /// Blames this step.
    pub fn refusal(&self, cause: GraphError) -> Refusal {
        Refusal::of(&self.user_name, cause)
    }
}

impl Work {
    fn read(operation: Operation, inputs: &Tagged, outputs: &Tagged, graph: &Graph) -> Result<Self, GraphError> {
        let (input, output) = (|| only(inputs, "input"), || only(outputs, "output"));
        let (input, side_inputs) = match &operation {
            Operation::Impulse if inputs.is_empty() => return Ok(Self::Impulse { output: output()? }),
            Operation::Impulse => return Err(fault!("it must have no inputs, and has {}", inputs.len())),
            Operation::Flatten => return Ok(Self::Flatten { output: output()? }),
            Operation::Reshuffle => return Ok(Self::Reshuffle { input: input()?, output: output()? }),
            Operation::GroupByKey => {
                graph[input()?].pair("grouping")?;
                return Ok(Self::GroupByKey { input: input()?, output: output()? });
            }
            Operation::Source(_) | Operation::Sink(_) => return Err(fault!("only a runner may add a data port")),
            Operation::ParDo(_, payload) => read_par_do_inputs(payload, inputs, graph)?,
            Operation::Combine(CombinePart::PerKey, _)
                if graph[input()?].windowing.output_time != OutputTime::EndOfWindow =>
            {
                return Err(fault!("it needs subtransforms, since its output time is not the end of the window"));
            }
            Operation::Combine(..) | Operation::AssignWindows(_) => {
                output()?;
                (input()?, Tagged::new())
            }
        };
        let function = Function { operation, input, side_inputs };
        for id in function.coder_ids() {
            Coder::from_proto(id, graph.coders.all())?;
        }
        Ok(Self::Function(function))
    }
}

impl Function {
    pub fn is_stateful(&self) -> bool {
        matches!(&self.operation, Operation::ParDo(_, payload) if !payload.state_specs.is_empty())
    }

    /// Whether its input is sized restrictions.
    pub fn takes_splits(&self) -> bool {
        matches!(self.operation, Operation::ParDo(ParDoPart::ProcessSized, _))
    }

    /// All parts of a splittable function share a payload, but only the last has the effects that this protects.
    pub fn needs_stable_input(&self) -> bool {
        matches!(&self.operation,
            Operation::ParDo(ParDoPart::Whole | ParDoPart::ProcessSized, payload) if payload.requires_stable_input)
    }

    /// The coders that its payload names.
    pub fn coder_ids(&self) -> Vec<&String> {
        match &self.operation {
            Operation::ParDo(_, payload) => {
                let restriction = Some(&payload.restriction_coder_id).filter(|id| !id.is_empty());
                payload.state_specs.values().flat_map(state_coder_ids).chain(restriction).collect()
            }
            Operation::Combine(_, payload) => vec![&payload.accumulator_coder_id],
            _ => Vec::new(),
        }
    }
}

fn read_operation(proto: &PTransform) -> Result<Operation, GraphError> {
    let spec = proto.spec.as_ref().filter(|spec| !spec.urn.is_empty());
    let spec = spec.ok_or_else(|| fault!("it has neither a URN nor subtransforms"))?;
    Operation::from_proto(spec)?.ok_or_else(|| fault!("its URN {:?} is unknown", spec.urn))
}

fn only(collections: &Tagged, what: &str) -> Result<CollectionId, GraphError> {
    match collections.first_key_value() {
        Some((_, &collection)) if collections.len() == 1 => Ok(collection),
        _ => Err(fault!("it must have one {what}, and has {}", collections.len())),
    }
}

/// Parts a function's inputs into the main one and the side inputs, and checks that they suit it.
fn read_par_do_inputs(
    payload: &ParDoPayload,
    inputs: &Tagged,
    graph: &Graph,
) -> Result<(CollectionId, Tagged), GraphError> {
    support::check_function(payload)?;
    let (mut main, mut side_inputs) = (inputs.clone(), Tagged::new());
    for (tag, side_input) in &payload.side_inputs {
        let collection = main.remove(tag).ok_or_else(|| fault!("its side input {tag:?} is not among its inputs"))?;
        check_side_input(tag, side_input, &graph[collection])?;
        side_inputs.insert(tag.clone(), collection);
    }
    let input = only(&main, "main input")?;
    if !payload.state_specs.is_empty() {
        graph[input].pair("state")?;
        if graph[input].windowing.merges {
            return Err(fault!("state cannot be kept in windows that merge"));
        }
        if !payload.restriction_coder_id.is_empty() {
            return Err(fault!("a splittable function cannot have state"));
        }
    }
    Ok((input, side_inputs))
}

fn check_side_input(tag: &str, side_input: &SideInput, collection: &Collection) -> Result<(), GraphError> {
    // Even once they are merged, sessions differ from key to key, so no main window maps to one.
    if let WindowFn::Sessions { .. } = collection.windowing.function {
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
