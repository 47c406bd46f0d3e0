//! The handle to which steps are applied. Its methods are with their transforms.

use std::marker::PhantomData;

use fresnel_model::windowing::Windowing;

use crate::graph::{CollectionId, Kind, NodeId};
use crate::{Element, Pipeline, Sink, Written};

/// Elements of type `T` in no particular order, each with a timestamp and a window. Any number of steps may read it.
#[must_use = "a collection does nothing until it is written or processed"]
pub struct Collection<T> {
    pub(crate) pipeline: Pipeline,
    pub(crate) id: CollectionId,
    element: PhantomData<fn() -> T>,
}

impl<T> Clone for Collection<T> {
    fn clone(&self) -> Self {
        Self { pipeline: self.pipeline.clone(), ..*self }
    }
}

impl<T: Element> Collection<T> {
    pub(crate) fn output_of(pipeline: &Pipeline, node: NodeId, windowing: Windowing) -> Self {
        let id = pipeline.graph().add_output(node, T::coder(), windowing);
        Self { pipeline: pipeline.clone(), id, element: PhantomData }
    }

    pub(crate) fn windowing(&self) -> Windowing {
        self.pipeline.graph().windowing(self.id)
    }

    /// The pipeline that it belongs to.
    pub fn pipeline(&self) -> &Pipeline {
        &self.pipeline
    }

    /// Names the step that made it, for errors, progress and metrics.
    pub fn named(self, name: &str) -> Self {
        let producer = self.pipeline.graph().producer(self.id);
        self.pipeline.graph().rename(producer, name);
        self
    }

    /// Applies a composite transform: any function of a collection, whose steps are gathered under `name`.
    pub fn apply<R>(&self, name: &str, transform: impl FnOnce(&Self) -> R) -> R {
        self.pipeline.composite(name, || transform(self))
    }

    /// The same elements, dealt evenly over all workers. Use it after a step that makes much work from little input.
    pub fn reshuffle(&self) -> Self {
        self.pipeline.add("Reshuffle", Kind::Reshuffle, vec![self.id], self.windowing())
    }

    /// Writes the elements to a sink.
    pub fn write(&self, sink: impl Sink<T>) -> Written {
        sink.write_from(self)
    }
}
