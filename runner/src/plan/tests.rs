//! Pipelines in; explanations or refusals out.

mod builder;
mod descriptors;
mod fusion;
mod invariants;
mod random;
mod refusals;

use builder::Builder;

/// What `fresnel explain` prints for the pipeline that `build` makes. A plan must also keep every invariant.
#[track_caller]
fn check(build: impl FnOnce(&mut Builder)) -> String {
    let pipeline = Builder::pipeline(build);
    match super::plan(&pipeline) {
        Ok(planned) => {
            invariants::check(&planned.plan);
            planned.explain()
        }
        Err(refusal) => refusal.to_string(),
    }
}
