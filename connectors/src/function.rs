//! From a function in a graph to the code that a harness runs.

use std::sync::Arc;

use fresnel_fnapi::Error;
use fresnel_model::transform::ParDoPart;
use fresnel_model::window::WindowCoding;
use fresnel_proto::pipeline::FunctionSpec;

use crate::batch::{self, Element};
use crate::file::{self, Commit, Litter, Matched, Piece, SizedPiece, Staging};
use crate::role::{Role, commits_tag};
use crate::{Context, Source, Step, text};

/// The connectors of one job on one worker.
pub struct Connectors {
    job_id: String,
    litter: Arc<Litter>,
}

/// What a harness runs for a connector's function.
pub enum Function {
    /// Makes a step for each attempt at a bundle.
    Step(Arc<dyn Fn() -> Box<dyn Step> + Send + Sync>),
    /// Reads sized restrictions, for [`ParDoPart::ProcessSized`].
    Source(Arc<dyn Source>),
}

impl Connectors {
    /// The connectors of a job, whose id is safe to use in a file name.
    pub fn new(job_id: &str) -> Self {
        Self { job_id: job_id.into(), litter: Arc::default() }
    }

    /// One part of a function whose input has these `windows`, or `None` if the function is not a connector's.
    pub fn function(
        &self,
        spec: &FunctionSpec,
        part: ParDoPart,
        windows: WindowCoding,
    ) -> Result<Option<Function>, Error> {
        let Some(role) = Role::from_proto(spec)? else { return Ok(None) };
        let staging = |output| Staging::new(output, &self.job_id, self.litter.clone());
        Ok(Some(match (role, part) {
            (Role::MatchFiles(pattern), ParDoPart::Whole) => {
                for_each(move |_: Impulse, context| batch::emit(pattern.files()?, context))
            }
            (Role::ReadLines, ParDoPart::Pair) => {
                for_each(|file: Matched, context| batch::emit([Piece::whole(file)], context))
            }
            (Role::ReadLines, ParDoPart::SplitAndSize) => {
                for_each(|piece: Piece, context| batch::emit(piece.divide().map(SizedPiece), context))
            }
            (Role::ReadLines, ParDoPart::ProcessSized) => Function::Source(Arc::new(text::LineSource::default())),
            (Role::CheckOutput(output), ParDoPart::Whole) => {
                let staging = staging(output);
                for_each(move |_: Impulse, _| file::check(&staging))
            }
            (Role::WriteLines(output), ParDoPart::Whole) => {
                let staging = Arc::new(staging(output));
                Function::Step(Arc::new(move || Box::new(text::LineWriter::new(staging.clone(), windows))))
            }
            (Role::PublishLines(outputs), ParDoPart::Whole) => {
                let stagings: Vec<_> = outputs.into_iter().map(staging).collect();
                for_each(move |_: Impulse, context| {
                    let mut sinks = Vec::new();
                    for staging in &stagings {
                        let records = context.side_input(&commits_tag(&staging.output))?;
                        sinks.push((staging, batch::decode_all(&records, Commit::decode)?));
                    }
                    file::publish(sinks, text::line_start)
                })
            }
            _ => return Err(Error(format!("the function {:?} cannot run as {part:?}", spec.urn))),
        }))
    }

    /// Removes temporary files. Called when the job has ended, however it ended, and no bundle runs here.
    pub fn close(&self) {
        self.litter.sweep();
    }
}

/// An impulse is an empty byte string, which is also the encoding of empty text.
type Impulse = String;

/// A function that keeps nothing from one element to the next.
fn for_each<T: Element>(body: impl Fn(T, &mut dyn Context) -> Result<(), Error> + Send + Sync + 'static) -> Function {
    let step = Stateless(Arc::new(move |mut batch: &[u8], context: &mut dyn Context| {
        while !batch.is_empty() {
            body(T::decode_windowed(&mut batch)?, context)?;
        }
        Ok(())
    }));
    Function::Step(Arc::new(move || Box::new(step.clone())))
}

type Process = dyn Fn(&[u8], &mut dyn Context) -> Result<(), Error> + Send + Sync;

#[derive(Clone)]
struct Stateless(Arc<Process>);

impl Step for Stateless {
    fn process(&mut self, batch: &[u8], context: &mut dyn Context) -> Result<(), Error> {
        self.0(batch, context)
    }
}
