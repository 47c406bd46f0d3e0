//! The values of a group, a bag or a side input, which may be too many for memory.

use std::fmt;
use std::marker::PhantomData;

use fresnel_model::coder::Coder;
use fresnel_model::schema::FieldType;
use fresnel_model::wire::{self, Item, Items};

use super::{AsElement, Element};
use crate::exec::{Pages, scope};
use crate::guest::bindings::fresnel::sdk::host::{Sequence, SideRead};

/// Reads one member of a union, and returns its encoded value if it is of the wanted kind.
type Pick = for<'a> fn(&mut &'a [u8]) -> wire::Result<Option<&'a [u8]>>;

/// Values in no particular order, read lazily and as often as you like. It is the view of a [`Group`].
pub struct Values<'a, T> {
    /// An iterable, which may end in the token of more.
    encoded: &'a [u8],
    /// Where the values are if `encoded` has none.
    side: Option<&'a SideRead>,
    pick: Option<Pick>,
    item: PhantomData<fn() -> T>,
}

/// Values held in memory, in their encoded form.
pub struct Group<T> {
    /// A counted iterable.
    encoded: Vec<u8>,
    item: PhantomData<fn() -> T>,
}

const NO_VALUES: &[u8] = &[0; 4];

impl<T> Clone for Values<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Values<'_, T> {}

/// The encoded values, one at a time, each borrowed until the next.
struct Cursor<'a, T> {
    inline: &'a [u8],
    items: Option<Items>,
    pages: Option<Pages>,
    pick: Option<Pick>,
    item: PhantomData<fn() -> T>,
}

impl<T: Element> Cursor<'_, T> {
    /// Gives `read` the next value, which it must consume. A failure fails the bundle, and ends the values.
    #[inline]
    fn next<R>(&mut self, mut read: impl FnMut(&mut &[u8]) -> wire::Result<R>) -> Option<R> {
        let pick = self.pick;
        let mut read = |input: &mut &[u8]| match pick {
            None => read(input).map(Some),
            Some(pick) => pick(input)?.map(|mut member| read(&mut member)).transpose(),
        };
        loop {
            let read = match self.items.as_mut().map(|items| items.next(&mut self.inline)) {
                Some(Ok(Item::Element)) => read(&mut self.inline),
                Some(Ok(Item::End(token))) => {
                    self.items = None;
                    self.pages = token.map(|token| Pages::new(Sequence::Group(token.into()))).or(self.pages.take());
                    continue;
                }
                Some(Err(error)) => Err(error),
                None => self.pages.as_mut()?.next(&mut read)?,
            };
            match read {
                Ok(Some(value)) => return Some(value),
                Ok(None) => {}
                Err(error) => {
                    scope::fail(&error);
                    (self.items, self.pages) = (None, None);
                }
            }
        }
    }
}

impl<'a, T: Element> Values<'a, T> {
    fn inline(encoded: &'a [u8]) -> Self {
        Self { encoded, side: None, pick: None, item: PhantomData }
    }

    pub(crate) fn of_side(side: &'a SideRead) -> Self {
        Self { side: Some(side), ..Self::inline(NO_VALUES) }
    }

    /// The members of one kind, when these values are a union.
    pub(crate) fn pick<U>(self, pick: Pick) -> Values<'a, U> {
        Values { encoded: self.encoded, side: self.side, pick: Some(pick), item: PhantomData }
    }

    #[inline]
    fn cursor(self) -> Cursor<'a, T> {
        let mut inline = self.encoded;
        let pages = self.side.map(|side| Pages::new(Sequence::SideInput(side.clone())));
        Cursor { items: Items::open(&mut inline).ok(), inline, pages, pick: self.pick, item: PhantomData }
    }

    /// Calls `each` with a view of every value. It allocates nothing per value, and holds one page at a time.
    #[inline]
    pub fn for_each(self, mut each: impl FnMut(T::View<'_>)) {
        let mut cursor = self.cursor();
        while cursor.next(|input| T::decode(input).map(&mut each)).is_some() {}
    }

    /// Copies of the values, holding one page at a time.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = T> {
        let mut cursor = self.cursor();
        std::iter::from_fn(move || cursor.next(|input| T::decode(input).map(T::from_view)))
    }

    /// Counts the values, by reading through them.
    pub fn count(self) -> usize {
        let mut cursor = self.cursor();
        std::iter::from_fn(|| cursor.next(T::skip)).count()
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.cursor().next(T::skip).is_none()
    }

    /// Brings all the values into memory, so that views of many can be held at once.
    pub fn load(self) -> Group<T> {
        let mut encoded = Vec::with_capacity(self.encoded.len());
        self.write(&mut encoded, usize::MAX);
        Group { encoded, item: PhantomData }
    }

    /// Like [`load`](Self::load), unless that takes more than `limit` bytes.
    pub(crate) fn load_within(self, limit: usize) -> Option<Group<T>> {
        let mut encoded = Vec::new();
        self.write(&mut encoded, limit).then_some(Group { encoded, item: PhantomData })
    }

    /// Writes a counted iterable. Stops once that is past `limit` bytes, and tells whether it never was.
    fn write(self, out: &mut Vec<u8>, limit: usize) -> bool {
        let (start, mut count, mut cursor) = (out.len(), 0i32, self.cursor());
        wire::put_count(out, 0);
        while out.len() - start <= limit
            && cursor.next(|input| wire::span(input, T::skip).map(|value| out.extend_from_slice(value))).is_some()
        {
            count += 1;
        }
        out[start..start + 4].copy_from_slice(&count.to_be_bytes());
        out.len() - start <= limit
    }
}

impl<T: Element> Group<T> {
    /// How many values it has.
    pub fn len(&self) -> usize {
        self.encoded.first_chunk().map_or(0, |count| u32::from_be_bytes(*count) as usize)
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Views of the values.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = T::View<'_>> {
        let mut input = &self.encoded[NO_VALUES.len()..];
        (0..self.len())
            .map(move |_| T::decode(&mut input).unwrap_or_else(|error| panic!("cannot read a value: {error}")))
    }

    /// Adds a value.
    pub fn push(&mut self, value: impl AsElement<Element = T>) {
        let count = self.len() as u32 + 1;
        self.encoded[..NO_VALUES.len()].copy_from_slice(&count.to_be_bytes());
        T::encode(value.as_view(), &mut self.encoded);
    }

    /// Removes all the values.
    pub fn clear(&mut self) {
        self.encoded.clear();
        wire::put_count(&mut self.encoded, 0);
    }

    pub(crate) fn size(&self) -> usize {
        self.encoded.len()
    }
}

impl<T: Element + fmt::Debug> fmt::Debug for Values<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl<T: Element + fmt::Debug> fmt::Debug for Group<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_view().fmt(f)
    }
}

impl<T> Default for Group<T> {
    fn default() -> Self {
        Self { encoded: NO_VALUES.into(), item: PhantomData }
    }
}

impl<T> Clone for Group<T> {
    fn clone(&self) -> Self {
        Self { encoded: self.encoded.clone(), item: PhantomData }
    }
}

impl<T: Element> AsElement for Values<'_, T> {
    type Element = Group<T>;

    #[inline]
    fn as_view(&self) -> Values<'_, T> {
        *self
    }
}

impl<T: Element> AsElement for Group<T> {
    type Element = Self;

    fn as_view(&self) -> Values<'_, T> {
        Values::inline(&self.encoded)
    }
}

impl<T: Element> Element for Group<T> {
    type View<'a> = Values<'a, T>;

    fn from_view(view: Values<'_, T>) -> Self {
        view.load()
    }

    fn coder() -> Coder {
        Coder::Iterable(T::coder().into())
    }

    fn encode(view: Values<'_, T>, out: &mut Vec<u8>) {
        view.write(out, scope::encoding_limit());
    }

    #[inline]
    fn decode<'a>(input: &mut &'a [u8]) -> wire::Result<Values<'a, T>> {
        wire::span(input, |input| wire::iterable(input, T::skip).map(drop)).map(Values::inline)
    }

    // A view cannot tell that its values are in the encoding of a row's fields, so inside a row they stay opaque.
    fn field_type() -> FieldType {
        FieldType::Bytes
    }

    fn encode_field(view: Values<'_, T>, out: &mut Vec<u8>) {
        wire::put_prefixed(out, |out| Self::encode(view, out));
    }

    fn decode_field<'a>(input: &mut &'a [u8]) -> wire::Result<Values<'a, T>> {
        wire::bytes(input).map(Values::inline)
    }
}
