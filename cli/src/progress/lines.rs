//! Progress for a log: a line when a stage finishes, and a summary now and then.

use std::collections::BTreeSet;
use std::time::Duration;

use fresnel_proto::fresnel::JobStatus;

use super::{headline, is_active, percent};
use crate::format;

const SUMMARY_INTERVAL: Duration = Duration::from_secs(10);

/// What has been said so far. Time is the job's own, so this reads no clock.
#[derive(Default)]
pub struct Lines {
    finished: BTreeSet<usize>,
    last_summary: Duration,
}

impl Lines {
    /// The lines that a new status calls for.
    pub(super) fn update(&mut self, status: &JobStatus) -> Vec<String> {
        let elapsed = Duration::from_millis(status.elapsed_millis);
        let mut news = Vec::new();
        for (index, stage) in status.stages.iter().enumerate() {
            if stage.complete && self.finished.insert(index) {
                news.push(format!("finished {}", stage.name));
            }
        }
        if elapsed >= self.last_summary + SUMMARY_INTERVAL {
            self.last_summary = elapsed;
            let active = status.stages.iter().filter(|stage| is_active(stage));
            let details: String = active.map(|stage| format!("; {}% of {}", percent(stage), stage.name)).collect();
            news.push(headline(status) + &details);
        }
        news.iter().map(|line| format!("[{}] {}", format::duration(elapsed), format::one_line(line))).collect()
    }
}

#[cfg(test)]
mod tests {
    use fresnel_proto::fresnel::{StageCounts, StageStatus};

    use super::*;

    /// A job whose stages have each done so much of four units of work.
    fn status(seconds: u64, done: [u64; 2]) -> JobStatus {
        let stage = |(name, work_done): (&str, u64)| StageStatus {
            name: name.into(),
            complete: work_done == 4,
            counts: Some(StageCounts { committed_bundles: work_done, work_known: 4, work_done, ..Default::default() }),
        };
        let stages = ["Read", "Count"].into_iter().zip(done).map(stage).collect();
        JobStatus { state: "RUNNING".into(), elapsed_millis: seconds * 1000, stages, ..Default::default() }
    }

    #[test]
    fn a_stage_finishes_once_and_summaries_come_every_ten_seconds() {
        let mut lines = Lines::default();
        assert!(lines.update(&status(9, [1, 0])).is_empty());
        assert_eq!(lines.update(&status(10, [2, 0])), ["[10.0 s] 0 of 2 stages done; 50% of Read"]);
        assert_eq!(lines.update(&status(15, [4, 0])), ["[15.0 s] finished Read"]);
        assert_eq!(lines.update(&status(20, [4, 1])), ["[20.0 s] 1 of 2 stages done; 25% of Count"]);
    }

    #[test]
    fn a_waiting_job_says_why() {
        let waiting = JobStatus { reason: "waiting for a worker".into(), ..status(10, [0, 0]) };
        assert_eq!(Lines::default().update(&waiting), ["[10.0 s] 0 of 2 stages done; waiting for a worker"]);
    }
}
