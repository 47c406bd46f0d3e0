//! A byte range of a file: the element and restriction of a splittable read.

use std::ops::Range;

use fresnel_model::coder::Coder;
use fresnel_model::wire::{self, DecodeError};

use super::Matched;
use crate::batch::Element;

/// Bounds what a retry reads again. Balance comes from splitting pieces as they run.
const PIECE_BYTES: u64 = 64 << 20;

/// The records of a file that start within a range.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Piece {
    pub file: Matched,
    pub range: Range<u64>,
}

/// A piece that is encoded with its size in bytes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SizedPiece(pub Piece);

impl Piece {
    pub fn range_coder() -> Coder {
        Coder::kv(Coder::Varint, Coder::Varint)
    }

    pub fn whole(file: Matched) -> Self {
        Self { range: 0..file.size, file }
    }

    /// Another range of the same file.
    pub fn with_range(&self, range: Range<u64>) -> Self {
        Self { file: self.file.clone(), range }
    }

    /// Equal pieces that cover this one. An empty one has none.
    pub fn divide(self) -> impl Iterator<Item = Self> {
        let Range { start, end } = self.range;
        let count = (end - start).div_ceil(PIECE_BYTES);
        let step = (end - start).div_ceil(count.max(1));
        (0..count).map(move |index| self.with_range(start + index * step..end.min(start + (index + 1) * step)))
    }
}

impl Element for Piece {
    fn encode(&self, out: &mut Vec<u8>) {
        self.file.encode(out);
        self.range.start.encode(out);
        self.range.end.encode(out);
    }

    fn decode(input: &mut &[u8]) -> wire::Result<Self> {
        let (file, start, end) = (Matched::decode(input)?, u64::decode(input)?, u64::decode(input)?);
        if start <= end && end <= file.size { Ok(Self { file, range: start..end }) } else { Err(DecodeError::Mismatch) }
    }
}

impl Element for SizedPiece {
    fn encode(&self, out: &mut Vec<u8>) {
        let Self(piece) = self;
        piece.encode(out);
        out.extend_from_slice(&((piece.range.end - piece.range.start) as f64).to_be_bytes());
    }

    fn decode(input: &mut &[u8]) -> wire::Result<Self> {
        let piece = Piece::decode(input)?;
        wire::take(input, size_of::<f64>())?;
        Ok(Self(piece))
    }
}

#[cfg(test)]
mod tests {
    use fresnel_model::value::{Context, Value};

    use super::*;

    fn whole(size: u64) -> Piece {
        Piece::whole(Matched { path: "a".into(), size })
    }

    #[test]
    fn pieces_are_even_and_cover_the_file() {
        let ranges = |size| whole(size).divide().map(|piece| (piece.range.start, piece.range.end)).collect::<Vec<_>>();
        assert_eq!(ranges(0), []);
        assert_eq!(ranges(PIECE_BYTES), [(0, PIECE_BYTES)]);
        assert_eq!(ranges(PIECE_BYTES + 1), [(0, PIECE_BYTES / 2 + 1), (PIECE_BYTES / 2 + 1, PIECE_BYTES + 1)]);
    }

    #[test]
    fn the_encoding_is_that_of_the_standard_coders() {
        let mut bytes = Vec::new();
        SizedPiece(whole(300).with_range(10..200)).encode(&mut bytes);
        let coder = Coder::kv(Coder::kv(Matched::coder(), Piece::range_coder()), Coder::Double);
        let value = Value::decode(&coder, Context::Nested, &mut &bytes[..]).unwrap();
        assert_eq!(value.to_string(), r#"(((b"a", 300), (10, 200)), 190.0)"#);
    }
}
