//! From a pipeline's protobuf to a checked graph.

use std::collections::BTreeMap;

use fresnel_model::transform::{CombinePart, Operation};
use fresnel_model::windowing::OutputTime;
use fresnel_proto::pipeline::trigger::Trigger;
use fresnel_proto::pipeline::{Components, PTransform};

use super::collection::Collection;
use super::graph::Graph;
use super::nesting;
use super::order::{self, Cycle};
use super::refusal::{Refusal, fault};
use super::step::Step;

/// How many steps of a cycle a refusal lists.
const CYCLE_SHOWN: usize = 8;
/// The URNs of transforms that mean no more than their children. Python gives the last two to a user's own.
const PLAIN_COMPOSITES: [&str; 3] = ["", "beam:transform:generic_composite:v1", "beam:transform:pickled_python:v1"];

/// Reads the transforms under `roots`.
pub fn read<'p>(components: &'p Components, roots: &'p [String]) -> Result<Graph<'p>, Refusal> {
    let mut graph = Graph::new(components);
    let mut steps = Vec::new();
    for (id, transform) in nesting::leaves(components, roots, |composite| is_primitive(composite, &mut graph))? {
        if !is_empty_composite(transform) {
            let name = nesting::name_of(id, transform);
            let proto = PTransform { unique_name: name.into(), subtransforms: Vec::new(), ..transform.clone() };
            steps.push(Step::read(id.into(), name, proto, &mut graph)?);
        }
    }
    graph.steps = in_data_order(steps, &graph)?;
    Ok(graph)
}

/// Whether the planner has a better way to run a composite than its own children.
fn is_primitive(composite: &PTransform, graph: &mut Graph) -> bool {
    // A second input is a side input, and a second output is one that only a child makes.
    let ([input], 1) = (&composite.inputs.values().collect::<Vec<_>>()[..], composite.outputs.len()) else {
        return false;
    };
    match composite.spec.as_ref().map(Operation::from_proto) {
        Some(Ok(Some(Operation::Reshuffle))) => true,
        Some(Ok(Some(Operation::Combine(CombinePart::PerKey, _)))) => {
            // A faulty input or environment is reported when a child needs it.
            graph.environments.resolve(&composite.environment_id).is_ok()
                && graph.collection(input).is_ok_and(|input| can_precombine(&graph[input], graph))
        }
        _ => false,
    }
}

/// Combining early hides the elements' times and their number, which an output time or a trigger may need.
fn can_precombine(input: &Collection, graph: &Graph) -> bool {
    let trigger = graph.strategy(input).trigger.as_ref().and_then(|trigger| trigger.trigger.as_ref());
    input.windowing.output_time == OutputTime::EndOfWindow && matches!(trigger, None | Some(Trigger::Default(_)))
}

/// Whether a leaf is a composite that makes nothing. With a URN and no outputs it is rather a sink that we do not know.
fn is_empty_composite(leaf: &PTransform) -> bool {
    let returns_input = || leaf.outputs.values().all(|output| leaf.inputs.values().any(|input| input == output));
    match leaf.spec.as_ref().filter(|spec| !PLAIN_COMPOSITES.contains(&spec.urn.as_str())) {
        None => returns_input(),
        Some(spec) => Operation::from_proto(spec) == Ok(None) && !leaf.outputs.is_empty() && returns_input(),
    }
}

fn in_data_order(steps: Vec<Step>, graph: &Graph) -> Result<Vec<Step>, Refusal> {
    let mut producers = BTreeMap::new();
    for (index, step) in steps.iter().enumerate() {
        for &output in step.outputs.values() {
            if let Some(other) = producers.insert(output, index) {
                let (id, other) = (&graph[output].id, steps[other].name());
                return Err(step.refusal(fault!("it produces the collection {id:?}, and so does {other:?}")));
            }
        }
    }

    let needs_of = |step: &Step| -> Result<Vec<usize>, Refusal> {
        let unmade = |input| step.refusal(fault!("nothing produces its input, the collection {:?}", graph[input].id));
        step.inputs.values().map(|&input| producers.get(&input).copied().ok_or_else(|| unmade(input))).collect()
    };
    let needs = steps.iter().map(needs_of).collect::<Result<Vec<_>, _>>()?;
    let order = order::topological(&needs).map_err(|cycle| refuse_cycle(&cycle, &steps))?;

    let mut steps: Vec<_> = steps.into_iter().map(Some).collect();
    Ok(order.into_iter().filter_map(|index| steps[index].take()).collect())
}

fn refuse_cycle(Cycle(cycle): &Cycle, steps: &[Step]) -> Refusal {
    let first = &steps[cycle[0]];
    let mut path: Vec<_> = cycle.iter().take(CYCLE_SHOWN).map(|&index| format!("{:?}", steps[index].name())).collect();
    if cycle.len() > CYCLE_SHOWN {
        path.push(format!("{} more", cycle.len() - CYCLE_SHOWN));
    }
    first.refusal(fault!("it reads its own output, in the cycle {} -> {:?}", path.join(" -> "), first.name()))
}
