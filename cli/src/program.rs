//! From a path and arguments to a pipeline's graph.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, iter};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use fresnel_fnapi::{Level, Logger};
use fresnel_proto::pipeline::Pipeline;
use fresnel_sdk_harness::{ConstructError, MAX_MODULE_BYTES, Sandbox};

use crate::exit::Stop;
use crate::{console, format, project};

/// Enough for a guest that only builds its graph.
pub const CONSTRUCTION_MEMORY: u64 = bytesize::GIB;

/// A pipeline as the command line names it.
#[derive(clap::Args)]
pub struct Source {
    /// A compiled pipeline, or the folder of a crate to build into one
    #[arg(value_name = "MODULE.wasm|DIR")]
    path: PathBuf,
    /// The pipeline's own arguments; `-- --help` lists them
    #[arg(last = true)]
    args: Vec<String>,
}

/// A pipeline that is ready to submit.
pub struct Program {
    /// The stem of the module's file name.
    pub name: String,
    /// The graph's one artifact.
    pub module: Bytes,
    /// The graph.
    pub pipeline: Pipeline,
}

impl Source {
    /// Builds the crate if there is one, and has the module build its graph. Safe to abandon.
    pub async fn load(self, sandbox: Sandbox) -> Result<Program> {
        let path = if self.path.is_dir() { project::build(&self.path).await? } else { self.path };
        tokio::task::spawn_blocking(move || construct(&sandbox, &path, self.args)).await?
    }
}

fn construct(sandbox: &Sandbox, path: &Path, args: Vec<String>) -> Result<Program> {
    let module = read_module(path).with_context(|| format!("cannot read {}", path.display()))?;
    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let args: Vec<_> = iter::once(name.clone()).chain(args).collect();
    let base = env::current_dir().context("cannot find the current folder")?;
    let logger: Logger = Arc::new(|level, text| match level {
        Level::Debug => {}
        Level::Info => console::err(text),
        Level::Warning => console::err(format!("warning: {text}")),
        Level::Error => console::err(format!("error: {text}")),
    });
    match sandbox.construct(&module, &args, &base, logger) {
        Ok(pipeline) => Ok(Program { name, module, pipeline }),
        Err(ConstructError::Help(help)) => console::out(help).and(Err(Stop::Finished.into())),
        Err(ConstructError::Invalid(message)) => Err(Stop::Usage(message).into()),
        Err(ConstructError::Failed(error)) => Err(error).context(path.display().to_string()),
    }
}

fn read_module(path: &Path) -> Result<Bytes> {
    let check = |size| {
        ensure!(size <= MAX_MODULE_BYTES, "it is larger than a module may be ({})", format::bytes(MAX_MODULE_BYTES));
        Ok(())
    };
    let file = File::open(path)?;
    check(file.metadata()?.len())?;
    // A pipe does not know its size, so the read has a limit too.
    let mut module = Vec::new();
    check(file.take(MAX_MODULE_BYTES + 1).read_to_end(&mut module)? as u64)?;
    Ok(module.into())
}
