//! The attribute and derives of Fresnel's Rust SDK.
