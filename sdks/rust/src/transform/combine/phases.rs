//! The steps that a combine function runs as.

use std::marker::PhantomData;

use fresnel_model::window::WindowFn;
use fresnel_model::windowing::Windowing;

use crate::combine::CombineFn;
use crate::exec::{Built, Moment, Operator, Socket, Table, WindowKey, scope};
use crate::guest::bindings::exports::fresnel::sdk::stage::Phase;
use crate::{Element, Emitter, Group, Key, Pane, Result, Stamp, View, Window};

pub fn build<K: Key, V: Element, C: CombineFn<V>>(
    function: C,
    windowing: Windowing,
    socket: &mut Socket,
) -> Result<Built> {
    match socket.phase {
        Phase::Precombine if windowing.function == WindowFn::Global => {
            Precombine::<K, V, C, ()>::plug(function, socket)
        }
        Phase::Precombine => Precombine::<K, V, C, Window>::plug(function, socket),
        Phase::Merge => MapValues::<K, Group<C::Accumulator>, _, _>::plug(socket, move |parts| {
            let mut merged = function.create();
            parts.for_each(|part| function.merge(&mut merged, part));
            merged
        }),
        Phase::Extract => MapValues::<K, C::Accumulator, _, _>::plug(socket, move |accumulator| {
            function.extract(C::Accumulator::from_view(accumulator))
        }),
        Phase::Whole => MapValues::<K, Group<V>, _, _>::plug(socket, move |values| {
            let mut accumulator = function.create();
            values.for_each(|value| function.add(&mut accumulator, value));
            function.extract(accumulator)
        }),
    }
}

struct MapValues<K: Element, V, R: Element, F> {
    function: F,
    out: Emitter<(K, R)>,
    input: PhantomData<fn(V)>,
}

impl<K: Element, V: Element, R: Element, F: Fn(V::View<'_>) -> R + 'static> MapValues<K, V, R, F> {
    fn plug(socket: &mut Socket, function: F) -> Result<Built> {
        let out = socket.emitter()?;
        socket.plug(Self { function, out, input: PhantomData })
    }
}

impl<K: Element, V: Element, R: Element, F: Fn(V::View<'_>) -> R + 'static> Operator for MapValues<K, V, R, F> {
    type Input = (K, V);

    #[inline]
    fn process(&mut self, (key, value): View<'_, (K, V)>) -> Result {
        self.out.emit((key, (self.function)(value)));
        Ok(())
    }
}

/// Combines what one bundle has for each key and window, emitting early if that outgrows its table.
struct Precombine<K: Key, V: Element, C: CombineFn<V>, W> {
    function: C,
    table: Table<W, C::Accumulator>,
    scratch: Vec<u8>,
    out: Emitter<(K, C::Accumulator)>,
}

impl<K: Key, V: Element, C: CombineFn<V>, W: WindowKey> Precombine<K, V, C, W> {
    fn plug(function: C, socket: &mut Socket) -> Result<Built> {
        let out = socket.emitter()?;
        socket.plug(Self { function, table: Table::new(socket.table_bytes), scratch: Vec::new(), out })
    }

    #[inline(never)]
    fn flush(&mut self) {
        let outer = scope::stamp();
        self.table.drain(|mut key, window, accumulator| {
            scope::set_stamp(Stamp { time: window.last(), window, pane: Pane::NO_FIRING });
            K::decode(&mut key).map_or_else(|error| scope::fail(&error), |key| self.out.emit((key, accumulator)));
        });
        scope::set_stamp(outer);
    }
}

impl<K: Key, V: Element, C: CombineFn<V>, W: WindowKey> Operator for Precombine<K, V, C, W> {
    type Input = (K, V);

    #[inline]
    fn process(&mut self, (key, value): View<'_, (K, V)>) -> Result {
        let (packed, window) = (K::pack(key, &mut self.scratch), W::of(scope::stamp().window));
        let add = |accumulator: &mut _| self.function.add(accumulator, value);
        if self.table.update(packed, &self.scratch, window, || self.function.create(), add) {
            self.flush();
        }
        Ok(())
    }

    fn mark(&mut self, moment: Moment) -> Result {
        if moment == Moment::FinishBundle {
            self.flush();
        }
        Ok(())
    }
}
