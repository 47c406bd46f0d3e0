//! The ordered channel from a worker to its runner.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use fresnel_fnapi::{Level, Logger};
use fresnel_proto::fresnel::report::Kind;
use fresnel_proto::fresnel::{Log, Report, log};
use futures_util::{Stream, StreamExt};
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;

/// Logs that outrun the connection by this much are dropped, since all other reports queue behind them.
const QUEUED_LOG_BYTES: usize = 16 << 20;
/// What a queued line costs beyond its text.
const LOG_OVERHEAD: usize = 200;
const LINE_BYTES: usize = 64 << 10;

/// Sends reports about one job, or about none.
#[derive(Clone)]
pub struct Reports {
    job_id: String,
    queue: mpsc::UnboundedSender<Report>,
    log_bytes: Arc<AtomicUsize>,
    dropped_logs: Arc<AtomicU64>,
}

impl Reports {
    /// A channel, and the stream that the runner reads. It ends when every sender is gone.
    pub fn channel() -> (Self, impl Stream<Item = Report> + Send) {
        let (queue, queued) = mpsc::unbounded_channel();
        let reports = Self { job_id: String::new(), queue, log_bytes: Arc::default(), dropped_logs: Arc::default() };
        let log_bytes = reports.log_bytes.clone();
        let stream = UnboundedReceiverStream::new(queued).inspect(move |report| {
            if let Some(Kind::Log(log)) = &report.kind {
                log_bytes.fetch_sub(log.text.len() + LOG_OVERHEAD, Ordering::Relaxed);
            }
        });
        (reports, stream)
    }

    pub fn about(&self, job_id: &str) -> Self {
        Self { job_id: job_id.into(), dropped_logs: Arc::default(), ..self.clone() }
    }

    pub fn send(&self, kind: Kind) {
        if let Kind::Log(log) = &kind {
            self.log_bytes.fetch_add(log.text.len() + LOG_OVERHEAD, Ordering::Relaxed);
        }
        // If the runner is gone, the session hears of it from the command stream.
        let _ = self.queue.send(Report { job_id: self.job_id.clone(), kind: Some(kind) });
    }

    pub fn logger(&self) -> Logger {
        let reports = self.clone();
        Arc::new(move |level, text| {
            if reports.log_bytes.load(Ordering::Relaxed) > QUEUED_LOG_BYTES {
                reports.dropped_logs.fetch_add(1, Ordering::Relaxed);
                return;
            }
            let level = match level {
                Level::Debug => log::Level::Debug,
                Level::Info => log::Level::Info,
                Level::Warning => log::Level::Warning,
                Level::Error => log::Level::Error,
            };
            let cut = text.floor_char_boundary(LINE_BYTES);
            let text = [&text[..cut], if cut < text.len() { "..." } else { "" }].concat();
            reports.send(Kind::Log(Log { level: level.into(), text }));
        })
    }

    /// Says how many log lines were dropped, if any were.
    pub fn admit_dropped_logs(&self) {
        if let dropped @ 1.. = self.dropped_logs.swap(0, Ordering::Relaxed) {
            let text = format!("{dropped} log lines were dropped, because they came faster than they could be sent");
            self.send(Kind::Log(Log { level: log::Level::Warning.into(), text }));
        }
    }
}
