//! Carries one bundle's batches along their routes outside the guest: to sinks, and through native steps.

use std::collections::VecDeque;
use std::sync::Arc;

use fresnel_connectors::{Context, Function, Step};
use fresnel_fnapi::{BundleError, DataOut, Error, SidePart, State, StateKey};
use fresnel_model::metrics::{Metric, Metrics};
use parking_lot::Mutex;

use crate::wiring::{Kind, Wiring};

/// The bundle's thread uses it both around its calls into the guest and, through the imports, inside them.
pub type SharedFlow = Arc<Mutex<Flow>>;

pub struct Flow {
    pub wiring: Arc<Wiring>,
    pub state: Arc<dyn State>,
    output: Arc<dyn DataOut>,
    /// By step. A step is absent while it runs.
    natives: Vec<Option<Box<dyn Step>>>,
    emitted: Vec<usize>,
    /// Batches from native steps, with their entries. A guest cannot be called while it is calling out.
    pub for_guest: VecDeque<(u32, Vec<u8>)>,
    /// The first failure outside the guest. Errors further up the stack only echo it.
    pub failure: Option<BundleError>,
}

impl Flow {
    pub fn new(wiring: Arc<Wiring>, output: Arc<dyn DataOut>, state: Arc<dyn State>) -> Self {
        let natives = wiring.steps.iter().map(|step| match &step.kind {
            Kind::Native(Function::Step(new)) => Some(new()),
            _ => None,
        });
        let (natives, emitted) = (natives.collect(), vec![0; wiring.steps.len()]);
        Self { wiring, state, output, natives, emitted, for_guest: VecDeque::new(), failure: None }
    }

    /// Takes a batch from the guest.
    pub fn exit(&mut self, exit: u32, batch: &[u8]) -> Result<(), Error> {
        if exit as usize >= self.wiring.routes.len() {
            return Err(Error(format!("there is no exit {exit}")));
        }
        self.deliver(exit as usize, batch)
    }

    /// Gives a batch to all on its route but the guest.
    pub fn deliver(&mut self, route: usize, batch: &[u8]) -> Result<(), Error> {
        let wiring = self.wiring.clone();
        for sink in &wiring.routes[route].sinks {
            self.output.write(sink, batch).map_err(|error| self.blame(None, error))?;
        }
        let mut natives = wiring.routes[route].natives.iter();
        natives.try_for_each(|step| self.run(*step, |native, context| native.process(batch, context)))
    }

    pub fn finish(&mut self, step: usize) -> Result<(), Error> {
        self.run(step, |native, context| native.finish(context))
    }

    fn run(
        &mut self,
        step: usize,
        call: impl FnOnce(&mut dyn Step, &mut dyn Context) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Some(mut native) = self.natives[step].take() else {
            return Err(self.blame(Some(step), Error("a splittable function must begin its stage".into())));
        };
        let result = call(&mut *native, &mut StepContext { flow: self, step });
        self.natives[step] = Some(native);
        result.map_err(|error| self.blame(Some(step), error))
    }

    pub fn blame(&mut self, step: Option<usize>, error: Error) -> Error {
        let step = step.map(|step| self.wiring.steps[step].name.clone());
        self.failure.get_or_insert(BundleError { step, ..error.clone().into() });
        error
    }

    pub fn count(&mut self, step: usize, elements: usize) {
        self.emitted[step] += elements;
    }

    /// The elements that native steps have produced.
    pub fn metrics(&self) -> Metrics {
        let mut metrics = Metrics::default();
        for (step, emitted) in self.wiring.steps.iter().zip(&self.emitted) {
            if let (Kind::Native(_), [(collection, _)]) = (&step.kind, &step.outputs[..]) {
                metrics.add(Metric::Elements(collection.clone()), *emitted as i64);
            }
        }
        metrics
    }
}

struct StepContext<'a> {
    flow: &'a mut Flow,
    step: usize,
}

impl Context for StepContext<'_> {
    fn emit(&mut self, batch: &[u8], count: usize) -> Result<(), Error> {
        let Some(&(_, route)) = self.flow.wiring.steps[self.step].outputs.first() else { return Ok(()) };
        self.flow.count(self.step, count);
        if let Some(entry) = self.flow.wiring.routes[route].entry {
            self.flow.for_guest.push_back((entry, batch.into()));
        }
        self.flow.deliver(route, batch)
    }

    fn side_input(&mut self, tag: &str) -> Result<Vec<u8>, Error> {
        let key = StateKey::SideInput {
            transform: &self.flow.wiring.steps[self.step].id,
            tag,
            window: &[],
            part: SidePart::Elements,
        };
        let (mut elements, mut next) = (Vec::new(), Some(Vec::new()));
        while let Some(position) = next {
            let page = self.flow.state.read(key, &position)?;
            elements.extend_from_slice(&page.elements);
            next = page.next;
        }
        Ok(elements)
    }
}
