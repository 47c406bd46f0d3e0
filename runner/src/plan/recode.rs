//! Chooses the SDK that changes the coder at a flatten or a reshuffle, where not every SDK could.
//!
//! An SDK changes a coder by decoding with one and encoding with another. Left alone, that falls to whichever runs the
//! stage. But Java cannot pickle, so a Java collection that is flattened into a Python one must first go to Python.

use std::collections::{BTreeMap, BTreeSet};

use fresnel_model::coder::Coder;
use fresnel_model::transform::Operation;
use fresnel_proto::pipeline::PTransform;

use super::function::Function;
use super::graph::{CollectionId, Graph};
use super::step::{Step, Work};

/// The URNs of coders that are not standard.
type Dialect = BTreeSet<String>;

/// Puts a step before each input that needs a particular SDK, which keeps the steps in order.
pub fn recode(mut graph: Graph) -> Graph {
    let dialects = dialects(&graph);
    if dialects.len() < 2 {
        return graph;
    }
    let producers: BTreeMap<_, String> = graph.producers().into_iter().map(|(made, by)| (made, by.into())).collect();
    for mut step in std::mem::take(&mut graph.steps) {
        if let Work::Flatten { output } | Work::Reshuffle { output, .. } = step.work {
            for (tag, input) in step.inputs.clone() {
                let preferred = producers.get(&input).into_iter().chain([&step.proto.environment_id]);
                if let Some(environment) = translator([input, output], preferred, &dialects, &graph) {
                    insert(&mut step, tag, output, environment, &mut graph);
                }
            }
        }
        graph.steps.push(step);
    }
    graph
}

/// An environment declares only standard coders, so it is taken to know the kinds that its own functions use.
fn dialects(graph: &Graph) -> BTreeMap<String, Dialect> {
    let mut dialects = BTreeMap::<_, Dialect>::new();
    for (step, environment) in graph.steps.iter().filter_map(|step| Some((step, step.environment()?))) {
        let dialect = dialects.entry(environment.into()).or_default();
        step.inputs.values().chain(step.outputs.values()).for_each(|&used| learn(&graph[used].coder, dialect));
    }
    dialects
}

fn learn(coder: &Coder, dialect: &mut Dialect) {
    match coder {
        Coder::Opaque(spec, parts) => {
            dialect.insert(spec.urn.clone());
            parts.iter().for_each(|part| learn(part, dialect));
        }
        Coder::Kv(first, second)
        | Coder::Windowed(first, second)
        | Coder::ParamWindowed(first, second, _)
        | Coder::Timer(first, second) => [first, second].into_iter().for_each(|part| learn(part, dialect)),
        Coder::Iterable(part)
        | Coder::StateBackedIterable(part)
        | Coder::Nullable(part)
        | Coder::LengthPrefix(part)
        | Coder::ShardedKey(part)
        | Coder::CustomWindow(part) => learn(part, dialect),
        _ => {}
    }
}

/// An environment that knows the coders of both collections, unless the choice makes no difference.
fn translator<'a>(
    collections: [CollectionId; 2],
    preferred: impl Iterator<Item = &'a String>,
    dialects: &'a BTreeMap<String, Dialect>,
    graph: &Graph,
) -> Option<String> {
    let [from, to] = collections.map(|collection| graph[collection].coder.on_wire());
    let mut needed = Dialect::new();
    learn(&from, &mut needed);
    learn(&to, &mut needed);
    let is_able = |id: &&str| dialects.get(*id).is_some_and(|dialect| needed.is_subset(dialect));
    if from == to || dialects.keys().all(|id| is_able(&id.as_str())) {
        return None;
    }
    let mut candidates = preferred.chain(dialects.keys()).filter_map(|id| graph.environments.resolve(id).ok());
    candidates.find(is_able).map(String::from)
}

/// Gives the input `tag` of `step` the coder of `like`, through a flatten of one that is bound to an environment.
fn insert(step: &mut Step, tag: String, like: CollectionId, environment_id: String, graph: &mut Graph) {
    let (id, unique_name) = (format!("{}/Recode[{tag}]", step.id), format!("{}/Recode[{tag}]", step.name()));
    let (input, output) =
        (step.inputs[&tag], graph.derive_collection(format!("{id}.out"), graph[like].coder.clone(), like));
    graph.label(output, unique_name.clone());
    let proto = PTransform {
        unique_name,
        spec: Some(Operation::Flatten.to_proto()),
        inputs: [("in".into(), graph[input].id.clone())].into(),
        outputs: [("out".into(), graph[output].id.clone())].into(),
        environment_id,
        ..Default::default()
    };
    graph.steps.push(Step {
        id: graph.unused_transform_id(id),
        user_name: step.user_name.clone(),
        proto,
        inputs: [("in".into(), input)].into(),
        outputs: [("out".into(), output)].into(),
        work: Work::Function(Function::plain(Some(Operation::Flatten), input)),
    });
    step.proto.inputs.insert(tag.clone(), graph[output].id.clone());
    step.inputs.insert(tag, output);
    if let Work::Reshuffle { input, .. } = &mut step.work {
        *input = output;
    }
}
