//! One attempt at a bundle: input in, through the guest and the native steps, to the end of each.

use std::fmt::Write;
use std::sync::Arc;

use fresnel_connectors::{Function, Source};
use fresnel_fnapi::{BundleError, DataIn, Error};
use fresnel_model::metrics::{Metric, Metrics};
use fresnel_model::value::{Context, Value};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::flow::SharedFlow;
use crate::guest::{Count, Fault, Guest, Measure};
use crate::reading::Reading;
use crate::wiring::{Kind, Wiring};

/// How much of an element an error shows.
const CULPRIT_BYTES: usize = 200;

pub struct Attempt<'a> {
    pub wiring: &'a Wiring,
    pub flow: SharedFlow,
    pub guest: Option<&'a mut Guest>,
    pub reading: Arc<Mutex<Reading>>,
    pub diagnose: bool,
    pub interrupted: &'a CancellationToken,
}

impl Attempt<'_> {
    pub fn run(mut self, input: &mut dyn DataIn) -> Result<Metrics, BundleError> {
        self.guest.iter_mut().for_each(|guest| guest.attach(Some(self.flow.clone())));
        let result = self.process(input);
        let mut metrics = self.flow.lock().metrics();
        let counts = self.guest.as_mut().map_or(Ok(Vec::new()), |guest| {
            guest.attach(None);
            guest.take_counts()
        });
        let counted = counts.map(|counts| counts.into_iter().for_each(|count| self.add(count, &mut metrics)));
        match result.and(counted.map_err(|fault| explain(self.wiring, fault))) {
            Ok(()) => Ok(metrics),
            Err(error) => Err(BundleError { metrics, ..error }),
        }
    }

    fn process(&mut self, input: &mut dyn DataIn) -> Result<(), BundleError> {
        self.call_guest(Guest::start_bundle)?;
        let mut processed = Ok(());
        input.feed(&mut |batch| {
            processed = match self.wiring.source() {
                Some(source) => self.read_all(&**source, batch),
                None => self.deliver(0, batch),
            };
            processed.is_ok()
        })?;
        processed?;
        for (index, step) in self.wiring.steps.iter().enumerate() {
            match step.kind {
                Kind::Guest(index) => self.call_guest(|guest| guest.finish_bundle(index))?,
                Kind::Native(Function::Source(_)) => {}
                Kind::Native(Function::Step(_)) => {
                    let finished = self.flow.lock().finish(index);
                    finished.map_err(|error| self.first_failure(error.into()))?;
                }
            }
            self.drain()?;
        }
        Ok(())
    }

    /// Reads each restriction of a batch that has not been given away.
    fn read_all(&mut self, source: &dyn Source, mut restrictions: &[u8]) -> Result<(), BundleError> {
        let step = &self.wiring.steps[0];
        let unreadable = |error: Error| BundleError { step: Some(step.name.clone()), ..error.into() };
        // One element at a time tells the reader exactly which one failed.
        let limit = if self.diagnose { 1 } else { usize::MAX };
        let mut batch = Vec::new();
        while !restrictions.is_empty() && self.reading.lock().begin() {
            let restriction = self.wiring.input.read(&mut restrictions).map_err(Error::from)?;
            let mut reader = source.open(restriction.whole).map_err(unreadable)?;
            self.reading.lock().track(reader.tracker());
            while let count @ 1.. = reader.read(&mut batch, limit).map_err(unreadable)? {
                self.flow.lock().count(0, count);
                if let Err(error) = step.outputs.iter().try_for_each(|(_, route)| self.deliver(*route, &batch)) {
                    return Err(BundleError { culprit: self.diagnose.then(|| reader.locate()), ..error });
                }
            }
            self.reading.lock().end();
        }
        Ok(())
    }

    fn deliver(&mut self, route: usize, batch: &[u8]) -> Result<(), BundleError> {
        if self.interrupted.is_cancelled() {
            return Err(Error("interrupted".into()).into());
        }
        let delivered = self.flow.lock().deliver(route, batch);
        delivered.map_err(|error| self.first_failure(error.into()))?;
        if let Some(entry) = self.wiring.routes[route].entry {
            self.call_guest(|guest| guest.process(entry, batch))?;
        }
        self.drain()
    }

    fn drain(&mut self) -> Result<(), BundleError> {
        loop {
            let Some((entry, batch)) = self.flow.lock().for_guest.pop_front() else { return Ok(()) };
            self.call_guest(|guest| guest.process(entry, &batch))?;
        }
    }

    fn call_guest(&mut self, call: impl FnOnce(&mut Guest) -> Result<(), Fault>) -> Result<(), BundleError> {
        let result = self.guest.as_deref_mut().map_or(Ok(()), call);
        result.map_err(|fault| self.first_failure(explain(self.wiring, fault)))
    }

    fn first_failure(&self, echo: BundleError) -> BundleError {
        self.flow.lock().failure.take().unwrap_or(echo)
    }

    fn add(&self, count: Count, metrics: &mut Metrics) {
        let metric = self.wiring.guest_step(count.step).and_then(|step| match count.measure {
            Measure::Output(output) => Some(Metric::Elements(step.outputs.get(output as usize)?.0.clone())),
            Measure::Counter((namespace, name)) => {
                Some(Metric::Counter { transform: step.id.clone(), namespace, name })
            }
        });
        metric.into_iter().for_each(|metric| metrics.add(metric, count.value));
    }
}

/// Puts names and values in place of a fault's indices and bytes.
pub fn explain(wiring: &Wiring, fault: Fault) -> BundleError {
    let step = fault.step.and_then(|step| wiring.guest_step(step));
    let culprit = step.zip(fault.element).and_then(|(step, element)| {
        let mut shown = Clipped(String::new());
        let value = Value::decode(&step.input, Context::Nested, &mut &element[..]).ok()?;
        let ellipsis = if write!(shown, "{value}").is_ok() { "" } else { "..." };
        Some(format!("the element {}{ellipsis}", shown.0))
    });
    BundleError { step: step.map(|step| step.name.clone()), culprit, cause: fault.cause, metrics: Metrics::default() }
}

/// Fails once it is full, which stops the formatting of a huge element early.
struct Clipped(String);

impl Write for Clipped {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        let fits = text.floor_char_boundary(CULPRIT_BYTES - self.0.len());
        self.0.push_str(&text[..fits]);
        if fits == text.len() { Ok(()) } else { Err(std::fmt::Error) }
    }
}
