//! From values to bytes.

use super::{Context, Value};
use crate::coder::Coder;
use crate::schema::{FieldType, Schema};
use crate::time::EventTime;
use crate::window::WindowCoding;
use crate::wire::{self, DecodeError, Nulls, Result};

impl Value {
    /// Writes this value, or fails if it is not of the coder's type.
    pub fn encode(&self, coder: &Coder, context: Context, out: &mut Vec<u8>) -> Result<()> {
        let all = |items: &[Self], coder: &Coder, out: &mut Vec<u8>| {
            list(items, out, |item, out| item.encode(coder, Context::Nested, out))
        };
        let byte_string = |bytes: &[u8], out: &mut Vec<u8>| match context {
            Context::Nested => wire::put_bytes(out, bytes),
            Context::Outer => out.extend_from_slice(bytes),
        };
        match (coder, self) {
            (Coder::Bytes, Self::Bytes(bytes)) => byte_string(bytes, out),
            (Coder::String, Self::String(text)) => byte_string(text.as_bytes(), out),
            (Coder::Opaque(..), Self::Bytes(bytes)) => out.extend_from_slice(bytes),
            (Coder::Bool, _) => field(&FieldType::Bool, self, out)?,
            (Coder::Varint, _) => field(&FieldType::Int64, self, out)?,
            (Coder::Double, _) => field(&FieldType::Double, self, out)?,
            (Coder::Kv(key_coder, value_coder), Self::Pair(key, value)) => {
                key.encode(key_coder, Context::Nested, out)?;
                value.encode(value_coder, context, out)?;
            }
            (Coder::Iterable(element) | Coder::StateBackedIterable(element), Self::List(items, None)) => {
                all(items, element, out)?;
            }
            (Coder::Nullable(_), Self::Null) => out.push(0),
            (Coder::Nullable(value), _) => {
                out.push(1);
                self.encode(value, context, out)?;
            }
            (Coder::LengthPrefix(value), _) => {
                let mut inner = Vec::new();
                self.encode(value, Context::Outer, &mut inner)?;
                wire::put_bytes(out, &inner);
            }
            (Coder::ShardedKey(key_coder), Self::Pair(shard, key)) => {
                shard.encode(&Coder::Bytes, Context::Nested, out)?;
                key.encode(key_coder, Context::Nested, out)?;
            }
            (Coder::GlobalWindow, Self::Window(_)) => {}
            (Coder::IntervalWindow, Self::Window(window)) => WindowCoding::Interval.encode(*window, out),
            (Coder::CustomWindow(inner), Self::Window(window)) => {
                window.last().encode(out);
                self.encode(inner, Context::Nested, out)?;
            }
            (Coder::Windowed(value_coder, window), Self::Windowed(value, time, windows, pane)) => {
                time.encode(out);
                all(windows, window, out)?;
                pane.encode(out);
                value.encode(value_coder, context, out)?;
            }
            (Coder::ParamWindowed(value_coder, ..), Self::Windowed(value, ..)) => {
                value.encode(value_coder, context, out)?
            }
            (Coder::Timer(key, window), Self::Timer(timer)) => {
                timer.key.encode(key, Context::Nested, out)?;
                wire::put_bytes(out, timer.tag.as_bytes());
                all(&timer.windows, window, out)?;
                out.push(timer.set.is_none().into());
                if let Some((fire, hold, pane)) = timer.set {
                    fire.encode(out);
                    hold.encode(out);
                    pane.encode(out);
                }
            }
            (Coder::Row(schema), _) => row(schema, self, out)?,
            _ => return Err(DecodeError::Mismatch),
        }
        Ok(())
    }
}

fn list(items: &[Value], out: &mut Vec<u8>, element: impl Fn(&Value, &mut Vec<u8>) -> Result<()>) -> Result<()> {
    wire::put_count(out, items.len());
    items.iter().try_for_each(|item| element(item, out))
}

fn row(schema: &Schema, row: &Value, out: &mut Vec<u8>) -> Result<()> {
    let values: Option<Vec<_>> = schema.fields().iter().map(|declared| row.field(&declared.name)).collect();
    let values = values.ok_or(DecodeError::Mismatch)?;
    Nulls::write(out, &values.iter().map(|value| **value == Value::Null).collect::<Vec<_>>());
    schema.fields().iter().zip(values).try_for_each(|(declared, value)| match (&declared.kind, value) {
        (FieldType::Nullable(_), Value::Null) => Ok(()),
        (FieldType::Nullable(present), _) => field(present, value, out),
        (kind, _) => field(kind, value, out),
    })
}

fn field(kind: &FieldType, value: &Value, out: &mut Vec<u8>) -> Result<()> {
    match (kind, value) {
        (FieldType::Byte, Value::Int(int)) => out.push(*int as u8),
        (FieldType::Int16, Value::Int(int)) => out.extend((*int as i16).to_be_bytes()),
        (FieldType::Int32, Value::Int(int)) => wire::put_varint(out, (*int as u32).into()),
        (FieldType::Int64, Value::Int(int)) => wire::put_varint(out, *int),
        (FieldType::Float, Value::Float(float)) => out.extend((*float as f32).to_be_bytes()),
        (FieldType::Double, Value::Float(float)) => out.extend(float.to_be_bytes()),
        (FieldType::String, Value::String(text)) => wire::put_bytes(out, text.as_bytes()),
        (FieldType::Bool, Value::Bool(flag)) => out.push((*flag).into()),
        (FieldType::Bytes, Value::Bytes(bytes)) => wire::put_bytes(out, bytes),
        (FieldType::Instant, Value::Int(millis)) => EventTime::from_millis(*millis).encode(out),
        (FieldType::Decimal, Value::Decimal(digits, scale)) => {
            wire::put_varint(out, (*scale as u32).into());
            wire::put_bytes(out, digits);
        }
        (FieldType::Nullable(_), Value::Null) => out.push(0),
        (FieldType::Nullable(present), _) => {
            out.push(1);
            field(present, value, out)?;
        }
        (FieldType::Array(element), Value::List(items, None)) => {
            list(items, out, |item, out| field(element, item, out))?
        }
        (FieldType::Map(key_kind, value_kind), Value::List(entries, None)) => list(entries, out, |entry, out| {
            let Value::Pair(key, value) = entry else { return Err(DecodeError::Mismatch) };
            field(key_kind, key, out)?;
            field(value_kind, value, out)
        })?,
        (FieldType::Row(schema), _) => row(schema, value, out)?,
        _ => return Err(DecodeError::Mismatch),
    }
    Ok(())
}
