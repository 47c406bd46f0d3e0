//! Asks a module for its graph, and makes of that a pipeline that can be submitted.

use std::path::Path;

use bytes::Bytes;
use fresnel_fnapi::{Error, Logger};
use fresnel_model::{decode_payload, urn};
use fresnel_proto::fresnel::Program;
use fresnel_proto::pipeline::{ArtifactFilePayload, ArtifactInformation, Pipeline};
use fresnel_proto::prost::Message;
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;

use crate::Sandbox;
use crate::guest::{Guest, Refusal};

/// Why a module gave no pipeline.
#[derive(Debug, thiserror::Error)]
pub enum ConstructError {
    /// Its arguments asked for this text instead.
    #[error("{0}")]
    Help(String),
    /// It rejected its arguments.
    #[error("{0}")]
    Invalid(String),
    /// It could not be loaded, or failed, or built a graph that cannot work.
    #[error(transparent)]
    Failed(#[from] Error),
}

impl Sandbox {
    /// Runs a module's pipeline function. `args` begins with the program's name, and paths are relative to `base`.
    ///
    /// The pipeline's one artifact is the module, which the caller stages.
    pub fn construct(
        &self,
        module: &Bytes,
        args: &[String],
        base: &Path,
        logger: Logger,
    ) -> Result<Pipeline, ConstructError> {
        let module = self.load(module)?;
        let mut program = Program { args: args.into(), ..Program::default() };
        let identity = Sha256::new().chain_update(module.digest).chain_update(program.encode_to_vec());
        program.name = hex::encode(&identity.finalize()[..8]);

        let built = Guest::new(&module, self.guest_memory(), logger, CancellationToken::new())
            .and_then(|mut guest| guest.construct(&program, true));
        let graph = match built.map_err(|fault| Error(format!("cannot build the pipeline: {}", fault.cause)))? {
            Ok(graph) => graph,
            Err(Refusal::Help(text)) => return Err(ConstructError::Help(text)),
            Err(Refusal::Invalid(text)) => return Err(ConstructError::Invalid(text)),
        };
        program.graph_digest = Bytes::copy_from_slice(&Sha256::digest(&graph));

        let mut pipeline: Pipeline = decode_payload(&graph, "the module's graph").map_err(Error::from)?;
        let mut environments = pipeline.components.iter_mut().flat_map(|components| &mut components.environments);
        let Some((id, environment)) = environments.find(|(_, environment)| environment.urn == urn::WASM_ENVIRONMENT)
        else {
            return Err(Error("the module's graph has no environment".into()).into());
        };
        let file = ArtifactFilePayload { path: format!("{}.wasm", program.name), sha256: hex::encode(module.digest) };
        environment.dependencies = vec![ArtifactInformation {
            type_urn: fresnel_proto::urn::artifact::FILE.into(),
            type_payload: file.encode_to_vec(),
            role_urn: urn::MODULE_ROLE.into(),
            role_payload: program.encode_to_vec(),
        }];
        let id = id.clone();
        fresnel_connectors::expand(&mut pipeline, &id, base)?;
        Ok(pipeline)
    }
}
