//! What Fresnel keeps outside memory: staged artifacts, and batches that exceed the memory budget.

mod artifacts;
mod spool;

pub use artifacts::*;
pub use spool::{Spool, Stored};
