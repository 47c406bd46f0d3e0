//! Stories of leases: events in, and what the workers are told out.

use std::time::Duration;

use super::*;

const A: Seat = Seat(0);
const B: Seat = Seat(1);
const READ: StageId = StageId(1);
const OTHER: StageId = StageId(2);
const NOTHING: [&str; 0] = [];

/// Two workers with two slots each. Sizes are in GiB, so that each split is a lease of its own.
struct Story {
    leases: Leases,
    now: Instant,
}

fn splits(sizes: &[u32]) -> Vec<Split> {
    sizes.iter().map(|&size| Split { size: f64::from(size) * f64::from(1 << 30), ..Split::default() }).collect()
}

impl Story {
    fn new(ready: &[Seat]) -> Self {
        let mut story = Self { leases: Leases::new([READ, OTHER], 4), now: Instant::now() };
        ready.iter().for_each(|&worker| drop(story.on(Event::Ready { worker, stage: READ })));
        story
    }

    fn on(&mut self, event: Event) -> Vec<String> {
        let name = |worker: Seat| ["A", "B"][worker.0];
        let show = |action| match action {
            Action::Grant { worker, lease, splits, .. } => {
                format!("{} gets lease {} of {} GiB", name(worker), lease.0, weight(&splits) >> 30)
            }
            Action::Divide { worker, lease } => format!("{} must divide lease {}", name(worker), lease.0),
            Action::Advance { watermark, .. } => format!("watermark {watermark}"),
        };
        self.leases.handle(event, self.now).unwrap().into_iter().map(show).collect()
    }

    fn found(&mut self, sizes: &[u32]) -> Vec<String> {
        self.on(Event::Found { stage: READ, splits: splits(sizes) })
    }

    fn wants(&mut self, worker: Seat) -> Vec<String> {
        self.on(Event::Wanted { worker })
    }

    fn returns(&mut self, worker: Seat, lease: u64, sizes: &[u32]) -> Vec<String> {
        self.on(Event::Divided { worker, lease: LeaseId(lease), returned: splits(sizes) })
    }

    fn finishes(&mut self, worker: Seat, lease: u64) -> Vec<String> {
        self.on(Event::Done { worker, lease: LeaseId(lease) })
    }

    fn upstream(&mut self, millis: i64) -> Vec<String> {
        self.on(Event::Upstream { stage: READ, watermark: EventTime::from_millis(millis) })
    }

    fn wait(&mut self, time: Duration) -> Vec<String> {
        self.now += time;
        self.on(Event::Tick)
    }
}

#[test]
fn a_worker_gets_no_lease_until_it_is_ready_for_the_stage() {
    let mut story = Story::new(&[]);
    story.found(&[1]);
    assert_eq!(story.wants(A), NOTHING);
    assert_eq!(story.on(Event::Ready { worker: A, stage: OTHER }), NOTHING);
    assert_eq!(story.on(Event::Ready { worker: A, stage: READ }), ["A gets lease 1 of 1 GiB"]);
}

#[test]
fn waiting_workers_take_turns_whoever_asked_first() {
    let mut story = Story::new(&[A, B]);
    for worker in [A, A, B, B] {
        story.wants(worker);
    }
    assert_eq!(
        story.found(&[1, 2, 3, 4, 5]),
        ["A gets lease 1 of 1 GiB", "B gets lease 2 of 2 GiB", "A gets lease 3 of 3 GiB", "B gets lease 4 of 4 GiB"]
    );
}

#[test]
fn an_idle_slot_takes_work_from_the_largest_lease() {
    let mut story = Story::new(&[A, B]);
    story.found(&[6, 8]);
    story.wants(A);
    story.wants(A);

    assert_eq!(story.wants(B), ["A must divide lease 2"]);
    assert_eq!(story.returns(A, 2, &[4]), ["B gets lease 3 of 4 GiB"]);
    // Lease 2 is down to 4 GiB.
    assert_eq!(story.wants(B), ["A must divide lease 1"]);
}

#[test]
fn nothing_is_divided_for_a_worker_that_could_not_run_it() {
    let mut story = Story::new(&[A]);
    story.found(&[8]);
    story.wants(A);
    assert_eq!(story.wants(B), NOTHING);
    assert_eq!(story.leases.deadline(), None);
}

#[test]
fn a_lease_that_will_not_divide_is_asked_less_and_less_often() {
    let mut story = Story::new(&[A, B]);
    story.found(&[8]);
    story.wants(A);
    assert_eq!(story.wants(B), ["A must divide lease 1"]);

    for pause in [10, 20, 40, 80, 160, 320, 500, 500].map(Duration::from_millis) {
        assert_eq!(story.returns(A, 1, &[]), NOTHING);
        assert_eq!(story.leases.deadline(), Some(story.now + pause));
        assert_eq!(story.wait(pause / 2), NOTHING);
        assert_eq!(story.wait(pause / 2), ["A must divide lease 1"]);
        assert_eq!(story.leases.deadline(), None);
    }
}

#[test]
fn the_watermark_waits_for_queued_and_leased_splits() {
    let mut story = Story::new(&[A]);
    assert_eq!(story.upstream(10), ["watermark 10"]);
    story.found(&[1]);
    assert_eq!(story.upstream(20), NOTHING);
    assert_eq!(story.wants(A), ["A gets lease 1 of 1 GiB"]);
    assert_eq!(story.upstream(30), NOTHING);
    assert_eq!(story.finishes(A, 1), ["watermark 30"]);
}

#[test]
fn the_watermark_waits_for_splits_that_come_back_after_their_lease_is_done() {
    let mut story = Story::new(&[A, B]);
    story.found(&[8]);
    story.upstream(10);
    story.wants(A);
    assert_eq!(story.wants(B), ["A must divide lease 1"]);

    assert_eq!(story.finishes(A, 1), NOTHING);
    assert_eq!(story.returns(A, 1, &[4]), ["B gets lease 2 of 4 GiB"]);
    assert_eq!(story.finishes(B, 2), ["watermark 10"]);
}

#[test]
fn reports_that_could_lose_or_repeat_work_are_violations() {
    let violation = |event| {
        let mut story = Story::new(&[A]);
        story.found(&[1]);
        story.wants(A);
        story.upstream(EventTime::MAX.millis());
        story.leases.handle(event, story.now).unwrap_err()
    };
    let lease = LeaseId(1);
    assert_eq!(violation(Event::Done { worker: B, lease }), Violation::NotHeld(lease));
    assert_eq!(violation(Event::Divided { worker: A, lease, returned: splits(&[1]) }), Violation::NotAsked(lease));
    assert_eq!(violation(Event::Found { stage: READ, splits: splits(&[1]) }), Violation::LateSplits(READ));
    assert_eq!(violation(Event::Ready { worker: A, stage: StageId(0) }), Violation::NotASource(StageId(0)));
}
