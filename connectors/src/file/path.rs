//! Paths: where they lead, how they travel, and how errors name them.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use fresnel_fnapi::Error;
use fresnel_model::wire;

use crate::batch::Element;

/// As bytes, since a file's name need not be UTF-8.
impl Element for PathBuf {
    fn encode(&self, out: &mut Vec<u8>) {
        wire::put_bytes(out, self.as_os_str().as_bytes());
    }

    fn decode(input: &mut &[u8]) -> wire::Result<Self> {
        Ok(OsStr::from_bytes(wire::bytes(input)?).into())
    }
}

/// Where an absolute path leads, through symlinks and `..`, once the folders that it lacks are created.
pub fn resolve(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut resolved, component| {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
        }
        resolved.canonicalize().unwrap_or(resolved)
    })
}

/// Refuses what a user cannot have meant as a local path.
pub fn require_local(text: &str, what: &str) -> Result<(), Error> {
    match text.split_once("://") {
        _ if text.is_empty() => Err(Error(format!("the {what} is empty"))),
        Some((scheme, _)) if scheme.chars().all(char::is_alphanumeric) => {
            Err(Error(format!("the {what} {text:?} is a URL, but only local paths are supported")))
        }
        _ => Ok(()),
    }
}

/// Turns "there is nothing at this path" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

/// Words an I/O error as "cannot `verb` `path`".
pub fn cannot(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| Error(format!("cannot {verb} {}: {error}", path.display()))
}
