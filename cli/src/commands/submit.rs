//! `fresnel submit`: one job, on a service elsewhere.

use anyhow::Result;

use super::Service;
use crate::attach::attach;
use crate::interrupt::Interrupt;
use crate::program::{CONSTRUCTION_MEMORY, Program, Source};
use crate::{console, sandbox};

#[derive(clap::Args)]
pub struct Submit {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    service: Service,
    /// Print the job's id and exit, leaving the job to run
    #[arg(long)]
    detach: bool,
    /// The job's name [default: the module's]
    #[arg(long)]
    name: Option<String>,
}

impl Submit {
    pub async fn execute(self) -> Result<()> {
        let interrupt = Interrupt::watch()?;
        // The graph comes first, so that `-- --help` needs no service.
        let program = interrupt.abandons(self.source.load(sandbox::open(CONSTRUCTION_MEMORY)?)).await?;
        let program = Program { name: self.name.unwrap_or(program.name), ..program };
        let client = interrupt.abandons(self.service.connect()).await?;
        let prepared = interrupt.abandons(client.prepare(program)).await?;

        // Abandoning this call could leave a job running that nobody knows of.
        let job = client.run(prepared).await?;
        if self.detach {
            return console::out(job);
        }
        console::err(format!("Submitted job {job}"));
        attach(&client, &job, &interrupt).await
    }
}
