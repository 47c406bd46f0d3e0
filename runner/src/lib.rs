//! The control plane: job and artifact services, the planner and leases.
//!
//! It has three layers, from the outside in:
//!
//! - `service` speaks gRPC, and turns each call into an event or a question.
//! - `runner` supplies the clock, feeds events to the state machines and carries out the actions that they return.
//! - `control`, `job` and `leases` are those machines. Like [`plan`], they do no I/O and are told the time.

pub mod plan;

mod control;
mod dependencies;
mod environments;
mod error;
mod host;
mod ids;
mod job;
mod leases;
mod runner;
mod service;
mod team;
mod time;

pub use runner::Runner;
