//! Side inputs: a whole collection on every worker, indexed when it is first read.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::OnceLock;

use bytes::Bytes;
use foldhash::fast::RandomState;
use fresnel_fnapi::{Error, SidePart};
use fresnel_model::layout::RecordLayout;
use fresnel_model::wire;
use fresnel_storage::Stored;
use hashbrown::HashTable;
use parking_lot::Mutex;

use crate::group::{Member, Table};

/// Nothing reads a view until all its batches have arrived. Each of their elements is in one window.
#[derive(Default)]
pub struct View {
    batches: Mutex<Vec<Stored>>,
    /// One for each way of reading.
    indices: [OnceLock<Result<Index, Error>>; 4],
}

/// Sequences of elements by window and key, all in one buffer.
#[derive(Default)]
struct Index<Data = Bytes> {
    data: Data,
    entries: HashTable<Entry>,
    hasher: RandomState,
}

/// Where a key is in the buffer. Its window lies before it, and its elements after.
struct Entry {
    start: usize,
    key: Range<usize>,
    end: usize,
}

impl Entry {
    fn name<'a>(&self, data: &'a [u8]) -> (&'a [u8], &'a [u8]) {
        (&data[self.start..self.key.start], &data[self.key.clone()])
    }
}

impl Index<Vec<u8>> {
    fn add(&mut self, window: &[u8], key: &[u8], write: impl FnOnce(&mut Vec<u8>)) {
        let (start, key_start) = (self.data.len(), self.data.len() + window.len());
        self.data.extend_from_slice(window);
        self.data.extend_from_slice(key);
        write(&mut self.data);
        let entry = Entry { start, key: key_start..key_start + key.len(), end: self.data.len() };
        let hash = |entry: &Entry| self.hasher.hash_one(entry.name(&self.data));
        self.entries.insert_unique(hash(&entry), entry, hash);
    }
}

fn concatenate(members: &[Member], out: &mut Vec<u8>) {
    members.iter().for_each(|member| out.extend_from_slice(member.bytes));
}

impl View {
    pub fn add(&self, batch: Stored) {
        self.batches.lock().push(batch);
    }

    /// Part of the view, in a window that is spelt as in a state request.
    pub fn read(&self, layout: &RecordLayout, window: &[u8], part: SidePart) -> Result<Bytes, Error> {
        let (way, key) = match part {
            SidePart::Values(key) => (0, key),
            SidePart::Elements => (1, &[][..]),
            SidePart::Keys => (2, &[][..]),
            SidePart::Entries => (3, &[][..]),
        };
        let index = self.indices[way].get_or_init(|| self.index(layout, part)).as_ref().map_err(Error::clone)?;
        let same = |entry: &Entry| entry.name(&index.data) == (window, key);
        let entry = index.entries.find(index.hasher.hash_one((window, key)), same);
        Ok(entry.map_or_else(Bytes::new, |entry| index.data.slice(entry.key.end..entry.end)))
    }

    fn index(&self, layout: &RecordLayout, part: SidePart) -> Result<Index, Error> {
        let batches: Vec<_> = self.batches.lock().iter().map(Stored::load).collect::<Result<_, _>>()?;
        let table = Table::build(&batches, layout, |record| match part {
            SidePart::Elements => (&[], record.windows, record.element()),
            _ => (record.key, record.windows, record.value),
        })?;
        let (mut index, mut by_window) = (Index::<Vec<u8>>::default(), BTreeMap::<_, Vec<u8>>::new());
        table.try_for_each(|key, window, members| {
            let window = layout.windows.in_state_key(window)?;
            if let SidePart::Elements | SidePart::Values(_) = part {
                index.add(window, key, |data| concatenate(members, data));
                return wire::Result::Ok(());
            }
            let listed = by_window.entry(window).or_default();
            listed.extend_from_slice(key);
            if part == SidePart::Entries {
                wire::put_count(listed, members.len());
                concatenate(members, listed);
            }
            Ok(())
        })?;
        by_window.into_iter().for_each(|(window, listed)| index.add(window, &[], |data| data.extend(listed)));
        Ok(Index { data: index.data.into(), entries: index.entries, hasher: index.hasher })
    }
}
