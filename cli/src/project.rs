//! Users' pipeline crates: writing a new one, and building one into a module.

mod build;
mod diagnose;
mod scaffold;

pub use self::build::build;
pub use self::scaffold::{Sdk, scaffold};

/// What pipelines are compiled for.
const TARGET: &str = "wasm32-wasip2";
