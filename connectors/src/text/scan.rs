//! Searching a file for line ends, in constant memory.

use std::ops::Range;

use fresnel_fnapi::Error;

use crate::file::Input;

/// Most searches end within a line or two, so reads start small and double.
const FIRST_READ: u64 = 1 << 10;
const LARGEST_READ: u64 = 256 << 10;

/// The offset after the first newline in `range`.
pub fn after_newline(input: &Input, range: Range<u64>) -> Result<Option<u64>, Error> {
    scan(input, range, |offset, bytes| memchr::memchr(b'\n', bytes).map(|index| offset + index as u64 + 1))
}

/// The first offset, from `offset` on, at which a line starts or the file ends.
pub fn line_start(input: &Input, offset: u64) -> Result<u64, Error> {
    let Some(before) = offset.checked_sub(1) else { return Ok(0) };
    Ok(after_newline(input, before..input.size())?.unwrap_or(input.size()))
}

/// Names the line that holds the byte at `offset`, as `PATH line N`. This reads all that comes before it.
pub fn locate(input: &Input, offset: u64) -> String {
    let mut line = 1;
    let counted = scan(input, 0..offset, |_, bytes| {
        line += memchr::memchr_iter(b'\n', bytes).count();
        None::<()>
    });
    match counted {
        Ok(_) => format!("{} line {line}", input.path().display()),
        Err(_) => format!("{} byte {offset}", input.path().display()),
    }
}

/// Shows `visit` each chunk of `range` with its offset, until it finds something.
fn scan<T>(
    input: &Input,
    mut range: Range<u64>,
    mut visit: impl FnMut(u64, &[u8]) -> Option<T>,
) -> Result<Option<T>, Error> {
    let mut chunk = Vec::new();
    while !range.is_empty() {
        let len = (2 * chunk.len() as u64).clamp(FIRST_READ, LARGEST_READ).min(range.end - range.start);
        chunk.resize(len as usize, 0);
        input.read_at(&mut chunk, range.start)?;
        if let Some(found) = visit(range.start, &chunk) {
            return Ok(Some(found));
        }
        range.start += len;
    }
    Ok(None)
}
