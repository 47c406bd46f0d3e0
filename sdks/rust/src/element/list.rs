//! Vectors, and their view.

use std::fmt;

use fresnel_model::coder::Coder;
use fresnel_model::schema::FieldType;
use fresnel_model::wire::{self, DecodeError, Item, Items};

use super::{AsElement, Element, Key};

/// The view of a `Vec<T>`. Its items are decoded as they are reached.
pub struct List<'a, T>(Held<'a, T>);

enum Held<'a, T> {
    Slice(&'a [T]),
    /// A whole iterable that is known to decode, with its length and whether it is inside a row.
    Encoded(&'a [u8], usize, bool),
}

impl<T> Clone for List<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for List<'_, T> {}

impl<T> Clone for Held<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Held<'_, T> {}

fn decode_item<'a, T: Element>(input: &mut &'a [u8], in_row: bool) -> wire::Result<T::View<'a>> {
    if in_row { T::decode_field(input) } else { T::decode(input) }
}

impl<'a, T: Element> List<'a, T> {
    /// How many items it has.
    pub fn len(self) -> usize {
        match self.0 {
            Held::Slice(items) => items.len(),
            Held::Encoded(_, len, _) => len,
        }
    }

    /// Whether it has none.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Views of its items, in order.
    pub fn iter(self) -> impl Iterator<Item = T::View<'a>> {
        let (slice, mut input, in_row) = match self.0 {
            Held::Slice(items) => (items, &[][..], false),
            Held::Encoded(bytes, _, in_row) => (&[][..], bytes, in_row),
        };
        let mut items = Items::open(&mut input).ok();
        let decoded = std::iter::from_fn(move || match items.as_mut()?.next(&mut input) {
            Ok(Item::Element) => decode_item::<T>(&mut input, in_row).ok(),
            _ => None,
        });
        slice.iter().map(T::as_view).chain(decoded)
    }

    fn read(input: &mut &'a [u8], in_row: bool) -> wire::Result<Self> {
        let mut len = 0;
        let bytes = wire::span(input, |input| {
            let rest = wire::iterable(input, |input| decode_item::<T>(input, in_row).map(|_| len += 1))?;
            if rest.is_some() { Err(DecodeError::StateBacked) } else { Ok(()) }
        })?;
        Ok(Self(Held::Encoded(bytes, len, in_row)))
    }
}

impl<'a, T: Element<View<'a>: fmt::Debug>> fmt::Debug for List<'a, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl<T: Element> AsElement for List<'_, T> {
    type Element = Vec<T>;

    fn as_view(&self) -> List<'_, T> {
        *self
    }
}

impl<T: Element> AsElement for [T] {
    type Element = Vec<T>;

    fn as_view(&self) -> List<'_, T> {
        List(Held::Slice(self))
    }
}

impl<T: Element> AsElement for Vec<T> {
    type Element = Self;

    fn as_view(&self) -> List<'_, T> {
        List(Held::Slice(self))
    }
}

impl<T: Element> Element for Vec<T> {
    type View<'a> = List<'a, T>;

    fn from_view(view: List<'_, T>) -> Self {
        view.iter().map(T::from_view).collect()
    }

    fn coder() -> Coder {
        Coder::Iterable(T::coder().into())
    }

    fn encode(view: List<'_, T>, out: &mut Vec<u8>) {
        wire::put_count(out, view.len());
        view.iter().for_each(|item| T::encode(item, out));
    }

    fn decode<'a>(input: &mut &'a [u8]) -> wire::Result<List<'a, T>> {
        List::read(input, false)
    }

    fn field_type() -> FieldType {
        FieldType::Array(T::field_type().into())
    }

    fn encode_field(view: List<'_, T>, out: &mut Vec<u8>) {
        wire::put_count(out, view.len());
        view.iter().for_each(|item| T::encode_field(item, out));
    }

    fn decode_field<'a>(input: &mut &'a [u8]) -> wire::Result<List<'a, T>> {
        List::read(input, true)
    }
}

impl<T: Key> Key for Vec<T> {}
