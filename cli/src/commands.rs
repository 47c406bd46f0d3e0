//! The commands. Each module has one command's arguments and its wiring.

mod cancel;
mod explain;
mod jobs;
mod logs;
mod new;
mod run;
mod serve;
mod status;
mod submit;
mod worker;

use anyhow::Result;

use crate::address::{Address, DEFAULT_ENDPOINT};
use crate::client::Client;

/// Runs Apache Beam pipelines, on a laptop or a cluster
#[derive(clap::Parser)]
#[command(name = "fresnel", version)]
pub enum Command {
    /// Write a new pipeline crate
    New(new::New),
    /// Run a pipeline on this machine
    Run(run::Run),
    /// Print a pipeline's fused stages, and the reason for each break
    Explain(explain::Explain),
    /// Start the job service
    Serve(serve::Serve),
    /// Start a worker that joins a job service
    Worker(worker::Worker),
    /// Run a pipeline on a job service
    Submit(submit::Submit),
    /// List a service's jobs
    Jobs(jobs::Jobs),
    /// Show a job's state, stages and counters
    Status(status::Status),
    /// Print a job's messages
    Logs(logs::Logs),
    /// Cancel a job, and wait for it to end
    Cancel(cancel::Cancel),
}

impl Command {
    /// Does what the command line asks.
    pub async fn execute(self) -> Result<()> {
        match self {
            Self::New(command) => command.execute(),
            Self::Run(command) => command.execute().await,
            Self::Explain(command) => command.execute().await,
            Self::Serve(command) => command.execute().await,
            Self::Worker(command) => command.execute().await,
            Self::Submit(command) => command.execute().await,
            Self::Jobs(command) => command.execute().await,
            Self::Status(command) => command.execute().await,
            Self::Logs(command) => command.execute().await,
            Self::Cancel(command) => command.execute().await,
        }
    }
}

/// The job service that a command talks to.
#[derive(clap::Args)]
struct Service {
    /// The job service's address
    #[arg(long, value_name = "HOST:PORT", env = "FRESNEL_ENDPOINT", default_value = DEFAULT_ENDPOINT)]
    endpoint: Address,
}

impl Service {
    async fn connect(&self) -> Result<Client> {
        Client::remote(&self.endpoint).await
    }
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::*;

    #[test]
    fn the_arguments_are_consistent() {
        Command::command().debug_assert();
    }

    #[test]
    fn a_pipelines_arguments_follow_two_dashes() {
        let parses = |line: &str| Command::try_parse_from(line.split(' ')).is_ok();
        assert!(parses("fresnel run a.wasm --memory 512MiB -- --input x --memory y"));
        assert!(!parses("fresnel run a.wasm --input x"));
    }
}
