//! Random graphs. Were each step to pass on all that it gets, it must get as much in the plan as in the pipeline.

use std::collections::BTreeMap;

use fresnel_proto::fresnel::{Feed, Plan, Stage};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::builder::Builder;
use super::invariants::{self, main_inputs, process, source};
use crate::plan::plan;

/// Numbers of elements, by the name of a step or of its output.
type Counts = BTreeMap<String, u64>;

/// A step, whose inputs are picked from the steps before it.
#[derive(Debug, Clone)]
enum Node {
    Create,
    Flatten(Vec<Index>),
    Group(Index),
    Reshuffle(Index),
    Combine(Index),
    Map { input: Index, sides: Vec<Index>, stateful: bool, splittable: bool, stable: bool, foreign: bool },
}

fn node() -> impl Strategy<Value = Node> {
    let (index, rarely) = (any::<Index>, || prop::bool::weighted(0.15));
    let map = (index(), vec(index(), 0..3), rarely(), rarely(), rarely(), prop::bool::weighted(0.3)).prop_map(
        |(input, sides, stateful, splittable, stable, foreign)| Node::Map {
            input,
            sides,
            stateful,
            splittable: splittable && !stateful,
            stable,
            foreign,
        },
    );
    prop_oneof![
        1 => Just(Node::Create),
        3 => vec(index(), 0..4).prop_map(Node::Flatten),
        1 => index().prop_map(Node::Group),
        1 => index().prop_map(Node::Reshuffle),
        1 => index().prop_map(Node::Combine),
        6 => map,
    ]
}

/// Adds the nodes, and returns what each function should get. A step that is no function may be dropped as unused.
fn build(p: &mut Builder, nodes: &[Node]) -> Counts {
    p.map("n0", "Start");
    let (mut counts, mut functions) = (vec![1], Counts::new());
    for node in nodes {
        let name = format!("n{}", counts.len());
        let pick = |index: &Index| format!("n{}", index.index(counts.len()));
        let (_, count) = match node {
            Node::Create => (p.create(&name), 1),
            Node::Flatten(inputs) => {
                let names: Vec<_> = inputs.iter().map(pick).collect();
                let flatten = p.flatten(&name, &names.iter().map(String::as_str).collect::<Vec<_>>());
                (flatten, inputs.iter().map(|input| input.get(&counts)).sum())
            }
            Node::Group(input) => (p.group(&name, &pick(input)), *input.get(&counts)),
            Node::Reshuffle(input) => (p.reshuffle(&name, &pick(input)), *input.get(&counts)),
            Node::Combine(input) => (p.combine(&name, &pick(input)), *input.get(&counts)),
            Node::Map { input, sides, stateful, splittable, stable, foreign } => {
                let step = sides.iter().fold(p.map(&name, &pick(input)), |step, side| step.side(&pick(side)));
                let step = if *stateful { step.stateful() } else { step };
                let step = if *splittable { step.splittable() } else { step };
                let step = if *stable { step.stable() } else { step };
                for side in sides {
                    functions.insert(format!("{name} side {}", pick(side)), *side.get(&counts));
                }
                (if *foreign { step.environment("python") } else { step }, *input.get(&counts))
            }
        };
        match node {
            Node::Create | Node::Map { .. } => functions.insert(name, count),
            Node::Combine(_) => functions.insert(format!("{name}/Extract"), count),
            _ => None,
        };
        counts.push(count);
    }
    functions
}

/// Runs a plan on counts instead of elements.
fn run(plan: &Plan) -> Counts {
    let (mut arrived, mut viewed, mut got) = (vec![0; plan.stages.len()], vec![0; plan.views.len()], Counts::new());
    for (index, stage) in plan.stages.iter().enumerate() {
        let fed = arrived[index] + u64::from(stage.feed() == Feed::Impulse);
        for id in process(stage).transforms.keys() {
            *got.entry(id.clone()).or_default() += input_of(id, stage, fed);
        }
        for read in &stage.view_reads {
            got.insert(format!("{} side {}", read.transform_id, read.tag), viewed[read.view as usize]);
        }
        for output in &stage.outputs {
            let sent = input_of(&output.transform_id, stage, fed);
            output.stages.iter().for_each(|&stage| arrived[stage as usize] += sent);
            output.views.iter().for_each(|&view| viewed[view as usize] += sent);
        }
    }
    got
}

fn input_of(id: &str, stage: &Stage, fed: u64) -> u64 {
    let transforms = &process(stage).transforms;
    let size =
        |collection: &String| match transforms.iter().find(|(_, step)| step.outputs.get("out") == Some(collection)) {
            Some((producer, _)) if collection != source(stage).0 => input_of(producer, stage, fed),
            _ => fed,
        };
    main_inputs(&transforms[id]).into_iter().map(size).sum()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_function_gets_each_element_once(nodes in vec(node(), 0..16)) {
        let mut expected = Counts::new();
        let pipeline = Builder::pipeline(|p| expected = build(p, &nodes));
        let planned = plan(&pipeline).unwrap();
        invariants::check(&planned.plan);

        let mut got = run(&planned.plan);
        got.retain(|name, _| expected.contains_key(name));
        prop_assert_eq!(got, expected, "{}", planned.explain());
        prop_assert_eq!(plan(&pipeline).unwrap().plan, planned.plan);
    }
}
