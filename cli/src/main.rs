//! The `fresnel` command.
//!
//! [`commands`] has each command's arguments and wiring. The work is done by [`program`] (from a path to a graph),
//! [`client`] (the Job API), [`attach`] (following a job to its end) and [`project`] (users' crates). All that is
//! printed goes through [`console`].

mod address;
mod attach;
mod client;
mod commands;
mod console;
mod exit;
mod format;
mod interrupt;
mod listen;
mod program;
mod progress;
mod project;
mod resources;
mod sandbox;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

use crate::commands::Command;

fn main() -> ExitCode {
    exit::report(execute(Command::parse()))
}

fn execute(command: Command) -> Result<()> {
    let runtime = tokio::runtime::Runtime::new().context("cannot start threads")?;
    let result = runtime.block_on(command.execute());
    // After Ctrl-C a module may still be compiling, and dropping the runtime would wait for it.
    runtime.shutdown_background();
    result
}
