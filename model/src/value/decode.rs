//! From bytes to values.

use super::{Context, Timer, Value};
use crate::coder::Coder;
use crate::pane::Pane;
use crate::schema::{FieldType, Schema};
use crate::time::EventTime;
use crate::window::WindowCoding;
use crate::wire::{self, DecodeError, Nulls, Result};

/// Elements can take no bytes, so the size of the input does not bound their number.
const MAX_ITEMS: usize = 1 << 24;

impl Value {
    /// Reads one value.
    pub fn decode(coder: &Coder, context: Context, input: &mut &[u8]) -> Result<Self> {
        let nested = |coder: &Coder, input: &mut &[u8]| Self::decode(coder, Context::Nested, input);
        let windows = |coder: &Coder, input: &mut &[u8]| Ok(list(input, |input| nested(coder, input))?.0);
        Ok(match coder {
            Coder::Bytes => Self::Bytes(byte_string(context, input)?),
            Coder::String => Self::String(String::from_utf8(byte_string(context, input)?).or(Err(DecodeError::Utf8))?),
            Coder::Opaque(..) if context == Context::Outer => Self::Bytes(byte_string(context, input)?),
            Coder::Opaque(..) => return Err(DecodeError::Mismatch),
            Coder::Bool => field(&FieldType::Bool, input)?,
            Coder::Varint => field(&FieldType::Int64, input)?,
            Coder::Double => field(&FieldType::Double, input)?,
            Coder::Kv(key, value) => {
                Self::Pair(nested(key, input)?.into(), Self::decode(value, context, input)?.into())
            }
            Coder::Iterable(element) | Coder::StateBackedIterable(element) => {
                let (items, rest) = list(input, |input| nested(element, input))?;
                Self::List(items, rest)
            }
            Coder::Nullable(value) if wire::bool(input)? => Self::decode(value, context, input)?,
            Coder::Nullable(_) => Self::Null,
            Coder::LengthPrefix(value) => Self::decode(value, Context::Outer, &mut wire::bytes(input)?)?,
            Coder::ShardedKey(key) => Self::Pair(nested(&Coder::Bytes, input)?.into(), nested(key, input)?.into()),
            Coder::GlobalWindow => Self::Window(WindowCoding::Global.decode(input)?),
            Coder::IntervalWindow => Self::Window(WindowCoding::Interval.decode(input)?),
            Coder::CustomWindow(window) => {
                EventTime::decode(input)?;
                nested(window, input)?
            }
            Coder::Windowed(value, window) => {
                let (time, windows, pane) = (EventTime::decode(input)?, windows(window, input)?, Pane::decode(input)?);
                Self::Windowed(Self::decode(value, context, input)?.into(), time, windows, pane)
            }
            Coder::ParamWindowed(value, window, header) => {
                let header = &mut &header[..];
                let (time, windows) = (EventTime::decode(header)?, windows(window, header)?);
                Self::Windowed(Self::decode(value, context, input)?.into(), time, windows, Pane::decode(header)?)
            }
            Coder::Timer(key, window) => {
                let (key, tag, windows) = (nested(key, input)?, wire::string(input)?.into(), windows(window, input)?);
                let set = match wire::bool(input)? {
                    true => None,
                    false => Some((EventTime::decode(input)?, EventTime::decode(input)?, Pane::decode(input)?)),
                };
                Self::Timer(Timer { key, tag, windows, set }.into())
            }
            Coder::Row(schema) => row(schema, input)?,
        })
    }
}

fn byte_string(context: Context, input: &mut &[u8]) -> Result<Vec<u8>> {
    match context {
        Context::Nested => wire::bytes(input).map(Vec::from),
        Context::Outer => Ok(std::mem::take(input).into()),
    }
}

fn list(input: &mut &[u8], element: impl Fn(&mut &[u8]) -> Result<Value>) -> Result<(Vec<Value>, Option<Vec<u8>>)> {
    let mut items = Vec::new();
    let rest = wire::iterable(input, |input| {
        items.push(element(input)?);
        if items.len() > MAX_ITEMS { Err(DecodeError::Mismatch) } else { Ok(()) }
    })?;
    Ok((items, rest.map(Vec::from)))
}

fn row(schema: &Schema, input: &mut &[u8]) -> Result<Value> {
    let nulls = Nulls::read(input)?;
    let fields = schema.fields().iter().enumerate().map(|(index, declared)| {
        let value = match &declared.kind {
            _ if nulls.contains(index) => Value::Null,
            FieldType::Nullable(present) => field(present, input)?,
            kind => field(kind, input)?,
        };
        Ok((declared.name.clone(), value))
    });
    fields.collect::<Result<_>>().map(Value::Row)
}

fn field(kind: &FieldType, input: &mut &[u8]) -> Result<Value> {
    Ok(match kind {
        FieldType::Byte => Value::Int(i8::from_be_bytes(wire::array(input)?).into()),
        FieldType::Int16 => Value::Int(i16::from_be_bytes(wire::array(input)?).into()),
        FieldType::Int32 => Value::Int((wire::varint(input)? as i32).into()),
        FieldType::Int64 => Value::Int(wire::varint(input)?),
        FieldType::Float => Value::Float(f32::from_be_bytes(wire::array(input)?).into()),
        FieldType::Double => Value::Float(f64::from_be_bytes(wire::array(input)?)),
        FieldType::String => Value::String(wire::string(input)?.into()),
        FieldType::Bool => Value::Bool(wire::bool(input)?),
        FieldType::Bytes => Value::Bytes(wire::bytes(input)?.into()),
        FieldType::Instant => Value::Int(EventTime::decode(input)?.millis()),
        FieldType::Decimal => {
            let scale = (wire::varint(input)? as i32).into();
            Value::Decimal(wire::bytes(input)?.into(), scale)
        }
        FieldType::Nullable(value) if wire::bool(input)? => field(value, input)?,
        FieldType::Nullable(_) => Value::Null,
        FieldType::Array(element) => Value::List(list(input, |input| field(element, input))?.0, None),
        FieldType::Map(key, value) => {
            let entry = |input: &mut &[u8]| Ok(Value::Pair(field(key, input)?.into(), field(value, input)?.into()));
            Value::List(list(input, entry)?.0, None)
        }
        FieldType::Row(schema) => row(schema, input)?,
    })
}
