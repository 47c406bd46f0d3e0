//! The WebAssembly sandbox, with the user's compile cache when there is one to be had.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use directories_next::BaseDirs;
use fresnel_sdk_harness::{Sandbox, Settings};

use crate::console;

/// Opens a sandbox whose guests may each use `guest_memory` bytes.
pub fn open(guest_memory: u64) -> Result<Sandbox> {
    let perf_map = env::var_os("FRESNEL_PERF_MAP").is_some();
    if let Some(cache) = cache_folder() {
        match Sandbox::new(Settings { guest_memory, cache: Some(cache.clone()), perf_map }) {
            Ok(sandbox) => return Ok(sandbox),
            Err(error) => console::err(format!(
                "warning: running without the compile cache in {} (FRESNEL_CACHE_DIR picks another folder): {error}",
                cache.display()
            )),
        }
    }
    Sandbox::new(Settings { guest_memory, cache: None, perf_map }).context("cannot start the WebAssembly sandbox")
}

fn cache_folder() -> Option<PathBuf> {
    match env::var_os("FRESNEL_CACHE_DIR").filter(|folder| !folder.is_empty()) {
        Some(folder) => std::path::absolute(folder).ok(),
        None => Some(BaseDirs::new()?.cache_dir().join("fresnel")),
    }
}
