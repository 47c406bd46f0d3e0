//! A job's history as a stream, read at the client's own pace.

use futures_util::{Stream, stream};
use tokio::sync::watch;
use tonic::Status;

use crate::Runner;
use crate::ids::JobId;
use crate::job::history::{Cursor, Entry};

/// Which part of a history to stream.
#[derive(Debug, Clone, Copy)]
pub enum Span {
    /// From the beginning until the job ends.
    Whole,
    /// From the beginning until now.
    SoFar,
    /// From the present state until the job ends.
    FromCurrentState,
}

pub fn follow(
    runner: &Runner,
    job: JobId,
    span: Span,
) -> Result<impl Stream<Item = Result<Entry, Status>> + use<>, Status> {
    let (cursor, end) = runner.view_job(&job, |job| match span {
        Span::Whole => (Cursor::default(), None),
        Span::SoFar => (Cursor::default(), Some(job.history().end())),
        Span::FromCurrentState => (job.history().at_current(), None),
    })?;
    let reader = Reader { bell: runner.subscribe(&job), runner: runner.clone(), job, cursor, end };
    Ok(stream::try_unfold(reader, |mut reader| async { Ok(reader.next().await?.map(|entry| (entry, reader))) }))
}

struct Reader {
    runner: Runner,
    job: JobId,
    cursor: Cursor,
    end: Option<Cursor>,
    bell: watch::Receiver<()>,
}

impl Reader {
    async fn next(&mut self) -> Result<Option<Entry>, Status> {
        if self.end.is_some_and(|end| self.cursor.has_reached(end)) {
            return Ok(None);
        }
        loop {
            let (entry, finished) =
                self.runner.view_job(&self.job, |job| (job.history().read(&mut self.cursor), job.is_finished()))?;
            if entry.is_some() || finished {
                return Ok(entry);
            }
            // Whether the bell rings or closes, there is more to read.
            let _ = self.bell.changed().await;
        }
    }
}
