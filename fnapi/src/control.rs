//! The control channel: running, dividing and stopping bundles.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use fresnel_model::metrics::Metrics;
use fresnel_proto::fn_api::ProcessBundleDescriptor;

use crate::{DataIn, DataOut, Error, State};

/// Names one attempt at a bundle. A retry has a new id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct BundleId(pub u64);

/// One attempt at running a stage on some input.
///
/// A stateful stage is given all the elements of a key and window side by side, and afterwards only that key's timers.
/// So a harness whose functions set no timers may keep the state itself, and drop it when the key or window changes.
pub struct Bundle<'a> {
    /// Names the attempt in other calls.
    pub id: BundleId,
    /// The stage. A harness caches what it derives from this by the descriptor's id.
    pub stage: &'a ProcessBundleDescriptor,
    /// Asks the harness to trade speed for an error that shows which element is to blame.
    pub diagnose: bool,
    /// What enters at the stage's runner source.
    pub input: &'a mut dyn DataIn,
    /// The timers to fire, as a batch for each family, by its id.
    pub timers: &'a [(&'a str, Vec<u8>)],
    /// Receives what reaches its runner sinks, and the timers that it sets.
    pub output: Arc<dyn DataOut>,
    /// Serves side inputs, large groups and users' state.
    pub state: Arc<dyn State>,
}

/// What a successful attempt leaves, beside its output.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Finished {
    /// What it counted.
    pub metrics: Metrics,
    /// Sized restrictions that it put off, each with how long to wait before resuming.
    pub residuals: Vec<(Bytes, Duration)>,
    /// It awaits [`Harness::finalize`].
    pub needs_finalization: bool,
}

/// Why an attempt failed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct BundleError {
    /// The name of the step that failed, if it is known.
    pub step: Option<String>,
    /// The input that it failed on, such as a file and line, if it is known.
    pub culprit: Option<String>,
    /// What went wrong.
    pub cause: String,
    /// What the attempt had counted, as far as that survives.
    pub metrics: Metrics,
}

impl From<Error> for BundleError {
    fn from(error: Error) -> Self {
        Self { cause: error.0, ..Self::default() }
    }
}

/// How a running bundle has divided its input. The harness will do only the first part.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Split {
    /// The bundle keeps this many input elements whole.
    pub kept: usize,
    /// It gives up those from this index on, whole.
    pub given_from: usize,
    /// What it keeps of the elements between, from their very start.
    pub primaries: Vec<Bytes>,
    /// What it gives up of them.
    pub residuals: Vec<Bytes>,
}

/// Runs the functions of one environment for one job, on many threads at once.
pub trait Harness: Send + Sync {
    /// Runs a bundle to its end on the calling thread.
    fn process(&self, bundle: Bundle<'_>) -> Result<Finished, BundleError>;

    /// Tells a bundle that asked for it that its effects will not be taken back.
    fn finalize(&self, _bundle: BundleId) -> Result<(), Error> {
        Ok(())
    }

    /// Asks a running bundle whose input is `elements` elements to give up about half of its remaining work.
    fn split(&self, bundle: BundleId, elements: usize) -> Option<Split>;

    /// How much of its restrictions' size a running bundle has got through. It does not block.
    fn progress(&self, bundle: BundleId) -> f64;

    /// Tears down what is cached for a stage that will get no more bundles.
    fn retire(&self, stage_id: &str);

    /// Makes all running and later bundles fail promptly, whatever their functions are doing.
    fn interrupt(&self);

    /// Removes what the job leaves behind. No bundle is running.
    fn close(&self);
}
