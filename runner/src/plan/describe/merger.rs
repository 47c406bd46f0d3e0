//! The little stage by which a worker asks an SDK how custom windows merge. `plan.proto` has its shapes.

use fresnel_model::coder::Coder;
use fresnel_model::window::{WindowCoding, WindowFn};
use fresnel_model::windowing::Windowing;
use fresnel_proto::fresnel::{Feed, WindowMerger};
use fresnel_proto::pipeline::{FunctionSpec, PCollection, PTransform, is_bounded};
use fresnel_proto::prost::Message;
use fresnel_proto::urn::transform::MERGE_WINDOWS;

use super::draft::Draft;
use crate::plan::graph::{Graph, Producers};
use crate::plan::refusal::{Refusal, fault};
use crate::plan::stage::Stage;

const STRATEGY: &str = "global";
const QUESTIONS: &str = "questions";
const ANSWERS: &str = "answers";

/// The merger of the stage called `name`, if it needs one.
pub fn describe(
    name: &str,
    stage: &Stage,
    graph: &Graph,
    producers: &Producers,
    mut draft: Draft,
) -> Result<Option<WindowMerger>, Refusal> {
    let (step, arrival) = (stage.entry.step, &graph[stage.entry.arrival]);
    let Windowing { function: WindowFn::Foreign(_), merges: true, .. } = arrival.windowing else { return Ok(None) };
    let strategy = graph.strategy(arrival);
    let named = Some(strategy.environment_id.as_str()).filter(|id| !id.is_empty());
    // With no producer there is no element, and so no window to merge.
    let environment = named.or(producers.get(&stage.entry.arrival).copied());
    let Some(environment) = environment.filter(|_| stage.entry.feed == Feed::Groups) else { return Ok(None) };
    let refuse = |cause| step.refusal(fault!("its windows merge through an SDK, but {cause}"));
    let environment = graph.environments.resolve(environment).map_err(refuse)?;
    if !graph.environments.is_stock(environment) {
        return Err(refuse(fault!("WebAssembly has no custom window functions")));
    }

    let window = arrival.window_coder.window_on_wire();
    let many = |coder: &Coder| Coder::Iterable(coder.clone().into());
    let merges = many(&Coder::kv(window.clone(), many(&window)));
    let questions = Coder::kv(Coder::Bytes, many(&window));
    let answers = Coder::kv(Coder::Bytes, Coder::kv(many(&window), merges));
    for (id, coder) in [(QUESTIONS, &questions), (ANSWERS, &answers)] {
        let collection = PCollection {
            unique_name: id.into(),
            coder_id: draft.coder_id(coder),
            is_bounded: is_bounded::Enum::Bounded.into(),
            windowing_strategy_id: STRATEGY.into(),
            display_data: Vec::new(),
        };
        draft.process.pcollections.insert(id.into(), collection);
    }
    let global = Windowing::new(WindowFn::Global).to_proto(draft.coder_id(&Coder::GlobalWindow));
    draft.process.windowing_strategies.insert(STRATEGY.into(), global);

    let label = format!("{}/MergeWindows", step.name());
    draft.add_source("source".into(), &label, QUESTIONS, &questions.windowed(WindowCoding::Global));
    draft.add_sink("sink".into(), &label, ANSWERS, &answers.windowed(WindowCoding::Global));
    let payload = strategy.window_fn.as_ref().map(Message::encode_to_vec).unwrap_or_default();
    let merge = PTransform {
        unique_name: label,
        spec: Some(FunctionSpec { urn: MERGE_WINDOWS.into(), payload }),
        inputs: [("in".into(), QUESTIONS.into())].into(),
        outputs: [("out".into(), ANSWERS.into())].into(),
        environment_id: environment.into(),
        ..Default::default()
    };
    draft.process.transforms.insert("merge".into(), merge);
    draft.process.environments = graph.environments.table(Some(environment));
    let process = draft.finish(&format!("{name}-merger"));
    Ok(Some(WindowMerger { process: Some(process), environment_id: environment.into() }))
}
