//! From a typed operator to a step that a stage can join to others without knowing its types.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use fresnel_model::stamp::Stamps;
use fresnel_model::window::WindowCoding;
use fresnel_model::wire;

use super::emitter::{Exit, Input, Receiver, join};
use super::{Emitter, scope};
use crate::guest::bindings::exports::fresnel::sdk::stage::Phase;
use crate::guest::bindings::fresnel::sdk::host;
use crate::{Element, Result, View};

/// The work of one step. It owns its emitters.
pub trait Operator: 'static {
    type Input: Element;

    fn process(&mut self, element: View<'_, Self::Input>) -> Result;

    fn mark(&mut self, _moment: Moment) -> Result {
        Ok(())
    }
}

/// The calls that come between elements.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    Setup,
    StartBundle,
    FinishBundle,
    Teardown,
}

/// Makes a function's step, once for each stage that it is in.
pub type Factory = Rc<dyn Fn(&mut Socket) -> Result<Built>>;

/// Where one output leads.
pub struct Wire {
    pub steps: Vec<Rc<dyn Any>>,
    pub exit: Option<Rc<Exit>>,
    pub count: Rc<Cell<i64>>,
}

/// A step's place in a stage.
pub struct Socket {
    pub(crate) step: u32,
    pub(crate) phase: Phase,
    /// What each combiner table or cache of the step may hold.
    pub(crate) table_bytes: usize,
    pub(super) traced: bool,
    pub(super) wires: std::vec::IntoIter<Wire>,
}

/// Passes the elements of a batch to their steps.
pub type Entry = Box<dyn Fn(&[u8]) -> wire::Result<()>>;

/// Makes an entry for some steps, which have one input type.
type MakeEntry = fn(&[Rc<dyn Any>], WindowCoding) -> Result<Entry>;

pub struct Built {
    /// Holds an [`Input`].
    pub input: Rc<dyn Any>,
    pub moments: Rc<dyn Moments>,
    pub entry: MakeEntry,
}

pub trait Moments {
    fn mark(&self, moment: Moment);
}

impl Socket {
    /// Connects the next output.
    pub(crate) fn emitter<T: Element>(&mut self) -> Result<Emitter<T>> {
        let wire = self.wires.next().ok_or("the stage lacks one of the step's outputs")?;
        Ok(Emitter::new(join(&wire.steps, wire.exit)?, wire.count))
    }

    pub(crate) fn outputs_left(&self) -> usize {
        self.wires.len()
    }

    pub(crate) fn plug<O: Operator>(&self, operator: O) -> Result<Built> {
        let step = Rc::new(Step { index: self.step, operator: RefCell::new(operator) });
        let mut input: Input<O::Input> = step.clone();
        if self.traced {
            input = Rc::new(Traced { index: self.step, input });
        }
        Ok(Built { input: Rc::new(input), moments: step, entry: entry::<O::Input> })
    }
}

struct Step<O> {
    index: u32,
    operator: RefCell<O>,
}

impl<O: Operator> Receiver<O::Input> for Step<O> {
    fn receive(&self, element: View<'_, O::Input>) {
        scope::as_step(self.index, || self.operator.borrow_mut().process(element));
    }
}

impl<O: Operator> Moments for Step<O> {
    fn mark(&self, moment: Moment) {
        scope::as_step(self.index, || self.operator.borrow_mut().mark(moment));
    }
}

/// Tells the harness of a call into a step, and of its return unless it failed. So the harness knows where any
/// failure happened, even a trap that leaves the guest unable to say.
pub fn traced(step: u32, element: Option<&[u8]>, call: impl FnOnce()) {
    if !scope::failed() {
        host::enter(step, element);
        call();
    }
    if !scope::failed() {
        host::leave();
    }
}

struct Traced<T> {
    index: u32,
    input: Input<T>,
}

impl<T: Element> Receiver<T> for Traced<T> {
    fn receive(&self, element: T::View<'_>) {
        let mut encoded = Vec::new();
        scope::abridged(|| T::encode(element, &mut encoded));
        traced(self.index, Some(&encoded), || self.input.receive(element));
    }
}

fn entry<T: Element>(steps: &[Rc<dyn Any>], windows: WindowCoding) -> Result<Entry> {
    let next = join::<T>(steps, None)?;
    Ok(Box::new(move |mut batch| {
        while !batch.is_empty() && !scope::failed() {
            let (stamps, element) = (Stamps::read(windows, &mut batch)?, T::decode(&mut batch)?);
            for stamp in stamps {
                scope::set_stamp(stamp);
                next.receive(element);
            }
        }
        Ok(())
    }))
}
