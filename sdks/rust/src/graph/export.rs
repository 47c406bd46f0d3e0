//! A graph in Beam's protocol.

use std::collections::{BTreeMap, BTreeSet};

use fresnel_model::coder::{Coder, Coders};
use fresnel_model::transform::{CombinePart, Operation, ParDoPart};
use fresnel_model::urn::{GUEST_FUNCTION, WASM_ENVIRONMENT};
use fresnel_proto::fresnel::GuestFunction;
use fresnel_proto::pipeline as pb;
use fresnel_proto::pipeline::state_spec::Spec;
use fresnel_proto::prost::Message;
use fresnel_proto::urn::{requirement, side_input, user_state};

use super::{CollectionId, Graph, Kind, Needs, Node, NodeId, StateKind, side_tag};

const ENVIRONMENT: &str = "wasm";

fn transform_id(node: usize) -> String {
    format!("t{node}")
}

fn collection_id(collection: &CollectionId) -> String {
    format!("c{}", collection.0)
}

fn numbered<'a>(collections: impl IntoIterator<Item = &'a CollectionId>) -> BTreeMap<String, String> {
    collections.into_iter().enumerate().map(|(tag, collection)| (tag.to_string(), collection_id(collection))).collect()
}

fn plain(urn: &str) -> Option<pb::FunctionSpec> {
    Some(pb::FunctionSpec { urn: urn.into(), payload: Vec::new() })
}

impl Node {
    fn sides(&self) -> impl Iterator<Item = &CollectionId> {
        let sides = if let Kind::ParDo(_, needs) = &self.kind { &needs.sides[..] } else { &[] };
        sides.iter().map(|(side, _)| side)
    }
}

impl Graph {
    /// The pipeline, with functions that name `program`.
    pub fn to_proto(&self, program: &str) -> pb::Pipeline {
        let (mut parts, mut roots) = (pb::Components::default(), Vec::new());
        let environment = pb::Environment { urn: WASM_ENVIRONMENT.into(), ..Default::default() };
        parts.environments.insert(ENVIRONMENT.into(), environment);

        let mut last_reader = vec![None; self.collections.len()];
        for (index, node) in self.nodes.iter().enumerate() {
            node.inputs.iter().chain(node.sides()).for_each(|input| last_reader[input.0] = Some(index));
        }
        let names = self.unique_names();
        for (index, node) in self.nodes.iter().enumerate() {
            let mut transform = self.transform(index, program, &last_reader, &mut parts.coders);
            transform.unique_name = names[index].clone();
            parts.transforms.insert(transform_id(index), transform);
            let parent = node.parent.and_then(|parent| parts.transforms.get_mut(&transform_id(parent.0)));
            parent.map_or(&mut roots, |parent| &mut parent.subtransforms).push(transform_id(index));
            for (tag, output) in node.outputs.iter().enumerate() {
                let collection = self.collection(*output, format!("{}.{tag}", names[index]), &mut parts);
                parts.pcollections.insert(collection_id(output), collection);
            }
        }
        let stateful =
            self.nodes.iter().any(|node| matches!(&node.kind, Kind::ParDo(_, needs) if !needs.state.is_empty()));
        let requirements = stateful.then(|| requirement::STATEFUL.into()).into_iter().collect();
        pb::Pipeline { components: Some(parts), root_transform_ids: roots, requirements, display_data: Vec::new() }
    }

    /// Each node's path, with a number added where a sibling has its name.
    fn unique_names(&self) -> Vec<String> {
        let (mut names, mut uses) = (Vec::<String>::new(), BTreeMap::<String, usize>::new());
        for node in &self.nodes {
            let path =
                node.parent.map_or_else(|| node.name.clone(), |parent| format!("{}/{}", names[parent.0], node.name));
            let mut name = path.clone();
            while uses.contains_key(&name) {
                let count = uses.entry(path.clone()).or_default();
                *count += 1;
                name = format!("{path} {count}");
            }
            uses.insert(name.clone(), 1);
            names.push(name);
        }
        names
    }

    fn collection(&self, id: CollectionId, unique_name: String, parts: &mut pb::Components) -> pb::PCollection {
        let info = &self.collections[id.0];
        let strategy = info.windowing.to_proto(Coder::from(info.windowing.function.coding()).intern(&mut parts.coders));
        let strategies = &mut parts.windowing_strategies;
        let known = strategies
            .iter()
            .find(|(_, known)| known.window_fn == strategy.window_fn && known.merge_status == strategy.merge_status);
        let windowing_strategy_id = known.map_or_else(|| format!("w{}", strategies.len()), |(id, _)| id.clone());
        strategies.insert(windowing_strategy_id.clone(), strategy);
        pb::PCollection {
            unique_name,
            coder_id: info.coder.intern(&mut parts.coders),
            is_bounded: pb::is_bounded::Enum::Bounded.into(),
            windowing_strategy_id,
            display_data: Vec::new(),
        }
    }

    fn transform(
        &self,
        index: usize,
        program: &str,
        last_reader: &[Option<usize>],
        coders: &mut Coders,
    ) -> pb::PTransform {
        let node = &self.nodes[index];
        let function = |index: usize| {
            let payload = GuestFunction { program: program.into(), index: index as u32 }.encode_to_vec();
            Some(pb::FunctionSpec { urn: GUEST_FUNCTION.into(), payload })
        };
        let mut combine = |part, index, accumulator: &Coder| {
            let payload =
                pb::CombinePayload { combine_fn: function(index), accumulator_coder_id: accumulator.intern(coders) };
            Some(Operation::Combine(part, payload))
        };
        let operation = match &node.kind {
            Kind::Composite | Kind::Connector(_) => None,
            Kind::Impulse => Some(Operation::Impulse),
            Kind::Flatten => Some(Operation::Flatten),
            Kind::GroupByKey => Some(Operation::GroupByKey),
            Kind::Reshuffle => Some(Operation::Reshuffle),
            Kind::AssignWindows(_) => {
                Some(Operation::AssignWindows(pb::WindowIntoPayload { window_fn: function(index) }))
            }
            Kind::CombinePerKey { accumulator } => combine(CombinePart::PerKey, node.end - 1, accumulator),
            Kind::CombineValues(_, accumulator) => combine(CombinePart::GroupedValues, index, accumulator),
            Kind::ParDo(_, needs) => {
                Some(Operation::ParDo(ParDoPart::Whole, par_do(function(index), needs, coders).into()))
            }
        };
        let mut transform = pb::PTransform {
            environment_id: operation.as_ref().and_then(Operation::function).map_or("", |_| ENVIRONMENT).into(),
            spec: if let Kind::Connector(spec) = &node.kind {
                Some(spec.clone())
            } else {
                operation.map(|known| known.to_proto())
            },
            inputs: numbered(&node.inputs),
            outputs: numbered(&node.outputs),
            ..Default::default()
        };
        transform.inputs.extend(node.sides().enumerate().map(|(side, id)| (side_tag(side), collection_id(id))));

        let inside = &self.nodes[index + 1..node.end];
        if !inside.is_empty() {
            let read = inside.iter().flat_map(|node| node.inputs.iter().chain(node.sides()));
            transform.inputs =
                numbered(read.filter(|input| self.producer(**input) < NodeId(index)).collect::<BTreeSet<_>>());
            let made = inside.iter().flat_map(|node| &node.outputs);
            transform.outputs =
                numbered(made.filter(|output| last_reader[output.0].is_none_or(|reader| reader >= node.end)));
        }
        transform
    }
}

fn par_do(do_fn: Option<pb::FunctionSpec>, needs: &Needs, coders: &mut Coders) -> pb::ParDoPayload {
    let side = |(index, (_, by_key)): (usize, &(CollectionId, bool))| {
        let access_pattern = plain(if *by_key { side_input::MULTIMAP } else { side_input::ITERABLE });
        (side_tag(index), pb::SideInput { access_pattern, view_fn: do_fn.clone(), window_mapping_fn: do_fn.clone() })
    };
    let state = |(name, kind, coder): &(&str, StateKind, Coder)| {
        let spec = match kind {
            StateKind::Value => {
                Spec::ReadModifyWriteSpec(pb::ReadModifyWriteStateSpec { coder_id: coder.intern(coders) })
            }
            StateKind::Bag => Spec::BagSpec(pb::BagStateSpec { element_coder_id: coder.intern(coders) }),
        };
        (name.to_string(), pb::StateSpec { spec: Some(spec), protocol: plain(user_state::BAG) })
    };
    pb::ParDoPayload {
        side_inputs: needs.sides.iter().enumerate().map(side).collect(),
        state_specs: needs.state.iter().map(state).collect(),
        do_fn,
        ..Default::default()
    }
}
