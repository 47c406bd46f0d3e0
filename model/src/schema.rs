//! The schemas of rows.

use std::sync::Arc;

use fresnel_proto::pipeline as pb;
use fresnel_proto::pipeline::field_type::TypeInfo;
use fresnel_proto::prost::Message;

use crate::GraphError;

// The logical types whose encoding is not that of their representation.
const MILLIS_INSTANT: &str = "beam:logical_type:millis_instant:v1";
const DECIMAL: &str = "beam:logical_type:decimal:v1";

/// The named and typed fields of a row.
#[derive(Debug, Clone, PartialEq)]
pub struct Schema(Arc<Parts>);

#[derive(Debug, PartialEq)]
struct Parts {
    fields: Vec<Field>,
    /// Kept whole, since it passes through to SDKs with options and logical types that mean nothing here.
    proto: pb::Schema,
}

/// One field of a row.
#[derive(Debug, Clone, PartialEq)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its type.
    pub kind: FieldType,
}

/// The type of a field. A logical type appears as the type that it is encoded as.
#[derive(Debug, Clone, PartialEq)]
pub enum FieldType {
    /// An 8-bit integer.
    Byte,
    /// A 16-bit integer.
    Int16,
    /// A 32-bit integer.
    Int32,
    /// A 64-bit integer.
    Int64,
    /// A 32-bit float.
    Float,
    /// A 64-bit float.
    Double,
    /// UTF-8 text.
    String,
    /// True or false.
    Bool,
    /// A byte string.
    Bytes,
    /// Milliseconds since the Unix epoch.
    Instant,
    /// A decimal number of any precision.
    Decimal,
    /// A value that may be absent.
    Nullable(Box<FieldType>),
    /// A sequence.
    Array(Box<FieldType>),
    /// Keys and values.
    Map(Box<FieldType>, Box<FieldType>),
    /// A row within a row.
    Row(Schema),
}

impl Schema {
    /// A schema whose id is a fingerprint of its fields.
    pub fn new<'a>(fields: impl IntoIterator<Item = (&'a str, FieldType)>) -> Self {
        let fields: Vec<_> = fields.into_iter().map(|(name, kind)| Field { name: name.into(), kind }).collect();
        let proto_field = |(field, position): (&Field, i32)| pb::Field {
            name: field.name.clone(),
            r#type: Some(field.kind.to_proto()),
            id: position,
            encoding_position: position,
            ..Default::default()
        };
        let mut proto = pb::Schema { fields: fields.iter().zip(0..).map(proto_field).collect(), ..Default::default() };
        proto.id = fingerprint(&proto.encode_to_vec());
        Self(Arc::new(Parts { fields, proto }))
    }

    /// Checks a schema.
    pub fn from_proto(proto: pb::Schema) -> Result<Self, GraphError> {
        let mut ordered: Vec<_> = proto.fields.iter().collect();
        if proto.encoding_positions_set {
            ordered.sort_by_key(|field| field.encoding_position);
        }
        let field = |field: &pb::Field| match FieldType::from_proto(field.r#type.as_ref()) {
            Ok(kind) => Ok(Field { name: field.name.clone(), kind }),
            Err(error) => Err(GraphError(format!("the field {:?}: {error}", field.name))),
        };
        let fields = ordered.into_iter().map(field).collect::<Result<_, _>>()?;
        Ok(Self(Arc::new(Parts { fields, proto })))
    }

    /// The fields, in the order of their encoding.
    pub fn fields(&self) -> &[Field] {
        &self.0.fields
    }

    /// The schema as the protocol has it.
    pub fn proto(&self) -> &pb::Schema {
        &self.0.proto
    }
}

/// 128-bit FNV-1a, spelt as the UUID that Java expects a schema's id to be.
fn fingerprint(bytes: &[u8]) -> String {
    let step = |hash: u128, &byte: &u8| (hash ^ u128::from(byte)).wrapping_mul(1 << 88 | 0x13b);
    let hex = format!("{:032x}", bytes.iter().fold(0x6c62_272e_07bb_0142_62b8_2175_6295_c58d, step));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

const ATOMS: [(pb::AtomicType, FieldType); 9] = [
    (pb::AtomicType::Byte, FieldType::Byte),
    (pb::AtomicType::Int16, FieldType::Int16),
    (pb::AtomicType::Int32, FieldType::Int32),
    (pb::AtomicType::Int64, FieldType::Int64),
    (pb::AtomicType::Float, FieldType::Float),
    (pb::AtomicType::Double, FieldType::Double),
    (pb::AtomicType::String, FieldType::String),
    (pb::AtomicType::Boolean, FieldType::Bool),
    (pb::AtomicType::Bytes, FieldType::Bytes),
];

impl FieldType {
    fn from_proto(proto: Option<&pb::FieldType>) -> Result<Self, GraphError> {
        let untyped = || GraphError("it has no known type".into());
        let proto = proto.ok_or_else(untyped)?;
        let boxed = |part: &Option<Box<pb::FieldType>>| Self::from_proto(part.as_deref()).map(Box::new);
        let kind = match proto.type_info.as_ref().ok_or_else(untyped)? {
            TypeInfo::AtomicType(number) => {
                ATOMS.into_iter().find(|(atom, _)| *atom as i32 == *number).ok_or_else(untyped)?.1
            }
            TypeInfo::ArrayType(array) => Self::Array(boxed(&array.element_type)?),
            TypeInfo::IterableType(iterable) => Self::Array(boxed(&iterable.element_type)?),
            TypeInfo::MapType(map) => Self::Map(boxed(&map.key_type)?, boxed(&map.value_type)?),
            TypeInfo::RowType(row) => Self::Row(Schema::from_proto(row.schema.clone().ok_or_else(untyped)?)?),
            TypeInfo::LogicalType(logical) => match logical.urn.as_str() {
                MILLIS_INSTANT => Self::Instant,
                DECIMAL => Self::Decimal,
                // Python's type for any value is pickled, and declares no representation.
                _ if logical.representation.is_none() => Self::Bytes,
                _ => *boxed(&logical.representation)?,
            },
        };
        Ok(if proto.nullable { Self::Nullable(kind.into()) } else { kind })
    }

    fn to_proto(&self) -> pb::FieldType {
        let boxed = |part: &Self| Some(Box::new(part.to_proto()));
        let logical = |urn: &str, representation| {
            let logical = pb::LogicalType { urn: urn.into(), representation, ..Default::default() };
            Some(TypeInfo::LogicalType(logical.into()))
        };
        let type_info = match self {
            Self::Nullable(value) => return pb::FieldType { nullable: true, ..value.to_proto() },
            Self::Array(element) => Some(TypeInfo::ArrayType(pb::ArrayType { element_type: boxed(element) }.into())),
            Self::Map(key, value) => {
                Some(TypeInfo::MapType(pb::MapType { key_type: boxed(key), value_type: boxed(value) }.into()))
            }
            Self::Row(schema) => Some(TypeInfo::RowType(pb::RowType { schema: Some(schema.proto().clone()) })),
            Self::Instant => logical(MILLIS_INSTANT, boxed(&Self::Int64)),
            Self::Decimal => logical(DECIMAL, boxed(&Self::Bytes)),
            atomic => ATOMS.iter().find(|(_, kind)| kind == atomic).map(|(atom, _)| TypeInfo::AtomicType(*atom as i32)),
        };
        pb::FieldType { nullable: false, type_info }
    }
}
