//! Files of any format: finding them, dividing them into byte ranges, and publishing them as shards.

mod input;
mod output;
mod overlap;
mod path;
mod pattern;
mod piece;
mod publish;
mod reshard;
mod staging;
mod tracker;

pub use input::{Input, Matched};
pub use output::Output;
pub use overlap::overlap;
pub use pattern::Pattern;
pub use piece::{Piece, SizedPiece};
pub use publish::{check, publish};
pub use staging::{Commit, Litter, StagedFile, Staging};
pub use tracker::RangeTracker;
