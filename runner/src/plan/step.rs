//! A primitive transform whose inputs, outputs and payload have been checked.

use std::collections::BTreeMap;

use fresnel_model::GraphError;
use fresnel_model::transform::{CombinePart, Operation};
use fresnel_model::windowing::OutputTime;
use fresnel_proto::pipeline::PTransform;

use super::function::Function;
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
    /// That of a function has a resolved environment id.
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
        let name = &proto.unique_name;
        for (tag, &output) in &outputs {
            graph.label(output, if outputs.len() == 1 { name.clone() } else { format!("{name}[{tag}]") });
        }
        let mut step = Self { id, user_name: user_name.into(), proto, inputs, outputs, work };
        if let Work::Function(function) = &step.work {
            let environment = graph.environments.resolve(&step.proto.environment_id).map_err(refuse)?;
            if !graph.environments.is_stock(environment) {
                support::check_guest(&step, function, graph).map_err(refuse)?;
            }
            step.proto.environment_id = environment.into();
        }
        Ok(step)
    }

    pub fn name(&self) -> &str {
        &self.proto.unique_name
    }

    pub fn function(&self) -> Option<&Function> {
        if let Work::Function(function) = &self.work { Some(function) } else { None }
    }

    /// Where it runs, if it needs an SDK.
    pub fn environment(&self) -> Option<&str> {
        self.function().map(|_| self.proto.environment_id.as_str())
    }

    /// Blames this step.
    pub fn refusal(&self, cause: GraphError) -> Refusal {
        Refusal::of(&self.user_name, cause)
    }
}

impl Work {
    fn read(
        operation: Option<Operation>,
        inputs: &Tagged,
        outputs: &Tagged,
        graph: &Graph,
    ) -> Result<Self, GraphError> {
        let (input, output) = (|| only(inputs, "input"), || only(outputs, "output"));
        let Some(operation) = operation else { return Ok(Self::Function(Function::plain(None, input()?))) };
        match &operation {
            Operation::Impulse if inputs.is_empty() => Ok(Self::Impulse { output: output()? }),
            Operation::Impulse => Err(fault!("it must have no inputs, and has {}", inputs.len())),
            Operation::Flatten => Ok(Self::Flatten { output: output()? }),
            Operation::Reshuffle => Ok(Self::Reshuffle { input: input()?, output: output()? }),
            Operation::GroupByKey => {
                graph[input()?].pair("grouping")?;
                Ok(Self::GroupByKey { input: input()?, output: output()? })
            }
            Operation::Source(_) | Operation::Sink(_) => Err(fault!("only a runner may add a data port")),
            Operation::ParDo(..) => Function::read(operation, inputs, graph).map(Self::Function),
            Operation::Combine(CombinePart::PerKey, _)
                if graph[input()?].windowing.output_time != OutputTime::EndOfWindow =>
            {
                Err(fault!("it needs subtransforms, since its output time is not the end of the window"))
            }
            Operation::Combine(..) | Operation::AssignWindows(_) => {
                output()?;
                Function::read(operation, inputs, graph).map(Self::Function)
            }
        }
    }
}

/// `None` for a transform that is left to its SDK.
fn read_operation(proto: &PTransform) -> Result<Option<Operation>, GraphError> {
    let spec = proto.spec.as_ref().filter(|spec| !spec.urn.is_empty());
    let spec = spec.ok_or_else(|| fault!("it has neither a URN nor subtransforms"))?;
    let operation = Operation::from_proto(spec)?;
    if operation.is_none() {
        support::check_unknown(&spec.urn, proto.inputs.len())?;
    }
    Ok(operation)
}

/// The one collection that a step must have as its `what`.
pub fn only(collections: &Tagged, what: &str) -> Result<CollectionId, GraphError> {
    match collections.first_key_value() {
        Some((_, &collection)) if collections.len() == 1 => Ok(collection),
        _ => Err(fault!("it must have one {what}, and has {}", collections.len())),
    }
}
