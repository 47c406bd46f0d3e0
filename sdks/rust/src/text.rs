//! Text files, read and written natively by the workers.

use fresnel_model::coder::Coder;
use fresnel_model::schema::Schema;
use fresnel_model::urn;
use fresnel_proto::pipeline::{ExternalConfigurationPayload, FunctionSpec};
use fresnel_proto::prost::Message;

use crate::graph::Kind;
use crate::{Collection, Element, Pipeline, Sink, Source, Written};

/// Lines of UTF-8 text, without their line ends.
///
/// To read, `path` is a file or a glob. To write, it is the prefix of the shards, which are named
/// `PREFIX-00000-of-00003` and appear only once the rest of the job has succeeded, followed by a `_SUCCESS` file.
pub fn lines(path: impl AsRef<str>) -> Lines {
    Lines { path: path.as_ref().into() }
}

/// See [`lines`].
#[derive(Debug, Clone)]
pub struct Lines {
    path: String,
}

/// [`Lines`] with settings that only writing has.
#[derive(Debug, Clone)]
pub struct Shards(WriteConfig);

#[derive(Element)]
struct ReadConfig {
    pattern: String,
}

#[derive(Debug, Clone, Element)]
struct WriteConfig {
    prefix: String,
    suffix: String,
    shards: Option<i64>,
}

fn connector<C: Element>(urn: &str, config: &C) -> Kind {
    let mut payload = Vec::new();
    C::encode_field(config.as_view(), &mut payload);
    let schema = if let Coder::Row(schema) = C::coder() { Some(schema) } else { None };
    let payload = ExternalConfigurationPayload { schema: schema.as_ref().map(Schema::proto).cloned(), payload };
    Kind::Connector(FunctionSpec { urn: urn.into(), payload: payload.encode_to_vec() })
}

impl Lines {
    /// Writes exactly this many files. Without it, the number follows the size of the job.
    pub fn shards(self, count: u32) -> Shards {
        self.suffix("").shards(count)
    }

    /// Ends each file's name with `suffix`, such as `.tsv`.
    pub fn suffix(self, suffix: &str) -> Shards {
        Shards(WriteConfig { prefix: self.path, suffix: suffix.into(), shards: None })
    }
}

impl Shards {
    /// See [`Lines::shards`].
    pub fn shards(self, count: u32) -> Self {
        Self(WriteConfig { shards: Some(count.into()), ..self.0 })
    }

    /// See [`Lines::suffix`].
    pub fn suffix(self, suffix: &str) -> Self {
        Self(WriteConfig { suffix: suffix.into(), ..self.0 })
    }
}

impl Source for Lines {
    type Element = String;

    fn read_into(self, pipeline: &Pipeline) -> Collection<String> {
        pipeline.root("ReadText", connector(urn::READ_TEXT, &ReadConfig { pattern: self.path }))
    }
}

impl Sink<String> for Lines {
    fn write_from(self, lines: &Collection<String>) -> Written {
        self.suffix("").write_from(lines)
    }
}

impl Sink<String> for Shards {
    fn write_from(self, lines: &Collection<String>) -> Written {
        let node = lines.pipeline.graph().add("WriteText", connector(urn::WRITE_TEXT, &self.0), vec![lines.id]);
        Written { pipeline: lines.pipeline.clone(), node }
    }
}
