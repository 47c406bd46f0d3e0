//! Event time.

use std::fmt;

use crate::wire::{self, Result};

/// An instant in the time of the data, in milliseconds since the Unix epoch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EventTime(i64);

impl EventTime {
    /// The earliest time, which elements have until they are given another.
    pub const MIN: Self = Self(-Self::MAX.0);
    /// The end of time. A watermark here means that no more data will come.
    pub const MAX: Self = Self(i64::MAX / 1000);
    /// The last instant of the global window, and so the latest time that an element can have.
    pub const END_OF_GLOBAL_WINDOW: Self = Self(Self::MAX.0 - 24 * 60 * 60 * 1000);

    /// The time `millis` after the Unix epoch.
    #[inline]
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    /// Milliseconds since the Unix epoch.
    #[inline]
    pub const fn millis(self) -> i64 {
        self.0
    }

    /// The time `millis` later.
    #[inline]
    pub const fn plus(self, millis: i64) -> Self {
        Self(self.0.saturating_add(millis))
    }

    /// Writes eight bytes that sort as the times do.
    #[inline(always)]
    pub fn encode(self, out: &mut Vec<u8>) {
        out.extend_from_slice(&(self.0 ^ i64::MIN).to_be_bytes());
    }

    /// Reads what [`encode`](Self::encode) writes.
    #[inline(always)]
    pub fn decode(input: &mut &[u8]) -> Result<Self> {
        Ok(Self(i64::from_be_bytes(wire::array(input)?) ^ i64::MIN))
    }
}

impl fmt::Display for EventTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
