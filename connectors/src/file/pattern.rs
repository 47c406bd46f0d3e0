//! Finding the files that a glob names.
//!
//! The walk is not `glob::glob`, which silently skips names that are not UTF-8, follows `**` round symlink loops, and
//! cannot be asked about files that do not exist yet.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use fresnel_fnapi::Error;
use fresnel_model::wire;

use super::Matched;
use super::path::{cannot, if_present, require_local};
use crate::batch::Element;

/// A glob with `*`, `?`, `[…]` and `**`. As much of its start as exists is taken literally.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pattern {
    base: PathBuf,
    text: String,
}

/// What one component of a pattern stands for.
enum Part<'a> {
    Name(&'a OsStr),
    Wildcard(glob::Pattern),
    AnyFolders,
}

/// Gives the names in a folder.
pub type List<'a> = &'a dyn Fn(&Path) -> Result<Vec<OsString>, Error>;

const SKIP_HIDDEN: glob::MatchOptions =
    glob::MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };

impl Pattern {
    pub fn new(base: &Path, text: &str) -> Result<Self, Error> {
        require_local(text, "pattern")?;
        let pattern = Self { base: base.into(), text: text.into() };
        pattern.parse()?;
        Ok(pattern)
    }

    /// The files that match, in order. There is at least one.
    pub fn files(&self) -> Result<Vec<Matched>, Error> {
        let (mut files, mut folder) = (Vec::new(), None);
        for path in self.candidates(&list)? {
            match if_present(fs::metadata(&path)).map_err(cannot("read", &path))? {
                Some(metadata) if metadata.is_dir() => folder = folder.or(Some(path)),
                Some(metadata) => files.push(Matched::new(path, &metadata)?),
                None if path.is_symlink() => return Err(Error(format!("{} is a broken symlink", path.display()))),
                None => {}
            }
        }
        let Self { base, text } = self;
        match folder {
            _ if !files.is_empty() => Ok(files),
            Some(folder) => Err(Error(format!(
                "the pattern {text:?} matches a folder but no file; to read the files in it, use {:?}",
                folder.join("*")
            ))),
            None if Path::new(text).is_absolute() => Err(Error(format!("no file matches the pattern {text:?}"))),
            None => Err(Error(format!("no file matches the pattern {text:?} in {}", base.display()))),
        }
    }

    /// The paths that match if they exist, in the folders as `list` shows them.
    pub fn candidates(&self, list: List<'_>) -> Result<BTreeSet<PathBuf>, Error> {
        let (root, parts) = self.parse()?;
        let mut found = BTreeSet::new();
        walk(root, &parts, list, &mut found)?;
        Ok(found)
    }

    /// The literal start, and the parts that follow it.
    fn parse(&self) -> Result<(PathBuf, Vec<Part<'_>>), Error> {
        let wildcard = |text: &str| match glob::Pattern::new(text) {
            Ok(glob) => Ok(Part::Wildcard(glob)),
            Err(error) => Err(Error(format!("the pattern {:?} is malformed: {}", self.text, error.msg))),
        };
        let (mut root, mut parts) = (self.base.clone(), Vec::new());
        for name in Path::new(&self.text).iter().filter(|&name| name != ".") {
            match &*name.to_string_lossy() {
                _ if parts.is_empty() && root.join(name).symlink_metadata().is_ok() => root.push(name),
                "**" => parts.push(Part::AnyFolders),
                text if text.contains(['*', '?', '[']) => parts.push(wildcard(text)?),
                _ => parts.push(Part::Name(name)),
            }
        }
        if let Some(Part::AnyFolders) = parts.last() {
            parts.push(wildcard("*")?);
        }
        Ok((root, parts))
    }
}

fn walk(path: PathBuf, parts: &[Part<'_>], list: List<'_>, found: &mut BTreeSet<PathBuf>) -> Result<(), Error> {
    match parts {
        [] => {
            found.insert(path);
            Ok(())
        }
        [Part::Name(name), rest @ ..] => walk(path.join(name), rest, list, found),
        [Part::Wildcard(glob), rest @ ..] => list(&path)?
            .iter()
            .filter(|name| glob.matches_with(&name.to_string_lossy(), SKIP_HIDDEN))
            .try_for_each(|name| walk(path.join(name), rest, list, found)),
        [Part::AnyFolders, rest @ ..] => {
            list(&path)?
                .iter()
                .filter(|name| !name.as_encoded_bytes().starts_with(b"."))
                .map(|name| path.join(name))
                .filter(|child| !child.is_symlink())
                .try_for_each(|child| walk(child, parts, list, found))?;
            walk(path, rest, list, found)
        }
    }
}

/// The names in a folder, of which there are none if it is not a folder.
pub fn list(folder: &Path) -> Result<Vec<OsString>, Error> {
    let names = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
    Ok(if_present(names).map_err(cannot("list", folder))?.unwrap_or_default())
}

impl Element for Pattern {
    fn encode(&self, out: &mut Vec<u8>) {
        self.base.encode(out);
        self.text.encode(out);
    }

    fn decode(input: &mut &[u8]) -> wire::Result<Self> {
        Ok(Self { base: PathBuf::decode(input)?, text: String::decode(input)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Folder;

    fn matches(folder: &Folder, pattern: &str) -> Result<Vec<String>, Error> {
        let files = Pattern::new(folder.path(), pattern)?.files()?;
        Ok(files.iter().map(|file| folder.relative(&file.path)).collect())
    }

    #[test]
    fn wildcards_match_visible_files_and_links_to_them_in_order() {
        let folder = Folder::with(&["b.txt", "a.txt", ".hidden.txt", ".staging/x.txt", "sub.txt/deep/c.txt"]);
        folder.link("link.txt", "a.txt");
        folder.link("sub.txt/loop", "..");
        assert_eq!(matches(&folder, "*.txt").unwrap(), ["a.txt", "b.txt", "link.txt"]);
        assert_eq!(matches(&folder, "./[ab].tx?").unwrap(), ["a.txt", "b.txt"]);
        assert_eq!(matches(&folder, ".h*").unwrap(), [".hidden.txt"]);
        assert_eq!(matches(&folder, "*/deep/c.txt").unwrap(), ["sub.txt/deep/c.txt"]);
        assert_eq!(matches(&folder, "**").unwrap(), ["a.txt", "b.txt", "link.txt", "sub.txt/deep/c.txt"]);
        assert_eq!(matches(&folder, folder.path().join("a*").to_str().unwrap()).unwrap(), ["a.txt"]);
    }

    #[test]
    fn what_exists_is_taken_literally() {
        let folder = Folder::with(&["a[1].txt", "a1.txt", "run[2/x.txt"]);
        assert_eq!(matches(&folder, "a[1].txt").unwrap(), ["a[1].txt"]);
        assert_eq!(matches(&folder, "run[2/*").unwrap(), ["run[2/x.txt"]);
        assert_eq!(Pattern::new(&folder.path().join("run[2"), "*").unwrap().files().unwrap().len(), 1);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_name_need_not_be_utf8() {
        use std::os::unix::ffi::OsStrExt;
        let folder = Folder::with(&[]);
        fs::write(folder.path().join(OsStr::from_bytes(b"caf\xe9.txt")), "").unwrap();
        assert_eq!(matches(&folder, "*.txt").unwrap().len(), 1);
    }

    #[test]
    fn what_cannot_be_read_is_refused_by_name() {
        let folder = Folder::with(&["data/a.txt"]);
        folder.link("broken", "nowhere");
        assert!(std::process::Command::new("mkfifo").arg(folder.path().join("queue")).status().unwrap().success());
        for (pattern, reason) in [
            ("data/*.csv", r#"no file matches the pattern "data/*.csv" in /"#),
            ("data/a.txt/b", "no file matches"),
            ("data", r#""data" matches a folder but no file"#),
            ("data/[", r#""data/[" is malformed"#),
            ("b*", "broken is a broken symlink"),
            ("q*", "queue is a pipe"),
            ("/dev/null", "/dev/null is a device"),
            ("s3://bucket/*", "only local paths"),
            ("", "the pattern is empty"),
        ] {
            let Error(message) = matches(&folder, pattern).unwrap_err();
            assert!(message.contains(reason), "{message}");
        }
    }
}
