//! Running a stage inside the guest. Steps call each other with views, so nothing is encoded between them.

mod emitter;
mod pages;
pub mod scope;
mod stage;
mod step;
mod table;

pub use emitter::Emitter;
pub use pages::Pages;
pub use stage::Stage;
pub use step::{Built, Factory, Moment, Operator, Socket};
pub use table::{Table, WindowKey};
