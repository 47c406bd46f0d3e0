//! Orders elements by key and window without comparing keys: a hash table numbers them, and a counting sort follows.

use std::hash::BuildHasher;

use bytes::Bytes;
use foldhash::fast::RandomState;
use fresnel_model::layout::{Record, RecordLayout};
use fresnel_model::time::EventTime;
use fresnel_model::wire;
use hashbrown::HashTable;

/// A guess that saves most of the table's growth.
const BYTES_PER_ELEMENT: usize = 32;

/// One element, with its encoded window.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub bytes: &'a [u8],
    pub time: EventTime,
    pub window: &'a [u8],
}

/// The elements of some batches, by group. Groups and their members keep the order of their arrival.
pub struct Table<'a> {
    keys: Vec<(&'a [u8], &'a [u8])>,
    members: Vec<Member<'a>>,
    /// Indices of `members`, group after group, and where each group ends among them.
    order: Vec<u32>,
    ends: Vec<u32>,
}

/// Keys and windows are often empty, and `memcmp` is very slow on the address of an empty slice, which is not mapped.
#[inline]
fn equal(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len() && (a.is_empty() || a == b)
}

impl<'a> Table<'a> {
    /// Groups each element, which is in one window, under the key and window that `pick` gives with its bytes.
    #[inline]
    pub fn build(
        batches: &'a [Bytes],
        layout: &RecordLayout,
        pick: impl Fn(&Record<'a>) -> (&'a [u8], &'a [u8], &'a [u8]),
    ) -> wire::Result<Self> {
        let expected = batches.iter().map(Bytes::len).sum::<usize>() / BYTES_PER_ELEMENT;
        let expected = expected.min(1 << 20);
        let state = RandomState::default();
        let mut index = HashTable::<u32>::with_capacity(expected);
        let mut keys: Vec<(&[u8], &[u8])> = Vec::new();
        let mut members = Vec::with_capacity(expected);
        let mut groups = Vec::with_capacity(expected);
        let mut sizes: Vec<u32> = Vec::new();

        for batch in batches {
            layout.for_each(batch, |record| {
                let (key, window, bytes) = pick(&record);
                let same = |group: &u32| equal(keys[*group as usize].0, key) && equal(keys[*group as usize].1, window);
                let rehash = |group: &u32| state.hash_one(keys[*group as usize]);
                let group =
                    *index.entry(state.hash_one((key, window)), same, rehash).or_insert(keys.len() as u32).get();
                if group as usize == keys.len() {
                    keys.push((key, window));
                    sizes.push(0);
                }
                sizes[group as usize] += 1;
                groups.push(group);
                members.push(Member { bytes, time: record.time, window: record.windows });
            })?;
        }

        // Each size becomes its group's start, and filling the group moves that to its end.
        let mut ends = sizes;
        ends.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
        let mut order = vec![0; members.len()];
        for (member, group) in (0..).zip(groups) {
            order[ends[group as usize] as usize] = member;
            ends[group as usize] += 1;
        }
        Ok(Self { keys, members, order, ends })
    }

    /// Calls `each` with every group's key, window and members, until it fails.
    #[inline]
    pub fn try_for_each<E>(
        &self,
        mut each: impl FnMut(&'a [u8], &'a [u8], &mut [Member<'a>]) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut start, mut members) = (0, Vec::new());
        self.keys.iter().zip(&self.ends).try_for_each(|(&(key, window), &end)| {
            let indices = &self.order[std::mem::replace(&mut start, end as usize)..end as usize];
            members.clear();
            members.extend(indices.iter().map(|&member| self.members[member as usize]));
            each(key, window, &mut members)
        })
    }
}
