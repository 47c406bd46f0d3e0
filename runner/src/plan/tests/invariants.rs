//! What workers may assume of every plan, checked from its protobuf alone.

use std::collections::BTreeSet;

use fresnel_model::coder::Coder;
use fresnel_model::transform::{Operation, ParDoPart};
use fresnel_proto::fn_api::ProcessBundleDescriptor;
use fresnel_proto::fresnel::{Feed, Plan, Stage};
use fresnel_proto::pipeline::PTransform;
use fresnel_proto::pipeline::state_spec::Spec;

pub fn check(plan: &Plan) {
    let ids: BTreeSet<_> = plan.stages.iter().map(|stage| &process(stage).id).collect();
    assert_eq!(ids.len(), plan.stages.len(), "descriptor ids repeat");
    for stage in &plan.stages {
        is_self_contained(stage);
        is_fed_as_its_steps_need(stage);
    }
    edges_run_forwards_and_agree_on_coders(plan);
}

pub fn process(stage: &Stage) -> &ProcessBundleDescriptor {
    stage.process.as_ref().unwrap()
}

pub fn coder(stage: &Stage, id: &str) -> Coder {
    Coder::from_proto(id, &process(stage).coders).unwrap()
}

/// One that only its SDK knows is like a flatten here: it has main inputs, and nothing else to check.
pub fn operation(transform: &PTransform) -> Operation {
    Operation::from_proto(transform.spec.as_ref().unwrap()).unwrap().unwrap_or(Operation::Flatten)
}

/// The collection that a stage's only source makes, and the coder of its port.
pub fn source(stage: &Stage) -> (&String, Coder) {
    let sources = process(stage).transforms.values().filter_map(|transform| match operation(transform) {
        Operation::Source(port) => Some((&transform.outputs["out"], coder(stage, &port.coder_id))),
        _ => None,
    });
    let [source] = sources.collect::<Vec<_>>().try_into().unwrap();
    source
}

pub fn main_inputs(transform: &PTransform) -> Vec<&String> {
    let side_inputs = match operation(transform) {
        Operation::ParDo(_, payload) => payload.side_inputs,
        _ => Default::default(),
    };
    transform.inputs.iter().filter(|(tag, _)| !side_inputs.contains_key(*tag)).map(|(_, input)| input).collect()
}

fn is_self_contained(stage: &Stage) {
    let process = process(stage);
    let made: BTreeSet<_> = process.transforms.values().flat_map(|transform| transform.outputs.values()).collect();
    let mut named = made.clone();
    for (id, transform) in &process.transforms {
        named.extend(transform.inputs.values());
        assert!(main_inputs(transform).iter().all(|input| made.contains(input)), "{id} reads what nothing here makes");
        match operation(transform) {
            Operation::Source(_) => continue,
            Operation::Sink(_) => {
                assert!(stage.outputs.iter().any(|output| output.transform_id == *id));
                continue;
            }
            Operation::ParDo(_, payload) => {
                for tag in payload.side_inputs.keys() {
                    assert!(stage.view_reads.iter().any(|read| (&read.transform_id, &read.tag) == (id, tag)));
                }
                for state in payload.state_specs.values() {
                    let Some(Spec::BagSpec(bag)) = &state.spec else { continue };
                    coder(stage, &bag.element_coder_id);
                }
                for family in payload.timer_family_specs.values() {
                    coder(stage, &family.timer_family_coder_id);
                }
                if !payload.restriction_coder_id.is_empty() {
                    coder(stage, &payload.restriction_coder_id);
                }
            }
            Operation::Combine(_, payload) => drop(coder(stage, &payload.accumulator_coder_id)),
            Operation::Flatten | Operation::AssignWindows(_) => {}
            other => panic!("{id} is {other:?}, which no harness runs"),
        }
        assert_eq!(transform.environment_id, stage.environment_id);
    }
    assert_eq!(named, process.pcollections.keys().collect());
    for collection in process.pcollections.values() {
        coder(stage, &collection.coder_id);
        coder(stage, &process.windowing_strategies[&collection.windowing_strategy_id].window_coder_id);
    }
    coder(stage, &process.windowing_strategies[&stage.windowing_strategy_id].window_coder_id);
    assert!(process.environments.keys().eq(Some(&stage.environment_id).filter(|id| !id.is_empty())));
}

fn is_fed_as_its_steps_need(stage: &Stage) {
    let (root, port) = source(stage);
    if stage.feed() != Feed::Groups {
        assert_eq!(port, coder(stage, &stage.arrival_coder_id));
    }
    let transforms = &process(stage).transforms;
    for (id, transform) in transforms {
        let feeds: &[Feed] = match operation(transform) {
            Operation::ParDo(ParDoPart::ProcessSized, _) => &[Feed::Splits],
            Operation::ParDo(_, payload) if payload.state_specs.len() + payload.timer_family_specs.len() > 0 => {
                &[Feed::Keyed]
            }
            Operation::ParDo(ParDoPart::Whole, payload) if payload.requires_stable_input => {
                &[Feed::Local, Feed::Impulse]
            }
            _ => continue,
        };
        assert!(feeds.contains(&stage.feed()), "{id} is fed {:?}", stage.feed());
        let roots = transforms.iter().filter(|(_, transform)| main_inputs(transform).contains(&root));
        assert!(roots.map(|(id, _)| id).eq([id]), "{id} is not the only root of its stage");
    }
}

fn edges_run_forwards_and_agree_on_coders(plan: &Plan) {
    let mut readers = vec![Vec::new(); plan.views.len()];
    for (index, stage) in plan.stages.iter().enumerate() {
        stage.view_reads.iter().for_each(|read| readers[read.view as usize].push((index, &read.coder_id)));
    }
    for (index, stage) in plan.stages.iter().enumerate() {
        assert!(stage.after.iter().all(|&earlier| (earlier as usize) < index));
        for output in &stage.outputs {
            let Operation::Sink(port) = operation(&process(stage).transforms[&output.transform_id]) else { panic!() };
            let stages = output.stages.iter().map(|&to| (to as usize, &plan.stages[to as usize].arrival_coder_id));
            let views = output.views.iter().flat_map(|&view| readers[view as usize].iter().copied());
            for (receiver, coder_id) in stages.chain(views) {
                assert!(index < receiver, "stage {index} sends back to stage {receiver}");
                assert_eq!(coder(stage, &port.coder_id), coder(&plan.stages[receiver], coder_id));
            }
        }
    }
}
