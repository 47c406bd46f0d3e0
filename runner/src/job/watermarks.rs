//! How far each stage has got, over all of a job's workers.

use fresnel_model::time::EventTime;
use fresnel_proto::fresnel::Plan;

use crate::error::Violation;
use crate::ids::{Seat, StageId};

#[derive(Debug)]
struct Stage {
    senders: Vec<StageId>,
    by_worker: Vec<EventTime>,
    /// The least of `by_worker`.
    output: EventTime,
}

/// The output watermark of every stage on every worker.
#[derive(Debug)]
pub struct Watermarks(Vec<Stage>);

impl Watermarks {
    pub fn new(plan: &Plan, workers: usize) -> Self {
        let stage = |_| Stage { senders: Vec::new(), by_worker: vec![EventTime::MIN; workers], output: EventTime::MIN };
        let mut stages: Vec<_> = plan.stages.iter().map(stage).collect();
        for (sender, stage) in (0..).map(StageId).zip(&plan.stages) {
            for &receiver in stage.outputs.iter().flat_map(|output| &output.stages) {
                stages[StageId(receiver).index()].senders.push(sender);
            }
        }
        Self(stages)
    }

    /// Records one worker's report, and returns the stage's watermark if that has advanced.
    pub fn advance(&mut self, worker: Seat, stage: StageId, to: EventTime) -> Result<Option<EventTime>, Violation> {
        let stage = self.0.get_mut(stage.index()).ok_or(Violation::UnknownStage(stage))?;
        let reported = &mut stage.by_worker[worker.0];
        *reported = to.clamp(*reported, EventTime::MAX);

        let before = stage.output;
        stage.output = stage.by_worker.iter().copied().fold(EventTime::MAX, EventTime::min);
        Ok((stage.output > before).then_some(stage.output))
    }

    /// The least watermark of all that sends to `stage`, which is the end of time if nothing does.
    pub fn input(&self, stage: StageId) -> EventTime {
        let senders = self.0[stage.index()].senders.iter();
        senders.map(|sender| self.0[sender.index()].output).fold(EventTime::MAX, EventTime::min)
    }

    /// Whether every stage has ended on every worker.
    pub fn all_ended(&self) -> bool {
        self.0.iter().all(|stage| stage.output == EventTime::MAX)
    }
}
