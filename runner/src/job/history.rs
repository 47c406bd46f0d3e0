//! A job's messages and changes of state, in order, for readers who may come late or read slowly.
//!
//! Readers hold a cursor and no buffer, so a job's memory does not depend on them. Old messages make way for new
//! ones; changes of state are few, and all are kept.

mod messages;

use std::time::SystemTime;

use fresnel_proto::fresnel::log::Level;
use fresnel_proto::job::job_state::Enum as State;

pub use self::messages::Message;
use self::messages::{MAX_BYTES, Messages};

/// Small enough that one message leaves room for others.
const MAX_TEXT_BYTES: usize = MAX_BYTES / 4;

/// The job entered a state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Transition {
    pub state: State,
    pub time: SystemTime,
    messages_before: u64,
}

/// What a reader gets.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Entry {
    Message(Message),
    State(Transition),
}

/// How much of a history has been read, or written. The default is its beginning.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Cursor {
    messages: u64,
    transitions: usize,
}

impl Cursor {
    /// Whether a reader here has read all that came before `end`.
    pub fn has_reached(self, end: Self) -> bool {
        self.messages >= end.messages && self.transitions >= end.transitions
    }
}

#[derive(Debug)]
pub struct History {
    /// Never empty.
    transitions: Vec<Transition>,
    messages: Messages,
}

impl History {
    pub fn new(state: State, time: SystemTime) -> Self {
        let transitions = vec![Transition { state, time, messages_before: 0 }];
        Self { transitions, messages: Messages::default() }
    }

    pub fn enter(&mut self, state: State, time: SystemTime) {
        self.transitions.push(Transition { state, time, messages_before: self.end().messages });
    }

    pub fn say(&mut self, level: Level, text: String, time: SystemTime) {
        self.messages.push(level, abridge(text), time);
    }

    /// The present state.
    pub fn current(&self) -> Transition {
        self.transitions[self.transitions.len() - 1]
    }

    /// Where a reader starts in order to get the present state first.
    pub fn at_current(&self) -> Cursor {
        Cursor { messages: self.current().messages_before, transitions: self.transitions.len() - 1 }
    }

    pub fn end(&self) -> Cursor {
        Cursor { messages: self.messages.count(), transitions: self.transitions.len() }
    }

    /// The entry at `cursor`, which moves past it. A notice stands in for messages that are gone.
    pub fn read(&self, cursor: &mut Cursor) -> Option<Entry> {
        let transition = self.transitions.get(cursor.transitions);
        if let Some(&transition) = transition.filter(|transition| transition.messages_before <= cursor.messages) {
            cursor.transitions += 1;
            return Some(Entry::State(transition));
        }
        let (message, next) = self.messages.read(cursor.messages)?;
        cursor.messages = next;
        Some(Entry::Message(message))
    }
}

/// Cuts the middle out of a very long text, since a traceback has its point at one end or the other.
pub fn abridge(text: String) -> String {
    const KEPT_AT_EACH_END: usize = MAX_TEXT_BYTES / 2 - 64;
    if text.len() <= MAX_TEXT_BYTES {
        return text;
    }
    let (from, to) =
        (text.floor_char_boundary(KEPT_AT_EACH_END), text.ceil_char_boundary(text.len() - KEPT_AT_EACH_END));
    format!("{}\n[{} bytes left out]\n{}", &text[..from], to - from, &text[to..])
}

#[cfg(test)]
mod tests {
    use std::time::UNIX_EPOCH;

    use super::*;

    fn read(history: &History, cursor: &mut Cursor) -> Vec<String> {
        let show = |entry| match entry {
            Entry::Message(message) => message.text.trim_end().to_owned(),
            Entry::State(transition) => transition.state.as_str_name().to_owned(),
        };
        std::iter::from_fn(|| history.read(cursor)).map(show).collect()
    }

    #[test]
    fn a_reader_gets_messages_and_states_in_order_and_resumes_where_it_stopped() {
        let (mut history, mut cursor) = (History::new(State::Running, UNIX_EPOCH), Cursor::default());
        history.say(Level::Info, "hello".into(), UNIX_EPOCH);
        assert_eq!(read(&history, &mut cursor), ["RUNNING", "hello"]);

        history.say(Level::Error, "boom".into(), UNIX_EPOCH);
        history.enter(State::Failed, UNIX_EPOCH);
        assert_eq!(read(&history, &mut cursor), ["boom", "FAILED"]);
        assert_eq!(read(&history, &mut history.at_current()), ["FAILED"]);
    }

    #[test]
    fn old_messages_make_way_and_are_counted() {
        let mut history = History::new(State::Running, UNIX_EPOCH);
        for number in 0..10 {
            history.say(Level::Info, format!("{number}{}", " ".repeat(250_000)), UNIX_EPOCH);
        }
        assert_eq!(
            read(&history, &mut Cursor::default()),
            ["RUNNING", "6 messages were dropped here, to save memory", "6", "7", "8", "9"]
        );
    }

    #[test]
    fn chatter_makes_way_before_warnings_do() {
        let mut history = History::new(State::Running, UNIX_EPOCH);
        history.say(Level::Warning, "careful".into(), UNIX_EPOCH);
        history.say(Level::Info, "starting".into(), UNIX_EPOCH);
        for number in 0..6 {
            history.say(Level::Debug, format!("{number}{}", " ".repeat(250_000)), UNIX_EPOCH);
        }
        history.enter(State::Done, UNIX_EPOCH);
        let notice = "2 messages were dropped here, to save memory";
        assert_eq!(
            read(&history, &mut Cursor::default()),
            ["RUNNING", "careful", "starting", notice, "2", "3", "4", "5", "DONE"]
        );
    }

    #[test]
    fn an_error_larger_than_the_history_keeps_both_its_ends() {
        let mut history = History::new(State::Running, UNIX_EPOCH);
        history.say(Level::Error, format!("Traceback {} ValueError", "é".repeat(MAX_BYTES)), UNIX_EPOCH);
        let error = read(&history, &mut Cursor::default()).remove(1);
        assert!(error.starts_with("Traceback") && error.ends_with("ValueError") && error.len() <= MAX_TEXT_BYTES);
    }
}
