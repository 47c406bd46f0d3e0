//! Which firing of its window an element came from.

use crate::wire::{self, DecodeError, Result};

/// When a pane fired, compared with the watermark passing the end of its window.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    /// Before.
    Early = 0,
    /// As it passed.
    OnTime = 1,
    /// After.
    Late = 2,
    /// The element has not been through a grouping.
    Unknown = 3,
}

/// One firing of a window.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pane {
    /// No pane came before it.
    pub is_first: bool,
    /// No pane will come after it.
    pub is_last: bool,
    /// When it fired.
    pub timing: Timing,
    /// How many panes came before it.
    pub index: i64,
    /// How many of those were not early; -1 for an early pane.
    pub on_time_index: i64,
}

impl Pane {
    /// The pane of an element that has not been grouped.
    pub const NO_FIRING: Self = Self { timing: Timing::Unknown, ..Self::ONLY };
    /// The one firing of a window with the default trigger.
    pub const ONLY: Self = Self { is_first: true, is_last: true, timing: Timing::OnTime, index: 0, on_time_index: 0 };

    /// Writes a byte of flags, and then the indices that the flags do not imply.
    #[inline(always)]
    pub fn encode(self, out: &mut Vec<u8>) {
        let flags = u8::from(self.is_first) | u8::from(self.is_last) << 1 | (self.timing as u8) << 2;
        if (self.index == 0 && self.on_time_index == 0) || self.timing == Timing::Unknown {
            out.push(flags);
        } else if self.index == self.on_time_index || self.timing == Timing::Early {
            out.push(flags | 1 << 4);
            wire::put_varint(out, self.index);
        } else {
            out.push(flags | 2 << 4);
            wire::put_varint(out, self.index);
            wire::put_varint(out, self.on_time_index);
        }
    }

    /// Reads what [`encode`](Self::encode) writes.
    #[inline(always)]
    pub fn decode(input: &mut &[u8]) -> Result<Self> {
        let [flags] = wire::array(input)?;
        let timing = match flags >> 2 & 3 {
            0 => Timing::Early,
            1 => Timing::OnTime,
            2 => Timing::Late,
            _ => Timing::Unknown,
        };
        let implied = |index| if timing == Timing::Early { -1 } else { index };
        let (index, on_time_index) = match flags >> 4 {
            0 => (0, implied(0)),
            1 => wire::varint(input).map(|index| (index, implied(index)))?,
            2 => (wire::varint(input)?, wire::varint(input)?),
            _ => return Err(DecodeError::Mismatch),
        };
        Ok(Self { is_first: flags & 1 == 1, is_last: flags & 2 == 2, timing, index, on_time_index })
    }
}
