//! Replaces splittable functions and combiners by the chains of steps that run them.

use fresnel_model::GraphError;
use fresnel_model::coder::Coder;
use fresnel_model::transform::{CombinePart, Operation, ParDoPart};
use fresnel_proto::pipeline::{CombinePayload, PTransform, ParDoPayload};

use super::function::Function;
use super::graph::{CollectionId, Graph};
use super::refusal::Refusal;
use super::step::Step;

/// The parts that stand for one step. Each reads the one before, and has the step's side inputs and environment.
struct Chain {
    leading: Vec<Link>,
    /// Makes the step's outputs. Without a name it keeps the step's own name and id.
    last: (Option<&'static str>, Operation),
}

/// A part that is not the last, and the collection that it makes.
struct Link {
    name: &'static str,
    operation: Operation,
    coder: Coder,
    windowed_like: CollectionId,
}

/// Expands each step in its place, which keeps the steps in order.
pub fn expand(mut graph: Graph) -> Result<Graph, Refusal> {
    for step in std::mem::take(&mut graph.steps) {
        let Some(function) = step.function() else {
            graph.steps.push(step);
            continue;
        };
        let chain = match &function.operation {
            Some(Operation::ParDo(ParDoPart::Whole, payload)) if !payload.restriction_coder_id.is_empty() => {
                splittable(payload, function.input, &graph)
            }
            Some(Operation::Combine(CombinePart::PerKey, payload)) => lifted(payload, function.input, &step, &graph),
            _ => {
                graph.steps.push(step);
                continue;
            }
        };
        chain.map_err(|cause| step.refusal(cause))?.append(&step, function, &mut graph)?;
    }
    Ok(graph)
}

/// Finds each element's work and sizes it, so that the runner can share it out before any of it is done.
fn splittable(payload: &ParDoPayload, input: CollectionId, graph: &Graph) -> Result<Chain, GraphError> {
    let restriction = Coder::from_proto(&payload.restriction_coder_id, graph.coders.all())?;
    let paired = Coder::kv(graph[input].coder.clone(), restriction);
    let sized = Coder::kv(paired.clone(), Coder::Double);
    let part = |part| Operation::ParDo(part, payload.clone().into());
    let link = |name, operation, coder| Link { name, operation, coder, windowed_like: input };
    Ok(Chain {
        leading: vec![
            link("Pair", part(ParDoPart::Pair), paired),
            link("SplitAndSize", part(ParDoPart::SplitAndSize), sized),
        ],
        last: (None, part(ParDoPart::ProcessSized)),
    })
}

/// Combines before the shuffle as well as after, so that a bundle sends one accumulator for each key and window.
fn lifted(payload: &CombinePayload, input: CollectionId, step: &Step, graph: &Graph) -> Result<Chain, GraphError> {
    let (key, _) = graph[input].pair("combining")?;
    let accumulator = Coder::from_proto(&payload.accumulator_coder_id, graph.coders.all())?;
    let one = Coder::kv(key.clone(), accumulator.clone());
    let many = Coder::kv(key.clone(), Coder::Iterable(accumulator.into()));
    // Grouping merges windows, so from there on the windowing is the result's.
    let output = step.outputs.values().next().copied().unwrap_or(input);
    let part = |part| Operation::Combine(part, payload.clone());
    let link = |name, operation, coder, windowed_like| Link { name, operation, coder, windowed_like };
    Ok(Chain {
        leading: vec![
            link("Precombine", part(CombinePart::Precombine), one.clone(), input),
            link("GroupByKey", Operation::GroupByKey, many, output),
            link("Merge", part(CombinePart::Merge), one, output),
        ],
        last: (Some("Extract"), part(CombinePart::Extract)),
    })
}

impl Chain {
    fn append(self, whole: &Step, function: &Function, graph: &mut Graph) -> Result<(), Refusal> {
        let mut main_input = graph[function.input].id.clone();
        let mut append = |name: Option<&str>, operation: Operation, output: Option<String>, graph: &mut Graph| {
            let mut id = whole.id.clone();
            let mut proto = PTransform { spec: Some(operation.to_proto()), ..whole.proto.clone() };
            if let Some(name) = name {
                id = graph.unused_transform_id(format!("{id}/{name}"));
                proto.unique_name = format!("{}/{name}", whole.name());
            }
            for (_, input) in proto.inputs.iter_mut().filter(|(tag, _)| !function.side_inputs.contains_key(*tag)) {
                input.clone_from(&main_input);
            }
            if let Some(output) = output {
                proto.outputs = [("out".into(), output.clone())].into();
                main_input = output;
            }
            Step::read(id, &whole.user_name, proto, graph).map(|part| graph.steps.push(part))
        };
        for Link { name, operation, coder, windowed_like } in self.leading {
            let output = graph.derive_collection(format!("{}/{name}.out", whole.id), coder, windowed_like);
            append(Some(name), operation, Some(graph[output].id.clone()), graph)?;
        }
        append(self.last.0, self.last.1, None, graph)
    }
}
