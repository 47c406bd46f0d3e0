//! The messages that a job keeps. The least important make way first, and of those the oldest.

use std::collections::VecDeque;
use std::time::SystemTime;

use fresnel_proto::fresnel::log::Level;

pub const MAX_BYTES: usize = 1 << 20;
/// What each tier may keep however full the others are, so that a reader who is following misses nothing.
const RESERVED_BYTES: usize = MAX_BYTES / 8;
/// The lowest level of each tier, least important first.
const TIERS: [Level; 3] = [Level::Debug, Level::Info, Level::Warning];

/// Something for the job's submitter to read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message {
    /// How many messages came before it.
    pub number: u64,
    pub time: SystemTime,
    pub level: Level,
    pub text: String,
}

impl Message {
    fn bytes(&self) -> usize {
        size_of::<Self>() + self.text.len()
    }
}

#[derive(Debug, Default)]
struct Tier {
    kept: VecDeque<Message>,
    bytes: usize,
    last_dropped: Option<u64>,
}

#[derive(Debug, Default)]
pub struct Messages {
    tiers: [Tier; TIERS.len()],
    count: u64,
}

impl Messages {
    /// How many there have been.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The newest message is always kept. That of a failed job is its error.
    pub fn push(&mut self, level: Level, text: String, time: SystemTime) {
        let (number, message) = (self.count, Message { number: self.count, time, level, text });
        self.count += 1;
        let tier = &mut self.tiers[match level {
            Level::Debug => 0,
            Level::Info | Level::Unspecified => 1,
            Level::Warning | Level::Error => 2,
        }];
        tier.bytes += message.bytes();
        tier.kept.push_back(message);

        let can_spare = |tier: &&mut Tier| {
            tier.bytes > RESERVED_BYTES && tier.kept.front().is_some_and(|oldest| oldest.number != number)
        };
        while self.tiers.iter().map(|tier| tier.bytes).sum::<usize>() > MAX_BYTES
            && let Some(tier) = self.tiers.iter_mut().find(can_spare)
            && let Some(oldest) = tier.kept.pop_front()
        {
            tier.bytes -= oldest.bytes();
            tier.last_dropped = Some(oldest.number);
        }
    }

    /// The message with this number, or a notice that stands for a run that is gone; and the number to read next.
    pub fn read(&self, number: u64) -> Option<(Message, u64)> {
        let candidates = self
            .tiers
            .iter()
            .filter_map(|tier| tier.kept.get(tier.kept.partition_point(|message| message.number < number)));
        let next = candidates.min_by_key(|message| message.number)?;
        if next.number == number {
            return Some((next.clone(), number + 1));
        }
        // There can be a gap between every two warnings, so a notice is no louder than what it may stand for.
        let loudest = self.tiers.iter().rposition(|tier| tier.last_dropped >= Some(number));
        let text = format!("{} messages were dropped here, to save memory", next.number - number);
        Some((Message { number, time: next.time, level: TIERS[loudest.unwrap_or(0)], text }, next.number))
    }
}
