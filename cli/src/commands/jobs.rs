//! `fresnel jobs`: what a service has run and is running.

use anyhow::Result;
use serde_json::json;

use super::Service;
use crate::{console, format};

#[derive(clap::Args)]
pub struct Jobs {
    #[command(flatten)]
    service: Service,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

impl Jobs {
    pub async fn execute(self) -> Result<()> {
        let jobs = self.service.connect().await?.jobs().await?;
        let rows = jobs.iter().map(|job| [job.job_id.clone(), job.state().as_str_name().into(), job.job_name.clone()]);
        if self.json {
            let objects = rows.map(|[id, state, name]| json!({ "id": id, "name": name, "state": state }));
            console::json(&objects.collect::<Vec<_>>())
        } else {
            console::out(format::table(["ID", "STATE", "NAME"], rows))
        }
    }
}
