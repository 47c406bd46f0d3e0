//! A job's plan and key groups, checked and indexed.

mod stateful;

use std::collections::HashMap;

use fresnel_fnapi::Error;
use fresnel_model::coder::Coder;
use fresnel_model::layout::RecordLayout;
use fresnel_model::transform::Operation;
use fresnel_model::windowing::Windowing;
use fresnel_proto::fn_api::ProcessBundleDescriptor;
use fresnel_proto::fresnel as pb;
use fresnel_proto::prost_types::Struct;

pub use self::stateful::{Domain, Stateful};
use crate::sdk::Placement;

/// A stage's place in the plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StageId(pub usize);

/// A view's place in the plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ViewId(pub usize);

/// A worker's place among those of one job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Peer(pub usize);

/// The unit in which keys are leased to workers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct KeyGroup(pub usize);

impl KeyGroup {
    /// The group of an encoded key. Every worker of every version must agree on this.
    #[inline]
    pub fn of(key: &[u8], groups: usize) -> Self {
        Self((((xxhash_rust::xxh3::xxh3_64(key) >> 32) * groups as u64) >> 32) as usize)
    }
}

/// How a stage's input is divided and delivered. `plan.proto` describes each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Feed {
    Impulse,
    Local,
    Dealt,
    Keyed,
    Groups,
    Splits,
}

/// What decides when a stage can run.
#[derive(Debug, Clone)]
pub struct Dependencies {
    pub feed: Feed,
    /// The stages that send it input.
    pub senders: Vec<StageId>,
    /// The stages that must be complete first: those that fill its views, and those that make its input stable.
    pub awaited: Vec<StageId>,
    /// Its harness can give back the elements that a running bundle has not reached, and they can go in any bundle.
    pub divisible: bool,
    /// It takes keyed input as that arrives, and keeps its state between bundles.
    pub continuous: bool,
}

pub struct Stage {
    pub name: String,
    pub process: ProcessBundleDescriptor,
    pub environment: Option<String>,
    pub feed: Feed,
    /// The shape and windowing of what is sent to it.
    pub arrivals: RecordLayout,
    pub windowing: Windowing,
    pub outputs: Vec<Output>,
    pub view_reads: Vec<ViewRead>,
    /// The sinks that the input reaches through no step but Flatten, once for each way there.
    pub relayed_to: Vec<String>,
    /// The timers and needs of its first step, if it is a stage with state.
    pub stateful: Stateful,
    /// The stage that asks an SDK how its windows merge, with that SDK's environment.
    pub window_merger: Option<(ProcessBundleDescriptor, String)>,
}

pub struct Output {
    pub sink: String,
    pub stages: Vec<StageId>,
    pub views: Vec<ViewId>,
}

pub struct ViewRead {
    pub transform: String,
    pub tag: String,
    pub view: ViewId,
    pub layout: RecordLayout,
}

pub struct Topology {
    pub stages: Vec<Stage>,
    pub dependencies: Vec<Dependencies>,
    /// The shape of each view's elements, unless nothing reads it.
    pub views: Vec<Option<RecordLayout>>,
    pub options: Option<Struct>,
    /// The shuffle address of each of the job's workers.
    pub peers: Vec<String>,
    pub own: Peer,
    /// The worker that holds each key group.
    pub owners: Vec<Peer>,
}

/// Checks that an index from the wire is below `len`.
pub fn index(index: u32, len: usize, what: &str) -> Result<usize, Error> {
    Some(index as usize).filter(|index| *index < len).ok_or_else(|| Error(format!("the job has no {what} {index}")))
}

impl Topology {
    pub fn from_proto(start: pb::Start) -> Result<Self, Error> {
        let plan = start.plan.unwrap_or_default();
        let (stage_count, views) = (plan.stages.len(), plan.views.len());
        let peer = |peer| index(peer, start.peers.len(), "worker").map(Peer);
        let owners: Vec<_> = start.key_group_owners.iter().map(|owner| peer(*owner)).collect::<Result<_, _>>()?;
        index(0, owners.len(), "key group")?;

        let (mut stages, mut dependencies) = (Vec::new(), Vec::new());
        for stage in plan.stages {
            let (awaited, continuous) = (stage_ids(&stage.after, stage_count)?, stage.continuous);
            let stage = Stage::from_proto(stage, stage_count, views)?;
            let environment = stage.environment.as_ref().and_then(|id| stage.process.environments.get(id));
            let in_sdk = environment.map(Placement::from_proto).transpose()?.flatten().is_some();
            let divisible = in_sdk && matches!(stage.feed, Feed::Local | Feed::Dealt);
            dependencies.push(Dependencies { feed: stage.feed, senders: Vec::new(), awaited, divisible, continuous });
            stages.push(stage);
        }
        let mut fillers = vec![Vec::new(); views];
        for (id, stage) in stages.iter().enumerate() {
            for output in &stage.outputs {
                output.stages.iter().for_each(|receiver| dependencies[receiver.0].senders.push(StageId(id)));
                output.views.iter().for_each(|view| fillers[view.0].push(StageId(id)));
            }
        }
        let mut views = vec![None; views];
        for (stage, dependencies) in stages.iter().zip(&mut dependencies) {
            stage.view_reads.iter().for_each(|read| views[read.view.0] = Some(read.layout.clone()));
            dependencies.awaited.extend(stage.view_reads.iter().flat_map(|read| &fillers[read.view.0]));
        }
        let own = peer(start.own_index)?;
        Ok(Self { stages, dependencies, views, options: start.options, own, owners, peers: start.peers })
    }

    pub fn stage_id(&self, stage: u32) -> Result<StageId, Error> {
        index(stage, self.stages.len(), "stage").map(StageId)
    }
}

fn stage_ids(ids: &[u32], count: usize) -> Result<Vec<StageId>, Error> {
    ids.iter().map(|id| index(*id, count, "stage").map(StageId)).collect()
}

impl Stage {
    fn from_proto(stage: pb::Stage, stages: usize, views: usize) -> Result<Self, Error> {
        let lacks = |what: &str| Error(format!("the stage {:?} has no {what}", stage.name));
        let feed = match stage.feed() {
            pb::Feed::Unspecified => return Err(lacks("known feed")),
            pb::Feed::Impulse => Feed::Impulse,
            pb::Feed::Local => Feed::Local,
            pb::Feed::Dealt => Feed::Dealt,
            pb::Feed::Keyed => Feed::Keyed,
            pb::Feed::Groups => Feed::Groups,
            pb::Feed::Splits => Feed::Splits,
        };
        let process = stage.process.ok_or_else(|| lacks("steps"))?;
        let strategy = process.windowing_strategies.get(&stage.windowing_strategy_id);
        let layout = |coder: &str| RecordLayout::of(&Coder::from_proto(coder, &process.coders)?);
        let view = |view| index(view, views, "view").map(ViewId);
        let output = |output: pb::Output| {
            let views = output.views.into_iter().map(view).collect::<Result<_, _>>()?;
            Ok(Output { sink: output.transform_id, stages: stage_ids(&output.stages, stages)?, views })
        };
        let view_read = |read: pb::ViewRead| {
            let (view, layout) = (view(read.view)?, layout(&read.coder_id)?);
            Ok(ViewRead { transform: read.transform_id, tag: read.tag, view, layout })
        };
        Ok(Self {
            environment: Some(stage.environment_id).filter(|id| !id.is_empty()),
            feed,
            arrivals: layout(&stage.arrival_coder_id)?,
            windowing: Windowing::from_proto(strategy.ok_or_else(|| lacks("windowing"))?, &process.coders)?,
            outputs: stage.outputs.into_iter().map(output).collect::<Result<_, Error>>()?,
            view_reads: stage.view_reads.into_iter().map(view_read).collect::<Result<_, Error>>()?,
            relayed_to: relayed_to(&process)?,
            stateful: if feed == Feed::Keyed { Stateful::from_proto(&process)? } else { Stateful::default() },
            window_merger: stage.window_merger.and_then(|merger| Some((merger.process?, merger.environment_id))),
            process,
            name: stage.name,
        })
    }
}

fn relayed_to(process: &ProcessBundleDescriptor) -> Result<Vec<String>, Error> {
    let mut reached = Vec::new();
    let mut relays = HashMap::<_, Vec<_>>::new();
    for (id, transform) in &process.transforms {
        match transform.spec.as_ref().map(Operation::from_proto).transpose()?.flatten() {
            Some(Operation::Source(_)) => reached.extend(transform.outputs.values()),
            Some(Operation::Flatten | Operation::Sink(_)) => {
                transform.inputs.values().for_each(|input| relays.entry(input).or_default().push((id, transform)));
            }
            _ => {}
        }
    }
    let mut sinks = Vec::new();
    while let Some(collection) = reached.pop() {
        for (id, relay) in relays.get(collection).into_iter().flatten() {
            match relay.outputs.values().next() {
                Some(output) => reached.push(output),
                None => sinks.push((*id).clone()),
            }
        }
    }
    Ok(sinks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_hash_never_changes() {
        // XXH3's published value for empty input is 0x2d06800538d394c2.
        assert_eq!(KeyGroup::of(b"", 128), KeyGroup(0x2d >> 1));
    }
}
