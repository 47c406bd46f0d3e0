//! Turns one key group's batches into a stage's input.

use bytes::Bytes;
use fresnel_fnapi::BATCH_BYTES;
use fresnel_model::layout::RecordLayout;
use fresnel_model::pane::Pane;
use fresnel_model::stamp::Stamp;
use fresnel_model::window::Window;
use fresnel_model::windowing::Windowing;
use fresnel_model::wire;

use super::{Member, Table};

/// A group with more bytes than this is read in pages, so that the harness never holds it whole.
const INLINE_GROUP_BYTES: usize = 1 << 20;

/// Takes a batch, and tells whether it wants more.
type Receive<'a> = &'a mut dyn FnMut(&[u8]) -> bool;

/// Keeps a large group's values, and returns the token by which they are read.
type Shelve<'a> = &'a dyn Fn(Bytes) -> Vec<u8>;

struct Batcher<'a> {
    batch: Vec<u8>,
    receive: Receive<'a>,
}

impl Batcher<'_> {
    /// Sends the batch on if it has reached `size`, and tells whether more is wanted.
    #[inline]
    fn flush_at(&mut self, size: usize) -> bool {
        if self.batch.len() < size {
            return true;
        }
        let wanted = (self.receive)(&self.batch);
        self.batch.clear();
        wanted
    }
}

/// Delivers elements unchanged, with those of each key and window side by side. Each must be in one window.
pub fn feed_keyed(batches: &[Bytes], layout: &RecordLayout, receive: Receive) -> wire::Result<bool> {
    let table = Table::build(batches, layout, |record, stamp| (record.key, stamp.window, record.whole))?;
    let mut out = Batcher { batch: Vec::with_capacity(2 * BATCH_BYTES), receive };
    let wanted = table.all(|_, _, members| {
        members.iter().all(|member| {
            out.batch.extend_from_slice(member.bytes);
            out.flush_at(BATCH_BYTES)
        })
    });
    Ok(wanted && out.flush_at(1))
}

/// Delivers one pair of a key and its values for each key and window, merging windows if the windowing does.
pub fn feed_groups(
    batches: &[Bytes],
    layout: &RecordLayout,
    windowing: Windowing,
    shelve: Option<Shelve>,
    receive: Receive,
) -> wire::Result<bool> {
    let table = Table::build(batches, layout, |record, stamp| {
        (record.key, if windowing.merges { Window::GLOBAL } else { stamp.window }, record.value)
    })?;
    let mut out = Batcher { batch: Vec::with_capacity(2 * BATCH_BYTES), receive };
    let mut fire = |key: &[u8], window: Window, members: &[Member]| {
        let time = windowing.output_time.of(window, members.iter().map(|member| member.time));
        Stamp { time, window, pane: Pane::ONLY }.encode(layout.windows, &mut out.batch);
        out.batch.extend_from_slice(key);
        let size = members.iter().map(|member| member.bytes.len()).sum();
        let append = |values: &mut Vec<u8>| members.iter().for_each(|member| values.extend_from_slice(member.bytes));
        match shelve {
            Some(shelve) if size > INLINE_GROUP_BYTES => {
                let mut values = Vec::with_capacity(size);
                append(&mut values);
                wire::put_state_backed(&mut out.batch, &shelve(values.into()));
            }
            _ => {
                wire::put_count(&mut out.batch, members.len());
                append(&mut out.batch);
            }
        }
        out.flush_at(BATCH_BYTES)
    };
    let wanted = table.all(|key, window, members| {
        if !windowing.merges {
            return fire(key, window, members);
        }
        members.sort_unstable_by_key(|member| member.window.start);
        let mut rest = &*members;
        while let Some((first, later)) = rest.split_first() {
            let mut merged = first.window;
            let absorbed = later.iter().take_while(|member| merged.absorb(member.window)).count();
            let session;
            (session, rest) = rest.split_at(1 + absorbed);
            if !fire(key, merged, session) {
                return false;
            }
        }
        true
    });
    Ok(wanted && out.flush_at(1))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use fresnel_model::coder::Coder;
    use fresnel_model::time::EventTime;
    use fresnel_model::value::{Context, Value};
    use fresnel_model::window::WindowFn;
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
        assert!(feed_groups(&[batch.into()], &layout, Windowing::new(function), None, &mut receive).unwrap());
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
