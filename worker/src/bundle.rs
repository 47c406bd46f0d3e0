//! Runs one bundle until it succeeds or has failed too often. Nothing that an attempt wrote outlives its failure.

mod cells;
mod consult;
mod input;
mod lease;
mod output;
mod state;
mod timers;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use fresnel_fnapi::{Bundle, BundleError, BundleId, DataIn, DataOut, Error, Harness, Level, Logger};
use fresnel_model::metrics::Metrics;
use fresnel_storage::{Spool, Stored};

pub use self::cells::Kept;
use self::input::{Batches, Input};
pub use self::lease::{Lease, sized};
use self::output::Outbox;
pub use self::output::{Commit, Destination};
use self::state::BundleState;
use crate::schedule;
use crate::topology::{Stage, StageId, Topology};
use crate::view::View;

const ATTEMPTS: u32 = 4;

pub type Work = schedule::Work<Stored, Arc<Lease>>;

/// What all the bundles of one job share on one worker.
pub struct Workshop {
    pub topology: Topology,
    pub harnesses: HashMap<String, Arc<dyn Harness>>,
    pub views: Vec<View>,
    /// Users' state, by stage.
    pub kept: Vec<Arc<Kept>>,
    pub spool: Arc<Spool>,
    pub logger: Logger,
    pub stopping: AtomicBool,
    pub next_attempt: AtomicU64,
}

/// How a bundle ended.
pub struct Outcome {
    /// Its effects, or the message that fails the job.
    pub result: Result<Commit, Error>,
    pub failed_attempts: u64,
    /// What all its attempts counted.
    pub attempted: Metrics,
}

impl Workshop {
    pub fn harness(&self, stage: StageId) -> Option<&Arc<dyn Harness>> {
        self.topology.stages[stage.0].environment.as_ref().and_then(|id| self.harnesses.get(id))
    }

    /// Runs a bundle on the calling thread, keeping in `fed` how many bytes of its batches it has got through.
    pub fn run(self: &Arc<Self>, id: StageId, work: &Work, fed: &AtomicU64) -> Outcome {
        let stage = &self.topology.stages[id.0];
        let (mut attempted, mut failed_attempts) = (Metrics::default(), 0);
        let mut last_failure = None;
        for attempt in 1..=ATTEMPTS {
            fed.store(0, Ordering::Relaxed);
            match self.attempt(id, work, fed, attempt == ATTEMPTS) {
                Ok(commit) => {
                    if let Some(error) = &last_failure {
                        let failure = describe(stage, error, failed_attempts);
                        (self.logger)(Level::Warning, &format!("a retry succeeded after {failure}"));
                    }
                    attempted.merge(&commit.metrics);
                    return Outcome { result: Ok(commit), failed_attempts, attempted };
                }
                Err(error) => {
                    attempted.merge(&error.metrics);
                    if self.stopping.load(Ordering::Relaxed) {
                        break;
                    }
                    failed_attempts += 1;
                    last_failure = Some(error);
                }
            }
        }
        let message = describe(stage, &last_failure.unwrap_or_default(), failed_attempts);
        Outcome { result: Err(Error(message)), failed_attempts, attempted }
    }

    fn new_id(&self) -> BundleId {
        BundleId(self.next_attempt.fetch_add(1, Ordering::Relaxed))
    }

    fn attempt(self: &Arc<Self>, id: StageId, work: &Work, fed: &AtomicU64, last: bool) -> Result<Commit, BundleError> {
        let (stage, attempt) = (&self.topology.stages[id.0], self.new_id());
        let outbox = Arc::new(Outbox::new(self.clone(), id, attempt));
        let state = Arc::new(BundleState::new(self.clone(), id));
        let mut input = Input { workshop: self, stage, work, attempt, state: &state, outbox: &outbox, fed };
        let Some(harness) = self.harness(id) else {
            relay(stage, &mut input, &*outbox)?;
            return Ok(outbox.seal(Metrics::default(), Vec::new())?);
        };

        // To the harness, the input is one bundle and each round of timers another. They commit together.
        let (mut metrics, mut residuals, mut unfinalized) = (Metrics::default(), Vec::new(), Vec::new());
        let mut run = |id, input: &mut dyn DataIn, timers: &[(&str, Vec<u8>)]| {
            let (output, state) = (outbox.clone(), state.clone());
            let finished =
                harness.process(Bundle { id, stage: &stage.process, diagnose: last, input, timers, output, state })?;
            metrics.merge(&finished.metrics);
            residuals.extend(finished.residuals);
            unfinalized.extend(finished.needs_finalization.then_some(id));
            Ok::<_, BundleError>(())
        };
        run(attempt, &mut input, &[])?;
        loop {
            let due = outbox.timers.lock().take_due(&stage.stateful);
            if due.is_empty() {
                break;
            }
            run(self.new_id(), &mut Batches(&[]), &due)?;
        }
        let commit = outbox.seal(metrics, residuals)?;

        // Nothing can fail or repeat the bundle now. Unless its stage is continuous, its keys will never be seen again.
        if self.topology.dependencies[id.0].continuous {
            state.cells.lock().commit();
        }
        for error in unfinalized.into_iter().filter_map(|id| harness.finalize(id).err()) {
            (self.logger)(Level::Warning, &format!("finalizing a bundle of \"{}\" failed: {error}", stage.name));
        }
        Ok(commit)
    }
}

/// Runs a stage that has no function in it.
fn relay(stage: &Stage, input: &mut dyn DataIn, output: &dyn DataOut) -> Result<(), Error> {
    let mut written = Ok(());
    input.feed(&mut |batch| {
        written = stage.relayed_to.iter().try_for_each(|sink| output.write(sink, batch));
        written.is_ok()
    })?;
    written
}

fn describe(stage: &Stage, error: &BundleError, attempts: u64) -> String {
    let (kind, name) = error.step.as_ref().map_or(("stage", &stage.name), |step| ("step", step));
    let times = if attempts == 1 { "once".into() } else { format!("{attempts} times") };
    let culprit = error.culprit.as_ref().map(|culprit| format!(" on {culprit}")).unwrap_or_default();
    format!("{kind} \"{name}\" failed {times}{culprit}: {}", error.cause)
}
