use super::*;

const END: EventTime = EventTime::MAX;
const ME: Peer = Peer(0);
const OTHER: Peer = Peer(1);
const FIRST: StageId = StageId(0);
const SECOND: StageId = StageId(1);

/// Two workers with two slots each, an impulse stage that the other worker runs, and a second stage.
fn after_an_impulse(feed: Feed, senders: &[StageId], awaited: &[StageId]) -> Schedule<&'static str, &'static str> {
    let impulse =
        Dependencies { feed: Feed::Impulse, senders: vec![], awaited: vec![], divisible: false, continuous: false };
    let (divisible, continuous) = (feed == Feed::Local, feed == Feed::Keyed);
    let second = Dependencies { feed, senders: senders.into(), awaited: awaited.into(), divisible, continuous };
    let mut schedule = Schedule::new(&[impulse, second], 2, ME, false, 2);
    assert_eq!(schedule.settle(), [Notice::Watermark(FIRST, END)]);
    schedule
}

#[test]
fn a_grouping_waits_for_every_sender() {
    let mut schedule = after_an_impulse(Feed::Groups, &[FIRST], &[]);
    schedule.arrive(SECOND, KeyGroup(3), "a", 10);
    schedule.arrive(SECOND, KeyGroup(3), "b", 10);
    assert_eq!(schedule.settle(), []);
    assert!(!schedule.has_work());

    schedule.watermark(FIRST, OTHER, END);
    assert_eq!(schedule.settle(), []);
    assert_eq!(schedule.start(), Some((SECOND, Work::Batches(vec![vec!["a", "b"]]))));
    assert_eq!(schedule.settle(), []);

    schedule.committed(SECOND);
    assert_eq!(schedule.settle(), [Notice::Watermark(SECOND, END)]);
    assert!(schedule.is_complete());
}

#[test]
fn unkeyed_input_runs_as_it_arrives_and_holds_the_watermark() {
    let mut schedule = after_an_impulse(Feed::Dealt, &[FIRST], &[]);
    schedule.arrive(SECOND, KeyGroup(0), "a", 10);
    schedule.watermark(FIRST, OTHER, EventTime::from_millis(5));
    assert_eq!(schedule.settle(), []);
    assert_eq!(schedule.start(), Some((SECOND, Work::Batches(vec![vec!["a"]]))));
    schedule.committed(SECOND);
    assert_eq!(schedule.settle(), [Notice::Watermark(SECOND, EventTime::from_millis(5))]);
    assert!(!schedule.is_complete());
}

#[test]
fn a_small_input_is_shared_among_the_slots() {
    let mut schedule = after_an_impulse(Feed::Dealt, &[FIRST], &[]);
    for (group, batch) in ["a", "b", "c", "d"].into_iter().enumerate() {
        schedule.arrive(SECOND, KeyGroup(group), batch, 10);
    }
    for expected in [["a", "b"], ["c", "d"]] {
        schedule.settle();
        assert_eq!(schedule.start(), Some((SECOND, Work::Batches(expected.map(|batch| vec![batch]).into()))));
    }
}

#[test]
fn a_source_asks_for_leases_once_its_side_input_is_complete() {
    let mut schedule = after_an_impulse(Feed::Splits, &[FIRST], &[FIRST]);
    schedule.watermark(FIRST, OTHER, END);
    assert_eq!(schedule.settle(), [Notice::SourceReady(SECOND), Notice::LeaseWanted, Notice::LeaseWanted]);

    schedule.lease(SECOND, "lease");
    assert_eq!(schedule.settle(), []);
    assert_eq!(schedule.start(), Some((SECOND, Work::Lease("lease"))));
    assert_eq!(schedule.settle(), []);

    schedule.committed(SECOND);
    assert_eq!(schedule.settle(), [Notice::LeaseWanted]);
    schedule.source_watermark(SECOND, END);
    assert_eq!(schedule.settle(), [Notice::Watermark(SECOND, END)]);
}

#[test]
fn divisible_input_starts_whole_and_what_it_gives_back_holds_the_watermark() {
    let mut schedule = after_an_impulse(Feed::Local, &[FIRST], &[]);
    schedule.arrive(SECOND, KeyGroup(0), "a", 10);
    schedule.arrive(SECOND, KeyGroup(1), "b", 10);
    schedule.watermark(FIRST, OTHER, END);
    schedule.settle();
    assert_eq!(schedule.start(), Some((SECOND, Work::Batches(vec![vec!["a"], vec!["b"]]))));

    schedule.hold(SECOND);
    schedule.committed(SECOND);
    assert_eq!(schedule.settle(), []);
    schedule.resume(SECOND, "b");
    schedule.release(SECOND);
    assert_eq!(schedule.settle(), []);
    assert_eq!(schedule.start(), Some((SECOND, Work::Lease("b"))));
    schedule.committed(SECOND);
    assert_eq!(schedule.settle(), [Notice::Watermark(SECOND, END)]);
}

#[test]
fn a_continuous_stage_runs_before_its_input_ends_but_one_bundle_at_a_time() {
    let mut schedule = after_an_impulse(Feed::Keyed, &[FIRST], &[]);
    schedule.arrive(SECOND, KeyGroup(3), "a", 10);
    schedule.settle();
    assert_eq!(schedule.start(), Some((SECOND, Work::Batches(vec![vec!["a"]]))));
    schedule.arrive(SECOND, KeyGroup(3), "b", 10);
    schedule.settle();
    assert!(!schedule.has_work());

    schedule.committed(SECOND);
    schedule.settle();
    assert_eq!(schedule.start(), Some((SECOND, Work::Batches(vec![vec!["b"]]))));
}
