//! What a function remembers for each key and window, through [`with_state`](crate::Collection::with_state).
//!
//! The elements of one key reach the function one at a time, in no particular order.

use std::marker::PhantomData;

use super::Param;
use crate::exec::Socket;
use crate::graph::{Needs, StateKind};
use crate::{AsElement, Element, Group, Result, Values};

/// Declares one value, which the function receives as a [`Value`].
pub fn value<T: Element>(name: &'static str) -> State<Value<T>> {
    State { name, kind: PhantomData }
}

/// Declares any number of values, which the function receives as a [`Bag`].
pub fn bag<T: Element>(name: &'static str) -> State<Bag<T>> {
    State { name, kind: PhantomData }
}

/// The declaration of a piece of state.
pub struct State<S> {
    name: &'static str,
    kind: PhantomData<fn() -> S>,
}

impl<S> Clone for State<S> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

/// One value, at first absent.
pub struct Value<T>(Option<T>);

impl<T: Element> Value<T> {
    /// The value, if it is set.
    #[inline]
    pub fn get(&self) -> Option<T::View<'_>> {
        self.0.as_view()
    }

    /// Replaces the value.
    #[inline]
    pub fn set(&mut self, value: impl AsElement<Element = T>) {
        self.0 = Some(value.to_element());
    }

    /// Removes the value.
    #[inline]
    pub fn clear(&mut self) {
        self.0 = None;
    }
}

/// Values that are added one by one, at first none.
pub struct Bag<T>(Group<T>);

impl<T: Element> Bag<T> {
    /// The values.
    pub fn get(&self) -> Values<'_, T> {
        self.0.as_view()
    }

    /// Adds a value.
    pub fn add(&mut self, value: impl AsElement<Element = T>) {
        self.0.push(value);
    }

    /// Removes all the values.
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

macro_rules! param {
    ($kind:ident) => {
        impl<T: Element> Param for State<$kind<T>> {
            type View<'a> = &'a mut $kind<T>;
            type Held = $kind<T>;

            fn declare(&self, needs: &mut Needs) {
                needs.state.push((self.name, StateKind::$kind, T::coder()));
            }

            fn hold(&self, _: &Socket, _: &mut usize) -> Self::Held {
                $kind(Default::default())
            }

            #[inline]
            fn view(held: &mut Self::Held) -> Result<Self::View<'_>> {
                Ok(held)
            }

            #[inline]
            fn next_key(held: &mut Self::Held) {
                held.clear();
            }
        }
    };
}

param!(Value);
param!(Bag);
