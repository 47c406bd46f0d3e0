//! The URNs that Fresnel adds to Beam's.

/// The environment of all WebAssembly modules and native connectors.
pub const WASM_ENVIRONMENT: &str = "fresnel:env:wasm:v1";

/// The artifact role of a module. Its payload is a `Program`.
pub const MODULE_ROLE: &str = "fresnel:artifact:role:module:v1";

/// A function inside a module. Its payload is a `GuestFunction`.
pub const GUEST_FUNCTION: &str = "fresnel:fn:guest:v1";

/// A connector that reads lines of text. Its configuration row has the string `pattern`.
pub const READ_TEXT: &str = "fresnel:connector:read_text:v1";

/// A connector that writes lines of text. Its configuration row has the strings `prefix` and `suffix`, and the
/// nullable 64-bit integer `shards`.
pub const WRITE_TEXT: &str = "fresnel:connector:write_text:v1";
