//! What a function can be given beside its element: side inputs and state.

pub mod side;
pub mod state;

use crate::Result;
use crate::exec::Socket;
use crate::graph::Needs;

/// A [side input](side), a piece of [state], or a tuple of them.
pub trait Param: Clone + 'static {
    /// What the function receives.
    type View<'a>;

    /// What a step keeps from one element to the next.
    #[doc(hidden)]
    type Held: 'static;

    #[doc(hidden)]
    fn declare(&self, needs: &mut Needs);

    /// `sides` counts the side inputs, in the order of `declare`.
    #[doc(hidden)]
    fn hold(&self, socket: &Socket, sides: &mut usize) -> Self::Held;

    #[doc(hidden)]
    fn view(held: &mut Self::Held) -> Result<Self::View<'_>>;

    /// The step has moved on to another key or window.
    #[doc(hidden)]
    fn next_key(_held: &mut Self::Held) {}
}

macro_rules! tuple {
    ($($type:ident $member:tt),*) => {
        #[allow(unused_variables, clippy::unused_unit, reason = "the empty tuple")]
        impl<$($type: Param),*> Param for ($($type,)*) {
            type View<'a> = ($($type::View<'a>,)*);
            type Held = ($($type::Held,)*);

            fn declare(&self, needs: &mut Needs) {
                $(self.$member.declare(needs);)*
            }

            fn hold(&self, socket: &Socket, sides: &mut usize) -> Self::Held {
                ($(self.$member.hold(socket, sides),)*)
            }

            #[inline]
            fn view(held: &mut Self::Held) -> Result<Self::View<'_>> {
                Ok(($($type::view(&mut held.$member)?,)*))
            }

            #[inline]
            fn next_key(held: &mut Self::Held) {
                $($type::next_key(&mut held.$member);)*
            }
        }

        impl<$($type: side::SideInput),*> side::SideInput for ($($type,)*) {}
    };
}

tuple!();
tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);
