//! Write Apache Beam pipelines in Rust, and run them as WebAssembly.
//!
//! ```
//! use fresnel::prelude::*;
//!
//! #[derive(clap::Parser)]
//! struct Args {
//!     #[arg(long)]
//!     input: String,
//!     #[arg(long)]
//!     output: String,
//! }
//!
//! #[fresnel::pipeline]
//! fn count_words(p: &Pipeline, args: Args) {
//!     p.read(text::lines(&args.input))
//!         .flat_map(|line, out| line.split_whitespace().for_each(|word| out.emit(word)))
//!         .count_per_element()
//!         .map(|(word, count)| format!("{word}\t{count}"))
//!         .write(text::lines(&args.output));
//! }
//! ```
//!
//! A [`Pipeline`] gives [`Collection`]s, whose methods add steps. Functions receive each [`Element`] as a borrowed
//! [`View`], such as `&str` for `String`, and may emit either form.

extern crate self as fresnel;

mod collection;
pub mod combine;
mod counter;
mod element;
mod exec;
mod graph;
mod guest;
mod param;
mod pipeline;
pub mod text;
mod transform;
pub mod window;

pub use collection::Collection;
pub use counter::Counter;
pub use element::{AsElement, Element, Group, Key, List, Serde, SerdeView, Values, View};
pub use exec::Emitter;
pub use fresnel_macros::{Element, Key, pipeline};
pub use fresnel_model::pane::{Pane, Timing};
pub use fresnel_model::stamp::Stamp;
pub use fresnel_model::time::EventTime;
pub use fresnel_model::window::Window;
pub use param::{Param, side, state};
pub use pipeline::{Pipeline, Sink, Source, Written};
pub use transform::{DoFn, Flush, Outputs, With};

/// Why a function failed. Any error converts to it with `?`, and any message with `.into()`.
pub type Error = Box<dyn std::error::Error>;

/// What a function that can fail returns. A failure is retried, and then fails the job.
pub type Result<T = ()> = std::result::Result<T, Error>;

/// What most pipelines need.
pub mod prelude {
    pub use crate::combine::{CombineFn, Count, Mean, Sum, Top};
    pub use crate::{
        AsElement, Collection, Counter, DoFn, Element, Emitter, EventTime, Flush, Group, Key, List, Pipeline, Serde,
        Stamp, Values, View, Window, side, state, text, window,
    };
}

/// What the macros expand to.
#[doc(hidden)]
pub mod internal {
    pub use fresnel_model::coder::Coder;
    pub use fresnel_model::schema::{FieldType, Schema};
    pub use fresnel_model::wire;

    pub use crate::guest::*;
}
