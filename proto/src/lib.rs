//! Wire contracts: Beam's protocol and Fresnel's own services, generated from the `.proto` files in this crate.
//!
//! The feature `grpc` adds tonic clients and servers. Without it the crate is only messages, and builds for wasm.
//!
//! Every map is a `BTreeMap`, so equal messages encode to equal bytes. prost drops the fields that it does not know,
//! so each Beam message is declared whole, whether or not Fresnel reads it.

pub mod urn;

pub use {prost, prost_types};

/// Beam's Expansion API.
pub use packages::org::apache::beam::model::expansion::v1 as expansion;
/// Beam's Fn and Provision APIs, between a runner and a harness.
pub use packages::org::apache::beam::model::fn_execution::v1 as fn_api;
/// Beam's Job and Artifact APIs.
pub use packages::org::apache::beam::model::job_management::v1 as job;
/// Beam's pipeline model: the graph, its payloads, schemas and metrics.
pub use packages::org::apache::beam::model::pipeline::v1 as pipeline;

/// Fresnel's own messages and services.
pub use packages::fresnel::v1 as fresnel;

// Generated code reaches other packages by relative paths, so the modules nest as the packages do.
#[allow(missing_docs, clippy::all, clippy::pedantic, clippy::unwrap_used, rustdoc::all)]
mod packages {
    macro_rules! package {
        ($module:ident, $name:literal) => {
            pub mod $module {
                pub mod v1 {
                    include!(concat!(env!("OUT_DIR"), "/", $name, ".rs"));
                }
            }
        };
    }

    package!(fresnel, "fresnel.v1");

    pub mod org {
        pub mod apache {
            pub mod beam {
                pub mod model {
                    package!(expansion, "org.apache.beam.model.expansion.v1");
                    package!(fn_execution, "org.apache.beam.model.fn_execution.v1");
                    package!(job_management, "org.apache.beam.model.job_management.v1");
                    package!(pipeline, "org.apache.beam.model.pipeline.v1");
                }
            }
        }
    }
}
