//! What an explanation does not show: coders, windowing, ids, and how planning scales.

use fresnel_model::coder::Coder;
use fresnel_model::window::{WindowCoding, WindowFn};
use fresnel_model::windowing::Windowing;
use fresnel_proto::fresnel::{Plan, Stage};
use fresnel_proto::pipeline::Pipeline;

use super::builder::{Builder, pair, spec};
use super::invariants::{coder, process, source};
use super::planned;
use crate::plan::{Planned, plan};

/// The coder and windowing of a step's output.
fn output(stage: &Stage, step: &str) -> (Coder, Windowing) {
    let process = process(stage);
    let collection = &process.pcollections[&process.transforms[step].outputs["out"]];
    let strategy = &process.windowing_strategies[&collection.windowing_strategy_id];
    (coder(stage, &collection.coder_id), Windowing::from_proto(strategy, &process.coders).unwrap())
}

#[test]
fn an_empty_pipeline_gives_an_empty_plan() {
    assert_eq!(plan(&Pipeline::default()).unwrap().plan, Plan::default());
}

#[test]
fn ports_have_wire_coders_and_collections_keep_their_own() {
    let opaque = Coder::Opaque(spec("example:pickle:v1").unwrap(), Vec::new());
    let Planned { plan, .. } = planned(|p| {
        p.map("Key", "Start").coder(Coder::kv(opaque.clone(), opaque.clone()));
        p.group("Group", "Key");
        p.map("Sum", "Group");
    });
    let [before, after] = &plan.stages[..] else { panic!("expected two stages") };
    let prefixed = Coder::LengthPrefix(opaque.clone().into());
    let keyed = |value| Coder::kv(prefixed.clone(), value).windowed(WindowCoding::Global);
    assert_eq!(output(before, "Key").0, Coder::kv(opaque.clone(), opaque));
    assert_eq!(coder(after, &after.arrival_coder_id), keyed(prefixed.clone()));
    assert_eq!(source(after).1, keyed(Coder::StateBackedIterable(prefixed.clone().into())));
}

#[test]
fn a_splittable_function_keeps_its_id_for_the_last_part() {
    let planned = planned(|p| {
        p.map("Read", "Start").splittable();
    });
    let [before, after] = &planned.plan.stages[..] else { panic!("expected two stages") };
    let paired = Coder::kv(Coder::Bytes, Coder::Bool);
    assert_eq!(output(before, "Read/Pair").0, paired);
    assert_eq!(output(before, "Read/SplitAndSize").0, Coder::kv(paired, Coder::Double));
    assert_eq!(output(after, "Read").0, pair());
    assert!(["Read", "Read/Pair", "Read/SplitAndSize"].iter().all(|id| planned.step_names()[*id] == "Read"));
}

#[test]
fn a_lifted_combiner_merges_windows_at_its_grouping() {
    let unmerged = Windowing::new(WindowFn::Sessions { gap: 10 });
    let merged = Windowing { merges: false, ..unmerged };
    let Planned { plan, .. } = planned(|p| {
        p.map("Key", "Start").windowing(unmerged);
        p.combine("Sum", "Key").windowing(merged);
    });
    let [before, after] = &plan.stages[..] else { panic!("expected two stages") };
    let accumulated = Coder::kv(Coder::String, Coder::Double);
    assert_eq!(output(before, "Sum/Precombine"), (accumulated.clone(), unmerged));
    let strategy = &process(after).windowing_strategies[&after.windowing_strategy_id];
    assert_eq!(Windowing::from_proto(strategy, &process(after).coders), Ok(unmerged));
    assert_eq!(output(after, "Sum/Merge"), (accumulated, merged));
    assert_eq!(output(after, "Sum/Extract"), (pair(), merged));
}

#[test]
fn new_ids_avoid_the_users_own() {
    let planned = planned(|p| {
        p.map("Read", "Start").splittable();
        for name in ["Read/Pair", "Read/Pair.out", "stage0/source", "stage0/sink0"] {
            p.map(name, "Start");
        }
    });
    assert_eq!(process(&planned.plan.stages[0]).transforms.len(), 8);
    assert_eq!(planned.step_names()["Read/Pair"], "Read/Pair");
}

#[test]
fn a_long_and_deeply_nested_chain_plans() {
    const LENGTH: usize = 10_000;
    let mut pipeline = Builder::pipeline(|p| {
        p.map("0", "Start");
        for index in 1..LENGTH {
            let (name, previous) = (index.to_string(), (index - 1).to_string());
            match index % 10 {
                3 => p.group(&name, &previous),
                6 => p.map(&name, &previous).side(&previous),
                _ => p.map(&name, &previous),
            };
        }
    });
    let transforms = &mut pipeline.components.as_mut().unwrap().transforms;
    for depth in 0..LENGTH {
        let id = format!("composite{depth}");
        let children = std::mem::replace(&mut pipeline.root_transform_ids, vec![id.clone()]);
        transforms.entry(id).or_default().subtransforms = children;
    }
    assert_eq!(plan(&pipeline).unwrap().plan.stages.len(), 1 + LENGTH / 5);
}
