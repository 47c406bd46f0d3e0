//! Asking an SDK a question in the middle of a bundle, by running another.

use std::sync::Arc;

use bytes::Bytes;
use fresnel_fnapi::{Bundle, Cell, CellPart, DataOut, Error, Page, State, StateKey};
use fresnel_proto::fn_api::ProcessBundleDescriptor;
use parking_lot::Mutex;

use super::Workshop;
use super::input::Batches;

/// The channels of a stage that has one output and nothing else.
#[derive(Default)]
struct Answers(Mutex<Vec<u8>>);

fn unexpected<T>() -> Result<T, Error> {
    Err(Error("a window function has no state or timers".into()))
}

impl DataOut for Answers {
    fn write(&self, _: &str, batch: &[u8]) -> Result<(), Error> {
        self.0.lock().extend_from_slice(batch);
        Ok(())
    }

    fn write_timers(&self, _: &str, _: &[u8]) -> Result<(), Error> {
        unexpected()
    }
}

impl State for Answers {
    fn read(&self, _: StateKey<'_>, _: &[u8]) -> Result<Page, Error> {
        unexpected()
    }

    fn append(&self, _: Cell<'_>, _: CellPart<'_>, _: Bytes) -> Result<(), Error> {
        unexpected()
    }

    fn clear(&self, _: Cell<'_>, _: CellPart<'_>) -> Result<(), Error> {
        unexpected()
    }
}

impl Workshop {
    pub(super) fn consult(
        &self,
        stage: &ProcessBundleDescriptor,
        environment: &str,
        questions: Bytes,
    ) -> Result<Vec<u8>, Error> {
        let harness =
            self.harnesses.get(environment).ok_or_else(|| Error("the window function has no harness".into()))?;
        let answers = Arc::<Answers>::default();
        let (input, output, state) = (&mut Batches(&[questions]), answers.clone(), answers.clone());
        let asked =
            harness.process(Bundle { id: self.new_id(), stage, diagnose: false, input, timers: &[], output, state });
        asked.map_err(|error| Error(format!("cannot merge windows: {}", error.cause)))?;
        Ok(std::mem::take(&mut answers.0.lock()))
    }
}
