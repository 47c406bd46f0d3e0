//! The parts of Beam's model that Fresnel runs. Beam's own SDKs can do more than WebAssembly guests.

use fresnel_model::GraphError;
use fresnel_model::transform::Operation;
use fresnel_model::window::WindowFn;
use fresnel_proto::pipeline::ParDoPayload;
use fresnel_proto::urn::{requirement, transform};

use super::function::Function;
use super::graph::Graph;
use super::refusal::fault;
use super::step::Step;

/// Beam's first way to read, from before splittable functions.
const DEPRECATED_READ: &str = "beam:transform:read:v1";

/// Checks what a pipeline says that it needs. Whether an environment can meet the need is a question for each step.
pub fn check_requirements(requirements: &[String]) -> Result<(), GraphError> {
    requirements.iter().try_for_each(|urn| match urn.as_str() {
        requirement::STATEFUL
        | requirement::SPLITTABLE_DOFN
        | requirement::STABLE_INPUT
        | requirement::FINALIZATION
        | requirement::TIME_SORTED_INPUT
        | requirement::WINDOW_EXPIRATION => Ok(()),
        _ => Err(fault!("the requirement {urn:?} is unknown")),
    })
}

/// Checks that a leaf with a URN that we do not know can be left to its SDK.
pub fn check_unknown(urn: &str, inputs: usize) -> Result<(), GraphError> {
    match (urn, inputs) {
        (transform::TEST_STREAM, _) => Err(fault!("TestStream is not supported")),
        (DEPRECATED_READ, _) => {
            Err(fault!("the deprecated Read primitive is not supported; leave out the experiment use_deprecated_read"))
        }
        (_, 0) => Err(fault!("its URN {urn:?} is unknown, and with no input no SDK can run it")),
        (_, 1) => Ok(()),
        _ => Err(fault!("its URN {urn:?} is unknown, so it must have one input, and has {inputs}")),
    }
}

/// Checks that a WebAssembly guest can run the function of `step`.
pub fn check_guest(step: &Step, function: &Function, graph: &Graph) -> Result<(), GraphError> {
    match &function.operation {
        Some(Operation::ParDo(_, payload)) => check_guest_payload(payload)?,
        Some(_) => {}
        None => return Err(fault!("its URN {:?} is unknown", step.proto.spec.as_ref().map_or("", |spec| &spec.urn))),
    }
    for (tag, &side_input) in &function.side_inputs {
        // Even once they are merged, sessions differ from key to key, so no main window maps to one.
        if let WindowFn::Sessions { .. } = graph[side_input].windowing.function {
            return Err(fault!("its side input {tag:?} has windows that merge"));
        }
    }
    let mut collections = step.inputs.values().chain(step.outputs.values()).map(|&collection| &graph[collection]);
    match collections.find(|collection| matches!(collection.windowing.function, WindowFn::Foreign(_))) {
        Some(custom) => {
            Err(fault!("the custom window function of the collection {:?} is not supported in WebAssembly", custom.id))
        }
        None => Ok(()),
    }
}

fn check_guest_payload(payload: &ParDoPayload) -> Result<(), GraphError> {
    let unsupported = [
        (payload.requests_finalization, "bundle finalization is"),
        (payload.requires_time_sorted_input, "time-sorted input is"),
        (!payload.on_window_expiration_timer_family_spec.is_empty(), "window expiration callbacks are"),
        (!payload.timer_family_specs.is_empty(), "timers are"),
    ];
    match unsupported.iter().find(|(used, _)| *used) {
        Some((_, feature)) => Err(fault!("{feature} not supported in WebAssembly")),
        None => Ok(()),
    }
}
