//! `fresnel worker`: a worker that outlasts its runner's absences.

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use fresnel_embedded::Workers;
use fresnel_worker::{Config, Shuffle};
use tokio::time::sleep;
use tracing::{info, warn};

use crate::address::Address;
use crate::client::connect;
use crate::console;
use crate::exit::Stop;
use crate::interrupt::Interrupt;
use crate::listen::Exposure;
use crate::resources::Resources;

const RETRY_INTERVAL: Duration = Duration::from_millis(250);
/// One failure to join may be a runner on its way down. This many in a row, from one that answers, is a refusal.
const JOIN_ATTEMPTS: u32 = 3;

#[derive(clap::Args)]
pub struct Worker {
    /// The job service to join
    #[arg(long, value_name = "HOST:PORT")]
    runner: Address,
    /// The address for batches from other workers; port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:0")]
    listen: Address,
    /// The address at which other workers reach this one [default: the one it listens on]
    #[arg(long, value_name = "HOST:PORT")]
    advertise: Option<Address>,
    #[command(flatten)]
    exposure: Exposure,
    #[command(flatten)]
    resources: Resources,
}

impl Worker {
    pub async fn execute(self) -> Result<()> {
        let interrupt = Interrupt::watch()?;
        console::show_logs();
        let listener = self.exposure.bind(&self.listen)?;
        let bound = listener.local_addr()?;
        if bound.ip().is_unspecified() && self.advertise.is_none() {
            bail!(Stop::Usage(format!("other workers cannot dial {}: pass --advertise HOST:PORT", bound.ip())));
        }
        let advertised = self.advertise.map_or(bound.to_string(), |address| address.to_string());
        let (share, _) = self.resources.provide(1)?;
        let member = Member { runner: self.runner, listener, advertised, share };

        let mut is_first = true;
        loop {
            let worker = tokio::select! {
                biased;
                () = interrupt.requested() => return Ok(()),
                joined = member.join() => joined?,
            };
            if std::mem::take(&mut is_first) {
                // The worker is of use whether or not anyone reads this.
                _ = console::out(format!("Worker listening on {bound}"));
                info!("joined the runner at {}", member.runner);
            } else {
                info!("rejoined the runner at {}", member.runner);
            }
            match worker.run(interrupt.requested()).await {
                _ if interrupt.is_requested() => info!("stopped"),
                Ok(()) => info!("the runner has stopped"),
                Err(error) => warn!("{error}"),
            }
        }
    }
}

/// What stays the same from one runner to the next.
struct Member {
    runner: Address,
    listener: TcpListener,
    advertised: String,
    share: Workers,
}

impl Member {
    /// Waits for as long as the runner is away, but takes no for an answer.
    async fn join(&self) -> Result<fresnel_worker::Worker> {
        let mut failures = 0;
        let mut is_waiting = false;
        loop {
            match connect(&self.runner).await {
                Ok(channel) => match fresnel_worker::Worker::join(self.config()?, channel).await {
                    Ok(worker) => return Ok(worker),
                    Err(_) if failures + 1 < JOIN_ATTEMPTS => failures += 1,
                    Err(error) => bail!("cannot join the runner at {}: {error}", self.runner),
                },
                Err(cause) => {
                    failures = 0;
                    if !std::mem::replace(&mut is_waiting, true) {
                        info!("waiting for the runner at {}: {cause}", self.runner);
                    }
                }
            }
            sleep(RETRY_INTERVAL).await;
        }
    }

    fn config(&self) -> Result<Config> {
        // Each membership gets a handle to the same socket, so the address outlives it.
        let listener = tokio::net::TcpListener::from_std(self.listener.try_clone()?)?;
        Ok(Config {
            slots: self.share.slots,
            memory: self.share.memory,
            scratch: self.share.scratch.clone(),
            environments: Arc::clone(&self.share.environments),
            shuffle: Some(Shuffle { listener, address: self.advertised.clone() }),
        })
    }
}
