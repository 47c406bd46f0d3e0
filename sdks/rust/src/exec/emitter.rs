//! The edges between steps.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use fresnel_model::window::WindowCoding;

use super::scope;
use crate::guest::bindings::fresnel::sdk::host;
use crate::{AsElement, Element, EventTime, Stamp, Window};

const BATCH_BYTES: usize = 64 * 1024;

pub trait Receiver<T: Element> {
    fn receive(&self, element: T::View<'_>);
}

pub type Input<T> = Rc<dyn Receiver<T>>;

impl<T: Element> Receiver<T> for Vec<Input<T>> {
    fn receive(&self, element: T::View<'_>) {
        self.iter().for_each(|input| input.receive(element));
    }
}

/// One input that stands for all of `steps`, each of which holds an [`Input<T>`], and for the exit.
pub fn join<T: Element>(steps: &[Rc<dyn Any>], exit: Option<Rc<Exit>>) -> crate::Result<Input<T>> {
    let typed = |step: &Rc<dyn Any>| step.downcast_ref().cloned().ok_or("the stage joins steps of different types");
    let mut inputs: Vec<Input<T>> = steps.iter().map(typed).collect::<Result<_, _>>()?;
    inputs.extend(exit.map(|exit| exit as Input<T>));
    Ok(if inputs.len() == 1 { inputs.remove(0) } else { Rc::new(inputs) })
}

/// Where elements leave the guest.
pub struct Exit {
    id: u32,
    windows: WindowCoding,
    batch: RefCell<Vec<u8>>,
}

impl Exit {
    pub fn new(id: u32, windows: WindowCoding) -> Self {
        Self { id, windows, batch: RefCell::default() }
    }

    pub fn flush(&self) {
        let mut batch = self.batch.borrow_mut();
        if !batch.is_empty() && !scope::failed() {
            host::emit(self.id, &batch);
        }
        batch.clear();
    }
}

impl<T: Element> Receiver<T> for Exit {
    fn receive(&self, element: T::View<'_>) {
        let mut batch = self.batch.borrow_mut();
        scope::stamp().encode(self.windows, &mut batch);
        T::encode(element, &mut batch);
        if batch.len() >= BATCH_BYTES {
            drop(batch);
            self.flush();
        }
    }
}

/// Where a function sends its output. Each element goes through the following steps before `emit` returns.
pub struct Emitter<T: Element> {
    next: Input<T>,
    count: Rc<Cell<i64>>,
}

impl<T: Element> Emitter<T> {
    pub(super) fn new(next: Input<T>, count: Rc<Cell<i64>>) -> Self {
        Self { next, count }
    }

    /// Sends an element, owned or borrowed, with the timestamp and window of the input.
    #[inline]
    pub fn emit(&mut self, element: impl AsElement<Element = T>) {
        self.count.set(self.count.get() + 1);
        self.next.receive(element.as_view());
    }

    /// Sends an element with another timestamp. It stays in its window until the next
    /// [`window`](crate::Collection::window).
    #[inline]
    pub fn emit_at(&mut self, time: EventTime, element: impl AsElement<Element = T>) {
        if !(EventTime::MIN..=EventTime::END_OF_GLOBAL_WINDOW).contains(&time) {
            return out_of_range(time);
        }
        scope::stamped(Stamp { time, ..scope::stamp() }, || self.emit(element));
    }

    /// The timestamp, window and pane of the input.
    #[inline]
    pub fn stamp(&self) -> Stamp {
        scope::stamp()
    }

    /// The timestamp of the input.
    #[inline]
    pub fn time(&self) -> EventTime {
        scope::stamp().time
    }

    /// The window of the input.
    #[inline]
    pub fn window(&self) -> Window {
        scope::stamp().window
    }
}

#[cold]
fn out_of_range(time: EventTime) {
    let (min, max) = (EventTime::MIN, EventTime::END_OF_GLOBAL_WINDOW);
    let message = format!("the timestamp {time} is outside Beam's range of {min} to {max} milliseconds");
    scope::fail(&*crate::Error::from(message));
}
