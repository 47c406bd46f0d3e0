//! Starts one SDK worker, watches it, and stops it. However it ends, its link is left dead with the reason.

use std::collections::VecDeque;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use fresnel_fnapi::Level;
use fresnel_proto::fn_api::beam_fn_external_worker_pool_client::BeamFnExternalWorkerPoolClient;
use fresnel_proto::fn_api::{StartWorkerRequest, StopWorkerRequest};
use fresnel_proto::pipeline::{ExternalPayload, ProcessPayload};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::Command;
use tokio::time::timeout;
use tonic::transport::Endpoint;

use super::link::{Life, Link};
use super::{Hub, Placement};

/// How long an SDK worker has to make its first call.
const CONTACT_TIMEOUT: Duration = Duration::from_secs(30);
/// How long one has to tear down its functions and exit.
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);
const LINE_BYTES: u64 = 64 << 10;
/// How much of a process's output its failure quotes.
const QUOTED_LINES: usize = 20;

const SILENT: &str = "did not connect within 30 s: check that it starts a Beam SDK harness, and can reach this worker";
const LOST: &str = "closed its connection or stopped answering";

pub async fn run(hub: Arc<Hub>, link: Arc<Link>) {
    let fate = match &hub.sdk.placement {
        Placement::Process(process) => run_process(&hub, &link, process).await,
        Placement::Pool(address, pool) => run_pooled(&hub, &link, address, pool).await,
    };
    let (id, placement) = (&hub.sdk.id, &hub.sdk.placement);
    link.advance(Life::Dead(format!("the SDK worker of the environment {id:?}, from {placement}, {fate}")));
}

/// Waits until the SDK worker is of no more use, and tells why.
async fn watch(hub: &Hub, link: &Link) -> &'static str {
    let watched = async {
        if timeout(CONTACT_TIMEOUT, link.reached(Life::Provisioned)).await.is_err() {
            return SILENT;
        }
        link.reached(Life::Disconnected).await;
        LOST
    };
    hub.closing.run_until_cancelled(watched).await.unwrap_or("was stopped")
}

async fn run_pooled(hub: &Hub, link: &Link, address: &str, pool: &ExternalPayload) -> String {
    let endpoint = || Some(hub.endpoint.clone());
    let request = StartWorkerRequest {
        worker_id: link.id.clone(),
        control_endpoint: endpoint(),
        logging_endpoint: endpoint(),
        artifact_endpoint: endpoint(),
        provision_endpoint: endpoint(),
        params: pool.params.clone(),
    };
    let mut client = match Endpoint::from_shared(format!("http://{address}")) {
        Ok(pool) => BeamFnExternalWorkerPoolClient::new(pool.connect_timeout(CONTACT_TIMEOUT).connect_lazy()),
        Err(error) => return format!("has a malformed address: {error}"),
    };
    let started = async {
        match client.start_worker(request).await.map(|response| response.into_inner().error) {
            Ok(error) if error.is_empty() => std::future::pending().await,
            Ok(error) => format!("was not started: {error}"),
            Err(status) => format!(
                "could not be started ({}): check that the pool is running. A loopback pool ends with the program that \
                 submitted the job",
                status.message()
            ),
        }
    };
    let fate = tokio::select! {
        refusal = started => return refusal,
        fate = watch(hub, link) => fate,
    };
    // It has nothing to tell us, and may be gone.
    let _ = timeout(EXIT_TIMEOUT, client.stop_worker(StopWorkerRequest { worker_id: link.id.clone() })).await;
    fate.into()
}

/// Kills a process and all that it has started.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.0.map(|leader| kill_process_group(leader, Signal::KILL));
    }
}

async fn run_process(hub: &Hub, link: &Link, process: &ProcessPayload) -> String {
    let mut command = Command::new(&process.command);
    command.arg(format!("--id={}", link.id));
    command.args(
        ["logging", "artifact", "provision", "control"].map(|api| format!("--{api}_endpoint={}", hub.endpoint.url)),
    );
    command.envs(&process.env).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => {
            return format!("could not be started: {error}. Check that the program is installed on every worker");
        }
    };
    let group = Group(child.id().and_then(|id| Pid::from_raw(id as i32)));
    let (tail, stdout, stderr) = (Mutex::default(), child.stdout.take(), child.stderr.take());

    let ended = async {
        let fate = tokio::select! {
            Ok(status) = child.wait() => exit(status),
            fate = watch(hub, link) => {
                // An SDK worker exits when its control stream ends, and one that lost it has probably just died.
                let patient = fate != SILENT && !hub.interrupted.is_cancelled();
                match timeout(if patient { EXIT_TIMEOUT } else { Duration::ZERO }, child.wait()).await {
                    Ok(Ok(status)) => exit(status),
                    _ => fate.into(),
                }
            }
        };
        drop(group);
        let _ = child.wait().await;
        fate
    };
    let mut relayed = std::pin::pin!(async { tokio::join!(relay(stdout, hub, &tail), relay(stderr, hub, &tail)) });
    let mut ended = std::pin::pin!(ended);
    let fate = tokio::select! {
        _ = &mut relayed => ended.await,
        fate = &mut ended => {
            // Something that left the group may hold the pipes open.
            let _ = timeout(Duration::from_secs(1), relayed).await;
            fate
        }
    };
    let tail = Vec::from(std::mem::take(&mut *tail.lock()));
    if tail.is_empty() { fate } else { format!("{fate}. Its last output was:\n{}", tail.join("\n")) }
}

fn exit(status: ExitStatus) -> String {
    const KILLED: i32 = Signal::KILL.as_raw();
    // A shell or a boot program reports its child's signal as 128 more.
    if status.signal() == Some(KILLED) || status.code() == Some(128 + KILLED) {
        return "was killed, most likely for running out of memory: give the machine more, or lower \
                --sdk_worker_parallelism"
            .into();
    }
    format!("ended ({status})")
}

/// Sends what a process prints to the submitter, and keeps the end of it.
async fn relay(pipe: Option<impl AsyncRead + Unpin>, hub: &Hub, tail: &Mutex<VecDeque<String>>) {
    let Some(mut pipe) = pipe.map(BufReader::new) else { return };
    let mut line = Vec::new();
    while let Ok(1..) = (&mut pipe).take(LINE_BYTES).read_until(b'\n', &mut line).await {
        let text = String::from_utf8_lossy(&line).trim_end().to_string();
        line.clear();
        (hub.logger)(Level::Info, &text);
        let mut tail = tail.lock();
        tail.push_back(text);
        if tail.len() > QUOTED_LINES {
            tail.pop_front();
        }
    }
}
