//! Bringing together the elements of each key and window, one key group at a time.

mod feed;
mod table;

pub use feed::{feed_groups, feed_keyed};
pub use table::{Member, Table};
