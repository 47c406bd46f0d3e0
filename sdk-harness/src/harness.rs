//! The harness of one job: its programs, its stages and their idle guests.

use std::collections::HashMap;
use std::sync::Arc;

use fresnel_connectors::Connectors;
use fresnel_fnapi::{Bundle, BundleError, BundleId, Error, Finished, Harness, Launch, Level, Logger, Split};
use fresnel_model::{decode_payload, urn};
use fresnel_proto::fn_api::ProcessBundleDescriptor;
use fresnel_proto::fresnel::Program;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;

use crate::Sandbox;
use crate::bundle::{Attempt, explain};
use crate::flow::Flow;
use crate::guest::{Guest, Plan};
use crate::module::Module;
use crate::reading::Reading;
use crate::wiring::Wiring;

/// A larger table would combine little more, and miss the processor's cache.
const MAX_TABLE_BYTES: u64 = 64 << 20;

pub struct WasmHarness {
    sandbox: Sandbox,
    programs: HashMap<String, (Program, Module)>,
    connectors: Connectors,
    logger: Logger,
    interrupted: CancellationToken,
    stages: Mutex<HashMap<String, Arc<Stage>>>,
    running: Mutex<HashMap<BundleId, Arc<Mutex<Reading>>>>,
}

struct Stage {
    wiring: Arc<Wiring>,
    /// Guests that are set up for the stage, and have never failed.
    idle: Mutex<Vec<Guest>>,
}

impl WasmHarness {
    pub fn new(sandbox: Sandbox, launch: Launch) -> Result<Self, Error> {
        if launch.environment.urn != urn::WASM_ENVIRONMENT {
            return Err(Error(format!("this worker cannot start the environment {:?}", launch.environment.urn)));
        }
        let mut programs = HashMap::new();
        for artifact in launch.artifacts.iter().filter(|artifact| artifact.role == urn::MODULE_ROLE) {
            let program: Program = decode_payload(&artifact.role_payload, urn::MODULE_ROLE)?;
            programs.insert(program.name.clone(), (program, sandbox.load(&artifact.data)?));
        }
        Ok(Self {
            sandbox,
            programs,
            connectors: Connectors::new(&launch.job_id),
            logger: launch.logger,
            interrupted: CancellationToken::new(),
            stages: Mutex::default(),
            running: Mutex::default(),
        })
    }

    fn stage(&self, descriptor: &ProcessBundleDescriptor) -> Result<Arc<Stage>, Error> {
        let mut stages = self.stages.lock();
        if let Some(stage) = stages.get(&descriptor.id) {
            return Ok(stage.clone());
        }
        let stage = Stage { wiring: Arc::new(Wiring::new(descriptor, &self.connectors)?), idle: Mutex::default() };
        Ok(stages.entry(descriptor.id.clone()).or_insert(Arc::new(stage)).clone())
    }

    fn new_guest(&self, wiring: &Wiring, program: &str, traced: bool) -> Result<Guest, BundleError> {
        let missing = || Error(format!("the module {program} is not among the job's artifacts"));
        let (program, module) = self.programs.get(program).ok_or_else(missing)?;
        let (memory, explain) = (self.sandbox.guest_memory(), |fault| explain(wiring, fault));
        let mut guest = Guest::new(module, memory, self.logger.clone(), self.interrupted.clone()).map_err(explain)?;
        let graph = guest.construct(program, false).map_err(explain)?;
        if !graph.is_ok_and(|graph| Sha256::digest(graph)[..] == program.graph_digest) {
            let cause = "the pipeline function built another graph here than at submission. It runs again on every \
                         worker, so it must not depend on the clock, random numbers or the order of a HashMap";
            return Err(Error(cause.into()).into());
        }
        let (steps, entries) = (wiring.guest_steps.clone(), wiring.guest_entries.clone());
        let table_bytes = MAX_TABLE_BYTES.min(memory / 4) as u32;
        guest.open(&Plan { steps, entries, traced, table_bytes }).map_err(explain)?;
        Ok(guest)
    }

    fn tear_down(&self, wiring: &Wiring, guest: Guest) {
        if let Err(fault) = guest.close() {
            let BundleError { step, cause, .. } = explain(wiring, fault);
            (self.logger)(Level::Warning, &format!("the teardown of \"{}\" failed: {cause}", step.unwrap_or_default()));
        }
    }

    fn reading(&self, bundle: BundleId) -> Option<Arc<Mutex<Reading>>> {
        self.running.lock().get(&bundle).cloned()
    }
}

impl Harness for WasmHarness {
    fn process(&self, bundle: Bundle<'_>) -> Result<Finished, BundleError> {
        let Bundle { id, stage, diagnose, input, output, state, timers: _ } = bundle;
        let stage = self.stage(stage)?;
        let wiring = &stage.wiring;
        let idle = if diagnose { None } else { stage.idle.lock().pop() };
        let new = || wiring.program.as_ref().map(|program| self.new_guest(wiring, program, diagnose));
        let mut guest = idle.map(Ok).or_else(new).transpose()?;

        let reading = Arc::<Mutex<Reading>>::default();
        if wiring.source().is_some() {
            self.running.lock().insert(id, reading.clone());
        }
        let flow = Arc::new(Mutex::new(Flow::new(wiring.clone(), output, state)));
        let interrupted = &self.interrupted;
        let result = Attempt { wiring, flow, guest: guest.as_mut(), reading, diagnose, interrupted }.run(input);
        self.running.lock().remove(&id);

        match guest.filter(|_| result.is_ok()) {
            Some(traced) if diagnose => self.tear_down(wiring, traced),
            sound => stage.idle.lock().extend(sound),
        }
        result.map(|metrics| Finished { metrics, ..Finished::default() })
    }

    fn split(&self, bundle: BundleId, elements: usize) -> Option<Split> {
        self.reading(bundle)?.lock().split(elements)
    }

    fn progress(&self, bundle: BundleId) -> f64 {
        self.reading(bundle).map_or(0.0, |reading| reading.lock().progress())
    }

    fn retire(&self, stage_id: &str) {
        let Some(stage) = self.stages.lock().remove(stage_id) else { return };
        std::mem::take(&mut *stage.idle.lock()).into_iter().for_each(|guest| self.tear_down(&stage.wiring, guest));
    }

    fn interrupt(&self) {
        self.interrupted.cancel();
        self.sandbox.poke_guests();
    }

    fn close(&self) {
        self.stages.lock().clear();
        self.connectors.close();
    }
}
