//! A connector as an SDK names it: a leaf transform with a URN and a configuration row.

use std::collections::BTreeMap;
use std::path::Path;

use fresnel_fnapi::Error;
use fresnel_model::coder::Coder;
use fresnel_model::schema::Schema;
use fresnel_model::value::{Context, Value};
use fresnel_model::{decode_payload, urn};
use fresnel_proto::pipeline::{Components, ExternalConfigurationPayload, FunctionSpec, PTransform, is_bounded};

use crate::file::{Output, Pattern};

/// A checked connector. `lines` is the id of the collection that it reads into or writes out.
pub enum Connector {
    ReadText { pattern: Pattern, lines: String },
    WriteText { lines: String, output: Output },
}

impl Connector {
    /// Gives `None` for any other transform. `number` is unique among the connectors of the pipeline.
    pub fn from_proto(
        transform: &PTransform,
        components: &Components,
        base: &Path,
        number: u64,
    ) -> Result<Option<Self>, Error> {
        let PTransform { spec: Some(spec), inputs, outputs, subtransforms, .. } = transform else { return Ok(None) };
        Ok(match spec.urn.as_str() {
            _ if !subtransforms.is_empty() => None,
            urn::READ_TEXT => {
                let pattern = Pattern::new(base, Row::decode(spec)?.string("pattern")?)?;
                Some(Self::ReadText { pattern, lines: lines(outputs, inputs, components)? })
            }
            urn::WRITE_TEXT => {
                let row = Row::decode(spec)?;
                let (prefix, suffix) = (row.string("prefix")?, row.string("suffix")?);
                let output = Output::new(number, base, prefix, suffix, row.optional_integer("shards")?)?;
                Some(Self::WriteText { lines: lines(inputs, outputs, components)?, output })
            }
            _ => None,
        })
    }
}

/// Collection ids by tag.
type Ports = BTreeMap<String, String>;

/// The id of a connector's only collection, which is on the `used` side.
fn lines(used: &Ports, unused: &Ports, components: &Components) -> Result<String, Error> {
    let (Some(id), 1, 0) = (used.values().next(), used.len(), unused.len()) else {
        return Err(Error("a source must have one output and no input, and a sink one input and no output".into()));
    };
    let lines = components.pcollections.get(id).ok_or_else(|| Error(format!("the collection {id:?} is missing")))?;
    if Coder::from_proto(&lines.coder_id, &components.coders)? != Coder::String {
        return Err(Error("the lines of a text file must be strings".into()));
    }
    if lines.is_bounded() == is_bounded::Enum::Unbounded {
        return Err(Error("the lines of a text file must be a bounded collection".into()));
    }
    Ok(id.clone())
}

struct Row(Value);

impl Row {
    fn decode(spec: &FunctionSpec) -> Result<Self, Error> {
        let ExternalConfigurationPayload { schema, payload } = decode_payload(&spec.payload, &spec.urn)?;
        let coder = Coder::Row(Schema::from_proto(schema.unwrap_or_default())?);
        let row = Value::decode(&coder, Context::Outer, &mut payload.as_slice());
        row.map(Self).map_err(|error| Error(format!("its configuration is malformed: {error}")))
    }

    fn string(&self, name: &str) -> Result<&str, Error> {
        match self.0.field(name) {
            Some(Value::String(text)) => Ok(text),
            _ => Err(Error(format!("its configuration lacks the string {name:?}"))),
        }
    }

    fn optional_integer(&self, name: &str) -> Result<Option<i64>, Error> {
        match self.0.field(name) {
            Some(Value::Int(number)) => Ok(Some(*number)),
            Some(Value::Null) | None => Ok(None),
            Some(other) => Err(Error(format!("{name:?} in its configuration must be an integer, not {other}"))),
        }
    }
}
