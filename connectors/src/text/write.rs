//! Writing a bundle's elements as lines of a staged file.

use std::sync::Arc;

use fresnel_fnapi::Error;
use fresnel_model::stamp::Stamps;
use fresnel_model::window::WindowCoding;
use fresnel_model::wire;

use crate::file::{StagedFile, Staging};
use crate::{Context, Step, batch};

/// Writes one bundle, and emits its commit record at the end.
pub struct LineWriter {
    staging: Arc<Staging>,
    windows: WindowCoding,
    /// Started by the first line, so that an empty bundle leaves nothing.
    file: Option<StagedFile>,
}

impl LineWriter {
    pub fn new(staging: Arc<Staging>, windows: WindowCoding) -> Self {
        Self { staging, windows, file: None }
    }
}

impl Step for LineWriter {
    fn process(&mut self, mut batch: &[u8], _: &mut dyn Context) -> Result<(), Error> {
        let file = match &mut self.file {
            Some(file) => file,
            None if batch.is_empty() => return Ok(()),
            none => none.insert(self.staging.start_file()?),
        };
        while !batch.is_empty() {
            let stamps = Stamps::read(self.windows, &mut batch)?;
            let line = wire::bytes(&mut batch)?;
            // A value in several windows stands for an element in each.
            for _ in stamps {
                file.write(line)?;
                file.write(b"\n")?;
            }
        }
        Ok(())
    }

    fn finish(&mut self, context: &mut dyn Context) -> Result<(), Error> {
        batch::emit(self.file.take().map(StagedFile::finish).transpose()?, context)
    }
}

#[cfg(test)]
mod tests {
    use fresnel_model::pane::Pane;
    use fresnel_model::time::EventTime;
    use fresnel_model::window::Window;

    use super::*;
    use crate::batch::Element;
    use crate::file::{Commit, Output};
    use crate::testing::{Folder, Recorder, windowed};

    fn writer(folder: &Folder, windows: WindowCoding) -> LineWriter {
        let output = Output::new(0, folder.path(), "a", "", None).unwrap();
        LineWriter::new(Arc::new(Staging::new(output, "job", Arc::default())), windows)
    }

    #[test]
    fn a_value_is_written_once_for_each_of_its_windows() {
        let (folder, mut context, mut batch) = (Folder::with(&[]), Recorder::default(), Vec::new());
        let at = EventTime::from_millis;
        at(5).encode(&mut batch);
        wire::put_count(&mut batch, 2);
        for start in [0, 5] {
            WindowCoding::Interval.encode(Window { start: at(start), end: at(start + 10) }, &mut batch);
        }
        Pane::ONLY.encode(&mut batch);
        wire::put_bytes(&mut batch, b"twice");

        let mut writer = writer(&folder, WindowCoding::Interval);
        writer.process(&batch, &mut context).unwrap();
        writer.finish(&mut context).unwrap();
        let commit = Commit::decode_windowed(&mut &context.output[..]).unwrap();
        assert_eq!((context.count, commit.size), (1, 12));
        assert_eq!(std::fs::read(writer.staging.folder.join(commit.name)).unwrap(), b"twice\ntwice\n");
    }

    #[test]
    fn an_empty_or_unfinished_bundle_leaves_no_file() {
        let (folder, mut context) = (Folder::with(&[]), Recorder::default());
        let mut empty = writer(&folder, WindowCoding::Global);
        empty.process(&[], &mut context).unwrap();
        empty.finish(&mut context).unwrap();
        assert_eq!((context.count, folder.entries().len()), (0, 0));

        writer(&folder, WindowCoding::Global).process(&windowed("line"), &mut context).unwrap();
        assert_eq!(folder.entries(), [".fresnel-job-0"]);
    }
}
