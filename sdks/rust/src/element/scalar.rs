//! Numbers, booleans, text and bytes.

use std::borrow::Cow;

use fresnel_model::coder::Coder;
use fresnel_model::schema::FieldType;
use fresnel_model::wire::{self, DecodeError};

use super::{AsElement, Element, Key, words};

/// Implements a type that is its own view. The items that follow are the rest of its `Element`.
macro_rules! copied {
    ($type:ty, $coder:ident, $field:ident, { $($items:tt)* }) => {
        impl AsElement for $type {
            type Element = Self;

            #[inline]
            fn as_view(&self) -> Self {
                *self
            }
        }

        impl Element for $type {
            type View<'a> = Self;

            #[inline]
            fn from_view(view: Self) -> Self {
                view
            }

            fn coder() -> Coder {
                Coder::$coder
            }

            fn field_type() -> FieldType {
                FieldType::$field
            }

            $($items)*
        }
    };
}

/// Implements integers. In a row, Beam writes a 32-bit integer without extending its sign.
macro_rules! integers {
    ($field:ident as $bits:ty: $($type:ty),*) => {$(
        copied!($type, Varint, $field, {
            #[inline(always)]
            fn encode(view: Self, out: &mut Vec<u8>) {
                wire::put_varint(out, view as i64);
            }

            #[inline(always)]
            fn decode(input: &mut &[u8]) -> wire::Result<Self> {
                Ok(wire::varint(input)? as Self)
            }

            #[inline]
            fn encode_field(view: Self, out: &mut Vec<u8>) {
                wire::put_varint(out, view as $bits as i64);
            }
        });

        impl Key for $type {}
    )*};
}

integers!(Int32 as u32: i8, i16, u16, i32);
integers!(Int64 as i64: u32, i64, u64, usize);

copied!(f64, Double, Double, {
    #[inline(always)]
    fn encode(view: Self, out: &mut Vec<u8>) {
        out.extend_from_slice(&view.to_be_bytes());
    }

    #[inline(always)]
    fn decode(input: &mut &[u8]) -> wire::Result<Self> {
        wire::array(input).map(Self::from_be_bytes)
    }
});

copied!(f32, Double, Float, {
    fn encode(view: Self, out: &mut Vec<u8>) {
        f64::encode(view.into(), out);
    }

    fn decode(input: &mut &[u8]) -> wire::Result<Self> {
        Ok(f64::decode(input)? as Self)
    }

    fn encode_field(view: Self, out: &mut Vec<u8>) {
        out.extend_from_slice(&view.to_be_bytes());
    }

    fn decode_field(input: &mut &[u8]) -> wire::Result<Self> {
        wire::array(input).map(Self::from_be_bytes)
    }
});

copied!(bool, Bool, Bool, {
    #[inline(always)]
    fn encode(view: Self, out: &mut Vec<u8>) {
        out.push(view.into());
    }

    #[inline(always)]
    fn decode(input: &mut &[u8]) -> wire::Result<Self> {
        wire::bool(input)
    }
});

impl Key for bool {}

copied!((), Bytes, Bytes, {
    #[inline(always)]
    fn encode((): Self, out: &mut Vec<u8>) {
        out.push(0);
    }

    #[inline(always)]
    fn decode(input: &mut &[u8]) -> wire::Result<Self> {
        if wire::bytes(input)?.is_empty() { Ok(()) } else { Err(DecodeError::Mismatch) }
    }
});

impl Key for () {}

/// Implements an owned string of bytes, the slice that views it, and a `Cow` of that.
macro_rules! string {
    ($owned:ty, $slice:ty, $coder:ident, $decode:path) => {
        string!(@view $owned, $slice: $owned, $slice, Cow<'_, $slice>);

        impl Element for $owned {
            type View<'a> = &'a $slice;

            fn from_view(view: &$slice) -> Self {
                view.into()
            }

            fn coder() -> Coder {
                Coder::$coder
            }

            fn field_type() -> FieldType {
                FieldType::$coder
            }

            #[inline(always)]
            fn encode(view: &$slice, out: &mut Vec<u8>) {
                wire::put_bytes(out, view.as_ref());
            }

            #[inline(always)]
            fn decode<'a>(input: &mut &'a [u8]) -> wire::Result<&'a $slice> {
                $decode(input)
            }

            #[inline(always)]
            fn skip(input: &mut &[u8]) -> wire::Result<()> {
                wire::bytes(input).map(drop)
            }
        }

        impl Key for $owned {
            #[inline(always)]
            fn pack(view: &$slice, scratch: &mut Vec<u8>) -> Option<[u64; 2]> {
                pack_string(view.as_ref(), scratch)
            }
        }
    };
    (@view $owned:ty, $slice:ty: $($type:ty),*) => {$(
        impl AsElement for $type {
            type Element = $owned;

            #[inline]
            fn as_view(&self) -> &$slice {
                self
            }
        }
    )*};
}

string!(String, str, String, wire::string);
string!(Vec<u8>, [u8], Bytes, wire::bytes);

#[inline(always)]
fn pack_string(bytes: &[u8], scratch: &mut Vec<u8>) -> Option<[u64; 2]> {
    if bytes.len() < 16 {
        let [low, high] = words(bytes);
        return Some([low << 8 | bytes.len() as u64, high << 8 | low >> 56]);
    }
    scratch.clear();
    wire::put_bytes(scratch, bytes);
    None
}
