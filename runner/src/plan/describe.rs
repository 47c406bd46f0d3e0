//! Writes a schedule as the protobuf that workers receive. Each stage's descriptor holds all that it names.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hasher};

use fresnel_model::coder::Coder;
use fresnel_model::transform::Operation;
use fresnel_proto::fn_api::{ProcessBundleDescriptor, RemoteGrpcPort};
use fresnel_proto::fresnel as pb;
use fresnel_proto::pipeline::PTransform;
use fresnel_proto::prost::Message;

use super::coders::CoderTable;
use super::graph::{CollectionId, Graph};
use super::schedule::Schedule;
use super::stage::{Stage, StageId};
use super::step::Step;

/// The plan that `schedule` stands for.
pub fn describe(graph: &Graph, schedule: &Schedule) -> pb::Plan {
    let mut coders = graph.coders.clone();
    let describe_stage = |(index, stage)| {
        let (transforms, port_coder_ids) = Default::default();
        Writer { graph, schedule, coders: &mut coders, index, stage, transforms, port_coder_ids }.write()
    };
    pb::Plan {
        stages: schedule.stages.iter().enumerate().map(describe_stage).collect(),
        views: schedule.views.keys().map(|&collection| pb::View { name: graph[collection].label.clone() }).collect(),
    }
}

/// Gathers one stage's message.
struct Writer<'a> {
    graph: &'a Graph<'a>,
    schedule: &'a Schedule<'a>,
    coders: &'a mut CoderTable,
    index: usize,
    stage: &'a Stage<'a>,
    transforms: BTreeMap<String, PTransform>,
    /// The coders of what crosses the stage's edge, which no collection names.
    port_coder_ids: Vec<String>,
}

impl Writer<'_> {
    fn write(mut self) -> pb::Stage {
        let (stage, arrival) = (self.stage, &self.graph[self.stage.entry.arrival]);
        self.add_source();
        stage.steps.iter().for_each(|step| self.add_step(step));
        let outputs = self.add_sinks();
        let view_reads = self.view_reads();
        let arrival_coder_id = self.port_coder_id(&arrival.wire_coder());
        pb::Stage {
            name: stage.name(),
            environment_id: stage.environment.unwrap_or_default().into(),
            feed: stage.entry.feed.into(),
            arrival_coder_id,
            windowing_strategy_id: arrival.proto.windowing_strategy_id.clone(),
            outputs,
            view_reads,
            after: numbers(&self.schedule.after(stage)),
            process: Some(self.into_descriptor()),
        }
    }

    fn add_source(&mut self) {
        let root = &self.graph[self.stage.entry.root];
        let port = self.port(&self.stage.fed_coder(self.graph, Coder::StateBackedIterable));
        let source = PTransform {
            unique_name: format!("{}/Source", root.label),
            spec: Some(Operation::Source(port).to_proto()),
            outputs: [("out".into(), root.id.clone())].into(),
            ..Default::default()
        };
        self.transforms.insert(self.graph.unused_transform_id(format!("stage{}/source", self.index)), source);
    }

    fn add_step(&mut self, step: &Step) {
        let mut proto = step.proto.clone();
        if step.function().is_none() {
            let present = self.stage.inputs_of(step).map(|(tag, input)| (tag.clone(), self.graph[input].id.clone()));
            proto.inputs = present.collect();
            proto.environment_id = self.stage.environment.unwrap_or_default().into();
        }
        self.transforms.insert(step.id.clone(), proto);
    }

    fn add_sinks(&mut self) -> Vec<pb::Output> {
        let mut outputs = Vec::new();
        for (number, (&collection, receivers)) in self.schedule.outputs[self.index].iter().enumerate() {
            let collection = &self.graph[collection];
            let sink = PTransform {
                unique_name: format!("{}/Sink", collection.label),
                spec: Some(Operation::Sink(self.port(&collection.wire_coder())).to_proto()),
                inputs: [("in".into(), collection.id.clone())].into(),
                ..Default::default()
            };
            let transform_id = self.graph.unused_transform_id(format!("stage{}/sink{number}", self.index));
            self.transforms.insert(transform_id.clone(), sink);
            let views = receivers.view.iter().map(|&view| view as u32).collect();
            outputs.push(pb::Output { transform_id, stages: numbers(&receivers.stages), views });
        }
        outputs
    }

    fn view_reads(&mut self) -> Vec<pb::ViewRead> {
        let mut reads = Vec::new();
        for step in &self.stage.steps {
            for (tag, collection) in step.function().into_iter().flat_map(|function| &function.side_inputs) {
                reads.push(pb::ViewRead {
                    transform_id: step.id.clone(),
                    tag: tag.clone(),
                    view: self.schedule.views[collection].index as u32,
                    coder_id: self.port_coder_id(&self.graph[*collection].wire_coder()),
                });
            }
        }
        reads
    }

    fn port(&mut self, coder: &Coder) -> RemoteGrpcPort {
        RemoteGrpcPort { api_service_descriptor: None, coder_id: self.port_coder_id(coder) }
    }

    fn port_coder_id(&mut self, coder: &Coder) -> String {
        let id = self.coders.intern(coder);
        self.port_coder_ids.push(id.clone());
        id
    }

    fn into_descriptor(self) -> ProcessBundleDescriptor {
        let Self { graph, stage, .. } = self;
        let mut used: BTreeSet<CollectionId> = stage.side_inputs();
        used.extend(stage.makes.iter().chain([&stage.entry.root]));
        let collections = || used.iter().map(|&collection| &graph[collection]);

        let windowed = collections().chain([&graph[stage.entry.arrival]]);
        let strategy_ids = windowed.map(|collection| collection.proto.windowing_strategy_id.as_str());
        let windowing_strategies = pick(&graph.components.windowing_strategies, strategy_ids);
        let strategies = || windowing_strategies.values();
        let environment_ids = strategies().map(|strategy| strategy.environment_id.as_str()).chain(stage.environment);
        let coder_ids = collections()
            .map(|collection| &collection.proto.coder_id)
            .chain(strategies().map(|strategy| &strategy.window_coder_id))
            .chain(stage.functions().flat_map(|function| function.coder_ids()))
            .chain(&self.port_coder_ids);

        let mut descriptor = ProcessBundleDescriptor {
            transforms: self.transforms,
            pcollections: collections().map(|collection| (collection.id.clone(), collection.proto.clone())).collect(),
            coders: self.coders.closure(coder_ids.collect()),
            environments: pick(&graph.components.environments, environment_ids),
            windowing_strategies,
            ..Default::default()
        };
        // Harnesses cache descriptors by id and may outlive a job, so other contents must get another id.
        let mut digest = DefaultHasher::new();
        digest.write(&descriptor.encode_to_vec());
        descriptor.id = format!("stage{}-{:016x}", self.index, digest.finish());
        descriptor
    }
}

/// The entries of `table` that have these ids.
fn pick<'a, T: Clone>(table: &BTreeMap<String, T>, ids: impl Iterator<Item = &'a str>) -> BTreeMap<String, T> {
    let ids: BTreeSet<_> = ids.collect();
    ids.into_iter().filter_map(|id| Some((id.into(), table.get(id)?.clone()))).collect()
}

fn numbers(stages: &[StageId]) -> Vec<u32> {
    stages.iter().map(|stage| stage.0 as u32).collect()
}
