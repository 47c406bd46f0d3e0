//! The state channel: side inputs, large groups and users' state, read in pages.

use bytes::Bytes;

use crate::Error;

/// Names a sequence of elements.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StateKey<'a> {
    /// The rest of a state-backed iterable, by its token.
    Group(&'a [u8]),
    /// A side input in one window.
    SideInput {
        /// The id of the transform that reads it.
        transform: &'a str,
        /// Which of that transform's inputs it is.
        tag: &'a str,
        /// The encoded window, in the side input's own windowing.
        window: &'a [u8],
        /// What to read of it.
        part: SidePart<'a>,
    },
    /// Users' state.
    User(Cell<'a>, CellPart<'a>),
}

/// A way to read a side input. All but the first need pairs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SidePart<'a> {
    /// Its elements.
    Elements,
    /// The values of one encoded key.
    Values(&'a [u8]),
    /// Its distinct keys.
    Keys,
    /// Each distinct key, with an iterable of its values.
    Entries,
}

/// One piece of a stateful step's state, for one key and window, in whatever encoding its SDK likes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cell<'a> {
    /// The id of the state.
    pub name: &'a str,
    /// The window.
    pub window: &'a [u8],
    /// The key.
    pub key: &'a [u8],
}

/// What kind of state a [`Cell`] is, and which part of it is meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CellPart<'a> {
    /// A bag's elements.
    Bag,
    /// The values of one key of a multimap.
    MapValues(&'a [u8]),
    /// A multimap's keys. Clearing them clears it.
    MapKeys,
    /// A multimap's keys, each with an iterable of its values.
    MapEntries,
    /// An ordered list's entries from one sort key up to another. Each is a sort key and a value after its length.
    Range(i64, i64),
}

/// Whole encoded elements, without timestamps or windows.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Page {
    /// The elements.
    pub elements: Bytes,
    /// Where the next page starts, if there is one.
    pub next: Option<Vec<u8>>,
}

/// Serves one bundle's state requests.
pub trait State: Send + Sync {
    /// Reads the page at `position`, which is empty for the first. A sequence with no data is one empty page.
    fn read(&self, key: StateKey<'_>, position: &[u8]) -> Result<Page, Error>;

    /// Adds encoded elements to users' state. Later reads see them, unless the bundle fails.
    fn append(&self, cell: Cell<'_>, part: CellPart<'_>, elements: Bytes) -> Result<(), Error>;

    /// Removes elements from users' state.
    fn clear(&self, cell: Cell<'_>, part: CellPart<'_>) -> Result<(), Error>;
}
