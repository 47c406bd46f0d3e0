//! Steps that take one element at a time, and the ways to put them together.

use fresnel::prelude::*;

use crate::report::{Report, sorted};

pub fn create(p: &Pipeline, report: &mut Report) {
    report.show("none", &p.create(Vec::<i64>::new()));
    report.show("one", &p.create(["only"]));
    report.show("many", &p.create([3i64, -1, 3, i64::MAX]));
}

pub fn maps(p: &Pipeline, report: &mut Report) {
    let lines = p.create(["1 2", "", "30"]);
    let words = lines.flat_map(|line, out| line.split_whitespace().for_each(|word| out.emit(word)));
    report.show("map", &lines.map(|line| line.len()));
    report.show("flat_map", &words);
    report.show("filter", &lines.filter(|line| line.contains(' ')));
    report.show("try_map", &words.try_map(|word| Ok(word.parse::<i64>()? + 1)));
    let negated = lines.try_flat_map(|line, out| {
        for word in line.split_whitespace() {
            out.emit(-word.parse::<i64>()?);
        }
        Ok(())
    });
    report.show("try_flat_map", &negated);
    let pair = p.create([("key", 0.5f64)]);
    report.show("keys", &pair.keys());
    report.show("values", &pair.values());
}

pub fn failing_map(p: &Pipeline, report: &mut Report) {
    report.show("never", &p.create(["1", "1,5"]).try_map(|text| Ok(text.parse::<i64>()?)).named("Parse"));
}

pub fn partition(p: &Pipeline, report: &mut Report) {
    let parts = p.create(1..=5usize).partition(3, |number| number % 2 * 2);
    for (label, part) in ["even", "unused", "odd"].into_iter().zip(&parts) {
        report.show(label, part);
    }
}

pub fn missing_partition(p: &Pipeline, report: &mut Report) {
    report.show("never", &p.create([2usize]).partition(2, |number| number)[0]);
}

/// Prints each call, and holds back a total until its bundle ends.
#[derive(Clone, Default)]
struct Narrator {
    total: i64,
    latest: Option<Stamp>,
}

impl DoFn<i64> for Narrator {
    type Out = (Emitter<i64>, Emitter<String>, Emitter<i64>);

    fn setup(&mut self) -> fresnel::Result {
        println!("setup");
        Ok(())
    }

    fn start_bundle(&mut self) -> fresnel::Result {
        println!("start_bundle");
        Ok(())
    }

    fn process(&mut self, number: i64, (): (), (evens, odds, _): &mut Self::Out) -> fresnel::Result {
        println!("process {number}");
        self.total += number;
        self.latest = Some(evens.stamp());
        if number % 2 == 0 {
            evens.emit(number);
        } else {
            odds.emit(number.to_string());
        }
        Ok(())
    }

    fn finish_bundle(&mut self, mut out: Flush<'_, Self::Out>) -> fresnel::Result {
        println!("finish_bundle");
        if let Some(stamp) = self.latest.take() {
            out.at(stamp).2.emit(std::mem::take(&mut self.total));
        }
        Ok(())
    }

    fn teardown(&mut self) -> fresnel::Result {
        println!("teardown");
        Ok(())
    }
}

pub fn life_cycle(p: &Pipeline, report: &mut Report) {
    let numbers = p.impulse().flat_map(|_, out| (1..=3).for_each(|n| out.emit_at(EventTime::from_millis(n * 10), n)));
    let (evens, odds, totals) = numbers.par_do(Narrator::default());
    report.show("even", &evens);
    report.show("odd", &odds);
    report.show_stamped("total", &totals);
    report.show("combined", &totals.combine(Sum));
}

pub fn flatten(p: &Pipeline, report: &mut Report) {
    let (left, right) = (p.create([("a", 1i64), ("a", 2)]), p.create([("a", 3i64)]));
    report.show("none", &p.flatten::<i64>([]));
    report.show("none counted", &p.flatten::<i64>([]).count());
    report.show("two", &p.flatten([&left, &right]).values());
    let twice = p.flatten([&right, &right]);
    report.show("twice", &twice.values());
    report.show("nested", &sorted(&p.flatten([&twice, &left]).group_by_key()));
    report.show("groupings", &sorted(&p.flatten([&left.group_by_key(), &right.group_by_key()])));
}

const SEEN: Counter = Counter::new("tests", "seen");
const BALANCE: Counter = Counter::new("tests", "balance");

fn double(number: i64) -> i64 {
    SEEN.inc();
    number * 2
}

fn quadruple(numbers: &Collection<i64>) -> Collection<i64> {
    numbers.map(double).map(double).named("Again")
}

pub fn composites(p: &Pipeline, report: &mut Report) {
    let numbers = p.create([1i64, 2, -7]);
    let results = p.composite("Outer", || numbers.apply("Quadruple", quadruple).filter(|number| number > 0));
    results.for_each(|_| SEEN.inc()).named("Positive");
    numbers.for_each(|number| BALANCE.add(number)).named("Add up");
    report.show("result", &results);
}
