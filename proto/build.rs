//! Generates the crate's Rust from the `.proto` files. protox parses them, so no `protoc` is needed.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// The folders whose `.proto` files are compiled. Imports are relative to the crate's root.
const FOLDERS: [&str; 2] = ["beam", "fresnel"];

/// Where `bytes` becomes `Bytes`: bulk data, which is then sliced out of a frame instead of copied.
const SHARED_BYTES: [&str; 4] = [
    ".fresnel.v1",
    ".org.apache.beam.model.fn_execution.v1.Elements.Data.data",
    ".org.apache.beam.model.fn_execution.v1.Elements.Timers.timers",
    ".org.apache.beam.model.job_management.v1.GetArtifactResponse.data",
];

fn main() -> Result<(), Box<dyn Error>> {
    let mut files = Vec::new();
    for folder in FOLDERS.map(Path::new) {
        println!("cargo::rerun-if-changed={}", folder.display());
        if folder.is_dir() {
            find_protos(folder, &mut files)?;
        }
    }
    files.sort();

    let mut compiler = protox::Compiler::new(["."])?;
    compiler.include_imports(true).include_source_info(true).open_files(&files)?;

    // The test that compares these files with Beam's reads this.
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    fs::write(out_dir.join("descriptors.bin"), compiler.encode_file_descriptor_set())?;

    let mut config = prost_build::Config::new();
    // Ordered maps make equal messages encode to equal bytes, which digests of a graph rely on.
    config.btree_map(["."]).bytes(SHARED_BYTES);
    #[cfg(feature = "grpc")]
    config.service_generator(tonic_prost_build::configure().service_generator());
    // `fresnel_proto::fresnel` includes this file, so it exists even if the package declares nothing.
    fs::write(out_dir.join("fresnel.v1.rs"), "")?;
    config.compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}

fn find_protos(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            find_protos(&path, files)?;
        } else if path.extension().is_some_and(|extension| extension == "proto") {
            files.push(path);
        }
    }
    Ok(())
}
