//! The types that a collection can hold, and how each is borrowed and encoded.

mod group;
mod list;
mod option;
mod scalar;
mod serde;
mod tuple;

use fresnel_model::coder::Coder;
use fresnel_model::schema::FieldType;
use fresnel_model::wire::{self, DecodeError};

pub use self::group::{Group, Values};
pub use self::list::List;
pub use self::serde::{Serde, SerdeView};

/// How a function sees an element of type `T`: `&str` for `String`, a pair of views for a pair, and so on.
pub type View<'a, T> = <T as Element>::View<'a>;

/// Anything that can be emitted as an element: the element itself, its view, or a reference to either.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an element of a collection",
    note = "a struct of your own needs `#[derive(Element)]`, and any other serde type fits in `fresnel::Serde`"
)]
pub trait AsElement {
    /// The type of the collection that it belongs in.
    type Element: Element;

    /// Borrows it.
    fn as_view(&self) -> View<'_, Self::Element>;

    /// Copies it.
    fn to_element(&self) -> Self::Element {
        Self::Element::from_view(self.as_view())
    }
}

impl<T: AsElement + ?Sized> AsElement for &T {
    type Element = T::Element;

    #[inline]
    fn as_view(&self) -> View<'_, T::Element> {
        T::as_view(self)
    }
}

/// A type that a collection can hold.
///
/// It is implemented for numbers (but not `u8`, since `Vec<u8>` is a byte string), `bool`, `()`, `String`, `Vec`,
/// `Option`, tuples, [`Group`] and [`Serde`]. Derive it for structs with named fields, which are Beam rows and are
/// viewed as a generated `NameView`, and for `Copy` enums without fields.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an element of a collection",
    note = "a struct of your own needs `#[derive(Element)]`, and any other serde type fits in `fresnel::Serde`"
)]
pub trait Element: AsElement<Element = Self> + Sized + 'static {
    /// Its borrowed form, which can point straight into a batch.
    type View<'a>: Copy + AsElement<Element = Self>;

    /// Copies a view.
    fn from_view(view: Self::View<'_>) -> Self;

    #[doc(hidden)]
    fn coder() -> Coder;

    /// Writes the wire form of the coder, which takes at least one byte.
    #[doc(hidden)]
    fn encode(view: Self::View<'_>, out: &mut Vec<u8>);

    #[doc(hidden)]
    fn decode<'a>(input: &mut &'a [u8]) -> wire::Result<Self::View<'a>>;

    #[doc(hidden)]
    #[inline]
    fn skip(input: &mut &[u8]) -> wire::Result<()> {
        Self::decode(input).map(drop)
    }

    /// Its type anywhere inside a row, where Beam encodes some types differently.
    #[doc(hidden)]
    fn field_type() -> FieldType;

    #[doc(hidden)]
    #[inline]
    fn encode_field(view: Self::View<'_>, out: &mut Vec<u8>) {
        Self::encode(view, out);
    }

    #[doc(hidden)]
    #[inline]
    fn decode_field<'a>(input: &mut &'a [u8]) -> wire::Result<Self::View<'a>> {
        Self::decode(input)
    }

    /// Directly inside a row, a null is a bit in the row's header and takes no bytes of its own.
    #[doc(hidden)]
    #[inline]
    fn is_null(_view: Self::View<'_>) -> bool {
        false
    }

    #[doc(hidden)]
    #[inline]
    fn encode_column(view: Self::View<'_>, out: &mut Vec<u8>) {
        Self::encode_field(view, out);
    }

    #[doc(hidden)]
    #[inline]
    fn decode_column<'a>(input: &mut &'a [u8], null: bool) -> wire::Result<Self::View<'a>> {
        if null { Err(DecodeError::Mismatch) } else { Self::decode_field(input) }
    }
}

/// An element whose equal values have equal bytes, so that it can be grouped by. Floats and [`Serde`] are not.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a key",
    note = "keys are compared by their bytes, so they hold no floats or `Serde`; a struct needs `#[derive(Key)]`"
)]
pub trait Key: Element {
    /// Its encoding as two little-endian words, padded with zeros, if that fits. If not, `scratch` holds the encoding.
    #[doc(hidden)]
    #[inline]
    fn pack(view: Self::View<'_>, scratch: &mut Vec<u8>) -> Option<[u64; 2]> {
        scratch.clear();
        Self::encode(view, scratch);
        (scratch.len() <= 16).then(|| words(scratch))
    }
}

/// Loads up to 16 bytes with overlapping reads, since a copy of unknown length is a call out of WebAssembly.
#[inline(always)]
fn words(bytes: &[u8]) -> [u64; 2] {
    let len = bytes.len() as u32;
    if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        [u64::from_le_bytes(*first), u64::from_le_bytes(*last).checked_shr(8 * (16 - len)).unwrap_or(0)]
    } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        [u64::from(u32::from_le_bytes(*first)) | u64::from(u32::from_le_bytes(*last)) << (8 * (len - 4)), 0]
    } else if let (Some(first), Some(last)) = (bytes.first(), bytes.last()) {
        let middle = u64::from(bytes[bytes.len() / 2]) << (8 * (len / 2));
        [u64::from(*first) | middle | u64::from(*last) << (8 * (len - 1)), 0]
    } else {
        [0, 0]
    }
}

#[cfg(test)]
mod tests;
