//! Giving elements timestamps and windows.

use std::rc::Rc;

use fresnel_model::window::WindowFn;
use fresnel_model::windowing::Windowing;

use crate::exec::{Operator, Socket, scope};
use crate::graph::Kind;
use crate::window::Windows;
use crate::{Collection, Element, Emitter, EventTime, Result, Stamp};

struct Assign<T: Element>(WindowFn, Emitter<T>);

impl<T: Element> Operator for Assign<T> {
    type Input = T;

    #[inline]
    fn process(&mut self, element: T::View<'_>) -> Result {
        let stamp = scope::stamp();
        self.0.assign(stamp.time, |window| scope::stamped(Stamp { window, ..stamp }, || self.1.emit(element)));
        Ok(())
    }
}

impl<T: Element> Collection<T> {
    /// Gives each element a timestamp. [`Emitter::emit_at`] does the same from inside any function.
    pub fn with_timestamps(&self, mut time: impl FnMut(T::View<'_>) -> EventTime + Clone + 'static) -> Self {
        self.flat_map(move |element, out| out.emit_at(time(element), element)).named("WithTimestamps")
    }

    /// Puts each element in the [windows](crate::window) of its timestamp. Later groupings work window by window.
    pub fn window(&self, Windows(function): Windows) -> Self {
        let factory = move |socket: &mut Socket| {
            let assign = Assign::<T>(function, socket.emitter()?);
            socket.plug(assign)
        };
        self.pipeline.add("Window", Kind::AssignWindows(Rc::new(factory)), vec![self.id], Windowing::new(function))
    }
}
