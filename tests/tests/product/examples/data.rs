//! Seeded input for the examples, kept in memory for the references to read.

use std::sync::LazyLock;

use crate::rig::Folder;

pub static DATA: LazyLock<Data> = LazyLock::new(Data::generate);

const PLAYERS: u64 = 3000;

#[derive(Clone)]
pub struct Event {
    pub id: String,
    pub ts: i64,
    pub player: String,
    pub opponent: String,
    pub skill: i64,
    pub arena: String,
}

pub struct Data {
    pub text: Vec<String>,
    pub events: Vec<Event>,
    /// Players and their teams. Some players have no team, and some members no event.
    pub members: Vec<(String, String)>,
}

/// SplitMix64, written out so that the data never changes.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) % bound
    }

    /// Small numbers are the commonest.
    fn skewed(&mut self, bound: u64) -> u64 {
        (0..2).fold(self.below(bound), |most, _| self.below(most + 1))
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        for _ in 0..self.below(20) {
            for _ in 0..=self.below(24) {
                line.push(self.pick(b"abcdeyzABZ").into());
            }
            line += self.pick(&[" ", " ", ", ", "'", "7", "é", "\t", "_", "@[", "`{"]);
        }
        line
    }

    fn event(&mut self, number: usize) -> Event {
        Event {
            id: format!("event-{number}"),
            ts: 1_700_000_000_000 + 500 * number as i64 - self.below(5000) as i64,
            player: format!("player-{}", self.skewed(PLAYERS)),
            opponent: format!("player-{}", self.skewed(PLAYERS)),
            // A negative sum tells rounding down from rounding towards zero.
            skill: self.below(3000) as i64 - 1000,
            arena: format!("arène-{}", self.below(12)),
        }
    }
}

impl Data {
    fn generate() -> Self {
        let mut random = Random(2024);
        let text = (0..10_000).map(|_| random.line()).collect();
        let mut events: Vec<Event> = Vec::new();
        for number in 0..80_000 {
            let is_repeat = number > 0 && random.below(11) == 0;
            let earlier = random.below(number.max(1) as u64) as usize;
            events.push(if is_repeat { events[earlier].clone() } else { random.event(number) });
        }
        let players = (0..PLAYERS + 50).filter(|player| player % 7 != 0);
        let members = players.map(|player| (format!("player-{player}"), format!("team-{}", random.below(9)))).collect();
        Self { text, events, members }
    }

    /// A folder with the files in `in`.
    pub fn folder(&self) -> Folder {
        let folder = Folder::new();
        for (index, lines) in self.text.chunks(4000).enumerate() {
            folder.write(&format!("in/text-{index}.txt"), lines.join("\n") + "\n");
        }
        let event = |Event { id, ts, player, opponent, skill, arena }: &Event| {
            let players = format!(r#""player":"{player}","opponent":"{opponent}""#);
            format!(r#"{{"id":"{id}","ts":{ts},{players},"skill":{skill},"arena":"{arena}"}}"#) + "\n"
        };
        for (index, events) in self.events.chunks(30_000).enumerate() {
            let lines: String = events.iter().map(event).collect();
            // One file spells its text with escapes, which cannot be borrowed.
            let lines = if index == 1 { lines.replace('è', "\\u00e8") } else { lines };
            folder.write(&format!("in/events-{index}.jsonl"), lines);
        }
        let member = |(player, team): &(String, String)| format!(r#"{{"player":"{player}","team":"{team}"}}"#) + "\n";
        folder.write("in/players.jsonl", self.members.iter().map(member).collect::<String>());
        folder
    }
}
