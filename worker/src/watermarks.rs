//! What a worker has heard of every worker's progress through each stage.

use fresnel_model::time::EventTime;

use crate::topology::{Peer, StageId};

/// Output watermarks by stage and worker. Each arrives behind the batches that it speaks for, on the same channel.
pub struct Watermarks {
    by_peer: Vec<Vec<EventTime>>,
    least: Vec<EventTime>,
}

impl Watermarks {
    pub fn new(stages: usize, peers: usize) -> Self {
        Self { by_peer: vec![vec![EventTime::MIN; peers]; stages], least: vec![EventTime::MIN; stages] }
    }

    /// Notes one worker's watermark, and tells whether that advances the stage as a whole.
    pub fn advance(&mut self, stage: StageId, peer: Peer, time: EventTime) -> bool {
        let times = &mut self.by_peer[stage.0];
        times[peer.0] = time.max(times[peer.0]);
        let least = times.iter().copied().min().unwrap_or(time);
        std::mem::replace(&mut self.least[stage.0], least) < least
    }

    pub fn of(&self, stage: StageId, peer: Peer) -> EventTime {
        self.by_peer[stage.0][peer.0]
    }

    /// The time before which no worker will send anything more from any of `stages`.
    pub fn least(&self, stages: &[StageId]) -> EventTime {
        stages.iter().map(|stage| self.least[stage.0]).min().unwrap_or(EventTime::MAX)
    }
}
