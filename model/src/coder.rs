//! Beam's standard coders, as trees.

use std::collections::BTreeMap;

use fresnel_proto::pipeline as pb;
use fresnel_proto::prost::Message;
use fresnel_proto::urn::coder as urn;

use crate::schema::Schema;
use crate::window::WindowCoding;
use crate::{GraphError, decode_payload};

/// A graph's coders by id.
pub type Coders = BTreeMap<String, pb::Coder>;

/// Ids are shared, so a small table can describe a vast or endless tree.
const MAX_PARTS: usize = 10_000;
const MAX_DEPTH: usize = 100;

/// How the elements of a collection are encoded.
#[derive(Debug, Clone, PartialEq)]
pub enum Coder {
    /// A byte string.
    Bytes,
    /// UTF-8 text.
    String,
    /// One byte, 0 or 1.
    Bool,
    /// A 64-bit integer.
    Varint,
    /// A 64-bit float.
    Double,
    /// A key and a value.
    Kv(Box<Coder>, Box<Coder>),
    /// A sequence.
    Iterable(Box<Coder>),
    /// A sequence that may end in a token for the rest.
    StateBackedIterable(Box<Coder>),
    /// A value that may be absent.
    Nullable(Box<Coder>),
    /// A value after its length, so that it can be skipped without being understood.
    LengthPrefix(Box<Coder>),
    /// A key with a shard id.
    ShardedKey(Box<Coder>),
    /// The global window.
    GlobalWindow,
    /// A window with a start and an end.
    IntervalWindow,
    /// Any window, after its last instant.
    CustomWindow(Box<Coder>),
    /// A value, then its window coder.
    Windowed(Box<Coder>, Box<Coder>),
    /// A value, then its window coder, then the encoded header that all elements share.
    ParamWindowed(Box<Coder>, Box<Coder>, Vec<u8>),
    /// A timer's key, then its window coder.
    Timer(Box<Coder>, Box<Coder>),
    /// A row with a schema.
    Row(Schema),
    /// A coder that only its SDK understands.
    Opaque(pb::FunctionSpec, Vec<Coder>),
}

impl Coder {
    /// A pair.
    pub fn kv(key: Self, value: Self) -> Self {
        Self::Kv(key.into(), value.into())
    }

    /// This coder, behind a timestamp, windows and a pane.
    pub fn windowed(self, window: impl Into<Self>) -> Self {
        Self::Windowed(self.into(), window.into().into())
    }

    /// The value coder and window coding of a windowed coder.
    pub fn unwindowed(&self) -> Result<(&Self, WindowCoding), GraphError> {
        match self {
            Self::Windowed(value, window) => Ok((value, window.window_coding())),
            _ => Err(GraphError("a port's coder must be a windowed value".into())),
        }
    }

    /// The coding of this window coder's [wire form](Self::window_on_wire).
    pub fn window_coding(&self) -> WindowCoding {
        match self {
            Self::GlobalWindow => WindowCoding::Global,
            Self::IntervalWindow => WindowCoding::Interval,
            _ => WindowCoding::Opaque,
        }
    }

    /// The coder that windows have on a channel: this one, or one that shows where an unknown window ends.
    pub fn window_on_wire(&self) -> Self {
        match self {
            Self::GlobalWindow | Self::IntervalWindow => self.clone(),
            Self::CustomWindow(window) if matches!(**window, Self::LengthPrefix(_)) => self.clone(),
            _ => Self::CustomWindow(Self::LengthPrefix(self.clone().into()).into()),
        }
    }

    /// The coder that elements have on a channel: this one, with a length before each part that a worker cannot walk.
    pub fn on_wire(&self) -> Self {
        let wire = |part: &Self| Box::new(part.on_wire());
        match self {
            Self::Kv(key, value) => Self::Kv(wire(key), wire(value)),
            Self::Iterable(element) => Self::Iterable(wire(element)),
            Self::StateBackedIterable(element) => Self::StateBackedIterable(wire(element)),
            Self::Nullable(value) => Self::Nullable(wire(value)),
            Self::ShardedKey(key) => Self::ShardedKey(wire(key)),
            Self::Bytes
            | Self::String
            | Self::Bool
            | Self::Varint
            | Self::Double
            | Self::LengthPrefix(_)
            | Self::GlobalWindow
            | Self::IntervalWindow => self.clone(),
            Self::CustomWindow(_)
            | Self::Windowed(..)
            | Self::ParamWindowed(..)
            | Self::Timer(..)
            | Self::Row(_)
            | Self::Opaque(..) => Self::LengthPrefix(self.clone().into()),
        }
    }

    /// Looks up a coder and all its components.
    pub fn from_proto(id: &str, coders: &Coders) -> Result<Self, GraphError> {
        Self::resolve(id, coders, 0, &mut 0)
    }

    fn resolve(id: &str, coders: &Coders, depth: usize, seen: &mut usize) -> Result<Self, GraphError> {
        *seen += 1;
        if depth > MAX_DEPTH || *seen > MAX_PARTS {
            return Err(GraphError(format!(
                "the coder {id:?} contains itself, or has more than {MAX_DEPTH} levels or {MAX_PARTS} parts"
            )));
        }
        let coder = coders.get(id).ok_or_else(|| GraphError(format!("the coder {id:?} is missing")))?;
        let spec = coder.spec.as_ref().ok_or_else(|| GraphError(format!("the coder {id:?} has no URN")))?;
        let parts = coder.component_coder_ids.iter().map(|id| Self::resolve(id, coders, depth + 1, seen));
        let mut parts = parts.collect::<Result<Vec<_>, _>>()?.into_iter();
        let mut part = || {
            let lacking = || GraphError(format!("the coder {id:?} ({}) has too few components", spec.urn));
            parts.next().map(Box::new).ok_or_else(lacking)
        };
        Ok(match spec.urn.as_str() {
            urn::BYTES => Self::Bytes,
            urn::STRING => Self::String,
            urn::BOOL => Self::Bool,
            urn::VARINT => Self::Varint,
            urn::DOUBLE => Self::Double,
            urn::KV => Self::Kv(part()?, part()?),
            urn::ITERABLE => Self::Iterable(part()?),
            urn::STATE_BACKED_ITERABLE => Self::StateBackedIterable(part()?),
            urn::NULLABLE => Self::Nullable(part()?),
            urn::LENGTH_PREFIX => Self::LengthPrefix(part()?),
            urn::SHARDED_KEY => Self::ShardedKey(part()?),
            urn::GLOBAL_WINDOW => Self::GlobalWindow,
            urn::INTERVAL_WINDOW => Self::IntervalWindow,
            urn::CUSTOM_WINDOW => Self::CustomWindow(part()?),
            urn::WINDOWED_VALUE => Self::Windowed(part()?, part()?),
            urn::PARAM_WINDOWED_VALUE => Self::ParamWindowed(part()?, part()?, spec.payload.clone()),
            urn::TIMER => Self::Timer(part()?, part()?),
            urn::ROW => Self::Row(Schema::from_proto(decode_payload(&spec.payload, "a row coder")?)?),
            _ => Self::Opaque(spec.clone(), parts.collect()),
        })
    }

    /// Adds this coder to a table, reusing equal entries, and returns its id.
    pub fn intern(&self, coders: &mut Coders) -> String {
        let plain = |urn: &str| pb::FunctionSpec { urn: urn.into(), payload: Vec::new() };
        let (spec, parts): (_, Vec<&Self>) = match self {
            Self::Bytes => (plain(urn::BYTES), vec![]),
            Self::String => (plain(urn::STRING), vec![]),
            Self::Bool => (plain(urn::BOOL), vec![]),
            Self::Varint => (plain(urn::VARINT), vec![]),
            Self::Double => (plain(urn::DOUBLE), vec![]),
            Self::Kv(key, value) => (plain(urn::KV), vec![key, value]),
            Self::Iterable(element) => (plain(urn::ITERABLE), vec![element]),
            Self::StateBackedIterable(element) => (plain(urn::STATE_BACKED_ITERABLE), vec![element]),
            Self::Nullable(value) => (plain(urn::NULLABLE), vec![value]),
            Self::LengthPrefix(value) => (plain(urn::LENGTH_PREFIX), vec![value]),
            Self::ShardedKey(key) => (plain(urn::SHARDED_KEY), vec![key]),
            Self::GlobalWindow => (plain(urn::GLOBAL_WINDOW), vec![]),
            Self::IntervalWindow => (plain(urn::INTERVAL_WINDOW), vec![]),
            Self::CustomWindow(window) => (plain(urn::CUSTOM_WINDOW), vec![window]),
            Self::Windowed(value, window) => (plain(urn::WINDOWED_VALUE), vec![value, window]),
            Self::ParamWindowed(value, window, header) => {
                (pb::FunctionSpec { payload: header.clone(), ..plain(urn::PARAM_WINDOWED_VALUE) }, vec![value, window])
            }
            Self::Timer(key, window) => (plain(urn::TIMER), vec![key, window]),
            Self::Row(schema) => {
                (pb::FunctionSpec { payload: schema.proto().encode_to_vec(), ..plain(urn::ROW) }, vec![])
            }
            Self::Opaque(spec, parts) => (spec.clone(), parts.iter().collect()),
        };
        let component_coder_ids = parts.into_iter().map(|part| part.intern(coders)).collect();
        let coder = pb::Coder { spec: Some(spec), component_coder_ids };
        if let Some((id, _)) = coders.iter().find(|(_, known)| **known == coder) {
            return id.clone();
        }
        let mut id = format!("coder{}", coders.len());
        while coders.contains_key(&id) {
            id.push('_');
        }
        coders.insert(id.clone(), coder);
        id
    }
}

impl From<WindowCoding> for Coder {
    fn from(coding: WindowCoding) -> Self {
        match coding {
            WindowCoding::Global => Self::GlobalWindow,
            WindowCoding::Interval => Self::IntervalWindow,
            WindowCoding::Opaque => Self::Bytes.window_on_wire(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unknown_parts_gain_a_length() {
        let pickle = Coder::Opaque(pb::FunctionSpec { urn: "pickle".into(), payload: vec![1] }, vec![Coder::Bytes]);
        let coder = Coder::kv(Coder::String, Coder::Iterable(pickle.clone().into()));
        let wire = Coder::kv(Coder::String, Coder::Iterable(Coder::LengthPrefix(pickle.into()).into()));
        assert_eq!(coder.on_wire(), wire);
        assert_eq!(wire.on_wire(), wire);

        let mut coders = Coders::new();
        let id = wire.intern(&mut coders);
        assert_eq!(Coder::from_proto(&id, &coders), Ok(wire));
    }

    #[test]
    fn a_coder_that_contains_itself_is_refused() {
        let spec = Some(pb::FunctionSpec { urn: urn::KV.into(), payload: vec![] });
        let coders = Coders::from([("a".into(), pb::Coder { spec, component_coder_ids: vec!["a".into(); 2] })]);
        assert!(Coder::from_proto("a", &coders).unwrap_err().0.contains("contains itself"));
    }
}
