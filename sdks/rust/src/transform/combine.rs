//! Applying a [`CombineFn`]. The planner moves most of its work ahead of the shuffle.

mod phases;

use std::marker::PhantomData;
use std::rc::Rc;

use fresnel_model::window::WindowFn;

use super::step_name;
use crate::combine::{CombineFn, Count};
use crate::graph::Kind;
use crate::{Collection, Element, EventTime, Key, View};

impl<K: Key, V: Element> Collection<(K, V)> {
    /// Combines the values of each key and window.
    pub fn combine_per_key<C: CombineFn<V>>(&self, function: C) -> Collection<(K, C::Output)> {
        let composite = Kind::CombinePerKey { accumulator: C::Accumulator::coder() };
        self.pipeline.composite_of(&step_name::<C>("CombinePerKey"), composite, || {
            let groups = self.group_by_key();
            let windowing = groups.windowing();
            let factory = Rc::new(move |socket: &mut _| phases::build::<K, V, C>(function.clone(), windowing, socket));
            self.pipeline.add(
                "Combine",
                Kind::CombineValues(factory, C::Accumulator::coder()),
                vec![groups.id],
                windowing,
            )
        })
    }

    /// Like [`combine_per_key`](Self::combine_per_key), but first merges each key in `fanout` parts on different
    /// workers. It helps when one key's accumulators are too costly for one core to merge.
    pub fn combine_per_key_with_fanout<C: CombineFn<V>>(&self, function: C, fanout: u32) -> Collection<(K, C::Output)> {
        self.apply(&step_name::<C>("CombinePerKey"), |pairs| {
            let mut part = 0;
            let spread = pairs.flat_map(move |(key, value), out| {
                part = (part + 1) % fanout.max(1);
                out.emit(((key, part), value));
            });
            let partial = spread.named("Spread").combine_per_key(Accumulate(function.clone())).named("Parts");
            // The sessions of a key's parts have yet to be merged with each other.
            let mut gather = partial.with_side(());
            gather.windowing = pairs.windowing();
            let gathered = gather.flat_map(|((key, _), accumulator), (), out| out.emit((key, accumulator)));
            gathered.named("Gather").combine_per_key(Finish(function, PhantomData)).named("Whole")
        })
    }

    /// How many values each key has in each window.
    pub fn count_per_key(&self) -> Collection<(K, i64)> {
        self.combine_per_key(Count).named("CountPerKey")
    }
}

impl<T: Element> Collection<T> {
    /// Combines all the elements of each window. In the global window there is one result even if there are none.
    pub fn combine<C: CombineFn<T>>(&self, function: C) -> Collection<C::Output> {
        self.apply(&step_name::<C>("Combine"), |elements| {
            let keyed = elements.flat_map(|element, out| out.emit(((), element))).named("Key");
            let results = keyed.combine_per_key(function.clone()).values();
            if elements.windowing().function != WindowFn::Global {
                return results;
            }
            let or_default =
                self.pipeline.impulse().with_side(results.as_iterable()).flat_map(move |_, results, out| {
                    let result = results.iter().next().unwrap_or_else(|| function.extract(function.create()));
                    out.emit_at(EventTime::END_OF_GLOBAL_WINDOW, result);
                });
            or_default.named("OrDefault")
        })
    }

    /// How many elements each window has.
    pub fn count(&self) -> Collection<i64> {
        self.combine(Count).named("Count")
    }
}

impl<T: Key> Collection<T> {
    /// How often each element occurs in each window.
    pub fn count_per_element(&self) -> Collection<(T, i64)> {
        self.apply("CountPerElement", |elements| {
            elements.flat_map(|element, out| out.emit((element, ()))).named("Pair").count_per_key()
        })
    }

    /// One of each element in each window.
    pub fn distinct(&self) -> Self {
        self.apply("Distinct", |elements| elements.count_per_element().keys())
    }
}

/// A combine function that stops at its accumulator.
#[derive(Clone)]
struct Accumulate<C>(C);

impl<V: Element, C: CombineFn<V>> CombineFn<V> for Accumulate<C> {
    type Accumulator = C::Accumulator;
    type Output = C::Accumulator;

    fn create(&self) -> C::Accumulator {
        self.0.create()
    }

    fn add(&self, accumulator: &mut C::Accumulator, value: V::View<'_>) {
        self.0.add(accumulator, value);
    }

    fn merge(&self, accumulator: &mut C::Accumulator, other: View<'_, C::Accumulator>) {
        self.0.merge(accumulator, other);
    }

    fn extract(&self, accumulator: C::Accumulator) -> C::Accumulator {
        accumulator
    }
}

/// A combine function that starts from accumulators.
struct Finish<C, V>(C, PhantomData<fn(V)>);

impl<C: Clone, V> Clone for Finish<C, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<V: Element, C: CombineFn<V>> CombineFn<C::Accumulator> for Finish<C, V> {
    type Accumulator = C::Accumulator;
    type Output = C::Output;

    fn create(&self) -> C::Accumulator {
        self.0.create()
    }

    fn add(&self, accumulator: &mut C::Accumulator, other: View<'_, C::Accumulator>) {
        self.0.merge(accumulator, other);
    }

    fn merge(&self, accumulator: &mut C::Accumulator, other: View<'_, C::Accumulator>) {
        self.0.merge(accumulator, other);
    }

    fn extract(&self, accumulator: C::Accumulator) -> C::Output {
        self.0.extract(accumulator)
    }
}
