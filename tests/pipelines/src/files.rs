//! Reading and writing text.

use std::time::Duration;

use fresnel::prelude::*;

use crate::report::Report;

/// Copies lines, each between brackets so that its ends can be seen. The line `poison` fails the job.
#[derive(clap::Args)]
pub struct Copy {
    /// The files to read
    input: String,
    /// The prefix of the files to write
    output: String,
    /// How many files to write
    #[arg(long)]
    shards: Option<u32>,
    /// Fail in another branch, once every line has been copied
    #[arg(long)]
    fail_elsewhere: bool,
}

impl Copy {
    pub fn build(self, p: &Pipeline) {
        let lines = p.read(text::lines(self.input));
        let copied =
            lines.try_map(|line| if line == "poison" { Err("poisoned".into()) } else { Ok(format!("[{line}]")) });
        let (copied, sink) = (copied.named("Copy"), text::lines(self.output).suffix(".txt"));
        copied.write(match self.shards {
            Some(count) => sink.shards(count),
            None => sink,
        });
        if self.fail_elsewhere {
            let failing = copied.count().try_map(|_| -> fresnel::Result<i64> { Err("gave up".into()) });
            failing.named("Elsewhere").for_each(|_| {});
        }
    }
}

pub fn two_sinks(p: &Pipeline, _: &mut Report) {
    let words = p.create(["a", "b"]);
    words.write(text::lines("out/words").shards(1));
    words.map(|word| word.to_uppercase()).write(text::lines("out/words-upper").shards(2));
}

/// Gives the number on each line, and the first number of each bundle.
#[derive(Clone, Default)]
struct SlowAtTheFront {
    first: Option<i64>,
}

impl DoFn<String> for SlowAtTheFront {
    type Out = (Emitter<i64>, Emitter<i64>);

    fn start_bundle(&mut self) -> fresnel::Result {
        self.first = None;
        Ok(())
    }

    fn process(&mut self, line: &str, (): (), (numbers, firsts): &mut Self::Out) -> fresnel::Result {
        let number = line.parse()?;
        numbers.emit(number);
        let first = *self.first.get_or_insert_with(|| {
            firsts.emit(number);
            number
        });
        // Only the first bundle is slow: it leaves ample time for a split, and is soon over after one.
        if first == 0 {
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(())
    }
}

pub fn slow_read(p: &Pipeline, report: &mut Report) {
    let (numbers, firsts) = p.read(text::lines("input.txt")).par_do(SlowAtTheFront::default());
    report.show("line", &numbers);
    report.show("several bundles", &firsts.count().map(|bundles| bundles > 1));
}
