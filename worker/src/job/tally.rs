//! What a worker has done for a job so far.

use fresnel_model::metrics::Metrics;
use fresnel_proto::fresnel::{Progress, StageCounts};

use crate::bundle::Outcome;
use crate::topology::StageId;

pub struct Tally {
    stages: Vec<StageCounts>,
    attempted: Metrics,
    committed: Metrics,
}

impl Tally {
    pub fn new(stages: usize) -> Self {
        Self {
            stages: vec![StageCounts::default(); stages],
            attempted: Metrics::default(),
            committed: Metrics::default(),
        }
    }

    /// Counts a bundle that has ended, whose input came to `work`.
    pub fn add(&mut self, stage: StageId, outcome: &Outcome, work: u64) {
        let counts = &mut self.stages[stage.0];
        counts.failed_bundles += outcome.failed_attempts;
        self.attempted.merge(&outcome.attempted);
        if let Ok(commit) = &outcome.result {
            counts.committed_bundles += 1;
            counts.work_done += work;
            counts.output_bytes += commit.bytes;
            self.committed.merge(&commit.metrics);
        }
    }

    /// The totals, with each stage's `known` input and the work of the bundles still `running`.
    pub fn report(&self, known: impl Fn(StageId) -> u64, running: impl Iterator<Item = (StageId, u64)>) -> Progress {
        let with_known =
            |(stage, counts): (usize, &StageCounts)| StageCounts { work_known: known(StageId(stage)), ..*counts };
        let mut stages: Vec<_> = self.stages.iter().enumerate().map(with_known).collect();
        for (stage, work) in running {
            stages[stage.0].running_bundles += 1;
            stages[stage.0].work_done += work;
        }
        Progress { stages, attempted: self.attempted.to_proto(), committed: self.committed.to_proto() }
    }
}
