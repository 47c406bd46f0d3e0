//! Counts of elements, and users' counters.

use std::collections::BTreeMap;

use fresnel_proto::pipeline::MonitoringInfo;
use fresnel_proto::urn::{metric, metric_type};

use crate::wire;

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

/// The totals of some bundles.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Metrics(BTreeMap<Metric, i64>);

impl Metrics {
    /// Adds to one total.
    pub fn add(&mut self, metric: Metric, amount: i64) {
        let total = self.0.entry(metric).or_default();
        *total = total.wrapping_add(amount);
    }

    /// Adds all of `other`.
    pub fn merge(&mut self, other: &Self) {
        other.iter().for_each(|(metric, amount)| self.add(metric.clone(), amount));
    }

    /// Every total, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&Metric, i64)> {
        self.0.iter().map(|(metric, total)| (metric, *total))
    }

    /// Reads the kinds of metric that are known here, and passes over the rest.
    pub fn from_proto(infos: &[MonitoringInfo]) -> Self {
        let read = |info: &MonitoringInfo| {
            let label = |name| info.labels.get(name).cloned();
            let metric = match info.urn.as_str() {
                metric::ELEMENT_COUNT => Metric::Elements(label(COLLECTION)?),
                metric::USER_SUM_INT64 => {
                    Metric::Counter { transform: label(TRANSFORM)?, namespace: label(NAMESPACE)?, name: label(NAME)? }
                }
                _ => return None,
            };
            Some((metric, wire::varint(&mut &info.payload[..]).ok()?))
        };
        let mut metrics = Self::default();
        infos.iter().filter_map(read).for_each(|(metric, amount)| metrics.add(metric, amount));
        metrics
    }

    /// The totals as the protocol has them.
    pub fn to_proto(&self) -> Vec<MonitoringInfo> {
        let write = |(metric, total): (&Metric, i64)| {
            let (urn, labels) = match metric {
                Metric::Elements(collection) => (metric::ELEMENT_COUNT, vec![(COLLECTION, collection)]),
                Metric::Counter { transform, namespace, name } => {
                    (metric::USER_SUM_INT64, vec![(TRANSFORM, transform), (NAMESPACE, namespace), (NAME, name)])
                }
            };
            let mut payload = Vec::new();
            wire::put_varint(&mut payload, total);
            let labels = labels.into_iter().map(|(label, value)| (label.into(), value.clone())).collect();
            MonitoringInfo { urn: urn.into(), r#type: metric_type::SUM_INT64.into(), payload, labels, start_time: None }
        };
        self.iter().map(write).collect()
    }
}
