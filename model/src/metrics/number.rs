//! Sums, distributions and gauges, of integers or of floats.

use crate::wire::{self, Result};

pub trait Number: Copy + PartialOrd {
    fn decode(input: &mut &[u8]) -> Result<Self>;
    fn encode(self, out: &mut Vec<u8>);
    fn plus(self, other: Self) -> Self;
}

impl Number for i64 {
    fn decode(input: &mut &[u8]) -> Result<Self> {
        wire::varint(input)
    }

    fn encode(self, out: &mut Vec<u8>) {
        wire::put_varint(out, self);
    }

    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }
}

impl Number for f64 {
    fn decode(input: &mut &[u8]) -> Result<Self> {
        wire::array(input).map(Self::from_be_bytes)
    }

    fn encode(self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.to_be_bytes());
    }

    fn plus(self, other: Self) -> Self {
        self + other
    }
}

/// What is kept of a series of numbers.
#[derive(Debug, Clone, Copy)]
pub enum Summary<N> {
    Sum(N),
    Distribution { count: i64, sum: N, min: N, max: N },
    Latest { millis: i64, value: N },
}

impl<N: Number> Summary<N> {
    pub fn decode_sum(input: &mut &[u8]) -> Result<Self> {
        N::decode(input).map(Self::Sum)
    }

    pub fn decode_distribution(input: &mut &[u8]) -> Result<Self> {
        let count = wire::varint(input)?;
        Ok(Self::Distribution { count, sum: N::decode(input)?, min: N::decode(input)?, max: N::decode(input)? })
    }

    pub fn decode_latest(input: &mut &[u8]) -> Result<Self> {
        Ok(Self::Latest { millis: wire::varint(input)?, value: N::decode(input)? })
    }

    pub fn encode(self, out: &mut Vec<u8>) {
        match self {
            Self::Sum(sum) => sum.encode(out),
            Self::Distribution { count, sum, min, max } => {
                count.encode(out);
                [sum, min, max].into_iter().for_each(|number| number.encode(out));
            }
            Self::Latest { millis, value } => {
                millis.encode(out);
                value.encode(out);
            }
        }
    }

    /// The summary of both series. Of two gauges set in the same millisecond, `later` wins.
    pub fn merge(self, later: Self) -> Self {
        match (self, later) {
            (Self::Sum(a), Self::Sum(b)) => Self::Sum(a.plus(b)),
            // SDKs differ on the extremes of no numbers.
            (Self::Distribution { count: 0, .. }, other) | (other, Self::Distribution { count: 0, .. }) => other,
            (
                Self::Distribution { count, sum, min, max },
                Self::Distribution { count: more, sum: added, min: low, max: high },
            ) => Self::Distribution {
                count: count.plus(more),
                sum: sum.plus(added),
                min: if low < min { low } else { min },
                max: if high > max { high } else { max },
            },
            (Self::Latest { millis: first, .. }, Self::Latest { millis: second, .. }) if second >= first => later,
            _ => self,
        }
    }
}
