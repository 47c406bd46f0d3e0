//! SIGINT and SIGTERM: the first asks the command to stop, and the second ends the process.

use anyhow::{Context, Result};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::exit::{self, Stop};

/// Whether the user has asked to stop.
pub struct Interrupt(CancellationToken);

impl Interrupt {
    /// Takes over both signals for the rest of the process's life.
    pub fn watch() -> Result<Self> {
        let mut sigint = signal(SignalKind::interrupt()).context("cannot handle SIGINT")?;
        let mut sigterm = signal(SignalKind::terminate()).context("cannot handle SIGTERM")?;
        let requested = CancellationToken::new();
        let interrupt = Self(requested.clone());
        tokio::spawn(async move {
            loop {
                tokio::select! {
                    Some(()) = sigint.recv() => {}
                    Some(()) = sigterm.recv() => {}
                    else => return,
                }
                if requested.is_cancelled() {
                    std::process::exit(exit::INTERRUPTED.into());
                }
                requested.cancel();
            }
        });
        Ok(interrupt)
    }

    /// Waits for the first signal, or returns at once if it has come.
    pub fn requested(&self) -> impl Future<Output = ()> + use<> {
        self.0.clone().cancelled_owned()
    }

    /// Whether the first signal has come.
    pub fn is_requested(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Does work that needs no cleaning up, and abandons it at the first signal.
    pub async fn abandons<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.0.run_until_cancelled(work).await.unwrap_or_else(|| Err(Stop::Interrupted.into()))
    }
}
