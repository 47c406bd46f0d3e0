//! Where the build leaves things.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::Folder;

pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Cargo's target folder, wherever `CARGO_TARGET_DIR` has put it.
pub fn target() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}

/// A folder that outlasts the tests, so that their next run is quicker.
pub fn cache(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

pub fn fresnel() -> String {
    existing(workspace().join("dist/fresnel"))
}

pub fn example(name: &str) -> String {
    warmed(existing(workspace().join(format!("dist/examples/{name}.wasm"))))
}

/// The module built from `tests/pipelines`.
pub fn scenarios() -> String {
    warmed(existing(target().join("wasm32-wasip2/guest/fresnel_test_pipelines.wasm")))
}

fn existing(path: PathBuf) -> String {
    assert!(path.is_file(), "{} is missing: run `make test`, which builds it", path.display());
    path.into_os_string().into_string().unwrap()
}

/// Puts a module in the shared compile cache, so that tests which start together do not each compile it.
fn warmed(module: String) -> String {
    static WARM: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let mut warm = WARM.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    if warm.insert(module.clone()) {
        Folder::new().fresnel(&["explain", &module, "--", "--help"]).succeeds();
    }
    module
}
