//! One SDK worker: its life, and the streams that lead to it.

use std::collections::{BTreeMap, HashMap};
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use fresnel_fnapi::Error;
use fresnel_model::metrics::Metrics;
use fresnel_proto::fn_api::instruction_request::Request;
use fresnel_proto::fn_api::instruction_response::Response;
use fresnel_proto::fn_api::{
    Elements, InstructionRequest, InstructionResponse, MonitoringInfosMetadataRequest, WorkerStatusRequest,
};
use fresnel_proto::pipeline::MonitoringInfo;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot, watch};

/// How many messages of input may wait for the connection.
const DATA_QUEUE: usize = 4;

/// It only ever moves down this list.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Life {
    Asked,
    /// It has made contact, and may now take as long as it likes to install its dependencies.
    Provisioned,
    Connected,
    /// Its control stream has ended, and its supervisor is finding out why.
    Disconnected,
    Dead(String),
}

/// A queue to an SDK worker. Whichever of its streams is open reads it.
pub struct Queue<T> {
    pub sender: mpsc::Sender<T>,
    pub receiver: Arc<tokio::sync::Mutex<mpsc::Receiver<T>>>,
}

impl<T> Queue<T> {
    fn new(capacity: usize) -> Self {
        let (sender, receiver) = mpsc::channel(capacity);
        Self { sender, receiver: Arc::new(receiver.into()) }
    }
}

pub struct Link {
    pub id: String,
    pub control: Queue<InstructionRequest>,
    pub data: Queue<Elements>,
    pub status: Queue<WorkerStatusRequest>,
    life: watch::Sender<Life>,
    /// By instruction id.
    awaited: Mutex<HashMap<String, oneshot::Sender<InstructionResponse>>>,
    questions: AtomicU64,
    bundles: AtomicUsize,
    /// What its short ids for metrics stand for.
    metrics: Mutex<HashMap<String, MonitoringInfo>>,
}

/// A link that is running one more bundle.
pub struct Busy(Arc<Link>);

impl Deref for Busy {
    type Target = Arc<Link>;

    fn deref(&self) -> &Arc<Link> {
        &self.0
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.bundles.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Link {
    pub fn new() -> Self {
        Self {
            id: uuid::Uuid::new_v4().simple().to_string(),
            control: Queue::new(1024),
            data: Queue::new(DATA_QUEUE),
            status: Queue::new(1),
            life: watch::Sender::new(Life::Asked),
            awaited: Mutex::default(),
            questions: AtomicU64::new(0),
            bundles: AtomicUsize::new(0),
            metrics: Mutex::default(),
        }
    }

    pub fn busy(self: &Arc<Self>) -> Busy {
        self.bundles.fetch_add(1, Ordering::Relaxed);
        Busy(self.clone())
    }

    pub fn load(&self) -> usize {
        self.bundles.load(Ordering::Relaxed)
    }

    pub fn is_connected(&self) -> bool {
        *self.life.borrow() == Life::Connected
    }

    pub fn is_dead(&self) -> bool {
        matches!(*self.life.borrow(), Life::Dead(_))
    }

    pub fn advance(&self, life: Life) {
        self.life.send_if_modified(|known| {
            !matches!(known, Life::Dead(_)) && *known < life && {
                *known = life;
                true
            }
        });
    }

    /// Waits until it has come at least this far, and tells how far.
    pub async fn reached(&self, life: Life) -> Life {
        let mut lives = self.life.subscribe();
        lives.wait_for(|known| *known >= life).await.map_or(life, |known| known.clone())
    }

    /// Waits until it is dead, and tells why.
    pub async fn death(&self) -> Error {
        let Life::Dead(reason) = self.reached(Life::Dead(String::new())).await else { return Error(String::new()) };
        Error(reason)
    }

    /// Sends an instruction, and waits for its answer or for the SDK worker's death.
    pub async fn instruct(&self, instruction_id: String, request: Request) -> Result<Option<Response>, Error> {
        let (answer, answered) = oneshot::channel();
        self.awaited.lock().insert(instruction_id.clone(), answer);
        let call = async {
            self.control.sender.send(InstructionRequest { instruction_id, request: Some(request) }).await.ok()?;
            answered.await.ok()
        };
        tokio::select! {
            biased;
            Some(answer) = call => if answer.error.is_empty() { Ok(answer.response) } else { Err(Error(answer.error)) },
            death = self.death() => Err(death),
        }
    }

    /// Like [`instruct`](Self::instruct), for what is not a bundle.
    pub async fn ask(&self, request: Request) -> Result<Option<Response>, Error> {
        self.instruct(format!("question{}", self.questions.fetch_add(1, Ordering::Relaxed)), request).await
    }

    pub fn answer(&self, response: InstructionResponse) {
        if let Some(asker) = self.awaited.lock().remove(&response.instruction_id) {
            let _ = asker.send(response);
        }
    }

    /// A bundle's metrics. Python sends them both in full and by short id, so only one form counts.
    pub async fn metrics(
        &self,
        in_full: Vec<MonitoringInfo>,
        by_id: BTreeMap<String, Vec<u8>>,
    ) -> Result<Metrics, Error> {
        if !in_full.is_empty() {
            return Ok(Metrics::from_proto(&in_full));
        }
        let unknown = by_id.keys().filter(|id| !self.metrics.lock().contains_key(*id));
        let request = MonitoringInfosMetadataRequest { monitoring_info_id: unknown.cloned().collect() };
        if !request.monitoring_info_id.is_empty()
            && let Some(Response::MonitoringInfos(known)) = self.ask(Request::MonitoringInfos(request)).await?
        {
            self.metrics.lock().extend(known.monitoring_info);
        }
        let known = self.metrics.lock();
        let infos =
            by_id.into_iter().filter_map(|(id, payload)| Some(MonitoringInfo { payload, ..known.get(&id)?.clone() }));
        Ok(Metrics::from_proto(&infos.collect::<Vec<_>>()))
    }
}
