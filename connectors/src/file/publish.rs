//! Replacing the old shards of a folder's sinks with their new ones.
//!
//! [`Plan::new`] does all that can fail for ordinary reasons and leaves old output alone. [`Plan::apply`] only renames
//! and deletes. A retry gets the same commit records, works out from the files how far the last attempt came, and
//! goes on.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use fresnel_fnapi::Error;

use super::output::MARKER;
use super::path::{cannot, if_present};
use super::pattern::list;
use super::reshard::{Boundary, reshard};
use super::{Commit, Staging};

/// Fails now, before the job has done its work, if publishing is bound to.
pub fn check(staging: &Staging) -> Result<(), Error> {
    staging.create()?;
    shard_paths(staging, staging.output.shards.unwrap_or(1)).map(drop)
}

/// Makes the files of each sink's commits its output. The sinks are all those of one folder, whose marker they share.
pub fn publish(sinks: Vec<(&Staging, Vec<Commit>)>, boundary: Boundary) -> Result<(), Error> {
    let Some(folder) = sinks.first().map(|&(staging, _)| &staging.output.folder) else { return Ok(()) };
    let mut plans = Vec::new();
    for (staging, mut commits) in sinks {
        // Every attempt must give a file the same shard, in whatever order the records come.
        commits.sort();
        let staging = staging.claim()?;
        plans.push((Plan::new(&staging, &commits, boundary)?, staging));
    }

    let marker = folder.join(MARKER);
    if remove(&marker)? {
        // A crash must not bring the old marker back beside a mixture of shards.
        sync(folder)?;
    }
    for (plan, staging) in plans {
        plan.apply(&staging)?;
    }
    sync(folder)?;
    File::create(&marker).map(drop).map_err(cannot("create", &marker))
}

struct Plan {
    /// Staged files, each with the shard that it becomes.
    renames: Vec<(PathBuf, PathBuf)>,
    /// The shards of earlier runs that no rename replaces.
    stale: Vec<PathBuf>,
}

impl Plan {
    fn new(staging: &Staging, commits: &[Commit], boundary: Boundary) -> Result<Self, Error> {
        let output = &staging.output;
        let count = output.shards.unwrap_or(commits.len().max(1));
        staging.create()?;
        let shards = shard_paths(staging, count)?;

        let staged = |commit: &Commit| Some(staging.folder.join(&commit.name)).filter(|path| path.exists());
        let sources: Vec<_> = if output.shards.is_none() && !commits.is_empty() {
            commits.iter().map(staged).collect()
        } else if commits.iter().all(|commit| staged(commit).is_some()) {
            reshard(staging, commits, count, boundary)?.iter().map(staged).collect()
        } else {
            // The originals of copied shards are removed only once every copy is in place.
            vec![None; count]
        };

        // A file that is not staged is either published already or lost, and then the sizes do not add up.
        let size =
            |(source, shard): (&Option<PathBuf>, _)| Some(source.as_ref().unwrap_or(shard).metadata().ok()?.len());
        let found: Option<u64> = sources.iter().zip(&shards).map(size).sum();
        if found != Some(commits.iter().map(|commit| commit.size).sum()) {
            return Err(Error(format!(
                "files that the job wrote in {} are missing or changed; all workers must share that folder",
                staging.folder.display()
            )));
        }

        let new: BTreeSet<_> = shards.iter().collect();
        let old = list(&output.folder)?.into_iter().filter(|name| output.is_shard(name));
        let stale = old.map(|name| output.folder.join(name)).filter(|path| !new.contains(path) && !path.is_dir());
        let stale = stale.collect();
        let renames = sources.into_iter().zip(shards).filter_map(|(source, shard)| Some((source?, shard)));
        Ok(Self { renames: renames.collect(), stale })
    }

    fn apply(self, staging: &Staging) -> Result<(), Error> {
        for (source, shard) in &self.renames {
            fs::rename(source, shard).map_err(cannot("publish", shard))?;
        }
        for shard in &self.stale {
            remove(shard)?;
        }
        staging.remove()
    }
}

/// The paths of `count` shards, having checked that files can go there and in the marker's place.
fn shard_paths(staging: &Staging, count: usize) -> Result<Vec<PathBuf>, Error> {
    let output = &staging.output;
    let shards: Vec<_> = (0..count).map(|index| output.folder.join(output.shard(index, count))).collect();
    for path in shards.iter().chain([&output.folder.join(MARKER)]) {
        if if_present(path.symlink_metadata()).map_err(cannot("write", path))?.is_some_and(|found| found.is_dir()) {
            return Err(Error(format!("cannot write {}: a folder is in its place", path.display())));
        }
    }
    Ok(shards)
}

/// Removes a file, and returns whether there was one.
fn remove(path: &Path) -> Result<bool, Error> {
    Ok(if_present(fs::remove_file(path)).map_err(cannot("remove", path))?.is_some())
}

/// Makes a folder's entries durable, on the file systems that offer that.
fn sync(folder: &Path) -> Result<(), Error> {
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => Ok(()),
        result => result.map_err(cannot("sync", folder)),
    }
}

#[cfg(test)]
mod tests;
