//! A job between Prepare and Run, while its client stages artifacts.

use std::time::{Duration, Instant};

use fresnel_proto::fresnel::Plan;
use fresnel_proto::pipeline::ArtifactInformation;

use crate::dependencies::{self, Copies};
use crate::ids::StagingToken;

/// How long a client has from Prepare to Run. It is generous because uploads may be slow.
pub const LIFETIME: Duration = Duration::from_secs(60 * 60);

/// A plan that waits to be run.
#[derive(Debug)]
pub struct Preparation {
    pub plan: Plan,
    pub token: StagingToken,
    pub expires: Instant,
    /// What the client has yet to supply.
    missing: Vec<ArtifactInformation>,
    staging: bool,
}

impl Preparation {
    pub fn new(plan: Plan, token: StagingToken, now: Instant) -> Self {
        Self { missing: dependencies::to_stage(&plan), plan, token, expires: now + LIFETIME, staging: false }
    }

    pub fn is_staged(&self) -> bool {
        self.missing.is_empty()
    }

    /// The artifacts to ask the client for, or nothing if another call is asking for them.
    pub fn begin_staging(&mut self) -> Option<Vec<ArtifactInformation>> {
        (!std::mem::replace(&mut self.staging, true)).then(|| self.missing.clone())
    }

    /// With no `copies`, staging has failed, and the client may try again.
    pub fn end_staging(&mut self, copies: Option<&Copies>) {
        self.staging = false;
        if let Some(copies) = copies {
            dependencies::point_at(copies, &mut self.plan);
            self.missing.clear();
        }
    }
}
