//! Following a job to its end: showing its messages and progress, cancelling it on request, and giving the verdict.
//!
//! Only the Job API's streams decide how the job ended. Progress is polled on the side and holds nothing up.

mod transcript;

use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use fresnel_proto::fresnel::JobStatus;
use fresnel_proto::job::job_messages_response::Response;
use futures_util::{FutureExt, Stream, StreamExt, stream};
use tokio::time::sleep;

use self::transcript::Transcript;
use crate::client::{self, Client, Counter, State};
use crate::exit::Stop;
use crate::interrupt::Interrupt;
use crate::progress::Progress;
use crate::{console, format};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);
/// How long an error waits to learn whether it is the job's last word.
const ERROR_DELAY: Duration = Duration::from_millis(500);

/// Follows a job that has just been started. Succeeds only if the job does.
pub async fn attach(client: &Client, job: &str, interrupt: &Interrupt) -> Result<()> {
    let started = Instant::now();
    let mut progress = Progress::new();
    let mut transcript = Transcript::default();
    let ended = follow(client, job, interrupt, &mut progress, &mut transcript).await;
    let elapsed = format::duration(started.elapsed());

    if !matches!(ended, Ok(State::Failed)) {
        progress.print(transcript.release());
    }
    match ended.with_context(|| format!("cannot tell how job {job} ends"))? {
        State::Done => {
            // The job has succeeded, whether or not the service can say more about it.
            let (status, counters) = tokio::join!(client.status(job), client.counters(job));
            status.iter().for_each(|status| progress.update(status));
            drop(progress);
            console::err(format!("Job succeeded in {elapsed}"));
            if let Ok(counters @ [_, ..]) = counters.as_deref() {
                console::err(Counter::table(counters));
            }
            Ok(())
        }
        State::Failed => Err(anyhow!(transcript.into_failure().unwrap_or_else(|| "the job failed".into()))),
        State::Cancelled if interrupt.is_requested() => {
            progress.print([format!("Job cancelled after {elapsed}")]);
            Err(Stop::Interrupted.into())
        }
        State::Cancelled => bail!("the job was cancelled after {elapsed}"),
        state => bail!("the job ended as {} after {elapsed}", state.as_str_name()),
    }
}

async fn follow(
    client: &Client,
    job: &str,
    interrupt: &Interrupt,
    progress: &mut Progress,
    transcript: &mut Transcript,
) -> Result<State> {
    let mut messages = client.messages(job).await?;
    let mut statuses = pin!(statuses(client, job).fuse());
    let mut interrupted = pin!(interrupt.requested().fuse());
    let mut cancellation = pin!(interrupt.requested().then(|()| client.cancel(job)).fuse());
    let mut error_delay = pin!(sleep(ERROR_DELAY));
    loop {
        tokio::select! {
            message = messages.message() => match message.map_err(client::explain)?.map(|it| it.response) {
                Some(Some(Response::MessageResponse(message))) => {
                    progress.print(transcript.push(message));
                    error_delay.as_mut().reset((Instant::now() + ERROR_DELAY).into());
                }
                Some(Some(Response::StateResponse(it))) if client::is_final(it.state()) => return Ok(it.state()),
                Some(_) => {}
                // Not every runner repeats states among the messages.
                None => return client.wait(job).await,
            },
            () = &mut error_delay, if transcript.is_holding() => progress.print(transcript.release()),
            Some(status) = statuses.next() => progress.update(&status),
            () = &mut interrupted => progress.print(["Cancelling the job; press Ctrl-C again to exit at once".into()]),
            Err(error) = &mut cancellation => progress.print([format!("warning: cannot cancel the job: {error:#}")]),
        }
    }
}

/// The job's status every so often, for as long as the service gives it.
fn statuses(client: &Client, job: &str) -> impl Stream<Item = JobStatus> {
    stream::unfold((), move |()| async move {
        sleep(PROGRESS_INTERVAL).await;
        Some((client.status(job).await.ok()?, ()))
    })
}
