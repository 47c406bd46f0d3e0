//! Elements of any coder, decoded without a Rust type: for configuration rows, and for showing elements to people.
//!
//! This allocates freely, so nothing on the data path uses it.

mod decode;
mod encode;

use std::fmt;

use crate::pane::Pane;
use crate::time::EventTime;
use crate::window::Window;

/// Whether an encoding must show where it ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Context {
    /// More may follow, as in a batch.
    Nested,
    /// It runs to the end of the input, so a final string has no length.
    Outer,
}

/// A decoded element.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// An absent value.
    Null,
    /// True or false.
    Bool(bool),
    /// An integer of any width.
    Int(i64),
    /// A float of either width.
    Float(f64),
    /// Text.
    String(String),
    /// A byte string, or the bytes of an opaque coder.
    Bytes(Vec<u8>),
    /// A big-endian two's complement integer, and how many of its digits follow the point.
    Decimal(Vec<u8>, i64),
    /// A key and a value, or a shard id and a key.
    Pair(Box<Value>, Box<Value>),
    /// A sequence, and the token of the rest if it continues in state. A map is a sequence of pairs.
    List(Vec<Value>, Option<Vec<u8>>),
    /// Named fields.
    Row(Vec<(String, Value)>),
    /// A window.
    Window(Window),
    /// A value with its timestamp, windows and pane.
    Windowed(Box<Value>, EventTime, Vec<Value>, Pane),
    /// A timer being set or cleared.
    Timer(Box<Timer>),
}

/// A change to a timer.
#[derive(Debug, Clone, PartialEq)]
pub struct Timer {
    /// The user's key.
    pub key: Value,
    /// Tells timers of one family apart.
    pub tag: String,
    /// The windows that it is set in.
    pub windows: Vec<Value>,
    /// Its firing time, hold and pane, unless it is being cleared.
    pub set: Option<(EventTime, EventTime, Pane)>,
}

impl Value {
    /// A row's field.
    pub fn field(&self, name: &str) -> Option<&Self> {
        let Self::Row(fields) = self else { return None };
        fields.iter().find(|(field, _)| field == name).map(|(_, value)| value)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |index: usize| if index == 0 { "" } else { ", " };
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::String(text) => write!(f, "{text:?}"),
            Self::Bytes(bytes) => write!(f, "b\"{}\"", bytes.escape_ascii()),
            Self::Decimal(digits, scale) if digits.len() <= 16 => {
                let sign = if digits.first().is_some_and(|byte| *byte >= 0x80) { -1 } else { 0 };
                let unscaled = digits.iter().fold(sign, |value: i128, &byte| value << 8 | i128::from(byte));
                write!(f, "{unscaled}e{}", scale.saturating_neg())
            }
            Self::Decimal(digits, _) => write!(f, "<a decimal of {} bytes>", digits.len()),
            Self::Pair(key, value) => write!(f, "({key}, {value})"),
            Self::List(items, rest) => {
                f.write_str("[")?;
                items.iter().enumerate().try_for_each(|(index, item)| write!(f, "{}{item}", comma(index)))?;
                if rest.is_some() {
                    write!(f, "{}...", comma(items.len()))?;
                }
                f.write_str("]")
            }
            Self::Row(fields) => {
                f.write_str("{")?;
                for (index, (name, value)) in fields.iter().enumerate() {
                    write!(f, "{}{name}: {value}", comma(index))?;
                }
                f.write_str("}")
            }
            Self::Window(Window::GLOBAL) => f.write_str("global"),
            Self::Window(window) => write!(f, "[{}, {})", window.start, window.end),
            Self::Windowed(value, time, ..) => write!(f, "{value} at {time}"),
            Self::Timer(timer) => write!(f, "timer {:?} of {}", timer.tag, timer.key),
        }
    }
}
