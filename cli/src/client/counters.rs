//! Users' counters, picked out of a job's metrics.

use anyhow::Result;
use fresnel_model::metrics::{Metric, Metrics};
use fresnel_proto::job::GetJobMetricsRequest;
use serde::Serialize;

use super::{Client, explain};
use crate::format;

/// One step's total for one counter, over committed bundles.
#[derive(Serialize)]
pub struct Counter {
    step: String,
    namespace: String,
    name: String,
    value: i64,
}

impl Counter {
    /// Counters for people to read.
    pub fn table(counters: &[Self]) -> String {
        let rows = counters.iter().map(|it| [it.name.clone(), it.value.to_string(), it.step.clone()]);
        format::table(["COUNTER", "VALUE", "STEP"], rows)
    }
}

impl Client {
    /// The counters that a job's own code keeps.
    pub async fn counters(&self, job: &str) -> Result<Vec<Counter>> {
        let request = GetJobMetricsRequest { job_id: job.into() };
        let response = self.job_service().get_job_metrics(request).await.map_err(explain)?;
        let mut counters: Vec<_> = Metrics::from_proto(&response.into_inner().metrics.unwrap_or_default().committed)
            .iter()
            .filter_map(|(metric, value)| match metric {
                Metric::Counter { transform, namespace, name } => {
                    Some(Counter { step: transform, namespace, name, value })
                }
                Metric::Elements(_) => None,
            })
            .collect();
        counters.sort_by(|a, b| (&a.name, &a.step).cmp(&(&b.name, &b.step)));
        Ok(counters)
    }
}
