//! The general form of a function on elements, which all the simpler ones are built on.

use std::rc::Rc;

use fresnel_model::windowing::Windowing;

use super::outputs::Producer;
use super::{Outputs, short_name};
use crate::exec::{Moment, Operator, Socket, scope};
use crate::graph::{Kind, Needs};
use crate::side::SideInput;
use crate::{Collection, Element, Key, Param, Result, Stamp, Window};

/// A function with a life cycle, and any number of outputs.
///
/// Each core works on a clone of it, one bundle of elements at a time. A bundle that fails is run again on a fresh
/// clone, and what it had emitted is discarded.
///
/// ```
/// use fresnel::prelude::*;
///
/// #[derive(Clone)]
/// struct Parse;
///
/// impl DoFn<String> for Parse {
///     type Out = (Emitter<i64>, Emitter<String>);
///
///     fn process(&mut self, line: &str, (): (), (numbers, rejects): &mut Self::Out) -> fresnel::Result {
///         match line.parse::<i64>() {
///             Ok(number) => numbers.emit(number),
///             Err(_) => rejects.emit(line),
///         }
///         Ok(())
///     }
/// }
///
/// fn parse(lines: &Collection<String>) -> (Collection<i64>, Collection<String>) {
///     lines.par_do(Parse)
/// }
/// ```
pub trait DoFn<T: Element, P: Param = ()>: Clone + 'static {
    /// Where it emits.
    type Out: Outputs;

    /// Handles one element, with the side inputs and state that the step was given.
    fn process(&mut self, element: T::View<'_>, params: P::View<'_>, out: &mut Self::Out) -> Result;

    /// Called once, before the first bundle.
    fn setup(&mut self) -> Result {
        Ok(())
    }

    /// Called before each bundle.
    fn start_bundle(&mut self) -> Result {
        Ok(())
    }

    /// Called after each bundle, to emit whatever was held back.
    fn finish_bundle(&mut self, _out: Flush<'_, Self::Out>) -> Result {
        Ok(())
    }

    /// Called after the last bundle, unless one has failed.
    fn teardown(&mut self) -> Result {
        Ok(())
    }
}

/// A function's outputs at the end of a bundle, where no input gives them a timestamp and a window.
pub struct Flush<'a, O>(&'a mut O);

impl<O> Flush<'_, O> {
    /// The outputs, emitting under a [stamp](crate::Emitter::stamp) that was saved from some element.
    pub fn at(&mut self, stamp: Stamp) -> &mut O {
        scope::set_stamp(stamp);
        self.0
    }
}

/// Packs an element's key, as [`Key::pack`] does.
type PackKey<T> = fn(<T as Element>::View<'_>, &mut Vec<u8>) -> Option<[u64; 2]>;

/// A collection with the side inputs and state for its next step.
#[must_use = "it needs a function"]
pub struct With<T: Element, P> {
    input: Collection<T>,
    params: P,
    key: Option<PackKey<T>>,
    /// The windowing of the outputs.
    pub(super) windowing: Windowing,
    pub(super) parts: usize,
}

impl<T: Element> Collection<T> {
    /// Applies a [`DoFn`].
    pub fn par_do<D: DoFn<T>>(&self, function: D) -> <D::Out as Outputs>::Collections {
        self.with_side(()).par_do(function)
    }

    /// Gives the next function a [side input](crate::side), or a tuple of them.
    pub fn with_side<P: SideInput>(&self, side: P) -> With<T, P> {
        self.with(side, None)
    }

    fn with<P: Param>(&self, params: P, key: Option<PackKey<T>>) -> With<T, P> {
        With { input: self.clone(), params, key, windowing: self.windowing(), parts: 0 }
    }
}

impl<K: Key, V: Element> Collection<(K, V)> {
    /// Gives the next function [state](crate::state) for each key and window. A tuple may hold side inputs too.
    pub fn with_state<P: Param>(&self, state: P) -> With<(K, V), P> {
        self.with(state, Some(|(key, _), scratch| K::pack(key, scratch)))
    }
}

impl<T: Element, P: Param> With<T, P> {
    /// Applies a [`DoFn`].
    pub fn par_do<D: DoFn<T, P>>(self, function: D) -> <D::Out as Outputs>::Collections {
        self.add(short_name::<D>(), function)
    }

    pub(super) fn add<D: DoFn<T, P>>(self, name: &str, function: D) -> <D::Out as Outputs>::Collections {
        let Self { input, params, key, windowing, parts } = self;
        let mut needs = Needs::default();
        params.declare(&mut needs);
        for (index, (state, ..)) in needs.state.iter().enumerate() {
            assert!(
                needs.state[..index].iter().all(|other| other.0 != *state),
                "{name} has two states named {state:?}"
            );
        }
        let factory = move |socket: &mut Socket| {
            let (function, held, out) = (function.clone(), params.hold(socket, &mut 0), D::Out::connect(socket)?);
            socket.plug(ParDo::<T, P, D> { function, held, out, key: key.map(CurrentKey::new) })
        };
        let pipeline = &input.pipeline;
        let node = pipeline.graph().add(name, Kind::ParDo(Rc::new(factory), needs), vec![input.id]);
        D::Out::declare(&Producer { pipeline, node, windowing, parts })
    }
}

/// A stateful step gets each key and window's elements side by side, so it needs the state of only one at a time.
struct CurrentKey<T: Element> {
    pack: PackKey<T>,
    /// Absent at the start of a bundle.
    current: Option<(Option<[u64; 2]>, Window)>,
    long: Vec<u8>,
    scratch: Vec<u8>,
}

impl<T: Element> CurrentKey<T> {
    fn new(pack: PackKey<T>) -> Self {
        Self { pack, current: None, long: Vec::new(), scratch: Vec::new() }
    }

    #[inline]
    fn changes_at(&mut self, element: T::View<'_>) -> bool {
        let packed = (self.pack)(element, &mut self.scratch);
        let next = Some((packed, scope::stamp().window));
        let changed = std::mem::replace(&mut self.current, next) != next;
        if packed.is_some() {
            return changed;
        }
        std::mem::swap(&mut self.long, &mut self.scratch);
        changed || self.long != self.scratch
    }
}

struct ParDo<T: Element, P: Param, D: DoFn<T, P>> {
    function: D,
    held: P::Held,
    out: D::Out,
    key: Option<CurrentKey<T>>,
}

impl<T: Element, P: Param, D: DoFn<T, P>> Operator for ParDo<T, P, D> {
    type Input = T;

    #[inline]
    fn process(&mut self, element: T::View<'_>) -> Result {
        if size_of::<P::Held>() > 0 && self.key.as_mut().is_some_and(|key| key.changes_at(element)) {
            P::next_key(&mut self.held);
        }
        self.function.process(element, P::view(&mut self.held)?, &mut self.out)
    }

    fn mark(&mut self, moment: Moment) -> Result {
        match moment {
            Moment::Setup => self.function.setup(),
            Moment::StartBundle => {
                self.key.iter_mut().for_each(|key| key.current = None);
                self.function.start_bundle()
            }
            Moment::FinishBundle => self.function.finish_bundle(Flush(&mut self.out)),
            Moment::Teardown => self.function.teardown(),
        }
    }
}
