//! The most recently finished jobs, kept so that clients can still ask about them.

use std::collections::VecDeque;

use fresnel_proto::prost::Message;

use crate::ids::JobId;
use crate::job::Job;

const MAX_JOBS: usize = 1000;
/// A pipeline can be far larger than the rest of its job, so old ones are discarded before their jobs are.
const MAX_PIPELINE_BYTES: usize = 256 << 20;

/// Finished jobs, newest first, each with the encoded size of its pipeline.
#[derive(Debug, Default)]
pub struct Archive(VecDeque<(Job, usize)>);

impl Archive {
    pub fn add(&mut self, job: Job) {
        let size = job.pipeline().map_or(0, |pipeline| pipeline.encoded_len());
        self.0.push_front((job, size));
        self.0.truncate(MAX_JOBS);

        let mut total = 0;
        for (job, size) in &mut self.0 {
            total += *size;
            if total > MAX_PIPELINE_BYTES {
                job.discard_pipeline();
            }
        }
    }

    pub fn get(&self, id: &JobId) -> Option<&Job> {
        self.iter().find(|job| job.id() == id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Job> {
        self.0.iter().map(|(job, _)| job)
    }
}
