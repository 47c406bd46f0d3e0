//! Loading a module: what is accepted, what is refused and why, and what is kept for next time.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::rig::{Folder, Process, assert_like, built};

/// Runs a build of `wordcount` with its own compile cache.
#[track_caller]
fn count_words(folder: &Folder, module: &str, cache: &Path) {
    folder.write("text-1.txt", "To be, or not to be\n");
    let mut command = folder.command(&["run", module, "--", "--input", ".", "--output", "out/words"]);
    Process::start(command.env("FRESNEL_CACHE_DIR", cache)).finish().succeeds();
    assert_eq!(folder.lines("out/words"), ["be\t2", "not\t1", "or\t1", "to\t2"]);
}

/// The compiled modules below a folder, with what changes if one is written again. Bookkeeping files have extensions.
fn compiled(folder: &Path) -> Vec<(PathBuf, u64, i64, i64)> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let found = entries.flat_map(|path| match path.metadata().unwrap() {
        it if it.is_dir() => compiled(&path),
        it if path.extension().is_none() && it.len() > 0 => vec![(path, it.ino(), it.mtime(), it.mtime_nsec())],
        _ => Vec::new(),
    });
    found.collect()
}

#[test]
fn the_compile_cache_is_filled_once_and_then_reused() {
    let (folder, module) = (Folder::new(), built::example("wordcount"));
    let cache = folder.path("cache");
    count_words(&folder, &module, &cache);
    let filled = compiled(&cache);
    assert_eq!(filled.len(), 1, "{filled:?}");

    count_words(&folder, &module, &cache);
    assert_eq!(compiled(&cache), filled);
}

#[test]
fn a_core_module_for_wasip1_runs() {
    let folder = Folder::new();
    let mut cargo = folder.program(env!("CARGO"));
    cargo.current_dir(built::workspace()).env("CARGO_TARGET_DIR", built::target());
    cargo.args(
        "build --locked --profile guest --target wasm32-wasip1 -p fresnel-examples --example wordcount".split(' '),
    );
    Process::start(&mut cargo).finish_building().succeeds();

    let module = built::target().join("wasm32-wasip1/guest/examples/wordcount.wasm");
    assert_eq!(fs::read(&module).unwrap()[..8], *b"\0asm\x01\0\0\0");
    count_words(&folder, module.to_str().unwrap(), &built::cache("compiled"));
}

#[track_caller]
fn check_refused(module: &[u8], reason: &str) {
    let folder = Folder::new();
    folder.write("bad.wasm", module);
    folder.fresnel(&["run", "bad.wasm"]).fails(&format!("bad.wasm: {reason}"));
}

#[test]
fn a_file_that_is_not_a_module_is_refused() {
    for text in ["", "fn main() {}"] {
        check_refused(text.as_bytes(), "this is not a WebAssembly module: build the pipeline for wasm32-wasip2");
    }
    Folder::new().fresnel(&["run", "absent.wasm"]).fails("cannot read absent.wasm: No such file or directory…");
}

#[test]
fn a_module_without_a_pipeline_is_refused() {
    let reason = "this WebAssembly module is not a Fresnel pipeline: it needs a function marked #[fresnel::pipeline]";
    check_refused(b"\0asm\x01\0\0\0", reason);
}

#[test]
fn a_truncated_module_is_refused() {
    let module = fs::read(built::example("wordcount")).unwrap();
    check_refused(&module[..module.len() / 2], "this is not a valid WebAssembly module: …");
}

#[test]
fn a_module_for_another_version_of_the_interface_is_refused() {
    let mut module = fs::read(built::example("wordcount")).unwrap();
    for name in [&b"fresnel:sdk/stage@"[..], b"fresnel:sdk/host@"] {
        let starts: Vec<_> = (0..module.len()).filter(|at| module[*at..].starts_with(name)).collect();
        starts.iter().for_each(|at| module[at + name.len()..][..5].copy_from_slice(b"9.8.7"));
    }
    let reason = "the module was built for version 9.8.7 of Fresnel's interface, and this is version …: \
                  rebuild it with the SDK of Fresnel ";
    check_refused(&module, &(reason.to_owned() + env!("CARGO_PKG_VERSION")));
}

#[test]
fn a_pipeline_prints_its_own_help() {
    let help = Folder::new().fresnel(&["run", &built::example("wordcount"), "--", "--help"]).succeeds();
    assert_like(&help.stdout, "…Usage: wordcount --input <INPUT> --output <OUTPUT>\n…The folder of input files\n…");
    assert_eq!(help.stderr, "");
}

#[test]
fn bad_arguments_for_a_pipeline_are_a_usage_error() {
    let (folder, module) = (Folder::new(), built::example("wordcount"));
    let missing = folder.fresnel(&["run", &module, "--", "--input", "."]).exits(2);
    assert_like(&missing.stderr, "error: the following required arguments were not provided:\n  --output <OUTPUT>\n…");
    let unknown = folder.fresnel(&["run", &module, "--", "--colour"]).exits(2);
    assert_like(&unknown.stderr, "error: unexpected argument '--colour' found\n…");
}
