//! A collection's windowing strategy.

use fresnel_proto::pipeline as pb;
use fresnel_proto::prost::Message;
use fresnel_proto::prost_types::{Duration, Timestamp};
use fresnel_proto::urn::window_fn;

use crate::coder::{Coder, Coders};
use crate::time::EventTime;
use crate::window::{Window, WindowFn};
use crate::{GraphError, decode_payload};

/// Which timestamp a group gets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OutputTime {
    /// The last instant of its window.
    EndOfWindow,
    /// That of its earliest element.
    Earliest,
    /// That of its latest element.
    Latest,
}

impl OutputTime {
    /// The timestamp of a group in `window` whose elements have these `times`.
    pub fn of(self, window: Window, times: impl Iterator<Item = EventTime>) -> EventTime {
        let chosen = match self {
            Self::EndOfWindow => None,
            Self::Earliest => times.min(),
            Self::Latest => times.max(),
        };
        chosen.unwrap_or(window.last())
    }
}

/// How a collection is divided in time. Each window fires once, when its input has ended, which any trigger allows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Windowing {
    /// What assigned the windows.
    pub function: WindowFn,
    /// Whether the next grouping merges overlapping windows.
    pub merges: bool,
    /// Which timestamp a group gets.
    pub output_time: OutputTime,
}

impl Windowing {
    /// The windowing that `function` gives.
    pub const fn new(function: WindowFn) -> Self {
        Self { function, merges: matches!(function, WindowFn::Sessions { .. }), output_time: OutputTime::EndOfWindow }
    }

    /// Checks a strategy, whose window coder is among `coders`.
    pub fn from_proto(strategy: &pb::WindowingStrategy, coders: &Coders) -> Result<Self, GraphError> {
        use pb::merge_status::Enum as Merge;
        let spec = strategy.window_fn.as_ref().ok_or_else(|| GraphError("it has no window function".into()))?;
        let coding = Coder::from_proto(&strategy.window_coder_id, coders)?.window_coding();
        let function = function_from_proto(spec)?.unwrap_or(WindowFn::Foreign(coding));
        if coding != function.coding() {
            let coder = &strategy.window_coder_id;
            return Err(GraphError(format!("the coder {coder:?} does not encode the window function's windows")));
        }
        Ok(Self {
            function,
            merges: match function {
                WindowFn::Sessions { .. } => strategy.merge_status() != Merge::AlreadyMerged,
                WindowFn::Foreign(_) => strategy.merge_status() == Merge::NeedsMerge,
                _ => false,
            },
            output_time: match strategy.output_time() {
                pb::output_time::Enum::EarliestInPane => OutputTime::Earliest,
                pb::output_time::Enum::LatestInPane => OutputTime::Latest,
                pb::output_time::Enum::EndOfWindow | pb::output_time::Enum::Unspecified => OutputTime::EndOfWindow,
            },
        })
    }

    /// The strategy, given the id of its window coder.
    pub fn to_proto(self, window_coder_id: String) -> pb::WindowingStrategy {
        use pb::merge_status::Enum as Merge;
        let merge_status = match self.function {
            WindowFn::Sessions { .. } if self.merges => Merge::NeedsMerge,
            WindowFn::Sessions { .. } => Merge::AlreadyMerged,
            _ => Merge::NonMerging,
        };
        let output_time = match self.output_time {
            OutputTime::EndOfWindow => pb::output_time::Enum::EndOfWindow,
            OutputTime::Earliest => pb::output_time::Enum::EarliestInPane,
            OutputTime::Latest => pb::output_time::Enum::LatestInPane,
        };
        pb::WindowingStrategy {
            window_fn: Some(function_to_proto(self.function)),
            merge_status: merge_status.into(),
            window_coder_id,
            trigger: Some(pb::Trigger { trigger: Some(pb::trigger::Trigger::Default(Default::default())) }),
            accumulation_mode: pb::accumulation_mode::Enum::Discarding.into(),
            output_time: output_time.into(),
            closing_behavior: pb::closing_behavior::Enum::EmitIfNonempty.into(),
            on_time_behavior: pb::on_time_behavior::Enum::FireIfNonempty.into(),
            assigns_to_one_window: !matches!(self.function, WindowFn::Sliding { .. }),
            ..Default::default()
        }
    }
}

/// `None` if the function is not a standard one.
fn function_from_proto(spec: &pb::FunctionSpec) -> Result<Option<WindowFn>, GraphError> {
    let millis = |seconds: i64, nanos: i32| seconds.saturating_mul(1000).saturating_add((nanos / 1_000_000).into());
    let offset = |time: Option<Timestamp>| time.map_or(0, |time| millis(time.seconds, time.nanos));
    // Python's lengths may be finer than a millisecond. Its SDK assigns the windows, so rounding here changes none.
    let length = |length: Option<Duration>| match length {
        Some(Duration { seconds, nanos }) if (seconds, nanos) > (0, 0) => Ok(millis(seconds, nanos).max(1)),
        _ => Err(GraphError("the length of a window must be positive".into())),
    };
    Ok(Some(match spec.urn.as_str() {
        window_fn::GLOBAL => WindowFn::Global,
        window_fn::FIXED => {
            let payload: pb::FixedWindowsPayload = decode_payload(&spec.payload, &spec.urn)?;
            WindowFn::Fixed { size: length(payload.size)?, offset: offset(payload.offset) }
        }
        window_fn::SLIDING => {
            let payload: pb::SlidingWindowsPayload = decode_payload(&spec.payload, &spec.urn)?;
            let (size, period) = (length(payload.size)?, length(payload.period)?);
            WindowFn::Sliding { size, period, offset: offset(payload.offset) }
        }
        window_fn::SESSIONS => {
            let payload: pb::SessionWindowsPayload = decode_payload(&spec.payload, &spec.urn)?;
            WindowFn::Sessions { gap: length(payload.gap_size)? }
        }
        _ => return Ok(None),
    }))
}

fn function_to_proto(function: WindowFn) -> pb::FunctionSpec {
    let parts = |millis: i64| (millis.div_euclid(1000), millis.rem_euclid(1000) as i32 * 1_000_000);
    let length = |millis| Some(parts(millis)).map(|(seconds, nanos)| Duration { seconds, nanos });
    let time = |millis| Some(parts(millis)).map(|(seconds, nanos)| Timestamp { seconds, nanos });
    let (urn, payload) = match function {
        WindowFn::Foreign(_) => return pb::FunctionSpec::default(),
        WindowFn::Global => (window_fn::GLOBAL, Vec::new()),
        WindowFn::Fixed { size, offset } => {
            (window_fn::FIXED, pb::FixedWindowsPayload { size: length(size), offset: time(offset) }.encode_to_vec())
        }
        WindowFn::Sliding { size, period, offset } => {
            let payload =
                pb::SlidingWindowsPayload { size: length(size), period: length(period), offset: time(offset) };
            (window_fn::SLIDING, payload.encode_to_vec())
        }
        WindowFn::Sessions { gap } => {
            (window_fn::SESSIONS, pb::SessionWindowsPayload { gap_size: length(gap) }.encode_to_vec())
        }
    };
    pb::FunctionSpec { urn: urn.into(), payload }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn round_trip(windowing: Windowing) -> Result<Windowing, GraphError> {
        let mut coders = Coders::new();
        let strategy = windowing.to_proto(Coder::from(windowing.function.coding()).intern(&mut coders));
        Windowing::from_proto(&strategy, &coders)
    }

    #[test]
    fn strategies_survive_the_protocol() {
        let sessions = Windowing::new(WindowFn::Sessions { gap: 60_001 });
        for windowing in [
            Windowing::new(WindowFn::Global),
            Windowing::new(WindowFn::Fixed { size: 1500, offset: -250 }),
            Windowing::new(WindowFn::Sliding { size: 1000, period: 1, offset: 7 }),
            sessions,
            Windowing { merges: false, output_time: OutputTime::Latest, ..sessions },
        ] {
            assert_eq!(round_trip(windowing), Ok(windowing));
        }
    }

    #[test]
    fn an_empty_window_is_refused() {
        assert!(round_trip(Windowing::new(WindowFn::Fixed { size: 0, offset: 0 })).unwrap_err().0.contains("positive"));
    }
}
