//! Payloads in; one merged payload out.

use fresnel_proto::pipeline::histogram_value::BucketOptions;
use fresnel_proto::pipeline::histogram_value::bucket_options::{BucketType, Linear};
use fresnel_proto::pipeline::{BoundedTrie, BoundedTrieNode, HistogramValue};
use fresnel_proto::prost::Message;
use fresnel_proto::urn::metric_type::*;
use proptest::prelude::*;

use super::*;
use crate::wire;

const TYPES: [&str; 9] = [
    SUM_INT64,
    SUM_DOUBLE,
    DISTRIBUTION_INT64,
    DISTRIBUTION_DOUBLE,
    LATEST_INT64,
    LATEST_DOUBLE,
    SET_STRING,
    BOUNDED_TRIE,
    HISTOGRAM,
];

fn info(type_urn: &str, payload: &[u8]) -> MonitoringInfo {
    MonitoringInfo { urn: "test".into(), r#type: type_urn.into(), payload: payload.into(), ..Default::default() }
}

/// Merges as a job does: bundle by bundle, and then through the protocol once more.
#[track_caller]
fn merged(type_urn: &str, payloads: &[Vec<u8>]) -> Vec<u8> {
    let mut total = Metrics::default();
    payloads.iter().for_each(|payload| total.merge(&Metrics::from_proto(&[info(type_urn, payload)])));
    let [only] = Metrics::from_proto(&total.to_proto()).to_proto().try_into().unwrap();
    only.payload
}

fn numbers(integers: &[i64], floats: &[f64]) -> Vec<u8> {
    let mut out = Vec::new();
    integers.iter().for_each(|&integer| wire::put_varint(&mut out, integer));
    out.extend(floats.iter().flat_map(|float| float.to_be_bytes()));
    out
}

fn strings(strings: &[&str]) -> Vec<u8> {
    let mut out = Vec::new();
    wire::put_count(&mut out, strings.len());
    strings.iter().for_each(|string| wire::put_bytes(&mut out, string.as_bytes()));
    out
}

#[test]
fn numbers_merge_by_their_type() {
    let integers = |values: &[i64]| numbers(values, &[]);
    assert_eq!(merged(SUM_INT64, &[integers(&[300]), integers(&[-1])]), integers(&[299]));
    assert_eq!(merged(SUM_DOUBLE, &[numbers(&[], &[1.5]), numbers(&[], &[2.0])]), numbers(&[], &[3.5]));

    let parts = [[0; 4], [2, 9, 4, 5], [0, 0, i64::MAX, i64::MIN], [1, 7, 7, 7], [0; 4]];
    assert_eq!(merged(DISTRIBUTION_INT64, &parts.map(|part| integers(&part))), integers(&[3, 16, 4, 7]));
    let parts = [numbers(&[1], &[2.5; 3]), numbers(&[1], &[-1.0; 3])];
    assert_eq!(merged(DISTRIBUTION_DOUBLE, &parts), numbers(&[2], &[1.5, -1.0, 2.5]));

    assert_eq!(merged(LATEST_INT64, &[[5, 1], [9, 2], [7, 3]].map(|part| integers(&part))), integers(&[9, 2]));
    assert_eq!(merged(LATEST_DOUBLE, &[numbers(&[5], &[1.0]), numbers(&[5], &[2.0])]), numbers(&[5], &[2.0]));
}

#[test]
fn string_sets_unite_until_they_are_full() {
    assert_eq!(merged(SET_STRING, &[strings(&["b", "a"]), strings(&["c", "b"])]), strings(&["a", "b", "c"]));
    let huge = "x".repeat(1_000_001);
    assert!(merged(SET_STRING, &[strings(&[&huge]), strings(&["a"])]) == strings(&[&huge]));
}

#[test]
fn a_trie_is_cut_at_its_busiest_fork() {
    fn paths(node: &BoundedTrieNode) -> Vec<String> {
        let below = node
            .children
            .iter()
            .flat_map(|(name, child)| paths(child).into_iter().map(move |rest| format!("{name}{rest}")));
        if node.children.is_empty() { vec![if node.truncated { "*" } else { "" }.into()] } else { below.collect() }
    }
    let merge = |all: &[&str]| {
        let one =
            |path: &&str| BoundedTrie { bound: 3, root: None, singleton: path.chars().map(String::from).collect() };
        let payload = merged(BOUNDED_TRIE, &all.iter().map(|path| one(path).encode_to_vec()).collect::<Vec<_>>());
        paths(&BoundedTrie::decode(&payload[..]).unwrap().root.unwrap())
    };
    assert_eq!(merge(&["", "ab", "abc", "z", "z", ""]), ["abc", "z"]);
    assert_eq!(merge(&["abc", "abd", "z", "abe", "abf", "ay"]), ["ab*", "ay", "z"]);
    assert_eq!(merge(&[&"a".repeat(100_000)]), [format!("{}*", "a".repeat(48))]);
}

#[test]
fn histograms_with_the_same_buckets_add() {
    let histogram = |width, counts: &[i64]| {
        let linear = Linear { number_of_buckets: Some(3), width: Some(width), start: Some(0.0) };
        let bucket_options = Some(BucketOptions { bucket_type: Some(BucketType::Linear(linear)) });
        HistogramValue { count: Some(counts.iter().sum()), bucket_options, bucket_counts: counts.into() }
            .encode_to_vec()
    };
    let parts = [histogram(1.0, &[1, 2]), histogram(1.0, &[0, 1, 4]), histogram(2.0, &[9])];
    assert_eq!(merged(HISTOGRAM, &parts), histogram(1.0, &[1, 3, 4]));
}

#[test]
fn urn_type_and_labels_keep_metrics_apart() {
    let counter = Metric::Counter { transform: "Parse".into(), namespace: "n".into(), name: "rows".into() };
    let mut metrics = Metrics::default();
    metrics.add(counter.clone(), 2);
    metrics.add(Metric::Elements("rows".into()), 5);
    let mut infos = metrics.to_proto();
    let time = MonitoringInfo { urn: "test:msecs".into(), ..infos[1].clone() };
    let gauge = MonitoringInfo { r#type: LATEST_INT64.into(), payload: vec![1, 1], ..infos[1].clone() };
    infos.extend([infos[1].clone(), time, gauge]);

    let metrics = Metrics::from_proto(&infos);
    assert_eq!(metrics.to_proto().len(), 4);
    assert_eq!(metrics.iter().collect::<Vec<_>>(), [(Metric::Elements("rows".into()), 5), (counter, 4)]);
}

#[test]
fn what_cannot_be_merged_is_dropped() {
    let position = MonitoringInfo { urn: metric::READ_INDEX.into(), ..info(SUM_INT64, &[1]) };
    let mut infos = vec![position, info(SUM_INT64, &[1, 1]), info("test:unknown", &[1])];
    infos.extend(TYPES.map(|type_urn| info(type_urn, &[0xff])));
    assert_eq!(Metrics::from_proto(&infos), Metrics::default());
}

proptest! {
    #[test]
    fn no_payload_causes_a_panic(payloads in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..12), 0..8)) {
        let infos = TYPES.iter().flat_map(|type_urn| payloads.iter().map(|payload| info(type_urn, payload)));
        Metrics::from_proto(&infos.collect::<Vec<_>>()).to_proto();
    }
}
