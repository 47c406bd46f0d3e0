//! What a transform does, read from its URN and payload.

use fresnel_proto::fn_api::RemoteGrpcPort;
use fresnel_proto::pipeline::{CombinePayload, FunctionSpec, ParDoPayload, WindowIntoPayload};
use fresnel_proto::prost::Message;
use fresnel_proto::urn::transform as urn;

use crate::{GraphError, decode_payload};

/// A transform that a runner or a harness understands.
#[derive(Debug, Clone, PartialEq)]
pub enum Operation {
    /// Produces one empty element.
    Impulse,
    /// Joins collections into one.
    Flatten,
    /// Gathers the values of each key and window.
    GroupByKey,
    /// Spreads elements over the workers.
    Reshuffle,
    /// Runs a function, or one part of a splittable one, on each element.
    ParDo(ParDoPart, Box<ParDoPayload>),
    /// Runs a combine function, or one part of it.
    Combine(CombinePart, CombinePayload),
    /// Puts elements in new windows.
    AssignWindows(WindowIntoPayload),
    /// Where a bundle's input enters a stage.
    Source(RemoteGrpcPort),
    /// Where output leaves a stage.
    Sink(RemoteGrpcPort),
}

/// The steps that a splittable function expands into.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ParDoPart {
    /// The function as the user applied it.
    Whole,
    /// Pairs each element with all its work.
    Pair,
    /// Divides that work, and sizes each piece.
    SplitAndSize,
    /// Does each piece.
    ProcessSized,
}

/// The steps that a combine expands into.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CombinePart {
    /// The composite, from pairs to results.
    PerKey,
    /// From grouped values to results.
    GroupedValues,
    /// From pairs to partial accumulators, before the shuffle.
    Precombine,
    /// From grouped accumulators to one each.
    Merge,
    /// From accumulators to results.
    Extract,
    /// From pairs to accumulators of one value each.
    ToAccumulators,
}

const PAR_DO_PARTS: [(&str, ParDoPart); 4] = [
    (urn::PAR_DO, ParDoPart::Whole),
    (urn::PAIR_WITH_RESTRICTION, ParDoPart::Pair),
    (urn::SPLIT_AND_SIZE_RESTRICTIONS, ParDoPart::SplitAndSize),
    (urn::PROCESS_SIZED_ELEMENTS, ParDoPart::ProcessSized),
];

const COMBINE_PARTS: [(&str, CombinePart); 6] = [
    (urn::COMBINE_CONVERT_TO_ACCUMULATORS, CombinePart::ToAccumulators),
    (urn::COMBINE_PER_KEY, CombinePart::PerKey),
    (urn::COMBINE_GROUPED_VALUES, CombinePart::GroupedValues),
    (urn::COMBINE_PRECOMBINE, CombinePart::Precombine),
    (urn::COMBINE_MERGE_ACCUMULATORS, CombinePart::Merge),
    (urn::COMBINE_EXTRACT_OUTPUTS, CombinePart::Extract),
];

impl Operation {
    /// Reads a transform's specification. An unknown URN gives `None`, since it may be that of a composite.
    pub fn from_proto(spec: &FunctionSpec) -> Result<Option<Self>, GraphError> {
        let FunctionSpec { urn, payload } = spec;
        if let Some((_, part)) = PAR_DO_PARTS.iter().find(|(known, _)| known == urn) {
            return Ok(Some(Self::ParDo(*part, Box::new(decode_payload(payload, urn)?))));
        }
        if let Some((_, part)) = COMBINE_PARTS.iter().find(|(known, _)| known == urn) {
            return Ok(Some(Self::Combine(*part, decode_payload(payload, urn)?)));
        }
        Ok(Some(match urn.as_str() {
            urn::IMPULSE => Self::Impulse,
            urn::FLATTEN => Self::Flatten,
            urn::GROUP_BY_KEY => Self::GroupByKey,
            urn::RESHUFFLE | urn::REDISTRIBUTE_ARBITRARILY | urn::REDISTRIBUTE_BY_KEY => Self::Reshuffle,
            urn::ASSIGN_WINDOWS => Self::AssignWindows(decode_payload(payload, urn)?),
            urn::RUNNER_SOURCE => Self::Source(decode_payload(payload, urn)?),
            urn::RUNNER_SINK => Self::Sink(decode_payload(payload, urn)?),
            _ => return Ok(None),
        }))
    }

    /// The specification that stands for this operation.
    pub fn to_proto(&self) -> FunctionSpec {
        fn urn_of<P: PartialEq>(parts: &[(&'static str, P)], part: &P) -> &'static str {
            parts.iter().find(|(_, known)| known == part).map_or("", |(urn, _)| urn)
        }
        let (urn, payload) = match self {
            Self::Impulse => (urn::IMPULSE, Vec::new()),
            Self::Flatten => (urn::FLATTEN, Vec::new()),
            Self::GroupByKey => (urn::GROUP_BY_KEY, Vec::new()),
            Self::Reshuffle => (urn::RESHUFFLE, Vec::new()),
            Self::ParDo(part, payload) => (urn_of(&PAR_DO_PARTS, part), payload.encode_to_vec()),
            Self::Combine(part, payload) => (urn_of(&COMBINE_PARTS, part), payload.encode_to_vec()),
            Self::AssignWindows(payload) => (urn::ASSIGN_WINDOWS, payload.encode_to_vec()),
            Self::Source(port) => (urn::RUNNER_SOURCE, port.encode_to_vec()),
            Self::Sink(port) => (urn::RUNNER_SINK, port.encode_to_vec()),
        };
        FunctionSpec { urn: urn.into(), payload }
    }

    /// The user's function, if the operation has one.
    pub fn function(&self) -> Option<&FunctionSpec> {
        match self {
            Self::ParDo(_, payload) => payload.do_fn.as_ref(),
            Self::Combine(_, payload) => payload.combine_fn.as_ref(),
            Self::AssignWindows(payload) => payload.window_fn.as_ref(),
            _ => None,
        }
    }
}
