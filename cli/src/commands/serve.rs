//! `fresnel serve`: the job service, with workers of its own.

use std::path::PathBuf;

use anyhow::{Context, Result};
use fresnel_embedded::Cluster;
use fresnel_storage::Artifacts;
use tempfile::TempDir;
use tokio::io;
use tokio::net::TcpListener;
use tracing::{info, warn};

use crate::address::{Address, DEFAULT_ENDPOINT};
use crate::console;
use crate::interrupt::Interrupt;
use crate::listen::Exposure;
use crate::resources::Resources;

#[derive(clap::Args)]
pub struct Serve {
    /// The address for clients and workers; port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", default_value = DEFAULT_ENDPOINT)]
    listen: Address,
    #[command(flatten)]
    exposure: Exposure,
    /// Where staged artifacts are kept [default: a temporary folder, removed at exit]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// How many workers run in this process, sharing its memory and slots
    #[arg(long, value_name = "N", default_value_t = 1)]
    local_workers: u16,
    /// Stop when standard input closes, as it does when the program that started the service ends
    #[arg(long)]
    exit_with_stdin: bool,
    #[command(flatten)]
    resources: Resources,
}

impl Serve {
    pub async fn execute(self) -> Result<()> {
        let interrupt = Interrupt::watch()?;
        console::show_logs();
        let listener = TcpListener::from_std(self.exposure.bind(&self.listen)?)?;
        let address = listener.local_addr()?;
        if address.ip().is_unspecified() && self.local_workers > 0 {
            let ip = address.ip();
            warn!("other machines cannot reach local workers at {ip}: --listen on one IP, or pass --local-workers 0");
        }

        let temporary;
        let data_dir = match &self.data_dir {
            Some(folder) => folder,
            None => {
                temporary = TempDir::with_prefix("fresnel-").context("cannot make a temporary folder")?;
                temporary.path()
            }
        };
        let artifacts = Artifacts::in_folder(&data_dir.join("artifacts"))
            .with_context(|| format!("cannot keep data in {}", data_dir.display()))?;
        let (workers, _) = self.resources.provide(self.local_workers.into())?;

        let mut cluster = Cluster::serve(artifacts, &workers, listener).await?;
        // The service is of use whether or not anyone reads this.
        _ = console::out(format!("Job service listening on {address}"));
        let result = tokio::select! {
            () = interrupt.requested() => Ok(()),
            _ = async { io::copy(&mut io::stdin(), &mut io::sink()).await }, if self.exit_with_stdin => Ok(()),
            error = cluster.failure() => Err(error.into()),
        };
        info!("stopping");
        cluster.shutdown().await;
        result
    }
}
