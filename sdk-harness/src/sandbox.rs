//! The WebAssembly engine, its limits, and the modules that it has compiled.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use fresnel_fnapi::{Environments, Error, Harness, Launch};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use wasmtime::component::Linker;
use wasmtime::{Cache, CacheConfig, Config, Engine, ProfilingStrategy};

use crate::guest::{self, Host};
use crate::harness::WasmHarness;
use crate::module::{self, Module};

const REMEMBERED_MODULES: usize = 16;

/// How a [`Sandbox`] is set up.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The most memory that one instance of a module may have, in bytes.
    pub guest_memory: u64,
    /// Where compiled modules are kept from one process to the next.
    pub cache: Option<PathBuf>,
    /// Writes the map with which Linux's `perf` names guests' functions.
    pub perf_map: bool,
}

/// Runs modules with no files, network or environment variables. Clones share their compiled modules.
#[derive(Clone)]
pub struct Sandbox(Arc<Shared>);

type Compiled = Arc<OnceLock<Result<Module, Error>>>;

struct Shared {
    linker: Linker<Host>,
    guest_memory: u64,
    /// By digest, the most recently used first.
    modules: Mutex<VecDeque<([u8; 32], Compiled)>>,
}

impl Sandbox {
    /// Sets up the engine.
    pub fn new(settings: Settings) -> Result<Self, Error> {
        let linker = linker(&settings).map_err(|error| Error(format!("cannot set up WebAssembly: {error:#}")))?;
        Ok(Self(Arc::new(Shared { linker, guest_memory: settings.guest_memory, modules: Mutex::default() })))
    }

    /// Compiles a module, or waits for the thread that is already doing so.
    pub(crate) fn load(&self, bytes: &[u8]) -> Result<Module, Error> {
        let digest = Sha256::digest(bytes).into();
        let mut modules = self.0.modules.lock();
        let known = modules.iter().position(|(known, _)| *known == digest).and_then(|index| modules.remove(index));
        let compiled = known.map(|(_, compiled)| compiled).unwrap_or_default();
        modules.push_front((digest, compiled.clone()));
        modules.truncate(REMEMBERED_MODULES);
        drop(modules);
        compiled.get_or_init(|| module::compile(&self.0.linker, bytes, digest)).clone()
    }

    pub(crate) fn guest_memory(&self) -> u64 {
        self.0.guest_memory
    }

    /// Makes every running guest look at whether its job has been interrupted.
    pub(crate) fn poke_guests(&self) {
        self.0.linker.engine().increment_epoch();
    }
}

fn linker(settings: &Settings) -> wasmtime::Result<Linker<Host>> {
    let mut config = Config::new();
    config.epoch_interruption(true);
    if settings.perf_map {
        config.profiler(ProfilingStrategy::PerfMap);
    }
    if let Some(folder) = &settings.cache {
        let mut cache = CacheConfig::new();
        cache.with_directory(std::path::absolute(folder)?);
        config.cache(Some(Cache::new(cache)?));
    }
    let mut linker = Linker::new(&Engine::new(&config)?);
    guest::add_imports(&mut linker)?;
    Ok(linker)
}

impl Environments for Sandbox {
    fn launch(&self, launch: Launch) -> Result<Arc<dyn Harness>, Error> {
        Ok(Arc::new(WasmHarness::new(self.clone(), launch)?))
    }
}
