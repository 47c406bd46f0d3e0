//! The primitives of Beam's encodings. Readers advance a slice past what they return.
//!
//! Those on every element's path are always inlined: a call costs far more in WebAssembly than the compiler assumes.

/// Bytes that are not what their coder promises.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// The input ends inside a value.
    #[error("the data ends in the middle of an element")]
    Truncated,
    /// A varint runs past ten bytes.
    #[error("an integer is longer than 64 bits")]
    LongVarint,
    /// A string is not UTF-8.
    #[error("a string is not valid UTF-8")]
    Utf8,
    /// A tag, count or flag has a value that the coder never writes.
    #[error("the data does not match its coder")]
    Mismatch,
    /// An iterable continues in state where only an inline one can be read.
    #[error("an iterable continues in state, which this reader cannot follow")]
    StateBacked,
}

/// The outcome of reading encoded bytes.
pub type Result<T> = std::result::Result<T, DecodeError>;

/// Reads `len` bytes.
#[inline(always)]
pub fn take<'a>(input: &mut &'a [u8], len: usize) -> Result<&'a [u8]> {
    let (taken, rest) = input.split_at_checked(len).ok_or(DecodeError::Truncated)?;
    *input = rest;
    Ok(taken)
}

/// Reads `N` bytes.
#[inline(always)]
pub fn array<const N: usize>(input: &mut &[u8]) -> Result<[u8; N]> {
    let (taken, rest) = input.split_first_chunk().ok_or(DecodeError::Truncated)?;
    *input = rest;
    Ok(*taken)
}

/// Returns the bytes that `read` consumes.
#[inline]
pub fn span<'a>(input: &mut &'a [u8], read: impl FnOnce(&mut &'a [u8]) -> Result<()>) -> Result<&'a [u8]> {
    let start = *input;
    read(input)?;
    Ok(&start[..start.len() - input.len()])
}

/// Reads a byte that is 0 or 1.
#[inline(always)]
pub fn bool(input: &mut &[u8]) -> Result<bool> {
    match array(input)? {
        [0] => Ok(false),
        [1] => Ok(true),
        _ => Err(DecodeError::Mismatch),
    }
}

/// Reads a varint. Beam's are not zigzag, so a negative number takes ten bytes.
#[inline(always)]
pub fn varint(input: &mut &[u8]) -> Result<i64> {
    let [first] = array(input)?;
    if first < 0x80 {
        return Ok(first.into());
    }
    let mut value = i64::from(first & 0x7f);
    let mut shift = 7;
    while shift < 64 {
        let [byte] = array(input)?;
        value |= i64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
        shift += 7;
    }
    Err(DecodeError::LongVarint)
}

/// Reads a varint that is a length or a count.
#[inline(always)]
pub fn length(input: &mut &[u8]) -> Result<usize> {
    varint(input)?.try_into().map_err(|_| DecodeError::Mismatch)
}

/// Reads bytes that follow their length.
#[inline(always)]
pub fn bytes<'a>(input: &mut &'a [u8]) -> Result<&'a [u8]> {
    let len = length(input)?;
    take(input, len)
}

/// Reads text that follows its length.
#[inline]
pub fn string<'a>(input: &mut &'a [u8]) -> Result<&'a str> {
    let bytes = bytes(input)?;
    if bytes.is_ascii() {
        // SAFETY: ASCII is UTF-8.
        #[allow(unsafe_code, reason = "checking for ASCII is several times quicker than validating short strings")]
        return Ok(unsafe { std::str::from_utf8_unchecked(bytes) });
    }
    std::str::from_utf8(bytes).map_err(|_| DecodeError::Utf8)
}

/// Writes a varint.
#[inline(always)]
pub fn put_varint(out: &mut Vec<u8>, value: i64) {
    let mut value = value as u64;
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Writes bytes after their length.
#[inline(always)]
pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_varint(out, bytes.len() as i64);
    out.extend_from_slice(bytes);
}

/// Writes whatever `write` does, after its length.
#[inline]
pub fn put_prefixed(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    // Most values are under 128 bytes, so one byte is set aside and longer values are moved.
    let start = out.len();
    out.push(0);
    write(out);
    let len = out.len() - start - 1;
    if len < 0x80 {
        out[start] = len as u8;
    } else {
        let mut prefix = Vec::new();
        put_varint(&mut prefix, len as i64);
        out.splice(start..=start, prefix);
    }
}

/// Writes the count that opens an iterable of known size.
#[inline(always)]
pub fn put_count(out: &mut Vec<u8>, count: usize) {
    out.extend_from_slice(&(count as i32).to_be_bytes());
}

/// Writes an iterable whose elements are all behind a state token.
pub fn put_state_backed(out: &mut Vec<u8>, token: &[u8]) {
    out.extend_from_slice(&(-1i32).to_be_bytes());
    put_varint(out, -1);
    put_bytes(out, token);
}

/// A position in an iterable, which is either counted or a series of counted blocks.
#[derive(Debug, Clone, Copy)]
pub struct Items {
    left: usize,
    in_blocks: bool,
}

/// What comes next in an iterable.
#[derive(Debug, PartialEq, Eq)]
pub enum Item<'a> {
    /// An element, which the caller must read.
    Element,
    /// The end of the inline elements, with the token of the rest if there is one.
    End(Option<&'a [u8]>),
}

impl Items {
    /// Reads the opening count.
    #[inline]
    pub fn open(input: &mut &[u8]) -> Result<Self> {
        match i32::from_be_bytes(array(input)?) {
            -1 => Ok(Self { left: 0, in_blocks: true }),
            count => Ok(Self { left: count.try_into().map_err(|_| DecodeError::Mismatch)?, in_blocks: false }),
        }
    }

    /// Reads up to the next element.
    #[inline]
    pub fn next<'a>(&mut self, input: &mut &'a [u8]) -> Result<Item<'a>> {
        if self.left == 0 {
            if !std::mem::take(&mut self.in_blocks) {
                return Ok(Item::End(None));
            }
            match varint(input)? {
                0 => return Ok(Item::End(None)),
                -1 => return Ok(Item::End(Some(bytes(input)?))),
                count => *self = Self { left: count.try_into().map_err(|_| DecodeError::Mismatch)?, in_blocks: true },
            }
        }
        self.left -= 1;
        Ok(Item::Element)
    }
}

/// Reads an iterable, calling `element` for each inline element. Returns the token of the rest, if there is one.
#[inline]
pub fn iterable<'a>(
    input: &mut &'a [u8],
    mut element: impl FnMut(&mut &'a [u8]) -> Result<()>,
) -> Result<Option<&'a [u8]>> {
    let mut items = Items::open(input)?;
    loop {
        match items.next(input)? {
            Item::Element => element(input)?,
            Item::End(token) => return Ok(token),
        }
    }
}

/// Which fields of a row are null.
#[derive(Debug, Clone, Copy)]
pub struct Nulls<'a> {
    fields: usize,
    bitmap: &'a [u8],
}

impl<'a> Nulls<'a> {
    /// Reads a row's field count and bitmap.
    #[inline]
    pub fn read(input: &mut &'a [u8]) -> Result<Self> {
        Ok(Self { fields: length(input)?, bitmap: bytes(input)? })
    }

    /// Whether a field is null, as is any that the writer's schema lacked.
    #[inline]
    pub fn contains(self, field: usize) -> bool {
        field >= self.fields || self.bitmap.get(field / 8).is_some_and(|byte| byte >> (field % 8) & 1 == 1)
    }

    /// Writes a row's field count and bitmap, which stops after its last set byte.
    #[inline]
    pub fn write(out: &mut Vec<u8>, nulls: &[bool]) {
        put_varint(out, nulls.len() as i64);
        let len = nulls.iter().rposition(|&null| null).map_or(0, |last| last / 8 + 1);
        put_varint(out, len as i64);
        for byte in nulls.chunks(8).take(len) {
            out.push(byte.iter().rev().fold(0, |bits, &null| bits << 1 | u8::from(null)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_grows_with_its_value() {
        for len in [0, 127, 128, 20_000] {
            let mut out = vec![9];
            put_prefixed(&mut out, |out| out.resize(out.len() + len, 7));
            assert_eq!(bytes(&mut &out[1..]), Ok(&vec![7; len][..]));
        }
    }

    #[test]
    fn malformed_integers_are_errors() {
        assert_eq!(varint(&mut &[0x80][..]), Err(DecodeError::Truncated));
        assert_eq!(varint(&mut &[0xff; 11][..]), Err(DecodeError::LongVarint));
        assert_eq!(bytes(&mut &[5, 1][..]), Err(DecodeError::Truncated));
    }

    #[test]
    fn nulls_span_several_bytes() {
        let nulls: Vec<bool> = (0..20).map(|field| field == 1 || field == 9).collect();
        let mut out = Vec::new();
        Nulls::write(&mut out, &nulls);
        assert_eq!(out, [20, 2, 0b10, 0b10]);
        let read = Nulls::read(&mut &out[..]).unwrap();
        assert_eq!((0..20).map(|field| read.contains(field)).collect::<Vec<_>>(), nulls);
    }
}
