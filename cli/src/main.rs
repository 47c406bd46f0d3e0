//! The fresnel command.
fn main() {}
