//! Reading a byte range as blocks of whole, valid lines.
//!
//! A line belongs to the range in which it starts. So a reader skips to the first line start in its range, and reads
//! past the end of each claim to finish the last line.

use std::sync::Arc;

use fresnel_fnapi::Error;

use super::scan::{after_newline, locate};
use crate::file::{Input, Piece, RangeTracker};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// How much of a file is looked at to recognize UTF-16 that has no byte-order mark.
const HEAD_BYTES: u64 = 16;
const UTF16_HINT: &str = ": the file is UTF-16, so convert it to UTF-8 first";

/// The sizes that govern a read, in bytes.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// What is claimed and read at once: enough to hide the system calls, little enough to stay in cache.
    pub block: u64,
    pub smallest_split: u64,
    /// No less than `block`.
    pub longest_line: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { block: 128 << 10, smallest_split: 128 << 10, longest_line: 256 << 20 }
    }
}

/// A cursor over the blocks of one piece.
pub struct Blocks {
    pub tracker: Arc<RangeTracker>,
    input: Input,
    limits: Limits,
    block: Vec<u8>,
    /// Where `block` is in the file.
    offset: u64,
    /// Whether a line is known to start where `block` ends.
    aligned: bool,
}

impl Blocks {
    /// Starts with an empty block.
    pub fn open(piece: Piece, limits: Limits) -> Result<Self, Error> {
        let (input, offset) = (piece.file.open()?, piece.range.start);
        let tracker = Arc::new(RangeTracker::new(piece, limits.smallest_split));
        Ok(Self { tracker, input, limits, block: Vec::new(), offset, aligned: offset == 0 })
    }

    /// The current block. Its last line lacks a newline only if the file ends there.
    pub fn block(&self) -> &[u8] {
        &self.block
    }

    /// Names the line that holds a byte of the current block.
    pub fn locate(&self, index: usize) -> String {
        locate(&self.input, self.offset + index as u64)
    }

    /// Moves to the next block, or stays and returns `false` if there is none.
    pub fn advance(&mut self) -> Result<bool, Error> {
        let mut start = self.offset + self.block.len() as u64;
        loop {
            let claimed = self.tracker.claim(start + self.limits.block);
            if claimed <= start {
                return Ok(false);
            }
            if self.aligned {
                self.load(start, claimed)?;
                return Ok(true);
            }
            let found = after_newline(&self.input, start - 1..claimed - 1)?;
            (start, self.aligned) = (found.unwrap_or(claimed), found.is_some());
        }
    }

    /// Reads the lines that start from `start` and before `claimed`.
    fn load(&mut self, start: u64, claimed: u64) -> Result<(), Error> {
        self.offset = start;
        self.read_from(0, claimed)?;
        let last_line = memchr::memrchr(b'\n', &self.block).map_or(0, |newline| newline + 1);
        if last_line < self.block.len() {
            let end = self.end_of_line(last_line, claimed)?;
            self.read_from(self.block.len(), end)?;
        }
        if start == 0 && self.block.starts_with(BYTE_ORDER_MARK) {
            self.block.drain(..BYTE_ORDER_MARK.len());
            self.offset = BYTE_ORDER_MARK.len() as u64;
        }
        // The fast check does not say where the fault is.
        if simdutf8::basic::from_utf8(&self.block).is_err()
            && let Err(error) = std::str::from_utf8(&self.block)
        {
            return Err(self.malformed(error.valid_up_to(), "is not valid UTF-8"));
        }
        if start == 0 { self.refuse_lookalikes() } else { Ok(()) }
    }

    /// Given the first block, refuses the files that are valid UTF-8 but would be misread as such.
    fn refuse_lookalikes(&self) -> Result<(), Error> {
        let mut head = vec![0; self.input.size().min(HEAD_BYTES) as usize];
        self.input.read_at(&mut head, 0)?;
        // In UTF-16, every second byte of Latin text is zero.
        if head.len() >= 4 && head.windows(2).all(|pair| (pair[0] == 0) != (pair[1] == 0)) {
            return Err(self.malformed(0, &format!("has a zero in every second byte{UTF16_HINT}")));
        }
        // A block ends with a newline unless the file does, so this one is the whole file.
        if !self.block.contains(&b'\n') && self.block.contains(&b'\r') {
            return Err(self.malformed(0, "ends in a lone CR: convert the file's line ends to LF or CRLF first"));
        }
        Ok(())
    }

    /// Keeps the block up to `index`, and fills it from there to the file offset `end`.
    fn read_from(&mut self, index: usize, end: u64) -> Result<(), Error> {
        self.block.resize((end - self.offset) as usize, 0);
        self.input.read_at(&mut self.block[index..], self.offset + index as u64)
    }

    /// Finds the end of the line at `index`, searching from the offset `from`. One that is too long costs no memory.
    fn end_of_line(&self, index: usize, from: u64) -> Result<u64, Error> {
        let limit = self.offset + index as u64 + self.limits.longest_line;
        match after_newline(&self.input, from..self.input.size().min(limit + 1))? {
            Some(end) => Ok(end),
            None if self.input.size() <= limit => Ok(self.input.size()),
            None => {
                Err(self
                    .malformed(index, &format!("is longer than the limit of {} MiB", self.limits.longest_line >> 20)))
            }
        }
    }

    fn malformed(&self, index: usize, fault: &str) -> Error {
        let mut magic = [0; 2];
        let hint = match self.input.read_at(&mut magic, 0).map(|()| magic) {
            Ok([0xff, 0xfe] | [0xfe, 0xff]) => UTF16_HINT,
            Ok([0x1f, 0x8b]) => ": the file is compressed with gzip, so decompress it first",
            _ => "",
        };
        Error(format!("{} {fault}{hint}", self.locate(index)))
    }
}
