//! Where an environment's SDK workers come from, and how many it gets.

use std::fmt;

use fresnel_fnapi::Error;
use fresnel_model::decode_payload;
use fresnel_proto::pipeline::{Environment, ExternalPayload, ProcessPayload};
use fresnel_proto::prost_types::value::Kind;
use fresnel_proto::urn::{environment, protocol};

use super::Sdk;
use crate::job::Resources;

const PARALLELISM: &str = "beam:option:sdk_worker_parallelism:v1";
/// The share of a worker's batch budget that stands for one SDK process, which may then use twice that.
const BUDGET_PER_PROCESS: u64 = 256 << 20;

pub enum Placement {
    /// A program that this worker starts.
    Process(ProcessPayload),
    /// A pool that starts them when asked, at this address. A loopback environment is one.
    Pool(String, ExternalPayload),
}

impl Placement {
    /// `None` for an environment that runs in this process.
    pub fn from_proto(environment: &Environment) -> Result<Option<Self>, Error> {
        Ok(match environment.urn.as_str() {
            environment::PROCESS => Some(Self::Process(decode_payload(&environment.payload, &environment.urn)?)),
            environment::EXTERNAL => {
                let pool: ExternalPayload = decode_payload(&environment.payload, &environment.urn)?;
                Some(Self::Pool(pool.endpoint.as_ref().map(|endpoint| endpoint.url.clone()).unwrap_or_default(), pool))
            }
            _ => None,
        })
    }

    /// Whether its SDK workers may be on another machine.
    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Pool(address, _) if !fresnel_model::is_loopback(address))
    }
}

impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Process(process) => write!(f, "the program {:?}", process.command),
            Self::Pool(address, _) => write!(f, "the pool at {address}"),
        }
    }
}

/// What the pipeline asks for, or else one for each slot if each uses one core; and no more than fit in memory.
pub fn pool_size(sdk: &Sdk, resources: &Resources) -> usize {
    let asked = match sdk.options.as_ref().and_then(|options| options.fields.get(PARALLELISM)?.kind.as_ref()) {
        Some(Kind::StringValue(number)) => number.parse().unwrap_or(0),
        Some(Kind::NumberValue(number)) => *number as usize,
        _ => 0,
    };
    let multi_core = sdk.environment.capabilities.iter().any(|capability| capability == protocol::MULTI_CORE);
    let wanted = match asked {
        0 if multi_core => 1,
        0 => resources.slots,
        asked => asked.min(resources.slots),
    };
    wanted.min((resources.memory / BUDGET_PER_PROCESS) as usize).max(1)
}
