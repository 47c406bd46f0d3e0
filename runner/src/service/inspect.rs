//! Fresnel's Inspect service: a job's status and logs.

use std::future::ready;

use fresnel_proto::fresnel::inspect_server::Inspect;
use fresnel_proto::fresnel::log::Level;
use fresnel_proto::fresnel::{JobStatus, LogLine, LogsRequest, StatusRequest};
use futures_util::{StreamExt, TryStreamExt};
use tonic::{Request, Response};

use super::follow::{Span, follow};
use super::{Api, Replies, Reply};
use crate::job::history::Entry;
use crate::time::unix_millis;

#[tonic::async_trait]
impl Inspect for Api {
    async fn get_status(&self, request: Request<StatusRequest>) -> Reply<JobStatus> {
        let id = request.into_inner().job_id.into();
        Ok(Response::new(self.runner.view(|control, now| control.job(&id).map(|job| job.status(now.instant)))?))
    }

    type GetLogsStream = Replies<LogLine>;

    async fn get_logs(&self, request: Request<LogsRequest>) -> Reply<Self::GetLogsStream> {
        let request = request.into_inner();
        let span = if request.follow { Span::Whole } else { Span::SoFar };
        let entries = follow(&self.runner, request.job_id.into(), span)?;
        Ok(Response::new(entries.try_filter_map(|entry| ready(Ok(log_line(entry)))).boxed()))
    }
}

fn log_line(entry: Entry) -> Option<LogLine> {
    let Entry::Message(message) = entry else { return None };
    let level = match message.level {
        Level::Debug => "DEBUG",
        Level::Info | Level::Unspecified => "INFO",
        Level::Warning => "WARNING",
        Level::Error => "ERROR",
    };
    Some(LogLine { time: unix_millis(message.time), level: level.into(), text: message.text })
}
