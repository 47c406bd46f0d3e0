//! From a file's bytes to code that is ready to instantiate, or the reason why not.

use std::borrow::Cow;

use bytesize::ByteSize;
use fresnel_fnapi::Error;
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wasmtime::component::{Component, Linker};
use wit_component::ComponentEncoder;

use crate::guest::{Host, PipelinePre};

/// The size of the largest module that is accepted.
pub const MAX_MODULE_BYTES: u64 = 256 << 20;

const MAGIC: &[u8] = b"\0asm";
const CORE_VERSION: &[u8] = &[1, 0, 0, 0];
const INTERFACE: &str = "fresnel:sdk/stage@";
/// That of the package in `pipeline.wit`.
const INTERFACE_VERSION: &str = "0.1.0";

#[derive(Clone)]
pub struct Module {
    pub code: PipelinePre<Host>,
    pub digest: [u8; 32],
}

pub fn compile(linker: &Linker<Host>, bytes: &[u8], digest: [u8; 32]) -> Result<Module, Error> {
    let invalid = |error: &dyn std::fmt::Display| Error(format!("this is not a valid WebAssembly module: {error:#}"));
    if bytes.len() as u64 > MAX_MODULE_BYTES {
        return Err(Error(format!("the module is larger than the limit of {}", ByteSize(MAX_MODULE_BYTES))));
    }
    let Some(after_magic) = bytes.strip_prefix(MAGIC) else {
        return Err(Error("this is not a WebAssembly module: build the pipeline for wasm32-wasip2".into()));
    };
    let bytes = if after_magic.starts_with(CORE_VERSION) {
        let adapt = |encoder: ComponentEncoder| {
            encoder.adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?.encode()
        };
        let unwrappable = |error| Error(format!("this WebAssembly module is not a Fresnel pipeline: {error:#}"));
        Cow::Owned(ComponentEncoder::default().module(bytes).and_then(adapt).map_err(unwrappable)?)
    } else {
        Cow::Borrowed(bytes)
    };
    let component = Component::new(linker.engine(), bytes).map_err(|error| invalid(&error))?;

    let shape = component.component_type();
    let Some(version) = shape.exports(linker.engine()).find_map(|(name, _)| name.strip_prefix(INTERFACE)) else {
        let advice = "it needs a function marked #[fresnel::pipeline]";
        return Err(Error(format!("this WebAssembly module is not a Fresnel pipeline: {advice}")));
    };
    let code = linker.instantiate_pre(&component).and_then(PipelinePre::new).map_err(|error| {
        Error(if version == INTERFACE_VERSION {
            format!("the module does not fit Fresnel's interface: {error:#}")
        } else {
            format!(
                "the module was built for version {version} of Fresnel's interface, and this is version \
                 {INTERFACE_VERSION}: rebuild it with the SDK of Fresnel {}",
                env!("CARGO_PKG_VERSION")
            )
        })
    })?;
    Ok(Module { code, digest })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interface_version_is_that_of_the_world() {
        let world = include_str!("../../proto/wit/pipeline.wit");
        assert!(world.contains(&format!("package fresnel:sdk@{INTERFACE_VERSION};")));
    }
}
