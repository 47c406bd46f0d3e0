//! Pipelines as an SDK writes them, expanded and then run by hand as a harness would.

use std::fs;

use fresnel_model::coder::Coder;
use fresnel_model::schema::{FieldType, Schema};
use fresnel_model::transform::{Operation, ParDoPart};
use fresnel_model::urn;
use fresnel_model::value::{Context, Value};
use fresnel_model::window::WindowCoding;
use fresnel_proto::pipeline::{Components, ExternalConfigurationPayload, FunctionSpec, PCollection, PTransform};
use fresnel_proto::prost::Message;

use super::*;
use crate::batch::Element;
use crate::testing::{Folder, Recorder, windowed};
use crate::{Connectors, Function};

fn leaf(urn: &str, fields: &[(&str, FieldType, Value)]) -> PTransform {
    let schema = Schema::new(fields.iter().map(|(name, kind, _)| (*name, kind.clone())));
    let row = Value::Row(fields.iter().map(|(name, _, value)| (name.to_string(), value.clone())).collect());
    let mut configuration = ExternalConfigurationPayload { schema: Some(schema.proto().clone()), payload: Vec::new() };
    row.encode(&Coder::Row(schema), Context::Outer, &mut configuration.payload).unwrap();
    let spec = FunctionSpec { urn: urn.into(), payload: configuration.encode_to_vec() };
    PTransform { spec: Some(spec), ..Default::default() }
}

fn read(pattern: &str) -> PTransform {
    let fields = [("pattern", FieldType::String, Value::String(pattern.into()))];
    PTransform { outputs: [("out".into(), "lines".into())].into(), ..leaf(urn::READ_TEXT, &fields) }
}

fn write(prefix: &str, suffix: &str, shards: Option<i64>) -> PTransform {
    let fields = [
        ("prefix", FieldType::String, Value::String(prefix.into())),
        ("suffix", FieldType::String, Value::String(suffix.into())),
        ("shards", FieldType::Nullable(FieldType::Int64.into()), shards.map_or(Value::Null, Value::Int)),
    ];
    PTransform { inputs: [("in".into(), "lines".into())].into(), ..leaf(urn::WRITE_TEXT, &fields) }
}

/// Expands leaves that are named A, B and so on.
fn expanded<const N: usize>(folder: &Folder, leaves: [PTransform; N]) -> Result<Pipeline, Error> {
    let mut components = Components::default();
    let lines = PCollection { coder_id: Coder::String.intern(&mut components.coders), ..Default::default() };
    components.pcollections.insert("lines".into(), lines);
    for (name, leaf) in ('A'..).zip(leaves) {
        components.transforms.insert(name.into(), PTransform { unique_name: name.into(), ..leaf });
    }
    let mut pipeline = Pipeline { components: Some(components), ..Default::default() };
    expand(&mut pipeline, "wasm", folder.path()).map(|()| pipeline)
}

fn transform<'a>(pipeline: &'a Pipeline, id: &str) -> &'a PTransform {
    &pipeline.components.as_ref().unwrap().transforms[id]
}

fn payload(pipeline: &Pipeline, id: &str) -> ParDoPayload {
    match Operation::from_proto(transform(pipeline, id).spec.as_ref().unwrap()) {
        Ok(Some(Operation::ParDo(ParDoPart::Whole, payload))) => *payload,
        other => panic!("{id} is {other:?}"),
    }
}

/// Runs one bundle and returns its output.
fn run(worker: &Connectors, function: ParDoPayload, part: ParDoPart, input: &[u8], side_input: Vec<u8>) -> Vec<u8> {
    let mut context = Recorder { side_input, ..Recorder::default() };
    match worker.function(&function.do_fn.unwrap(), part, WindowCoding::Global).unwrap().unwrap() {
        Function::Step(new) => {
            let mut step = new();
            step.process(input, &mut context).unwrap();
            step.finish(&mut context).unwrap();
        }
        Function::Source(source) => drop(source.open(input).unwrap().read(&mut context.output, usize::MAX).unwrap()),
    }
    context.output
}

#[test]
fn leaves_become_composites_once() {
    let folder = Folder::with(&[]);
    let pipeline = expanded(&folder, [read("in"), write("out", "", None), write("new/out", "", None)]).unwrap();
    let children = |id| {
        let children = transform(&pipeline, id).subtransforms.iter();
        children.map(|child| transform(&pipeline, child).unique_name.as_str()).collect::<Vec<_>>()
    };
    assert_eq!(children("A"), ["A/Impulse", "A/Match", "A/Read"]);
    assert_eq!(children("B"), ["B/Start check", "B/Check", "B/Write", "B/Start publish", "B/Publish"]);
    assert_eq!(transform(&pipeline, "A/Read").environment_id, "wasm");
    assert_eq!(pipeline.requirements, [requirement::SPLITTABLE_DOFN, requirement::STABLE_INPUT]);
    assert_ne!(payload(&pipeline, "A/Read").restriction_coder_id, "");
    assert!(payload(&pipeline, "B/Publish").requires_stable_input);
    assert_eq!(transform(&pipeline, "B/Publish").inputs["commits1"], transform(&pipeline, "B/Write").outputs["out"]);

    let mut again = pipeline.clone();
    expand(&mut again, "wasm", folder.path()).unwrap();
    assert_eq!(again, pipeline);
}

#[test]
fn the_sinks_of_a_folder_share_one_publish_step() {
    let folder = Folder::with(&[]);
    let sinks = [write("out/a", "", None), write("other/b", "", None), write("other/../out/c", "", None)];
    let pipeline = expanded(&folder, sinks).unwrap();
    let steps = pipeline.components.as_ref().unwrap().transforms.keys();
    assert_eq!(steps.filter(|id| id.ends_with("/Publish")).collect::<Vec<_>>(), ["B/Publish", "C/Publish"]);
    for (tag, write) in [("commits0", "A/Write"), ("commits2", "C/Write")] {
        assert_eq!(transform(&pipeline, "C/Publish").inputs[tag], transform(&pipeline, write).outputs["out"]);
    }

    run(&Connectors::new("job"), payload(&pipeline, "C/Publish"), ParDoPart::Whole, &windowed(""), Vec::new());
    assert_eq!(folder.entries(), ["out", "out/_SUCCESS", "out/a-00000-of-00001", "out/c-00000-of-00001"]);
}

#[test]
fn the_functions_copy_a_file() {
    let folder = Folder::with(&[]);
    fs::write(folder.path().join("in.txt"), "one\r\ntwo").unwrap();
    let pipeline = expanded(&folder, [read("*.txt"), write("out/", ".txt", Some(1))]).unwrap();
    let worker = Connectors::new("job");

    let mut batch = windowed("");
    for (id, part) in [
        ("A/Match", ParDoPart::Whole),
        ("A/Read", ParDoPart::Pair),
        ("A/Read", ParDoPart::SplitAndSize),
        ("A/Read", ParDoPart::ProcessSized),
        ("B/Write", ParDoPart::Whole),
    ] {
        batch = run(&worker, payload(&pipeline, id), part, &batch, Vec::new());
    }
    let mut commits = Vec::new();
    Commit::decode_windowed(&mut &batch[..]).unwrap().encode(&mut commits);
    run(&worker, payload(&pipeline, "B/Publish"), ParDoPart::Whole, &windowed(""), commits);
    worker.close();

    assert_eq!(folder.entries(), ["in.txt", "out", "out/_SUCCESS", "out/part-00000-of-00001.txt"]);
    assert_eq!(fs::read(folder.path().join("out/part-00000-of-00001.txt")).unwrap(), b"one\ntwo\n");
    assert!(worker.function(&FunctionSpec::default(), ParDoPart::Whole, WindowCoding::Global).unwrap().is_none());
}

#[test]
fn workers_that_close_together_remove_only_what_the_job_made() {
    let folder = Folder::with(&[]);
    fs::create_dir(folder.path().join("mine")).unwrap();
    let pipeline = expanded(&folder, [write("mine/new/deep/a", "", None), write("mine/new/b", "", None)]).unwrap();
    let workers = [(); 4].map(|()| Connectors::new("job"));
    for worker in &workers {
        for id in ["A/Check", "B/Check", "A/Write", "B/Write"] {
            run(worker, payload(&pipeline, id), ParDoPart::Whole, &windowed(""), Vec::new());
        }
    }
    std::thread::scope(|scope| workers.iter().for_each(|worker| drop(scope.spawn(|| worker.close()))));
    assert_eq!(folder.entries(), ["mine"]);
}

#[test]
fn mistakes_are_refused_by_the_names_of_their_steps() {
    let folder = Folder::with(&["in/a-00000-of-00001"]);
    let overlap = r#"the output of step "B" overlaps the input of step "A": it would"#;
    for (leaves, reason) in [
        ([read("in/a*"), write("in/a", "", Some(2))], format!("{overlap} replace or delete")),
        ([read("in/*"), write("in/b", "", None)], format!("{overlap} feed a rerun")),
        ([write("out/", "", None), write("in/../out/part", "", Some(2))], r#"steps "A" and "B" both write"#.into()),
        ([read("in/*"), write("a", "", Some(0))], r#"step "B": the number of shards must be from 1 to 10000"#.into()),
        ([read("in/*"), write("a", "", Some(10_001))], "not 10001".into()),
        ([read("in/*"), write("a", "/b", None)], "must not contain a path separator".into()),
        ([read("in/*"), write("", "", None)], "the output prefix is empty".into()),
        ([read("in/*"), leaf(urn::READ_TEXT, &[])], r#"lacks the string "pattern""#.into()),
        ([read("in/*"), PTransform { outputs: [].into(), ..read("x") }], "must have one output".into()),
    ] {
        let Error(message) = expanded(&folder, leaves).unwrap_err();
        assert!(message.contains(&reason), "{message}");
    }
}
