//! Builds pipelines tersely. A step's name is also its id and the id of its output.

use fresnel_model::coder::Coder;
use fresnel_model::transform::{CombinePart, Operation, ParDoPart};
use fresnel_model::urn::WASM_ENVIRONMENT;
use fresnel_model::window::WindowFn;
use fresnel_model::windowing::Windowing;
use fresnel_proto::pipeline as pb;
use fresnel_proto::prost::Message;
use fresnel_proto::urn::{environment, side_input};

/// Unless told otherwise, steps run in the environment `wasm` and make pairs of a string and an integer.
#[derive(Default)]
pub struct Builder {
    pub components: pb::Components,
    pub roots: Vec<String>,
    pub requirements: Vec<String>,
    /// Where the steps that are added next run.
    pub environment: &'static str,
}

/// The step that was just added, or one that has been looked up.
pub struct Edit<'b> {
    builder: &'b mut Builder,
    name: String,
}

pub fn pair() -> Coder {
    Coder::kv(Coder::String, Coder::Varint)
}

pub fn spec(urn: &str) -> Option<pb::FunctionSpec> {
    Some(pb::FunctionSpec { urn: urn.into(), payload: Vec::new() })
}

/// A coder that only one SDK knows.
pub fn opaque(urn: &str) -> Coder {
    Coder::Opaque(spec(urn).unwrap(), Vec::new())
}

pub fn environment(urn: &str, payload: impl Message) -> pb::Environment {
    pb::Environment { urn: urn.into(), payload: payload.encode_to_vec(), ..Default::default() }
}

pub fn program(command: &str) -> pb::Environment {
    environment(environment::PROCESS, pb::ProcessPayload { command: command.into(), ..Default::default() })
}

impl Builder {
    /// The pipeline that `build` makes, which starts with an impulse called `Start`.
    pub fn pipeline(build: impl FnOnce(&mut Self)) -> pb::Pipeline {
        let mut builder = Self { environment: "wasm", ..Self::default() };
        for id in ["wasm", "other"] {
            builder.define(id, pb::Environment { capabilities: vec![id.into()], ..environment(WASM_ENVIRONMENT, ()) });
        }
        ["python", "java"].into_iter().for_each(|id| builder.define(id, program(id)));
        builder.define("docker", environment(environment::DOCKER, ()));
        builder.impulse("Start");
        build(&mut builder);
        let Self { components, roots, requirements, .. } = builder;
        pb::Pipeline { components: Some(components), root_transform_ids: roots, requirements, ..Default::default() }
    }

    pub fn define(&mut self, id: &str, environment: pb::Environment) {
        self.components.environments.insert(id.into(), environment);
    }

    pub fn step(&mut self, name: &str, operation: Operation, inputs: &[&str]) -> Edit<'_> {
        let transform = pb::PTransform {
            unique_name: name.into(),
            spec: Some(operation.to_proto()),
            inputs: inputs.iter().enumerate().map(|(index, &input)| (format!("in{index}"), input.into())).collect(),
            outputs: [("out".into(), name.into())].into(),
            environment_id: self.environment.into(),
            ..Default::default()
        };
        self.components.transforms.insert(name.into(), transform);
        self.components.pcollections.insert(name.into(), pb::PCollection::default());
        self.roots.push(name.into());
        self.edit(name).coder(pair()).windowing(Windowing::new(WindowFn::Global))
    }

    pub fn edit(&mut self, name: &str) -> Edit<'_> {
        Edit { builder: self, name: name.into() }
    }

    pub fn impulse(&mut self, name: &str) -> Edit<'_> {
        self.step(name, Operation::Impulse, &[]).coder(Coder::Bytes)
    }

    pub fn map(&mut self, name: &str, input: &str) -> Edit<'_> {
        self.step(name, Operation::ParDo(ParDoPart::Whole, Box::default()), &[input])
    }

    /// A function on an impulse of its own.
    pub fn create(&mut self, name: &str) -> Edit<'_> {
        let impulse = format!("{name}/Impulse");
        self.impulse(&impulse);
        self.map(name, &impulse)
    }

    pub fn flatten(&mut self, name: &str, inputs: &[&str]) -> Edit<'_> {
        self.step(name, Operation::Flatten, inputs).environment("")
    }

    pub fn group(&mut self, name: &str, input: &str) -> Edit<'_> {
        let groups = Coder::kv(Coder::String, Coder::Iterable(Coder::Varint.into()));
        self.step(name, Operation::GroupByKey, &[input]).environment("").coder(groups)
    }

    pub fn reshuffle(&mut self, name: &str, input: &str) -> Edit<'_> {
        let coder_id = self.components.pcollections[input].coder_id.clone();
        self.step(name, Operation::Reshuffle, &[input]).environment("").output(|output| output.coder_id = coder_id)
    }

    /// A combiner whose accumulator is a float, as the SDK builds it.
    pub fn combine(&mut self, name: &str, input: &str) -> Edit<'_> {
        let accumulator_coder_id = Coder::Double.intern(&mut self.components.coders);
        let part = |part| {
            let accumulator_coder_id = accumulator_coder_id.clone();
            Operation::Combine(part, pb::CombinePayload { combine_fn: None, accumulator_coder_id })
        };
        let (group, values) = (format!("{name}/Group"), format!("{name}/Values"));
        self.group(&group, input);
        let values_step = self.step(&values, part(CombinePart::GroupedValues), &[&group]);
        values_step.transform(|transform| transform.outputs = [("out".into(), name.into())].into());
        self.step(name, part(CombinePart::PerKey), &[input]).containing(&[&group, &values])
    }

    /// A composite with no URN.
    pub fn composite(&mut self, name: &str, children: &[&str]) -> Edit<'_> {
        let transform = pb::PTransform { unique_name: name.into(), ..Default::default() };
        self.components.transforms.insert(name.into(), transform);
        self.roots.push(name.into());
        self.edit(name).containing(children)
    }
}

impl Edit<'_> {
    pub fn transform(self, change: impl FnOnce(&mut pb::PTransform)) -> Self {
        change(self.builder.components.transforms.get_mut(&self.name).unwrap());
        self
    }

    pub fn output(self, change: impl FnOnce(&mut pb::PCollection)) -> Self {
        change(self.builder.components.pcollections.get_mut(&self.name).unwrap());
        self
    }

    pub fn payload(self, change: impl FnOnce(&mut pb::ParDoPayload)) -> Self {
        self.transform(|transform| {
            let operation = Operation::from_proto(transform.spec.as_ref().unwrap());
            let Ok(Some(Operation::ParDo(part, mut payload))) = operation else { panic!("not a ParDo") };
            change(&mut payload);
            transform.spec = Some(Operation::ParDo(part, payload).to_proto());
        })
    }

    pub fn containing(self, children: &[&str]) -> Self {
        self.builder.roots.retain(|root| !children.contains(&root.as_str()));
        self.transform(|transform| transform.subtransforms = children.iter().map(|&child| child.into()).collect())
    }

    pub fn environment(self, id: &str) -> Self {
        self.transform(|transform| transform.environment_id = id.into())
    }

    pub fn coder(self, coder: Coder) -> Self {
        let id = coder.intern(&mut self.builder.components.coders);
        self.output(|output| output.coder_id = id)
    }

    pub fn windowing(self, windowing: Windowing) -> Self {
        let components = &mut self.builder.components;
        let coder_id = Coder::from(windowing.function.coding()).intern(&mut components.coders);
        let id = format!("{windowing:?}");
        components.windowing_strategies.insert(id.clone(), windowing.to_proto(coder_id));
        self.output(|output| output.windowing_strategy_id = id)
    }

    pub fn strategy(self, change: impl FnOnce(&mut pb::WindowingStrategy)) -> Self {
        let strategies = &mut self.builder.components.windowing_strategies;
        let mut strategy = strategies[&self.builder.components.pcollections[&self.name].windowing_strategy_id].clone();
        change(&mut strategy);
        let id = format!("changed for {}", self.name);
        strategies.insert(id.clone(), strategy);
        self.output(|output| output.windowing_strategy_id = id)
    }

    /// Gives it windows that only an SDK can assign, merge or decode.
    pub fn custom_windows(self, merges: bool, environment: &str) -> Self {
        let window_coder_id = opaque("window").intern(&mut self.builder.components.coders);
        let status = if merges { pb::merge_status::Enum::NeedsMerge } else { pb::merge_status::Enum::NonMerging };
        self.strategy(|strategy| {
            (strategy.window_fn, strategy.window_coder_id) = (spec("example:months:v1"), window_coder_id);
            strategy.environment_id = environment.into();
            strategy.set_merge_status(status);
        })
    }

    /// Adds an output, whose id is its tag.
    pub fn also(self, tag: &str) -> Self {
        let collections = &mut self.builder.components.pcollections;
        collections.insert(tag.into(), collections[&self.name].clone());
        self.transform(|transform| drop(transform.outputs.insert(tag.into(), tag.into())))
    }

    pub fn side(self, collection: &str) -> Self {
        self.side_with(collection, side_input::ITERABLE)
    }

    pub fn side_with(self, collection: &str, access_pattern: &str) -> Self {
        let side_input = pb::SideInput { access_pattern: spec(access_pattern), ..Default::default() };
        self.transform(|transform| drop(transform.inputs.insert(collection.into(), collection.into())))
            .payload(|payload| drop(payload.side_inputs.insert(collection.into(), side_input)))
    }

    /// Gives it a bag of nullable flags.
    pub fn stateful(self) -> Self {
        let element_coder_id = Coder::Nullable(Coder::Bool.into()).intern(&mut self.builder.components.coders);
        let spec = Some(pb::state_spec::Spec::BagSpec(pb::BagStateSpec { element_coder_id }));
        self.payload(|payload| drop(payload.state_specs.insert("bag".into(), pb::StateSpec { spec, protocol: None })))
    }

    /// Gives it a flag for a restriction.
    pub fn splittable(self) -> Self {
        let id = Coder::Bool.intern(&mut self.builder.components.coders);
        self.payload(|payload| payload.restriction_coder_id = id)
    }

    pub fn stable(self) -> Self {
        self.payload(|payload| payload.requires_stable_input = true)
    }
}
