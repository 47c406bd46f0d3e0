//! The parts of Beam's model that Fresnel runs. The limits on windows and triggers are in `fresnel_model`.

use fresnel_model::GraphError;
use fresnel_model::urn::WASM_ENVIRONMENT;
use fresnel_proto::pipeline::{Components, PCollection, ParDoPayload, is_bounded};
use fresnel_proto::urn::requirement;

use super::refusal::fault;

/// Checks that the environment `id` exists, and that workers can start it.
pub fn check_environment(id: &str, components: &Components) -> Result<(), GraphError> {
    match components.environments.get(id) {
        Some(environment) if environment.urn == WASM_ENVIRONMENT => Ok(()),
        Some(environment) => {
            Err(fault!("environments of type {:?} are not supported, only {WASM_ENVIRONMENT:?}", environment.urn))
        }
        None if id.is_empty() => Err(fault!("it has no environment")),
        None => Err(fault!("the environment {id:?} is missing")),
    }
}

/// Checks what a pipeline says that it needs.
pub fn check_requirements(requirements: &[String]) -> Result<(), GraphError> {
    requirements.iter().try_for_each(|urn| match urn.as_str() {
        requirement::STATEFUL | requirement::SPLITTABLE_DOFN | requirement::STABLE_INPUT => Ok(()),
        requirement::FINALIZATION | requirement::TIME_SORTED_INPUT | requirement::WINDOW_EXPIRATION => {
            Err(fault!("the requirement {urn:?} is not supported"))
        }
        _ => Err(fault!("the requirement {urn:?} is unknown")),
    })
}

/// Checks what a function says that it needs.
pub fn check_function(payload: &ParDoPayload) -> Result<(), GraphError> {
    let unsupported = [
        (payload.requests_finalization, "bundle finalization is"),
        (payload.requires_time_sorted_input, "time-sorted input is"),
        (!payload.on_window_expiration_timer_family_spec.is_empty(), "window expiration callbacks are"),
        (!payload.timer_family_specs.is_empty(), "timers are"),
    ];
    match unsupported.iter().find(|(used, _)| *used) {
        Some((_, feature)) => Err(fault!("{feature} not supported")),
        None => Ok(()),
    }
}

/// Checks that a collection ends.
pub fn check_bounded(collection: &PCollection) -> Result<(), GraphError> {
    match collection.is_bounded() {
        is_bounded::Enum::Unbounded => Err(fault!("unbounded collections are not supported")),
        is_bounded::Enum::Bounded | is_bounded::Enum::Unspecified => Ok(()),
    }
}
