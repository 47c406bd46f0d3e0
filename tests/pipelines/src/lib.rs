//! Pipelines that the whole-product tests run.
