//! Running cargo, and finding the module among what it built.

use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::process::Command;
use tokio::signal::unix::SignalKind;

use super::TARGET;
use super::diagnose::diagnose;
use crate::console;
use crate::exit::Stop;

/// Builds the crate in `folder`, and returns its module's path. Dropping the future stops cargo.
pub async fn build(folder: &Path) -> Result<PathBuf> {
    let folder = folder.canonicalize().with_context(|| format!("cannot open {}", folder.display()))?;
    let manifest = folder.join("Cargo.toml");
    ensure!(
        manifest.is_file(),
        "{} has no Cargo.toml: name a pipeline's crate or a .wasm file, or start one with `fresnel new NAME`",
        folder.display()
    );

    let mut command = cargo(&folder);
    command.args(["build", "--release", "--target", TARGET, "--message-format=json-render-diagnostics"]);
    // Cargo sees only a pipe, so the choice of colours is made here.
    let colored = console::is_terminal() && std::env::var_os("NO_COLOR").is_none();
    command.env("CARGO_TERM_COLOR", if colored { "always" } else { "never" });
    let mut child = command.spawn().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => anyhow!("cargo is not on the PATH: install Rust, or name a compiled .wasm file"),
        _ => anyhow!(error).context("cannot start cargo"),
    })?;
    let stderr = child.stderr.take().context("cargo has no stderr")?;
    let (log, output) = tokio::try_join!(relay(stderr), child.wait_with_output()).context("cannot follow cargo")?;

    // Ctrl-C reaches cargo too, which may be the first to act on it.
    if output.status.signal() == Some(SignalKind::interrupt().as_raw_value()) {
        bail!(Stop::Interrupted);
    }
    ensure!(output.status.success(), diagnose(&log, &own_packages(&folder, &manifest).await));
    find_module(&String::from_utf8_lossy(&output.stdout), &manifest)
}

/// Cargo reads its configuration from the folder that it runs in.
fn cargo(folder: &Path) -> Command {
    let mut command = Command::new("cargo");
    command.current_dir(folder).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

/// Shows cargo's output as it comes, and returns it without its colours.
async fn relay(stream: impl AsyncRead + Unpin) -> io::Result<String> {
    let mut stream = BufReader::new(stream);
    let mut log = Vec::new();
    loop {
        let start = log.len();
        if stream.read_until(b'\n', &mut log).await? == 0 {
            return Ok(anstream::adapter::strip_str(&String::from_utf8_lossy(&log)).to_string());
        }
        _ = io::stderr().write_all(&log[start..]);
    }
}

/// The names of the packages that the user asked to build, as opposed to their dependencies.
async fn own_packages(folder: &Path, manifest: &Path) -> Vec<String> {
    #[derive(Default, Deserialize)]
    struct Metadata {
        packages: Vec<Package>,
    }
    #[derive(Deserialize)]
    struct Package {
        name: String,
        manifest_path: PathBuf,
    }

    let output = cargo(folder).args(["metadata", "--no-deps", "--format-version=1"]).output().await;
    let metadata: Metadata = output.ok().and_then(|it| serde_json::from_slice(&it.stdout).ok()).unwrap_or_default();
    own(metadata.packages, |package| package.manifest_path == manifest).map(|package| package.name).collect()
}

/// Picks the module out of cargo's JSON messages.
fn find_module(messages: &str, manifest: &Path) -> Result<PathBuf> {
    #[derive(Deserialize)]
    struct Artifact {
        manifest_path: PathBuf,
        target: Target,
        filenames: Vec<PathBuf>,
    }
    #[derive(Deserialize)]
    struct Target {
        crate_types: Vec<String>,
    }

    let artifacts = messages.lines().filter_map(|line| serde_json::from_str::<Artifact>(line).ok()).collect();
    let modules: Vec<_> = own(artifacts, |artifact| artifact.manifest_path == manifest)
        .filter(|artifact| artifact.target.crate_types.iter().any(|kind| kind == "cdylib"))
        .flat_map(|artifact| artifact.filenames)
        .filter(|file| file.extension().is_some_and(|extension| extension == "wasm"))
        .collect();
    match &modules[..] {
        [module] => Ok(module.clone()),
        [] => bail!(
            "the crate builds no module: a pipeline is a library with `crate-type = [\"cdylib\"]` under [lib] in {}",
            manifest.display()
        ),
        _ => {
            let list: String = modules.iter().map(|module| format!("\n  {}", module.display())).collect();
            bail!("the workspace builds several modules; name one of them, or its crate's folder:{list}")
        }
    }
}

/// What belongs to the folder's own package; or everything, when the folder is only the root of a workspace.
fn own<T>(items: Vec<T>, is_own: impl Fn(&T) -> bool) -> impl Iterator<Item = T> {
    let has_package = items.iter().any(&is_own);
    items.into_iter().filter(move |item| !has_package || is_own(item))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn find(folder: &str, built: &[(&str, &str)]) -> Result<PathBuf> {
        let message = |(name, kind): &(&str, &str)| {
            let (manifest, file) = (format!("{name}/Cargo.toml"), format!("{name}.wasm"));
            json!({"manifest_path": manifest, "target": {"crate_types": [kind]}, "filenames": [file]}).to_string()
                + "\n"
        };
        let messages = built.iter().map(message).collect::<String>() + r#"{"reason": "build-finished"}"#;
        find_module(&messages, &Path::new(folder).join("Cargo.toml"))
    }

    #[test]
    fn a_dependency_is_never_the_module() {
        assert_eq!(find("mine", &[("theirs", "cdylib"), ("mine", "cdylib")]).unwrap(), Path::new("mine.wasm"));
        assert!(find("mine", &[("theirs", "cdylib"), ("mine", "bin")]).unwrap_err().to_string().contains("cdylib"));
    }

    #[test]
    fn a_workspace_must_have_one_module() {
        assert_eq!(find("root", &[("a", "lib"), ("b", "cdylib")]).unwrap(), Path::new("b.wasm"));
        assert!(find("root", &[("a", "cdylib"), ("b", "cdylib")]).unwrap_err().to_string().contains("several"));
    }
}
