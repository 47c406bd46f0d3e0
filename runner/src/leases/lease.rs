//! One outstanding lease, and when it may be asked to give work back.

use std::time::{Duration, Instant};

use super::queue::Weight;
use crate::ids::{Seat, StageId};

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// Splits that a worker is reading.
#[derive(Debug)]
pub struct Lease {
    pub holder: Seat,
    pub stage: StageId,
    /// What it was given, less what it has given back.
    pub weight: Weight,
    /// It is not asked to divide before this.
    pub rests_until: Instant,
    next_pause: Duration,
}

impl Lease {
    pub fn new(holder: Seat, stage: StageId, weight: Weight, now: Instant) -> Self {
        Self { holder, stage, weight, rests_until: now, next_pause: FIRST_PAUSE }
    }

    /// Notes an answer to a request to divide. A lease that gives nothing back is asked less and less often.
    pub fn gave_back(&mut self, returned: Weight, now: Instant) {
        self.weight = self.weight.saturating_sub(returned);
        if returned == 0 {
            self.rests_until = now + self.next_pause;
            self.next_pause = LONGEST_PAUSE.min(2 * self.next_pause);
        } else {
            self.next_pause = FIRST_PAUSE;
        }
    }
}
