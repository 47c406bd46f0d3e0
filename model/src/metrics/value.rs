//! A metric's payload, by its type.

use std::collections::BTreeSet;

use fresnel_proto::pipeline::HistogramValue;
use fresnel_proto::prost::Message;
use fresnel_proto::urn::metric_type;

use super::number::Summary;
use super::trie::Trie;
use crate::wire;

/// A set of strings stops growing once it is larger than this, as it does in Beam's SDKs.
const MAX_SET_BYTES: usize = 1_000_000;

#[derive(Debug, Clone)]
pub enum Value {
    Integer(Summary<i64>),
    Float(Summary<f64>),
    Strings(BTreeSet<String>),
    Trie(Trie),
    Histogram(HistogramValue),
}

/// By encoding, so that even a NaN equals itself.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.encode() == other.encode()
    }
}

impl Eq for Value {}

impl Value {
    /// `None` if the payload is malformed, or of a type that cannot be merged, as a top N cannot without its N.
    pub fn decode(type_urn: &str, mut payload: &[u8]) -> Option<Self> {
        let input = &mut payload;
        let value = match type_urn {
            metric_type::SUM_INT64 => Self::Integer(Summary::decode_sum(input).ok()?),
            metric_type::SUM_DOUBLE => Self::Float(Summary::decode_sum(input).ok()?),
            metric_type::DISTRIBUTION_INT64 => Self::Integer(Summary::decode_distribution(input).ok()?),
            metric_type::DISTRIBUTION_DOUBLE => Self::Float(Summary::decode_distribution(input).ok()?),
            metric_type::LATEST_INT64 => Self::Integer(Summary::decode_latest(input).ok()?),
            metric_type::LATEST_DOUBLE => Self::Float(Summary::decode_latest(input).ok()?),
            metric_type::SET_STRING => Self::Strings(decode_strings(input)?),
            metric_type::BOUNDED_TRIE => Self::Trie(Trie::from_proto(Message::decode(input).ok()?)),
            metric_type::HISTOGRAM => Self::Histogram(Message::decode(input).ok()?),
            _ => return None,
        };
        payload.is_empty().then_some(value)
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        match self {
            Self::Integer(summary) => summary.encode(&mut out),
            Self::Float(summary) => summary.encode(&mut out),
            Self::Strings(strings) => {
                wire::put_count(&mut out, strings.len());
                strings.iter().for_each(|string| wire::put_bytes(&mut out, string.as_bytes()));
            }
            Self::Trie(trie) => return trie.encode(),
            Self::Histogram(histogram) => return histogram.encode_to_vec(),
        }
        out
    }

    /// Takes in a value of the same type.
    pub fn merge(&mut self, other: &Self) {
        match (self, other) {
            (Self::Integer(total), Self::Integer(other)) => *total = total.merge(*other),
            (Self::Float(total), Self::Float(other)) => *total = total.merge(*other),
            (Self::Strings(total), Self::Strings(other)) => merge_strings(total, other),
            (Self::Trie(total), Self::Trie(other)) => total.merge(other),
            (Self::Histogram(total), Self::Histogram(other)) => merge_histograms(total, other),
            _ => {}
        }
    }
}

fn decode_strings(input: &mut &[u8]) -> Option<BTreeSet<String>> {
    let mut strings = BTreeSet::new();
    let rest = wire::iterable(input, |input| wire::string(input).map(|string| strings.extend([string.to_owned()])));
    (rest == Ok(None)).then_some(strings)
}

fn merge_strings(total: &mut BTreeSet<String>, other: &BTreeSet<String>) {
    let mut bytes: usize = total.iter().map(String::len).sum();
    for string in other {
        if bytes <= MAX_SET_BYTES && total.insert(string.clone()) {
            bytes += string.len();
        }
    }
}

/// Counts in other buckets cannot be added, so the first buckets stand.
fn merge_histograms(total: &mut HistogramValue, other: &HistogramValue) {
    if total.bucket_options == other.bucket_options {
        total.count = Some(total.count().wrapping_add(other.count()));
        total.bucket_counts.resize(total.bucket_counts.len().max(other.bucket_counts.len()), 0);
        total.bucket_counts.iter_mut().zip(&other.bucket_counts).for_each(|(sum, more)| *sum = sum.wrapping_add(*more));
    }
}
