//! A job's progress and metrics, summed over its workers.

use std::collections::BTreeMap;

use fresnel_model::metrics::Metrics;
use fresnel_model::time::EventTime;
use fresnel_proto::fresnel::{Plan, Progress, Split, StageCounts, StageStatus};
use fresnel_proto::job::MetricResults;
use fresnel_proto::pipeline::MonitoringInfo;

use crate::ids::{Seat, StageId};

/// The label by which users pick out a step's metrics.
const STEP_LABEL: &str = "PTRANSFORM";

/// What only the runner knows about a stage.
#[derive(Debug)]
struct Stage {
    name: String,
    complete: bool,
    /// The size of all the splits found for it.
    found: f64,
}

/// The latest figures. Workers report often and people ask seldom, so the sums are made on demand.
#[derive(Debug)]
pub struct Tally {
    stages: Vec<Stage>,
    step_names: BTreeMap<String, String>,
    by_worker: BTreeMap<Seat, Progress>,
}

impl Tally {
    pub fn new(plan: &Plan, step_names: BTreeMap<String, String>) -> Self {
        let stages = plan.stages.iter().map(|stage| Stage { name: stage.name.clone(), complete: false, found: 0.0 });
        Self { stages: stages.collect(), step_names, by_worker: BTreeMap::new() }
    }

    /// Replaces the worker's totals.
    pub fn update(&mut self, worker: Seat, totals: Progress) {
        self.by_worker.insert(worker, totals);
    }

    pub fn found(&mut self, stage: StageId, splits: &[Split]) {
        if let Some(stage) = self.stages.get_mut(stage.index()) {
            stage.found += splits.iter().map(|split| split.size.max(0.0)).sum::<f64>();
        }
    }

    pub fn reached(&mut self, stage: StageId, watermark: EventTime) {
        if let Some(stage) = self.stages.get_mut(stage.index()) {
            stage.complete = watermark == EventTime::MAX;
        }
    }

    pub fn stages(&self) -> Vec<StageStatus> {
        let status = |(index, stage): (usize, &Stage)| {
            let found = StageCounts { work_known: stage.found as u64, ..StageCounts::default() };
            let counts = self.by_worker.values().filter_map(|totals| totals.stages.get(index)).fold(found, add);
            StageStatus { name: stage.name.clone(), complete: stage.complete, counts: Some(counts) }
        };
        self.stages.iter().enumerate().map(status).collect()
    }

    pub fn metrics(&self) -> MetricResults {
        MetricResults {
            attempted: self.sum(self.by_worker.values().flat_map(|totals| &totals.attempted)),
            committed: self.sum(self.by_worker.values().flat_map(|totals| &totals.committed)),
        }
    }

    /// Renames before it adds, because the planner may have made several transforms of one step.
    fn sum<'a>(&self, infos: impl Iterator<Item = &'a MonitoringInfo>) -> Vec<MonitoringInfo> {
        let mut infos: Vec<_> = infos.cloned().collect();
        for step in infos.iter_mut().filter_map(|info| info.labels.get_mut(STEP_LABEL)) {
            if let Some(name) = self.step_names.get(step) {
                step.clone_from(name);
            }
        }
        Metrics::from_proto(&infos).to_proto()
    }
}

fn add(a: StageCounts, b: &StageCounts) -> StageCounts {
    StageCounts {
        running_bundles: a.running_bundles.saturating_add(b.running_bundles),
        committed_bundles: a.committed_bundles.saturating_add(b.committed_bundles),
        failed_bundles: a.failed_bundles.saturating_add(b.failed_bundles),
        work_known: a.work_known.saturating_add(b.work_known),
        work_done: a.work_done.saturating_add(b.work_done),
        output_bytes: a.output_bytes.saturating_add(b.output_bytes),
    }
}
