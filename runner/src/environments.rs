//! The environments in a finished plan. Each descriptor has its own copy of the one that it runs in.

use fresnel_proto::fresnel::Plan;
use fresnel_proto::pipeline::{Environment, ExternalPayload};
use fresnel_proto::prost::Message;
use fresnel_proto::urn::environment::EXTERNAL;

/// Every copy, those of window mergers included.
pub fn all(plan: &Plan) -> impl Iterator<Item = &Environment> {
    let descriptors = plan
        .stages
        .iter()
        .flat_map(|stage| stage.process.iter().chain(stage.window_merger.iter().flat_map(|merger| &merger.process)));
    descriptors.flat_map(|descriptor| descriptor.environments.values())
}

/// Like [`all`], for changing them.
pub fn all_mut(plan: &mut Plan) -> impl Iterator<Item = &mut Environment> {
    let descriptors = plan.stages.iter_mut().flat_map(|stage| {
        stage.process.iter_mut().chain(stage.window_merger.iter_mut().flat_map(|merger| &mut merger.process))
    });
    descriptors.flat_map(|descriptor| descriptor.environments.values_mut())
}

/// Whether the plan needs a pool whose address means something only on the submitter's host.
pub fn has_loopback_pool(plan: &Plan) -> bool {
    let pools = all(plan).filter(|environment| environment.urn == EXTERNAL);
    let mut endpoints = pools.filter_map(|pool| ExternalPayload::decode(pool.payload.as_slice()).ok()?.endpoint);
    endpoints.any(|endpoint| fresnel_model::is_loopback(&endpoint.url))
}
