//! Beam's own SDK harnesses, driven over gRPC: the runner's side of the Fn API.
//!
//! Each environment of each job gets a `server` on a port of its own, and a pool of SDK workers. A `link` is what we
//! know of one SDK worker, `supervise` starts and stops it, and `exchange` is one bundle's traffic.

mod exchange;
mod link;
mod placement;
mod server;
mod stage;
mod state;
mod supervise;

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use fresnel_fnapi::{Bundle, BundleError, BundleId, Error, Finished, Harness, Logger, Split};
use fresnel_proto::fn_api::{FinalizeBundleRequest, instruction_request};
use fresnel_proto::pipeline::{ApiServiceDescriptor, Environment};
use fresnel_proto::prost_types::Struct;
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::runtime::Handle;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tonic::transport::Channel;

use self::exchange::Exchange;
use self::link::Link;
pub use self::placement::Placement;
use self::stage::Registered;
use crate::job::Resources;

/// How long SDK workers have to close their streams, once the job is over.
const CLOSING_TIME: Duration = Duration::from_secs(30);

/// One environment of one job.
pub struct Sdk {
    pub id: String,
    pub placement: Placement,
    pub environment: Environment,
    pub options: Option<Struct>,
}

/// What the harness shares with its gRPC services.
struct Hub {
    sdk: Sdk,
    /// Where all the services are.
    endpoint: ApiServiceDescriptor,
    /// Keeps cache tokens apart from those of any other job.
    nonce: String,
    logger: Logger,
    runner: Channel,
    /// By worker id, which is unguessable, so that only SDK workers that we started are served.
    links: Mutex<HashMap<String, Arc<Link>>>,
    /// By descriptor id.
    stages: Mutex<HashMap<String, Arc<Registered>>>,
    /// By instruction id.
    exchanges: Mutex<HashMap<String, Arc<Exchange>>>,
    interrupted: CancellationToken,
    closing: CancellationToken,
}

pub struct SdkHarness {
    hub: Arc<Hub>,
    runtime: Handle,
    /// The SDK workers in use. One that has died is replaced when its turn comes.
    pool: Mutex<Vec<Arc<Link>>>,
    supervisors: Mutex<JoinSet<()>>,
    unfinalized: Mutex<HashMap<BundleId, Arc<Link>>>,
}

impl SdkHarness {
    pub async fn start(sdk: Sdk, resources: &Resources, logger: Logger) -> Result<Self, Error> {
        let (ip, host) = match &resources.host {
            Some(reachable) if sdk.placement.is_remote() => reachable.clone(),
            _ => (Ipv4Addr::LOCALHOST.into(), Ipv4Addr::LOCALHOST.to_string()),
        };
        let listener =
            TcpListener::bind((ip, 0)).await.map_err(|error| Error(format!("cannot listen on {ip}: {error}")))?;
        let url = format!("{host}:{}", listener.local_addr()?.port());
        let size = placement::pool_size(&sdk, resources);
        let hub = Arc::new(Hub {
            sdk,
            endpoint: ApiServiceDescriptor { url, authentication: None },
            nonce: uuid::Uuid::new_v4().to_string(),
            logger,
            runner: resources.runner.clone(),
            links: Mutex::default(),
            stages: Mutex::default(),
            exchanges: Mutex::default(),
            interrupted: CancellationToken::new(),
            closing: CancellationToken::new(),
        });
        let (served, closing) = (server::serve(listener, hub.clone()), hub.closing.clone());
        tokio::spawn(async move {
            tokio::select! {
                () = served => {}
                () = async { closing.cancelled().await; tokio::time::sleep(CLOSING_TIME).await } => {}
            }
        });
        let (pool, supervisors, unfinalized) = Default::default();
        let harness = Self { hub, runtime: Handle::current(), pool, supervisors, unfinalized };
        *harness.pool.lock() = (0..size).map(|_| harness.spawn()).collect();
        Ok(harness)
    }

    fn spawn(&self) -> Arc<Link> {
        let link = Arc::new(Link::new());
        self.hub.links.lock().insert(link.id.clone(), link.clone());
        self.supervisors.lock().spawn_on(supervise::run(self.hub.clone(), link.clone()), &self.runtime);
        link
    }

    /// The least busy SDK worker, favouring one that has started. It counts as busier until the guard is dropped.
    fn choose(&self) -> Option<link::Busy> {
        let mut pool = self.pool.lock();
        let link = pool.iter_mut().min_by_key(|link| (link.load(), !link.is_connected()))?;
        if link.is_dead() {
            self.hub.links.lock().remove(&link.id);
            *link = self.spawn();
        }
        Some(link.busy())
    }

    fn exchange(&self, bundle: BundleId) -> Option<Arc<Exchange>> {
        self.hub.exchanges.lock().get(&exchange::instruction_id(bundle)).cloned()
    }

    /// Blocks on `call`, unless the job is interrupted first.
    fn wait<T>(&self, call: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        self.runtime
            .block_on(self.hub.interrupted.run_until_cancelled(call))
            .unwrap_or(Err(Error("interrupted".into())))
    }
}

impl Harness for SdkHarness {
    fn process(&self, bundle: Bundle<'_>) -> Result<Finished, BundleError> {
        let stage = Registered::of(bundle.stage, &self.hub)?;
        let link = self.choose().ok_or_else(|| Error("the environment has no SDK workers".into()))?;
        let id = bundle.id;
        let exchange = Arc::new(Exchange::new(&bundle, stage, link.clone()));
        self.hub.exchanges.lock().insert(exchange.id.clone(), exchange.clone());
        let finished = exchange.run(bundle, self);
        self.hub.exchanges.lock().remove(&exchange.id);
        if finished.as_ref().is_ok_and(|finished| finished.needs_finalization) {
            self.unfinalized.lock().insert(id, link.clone());
        }
        finished.map_err(|error| BundleError { metrics: exchange.attempted.lock().clone(), ..error.into() })
    }

    fn finalize(&self, bundle: BundleId) -> Result<(), Error> {
        let Some(link) = self.unfinalized.lock().remove(&bundle) else { return Ok(()) };
        let request = FinalizeBundleRequest { instruction_id: exchange::instruction_id(bundle) };
        self.wait(link.ask(instruction_request::Request::FinalizeBundle(request))).map(drop)
    }

    fn split(&self, bundle: BundleId, elements: usize) -> Option<Split> {
        self.exchange(bundle)?.split(elements, self)
    }

    /// An SDK measures its work in units of its own, so a lease counts only when it is done.
    fn progress(&self, _: BundleId) -> f64 {
        0.0
    }

    /// The Fn API has no such call: an SDK tears its functions down when it stops.
    fn retire(&self, _: &str) {}

    fn interrupt(&self) {
        self.hub.interrupted.cancel();
    }

    fn close(&self) {
        self.hub.closing.cancel();
        let supervisors = std::mem::take(&mut *self.supervisors.lock());
        self.runtime.block_on(supervisors.join_all());
    }
}

impl Drop for SdkHarness {
    fn drop(&mut self) {
        self.hub.closing.cancel();
        // They stop their SDK workers, and then end.
        self.supervisors.get_mut().detach_all();
    }
}
