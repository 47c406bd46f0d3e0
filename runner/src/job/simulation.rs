//! An execution against simulated workers, with messages delayed and events ordered at random.
//!
//! Stage 0 finds splits, and stage 1 reads them. A split is a list of numbered units of work, and its finder's
//! watermark at that moment is its timestamp.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use fresnel_model::time::EventTime;
use fresnel_proto::fresnel::command::Kind as Command;
use fresnel_proto::fresnel::report::Kind as Report;
use fresnel_proto::fresnel::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::execution::{Commands, Execution};
use super::tally::Tally;
use crate::host::Host;
use crate::ids::{Seat, WorkerId};
use crate::team::{Team, Worker};

const FIND: u32 = 0;
const READ: u32 = 1;

#[derive(Debug, Clone, Copy)]
enum Step {
    Find,
    BecomeReady,
    TakeCommand { divides: bool },
    Read,
    DeliverReport,
    Wait,
}

const STEPS: [Step; 7] = [
    Step::Find,
    Step::BecomeReady,
    Step::TakeCommand { divides: true },
    Step::TakeCommand { divides: false },
    Step::Read,
    Step::DeliverReport,
    Step::Wait,
];

#[derive(Default)]
struct SimulatedWorker {
    slots: usize,
    to_find: Vec<Vec<u8>>,
    ready: bool,
    /// The units that each lease has left.
    leases: BTreeMap<u64, Vec<u8>>,
    commands: VecDeque<Command>,
    reports: VecDeque<Report>,
}

struct Unit {
    timestamp: i64,
    times_read: u32,
}

struct World {
    execution: Execution,
    tally: Tally,
    workers: Vec<SimulatedWorker>,
    units: Vec<Unit>,
    now: Instant,
}

fn split(units: Vec<u8>) -> Split {
    Split { size: units.len() as f64 * 300_000.0, element: units.into() }
}

impl World {
    /// For each worker, its slots and the number of units in each split that it will find.
    fn new(shape: &[(u32, Vec<u8>)]) -> Self {
        let find = Stage { outputs: vec![Output { stages: vec![READ], ..Output::default() }], ..Stage::default() };
        let plan = Plan { stages: vec![find, Stage { feed: Feed::Splits.into(), ..Stage::default() }], views: vec![] };
        let (mut joined, mut workers, mut units) = (Vec::new(), Vec::new(), Vec::new());
        for (id, (slots, splits)) in (0..).zip(shape) {
            joined.push(Worker { id: WorkerId(id), address: format!("worker-{id}:1"), host: Host::Own, slots: *slots });
            let mut worker = SimulatedWorker { slots: *slots as usize, ..SimulatedWorker::default() };
            worker.reports.resize(worker.slots, Report::LeaseWanted(LeaseWanted {}));
            for (earlier, &count) in splits.iter().enumerate() {
                let first = units.len() as u8;
                worker.to_find.insert(0, (first..first + count).collect());
                units.extend((0..count).map(|_| Unit { timestamp: earlier as i64 * 10, times_read: 0 }));
            }
            workers.push(worker);
        }
        let (now, tally, mut out) = (Instant::now(), Tally::new(&plan, BTreeMap::new()), Commands::new());
        let execution = Execution::start(plan, None, &Team::choose(&joined).unwrap(), now, &mut out);
        let mut world = Self { execution, tally, workers, units, now };
        world.send(out);
        world
    }

    fn step(&mut self, seat: usize, step: Step) {
        let (worker, mut out) = (&mut self.workers[seat], Commands::new());
        match step {
            Step::Find => {
                let splits = worker.to_find.pop().map(split);
                let found = splits.map(|split| Report::SplitsFound(SplitsFound { stage: READ, splits: vec![split] }));
                let next = worker.to_find.last().map(|units| self.units[usize::from(units[0])].timestamp);
                let watermark = Watermark { stage: FIND, millis: next.unwrap_or(EventTime::MAX.millis()) };
                worker.reports.extend(found.into_iter().chain([Report::Watermark(watermark)]));
            }
            Step::BecomeReady => {
                worker.ready = true;
                worker.reports.push_back(Report::SourceReady(SourceReady { stage: READ }));
            }
            Step::TakeCommand { divides } => worker.take_command(divides),
            Step::Read => worker.read().into_iter().for_each(|unit| self.units[usize::from(unit)].times_read += 1),
            Step::DeliverReport => {
                if let Some(report) = worker.reports.pop_front() {
                    self.execution.handle(Seat(seat), report, self.now, &mut self.tally, &mut out).unwrap();
                }
            }
            Step::Wait => {
                self.now += Duration::from_millis(7);
                if self.execution.deadline().is_some_and(|deadline| deadline <= self.now) {
                    self.execution.tick(self.now, &mut out);
                }
            }
        }
        self.send(out);
        assert!(self.execution.deadline().is_none_or(|deadline| deadline > self.now), "the timer would spin");
    }

    fn send(&mut self, commands: Commands) {
        for (seat, command) in commands {
            if let Command::Watermark(watermark) = command {
                let mut passed = self.units.iter().filter(|unit| unit.timestamp < watermark.millis);
                assert!(passed.all(|unit| unit.times_read > 0), "{watermark:?} passes unfinished work");
            }
            self.workers[seat.0].commands.push_back(command);
        }
    }
}

impl SimulatedWorker {
    fn take_command(&mut self, divides: bool) {
        match self.commands.pop_front() {
            Some(Command::Lease(lease)) => {
                self.leases.insert(lease.id, lease.splits.iter().flat_map(|split| split.element.to_vec()).collect());
                assert!(self.ready && !lease.splits.is_empty() && self.leases.len() <= self.slots);
            }
            Some(Command::DivideLease(DivideLease { id })) => {
                let units = self.leases.get_mut(&id).filter(|units| divides && !units.is_empty());
                let returned = Vec::from_iter(units.map(|units| split(units.split_off(units.len() / 2))));
                // A bundle that is left with nothing commits before the answer is on its way.
                if self.leases.get(&id).is_some_and(Vec::is_empty) {
                    self.commit(id);
                }
                self.reports.push_back(Report::LeaseDivided(LeaseDivided { id, returned }));
            }
            Some(Command::Watermark(watermark)) => self.reports.push_back(Report::Watermark(watermark)),
            _ => {}
        }
    }

    fn read(&mut self) -> Option<u8> {
        let (&id, units) = self.leases.iter_mut().next()?;
        let unit = units.pop();
        if units.is_empty() {
            self.commit(id);
        }
        unit
    }

    fn commit(&mut self, id: u64) {
        self.leases.remove(&id);
        self.reports.extend([Report::LeaseDone(LeaseDone { id }), Report::LeaseWanted(LeaseWanted {})]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_split_is_read_exactly_once_and_before_the_watermark_passes_it(
        shape in vec((1..4u32, vec(1..9u8, 0..5)), 1..4),
        schedule in vec((any::<Index>(), 0..STEPS.len() + 3), 0..600),
    ) {
        let mut world = World::new(&shape);
        for (worker, step) in schedule {
            // Delivery is favoured, or reports would only pile up.
            world.step(worker.index(shape.len()), STEPS.get(step).copied().unwrap_or(Step::DeliverReport));
        }
        // From wherever that leaves it, a fair schedule must bring the job to its end.
        for round in 0.. {
            if world.execution.has_succeeded() {
                break;
            }
            prop_assert!(round < 1000, "the job is stuck");
            for worker in 0..shape.len() {
                [Step::Find, Step::BecomeReady, Step::TakeCommand { divides: true }, Step::Read, Step::Wait]
                    .into_iter()
                    .for_each(|step| world.step(worker, step));
                while !world.workers[worker].reports.is_empty() {
                    world.step(worker, Step::DeliverReport);
                }
            }
        }
        prop_assert!(world.units.iter().all(|unit| unit.times_read == 1));
    }
}
