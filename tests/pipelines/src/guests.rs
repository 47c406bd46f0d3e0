//! Guests that talk, crash, hang or look for the machine around them.

use std::hint::black_box;
use std::time::{Duration, SystemTime};

use fresnel::prelude::*;

use crate::report::Report;

pub fn prints(p: &Pipeline, _: &mut Report) {
    println!("building the graph");
    p.impulse().for_each(|_| {
        println!("to stdout");
        eprintln!("to stderr");
        log::info!("for information");
        log::warn!("take care");
        log::error!("that went badly");
        println!("\x1b[2Jwiped\x07");
        print!("no newline");
    });
}

/// Puts a step between two that are fused with it and blameless.
fn culprit(p: &Pipeline, report: &mut Report, function: fn(i64) -> i64) {
    report.show("never", &p.create([6i64]).map(|n| n + 1).map(function).named("Culprit"));
}

pub fn panics(p: &Pipeline, report: &mut Report) {
    culprit(p, report, |n| panic!("{n} is \x1b[31munlucky"));
}

pub fn traps(p: &Pipeline, report: &mut Report) {
    culprit(p, report, |_| {
        #[cfg(target_arch = "wasm32")]
        std::arch::wasm32::unreachable();
        #[cfg(not(target_arch = "wasm32"))]
        std::process::abort();
    });
}

pub fn recurses(p: &Pipeline, report: &mut Report) {
    #[inline(never)]
    fn descend(depth: i64) -> i64 {
        if depth == 0 { 0 } else { black_box(descend(depth + 1)) }
    }
    culprit(p, report, descend);
}

pub fn hoards(p: &Pipeline, report: &mut Report) {
    culprit(p, report, |_| {
        loop {
            black_box(vec![1u8; 1 << 20].leak());
        }
    });
}

/// Writes enough for a staged file to exist, says so, and then never returns.
fn hang(p: &Pipeline, forever: fn()) {
    let lines = p.impulse().flat_map(move |_, out| {
        (0..20_000).for_each(|n| out.emit(format!("{n:040}")));
        println!("hanging");
        forever();
    });
    lines.named("Hang").write(text::lines("out/report"));
}

pub fn spins(p: &Pipeline, _: &mut Report) {
    hang(p, || {
        loop {
            std::hint::spin_loop();
        }
    });
}

pub fn sleeps(p: &Pipeline, _: &mut Report) {
    hang(p, || std::thread::sleep(Duration::from_secs(24 * 60 * 60)));
}

pub fn unrepeatable(p: &Pipeline, report: &mut Report) {
    report.show("never", &p.create([1i64]).map(|n| n).named(&format!("{:?}", SystemTime::now())));
}

/// Its test puts `note.txt` in the current folder, and that file's full path in the input.
pub fn looks_around(p: &Pipeline, report: &mut Report) {
    let path = p.read(text::lines("input.txt"));
    report.show("reads by full path", &path.map(|path| std::fs::read(path).is_ok()));
    report.show("reads by name", &path.map(|_| std::fs::read("note.txt").is_ok()));
    report.show("writes", &path.map(|_| std::fs::write("new.txt", "").is_ok()));
    report.show("variables", &path.map(|_| std::env::vars_os().count()));
}
