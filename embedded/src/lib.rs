//! A runner and workers in one process.
