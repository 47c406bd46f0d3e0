//! `fresnel new`, and running a crate's folder.

use std::fs;
use std::path::Path;

use crate::rig::{Folder, Outcome, Process, assert_like, built};

/// `fresnel run .` in the subfolder `words`.
fn run_crate(folder: &Folder, variables: &[(&str, &Path)]) -> Outcome {
    let mut command = folder.command(&["run", "."]);
    command.current_dir(folder.path("words")).env("CARGO_TARGET_DIR", folder.path("target"));
    Process::start(command.envs(variables.iter().copied())).finish_building()
}

#[test]
fn a_new_crate_builds_and_runs_outside_the_checkout() {
    let folder = Folder::new();
    let created = folder.fresnel(&["new", "words"]).succeeds();
    assert_eq!(created.stdout, "Created words. To run it:\n\n    cd words\n    fresnel run .\n");
    assert_eq!(folder.names("words"), [".gitignore", "Cargo.toml", "README.md", "input.txt", "src"]);

    // With the workspace's versions, a release elsewhere cannot change the result.
    fs::copy(built::workspace().join("Cargo.lock"), folder.path("words/Cargo.lock")).unwrap();
    folder.write("words/input.txt", "to be or\nnot to be\n");
    run_crate(&folder, &[("CARGO_TARGET_DIR", &built::cache("new-crate"))]).succeeds();
    assert_eq!(folder.lines("words/out/counts"), ["be\t2", "not\t1", "or\t1", "to\t2"]);
}

#[test]
fn a_new_crate_takes_the_sdk_by_git_url_or_by_path() {
    let (folder, checkout) = (Folder::new(), built::workspace().to_str().unwrap());
    let url = format!("file://{checkout}");
    folder.fresnel(&["new", "by-git", "--sdk-git", &url]).succeeds();
    assert_like(&folder.read("by-git/Cargo.toml"), &format!("…\nfresnel = {{ git = \"{url}\" }}\n…"));
    folder.fresnel(&["new", "by-path", "--sdk-path", checkout]).succeeds();
    assert_like(&folder.read("by-path/Cargo.toml"), "…\nfresnel = { path = \"/…/sdks/rust\" }\n…");
}

/// A crate whose one dependency builds only for Unix. It does without the SDK, which would only slow the failure.
fn crate_with_a_native_dependency() -> Folder {
    let package = |name| format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n");
    let rest = "[lib]\ncrate-type = [\"cdylib\"]\n[dependencies]\nsockets = { path = \"../sockets\" }\n[workspace]\n";
    Folder::with(&[
        ("words/Cargo.toml", &(package("words") + rest)),
        ("words/src/lib.rs", ""),
        ("sockets/Cargo.toml", &package("sockets")),
        ("sockets/src/lib.rs", "pub use std::os::unix::net::UnixStream;"),
    ])
}

#[test]
fn a_missing_wasm_target_is_explained() {
    let folder = crate_with_a_native_dependency();
    fs::create_dir(folder.path("empty")).unwrap();
    let flags = format!("--sysroot={}", folder.path("empty").display());
    run_crate(&folder, &[("CARGO_TARGET_WASM32_WASIP2_RUSTFLAGS", flags.as_ref())])
        .fails("Rust's wasm32-wasip2 target is not installed: run `rustup target add wasm32-wasip2`");
}

#[test]
fn a_dependency_that_cannot_build_for_wasm_is_named() {
    run_crate(&crate_with_a_native_dependency(), &[]).fails(
        "the dependency `sockets` does not build. Every dependency must build for wasm32-wasip2, …\
         `cargo tree -i sockets --target wasm32-wasip2`…",
    );
}
