//! `fresnel logs`: what a job has said.

use anyhow::Result;
use fresnel_proto::fresnel::LogLine;
use serde_json::json;

use super::Service;
use crate::{client, console, format};

#[derive(clap::Args)]
pub struct Logs {
    /// The job's id, as `fresnel jobs` lists it
    job: String,
    /// Keep printing until the job ends
    #[arg(long, short)]
    follow: bool,
    #[command(flatten)]
    service: Service,
    /// Print a JSON object on each line
    #[arg(long)]
    json: bool,
}

impl Logs {
    pub async fn execute(self) -> Result<()> {
        let mut lines = self.service.connect().await?.logs(&self.job, self.follow).await?;
        while let Some(LogLine { time, level, text }) = lines.message().await.map_err(client::explain)? {
            let time = format::timestamp(time);
            if self.json {
                console::json(&json!({ "time": time, "level": level, "text": text }))?;
            } else {
                console::out(format!("{time} {level:<7} {text}"))?;
            }
        }
        Ok(())
    }
}
