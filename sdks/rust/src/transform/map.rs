//! Steps made from closures. A closure may keep scratch space: each core has its own clone.

use std::marker::PhantomData;

use super::outputs::Parts;
use super::{DoFn, Outputs, With, step_name};
use crate::{AsElement, Collection, Element, Emitter, Param, Result, Written};

struct Closure<F, O>(F, PhantomData<fn() -> O>);

impl<F: Clone, O> Clone for Closure<F, O> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T: Element, P: Param, O: Outputs, F> DoFn<T, P> for Closure<F, O>
where
    F: FnMut(T::View<'_>, P::View<'_>, &mut O) -> Result + Clone + 'static,
{
    type Out = O;

    #[inline]
    fn process(&mut self, element: T::View<'_>, params: P::View<'_>, out: &mut O) -> Result {
        self.0(element, params, out)
    }
}

impl<T: Element, P: Param> With<T, P> {
    pub(super) fn closure<O: Outputs, F>(self, name: &str, function: F) -> O::Collections
    where
        F: FnMut(T::View<'_>, P::View<'_>, &mut O) -> Result + Clone + 'static,
    {
        self.add(name, Closure(function, PhantomData))
    }

    /// Like [`Collection::flat_map`], with the side inputs and state as a second argument.
    pub fn flat_map<U: Element, F>(self, mut function: F) -> Collection<U>
    where
        F: FnMut(T::View<'_>, P::View<'_>, &mut Emitter<U>) + Clone + 'static,
    {
        self.closure::<Emitter<U>, _>(&step_name::<F>("FlatMap"), move |element, params, out| {
            function(element, params, out);
            Ok(())
        })
    }

    /// Like [`Collection::try_flat_map`], with the side inputs and state as a second argument.
    pub fn try_flat_map<U: Element, F>(self, function: F) -> Collection<U>
    where
        F: FnMut(T::View<'_>, P::View<'_>, &mut Emitter<U>) -> Result + Clone + 'static,
    {
        self.closure::<Emitter<U>, _>(&step_name::<F>("FlatMap"), function)
    }

    /// Like [`Collection::map`], with the side inputs and state as a second argument.
    pub fn map<R: AsElement, F>(self, mut function: F) -> Collection<R::Element>
    where
        F: FnMut(T::View<'_>, P::View<'_>) -> R + Clone + 'static,
    {
        let name = step_name::<F>("Map");
        self.flat_map(move |element, params, out| out.emit(function(element, params))).named(&name)
    }
}

impl<T: Element> Collection<T> {
    /// Emits any number of elements for each one. They may borrow from the input, so this allocates nothing.
    pub fn flat_map<U: Element, F>(&self, mut function: F) -> Collection<U>
    where
        F: FnMut(T::View<'_>, &mut Emitter<U>) + Clone + 'static,
    {
        self.with_side(()).flat_map(move |element, (), out| function(element, out)).named(&step_name::<F>("FlatMap"))
    }

    /// Like [`flat_map`](Self::flat_map), with a function that can fail.
    pub fn try_flat_map<U: Element, F>(&self, mut function: F) -> Collection<U>
    where
        F: FnMut(T::View<'_>, &mut Emitter<U>) -> Result + Clone + 'static,
    {
        self.with_side(())
            .try_flat_map(move |element, (), out| function(element, out))
            .named(&step_name::<F>("FlatMap"))
    }

    /// Replaces each element. The result cannot borrow from the input; [`flat_map`](Self::flat_map)'s can.
    pub fn map<R: AsElement, F>(&self, mut function: F) -> Collection<R::Element>
    where
        F: FnMut(T::View<'_>) -> R + Clone + 'static,
    {
        self.flat_map(move |element, out| out.emit(function(element))).named(&step_name::<F>("Map"))
    }

    /// Like [`map`](Self::map), with a function that can fail.
    pub fn try_map<R: AsElement, F>(&self, mut function: F) -> Collection<R::Element>
    where
        F: FnMut(T::View<'_>) -> Result<R> + Clone + 'static,
    {
        let mapped = self.try_flat_map(move |element, out| function(element).map(|result| out.emit(result)));
        mapped.named(&step_name::<F>("Map"))
    }

    /// Keeps the elements for which `keep` is true.
    pub fn filter<F>(&self, mut keep: F) -> Self
    where
        F: FnMut(T::View<'_>) -> bool + Clone + 'static,
    {
        let kept = self.flat_map(move |element, out| {
            if keep(element) {
                out.emit(element);
            }
        });
        kept.named(&step_name::<F>("Filter"))
    }

    /// Calls a function on each element, to print it, say. A retried bundle calls it again.
    pub fn for_each<F>(&self, mut function: F) -> Written
    where
        F: FnMut(T::View<'_>) + Clone + 'static,
    {
        self.with_side(()).closure::<(), _>(&step_name::<F>("ForEach"), move |element, (), ()| {
            function(element);
            Ok(())
        })
    }

    /// Divides the elements among `count` collections, by the index that `choose` gives. A larger one fails the step.
    pub fn partition<F>(&self, count: usize, mut choose: F) -> Vec<Self>
    where
        F: FnMut(T::View<'_>) -> usize + Clone + 'static,
    {
        let mut step = self.with_side(());
        step.parts = count;
        step.closure::<Parts<T>, _>(&step_name::<F>("Partition"), move |element, (), Parts(parts)| {
            let index = choose(element);
            parts.get_mut(index).ok_or_else(|| format!("there is no partition {index} among {count}"))?.emit(element);
            Ok(())
        })
    }
}

impl<K: Element, V: Element> Collection<(K, V)> {
    /// The first of each pair.
    pub fn keys(&self) -> Collection<K> {
        self.flat_map(|(key, _), out| out.emit(key)).named("Keys")
    }

    /// The second of each pair.
    pub fn values(&self) -> Collection<V> {
        self.flat_map(|(_, value), out| out.emit(value)).named("Values")
    }
}
