//! One bundle's traffic with an SDK worker.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use fresnel_fnapi::{Bundle, BundleId, DataOut, Error, Finished, Split, State};
use fresnel_model::metrics::Metrics;
use fresnel_proto::fn_api::instruction_request::Request;
use fresnel_proto::fn_api::instruction_response::Response;
use fresnel_proto::fn_api::process_bundle_split_request::DesiredSplit;
use fresnel_proto::fn_api::{
    DelayedBundleApplication, Elements, ProcessBundleProgressRequest, ProcessBundleRequest, ProcessBundleSplitRequest,
    WorkerStatusRequest, elements,
};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::SdkHarness;
use super::link::Link;
use super::stage::Registered;

/// Each message costs an SDK far more than it costs us, so small batches are sent together.
const MESSAGE_BYTES: usize = 256 << 10;
/// An element of the largest size, with room for what an SDK had gathered before it.
const MAX_BATCH_BYTES: usize = (1 << 30) + (16 << 20);
/// Starting a bundle in an SDK is slow enough that work which is nearly done is not worth dividing.
const SPLIT_INTERVAL: Duration = Duration::from_millis(500);
/// How often a running bundle is asked for its metrics, which count as attempted if it fails.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);
/// How often a bundle that is still running has the SDK worker's status put in the job's log.
const STATUS_INTERVAL: Duration = Duration::from_secs(300);

pub fn instruction_id(bundle: BundleId) -> String {
    format!("bundle{}", bundle.0)
}

pub struct Exchange {
    pub id: String,
    pub state: Arc<dyn State>,
    output: Arc<dyn DataOut>,
    stage: Arc<Registered>,
    link: Arc<Link>,
    /// How many of its sinks and timer families have yet to end, or why their data was refused.
    open: watch::Sender<Result<usize, Error>>,
    last_split: Mutex<Instant>,
    /// Its totals when it was last asked.
    pub attempted: Mutex<Metrics>,
}

fn residual(residual: DelayedBundleApplication) -> (Bytes, Duration) {
    let delay = residual.requested_time_delay.and_then(|delay| delay.try_into().ok()).unwrap_or_default();
    (residual.application.unwrap_or_default().element.into(), delay)
}

impl Exchange {
    pub fn new(bundle: &Bundle, stage: Arc<Registered>, link: Arc<Link>) -> Self {
        Self {
            id: instruction_id(bundle.id),
            state: bundle.state.clone(),
            output: bundle.output.clone(),
            open: watch::Sender::new(Ok(stage.sinks.len() + stage.families.len())),
            last_split: Mutex::new(Instant::now()),
            attempted: Mutex::default(),
            stage,
            link,
        }
    }

    /// Sends the input from this thread, while the server's tasks take the output.
    pub fn run(&self, bundle: Bundle, harness: &SdkHarness) -> Result<Finished, Error> {
        let mut outcome = pin!(self.outcome());
        let mut early = None;
        // The first poll of the outcome sends the request, which must come before its data.
        let mut send = |message| {
            if early.is_none() {
                let sent = harness.wait(async {
                    tokio::select! {
                        biased;
                        outcome = &mut outcome => outcome.map(Some),
                        _ = self.link.data.sender.send(message) => Ok(None),
                    }
                });
                early = sent.transpose();
            }
            early.is_none()
        };

        let mut gathered = Vec::new();
        let fed = bundle.input.feed(&mut |batch| {
            gathered.extend_from_slice(batch);
            gathered.len() < MESSAGE_BYTES
                || send(Elements { data: vec![self.data(std::mem::take(&mut gathered))], timers: Vec::new() })
        });
        // Even after a failure here the SDK needs its end marks, or its thread would wait for ever.
        send(self.last_message(gathered, bundle.timers));
        fed?;
        early.unwrap_or_else(|| harness.wait(outcome))
    }

    /// Without data, this is the end mark: Python drops whatever comes with one.
    fn data(&self, data: Vec<u8>) -> elements::Data {
        let (instruction_id, transform_id) = (self.id.clone(), self.stage.source.clone());
        elements::Data { instruction_id, transform_id, is_last: data.is_empty(), data: data.into() }
    }

    fn last_message(&self, rest: Vec<u8>, due: &[(&str, Vec<u8>)]) -> Elements {
        let data = Some(rest).filter(|rest| !rest.is_empty()).into_iter().chain([Vec::new()]);
        let timers = self.stage.families.iter().flat_map(|(transform, family)| {
            let due = due.iter().filter(move |(id, _)| id == family).map(|(_, batch)| batch.clone());
            due.chain([Vec::new()]).map(|batch| elements::Timers {
                instruction_id: self.id.clone(),
                transform_id: transform.clone(),
                timer_family_id: family.clone(),
                is_last: batch.is_empty(),
                timers: batch.into(),
            })
        });
        Elements { data: data.map(|data| self.data(data)).collect(), timers: timers.collect() }
    }

    /// A bundle is over when its response and all its end marks have come, in any order. After an error they may not.
    async fn outcome(&self) -> Result<Finished, Error> {
        let request = ProcessBundleRequest {
            process_bundle_descriptor_id: self.stage.descriptor.id.clone(),
            cache_tokens: self.stage.cache_tokens.clone(),
            ..Default::default()
        };
        let answered = self.link.instruct(self.id.clone(), Request::ProcessBundle(request));
        let mut open = self.open.subscribe();
        let ended = async {
            tokio::select! {
                biased;
                Ok(open) = async { open.wait_for(|open| !matches!(open, Ok(1..))).await.map(|open| open.clone()) } => open,
                death = self.link.death() => Err(death),
            }
        };
        let (response, _) = tokio::select! {
            biased;
            both = async { tokio::try_join!(answered, ended) } => both?,
            never = self.ask_for_status() => match never {},
            never = self.ask_for_progress() => match never {},
        };
        let response =
            if let Some(Response::ProcessBundle(response)) = response { response } else { Default::default() };
        Ok(Finished {
            metrics: self.link.metrics(response.monitoring_infos, response.monitoring_data).await?,
            residuals: response.residual_roots.into_iter().map(residual).collect(),
            needs_finalization: response.requires_finalization,
        })
    }

    async fn ask_for_status(&self) -> std::convert::Infallible {
        loop {
            tokio::time::sleep(STATUS_INTERVAL).await;
            let _ = self.link.status.sender.try_send(WorkerStatusRequest { id: self.id.clone() });
        }
    }

    async fn ask_for_progress(&self) -> std::convert::Infallible {
        loop {
            tokio::time::sleep(PROGRESS_INTERVAL).await;
            let request =
                Request::ProcessBundleProgress(ProcessBundleProgressRequest { instruction_id: self.id.clone() });
            if let Ok(Some(Response::ProcessBundleProgress(progress))) = self.link.ask(request).await
                && let Ok(metrics) = self.link.metrics(progress.monitoring_infos, progress.monitoring_data).await
            {
                *self.attempted.lock() = metrics;
            }
        }
    }

    pub fn receive_data(&self, data: &elements::Data) {
        self.receive(&data.data, data.is_last, |batch| self.output.write(&data.transform_id, batch));
    }

    pub fn receive_timers(&self, timers: &elements::Timers) {
        self.receive(&timers.timers, timers.is_last, |batch| self.output.write_timers(&timers.timer_family_id, batch));
    }

    fn receive(&self, batch: &[u8], is_last: bool, write: impl FnOnce(&[u8]) -> Result<(), Error>) {
        let written = match batch.len() {
            0 => Ok(()),
            1..=MAX_BATCH_BYTES => write(batch).map_err(|error| {
                Error(format!("cannot take the SDK's output; check the coders of its steps: {error}"))
            }),
            _ => Err(Error("an element is larger than the limit of 1 GiB".into())),
        };
        self.open.send_modify(|open| {
            *open = match (&*open, written) {
                (Err(error), _) => Err(error.clone()),
                (_, Err(error)) => Err(error),
                (Ok(open), Ok(())) => Ok(open.saturating_sub(is_last.into())),
            };
        });
    }

    pub fn split(&self, elements: usize, harness: &SdkHarness) -> Option<Split> {
        let mut last_split = self.last_split.lock();
        if last_split.elapsed() < SPLIT_INTERVAL || !self.link.is_connected() {
            return None;
        }
        *last_split = Instant::now();
        let desired = DesiredSplit {
            fraction_of_remainder: 0.5,
            allowed_split_points: vec![],
            estimated_input_elements: elements as i64,
        };
        let request = ProcessBundleSplitRequest {
            instruction_id: self.id.clone(),
            desired_splits: [(self.stage.source.clone(), desired)].into(),
        };
        // The request races with the bundle's start and end, so an error only means no.
        let Ok(Some(Response::ProcessBundleSplit(split))) =
            harness.wait(self.link.ask(Request::ProcessBundleSplit(request)))
        else {
            return None;
        };
        let channel = split.channel_splits.first()?;
        Some(Split {
            kept: (channel.last_primary_element + 1).try_into().ok()?,
            given_from: channel.first_residual_element.try_into().ok()?,
            primaries: split.primary_roots.into_iter().map(|primary| primary.element.into()).collect(),
            residuals: split.residual_roots.into_iter().map(|root| residual(root).0).collect(),
        })
    }
}
