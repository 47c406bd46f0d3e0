//! Where a sink's shards go, and which names there are its own.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use fresnel_fnapi::Error;
use fresnel_model::wire;

use super::path::{require_local, resolve};
use crate::batch::Element;

/// The empty file which says that the shards beside it are complete.
pub const MARKER: &str = "_SUCCESS";

const MAX_SHARDS: usize = 10_000;
const MIN_DIGITS: usize = 5;

/// The files `FOLDER/STEM-00000-of-00003SUFFIX`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Output {
    /// Tells this sink from the others of its pipeline.
    pub sink: u64,
    /// Resolved, so that all spellings of one folder are equal.
    pub folder: PathBuf,
    stem: String,
    suffix: String,
    /// How many shards there must be. Without it there is one for each bundle.
    pub shards: Option<usize>,
}

impl Output {
    pub fn new(sink: u64, base: &Path, prefix: &str, suffix: &str, shards: Option<i64>) -> Result<Self, Error> {
        require_local(prefix, "output prefix")?;
        if suffix.contains('/') {
            return Err(Error(format!("the suffix {suffix:?} must not contain a path separator")));
        }
        let shards = shards.map(|shards| match usize::try_from(shards) {
            Ok(shards @ 1..=MAX_SHARDS) => Ok(shards),
            _ => Err(Error(format!("the number of shards must be from 1 to {MAX_SHARDS}, not {shards}"))),
        });
        let (folder, stem) = match prefix.split_at(prefix.rfind('/').map_or(0, |slash| slash + 1)) {
            (_, "" | "." | "..") => (prefix, "part"),
            _ if resolve(&base.join(prefix)).is_dir() => (prefix, "part"),
            folder_and_stem => folder_and_stem,
        };
        let folder = resolve(&base.join(folder));
        Ok(Self { sink, folder, stem: stem.into(), suffix: suffix.into(), shards: shards.transpose()? })
    }

    /// The name of one of `count` shards.
    pub fn shard(&self, index: usize, count: usize) -> String {
        let width = count.to_string().len().max(MIN_DIGITS);
        format!("{}-{index:0width$}-of-{count:0width$}{}", self.stem, self.suffix)
    }

    /// Whether some run of this sink could have given a shard this name.
    pub fn is_shard(&self, name: &OsStr) -> bool {
        let numbers = || {
            let middle = name.to_str()?.strip_prefix(&self.stem)?.strip_suffix(&self.suffix)?;
            middle.strip_prefix('-')?.split_once("-of-")
        };
        let is_number = |text: &str| text.len() >= MIN_DIGITS && text.bytes().all(|byte| byte.is_ascii_digit());
        numbers().is_some_and(|(index, count)| is_number(index) && is_number(count) && index.len() == count.len())
    }

    /// Whether two sinks would delete each other's shards.
    pub fn collides_with(&self, other: &Self) -> bool {
        (&self.folder, &self.stem, &self.suffix) == (&other.folder, &other.stem, &other.suffix)
    }
}

impl std::fmt::Display for Output {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}-*-of-*{}", self.folder.join(&self.stem).display(), self.suffix)
    }
}

impl Element for Output {
    fn encode(&self, out: &mut Vec<u8>) {
        self.sink.encode(out);
        self.folder.encode(out);
        self.stem.encode(out);
        self.suffix.encode(out);
        (self.shards.unwrap_or(0) as u64).encode(out);
    }

    fn decode(input: &mut &[u8]) -> wire::Result<Self> {
        Ok(Self {
            sink: u64::decode(input)?,
            folder: PathBuf::decode(input)?,
            stem: String::decode(input)?,
            suffix: String::decode(input)?,
            shards: Some(wire::length(input)?).filter(|&shards| shards > 0),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Folder;

    #[test]
    fn a_prefix_that_names_a_folder_gains_a_stem() {
        let folder = Folder::with(&["old/file"]);
        for (prefix, shard) in [
            ("words", "words-00001-of-00003.txt"),
            ("new/words", "new/words-00001-of-00003.txt"),
            ("new/", "new/part-00001-of-00003.txt"),
            ("old", "old/part-00001-of-00003.txt"),
            ("new/..", "part-00001-of-00003.txt"),
        ] {
            let output = Output::new(0, folder.path(), prefix, ".txt", None).unwrap();
            assert_eq!(folder.relative(&output.folder.join(output.shard(1, 3))), shard);
        }
    }

    #[test]
    fn only_the_exact_pattern_is_a_shard() {
        let output = Output::new(0, Folder::with(&[]).path(), "a", ".txt", None).unwrap();
        assert_eq!(output.shard(7, 100_000), "a-000007-of-100000.txt");
        for name in ["a-00000-of-00001.txt", "a-000007-of-100000.txt"] {
            assert!(output.is_shard(name.as_ref()), "{name}");
        }
        for name in ["a-1-of-2.txt", "a-b-00000-of-00001.txt", "a-00000-of-00001", "a-00000-of-00001.txt.bak", "a.txt"]
        {
            assert!(!output.is_shard(name.as_ref()), "{name}");
        }
    }
}
