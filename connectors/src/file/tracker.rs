//! The agreement between a reader and the thread that splits it on where its byte range ends.

use bytes::Bytes;
use parking_lot::Mutex;

use super::{Piece, SizedPiece};
use crate::Tracker;
use crate::batch::Element;

/// Hands out a piece's bytes from the front, and gives them away from the back.
pub struct RangeTracker {
    piece: Piece,
    smallest_split: u64,
    unclaimed: Mutex<std::ops::Range<u64>>,
}

impl RangeTracker {
    /// Tracks a piece, and never gives away fewer than `smallest_split` bytes of it.
    pub fn new(piece: Piece, smallest_split: u64) -> Self {
        Self { unclaimed: Mutex::new(piece.range.clone()), piece, smallest_split }
    }

    /// Claims the range up to `offset`, or to its end if that comes first. Returns where the claimed bytes end.
    pub fn claim(&self, offset: u64) -> u64 {
        let mut unclaimed = self.unclaimed.lock();
        unclaimed.start = offset.clamp(unclaimed.start, unclaimed.end);
        unclaimed.start
    }
}

impl Tracker for RangeTracker {
    fn progress(&self) -> (f64, f64) {
        let unclaimed = self.unclaimed.lock();
        ((unclaimed.start - self.piece.range.start) as f64, (unclaimed.end - unclaimed.start) as f64)
    }

    fn split(&self) -> Option<(Bytes, Bytes)> {
        let mut unclaimed = self.unclaimed.lock();
        let (middle, end) = (unclaimed.start + (unclaimed.end - unclaimed.start).div_ceil(2), unclaimed.end);
        if end - middle < self.smallest_split {
            return None;
        }
        unclaimed.end = middle;
        let element = |range| {
            let mut bytes = Vec::new();
            SizedPiece(self.piece.with_range(range)).encode_windowed(&mut bytes);
            Bytes::from(bytes)
        };
        Some((element(self.piece.range.start..middle), element(middle..end)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::file::Matched;

    #[test]
    fn a_split_halves_what_is_unclaimed_while_that_is_worth_it() {
        let range = |element: Bytes| SizedPiece::decode_windowed(&mut &element[..]).unwrap().0.range;
        let tracker = RangeTracker::new(Piece { file: Matched { path: "a".into(), size: 900 }, range: 100..600 }, 150);
        assert_eq!(tracker.claim(200), 200);
        assert_eq!(tracker.progress(), (100.0, 400.0));

        let (kept, rest) = tracker.split().unwrap();
        assert_eq!((range(kept), range(rest)), (100..400, 400..600));
        assert_eq!(tracker.split(), None);
        assert_eq!(tracker.claim(500), 400);
        assert_eq!(tracker.progress(), (300.0, 0.0));
    }
}
