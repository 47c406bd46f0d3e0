//! Finding an output that would destroy an input, or become one when the job is run again.

use std::ffi::OsString;
use std::fs;
use std::iter::successors;
use std::path::{Path, PathBuf};

use fresnel_fnapi::Error;

use super::output::MARKER;
use super::path::resolve;
use super::pattern::list;
use super::{Output, Pattern};

/// As many symlinks as Linux follows.
const MAX_LINKS: usize = 40;

/// Where the number of shards is open, this many stand for all. A rerun meets the rest as existing files.
const SAMPLED_COUNTS: usize = 100;

/// A file that `output` writes or deletes and that `pattern` matches, now or after a run.
pub fn overlap(pattern: &Pattern, output: &Output) -> Result<Option<PathBuf>, Error> {
    let after_a_run = |folder: &Path| Ok([list(folder)?, added_to(folder, output)].concat());
    let candidates = pattern.candidates(&after_a_run)?;
    Ok(candidates.into_iter().find(|path| links(path).any(|path| owns(output, &path))))
}

/// The names that a run adds to a folder.
fn added_to(folder: &Path, output: &Output) -> Vec<OsString> {
    let Ok(below) = output.folder.strip_prefix(resolve(folder)) else { return Vec::new() };
    if let Some(child) = below.iter().next() {
        return vec![child.into()];
    }
    let shards: Vec<_> = match output.shards {
        Some(count) => (0..count).map(|index| output.shard(index, count)).collect(),
        None => (1..=SAMPLED_COUNTS).flat_map(|count| [0, count - 1].map(|index| output.shard(index, count))).collect(),
    };
    shards.into_iter().chain([MARKER.into()]).map(OsString::from).collect()
}

/// A path and each that it leads on to, since replacing any of them changes what is read.
fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    successors(Some(path.to_owned()), |link| Some(link.parent()?.join(fs::read_link(link).ok()?))).take(MAX_LINKS)
}

fn owns(output: &Output, path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == MARKER || output.is_shard(name))
        && path.parent().is_some_and(|folder| resolve(folder) == output.folder)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Folder;

    fn overlaps(folder: &Folder, pattern: &str, prefix: &str) -> bool {
        let output = Output::new(0, folder.path(), prefix, ".txt", None).unwrap();
        overlap(&Pattern::new(folder.path(), pattern).unwrap(), &output).unwrap().is_some()
    }

    #[test]
    fn an_input_that_would_be_deleted_is_found_by_any_route() {
        let folder = Folder::with(&["out/a-00500-of-00777.txt", "in/plain.txt"]);
        folder.link("alias", "out");
        folder.link("in/link.csv", "../alias/a-00500-of-00777.txt");
        folder.link("out/a-00600-of-00777.txt", "../in/plain.txt");
        for pattern in ["out/*500*", "alias/*500*", "in/../out/*500*", "in/*.csv", "out/*600*"] {
            assert!(overlaps(&folder, pattern, "out/a"), "{pattern}");
            assert!(overlaps(&folder, pattern, "in/../alias/a"), "{pattern}");
            assert!(!overlaps(&folder, pattern, "out/b"), "{pattern}");
        }
    }

    #[test]
    fn a_pattern_that_a_rerun_would_feed_with_output_is_found() {
        let folder = Folder::with(&["data/a.txt"]);
        folder.link("alias", "data");
        assert!(overlaps(&folder, "data/*.txt", "alias/counts"));
        assert!(overlaps(&folder, "data/_*", "data/counts"));
        assert!(overlaps(&folder, "alias/**/*.txt", "data/new/deeper/counts"));
        assert!(overlaps(&folder, "*/*.txt", "new/counts"));

        assert!(!overlaps(&folder, "data/a*", "data/counts"));
        assert!(!overlaps(&folder, "data/*", "data/new/counts"));
        assert!(!overlaps(&folder, "**/*.txt", ".hidden/counts"));
    }
}
