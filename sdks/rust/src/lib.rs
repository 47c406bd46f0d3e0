//! Write Apache Beam pipelines in Rust and run them as WebAssembly.
