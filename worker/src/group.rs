//! Bringing together the elements of each key and window, one key group at a time.

mod feed;
mod merge;
mod table;

pub use feed::{Grouping, Halt, feed_keyed};
pub use table::{Member, Table};
