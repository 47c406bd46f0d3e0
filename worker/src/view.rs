//! Side inputs: a whole collection on every worker, indexed when it is first read.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::OnceLock;

use bytes::Bytes;
use foldhash::fast::RandomState;
use fresnel_fnapi::Error;
use fresnel_model::layout::RecordLayout;
use fresnel_model::window::Window;
use fresnel_storage::Stored;
use hashbrown::HashTable;
use parking_lot::Mutex;

use crate::group::Table;

/// Nothing reads a view until all its batches have arrived.
#[derive(Default)]
pub struct View {
    batches: Mutex<Vec<Stored>>,
    by_window: OnceLock<Result<Index, Error>>,
    by_key: OnceLock<Result<Index, Error>>,
}

/// Each key, followed by its elements, in one buffer.
struct Index {
    data: Bytes,
    entries: HashTable<Entry>,
    hasher: RandomState,
}

struct Entry {
    window: Window,
    key: Range<usize>,
    end: usize,
}

impl View {
    pub fn add(&self, batch: Stored) {
        self.batches.lock().push(batch);
    }

    /// The elements in a window or, given a key, that key's values there.
    pub fn elements(&self, layout: &RecordLayout, window: Window, key: Option<&[u8]>) -> Result<Bytes, Error> {
        let index = if key.is_some() { &self.by_key } else { &self.by_window };
        let index = index.get_or_init(|| self.index(layout, key.is_some())).as_ref().map_err(Error::clone)?;
        let key = key.unwrap_or_default();
        let same = |entry: &Entry| entry.window == window && index.data[entry.key.clone()] == *key;
        let entry = index.entries.find(index.hasher.hash_one((key, window)), same);
        Ok(entry.map_or_else(Bytes::new, |entry| index.data.slice(entry.key.end..entry.end)))
    }

    fn index(&self, layout: &RecordLayout, keyed: bool) -> Result<Index, Error> {
        let batches: Vec<_> = self.batches.lock().iter().map(Stored::load).collect::<Result<_, _>>()?;
        let table = Table::build(&batches, layout, |record, stamp| match keyed {
            true => (record.key, stamp.window, record.value),
            false => (&[], stamp.window, record.element()),
        })?;
        let (mut data, mut entries, hasher) = (Vec::new(), HashTable::new(), RandomState::default());
        table.all(|key, window, members| {
            let start = data.len();
            data.extend_from_slice(key);
            members.iter().for_each(|member| data.extend_from_slice(member.bytes));
            let entry = Entry { window, key: start..start + key.len(), end: data.len() };
            let hash = |entry: &Entry| hasher.hash_one((&data[entry.key.clone()], entry.window));
            entries.insert_unique(hash(&entry), entry, hash);
            true
        });
        Ok(Index { data: data.into(), entries, hasher })
    }
}
