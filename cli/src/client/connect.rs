//! Reaching a runner over TCP, or finding out quickly that there is none.

use std::error::Error;
use std::iter;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use fresnel_proto::job::DescribePipelineOptionsRequest;
use fresnel_proto::job::job_service_client::JobServiceClient;
use tonic::Code;
use tonic::transport::{Channel, Endpoint};

use crate::address::Address;

const PATIENCE: Duration = Duration::from_secs(5);

// Beam's own clients ping this often, so other runners put up with it.
const PING_INTERVAL: Duration = Duration::from_secs(20);
const PING_TIMEOUT: Duration = Duration::from_secs(20);

/// Connects to a gRPC server that is answering calls. The error is the bare cause.
pub async fn connect(address: &Address) -> Result<Channel> {
    let endpoint = Endpoint::from_shared(format!("http://{address}"))?
        .http2_keep_alive_interval(PING_INTERVAL)
        .keep_alive_timeout(PING_TIMEOUT)
        .http2_adaptive_window(true);
    let channel = endpoint.connect_lazy();

    // An open port proves little: a frozen process has one too.
    let mut service = JobServiceClient::new(channel.clone());
    match tokio::time::timeout(PATIENCE, service.describe_pipeline_options(DescribePipelineOptionsRequest {})).await {
        Ok(Err(status)) if status.code() != Code::Unimplemented => Err(anyhow!(root_cause(&status))),
        Ok(_) => Ok(channel),
        Err(_) => bail!("no reply in {} s", PATIENCE.as_secs()),
    }
}

/// The innermost cause, such as "Connection refused". The layers above it only say "transport error".
pub(super) fn root_cause(status: &tonic::Status) -> String {
    let causes = iter::successors(status.source(), |&cause| cause.source());
    causes.last().map_or_else(|| status.message().into(), ToString::to_string)
}
