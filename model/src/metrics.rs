//! Users' metrics, and what harnesses measure: counts of elements, times and sizes.

mod number;
#[cfg(test)]
mod tests;
mod trie;
mod value;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use fresnel_proto::pipeline::MonitoringInfo;
use fresnel_proto::urn::{metric, metric_type};

use self::number::Summary;
use self::value::Value;

const COLLECTION: &str = "PCOLLECTION";
const TRANSFORM: &str = "PTRANSFORM";
const NAMESPACE: &str = "NAMESPACE";
const NAME: &str = "NAME";

/// What is counted.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Metric {
    /// The elements of the collection with this id.
    Elements(String),
    /// A user's counter in one step.
    Counter {
        /// The id of the step's transform.
        transform: String,
        /// Keeps the names of different libraries apart.
        namespace: String,
        /// The counter's name.
        name: String,
    },
}

/// What tells one metric from another.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    urn: String,
    type_urn: String,
    labels: BTreeMap<String, String>,
}

impl Metric {
    fn into_key(self) -> Key {
        let (urn, labels) = match self {
            Self::Elements(collection) => (metric::ELEMENT_COUNT, vec![(COLLECTION, collection)]),
            Self::Counter { transform, namespace, name } => {
                (metric::USER_SUM_INT64, vec![(TRANSFORM, transform), (NAMESPACE, namespace), (NAME, name)])
            }
        };
        let labels = labels.into_iter().map(|(label, value)| (label.into(), value)).collect();
        Key { urn: urn.into(), type_urn: metric_type::SUM_INT64.into(), labels }
    }

    fn from_key(key: &Key) -> Option<Self> {
        let label = |name| key.labels.get(name).cloned();
        match key.urn.as_str() {
            metric::ELEMENT_COUNT => Some(Self::Elements(label(COLLECTION)?)),
            metric::USER_SUM_INT64 => {
                Some(Self::Counter { transform: label(TRANSFORM)?, namespace: label(NAMESPACE)?, name: label(NAME)? })
            }
            _ => None,
        }
    }
}

/// The totals of some bundles.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Metrics(BTreeMap<Key, Value>);

impl Metrics {
    /// Adds to one count.
    pub fn add(&mut self, metric: Metric, amount: i64) {
        self.insert(metric.into_key(), Value::Integer(Summary::Sum(amount)));
    }

    /// Adds all of `other`.
    pub fn merge(&mut self, other: &Self) {
        for (key, value) in &other.0 {
            match self.0.get_mut(key) {
                Some(total) => total.merge(value),
                None => self.insert(key.clone(), value.clone()),
            }
        }
    }

    /// The counts of elements and users' counters, in order. Other kinds are only in [`to_proto`](Self::to_proto).
    pub fn iter(&self) -> impl Iterator<Item = (Metric, i64)> {
        self.0.iter().filter_map(|(key, value)| match value {
            Value::Integer(Summary::Sum(total)) => Some((Metric::from_key(key)?, *total)),
            _ => None,
        })
    }

    /// Reads and merges metrics. It passes over those that are malformed, or that mean nothing beyond their bundle.
    pub fn from_proto(infos: &[MonitoringInfo]) -> Self {
        let mut metrics = Self::default();
        for info in infos.iter().filter(|info| info.urn != metric::READ_INDEX) {
            if let Some(value) = Value::decode(&info.r#type, &info.payload) {
                let key = Key { urn: info.urn.clone(), type_urn: info.r#type.clone(), labels: info.labels.clone() };
                metrics.insert(key, value);
            }
        }
        metrics
    }

    /// The totals as the protocol has them.
    pub fn to_proto(&self) -> Vec<MonitoringInfo> {
        let write = |(key, value): (&Key, &Value)| {
            let Key { urn, type_urn, labels } = key.clone();
            MonitoringInfo { urn, r#type: type_urn, payload: value.encode(), labels, start_time: None }
        };
        self.0.iter().map(write).collect()
    }

    fn insert(&mut self, key: Key, value: Value) {
        match self.0.entry(key) {
            Entry::Occupied(total) => total.into_mut().merge(&value),
            Entry::Vacant(place) => drop(place.insert(value)),
        }
    }
}
