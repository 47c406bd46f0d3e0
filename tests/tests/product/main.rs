//! Drives `dist/fresnel` as a user does. `make test` builds what these tests run.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod cli;
mod examples;
mod guests;
mod modules;
mod projects;
mod retries;
mod rig;
mod sdk;
mod text;
