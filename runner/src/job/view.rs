//! What clients can learn about a job.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use fresnel_proto::fresnel::JobStatus;
use fresnel_proto::job::job_state::Enum as State;
use fresnel_proto::job::{JobInfo, MetricResults};
use fresnel_proto::pipeline::Pipeline;

use super::history::History;
use super::{Job, NO_WORKER, Outcome, Phase};
use crate::error::Error;
use crate::ids::JobId;
use crate::time::unix_millis;

impl Job {
    pub fn id(&self) -> &JobId {
        &self.id
    }

    pub fn submitted_at(&self) -> SystemTime {
        self.submitted_at
    }

    pub fn state(&self) -> State {
        self.history.current().state
    }

    /// Whether it waits for Run.
    pub fn is_prepared(&self) -> bool {
        matches!(self.phase, Phase::Prepared(_))
    }

    /// Whether its terminal state is published. Nothing about it changes after that.
    pub fn is_finished(&self) -> bool {
        matches!(self.phase, Phase::Finished { .. })
    }

    /// How many workers it was started on, which is none until then.
    pub fn workers(&self) -> usize {
        self.team.size()
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    /// The pipeline as it was submitted.
    pub fn pipeline(&self) -> Result<Arc<Pipeline>, Error> {
        self.pipeline.clone().ok_or_else(|| Error::PipelineDiscarded(self.id.clone()))
    }

    pub fn metrics(&self) -> MetricResults {
        self.tally.metrics()
    }

    pub fn info(&self) -> JobInfo {
        JobInfo {
            job_id: self.id.to_string(),
            job_name: self.name.clone(),
            pipeline_options: self.options.clone(),
            state: self.state().into(),
        }
    }

    pub fn status(&self, now: Instant) -> JobStatus {
        let (reason, until) = match &self.phase {
            Phase::Waiting(_) => (NO_WORKER, now),
            Phase::Finished { outcome: Outcome::Failed(error), at } => (error.as_str(), *at),
            Phase::Finished { at, .. } => ("", *at),
            _ => ("", now),
        };
        JobStatus {
            job_id: self.id.to_string(),
            job_name: self.name.clone(),
            state: self.state().as_str_name().into(),
            reason: reason.into(),
            submitted_at: unix_millis(self.submitted_at),
            elapsed_millis: self.run_at.map_or(0, |run_at| (until - run_at).as_millis() as u64),
            workers: self.team.size() as u32,
            stages: self.tally.stages(),
        }
    }
}
