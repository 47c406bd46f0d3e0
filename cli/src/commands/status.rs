//! `fresnel status`: how one job stands.

use std::time::Duration;

use anyhow::Result;
use fresnel_proto::fresnel::{JobStatus, StageStatus};
use serde_json::{Value, json};

use super::Service;
use crate::client::Counter;
use crate::{console, format, progress};

#[derive(clap::Args)]
pub struct Status {
    /// The job's id, as `fresnel jobs` lists it
    job: String,
    #[command(flatten)]
    service: Service,
    /// Print a JSON object
    #[arg(long)]
    json: bool,
}

impl Status {
    pub async fn execute(self) -> Result<()> {
        let client = self.service.connect().await?;
        // In this order, a job that is shown as ended has its final counters.
        let status = client.status(&self.job).await?;
        let counters = client.counters(&self.job).await?;
        if self.json { console::json(&to_json(&status, &counters)) } else { console::out(to_text(&status, &counters)) }
    }
}

fn to_text(status: &JobStatus, counters: &[Counter]) -> String {
    let fields = [
        ("Job", status.job_id.clone()),
        ("Name", format::one_line(&status.job_name)),
        ("State", status.state.clone()),
        ("Submitted", format::timestamp(status.submitted_at)),
        ("Elapsed", format::duration(Duration::from_millis(status.elapsed_millis))),
        ("Workers", status.workers.to_string()),
        ("Reason", status.reason.clone()),
    ];
    let known = fields.iter().filter(|(_, value)| !value.is_empty());
    let mut text: String = known.map(|(label, value)| format!("{label:<11}{value}\n")).collect();
    if !status.stages.is_empty() {
        let header = ["DONE", "RUNNING", "COMMITTED", "FAILED", "OUTPUT", "STAGE"];
        text += &format!("\n{}\n", format::table(header, status.stages.iter().map(stage_row)));
    }
    if !counters.is_empty() {
        text += &format!("\n{}\n", Counter::table(counters));
    }
    text
}

fn stage_row(stage: &StageStatus) -> [String; 6] {
    let counts = stage.counts.unwrap_or_default();
    [
        format!("{}%", progress::percent(stage)),
        counts.running_bundles.to_string(),
        counts.committed_bundles.to_string(),
        counts.failed_bundles.to_string(),
        format::bytes(counts.output_bytes),
        stage.name.clone(),
    ]
}

fn to_json(status: &JobStatus, counters: &[Counter]) -> Value {
    let stage = |stage: &StageStatus| {
        let counts = stage.counts.unwrap_or_default();
        json!({
            "name": stage.name,
            "complete": stage.complete,
            "running_bundles": counts.running_bundles,
            "committed_bundles": counts.committed_bundles,
            "failed_bundles": counts.failed_bundles,
            "work_known": counts.work_known,
            "work_done": counts.work_done,
            "output_bytes": counts.output_bytes,
        })
    };
    json!({
        "id": status.job_id,
        "name": status.job_name,
        "state": status.state,
        "reason": Some(&status.reason).filter(|reason| !reason.is_empty()),
        "submitted_at": format::timestamp(status.submitted_at),
        "elapsed_millis": status.elapsed_millis,
        "workers": status.workers,
        "stages": status.stages.iter().map(stage).collect::<Vec<_>>(),
        "counters": counters,
    })
}
