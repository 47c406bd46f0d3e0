//! Turns one key group's batches into a stage's input.

use bytes::Bytes;
use fresnel_fnapi::{BATCH_BYTES, Error};
use fresnel_model::layout::RecordLayout;
use fresnel_model::pane::Pane;
use fresnel_model::windowing::Windowing;
use fresnel_model::wire::{self, DecodeError};

use super::merge::{self, Ask};
use super::{Member, Table};

/// Why feeding stops early.
#[derive(Debug)]
pub enum Halt {
    /// The receiver wants no more.
    Unwanted,
    Failed(Error),
}

impl<E: Into<Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// Takes a batch, and tells whether it wants more.
type Receive<'a> = &'a mut dyn FnMut(&[u8]) -> bool;

struct Batcher<'a> {
    batch: Vec<u8>,
    receive: Receive<'a>,
}

impl<'a> Batcher<'a> {
    fn new(receive: Receive<'a>) -> Self {
        Self { batch: Vec::with_capacity(2 * BATCH_BYTES), receive }
    }

    /// Sends the batch on if it has reached `size`.
    #[inline]
    fn flush_at(&mut self, size: usize) -> Result<(), Halt> {
        if self.batch.len() < size {
            return Ok(());
        }
        let wanted = (self.receive)(&self.batch);
        self.batch.clear();
        if wanted { Ok(()) } else { Err(Halt::Unwanted) }
    }
}

/// Delivers elements unchanged, with those of each key and window side by side, after showing `seen` that pair.
pub fn feed_keyed(
    batches: &[Bytes],
    layout: &RecordLayout,
    by_time: bool,
    mut seen: impl FnMut(&[u8], &[u8]) -> Result<(), DecodeError>,
    receive: Receive,
) -> Result<(), Halt> {
    let table = Table::build(batches, layout, |record| (record.key, record.windows, record.whole))?;
    let mut out = Batcher::new(receive);
    table.try_for_each(|key, window, members| {
        seen(key, window)?;
        if by_time {
            members.sort_by_key(|member| member.time);
        }
        members.iter().try_for_each(|member| {
            out.batch.extend_from_slice(member.bytes);
            out.flush_at(BATCH_BYTES)
        })
    })?;
    out.flush_at(1)
}

/// Keeps a group's values, and returns the token by which they are read.
type Shelve<'a> = &'a dyn Fn(&[Member]) -> Result<Vec<u8>, Error>;

/// How a stage's groups are made.
pub struct Grouping<'a> {
    pub layout: &'a RecordLayout,
    pub windowing: Windowing,
    /// Takes any group that is larger than a batch, so that the harness never holds it whole.
    pub shelve: Option<Shelve<'a>>,
    /// Runs the stage's window merger, if it has one.
    pub ask: Option<Ask<'a>>,
}

impl Grouping<'_> {
    /// Delivers one pair of a key and its values for each key and window, merging windows if the windowing does.
    pub fn feed(&self, batches: &[Bytes], receive: Receive) -> Result<(), Halt> {
        let (merges, coding) = (self.windowing.merges, self.layout.windows);
        let table = Table::build(batches, self.layout, |record| {
            (record.key, if merges { &[] } else { record.windows }, record.value)
        })?;
        let mut out = Batcher::new(receive);
        let fire = |key: &[u8], window: &[u8], members: &[Member]| {
            self.write(key, window, members, &mut out.batch)?;
            out.flush_at(BATCH_BYTES)
        };
        match (merges, self.ask) {
            (true, Some(ask)) => merge::by_asking(&table, coding, ask, fire)?,
            (true, None) => merge::overlapping(&table, fire)?,
            (false, _) => {
                let mut fire = fire;
                table.try_for_each(|key, window, members| fire(key, window, members))?;
            }
        }
        out.flush_at(1)
    }

    #[inline]
    fn write(&self, key: &[u8], window: &[u8], members: &[Member], out: &mut Vec<u8>) -> Result<(), Error> {
        let times = members.iter().map(|member| member.time);
        self.windowing.output_time.of(self.layout.windows.decode(&mut &*window)?, times).encode(out);
        wire::put_count(out, 1);
        out.extend_from_slice(window);
        Pane::ONLY.encode(out);
        out.extend_from_slice(key);
        match self.shelve.filter(|_| members.iter().map(|member| member.bytes.len()).sum::<usize>() > BATCH_BYTES) {
            Some(shelve) => wire::put_state_backed(out, &shelve(members)?),
            None => {
                wire::put_count(out, members.len());
                members.iter().for_each(|member| out.extend_from_slice(member.bytes));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use fresnel_model::coder::Coder;
    use fresnel_model::stamp::Stamp;
    use fresnel_model::time::EventTime;
    use fresnel_model::value::{Context, Value};
    use fresnel_model::window::{Window, WindowFn};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    type Groups = BTreeMap<(i64, Window), Vec<i64>>;

    /// Groups (key, time) pairs through the real path. Each value is its element's time.
    fn grouped(function: WindowFn, elements: &[(i64, i64)]) -> Groups {
        let coding = function.coding();
        let mut batch = Vec::new();
        for &(key, millis) in elements {
            let time = EventTime::from_millis(millis);
            function.assign(time, |window| {
                Stamp { time, window, pane: Pane::NO_FIRING }.encode(coding, &mut batch);
                wire::put_varint(&mut batch, key);
                wire::put_varint(&mut batch, millis);
            });
        }
        let layout = RecordLayout::of(&Coder::kv(Coder::Varint, Coder::Varint).windowed(coding)).unwrap();
        let output = Coder::kv(Coder::Varint, Coder::Iterable(Coder::Varint.into())).windowed(coding);
        let mut groups = Groups::new();
        let mut receive = |mut batch: &[u8]| {
            while !batch.is_empty() {
                let Ok(Value::Windowed(pair, time, windows, Pane::ONLY)) =
                    Value::decode(&output, Context::Nested, &mut batch)
                else {
                    panic!("not one pane")
                };
                let (Value::Pair(key, values), [Value::Window(window)]) = (*pair, &windows[..]) else { panic!() };
                let (Value::Int(key), Value::List(values, None)) = (*key, *values) else { panic!() };
                let mut values: Vec<i64> = values.iter().map(|value| value.to_string().parse().unwrap()).collect();
                values.sort_unstable();
                assert_eq!(time, window.last());
                assert_eq!(groups.insert((key, *window), values), None);
            }
            true
        };
        let grouping = Grouping { layout: &layout, windowing: Windowing::new(function), shelve: None, ask: None };
        grouping.feed(&[batch.into()], &mut receive).unwrap();
        groups
    }

    /// The same, plainly: merges any two overlapping windows of a key until none are left.
    fn expected(function: WindowFn, elements: &[(i64, i64)]) -> Groups {
        let mut groups = Groups::new();
        for &(key, time) in elements {
            function.assign(EventTime::from_millis(time), |mut window| {
                let mut values = vec![time];
                while let Some(&(_, other)) = groups.keys().find(|(other_key, other)| {
                    let overlap = other.start < window.end && window.start < other.end;
                    *other_key == key && if Windowing::new(function).merges { overlap } else { *other == window }
                }) {
                    values.extend(groups.remove(&(key, other)).unwrap());
                    window = Window { start: window.start.min(other.start), end: window.end.max(other.end) };
                }
                values.sort_unstable();
                groups.insert((key, window), values);
            });
        }
        groups
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn groups_match_a_plain_reference(
            elements in prop::collection::vec((0..5i64, -100..100i64), 0..60),
            length in 1..20i64,
            kind in 0..4usize,
        ) {
            let function = [
                WindowFn::Global,
                WindowFn::Fixed { size: length, offset: 3 },
                WindowFn::Sliding { size: length, period: 4, offset: 0 },
                WindowFn::Sessions { gap: length },
            ][kind];
            prop_assert_eq!(grouped(function, &elements), expected(function, &elements));
        }
    }
}
