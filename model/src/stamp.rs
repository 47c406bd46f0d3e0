//! What precedes each element on a channel: its timestamp, windows and pane.

use crate::pane::Pane;
use crate::time::EventTime;
use crate::window::{Window, WindowCoding};
use crate::wire::{self, DecodeError, Result};

/// An element's place in time, in one window.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    /// When it happened.
    pub time: EventTime,
    /// The window that it is in.
    pub window: Window,
    /// The firing that it came from.
    pub pane: Pane,
}

impl Stamp {
    /// The stamp of an impulse, and of all that derives from it until a step assigns another.
    pub const INITIAL: Self = Self { time: EventTime::MIN, window: Window::GLOBAL, pane: Pane::NO_FIRING };

    /// Writes the header of a windowed value.
    #[inline(always)]
    pub fn encode(&self, coding: WindowCoding, out: &mut Vec<u8>) {
        self.time.encode(out);
        wire::put_count(out, 1);
        coding.encode(self.window, out);
        self.pane.encode(out);
    }
}

/// The header of a windowed value, which may stand for the same value in several windows. Yields a stamp for each.
#[derive(Debug, Clone, Copy)]
pub struct Stamps<'a> {
    next: Stamp,
    left: u32,
    coding: WindowCoding,
    later_windows: &'a [u8],
}

impl<'a> Stamps<'a> {
    /// Reads a header, leaving `input` at the value.
    #[inline(always)]
    pub fn read(coding: WindowCoding, input: &mut &'a [u8]) -> Result<Self> {
        let time = EventTime::decode(input)?;
        let left = u32::try_from(i32::from_be_bytes(wire::array(input)?)).map_err(|_| DecodeError::Mismatch)?;
        let window = if left == 0 { Window::GLOBAL } else { coding.decode(input)? };
        let later_windows = *input;
        if left > 1 {
            if coding == WindowCoding::Global {
                return Err(DecodeError::Mismatch);
            }
            (1..left).try_for_each(|_| coding.decode(input).map(drop))?;
        }
        Ok(Self { next: Stamp { time, window, pane: Pane::decode(input)? }, left, coding, later_windows })
    }
}

impl Iterator for Stamps<'_> {
    type Item = Stamp;

    #[inline(always)]
    fn next(&mut self) -> Option<Stamp> {
        self.left = self.left.checked_sub(1)?;
        let stamp = self.next;
        if self.left > 0 {
            // `read` has been over these bytes, so they decode.
            self.next.window = self.coding.decode(&mut self.later_windows).ok()?;
        }
        Some(stamp)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left as usize, Some(self.left as usize))
    }
}

impl ExactSizeIterator for Stamps<'_> {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_yields_a_stamp_for_each_window() {
        let time = EventTime::from_millis(5);
        let windows = [0, 2, 4].map(|start| Window { start: EventTime::from_millis(start), end: time.plus(start + 1) });
        let mut bytes = Vec::new();
        time.encode(&mut bytes);
        wire::put_count(&mut bytes, 3);
        windows.iter().for_each(|&window| WindowCoding::Interval.encode(window, &mut bytes));
        Pane::ONLY.encode(&mut bytes);
        bytes.push(42);

        let mut input = &bytes[..];
        let stamps: Vec<_> = Stamps::read(WindowCoding::Interval, &mut input).unwrap().collect();
        assert_eq!(stamps, windows.map(|window| Stamp { time, window, pane: Pane::ONLY }));
        assert_eq!(input, [42]);
    }
}
