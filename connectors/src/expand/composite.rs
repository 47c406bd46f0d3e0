//! Giving a leaf transform children.

use std::collections::BTreeMap;

use fresnel_model::coder::Coder;
use fresnel_model::transform::{Operation, ParDoPart};
use fresnel_model::window::WindowFn;
use fresnel_model::windowing::Windowing;
use fresnel_proto::pipeline::{Components, FunctionSpec, PCollection, PTransform, ParDoPayload, SideInput, is_bounded};
use fresnel_proto::urn::{side_input, window_fn};

/// A transform that is gaining children. The collections between them are bounded and in the global window.
pub struct Composite<'a> {
    components: &'a mut Components,
    id: String,
    name: String,
    environment_id: &'a str,
    windowing_id: String,
}

impl<'a> Composite<'a> {
    pub fn new(components: &'a mut Components, id: String, name: String, environment_id: &'a str) -> Self {
        let mut global = Windowing::new(WindowFn::Global).to_proto(Coder::GlobalWindow.intern(&mut components.coders));
        global.environment_id = environment_id.into();
        let windowing_id = insert(&mut components.windowing_strategies, format!("{id}/global"), global);
        Self { components, id, name, environment_id, windowing_id }
    }

    /// The id of a coder.
    pub fn coder(&mut self, coder: &Coder) -> String {
        coder.intern(&mut self.components.coders)
    }

    /// Adds the collection that the child named `producer` makes, and returns its id.
    pub fn collection(&mut self, producer: &str, coder: &Coder) -> String {
        let collection = PCollection {
            unique_name: format!("{}/{producer}.out", self.name),
            coder_id: self.coder(coder),
            is_bounded: is_bounded::Enum::Bounded.into(),
            windowing_strategy_id: self.windowing_id.clone(),
            ..Default::default()
        };
        insert(&mut self.components.pcollections, format!("{}/{producer}.out", self.id), collection)
    }

    /// Adds an impulse, and returns the id of its output.
    pub fn impulse(&mut self, name: &str) -> String {
        let output = self.collection(name, &Coder::Bytes);
        self.child(name, &Operation::Impulse, "", &[], Some(&output));
        output
    }

    /// Adds a function, with its inputs as pairs of tag and collection id.
    pub fn par_do(&mut self, name: &str, payload: ParDoPayload, inputs: &[(&str, &str)], output: Option<&str>) {
        self.child(name, &Operation::ParDo(ParDoPart::Whole, payload.into()), self.environment_id, inputs, output);
    }

    fn child(
        &mut self,
        name: &str,
        operation: &Operation,
        environment_id: &str,
        inputs: &[(&str, &str)],
        output: Option<&str>,
    ) {
        let child = PTransform {
            unique_name: format!("{}/{name}", self.name),
            spec: Some(operation.to_proto()),
            inputs: inputs.iter().map(|&(tag, id)| (tag.into(), id.into())).collect(),
            outputs: output.map(|id| ("out".into(), id.into())).into_iter().collect(),
            environment_id: environment_id.into(),
            ..Default::default()
        };
        let transforms = &mut self.components.transforms;
        let id = insert(transforms, format!("{}/{name}", self.id), child);
        transforms.entry(self.id.clone()).and_modify(|parent| parent.subtransforms.push(id));
    }
}

/// A side input that is read whole, in the global window.
pub fn iterable_side_input() -> SideInput {
    let spec = |urn: &str| Some(FunctionSpec { urn: urn.into(), payload: Vec::new() });
    SideInput {
        access_pattern: spec(side_input::ITERABLE),
        view_fn: spec(side_input::ITERABLE),
        window_mapping_fn: spec(window_fn::GLOBAL),
    }
}

/// Adds an entry under `id`, or under an id like it if that is taken.
fn insert<T>(table: &mut BTreeMap<String, T>, mut id: String, entry: T) -> String {
    while table.contains_key(&id) {
        id.push('_');
    }
    table.insert(id.clone(), entry);
    id
}
