//! Finding where encoded elements end, without decoding them.

use crate::GraphError;
use crate::coder::Coder;
use crate::pane::Pane;
use crate::time::EventTime;
use crate::window::WindowCoding;
use crate::wire::{self, DecodeError, Result};

/// The shape of a coder's bytes, flattened so that a worker walks it in a tight loop.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Layout(Vec<Part>);

#[derive(Debug, Clone, PartialEq, Eq)]
enum Part {
    Fixed(usize),
    Varint,
    Prefixed,
    Nullable(Layout),
    Iterable(Layout),
}

impl Layout {
    /// The layout of `coder`'s [wire form](Coder::on_wire).
    pub fn of(coder: &Coder) -> Self {
        let mut layout = Self(Vec::new());
        layout.append(coder);
        layout
    }

    fn append(&mut self, coder: &Coder) {
        match coder {
            Coder::GlobalWindow => {}
            Coder::Bool => self.0.push(Part::Fixed(1)),
            Coder::Double => self.0.push(Part::Fixed(8)),
            Coder::Varint => self.0.push(Part::Varint),
            Coder::IntervalWindow => self.0.extend([Part::Fixed(8), Part::Varint]),
            Coder::Nullable(value) => self.0.push(Part::Nullable(Self::of(value))),
            Coder::Iterable(element) | Coder::StateBackedIterable(element) => {
                self.0.push(Part::Iterable(Self::of(element)));
            }
            Coder::Kv(key, value) => {
                self.append(key);
                self.append(value);
            }
            Coder::ShardedKey(key) => {
                self.0.push(Part::Prefixed);
                self.append(key);
            }
            _ => self.0.push(Part::Prefixed),
        }
    }

    /// Reads one value, and returns its bytes.
    #[inline(always)]
    pub fn take<'a>(&self, input: &mut &'a [u8]) -> Result<&'a [u8]> {
        wire::span(input, |input| {
            for part in &self.0 {
                match part {
                    Part::Prefixed => drop(wire::bytes(input)?),
                    Part::Varint => drop(wire::varint(input)?),
                    Part::Fixed(len) => drop(wire::take(input, *len)?),
                    Part::Nullable(value) => value.skip_nullable(input)?,
                    Part::Iterable(element) => element.skip_iterable(input)?,
                }
            }
            Ok(())
        })
    }

    #[inline(never)]
    fn skip_nullable(&self, input: &mut &[u8]) -> Result<()> {
        if wire::bool(input)? { self.take(input).map(drop) } else { Ok(()) }
    }

    #[inline(never)]
    fn skip_iterable(&self, input: &mut &[u8]) -> Result<()> {
        wire::iterable(input, |input| self.take(input).map(drop)).map(drop)
    }
}

/// The shape of the windowed elements on a channel, with the key apart from the value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RecordLayout {
    /// How the windows are encoded.
    pub windows: WindowCoding,
    /// The key of a pair; otherwise nothing.
    pub key: Layout,
    /// The value of a pair; otherwise the whole element.
    pub value: Layout,
}

/// One windowed element, in pieces.
#[derive(Debug, Clone, Copy)]
pub struct Record<'a> {
    /// All its bytes.
    pub whole: &'a [u8],
    /// Its timestamp.
    pub time: EventTime,
    /// How many windows it is in.
    pub window_count: u32,
    /// Those windows, encoded.
    pub windows: &'a [u8],
    /// The key of a pair; otherwise empty.
    pub key: &'a [u8],
    /// The value of a pair; otherwise the whole element.
    pub value: &'a [u8],
}

impl RecordLayout {
    /// The layout of a windowed coder.
    pub fn of(windowed: &Coder) -> std::result::Result<Self, GraphError> {
        let (element, windows) = windowed.unwindowed()?;
        let (key, value) = match element {
            Coder::Kv(key, value) => (Layout::of(key), Layout::of(value)),
            whole => (Layout(Vec::new()), Layout::of(whole)),
        };
        Ok(Self { windows, key, value })
    }

    /// Reads one element.
    #[inline(always)]
    pub fn read<'a>(&self, input: &mut &'a [u8]) -> Result<Record<'a>> {
        let start = *input;
        let time = EventTime::decode(input)?;
        let window_count = u32::from_be_bytes(wire::array(input)?);
        let windows = match (window_count, self.windows) {
            (1, coding) => coding.take(input)?,
            (2.., WindowCoding::Global) => return Err(DecodeError::Mismatch),
            (count, coding) => wire::span(input, |input| (0..count).try_for_each(|_| coding.decode(input).map(drop)))?,
        };
        Pane::decode(input)?;
        let (key, value) = (self.key.take(input)?, self.value.take(input)?);
        Ok(Record { whole: &start[..start.len() - input.len()], time, window_count, windows, key, value })
    }

    /// Copies an element, once for each of its windows.
    #[inline]
    pub fn explode(&self, record: &Record, out: &mut Vec<u8>) -> Result<()> {
        const BEFORE_WINDOWS: usize = 12;
        if record.window_count == 1 {
            out.extend_from_slice(record.whole);
            return Ok(());
        }
        let mut windows = record.windows;
        for _ in 0..record.window_count {
            record.time.encode(out);
            wire::put_count(out, 1);
            out.extend_from_slice(self.windows.take(&mut windows)?);
            out.extend_from_slice(&record.whole[BEFORE_WINDOWS + record.windows.len()..]);
        }
        Ok(())
    }

    /// Calls `each` with every element of a batch.
    #[inline]
    pub fn for_each<'a>(&self, mut batch: &'a [u8], mut each: impl FnMut(Record<'a>)) -> Result<()> {
        while !batch.is_empty() {
            each(self.read(&mut batch)?);
        }
        Ok(())
    }
}

impl<'a> Record<'a> {
    /// The element without its header.
    #[inline]
    pub fn element(&self) -> &'a [u8] {
        &self.whole[self.whole.len() - self.key.len() - self.value.len()..]
    }
}
