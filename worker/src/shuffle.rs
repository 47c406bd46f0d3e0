//! Ordered channels between the workers of a job. Batches travel on them, and watermarks behind the batches.

mod receive;
mod send;

pub use receive::serve;
pub use send::{Outgoing, Peers};

/// HTTP/2's default window of 64 KiB would stall a channel after every second batch.
const WINDOW_BYTES: u32 = 8 << 20;
