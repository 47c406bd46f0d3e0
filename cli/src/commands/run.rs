//! `fresnel run`: one job, on a runner and a worker in this process.

use anyhow::Result;
use fresnel_embedded::Cluster;
use fresnel_storage::Artifacts;

use crate::attach::attach;
use crate::client::Client;
use crate::interrupt::Interrupt;
use crate::program::{Program, Source};
use crate::resources::Resources;

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    resources: Resources,
}

impl Run {
    pub async fn execute(self) -> Result<()> {
        let interrupt = Interrupt::watch()?;
        let (workers, sandbox) = self.resources.provide(1)?;
        let program = interrupt.abandons(self.source.load(sandbox)).await?;

        let mut cluster = Cluster::start(Artifacts::in_memory(), &workers).await?;
        let client = Client::embedded(cluster.channel());
        let result = tokio::select! {
            result = run(&client, program, &interrupt) => result,
            error = cluster.failure() => Err(error.into()),
        };
        cluster.shutdown().await;
        result
    }
}

async fn run(client: &Client, program: Program, interrupt: &Interrupt) -> Result<()> {
    let prepared = interrupt.abandons(client.prepare(program)).await?;
    let job = client.run(prepared).await?;
    attach(client, &job, interrupt).await
}
