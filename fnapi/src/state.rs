//! The state channel: paged reads of what is too large to travel with an element.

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
        /// Selects the values of one encoded key; without it, whole elements are read.
        key: Option<&'a [u8]>,
    },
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
}
