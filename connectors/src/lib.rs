//! Native sources and sinks.
//!
//! An SDK names a connector by a URN and a configuration row. Before submission, [`expand`] turns each into standard
//! transforms, so that a runner needs to know nothing of it. A harness then gets their functions from [`Connectors`].
//!
//! `file` holds what any format needs: matching, byte ranges and publishing shards. `text` holds the format of lines.

mod batch;
mod expand;
mod file;
mod function;
mod role;
mod step;
#[cfg(test)]
mod testing;
mod text;

pub use expand::expand;
pub use function::{Connectors, Function};
pub use step::{Context, Reader, Source, Step, Tracker};
