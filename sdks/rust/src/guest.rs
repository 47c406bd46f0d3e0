//! A module's exports: its graph, and the stage that one instance runs.

pub mod heap;
mod report;

use std::cell::RefCell;
use std::marker::PhantomData;

use fresnel_proto::prost::Message;

pub use self::bindings::exports::fresnel::sdk::stage::Refusal;
use self::bindings::exports::fresnel::sdk::stage::{self, Count, Failure, Plan};
use crate::exec::{Moment, Stage, scope};
use crate::{Pipeline, Result};

#[allow(unsafe_code, missing_docs, reason = "generated")]
pub mod bindings {
    wit_bindgen::generate!({ path: "../../proto/wit", world: "pipeline", pub_export_macro: true });
}

/// A function marked `#[fresnel::pipeline]`.
pub trait Program {
    /// Parses the arguments, the first of which is the program's name, and calls the function.
    fn build(pipeline: &Pipeline, args: &[String]) -> std::result::Result<(), Refusal>;
}

/// Makes a [`Program`] the module's own.
#[doc(hidden)]
#[macro_export]
macro_rules! export_program {
    ($program:ty) => {
        const _: fn(&$crate::Pipeline, &[String]) -> ::core::result::Result<(), $crate::internal::Refusal> =
            <$program as $crate::internal::Program>::build;

        #[cfg(target_family = "wasm")]
        const _: () = {
            #[global_allocator]
            static HEAP: $crate::internal::heap::Heap = $crate::internal::heap::Heap;

            type Exports = $crate::internal::Exports<$program>;
    $crate::internal::bindings::export!(Exports with_types_in $crate::internal::bindings);
        };
    };
}

/// The arguments of a pipeline function that takes none.
#[derive(clap::Parser)]
#[command(about = None, long_about = None)]
pub struct NoArgs {}

/// Parses a pipeline function's arguments.
pub fn parse_args<A: clap::Parser>(args: &[String]) -> std::result::Result<A, Refusal> {
    A::try_parse_from(args).map_err(|error| match error.use_stderr() {
        true => Refusal::Invalid(error.to_string()),
        false => Refusal::Help(error.to_string()),
    })
}

/// What a pipeline function may return.
pub trait Outcome {
    /// An error is taken to be about the arguments.
    fn into_refusal(self) -> std::result::Result<(), Refusal>;
}

impl Outcome for () {
    fn into_refusal(self) -> std::result::Result<(), Refusal> {
        Ok(())
    }
}

impl<E: std::fmt::Display> Outcome for std::result::Result<(), E> {
    fn into_refusal(self) -> std::result::Result<(), Refusal> {
        self.map_err(|error| Refusal::Invalid(format!("error: {error:#}")))
    }
}

thread_local! {
    static PIPELINE: RefCell<Option<Pipeline>> = const { RefCell::new(None) };
    static STAGE: RefCell<Option<Stage>> = const { RefCell::new(None) };
}

fn outcome(result: Result) -> std::result::Result<(), Failure> {
    result.unwrap_or_else(|error| scope::fail(&*error));
    scope::outcome()
}

fn with_stage(call: impl FnOnce(&Stage) -> Result) -> std::result::Result<(), Failure> {
    outcome(STAGE.with_borrow(|stage| call(stage.as_ref().ok_or("no stage is open")?)))
}

/// Implements the world for a program.
pub struct Exports<P>(PhantomData<P>);

impl<P: Program> stage::Guest for Exports<P> {
    fn construct(program: String, args: Vec<String>) -> std::result::Result<Vec<u8>, Refusal> {
        report::install();
        let pipeline = Pipeline::new();
        P::build(&pipeline, &args)?;
        let graph = pipeline.graph().to_proto(&program).encode_to_vec();
        PIPELINE.set(Some(pipeline));
        Ok(graph)
    }

    fn open(plan: Plan) -> std::result::Result<(), Failure> {
        let stage =
            PIPELINE.take().ok_or("no graph is built".into()).and_then(|built| Stage::new(&built.graph(), &plan));
        outcome(stage.map(|stage| STAGE.set(Some(stage))))?;
        with_stage(|stage| stage.mark_all(Moment::Setup))
    }

    fn start_bundle() -> std::result::Result<(), Failure> {
        with_stage(|stage| stage.mark_all(Moment::StartBundle))
    }

    fn process(entry: u32, batch: Vec<u8>) -> std::result::Result<(), Failure> {
        with_stage(|stage| stage.process(entry, &batch))
    }

    fn finish_bundle(step: u32) -> std::result::Result<(), Failure> {
        report::flush_prints();
        with_stage(|stage| stage.mark(step, Moment::FinishBundle))
    }

    fn take_counts() -> Vec<Count> {
        STAGE.with_borrow(|stage| stage.as_ref().map(Stage::take_counts).unwrap_or_default())
    }

    fn close() -> std::result::Result<(), Failure> {
        let closed = with_stage(|stage| stage.mark_all(Moment::Teardown));
        report::flush_prints();
        closed
    }
}
