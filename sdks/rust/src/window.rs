//! Ways to divide a collection in event time, for [`Collection::window`](crate::Collection::window).
//!
//! Lengths are whole milliseconds, and at least one. Each function here panics if one is not.

use std::time::Duration;

use fresnel_model::window::WindowFn;

/// A way to divide time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Windows(pub(crate) WindowFn);

#[track_caller]
fn millis(length: Duration) -> i64 {
    let whole = length.subsec_nanos().is_multiple_of(1_000_000);
    match i64::try_from(length.as_millis()) {
        Ok(millis @ 1..) if whole => millis,
        _ => panic!("the length of a window must be a positive whole number of milliseconds, not {length:?}"),
    }
}

/// One window for all time, which every collection begins in.
pub fn global() -> Windows {
    Windows(WindowFn::Global)
}

/// Windows of one size, end to end from the Unix epoch.
#[track_caller]
pub fn fixed(size: Duration) -> Windows {
    Windows(WindowFn::Fixed { size: millis(size), offset: 0 })
}

/// Windows of one size, a new one starting every `period`. An element is in each that covers it.
#[track_caller]
pub fn sliding(size: Duration, period: Duration) -> Windows {
    Windows(WindowFn::Sliding { size: millis(size), period: millis(period), offset: 0 })
}

/// For each key, runs of elements that are less than `gap` apart. They are merged by the next grouping.
#[track_caller]
pub fn sessions(gap: Duration) -> Windows {
    Windows(WindowFn::Sessions { gap: millis(gap) })
}

impl Windows {
    /// Shifts fixed or sliding windows later, for days that begin in another time zone, say.
    #[track_caller]
    pub fn offset(mut self, shift: Duration) -> Self {
        match &mut self.0 {
            WindowFn::Fixed { offset, .. } | WindowFn::Sliding { offset, .. } => {
                *offset = if shift.is_zero() { 0 } else { millis(shift) };
            }
            _ => panic!("only fixed and sliding windows have an offset"),
        }
        self
    }
}
