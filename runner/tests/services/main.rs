//! The runner's services over gRPC on the loopback interface, with the test playing both client and worker.

mod artifacts;
mod jobs;
mod rig;
