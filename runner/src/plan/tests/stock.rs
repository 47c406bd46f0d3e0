//! What Beam's own SDKs may ask for, and the descriptors that they get.

use fresnel_model::coder::Coder;
use fresnel_model::transform::{CombinePart, Operation};
use fresnel_model::window::{WindowCoding, WindowFn};
use fresnel_model::windowing::Windowing;
use fresnel_proto::fresnel::{Feed, Stage};
use fresnel_proto::pipeline::state_spec::Spec;
use fresnel_proto::pipeline::{CombinePayload, MapStateSpec, ParDoPayload, StateSpec, is_bounded};
use fresnel_proto::prost::Message;
use insta::assert_snapshot;

use super::builder::{Builder, opaque, spec};
use super::invariants::{coder, operation, process, source};
use super::{check, planned};

fn stages(build: impl FnOnce(&mut Builder)) -> Vec<Stage> {
    let planned = planned(|p| {
        p.environment = "python";
        build(p);
    });
    planned.plan.stages
}

fn pickle() -> Coder {
    opaque("pickle")
}

fn prefixed() -> Coder {
    Coder::LengthPrefix(pickle().into())
}

fn wire_window() -> Coder {
    Coder::CustomWindow(Coder::LengthPrefix(opaque("window").into()).into())
}

/// The coder of the collection that a step reads under `tag`.
fn input(stage: &Stage, step: &str, tag: &str) -> Coder {
    let process = process(stage);
    coder(stage, &process.pcollections[&process.transforms[step].inputs[tag]].coder_id)
}

#[test]
fn timers_expiry_and_sorting_make_a_step_stateful() {
    let feed = |input: &str, change: fn(&mut ParDoPayload)| {
        let stages = stages(|p| {
            p.map("Key", "Start");
            p.map("A", input).payload(change);
        });
        stages[stages.len() - 1].feed()
    };
    assert_eq!(feed("Key", |payload| payload.timer_family_specs = [Default::default()].into()), Feed::Keyed);
    assert_eq!(feed("Key", |payload| payload.on_window_expiration_timer_family_spec = "end".into()), Feed::Keyed);
    assert_eq!(feed("Key", |payload| payload.requires_time_sorted_input = true), Feed::Keyed);
    assert_eq!(feed("Start", |payload| payload.requires_time_sorted_input = true), Feed::Keyed);
    assert_eq!(feed("Key", |payload| payload.requests_finalization = true), Feed::Impulse);
}

#[test]
fn timers_and_map_values_are_in_wire_form_and_the_rest_is_not() {
    let stages = stages(|p| {
        let id = pickle().intern(&mut p.components.coders);
        let spec = Some(Spec::MapSpec(MapStateSpec { key_coder_id: id.clone(), value_coder_id: id }));
        p.map("Key", "Start").coder(Coder::kv(pickle(), pickle())).custom_windows(false, "");
        p.map("A", "Key").payload(|payload| {
            payload.timer_family_specs.insert("alarm".into(), Default::default());
            payload.state_specs.insert("map".into(), StateSpec { spec, protocol: None });
        });
    });
    let stage = &stages[1];
    let Operation::ParDo(_, payload) = operation(&process(stage).transforms["A"]) else { panic!() };
    let Some(Spec::MapSpec(map)) = &payload.state_specs["map"].spec else { panic!() };
    assert_eq!([&map.key_coder_id, &map.value_coder_id].map(|id| coder(stage, id)), [pickle(), prefixed()]);
    let timer = coder(stage, &payload.timer_family_specs["alarm"].timer_family_coder_id);
    assert_eq!(timer, Coder::Timer(prefixed().into(), wire_window().into()));
    assert_eq!(input(stage, "A", "in0"), Coder::kv(pickle(), pickle()));
    // The stage before has counted these elements already.
    assert_eq!(source(stage), (&"Key/received".into(), Coder::kv(prefixed(), prefixed()).windowed(wire_window())));
}

#[test]
fn a_side_input_is_copied_only_if_its_coder_must_change() {
    let stages = stages(|p| {
        p.create("Merged").windowing(Windowing { merges: false, ..Windowing::new(WindowFn::Sessions { gap: 1 }) });
        p.create("Pickled").coder(pickle()).custom_windows(true, "");
        p.map("A", "Pickled").side("Merged").side("Pickled");
    });
    let stage = &stages[2];
    assert_eq!(process(stage).transforms["A"].inputs["Merged"], "Merged");
    assert_eq!(["in0", "Pickled"].map(|tag| input(stage, "A", tag)), [pickle(), prefixed()]);
}

#[test]
fn residuals_come_back_as_their_splits_came_in() {
    let stages = stages(|p| {
        p.map("Plain", "Start").coder(pickle());
        p.map("Custom", "Start").coder(pickle()).custom_windows(false, "");
        p.map("A", "Plain").splittable();
        p.map("B", "Custom").splittable();
    });
    let sized = Coder::kv(Coder::kv(prefixed(), Coder::Bool), Coder::Double);
    assert_eq!(input(&stages[1], "A", "in0"), sized);
    assert_eq!(input(&stages[2], "B", "in0"), sized.windowed(wire_window()));
    assert_eq!(input(&stages[2], "B", "in0"), source(&stages[2]).1);
}

#[test]
fn custom_windows_merge_in_their_strategys_environment_or_else_their_producers() {
    let merger = |merges, environment: &str| {
        let mut stages = stages(|p| {
            p.map("Key", "Start").custom_windows(merges, environment);
            p.combine("Sum", "Key");
        });
        assert_eq!(stages[0].window_merger, None);
        stages.remove(1).window_merger
    };
    assert_eq!(merger(false, "java"), None);
    assert_eq!(merger(true, "").unwrap().environment_id, "python");

    let merger = merger(true, "java").unwrap();
    let stage = Stage { process: merger.process, ..Stage::default() };
    assert!(merger.environment_id == "java" && process(&stage).environments.keys().eq(["java"]));
    let questions = Coder::kv(Coder::Bytes, Coder::Iterable(wire_window().into()));
    assert_eq!(source(&stage).1, questions.windowed(WindowCoding::Global));
    let payload = &process(&stage).transforms["merge"].spec.as_ref().unwrap().payload;
    assert_eq!(*payload, spec("example:months:v1").unwrap().encode_to_vec());
}

#[test]
fn unknown_leaves_and_parts_of_combiners_go_to_the_sdk_as_they_are() {
    let mut unnamed = String::new();
    let stages = stages(|p| {
        unnamed = pickle().intern(&mut p.components.coders);
        let accumulator_coder_id = Coder::Double.intern(&mut p.components.coders);
        let payload = CombinePayload { combine_fn: None, accumulator_coder_id };
        p.map("Magic", "Start").transform(|magic| magic.spec = spec("example:magic:v1"));
        p.step("Convert", Operation::Combine(CombinePart::ToAccumulators, payload), &["Magic"]);
    });
    let [stage] = &stages[..] else { panic!("expected one stage") };
    assert_eq!(process(stage).transforms["Magic"].spec, spec("example:magic:v1"));
    assert_eq!(coder(stage, &unnamed), pickle());
}

#[test]
fn every_maker_of_a_mixed_flatten_writes_the_flattens_coder() {
    let stages = stages(|p| {
        p.create("Typed");
        p.reshuffle("Spread", "Typed");
        p.flatten("Mixed", &["Typed", "Spread"]).coder(Coder::kv(pickle(), pickle()));
        p.group("Group", "Mixed");
        p.map("Use", "Group").side("Mixed");
    });
    // The invariants say that each sink agrees with the grouping and the view. Only an SDK can make that true.
    assert!(stages.len() == 3 && stages.iter().all(|stage| stage.environment_id == "python"));
}

#[test]
fn waiting_for_an_unbounded_collection_gets_one_warning() {
    let warnings = |build: fn(&mut Builder)| {
        let plan = check(|p| {
            p.environment = "python";
            p.map("Ticks", "Start").output(|output| output.set_is_bounded(is_bounded::Enum::Unbounded));
            build(p);
        });
        plan.lines().filter(|line| line.starts_with("warning")).collect::<Vec<_>>().join("\n")
    };
    assert_eq!(warnings(|p| drop(p.map("A", "Ticks"))), "");
    assert_eq!(warnings(|p| drop(p.map("A", "Ticks").stateful())), "");
    assert!(warnings(|p| drop(p.map("A", "Start").side("Ticks"))).contains("\"A\" waits"));
    let both = warnings(|p| {
        p.combine("Sum", "Ticks");
        p.map("Dedupe", "Ticks").stateful();
    });
    assert_snapshot!(
        both,
        @r#"warning: "Sum" waits for the whole of an unbounded collection: groupings, timers and side inputs give results only when their input ends"#
    );
}
