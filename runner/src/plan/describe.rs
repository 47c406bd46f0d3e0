//! Writes a schedule as the protobuf that workers receive. Each stage's descriptor holds all that it names.

mod draft;
mod merger;
mod stock;

use fresnel_model::coder::Coder;
use fresnel_proto::fresnel as pb;
use fresnel_proto::pipeline::WindowingStrategy;

use self::draft::Draft;
use super::graph::Graph;
use super::refusal::Refusal;
use super::schedule::Schedule;
use super::stage::{Stage, StageId};
use super::step::Step;

/// The plan that `schedule` stands for.
pub fn describe(graph: &Graph, schedule: &Schedule) -> Result<pb::Plan, Refusal> {
    let (mut coders, producers) = (graph.coders.clone(), graph.producers());
    let describe_stage = |(index, stage)| {
        let name = format!("stage{index}");
        let window_merger = merger::describe(&name, stage, graph, &producers, Draft::new(&mut coders))?;
        let writer = Writer { graph, schedule, index, name, stage, draft: Draft::new(&mut coders) };
        Ok(pb::Stage { window_merger, ..writer.write() })
    };
    Ok(pb::Plan {
        stages: schedule.stages.iter().enumerate().map(describe_stage).collect::<Result<_, _>>()?,
        views: schedule.views.keys().map(|&collection| pb::View { name: graph[collection].label.clone() }).collect(),
    })
}

/// Gathers one stage's message.
struct Writer<'a> {
    graph: &'a Graph<'a>,
    schedule: &'a Schedule<'a>,
    index: usize,
    /// Begins the ids of what is added for this stage.
    name: String,
    stage: &'a Stage<'a>,
    draft: Draft<'a>,
}

impl Writer<'_> {
    fn write(mut self) -> pb::Stage {
        let (stage, arrival) = (self.stage, &self.graph[self.stage.entry.arrival]);
        let root_id = self.add_source();
        stage.steps.iter().for_each(|step| self.add_step(step, &root_id));
        self.add_collections();
        pb::Stage {
            name: stage.name(),
            environment_id: stage.environment.unwrap_or_default().into(),
            feed: stage.entry.feed.into(),
            arrival_coder_id: self.draft.coder_id(&arrival.wire_coder()),
            windowing_strategy_id: arrival.proto.windowing_strategy_id.clone(),
            outputs: self.add_sinks(),
            view_reads: self.view_reads(),
            after: numbers(&self.schedule.after(stage)),
            window_merger: None,
            continuous: stage.is_continuous(self.graph),
            process: Some(self.draft.finish(&self.name)),
        }
    }

    fn is_stock(&self) -> bool {
        self.stage.environment.is_some_and(|id| self.graph.environments.is_stock(id))
    }

    /// Returns the id that the root has in this descriptor.
    fn add_source(&mut self) -> String {
        let Self { graph, stage, .. } = *self;
        let root = &graph[stage.entry.root];
        let root_id = if self.is_stock() { stock::add_root(stage, graph, &mut self.draft) } else { root.id.clone() };
        let id = graph.unused_transform_id(format!("{}/source", self.name));
        self.draft.add_source(id, &root.label, &root_id, &stage.fed_coder(graph, Coder::StateBackedIterable));
        root_id
    }

    fn add_step(&mut self, step: &Step, root_id: &str) {
        let Self { graph, stage, .. } = *self;
        let id_of = |input| if input == stage.entry.root { root_id.into() } else { graph[input].id.clone() };
        let main_inputs = stage.inputs_of(step).map(|(tag, input)| (tag.clone(), id_of(input)));
        let mut proto = step.proto.clone();
        proto.environment_id = stage.environment.unwrap_or_default().into();
        match step.function() {
            None => proto.inputs = main_inputs.collect(),
            Some(function) => {
                proto.inputs.extend(main_inputs);
                self.draft.coder_ids.extend(function.coder_ids().into_iter().cloned());
                if self.is_stock() {
                    stock::adapt(&mut proto, function, graph, &mut self.draft);
                }
            }
        }
        self.draft.process.transforms.insert(step.id.clone(), proto);
    }

    /// Adds the collections that the steps name, with their windowing and the environment.
    fn add_collections(&mut self) {
        let (graph, stage, process) = (self.graph, self.stage, &mut self.draft.process);
        for transform in process.transforms.values() {
            for id in transform.inputs.values().chain(transform.outputs.values()) {
                // One that is not in the graph is a copy, and has been added.
                if let Some(collection) = graph.find(id) {
                    process.pcollections.entry(id.clone()).or_insert_with(|| collection.proto.clone());
                }
            }
        }
        let ends = [stage.entry.arrival, stage.entry.root];
        for collection in stage.side_inputs().iter().chain(&stage.makes).chain(&ends).map(|&used| &graph[used]) {
            process.windowing_strategies.entry(collection.proto.windowing_strategy_id.clone()).or_insert_with(|| {
                // Any other environment would have to be in the descriptor, though nothing here runs in it.
                let strategy = graph.strategy(collection);
                let resolved = graph.environments.resolve(&strategy.environment_id).ok();
                let environment_id = resolved.filter(|&id| stage.environment == Some(id)).unwrap_or_default().into();
                WindowingStrategy { environment_id, ..strategy.clone() }
            });
        }
        process.environments = graph.environments.table(stage.environment);
    }

    fn add_sinks(&mut self) -> Vec<pb::Output> {
        let mut outputs = Vec::new();
        for (number, (&collection, receivers)) in self.schedule.outputs[self.index].iter().enumerate() {
            let collection = &self.graph[collection];
            let transform_id = self.graph.unused_transform_id(format!("{}/sink{number}", self.name));
            self.draft.add_sink(transform_id.clone(), &collection.label, &collection.id, &collection.wire_coder());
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
                    coder_id: self.draft.coder_id(&self.graph[*collection].wire_coder()),
                });
            }
        }
        reads
    }
}

fn numbers(stages: &[StageId]) -> Vec<u32> {
    stages.iter().map(|stage| stage.0 as u32).collect()
}
