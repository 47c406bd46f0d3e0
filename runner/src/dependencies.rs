//! The artifacts that a plan's environments need, and how the plan comes to point at the runner's copies.

use std::collections::{HashMap, HashSet};

use fresnel_proto::fresnel::Plan;
use fresnel_proto::pipeline::{ArtifactFilePayload, ArtifactInformation, ArtifactUrlPayload};
use fresnel_proto::prost::Message;
use fresnel_proto::urn::artifact;
use fresnel_storage::ArtifactKey;

use crate::environments;

/// What stands in for each artifact that a client has staged. One may resolve to several.
pub type Copies = HashMap<ArtifactInformation, Vec<ArtifactInformation>>;

/// Whether the artifact carries its own bytes, and so needs no staging.
pub fn is_embedded(artifact: &ArtifactInformation) -> bool {
    artifact.type_urn == artifact::EMBEDDED
}

/// The artifacts that only the client can supply, each named once.
pub fn to_stage(plan: &Plan) -> Vec<ArtifactInformation> {
    let mut seen = HashSet::new();
    let artifacts = environments::all(plan).flat_map(|environment| &environment.dependencies);
    artifacts.filter(|&artifact| !is_embedded(artifact) && seen.insert(artifact)).cloned().collect()
}

/// Replaces each staged dependency with its copies, in place, since order matters to a class path.
pub fn point_at(copies: &Copies, plan: &mut Plan) {
    let replace = |artifact| copies.get(&artifact).cloned().unwrap_or_else(|| vec![artifact]);
    for environment in environments::all_mut(plan) {
        environment.dependencies = environment.dependencies.drain(..).flat_map(replace).collect();
    }
}

/// The SHA-256 that the artifact claims to have, if it makes a claim.
pub fn announced_sha256(artifact: &ArtifactInformation) -> Option<String> {
    let payload = artifact.type_payload.as_slice();
    let sha256 = match artifact.type_urn.as_str() {
        artifact::FILE => ArtifactFilePayload::decode(payload).ok()?.sha256,
        artifact::URL => ArtifactUrlPayload::decode(payload).ok()?.sha256,
        _ => return None,
    };
    Some(sha256).filter(|sha256| !sha256.is_empty())
}

/// What to call the artifact in an error: where the client says that it is.
pub fn describe(artifact: &ArtifactInformation) -> String {
    let payload = artifact.type_payload.as_slice();
    let place = match artifact.type_urn.as_str() {
        artifact::FILE => ArtifactFilePayload::decode(payload).ok().map(|file| file.path),
        artifact::URL => ArtifactUrlPayload::decode(payload).ok().map(|download| download.url),
        _ => None,
    };
    place.unwrap_or_else(|| format!("of type {}", artifact.type_urn))
}

/// The stored copy of `original`. It poses as a file because every SDK knows how to fetch and check one.
pub fn stored_copy(original: ArtifactInformation, key: &ArtifactKey, sha256: String) -> ArtifactInformation {
    let type_payload = ArtifactFilePayload { path: key.to_string(), sha256 }.encode_to_vec();
    ArtifactInformation { type_urn: artifact::FILE.into(), type_payload, ..original }
}

/// The key that [`stored_copy`] was given, if the artifact has that form.
pub fn stored_key(artifact: &ArtifactInformation) -> Option<ArtifactKey> {
    let payload = (artifact.type_urn == artifact::FILE).then_some(artifact.type_payload.as_slice())?;
    ArtifactFilePayload::decode(payload).ok()?.path.parse().ok()
}
