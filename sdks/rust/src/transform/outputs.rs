//! The shapes that a function's outputs can have.

use fresnel_model::windowing::Windowing;

use crate::exec::Socket;
use crate::graph::NodeId;
use crate::{Collection, Element, Emitter, Pipeline, Result, Written};

/// The step whose outputs are being declared.
pub struct Producer<'a> {
    pub(super) pipeline: &'a Pipeline,
    pub(super) node: NodeId,
    pub(super) windowing: Windowing,
    /// How many outputs a [`Parts`] has.
    pub(super) parts: usize,
}

/// An [`Emitter`], a tuple of them, or `()` for none.
pub trait Outputs: Sized + 'static {
    /// What applying the function gives: a collection for each emitter.
    type Collections;

    #[doc(hidden)]
    fn declare(producer: &Producer) -> Self::Collections;

    #[doc(hidden)]
    fn connect(socket: &mut Socket) -> Result<Self>;
}

impl<T: Element> Outputs for Emitter<T> {
    type Collections = Collection<T>;

    fn declare(producer: &Producer) -> Collection<T> {
        Collection::output_of(producer.pipeline, producer.node, producer.windowing)
    }

    fn connect(socket: &mut Socket) -> Result<Self> {
        socket.emitter()
    }
}

impl Outputs for () {
    type Collections = Written;

    fn declare(producer: &Producer) -> Written {
        Written { pipeline: producer.pipeline.clone(), node: producer.node }
    }

    fn connect(_: &mut Socket) -> Result<Self> {
        Ok(())
    }
}

/// Outputs of one type, whose number is known only when the pipeline is built.
pub struct Parts<T: Element>(pub Vec<Emitter<T>>);

impl<T: Element> Outputs for Parts<T> {
    type Collections = Vec<Collection<T>>;

    fn declare(producer: &Producer) -> Self::Collections {
        (0..producer.parts).map(|_| Emitter::declare(producer)).collect()
    }

    fn connect(socket: &mut Socket) -> Result<Self> {
        (0..socket.outputs_left()).map(|_| socket.emitter()).collect::<Result<_>>().map(Self)
    }
}

macro_rules! tuple {
    ($($type:ident),*) => {
        impl<$($type: Element),*> Outputs for ($(Emitter<$type>,)*) {
            type Collections = ($(Collection<$type>,)*);

            fn declare(producer: &Producer) -> Self::Collections {
                ($(Emitter::<$type>::declare(producer),)*)
            }

            fn connect(socket: &mut Socket) -> Result<Self> {
                Ok(($(socket.emitter::<$type>()?,)*))
            }
        }
    };
}

tuple!(A, B);
tuple!(A, B, C);
tuple!(A, B, C, D);
tuple!(A, B, C, D, E);
