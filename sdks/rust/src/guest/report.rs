//! Sends panics and the `log` crate's records to the harness.

use std::io::Write;

use super::bindings::fresnel::sdk::host::{self, Level};
use crate::exec::scope;

struct Logger;

impl log::Log for Logger {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        let level = match record.level() {
            log::Level::Error => Level::Error,
            log::Level::Warn => Level::Warning,
            log::Level::Info => Level::Info,
            log::Level::Debug | log::Level::Trace => Level::Debug,
        };
        host::log(level, &record.args().to_string());
    }

    fn flush(&self) {}
}

pub fn install() {
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(log::LevelFilter::Info);
    }
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(|place| format!(" at {}:{}", place.file(), place.line())).unwrap_or_default();
        let message = panic.payload_as_str().unwrap_or("no message");
        host::aborting(scope::step(), &format!("panicked{place}: {message}"));
    }));
}

/// `print!` keeps an unfinished line to itself, and a guest never exits to release it.
pub fn flush_prints() {
    let _ = std::io::stdout().flush();
}
