//! What the tests drive: built files, a folder to work in, processes, and a cluster of them.

pub mod built;
mod cluster;
mod folder;
mod process;

use std::thread::sleep;
use std::time::{Duration, Instant};

pub use self::cluster::Cluster;
pub use self::folder::Folder;
pub use self::process::{Outcome, Process};

/// Only a hang should take this long, however busy the machine.
const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until there is a value.
#[track_caller]
pub fn wait_for<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    poll(PATIENCE, probe).unwrap_or_else(|| panic!("gave up waiting for {what}"))
}

fn poll<T>(patience: Duration, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + patience;
    while Instant::now() < deadline {
        if let Some(value) = probe() {
            return Some(value);
        }
        sleep(Duration::from_millis(5));
    }
    None
}

/// Compares text with a pattern in which `…` stands for anything.
#[track_caller]
pub fn assert_like(text: &str, pattern: &str) {
    fn is_like(text: &str, pattern: &str) -> bool {
        let Some((start, pattern)) = pattern.split_once('…') else { return text == pattern };
        text.strip_prefix(start)
            .is_some_and(|text| (0..=text.len()).filter_map(|at| text.get(at..)).any(|rest| is_like(rest, pattern)))
    }
    assert!(is_like(text, pattern), "expected:\n{pattern}\nfound:\n{text}");
}

/// Compares lines in any order, and shows the first difference instead of them all.
#[track_caller]
pub fn assert_lines(found: &[String], expected: &[impl AsRef<str>]) {
    let mut found: Vec<_> = found.iter().map(String::as_str).collect();
    let mut expected: Vec<_> = expected.iter().map(AsRef::as_ref).collect();
    found.sort_unstable();
    expected.sort_unstable();
    let same = found.iter().zip(&expected).take_while(|(a, b)| a == b).count();
    let [found_next, expected_next] = [&found, &expected].map(|lines| &lines[same..lines.len().min(same + 20)]);
    assert_eq!(found_next, expected_next, "after {same} equal lines, of {} and {}", found.len(), expected.len());
}
