//! Pipelines in; explanations or refusals out.

mod builder;
mod descriptors;
mod environments;
mod fusion;
mod invariants;
mod random;
mod refusals;
mod stock;

use builder::Builder;

/// The plan of the pipeline that `build` makes, which must keep every invariant.
#[track_caller]
fn planned(build: impl FnOnce(&mut Builder)) -> super::Planned {
    let planned = super::plan(&Builder::pipeline(build)).unwrap();
    invariants::check(&planned.plan);
    planned
}

/// The explanation and warnings of the pipeline that `build` makes, or its refusal.
#[track_caller]
fn check(build: impl FnOnce(&mut Builder)) -> String {
    let pipeline = Builder::pipeline(build);
    match super::plan(&pipeline) {
        Ok(planned) => {
            invariants::check(&planned.plan);
            planned.warnings.iter().fold(planned.explain(), |text, warning| format!("{text}warning: {warning}\n"))
        }
        Err(refusal) => refusal.to_string(),
    }
}
