//! Windows, and the functions that put elements in them.

use crate::time::EventTime;
use crate::wire::{self, Result};

/// A span of event time. Windows sort by their start.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Window {
    /// Its first instant.
    pub start: EventTime,
    /// The first instant after it.
    pub end: EventTime,
}

impl Window {
    /// The window that holds all time.
    pub const GLOBAL: Self = Self { start: EventTime::MIN, end: EventTime::END_OF_GLOBAL_WINDOW.plus(1) };

    /// Its last instant.
    #[inline]
    pub const fn last(self) -> EventTime {
        self.end.plus(-1)
    }

    /// Grows to cover `later`, which starts no earlier, if they overlap. Windows that only touch stay apart.
    #[inline]
    pub fn absorb(&mut self, later: Self) -> bool {
        let overlaps = later.start < self.end;
        if overlaps {
            self.end = self.end.max(later.end);
        }
        overlaps
    }
}

/// How a collection's windows are encoded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WindowCoding {
    /// As no bytes at all.
    Global,
    /// As an end and a length.
    Interval,
    /// As a last instant, then a length and bytes that only an SDK understands. Only the end of these is known.
    Opaque,
}

impl WindowCoding {
    /// Writes a window that is not opaque.
    #[inline(always)]
    pub fn encode(self, window: Window, out: &mut Vec<u8>) {
        if self == Self::Interval {
            window.end.encode(out);
            wire::put_varint(out, window.end.millis().wrapping_sub(window.start.millis()));
        }
    }

    /// Reads a window.
    #[inline(always)]
    pub fn decode(self, input: &mut &[u8]) -> Result<Window> {
        match self {
            Self::Global => Ok(Window::GLOBAL),
            Self::Interval => {
                let end = EventTime::decode(input)?;
                Ok(Window { start: EventTime::from_millis(end.millis().wrapping_sub(wire::varint(input)?)), end })
            }
            Self::Opaque => {
                let last = EventTime::decode(input)?;
                wire::bytes(input).map(|_| Window { start: EventTime::MIN, end: last.plus(1) })
            }
        }
    }

    /// Reads a window, and returns its bytes.
    #[inline(always)]
    pub fn take<'a>(self, input: &mut &'a [u8]) -> Result<&'a [u8]> {
        wire::span(input, |input| self.decode(input).map(drop))
    }

    /// An encoded window as an SDK spells it in a state request, which is without what was added for the runner.
    pub fn in_state_key(self, mut window: &[u8]) -> Result<&[u8]> {
        match self {
            Self::Opaque => EventTime::decode(&mut window).and_then(|_| wire::bytes(&mut window)),
            Self::Global | Self::Interval => Ok(window),
        }
    }
}

/// A window function. Lengths are in milliseconds and are positive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WindowFn {
    /// One window for everything.
    Global,
    /// Windows that tile time.
    Fixed {
        /// The length of each.
        size: i64,
        /// A time at which one starts.
        offset: i64,
    },
    /// Windows that overlap, or leave gaps.
    Sliding {
        /// The length of each.
        size: i64,
        /// The time from one start to the next.
        period: i64,
        /// A time at which one starts.
        offset: i64,
    },
    /// Bursts of activity of each key.
    Sessions {
        /// The silence that ends one.
        gap: i64,
    },
    /// One that only its SDK can run. Here it assigns and maps nothing.
    Foreign(WindowCoding),
}

impl WindowFn {
    /// Calls `each` with every window of an element at `time`, latest first.
    #[inline]
    pub fn assign(self, time: EventTime, mut each: impl FnMut(Window)) {
        let (mut start, size, period) = match self {
            Self::Foreign(_) => return,
            Self::Global => return each(Window::GLOBAL),
            Self::Sessions { gap } => return each(Window { start: time, end: time.plus(gap) }),
            Self::Fixed { size, offset } => (latest_start(time, size, offset), size, size),
            Self::Sliding { size, period, offset } => (latest_start(time, period, offset), size, period),
        };
        while start.plus(size) > time {
            each(Window { start, end: start.plus(size) });
            start = start.plus(-period);
        }
    }

    /// The window of a side input with this function that an element in `main` reads: the earliest that ends no
    /// sooner. Sessions have none, and neither do bounded windows for the global one.
    pub fn side_window(self, main: Window) -> Option<Window> {
        let (size, period, offset) = match self {
            Self::Global => return Some(Window::GLOBAL),
            Self::Sessions { .. } | Self::Foreign(_) => return None,
            _ if main == Window::GLOBAL => return None,
            Self::Fixed { size, offset } => (size, size, offset),
            Self::Sliding { size, period, offset } => (size, period, offset),
        };
        let start = latest_start(main.last().plus(-size), period, offset).plus(period);
        Some(Window { start, end: start.plus(size) })
    }

    /// How its windows are encoded.
    pub fn coding(self) -> WindowCoding {
        match self {
            Self::Global => WindowCoding::Global,
            Self::Foreign(coding) => coding,
            Self::Fixed { .. } | Self::Sliding { .. } | Self::Sessions { .. } => WindowCoding::Interval,
        }
    }
}

#[inline]
fn latest_start(time: EventTime, period: i64, offset: i64) -> EventTime {
    time.plus(-time.millis().saturating_sub(offset).rem_euclid(period))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window(start: i64, end: i64) -> Window {
        Window { start: EventTime::from_millis(start), end: EventTime::from_millis(end) }
    }

    fn assigned(function: WindowFn, time: i64) -> Vec<Window> {
        let mut windows = Vec::new();
        function.assign(EventTime::from_millis(time), |window| windows.push(window));
        windows
    }

    #[test]
    fn fixed_windows_round_down_before_the_epoch_too() {
        let function = WindowFn::Fixed { size: 10, offset: 3 };
        assert_eq!(assigned(function, 13), [window(13, 23)]);
        assert_eq!(assigned(function, 12), [window(3, 13)]);
        assert_eq!(assigned(function, -8), [window(-17, -7)]);
    }

    #[test]
    fn sliding_windows_overlap_or_leave_gaps() {
        let overlapping = WindowFn::Sliding { size: 10, period: 4, offset: 0 };
        assert_eq!(assigned(overlapping, 9), [window(8, 18), window(4, 14), window(0, 10)]);
        assert_eq!(assigned(overlapping, 10), [window(8, 18), window(4, 14)]);
        assert_eq!(assigned(WindowFn::Sliding { size: 2, period: 10, offset: 0 }, 5), []);
    }

    #[test]
    fn windows_that_only_touch_do_not_merge() {
        let mut session = window(0, 10);
        assert!(session.absorb(window(9, 19)));
        assert!(!session.absorb(window(19, 29)));
        assert_eq!(session, window(0, 19));
    }

    #[test]
    fn a_side_input_is_read_in_the_earliest_window_that_ends_no_sooner() {
        let main = window(10, 20);
        assert_eq!(WindowFn::Fixed { size: 100, offset: 0 }.side_window(main), Some(window(0, 100)));
        assert_eq!(WindowFn::Fixed { size: 5, offset: 0 }.side_window(main), Some(window(15, 20)));
        assert_eq!(WindowFn::Sliding { size: 30, period: 10, offset: 0 }.side_window(main), Some(window(-10, 20)));
        assert_eq!(WindowFn::Fixed { size: 5, offset: 0 }.side_window(Window::GLOBAL), None);
    }
}
