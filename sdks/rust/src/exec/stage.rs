//! A graph's functions, joined as the harness's plan says.

use std::any::Any;
use std::cell::Cell;
use std::rc::Rc;

use super::emitter::Exit;
use super::step::{self, Built, Entry, Moment, Wire};
use super::{Socket, scope};
use crate::graph::Graph;
use crate::guest::bindings::exports::fresnel::sdk::stage::{Count, Measure, Plan, Target};
use crate::{Result, Stamp, counter};

/// Its calls leave any failure in [`scope`].
pub struct Stage {
    /// In reverse, since a step is built after those that it feeds.
    steps: Vec<Built>,
    entries: Vec<Entry>,
    exits: Vec<Rc<Exit>>,
    /// By step and output.
    counts: Vec<(u32, u32, Rc<Cell<i64>>)>,
    traced: bool,
    len: u32,
}

impl Stage {
    pub fn new(graph: &Graph, plan: &Plan) -> Result<Self> {
        let (len, traced) = (plan.steps.len() as u32, plan.traced);
        let mut stage = Self { steps: vec![], entries: vec![], exits: vec![], counts: vec![], traced, len };
        let function = |index: u32| graph.function(index).ok_or("the stage names a function that the graph lacks");
        let tables = plan.steps.iter().filter(|step| function(step.function).is_ok_and(|function| function.has_table));
        let table_bytes = plan.table_bytes as usize / tables.count().max(1);

        for (index, step) in (0..len).zip(&plan.steps).rev() {
            let function = function(step.function)?;
            let mut wires = Vec::new();
            for (output, targets) in (0..).zip(&step.outputs) {
                let mut wire = Wire { steps: Vec::new(), exit: None, count: Rc::default() };
                for target in targets {
                    match *target {
                        Target::Step(next) => wire.steps.push(stage.input(next)?),
                        Target::Exit(exit) => wire.exit = Some(Rc::new(Exit::new(exit, function.output_windows))),
                    }
                }
                stage.exits.extend(wire.exit.clone());
                stage.counts.push((index, output, wire.count.clone()));
                wires.push(wire);
            }
            let mut socket = Socket { step: index, phase: step.phase, table_bytes, traced, wires: wires.into_iter() };
            stage.steps.push((function.factory)(&mut socket)?);
        }
        for steps in &plan.entries {
            let first = *steps.first().ok_or("the stage has an entry that leads nowhere")?;
            let inputs: Vec<_> = steps.iter().map(|step| stage.input(*step)).collect::<Result<_>>()?;
            let windows = function(plan.steps[first as usize].function)?.input_windows;
            stage.entries.push((stage.step(first)?.entry)(&inputs, windows)?);
        }
        Ok(stage)
    }

    fn step(&self, index: u32) -> Result<&Built> {
        let position = self.len.checked_sub(index).and_then(|from_end| from_end.checked_sub(1));
        Ok(position
            .and_then(|position| self.steps.get(position as usize))
            .ok_or("the stage's steps are out of order")?)
    }

    fn input(&self, index: u32) -> Result<Rc<dyn Any>> {
        Ok(self.step(index)?.input.clone())
    }

    pub fn mark_all(&self, moment: Moment) -> Result {
        (0..self.len).try_for_each(|step| self.mark(step, moment))
    }

    pub fn mark(&self, index: u32, moment: Moment) -> Result {
        let step = self.step(index)?;
        scope::set_stamp(Stamp::INITIAL);
        if self.traced {
            step::traced(index, None, || step.moments.mark(moment));
        } else if !scope::failed() {
            step.moments.mark(moment);
        }
        if moment == Moment::FinishBundle {
            self.flush();
        }
        Ok(())
    }

    pub fn process(&self, entry: u32, batch: &[u8]) -> Result {
        self.entries.get(entry as usize).ok_or("the stage has no such entry")?(batch)?;
        self.flush();
        Ok(())
    }

    fn flush(&self) {
        self.exits.iter().for_each(|exit| exit.flush());
    }

    pub fn take_counts(&self) -> Vec<Count> {
        let outputs = self.counts.iter().map(|(step, output, count)| Count {
            step: *step,
            measure: Measure::Output(*output),
            value: count.take(),
        });
        outputs.chain(counter::take_totals()).collect()
    }
}
