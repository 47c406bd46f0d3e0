//! Turns what a guest prints into log lines.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use fresnel_fnapi::{Level, Logger};
use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

/// A line that grows past this is sent on unfinished.
const LINE_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub struct Console {
    logger: Logger,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    line: Vec<u8>,
    muted: bool,
}

impl Console {
    pub fn new(logger: Logger) -> Self {
        Self { logger, state: Arc::default() }
    }

    pub fn mute(&self, muted: bool) {
        self.state.lock().muted = muted;
    }

    pub fn log(&self, level: Level, message: &str) {
        if !self.state.lock().muted {
            (self.logger)(level, message);
        }
    }

    fn print(&self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let mut state = self.state.lock();
            state.line.extend_from_slice(piece);
            if piece.ends_with(b"\n") || state.line.len() > LINE_BYTES {
                drop(state);
                self.flush();
            }
        }
    }

    /// Sends on the line so far.
    pub fn flush(&self) {
        let line = std::mem::take(&mut self.state.lock().line);
        if !line.is_empty() {
            self.log(Level::Info, String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']));
        }
    }
}

impl IsTerminal for Console {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Console {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }

    /// The default hands writes to a task, which would lose the last words before a trap.
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

impl OutputStream for Console {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.print(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(LINE_BYTES)
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Console {
    async fn ready(&mut self) {}
}

impl AsyncWrite for Console {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.print(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
