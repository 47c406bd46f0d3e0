//! The SDK's side of the Fn API, on wasmtime.
