//! Where a pipeline begins and ends.

use std::cell::{RefCell, RefMut};
use std::rc::Rc;

use fresnel_model::window::WindowFn;
use fresnel_model::windowing::Windowing;

use crate::graph::{CollectionId, Graph, Kind, NodeId};
use crate::{AsElement, Collection, Element};

/// The graph being built. Nothing runs until the pipeline function has returned.
///
/// That function runs again wherever the graph's steps do, to find their closures. It must build the same graph every
/// time, so it cannot depend on the clock, on chance, or on the order of a `HashMap`.
#[derive(Clone)]
pub struct Pipeline(Rc<RefCell<Graph>>);

/// Something that [`Pipeline::read`] can read.
pub trait Source {
    /// The type of what it holds.
    type Element: Element;

    /// Adds the steps that read it.
    fn read_into(self, pipeline: &Pipeline) -> Collection<Self::Element>;
}

/// Something that [`Collection::write`] can write to.
pub trait Sink<T: Element> {
    /// Adds the steps that write to it.
    fn write_from(self, collection: &Collection<T>) -> Written;
}

/// A step that has no output.
pub struct Written {
    pub(crate) pipeline: Pipeline,
    pub(crate) node: NodeId,
}

impl Written {
    /// Names the step.
    pub fn named(self, name: &str) {
        self.pipeline.graph().rename(self.node, name);
    }
}

impl Pipeline {
    pub(crate) fn new() -> Self {
        Self(Rc::default())
    }

    pub(crate) fn graph(&self) -> RefMut<'_, Graph> {
        self.0.borrow_mut()
    }

    /// Adds a transform with one output.
    pub(crate) fn add<T: Element>(
        &self,
        name: &str,
        kind: Kind,
        inputs: Vec<CollectionId>,
        windowing: Windowing,
    ) -> Collection<T> {
        let node = self.graph().add(name, kind, inputs);
        Collection::output_of(self, node, windowing)
    }

    /// Adds a transform with no input.
    pub(crate) fn root<T: Element>(&self, name: &str, kind: Kind) -> Collection<T> {
        self.add(name, kind, Vec::new(), Windowing::new(WindowFn::Global))
    }

    pub(crate) fn composite_of<R>(&self, name: &str, kind: Kind, build: impl FnOnce() -> R) -> R {
        self.graph().open(name, kind);
        let built = build();
        self.graph().close();
        built
    }

    /// Gathers the steps that `build` adds under one name.
    pub fn composite<R>(&self, name: &str, build: impl FnOnce() -> R) -> R {
        self.composite_of(name, Kind::Composite, build)
    }

    /// The elements of a source.
    pub fn read<S: Source>(&self, source: S) -> Collection<S::Element> {
        source.read_into(self)
    }

    /// One empty byte string, from which a function can generate anything.
    pub fn impulse(&self) -> Collection<Vec<u8>> {
        self.root("Impulse", Kind::Impulse)
    }

    /// The given elements, spread over the workers.
    pub fn create<V: AsElement>(&self, elements: impl IntoIterator<Item = V>) -> Collection<V::Element> {
        let elements: Rc<[V::Element]> = elements.into_iter().map(|element| element.to_element()).collect();
        let several = elements.len() > 1;
        self.composite("Create", || {
            let all = self.impulse().flat_map(move |_, out| elements.iter().for_each(|element| out.emit(element)));
            let all = all.named("Emit");
            if several { all.reshuffle() } else { all }
        })
    }

    /// All the elements of some collections.
    ///
    /// # Panics
    /// If they are windowed differently.
    #[track_caller]
    pub fn flatten<'a, T: Element>(&self, collections: impl IntoIterator<Item = &'a Collection<T>>) -> Collection<T> {
        let (inputs, windowings): (Vec<_>, Vec<_>) =
            collections.into_iter().map(|input| (input.id, input.windowing())).unzip();
        let windowing = windowings.first().copied().unwrap_or(Windowing::new(WindowFn::Global));
        if let Some(other) = windowings.iter().find(|other| **other != windowing) {
            panic!("collections that are joined must be windowed alike, but these have {windowing:?} and {other:?}");
        }
        self.add("Flatten", Kind::Flatten, inputs, windowing)
    }
}
