//! `fresnel cancel`: stopping a job, and seeing it stop.

use anyhow::Result;
use serde_json::json;

use super::Service;
use crate::client::State;
use crate::console;

#[derive(clap::Args)]
pub struct Cancel {
    /// The job's id, as `fresnel jobs` lists it
    job: String,
    #[command(flatten)]
    service: Service,
    /// Print a JSON object
    #[arg(long)]
    json: bool,
}

impl Cancel {
    pub async fn execute(self) -> Result<()> {
        let (client, job) = (self.service.connect().await?, self.job);
        client.cancel(&job).await?;
        match client.wait(&job).await? {
            state if self.json => console::json(&json!({ "id": job, "state": state.as_str_name() })),
            State::Cancelled => console::out(format!("Job {job} is CANCELLED")),
            state => console::out(format!("Job {job} had already ended as {}", state.as_str_name())),
        }
    }
}
