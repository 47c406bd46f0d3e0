//! The planner: turns a submitted pipeline into fused stages. It does no I/O, and equal pipelines get equal plans.
//!
//! | Pass | Makes |
//! |---|---|
//! | `read` | A checked graph of the pipeline's primitive steps, in the order of the data |
//! | `expand` | The same, with splittable functions and combiners in their parts |
//! | `recode` | The same, with a step wherever only some of the SDKs can change a coder |
//! | `fuse` | Stages, each with the cause of the break before it |
//! | `schedule` | The stages that do something, in order, and where each one's output goes |
//! | `describe`, `explain`, `warnings` | The plan for workers, and the plan for people |
//!
//! No pass recurses over the graph, so a pipeline's depth is not limited by the stack.

mod coders;
mod collection;
mod describe;
mod environment;
mod expand;
mod explain;
mod function;
mod fuse;
mod graph;
mod nesting;
mod order;
mod read;
mod recode;
mod refusal;
mod schedule;
mod stage;
mod step;
mod support;
#[cfg(test)]
mod tests;
mod warnings;

use std::collections::BTreeMap;

use fresnel_proto::fresnel::Plan;
use fresnel_proto::pipeline::{Components, Pipeline};

pub use refusal::Refusal;

/// A plan, with what people need to make sense of it.
#[derive(Debug, Clone)]
pub struct Planned {
    /// What the workers run.
    pub plan: Plan,
    /// What the submitter should be told.
    pub warnings: Vec<String>,
    explanation: String,
    step_names: BTreeMap<String, String>,
}

impl Planned {
    /// Each stage with its feed, steps and outputs, what it waits for, and the reason for the break before it.
    pub fn explain(&self) -> String {
        self.explanation.clone()
    }

    /// The user's name for each step's transform id. The parts of an expanded transform all have the name of the whole.
    pub fn step_names(&self) -> &BTreeMap<String, String> {
        &self.step_names
    }
}

/// Checks a pipeline and divides it into stages.
pub fn plan(pipeline: &Pipeline) -> Result<Planned, Refusal> {
    let nothing = Components::default();
    let graph = read::read(pipeline.components.as_ref().unwrap_or(&nothing), &pipeline.root_transform_ids)?;
    support::check_requirements(&pipeline.requirements).map_err(Refusal::Pipeline)?;
    let graph = recode::recode(expand::expand(graph)?);
    let schedule = schedule::schedule(&graph, fuse::fuse(&graph))?;
    Ok(Planned {
        plan: describe::describe(&graph, &schedule)?,
        warnings: warnings::warnings(&graph, &schedule),
        explanation: explain::Explanation { graph: &graph, schedule: &schedule }.to_string(),
        step_names: graph.steps.iter().map(|step| (step.id.clone(), step.user_name.clone())).collect(),
    })
}
