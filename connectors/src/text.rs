//! The format of lines: UTF-8, with `\n` or `\r\n` after each line but perhaps the last.

mod blocks;
mod read;
mod scan;
mod write;

pub use read::LineSource;
pub use scan::line_start;
pub use write::LineWriter;
