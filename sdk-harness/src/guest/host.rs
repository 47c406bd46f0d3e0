//! What a guest can call: Fresnel's imports, and a WASI that has a clock, randomness and a console, and nothing else.

use fresnel_fnapi::{Level, Logger, SidePart, StateKey};
use wasmtime::component::{HasSelf, Linker, ResourceTable};
use wasmtime::format_err;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::Fault;
use super::bindings::fresnel::sdk::host;
use super::console::Console;
use super::limits::Limits;
use crate::flow::SharedFlow;

/// Steps call each other directly, so the guest's stack ends a deeper trace than this.
const MAX_TRACE: usize = 100_000;

pub struct Host {
    pub(super) limits: Limits,
    pub(super) console: Console,
    pub(super) flow: Option<SharedFlow>,
    /// The step and message of a panic.
    pub(super) last_words: Option<(Option<u32>, String)>,
    /// The steps being run, innermost last, with their elements.
    trace: Vec<(u32, Option<Vec<u8>>)>,
    wasi: WasiCtx,
    resources: ResourceTable,
}

pub fn add_imports(linker: &mut Linker<Host>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    host::add_to_linker::<_, HasSelf<_>>(linker, |host| host)
}

impl Host {
    pub(super) fn new(memory: u64, logger: Logger) -> Self {
        let console = Console::new(logger);
        let mut wasi = WasiCtx::builder();
        wasi.stdout(console.clone()).stderr(console.clone()).allow_tcp(false).allow_udp(false);
        Self {
            limits: Limits::new(memory),
            console,
            flow: None,
            last_words: None,
            trace: Vec::new(),
            wasi: wasi.build(),
            resources: ResourceTable::new(),
        }
    }

    /// Blames `step`, or else the innermost one that was traced.
    pub(super) fn fault(&mut self, step: Option<u32>, cause: String) -> Fault {
        let traced = self.trace.pop().filter(|(traced, _)| step.is_none_or(|step| step == *traced));
        Fault {
            step: step.or(traced.as_ref().map(|(step, _)| *step)),
            element: traced.and_then(|(_, element)| element),
            cause,
        }
    }

    fn flow(&self) -> wasmtime::Result<&SharedFlow> {
        self.flow.as_ref().ok_or_else(|| format_err!("data can be read and written only during a bundle"))
    }
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.resources }
    }
}

impl host::Host for Host {
    fn emit(&mut self, exit: u32, batch: Vec<u8>) -> wasmtime::Result<()> {
        Ok(self.flow()?.lock().exit(exit, &batch)?)
    }

    fn read(&mut self, sequence: host::Sequence, position: Vec<u8>) -> wasmtime::Result<host::Page> {
        let flow = self.flow()?.lock();
        let key = match &sequence {
            host::Sequence::Group(token) => StateKey::Group(token),
            host::Sequence::SideInput(host::SideRead { step, tag, window, key }) => {
                let step = flow.wiring.guest_step(*step).ok_or_else(|| format_err!("there is no step {step}"))?;
                StateKey::SideInput {
                    transform: &step.id,
                    tag,
                    window,
                    part: key.as_deref().map_or(SidePart::Elements, SidePart::Values),
                }
            }
        };
        let page = flow.state.read(key, &position)?;
        Ok(host::Page { elements: page.elements.into(), next: page.next })
    }

    fn log(&mut self, level: host::Level, message: String) -> wasmtime::Result<()> {
        let level = match level {
            host::Level::Debug => Level::Debug,
            host::Level::Info => Level::Info,
            host::Level::Warning => Level::Warning,
            host::Level::Error => Level::Error,
        };
        self.console.log(level, &message);
        Ok(())
    }

    fn aborting(&mut self, step: Option<u32>, message: String) -> wasmtime::Result<()> {
        self.last_words = Some((step, message));
        Ok(())
    }

    fn enter(&mut self, step: u32, element: Option<Vec<u8>>) -> wasmtime::Result<()> {
        wasmtime::ensure!(self.trace.len() < MAX_TRACE, "steps are nested more than {MAX_TRACE} deep");
        self.trace.push((step, element));
        Ok(())
    }

    fn leave(&mut self) -> wasmtime::Result<()> {
        self.trace.pop();
        Ok(())
    }
}
