//! The transforms and collections that a pipeline function has made.

mod export;

use fresnel_model::coder::Coder;
use fresnel_model::window::WindowCoding;
use fresnel_model::windowing::Windowing;
use fresnel_proto::pipeline::FunctionSpec;

use crate::exec::Factory;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct CollectionId(usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId(usize);

/// What a function uses beside its main input.
#[derive(Default)]
pub struct Needs {
    /// A side input's tag is made from its place here. With each, whether it is read by key.
    pub(crate) sides: Vec<(CollectionId, bool)>,
    pub(crate) state: Vec<(&'static str, StateKind, Coder)>,
}

#[derive(Clone, Copy)]
pub enum StateKind {
    Value,
    Bag,
}

pub fn side_tag(index: usize) -> String {
    format!("side{index}")
}

pub enum Kind {
    Composite,
    /// The composite of a grouping and the step that follows it, whose function is the combiner's.
    CombinePerKey {
        accumulator: Coder,
    },
    Impulse,
    Flatten,
    GroupByKey,
    Reshuffle,
    Connector(FunctionSpec),
    ParDo(Factory, Needs),
    AssignWindows(Factory),
    CombineValues(Factory, Coder),
}

struct Node {
    name: String,
    parent: Option<NodeId>,
    kind: Kind,
    inputs: Vec<CollectionId>,
    outputs: Vec<CollectionId>,
    /// The nodes inside a composite are those from it up to this one.
    end: usize,
}

struct CollectionInfo {
    producer: NodeId,
    coder: Coder,
    windowing: Windowing,
}

/// What a stage needs to know of a function.
pub struct Function<'a> {
    pub factory: &'a Factory,
    pub input_windows: WindowCoding,
    pub output_windows: WindowCoding,
    pub has_table: bool,
}

/// A function's index is that of its node.
#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    collections: Vec<CollectionInfo>,
    /// The composite being built.
    scope: Option<NodeId>,
}

impl Graph {
    pub fn add(&mut self, name: impl Into<String>, kind: Kind, inputs: Vec<CollectionId>) -> NodeId {
        let (name, end) = (name.into(), self.nodes.len() + 1);
        self.nodes.push(Node { name, parent: self.scope, kind, inputs, outputs: Vec::new(), end });
        NodeId(end - 1)
    }

    pub fn add_output(&mut self, producer: NodeId, coder: Coder, windowing: Windowing) -> CollectionId {
        let id = CollectionId(self.collections.len());
        self.collections.push(CollectionInfo { producer, coder, windowing });
        self.nodes[producer.0].outputs.push(id);
        id
    }

    pub fn open(&mut self, name: &str, kind: Kind) {
        self.scope = Some(self.add(name, kind, Vec::new()));
    }

    pub fn close(&mut self) {
        if let Some(NodeId(composite)) = self.scope {
            self.nodes[composite].end = self.nodes.len();
            self.scope = self.nodes[composite].parent;
        }
    }

    pub fn producer(&self, collection: CollectionId) -> NodeId {
        self.collections[collection.0].producer
    }

    pub fn windowing(&self, collection: CollectionId) -> Windowing {
        self.collections[collection.0].windowing
    }

    /// Names the outermost finished composite around a node, which is what the user's last call made.
    pub fn rename(&mut self, NodeId(mut node): NodeId, name: &str) {
        while let Some(NodeId(parent)) = self.nodes[node].parent.filter(|parent| self.nodes[parent.0].end > node) {
            node = parent;
        }
        self.nodes[node].name = name.into();
    }

    pub fn function(&self, index: u32) -> Option<Function<'_>> {
        let node = self.nodes.get(index as usize)?;
        let (factory, has_table) = match &node.kind {
            Kind::ParDo(factory, needs) => (factory, !needs.sides.is_empty()),
            Kind::AssignWindows(factory) => (factory, false),
            Kind::CombineValues(factory, _) => (factory, true),
            _ => return None,
        };
        let windows = |collection: &CollectionId| self.windowing(*collection).function.coding();
        let input_windows = windows(node.inputs.first()?);
        Some(Function {
            factory,
            input_windows,
            output_windows: node.outputs.first().map_or(input_windows, windows),
            has_table,
        })
    }
}
