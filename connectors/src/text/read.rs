//! Turning blocks of lines into batches of elements.

use std::sync::Arc;

use fresnel_fnapi::{BATCH_BYTES, Error};
use fresnel_model::stamp::Stamp;
use fresnel_model::window::WindowCoding;
use fresnel_model::wire::{self, DecodeError};

use super::blocks::{Blocks, Limits};
use crate::batch::Element;
use crate::file::SizedPiece;
use crate::{Reader, Source, Tracker};

/// A timestamp, a count of one window, and a pane. As an array, it is copied without a call.
type Header = [u8; 13];

/// Reads the lines of pieces of files.
#[derive(Default)]
pub struct LineSource(Limits);

impl Source for LineSource {
    fn open(&self, mut element: &[u8]) -> Result<Box<dyn Reader>, Error> {
        let SizedPiece(piece) = SizedPiece::decode_windowed(&mut element)?;
        let mut header = Vec::new();
        Stamp::INITIAL.encode(WindowCoding::Global, &mut header);
        let header = header.try_into().map_err(|_| DecodeError::Mismatch)?;
        Ok(Box::new(LineReader { blocks: Blocks::open(piece, self.0)?, header, next: 0 }))
    }
}

struct LineReader {
    blocks: Blocks,
    header: Header,
    /// Where the next line starts in the current block.
    next: usize,
}

impl Reader for LineReader {
    fn read(&mut self, batch: &mut Vec<u8>, limit: usize) -> Result<usize, Error> {
        batch.clear();
        while self.next == self.blocks.block().len() {
            if !self.blocks.advance()? {
                return Ok(0);
            }
            self.next = 0;
        }
        let lines = &self.blocks.block()[self.next..];
        let mut newlines = memchr::memchr_iter(b'\n', lines);
        let (mut start, mut count) = (0, 0);
        while start < lines.len() && count < limit && batch.len() < BATCH_BYTES {
            let (line, next) = match newlines.next() {
                Some(newline) => {
                    let line = &lines[start..newline];
                    (line.strip_suffix(b"\r").unwrap_or(line), newline + 1)
                }
                None => (&lines[start..], lines.len()),
            };
            batch.extend_from_slice(&self.header);
            wire::put_bytes(batch, line);
            (start, count) = (next, count + 1);
        }
        self.next += start;
        Ok(count)
    }

    fn locate(&mut self) -> String {
        self.blocks.locate(self.next.saturating_sub(1))
    }

    fn tracker(&self) -> Arc<dyn Tracker> {
        self.blocks.tracker.clone()
    }
}

#[cfg(test)]
mod tests;
