//! Copying the files that bundles wrote into a given number of even shards.

use fresnel_fnapi::Error;

use super::{Commit, Input, Matched, Staging};

/// Finds the first offset, from the given one on, at which a record starts or the file ends.
pub type Boundary = fn(&Input, u64) -> Result<u64, Error>;

/// Stages `count` files that hold the records of `commits`, which stay as they are.
pub fn reshard(staging: &Staging, commits: &[Commit], count: usize, boundary: Boundary) -> Result<Vec<Commit>, Error> {
    let mut left: u64 = commits.iter().map(|commit| commit.size).sum();
    let mut files = commits.iter().map(|commit| Matched { path: staging.folder.join(&commit.name), size: commit.size });
    let mut unfinished = None;
    let mut shards = Vec::with_capacity(count);
    for shards_left in (1..=count as u64).rev() {
        // Each shard takes its share of what is left, so a long record does not starve the next one.
        let goal = left - left.div_ceil(shards_left);
        let mut shard = staging.start_file()?;
        while left > goal {
            let (input, start) = match unfinished.take() {
                Some(unfinished) => unfinished,
                None => match files.next() {
                    Some(file) => (file.open()?, 0),
                    None => break,
                },
            };
            let end = boundary(&input, input.size().min(start + (left - goal)))?;
            shard.copy(&input, start..end)?;
            left -= end - start;
            unfinished = (end < input.size()).then_some((input, end));
        }
        shards.push(shard.finish()?);
    }
    Ok(shards)
}
