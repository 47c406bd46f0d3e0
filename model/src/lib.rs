//! Beam's semantics as pure code: coders, schemas, time, windows and panes.
//!
//! Nothing here does I/O, so workers and WebAssembly guests link the same rules. Protobuf messages become checked
//! types through the `from_proto` functions, and nothing past them matches on a URN.

pub mod coder;
pub mod layout;
pub mod metrics;
pub mod pane;
pub mod schema;
pub mod stamp;
pub mod time;
pub mod transform;
pub mod urn;
pub mod value;
pub mod window;
pub mod windowing;
pub mod wire;

use fresnel_proto::prost::Message;

/// A part of a graph that breaks Beam's protocol, or uses a part of it that Fresnel does not run.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct GraphError(pub String);

/// Decodes a payload, naming `what` it is if it is malformed.
pub fn decode_payload<M: Message + Default>(payload: &[u8], what: &str) -> Result<M, GraphError> {
    M::decode(payload).map_err(|error| GraphError(format!("the payload of {what} is malformed: {error}")))
}

/// Whether a `HOST:PORT` means the machine of whoever dials it, as the address of a loopback environment does.
pub fn is_loopback(address: &str) -> bool {
    let host = address.rsplit_once(':').map_or(address, |(host, _)| host).trim_matches(['[', ']']);
    host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified())
}
