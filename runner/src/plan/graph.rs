//! A pipeline as the passes see it: checked steps with no nesting, joined by checked collections.

use std::collections::BTreeMap;
use std::ops::Index;

use fresnel_model::GraphError;
use fresnel_model::coder::Coder;
use fresnel_proto::pipeline::{Components, PCollection, WindowingStrategy};

use super::coders::CoderTable;
use super::collection::Collection;
use super::environment::Environments;
use super::step::Step;

/// A collection's place in its graph.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct CollectionId(usize);

/// For each collection, the environment of the nearest function that its elements come from, if there is one.
pub type Producers<'g> = BTreeMap<CollectionId, &'g str>;

/// Steps, and all that they refer to. Index it with a [`CollectionId`].
pub struct Graph<'p> {
    /// The pipeline as it was submitted. Every id that a step or a collection names has been found in it.
    pub components: &'p Components,
    /// Each step comes after those that make its inputs.
    pub steps: Vec<Step>,
    pub coders: CoderTable,
    pub environments: Environments,
    collections: Vec<Collection>,
    collection_ids: BTreeMap<String, CollectionId>,
}

impl<'p> Graph<'p> {
    /// A graph with no steps yet.
    pub fn new(components: &'p Components) -> Self {
        let (coders, environments) = (CoderTable::new(&components.coders), Environments::new(&components.environments));
        Self {
            components,
            steps: Vec::new(),
            coders,
            environments,
            collections: Vec::new(),
            collection_ids: BTreeMap::new(),
        }
    }

    /// Finds a collection, checking it the first time. Those that only the insides of a primitive use stay unread.
    pub fn collection(&mut self, id: &str) -> Result<CollectionId, GraphError> {
        match self.collection_ids.get(id) {
            Some(known) => Ok(*known),
            None => Ok(self.insert(Collection::read(id, self.components)?)),
        }
    }

    /// The collection with this id, if a step has named it.
    pub fn find(&self, id: &str) -> Option<&Collection> {
        self.collection_ids.get(id).map(|&known| &self[known])
    }

    /// A collection's windowing strategy, as it was submitted.
    pub fn strategy(&self, collection: &Collection) -> &'p WindowingStrategy {
        &self.components.windowing_strategies[&collection.proto.windowing_strategy_id]
    }

    /// Finds the environment behind each collection.
    pub fn producers(&self) -> Producers<'_> {
        let mut producers = Producers::new();
        for step in &self.steps {
            let upstream = || step.inputs.values().find_map(|input| producers.get(input).copied());
            if let Some(environment) = step.environment().or_else(upstream) {
                producers.extend(step.outputs.values().map(|&output| (output, environment)));
            }
        }
        producers
    }

    /// Adds a collection that is windowed `like` another, with an id that resembles `name`.
    pub fn derive_collection(&mut self, name: String, coder: Coder, like: CollectionId) -> CollectionId {
        let (id, coder_id) = (self.unused_collection_id(name), self.coders.intern(&coder));
        let Collection { proto, windowing, window_coder, .. } = self[like].clone();
        let proto = PCollection { unique_name: id.clone(), coder_id, display_data: Vec::new(), ..proto };
        self.insert(Collection { id: id.clone(), label: id, proto, coder, windowing, window_coder })
    }

    /// A collection id that resembles `name` and is not yet in use.
    pub fn unused_collection_id(&self, name: String) -> String {
        unused(name, |id| self.components.pcollections.contains_key(id) || self.collection_ids.contains_key(id))
    }

    /// Changes what people are told that a collection is called.
    pub fn label(&mut self, collection: CollectionId, label: String) {
        self.collections[collection.0].label = label;
    }

    /// A transform id that resembles `name` and is none of the pipeline's own.
    pub fn unused_transform_id(&self, name: String) -> String {
        unused(name, |id| self.components.transforms.contains_key(id))
    }

    fn insert(&mut self, collection: Collection) -> CollectionId {
        let id = CollectionId(self.collections.len());
        self.collection_ids.insert(collection.id.clone(), id);
        self.collections.push(collection);
        id
    }
}

impl Index<CollectionId> for Graph<'_> {
    type Output = Collection;

    fn index(&self, id: CollectionId) -> &Collection {
        &self.collections[id.0]
    }
}

/// Lengthens `id` until it is not `taken`.
pub fn unused(mut id: String, taken: impl Fn(&str) -> bool) -> String {
    while taken(&id) {
        id.push('_');
    }
    id
}
