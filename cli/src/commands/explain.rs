//! `fresnel explain`: the plan of a pipeline, without running it.

use anyhow::Result;
use fresnel_runner::plan::plan;

use crate::interrupt::Interrupt;
use crate::program::{CONSTRUCTION_MEMORY, Source};
use crate::{console, sandbox};

#[derive(clap::Args)]
pub struct Explain {
    #[command(flatten)]
    source: Source,
}

impl Explain {
    pub async fn execute(self) -> Result<()> {
        let program = Interrupt::watch()?.abandons(self.source.load(sandbox::open(CONSTRUCTION_MEMORY)?)).await?;
        console::out(plan(&program.pipeline)?.explain())
    }
}
