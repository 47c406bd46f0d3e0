//! The way to stdout and stderr.
//!
//! Names, logs and errors come from jobs, which must not be able to drive the reader's terminal. Everything is
//! escaped here, so that no caller needs to know where its text came from.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::exit::Stop;

/// Prints a result. When the reader has gone, as after `| head`, the command stops quietly.
pub fn out(text: impl AsRef<str>) -> Result<()> {
    match write_line(io::stdout().lock(), text.as_ref()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(Stop::Finished.into()),
        written => written.context("cannot write to stdout"),
    }
}

/// Prints a result as one line of JSON.
pub fn json(value: &impl Serialize) -> Result<()> {
    out(serde_json::to_string(value)?)
}

/// Prints news. A job does not stop for want of a listener.
pub fn err(text: impl AsRef<str>) {
    _ = write_line(io::stderr().lock(), text.as_ref());
}

/// Whether stderr can show colours and redraw lines.
pub fn is_terminal() -> bool {
    io::stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb")
}

/// Sends the runner's and workers' logs to stderr.
pub fn show_logs() {
    tracing_subscriber::fmt().with_target(false).with_writer(|| LogWriter).init();
}

/// Receives one whole event in each write.
struct LogWriter;

impl Write for LogWriter {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        err(String::from_utf8_lossy(event));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_line(mut stream: impl Write, text: &str) -> io::Result<()> {
    let line = format!("{}\n", escape(text.strip_suffix('\n').unwrap_or(text)));
    stream.write_all(line.as_bytes())
}

/// Spells out control characters other than newline and tab. The spelling is JSON's, so JSON keeps its meaning.
pub fn escape(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() && c != '\n' && c != '\t';
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) {
            escaped.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_newline_and_tab_survive_among_control_characters() {
        assert_eq!(escape("né\t1\n\x1b[2J\r\u{9b}"), "né\t1\n\\u001b[2J\\u000d\\u009b");
    }

    #[test]
    fn escaped_json_means_the_same() {
        let text = "\x1b \x7f \\\u{9b}";
        let json = serde_json::to_string(text).unwrap();
        assert_eq!(serde_json::from_str::<String>(&escape(&json)).unwrap(), text);
    }
}
