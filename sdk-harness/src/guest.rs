//! One instance of a module, and the calls into it. After any fault it is thrown away.

mod console;
mod host;
mod limits;

use fresnel_fnapi::Logger;
use fresnel_proto::fresnel::Program;
use tokio_util::sync::CancellationToken;
use wasmtime::{Store, Trap, UpdateDeadline, WasmBacktrace};

pub use self::bindings::PipelinePre;
use self::bindings::exports::fresnel::sdk::stage;
pub use self::bindings::exports::fresnel::sdk::stage::{Count, Measure, Phase, Plan, Refusal, Step, Target};
pub use self::host::{Host, add_imports};
use crate::flow::SharedFlow;
use crate::module::Module;

mod bindings {
    // Calls in are futures so that one can be abandoned while the guest sleeps, where no epoch check would reach it.
    wasmtime::component::bindgen!({
        path: "../proto/wit",
        world: "pipeline",
        imports: { default: trappable },
        exports: { default: async },
    });
}

/// A failure inside a guest.
#[derive(Debug)]
pub struct Fault {
    /// The index of the step in the guest's plan.
    pub step: Option<u32>,
    /// The encoded element that the step was given, if the stage is traced.
    pub element: Option<Vec<u8>>,
    pub cause: String,
}

pub struct Guest {
    store: Store<Host>,
    stage: stage::Guest,
    interrupted: CancellationToken,
}

/// Runs a call to its end on this thread, unless the job is interrupted first.
fn drive<T>(interrupted: &CancellationToken, call: impl Future<Output = wasmtime::Result<T>>) -> wasmtime::Result<T> {
    wasmtime_wasi::runtime::in_tokio(interrupted.run_until_cancelled(call)).unwrap_or(Err(Trap::Interrupt.into()))
}

impl Guest {
    pub fn new(module: &Module, memory: u64, logger: Logger, interrupted: CancellationToken) -> Result<Self, Fault> {
        let mut store = Store::new(module.code.engine(), Host::new(memory, logger));
        store.limiter(|host| &mut host.limits);
        store.set_epoch_deadline(1);
        let token = interrupted.clone();
        store.epoch_deadline_callback(move |_| {
            Ok(if token.is_cancelled() { UpdateDeadline::Interrupt } else { UpdateDeadline::Continue(1) })
        });
        match drive(&interrupted, module.code.instantiate_async(&mut store)) {
            Ok(instance) => Ok(Self { stage: instance.fresnel_sdk_stage().clone(), store, interrupted }),
            Err(error) => Err(trapped(store.data_mut(), &error)),
        }
    }

    /// Builds the graph. Every instance does, so only the first is `audible`.
    pub fn construct(&mut self, program: &Program, audible: bool) -> Result<Result<Vec<u8>, Refusal>, Fault> {
        self.store.data().console.mute(!audible);
        let built = drive(&self.interrupted, self.stage.call_construct(&mut self.store, &program.name, &program.args));
        self.store.data().console.flush();
        self.store.data().console.mute(false);
        built.map_err(|error| trapped(self.store.data_mut(), &error))
    }

    /// Connects the guest's imports to a bundle, or disconnects them.
    pub fn attach(&mut self, flow: Option<SharedFlow>) {
        self.store.data_mut().flow = flow;
    }

    pub fn open(&mut self, plan: &Plan) -> Result<(), Fault> {
        let result = drive(&self.interrupted, self.stage.call_open(&mut self.store, plan));
        self.check(result)
    }

    pub fn start_bundle(&mut self) -> Result<(), Fault> {
        let result = drive(&self.interrupted, self.stage.call_start_bundle(&mut self.store));
        self.check(result)
    }

    pub fn process(&mut self, entry: u32, batch: &[u8]) -> Result<(), Fault> {
        let result = drive(&self.interrupted, self.stage.call_process(&mut self.store, entry, batch));
        self.check(result)
    }

    pub fn finish_bundle(&mut self, step: u32) -> Result<(), Fault> {
        let result = drive(&self.interrupted, self.stage.call_finish_bundle(&mut self.store, step));
        self.store.data().console.flush();
        self.check(result)
    }

    /// Fails if the guest has trapped.
    pub fn take_counts(&mut self) -> Result<Vec<Count>, Fault> {
        let counts = drive(&self.interrupted, self.stage.call_take_counts(&mut self.store));
        counts.map_err(|error| trapped(self.store.data_mut(), &error))
    }

    pub fn close(mut self) -> Result<(), Fault> {
        let result = drive(&self.interrupted, self.stage.call_close(&mut self.store));
        self.check(result)
    }

    fn check(&mut self, result: wasmtime::Result<Result<(), stage::Failure>>) -> Result<(), Fault> {
        match result {
            Ok(Ok(())) => Ok(()),
            Ok(Err(failure)) => Err(self.store.data_mut().fault(failure.step, failure.message)),
            Err(error) => Err(trapped(self.store.data_mut(), &error)),
        }
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        self.store.data().console.flush();
    }
}

fn trapped(host: &mut Host, error: &wasmtime::Error) -> Fault {
    if let Some((step, message)) = host.last_words.take() {
        return host.fault(step, message);
    }
    let cause = match error.downcast_ref::<Trap>() {
        Some(Trap::Interrupt) => "interrupted".into(),
        Some(trap) => {
            let frames = error.downcast_ref::<WasmBacktrace>().map(WasmBacktrace::frames).unwrap_or_default();
            let function = frames.first().and_then(|frame| frame.func_name());
            let mut cause = trap.to_string();
            if let Some(function) = function {
                cause = format!("{cause}, in {:#}", rustc_demangle::demangle(function));
            }
            cause
        }
        None => error.root_cause().to_string(),
    };
    host.fault(None, cause)
}
