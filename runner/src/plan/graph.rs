//! A pipeline as the passes see it: checked steps with no nesting, joined by checked collections.

use std::collections::BTreeMap;
use std::ops::Index;

use fresnel_model::GraphError;
use fresnel_model::coder::Coder;
use fresnel_proto::pipeline::{Components, PCollection};

use super::coders::CoderTable;
use super::collection::Collection;
use super::step::Step;

/// A collection's place in its graph.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct CollectionId(usize);

/// Steps, and all that they refer to. Index it with a [`CollectionId`].
pub struct Graph<'p> {
    /// The pipeline as it was submitted. Every id that a step or a collection names has been found in it.
    pub components: &'p Components,
    /// Each step comes after those that make its inputs.
    pub steps: Vec<Step>,
    pub coders: CoderTable,
    collections: Vec<Collection>,
    collection_ids: BTreeMap<String, CollectionId>,
}

impl<'p> Graph<'p> {
    /// A graph with no steps yet.
    pub fn new(components: &'p Components) -> Self {
        let coders = CoderTable::new(&components.coders);
        Self { components, steps: Vec::new(), coders, collections: Vec::new(), collection_ids: BTreeMap::new() }
    }

    /// Finds a collection, checking it the first time. Those that only the insides of a primitive use stay unread.
    pub fn collection(&mut self, id: &str) -> Result<CollectionId, GraphError> {
        match self.collection_ids.get(id) {
            Some(known) => Ok(*known),
            None => Ok(self.insert(Collection::read(id, self.components)?)),
        }
    }

    /// Adds a collection that is windowed `like` another, and returns its id, which resembles `name`.
    pub fn derive_collection(&mut self, name: String, coder: Coder, like: CollectionId) -> String {
        let id =
            unused(name, |id| self.components.pcollections.contains_key(id) || self.collection_ids.contains_key(id));
        let coder_id = self.coders.intern(&coder);
        let Collection { proto, windowing, .. } = &self[like];
        let proto = PCollection { unique_name: id.clone(), coder_id, display_data: Vec::new(), ..proto.clone() };
        self.insert(Collection { id: id.clone(), label: id.clone(), proto, coder, windowing: *windowing });
        id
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
