//! What clients and workers can get wrong.

use crate::ids::{JobId, LeaseId, StageId};

/// Why a request is turned down. It changes nothing.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("there is no job \"{0}\"; `fresnel jobs` lists those that the runner knows")]
    UnknownJob(JobId),
    #[error("no job that awaits its artifacts has this staging token")]
    UnknownToken,
    #[error("the artifacts of {0} are being staged by another call")]
    StagingUnderWay(JobId),
    #[error("the artifacts of {0} are not staged; offer them to the staging endpoint that Prepare returned")]
    NotStaged(JobId),
    #[error("{0} has not been run; follow it once it has, or with no deadline")]
    NotRun(JobId),
    #[error("{0} has already been run; prepare the pipeline again to run it again")]
    AlreadyRun(JobId),
    #[error("{0} has ended; prepare the pipeline again to run it")]
    Ended(JobId),
    #[error("{0} has ended, and its pipeline has been discarded to save memory")]
    PipelineDiscarded(JobId),
    #[error("the worker is Fresnel {worker} but the runner is Fresnel {runner}; run one version on both")]
    OtherVersion { worker: String, runner: &'static str },
    #[error("a worker needs at least one slot")]
    NoSlots,
    #[error("the runner is shutting down")]
    ShuttingDown,
}

/// A report that the cluster's protocol does not allow. It is a bug in the worker, and fails the job.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    #[error("it named stage {}, which is not in the plan", .0.0)]
    UnknownStage(StageId),
    #[error("it took stage {} for one that reads splits", .0.0)]
    NotASource(StageId),
    #[error("it found splits for stage {} after that stage's input had ended", .0.0)]
    LateSplits(StageId),
    #[error("it finished lease {}, which it does not hold", .0.0)]
    NotHeld(LeaseId),
    #[error("it divided lease {} without being asked", .0.0)]
    NotAsked(LeaseId),
    #[error("it sent a report that has no place in a running job")]
    OutOfPlace,
}
