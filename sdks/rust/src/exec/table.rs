//! A combiner's accumulators, by key and window.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use crate::Window;
use crate::guest::heap;

/// What a table keeps of a window: nothing, if there is only the global one.
pub trait WindowKey: Copy + Eq + 'static {
    fn of(window: Window) -> Self;
    fn window(self) -> Window;
}

impl WindowKey for () {
    #[inline]
    fn of(_: Window) {}

    #[inline]
    fn window(self) -> Window {
        Window::GLOBAL
    }
}

impl WindowKey for Window {
    #[inline]
    fn of(window: Window) -> Self {
        window
    }

    #[inline]
    fn window(self) -> Window {
        self
    }
}

/// Most keys are short, and sit in their entries, where comparing one follows no pointer.
pub struct Table<W, A> {
    short: HashTable<([u64; 2], W, A)>,
    long: HashTable<(Box<[u8]>, W, A)>,
    max_entries: usize,
    /// What long keys and accumulators may take from the heap, and where the heap stood when the table was empty.
    max_heap: usize,
    empty_heap: usize,
}

/// Multiplies, because the high half of a product depends on every bit. Tables use 32 bits of a hash in WebAssembly.
#[inline]
fn mix([low, high]: [u64; 2], window: impl WindowKey) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let rest = (high ^ (window.window().end.millis() as u64).wrapping_mul(ODD)).rotate_left(29);
    let mixed = low.wrapping_mul(ODD).rotate_left(32) ^ rest;
    mixed.wrapping_mul(ODD).rotate_left(32)
}

impl<W: WindowKey, A> Table<W, A> {
    pub fn new(bytes: usize) -> Self {
        // The largest power of two of slots that fits beside the table that it grows from, seven eighths full.
        let slots = (bytes * 2 / 3 / (size_of::<([u64; 2], W, A)>() + 1)).max(8);
        let max_entries = (1 << slots.ilog2()) / 8 * 7;
        Self { short: HashTable::new(), long: HashTable::new(), max_entries, max_heap: bytes, empty_heap: heap::used() }
    }

    /// Updates the accumulator of a packed key, or of the one in `encoded`. Tells whether the table is now full.
    #[inline(always)]
    pub fn update(
        &mut self,
        packed: Option<[u64; 2]>,
        encoded: &[u8],
        window: W,
        create: impl FnOnce() -> A,
        update: impl FnOnce(&mut A),
    ) -> bool {
        let known =
            packed.and_then(|key| self.short.find_mut(mix(key, window), |entry| entry.0 == key && entry.1 == window));
        let (accumulator, may_grow) = match known {
            Some(entry) => (&mut entry.2, std::mem::needs_drop::<A>()),
            None => (self.find_or_add(packed, encoded, window, create), true),
        };
        update(accumulator);
        may_grow && self.is_full()
    }

    #[inline(never)]
    fn find_or_add(
        &mut self,
        packed: Option<[u64; 2]>,
        encoded: &[u8],
        window: W,
        create: impl FnOnce() -> A,
    ) -> &mut A {
        if let Some(key) = packed {
            let rehash = |entry: &([u64; 2], W, A)| mix(entry.0, entry.1);
            return &mut self.short.insert_unique(mix(key, window), (key, window, create()), rehash).into_mut().2;
        }
        let hash = |key: &[u8], window: W| mix([FixedState::default().hash_one(key), 0], window);
        let same = |entry: &(Box<[u8]>, W, A)| *entry.0 == *encoded && entry.1 == window;
        match self.long.entry(hash(encoded, window), same, |entry| hash(&entry.0, entry.1)) {
            Entry::Occupied(entry) => &mut entry.into_mut().2,
            Entry::Vacant(entry) => &mut entry.insert((encoded.into(), window, create())).into_mut().2,
        }
    }

    #[inline]
    fn is_full(&self) -> bool {
        self.short.len() + self.long.len() >= self.max_entries || heap::used() > self.empty_heap + self.max_heap
    }

    /// Empties the table, giving `each` every entry with bytes that begin with its key.
    pub fn drain(&mut self, mut each: impl FnMut(&[u8], Window, A)) {
        for ([low, high], window, accumulator) in self.short.drain() {
            each([low.to_le_bytes(), high.to_le_bytes()].as_flattened(), window.window(), accumulator);
        }
        self.long.drain().for_each(|(key, window, accumulator)| each(&key, window.window(), accumulator));
        self.empty_heap = heap::used();
    }
}
