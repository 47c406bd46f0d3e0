//! What changes in a descriptor for Beam's own SDKs.
//!
//! They take the coders of side inputs, residuals, timers and map values from the graph instead of from a port, and a
//! worker has to walk those bytes. Every other coder stays as it is, since a length prefix hides a schema from Java.

use fresnel_model::coder::Coder;
use fresnel_model::transform::Operation;
use fresnel_model::window::WindowCoding;
use fresnel_proto::fresnel::Feed;
use fresnel_proto::pipeline::state_spec::Spec;
use fresnel_proto::pipeline::{FunctionSpec, PCollection, PTransform};

use super::draft::Draft;
use crate::plan::collection::Collection;
use crate::plan::function::Function;
use crate::plan::graph::Graph;
use crate::plan::stage::Stage;

/// Adds the collection that the source of `stage` makes, and returns its id.
///
/// An SDK counts the elements that come from its source. If another stage has made and counted them, they take another
/// id here.
pub fn add_root(stage: &Stage, graph: &Graph, draft: &mut Draft) -> String {
    let root = &graph[stage.entry.root];
    if stage.makes.contains(&stage.entry.root) {
        return root.id.clone();
    }
    let coder_id = match (stage.entry.feed, root.window_coder.window_coding()) {
        (Feed::Splits, WindowCoding::Opaque) => draft.coder_id(&root.wire_coder()),
        (Feed::Splits, _) => draft.coder_id(&root.coder.on_wire()),
        _ => root.proto.coder_id.clone(),
    };
    add_copy(root, "received", coder_id, graph, draft)
}

/// Puts the side inputs, timers and map values in the transform of `function` in wire form.
pub fn adapt(transform: &mut PTransform, function: &Function, graph: &Graph, draft: &mut Draft) {
    for (tag, &side_input) in &function.side_inputs {
        let (collection, wire) = (&graph[side_input], graph[side_input].coder.on_wire());
        if wire != collection.coder {
            let coder_id = draft.coder_id(&wire);
            transform.inputs.insert(tag.clone(), add_copy(collection, "view", coder_id, graph, draft));
        }
    }
    if let Some(spec) = stateful_spec(function, graph, draft) {
        transform.spec = Some(spec);
    }
    if function.operation.is_none() {
        // There is no telling which of them its payload names.
        draft.process.coders.extend(graph.components.coders.clone());
    }
}

fn stateful_spec(function: &Function, graph: &Graph, draft: &mut Draft) -> Option<FunctionSpec> {
    let (part, payload) = function.par_do().filter(|_| function.is_stateful)?;
    let (mut payload, input) = (payload.clone(), &graph[function.input]);
    // The key's coder is the input's, whatever the family says, so that a timer's key has the bytes of its element's.
    let timer = Coder::Timer(input.pair("state").ok()?.0.on_wire().into(), input.window_coder.window_on_wire().into());
    for family in payload.timer_family_specs.values_mut() {
        family.timer_family_coder_id = draft.coder_id(&timer);
    }
    for state in payload.state_specs.values_mut() {
        let id = match &mut state.spec {
            Some(Spec::MapSpec(map)) => &mut map.value_coder_id,
            Some(Spec::MultimapSpec(map)) => &mut map.value_coder_id,
            _ => continue,
        };
        *id = draft.coder_id(&Coder::from_proto(id, graph.coders.all()).ok()?.on_wire());
    }
    Some(Operation::ParDo(part, payload.into()).to_proto())
}

fn add_copy(original: &Collection, role: &str, coder_id: String, graph: &Graph, draft: &mut Draft) -> String {
    let id = graph.unused_collection_id(format!("{}/{role}", original.id));
    let copy = PCollection { unique_name: id.clone(), coder_id, ..original.proto.clone() };
    draft.process.pcollections.insert(id.clone(), copy);
    id
}
