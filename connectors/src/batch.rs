//! Batches of the elements that pass between a connector's own steps, which are few and all in the global window.

use fresnel_fnapi::{BATCH_BYTES, Error};
use fresnel_model::stamp::{Stamp, Stamps};
use fresnel_model::window::WindowCoding;
use fresnel_model::wire;

use crate::Context;

/// A value with one of Beam's standard encodings.
pub trait Element: Sized {
    fn encode(&self, out: &mut Vec<u8>);

    fn decode(input: &mut &[u8]) -> wire::Result<Self>;

    fn encode_windowed(&self, out: &mut Vec<u8>) {
        Stamp::INITIAL.encode(WindowCoding::Global, out);
        self.encode(out);
    }

    fn decode_windowed(input: &mut &[u8]) -> wire::Result<Self> {
        Stamps::read(WindowCoding::Global, input)?;
        Self::decode(input)
    }
}

impl Element for u64 {
    fn encode(&self, out: &mut Vec<u8>) {
        wire::put_varint(out, self.cast_signed());
    }

    fn decode(input: &mut &[u8]) -> wire::Result<Self> {
        wire::varint(input)?.try_into().map_err(|_| wire::DecodeError::Mismatch)
    }
}

impl Element for String {
    fn encode(&self, out: &mut Vec<u8>) {
        wire::put_bytes(out, self.as_bytes());
    }

    fn decode(input: &mut &[u8]) -> wire::Result<Self> {
        wire::string(input).map(Self::from)
    }
}

/// Calls `decode` until `input` is used up.
pub fn decode_all<T>(mut input: &[u8], decode: fn(&mut &[u8]) -> wire::Result<T>) -> wire::Result<Vec<T>> {
    std::iter::from_fn(|| (!input.is_empty()).then(|| decode(&mut input))).collect()
}

/// Sends `elements` to a step's output.
pub fn emit(elements: impl IntoIterator<Item = impl Element>, context: &mut dyn Context) -> Result<(), Error> {
    let mut elements = elements.into_iter().peekable();
    while elements.peek().is_some() {
        let (mut batch, mut count) = (Vec::new(), 0);
        while let Some(element) = elements.next_if(|_| batch.len() < BATCH_BYTES) {
            element.encode_windowed(&mut batch);
            count += 1;
        }
        context.emit(&batch, count)?;
    }
    Ok(())
}
