//! How a command's result becomes its last words and its exit status.

use std::process::ExitCode;

use crate::console;

const USAGE: u8 = 2;
/// What a shell reports for a process that SIGINT ended.
pub const INTERRUPTED: u8 = 130;

/// The reasons to stop early that are not failures. Any other error is one, and exits with 1.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    /// The command line is wrong.
    #[error("{0}")]
    Usage(String),
    /// The user asked to stop.
    #[error("interrupted")]
    Interrupted,
    /// Nothing is left to do: help has been printed, or stdout's reader has gone.
    #[error("finished early")]
    Finished,
}

/// Prints the error, if any, and picks the exit status.
pub fn report(result: anyhow::Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    let status = match error.downcast_ref() {
        Some(Stop::Finished) => return ExitCode::SUCCESS,
        Some(Stop::Interrupted) => return INTERRUPTED.into(),
        Some(Stop::Usage(_)) => USAGE.into(),
        None => ExitCode::FAILURE,
    };
    let message = format!("{error:#}");
    // A pipeline's argument parser labels its own errors.
    console::err(format!("error: {}", message.strip_prefix("error: ").unwrap_or(&message)));
    status
}
