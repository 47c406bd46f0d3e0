//! The functions that connectors expand into, as a graph names them.

use std::slice::from_ref;

use fresnel_fnapi::Error;
use fresnel_proto::pipeline::FunctionSpec;

use crate::batch::{Element, decode_all};
use crate::file::{Output, Pattern};

const MATCH_FILES: &str = "fresnel:fn:match_files:v1";
const READ_LINES: &str = "fresnel:fn:read_lines:v1";
const CHECK_OUTPUT: &str = "fresnel:fn:check_output:v1";
const WRITE_LINES: &str = "fresnel:fn:write_lines:v1";
const PUBLISH_LINES: &str = "fresnel:fn:publish_lines:v1";

/// The tag of the side input through which [`Role::PublishLines`] reads the commit records of one output.
pub fn commits_tag(output: &Output) -> String {
    format!("commits{}", output.sink)
}

/// What one function of a connector does.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Role {
    /// From an impulse to files.
    MatchFiles(Pattern),
    /// From files to lines. It is splittable.
    ReadLines,
    /// Fails on an impulse if the output cannot be written.
    CheckOutput(Output),
    /// From lines to a commit record for each bundle.
    WriteLines(Output),
    /// Turns the committed files of all the outputs in one folder into shards, on an impulse.
    PublishLines(Vec<Output>),
}

impl Role {
    /// Reads a function's specification, which gives `None` if it is not a connector's.
    pub fn from_proto(spec: &FunctionSpec) -> Result<Option<Self>, Error> {
        let payload = &mut spec.payload.as_slice();
        Ok(Some(match spec.urn.as_str() {
            MATCH_FILES => Self::MatchFiles(Pattern::decode(payload)?),
            READ_LINES => Self::ReadLines,
            CHECK_OUTPUT => Self::CheckOutput(Output::decode(payload)?),
            WRITE_LINES => Self::WriteLines(Output::decode(payload)?),
            PUBLISH_LINES => Self::PublishLines(decode_all(payload, Output::decode)?),
            _ => return Ok(None),
        }))
    }

    pub fn to_proto(&self) -> FunctionSpec {
        fn spec(urn: &str, configuration: &[impl Element]) -> FunctionSpec {
            let mut payload = Vec::new();
            configuration.iter().for_each(|part| part.encode(&mut payload));
            FunctionSpec { urn: urn.into(), payload }
        }
        match self {
            Self::MatchFiles(pattern) => spec(MATCH_FILES, from_ref(pattern)),
            Self::ReadLines => FunctionSpec { urn: READ_LINES.into(), payload: Vec::new() },
            Self::CheckOutput(output) => spec(CHECK_OUTPUT, from_ref(output)),
            Self::WriteLines(output) => spec(WRITE_LINES, from_ref(output)),
            Self::PublishLines(outputs) => spec(PUBLISH_LINES, outputs),
        }
    }
}
