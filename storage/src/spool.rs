//! Holds batches in memory up to a budget, and on disk past it.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use bytes::Bytes;
use parking_lot::Mutex;

/// A file's space comes back only when its last batch is dropped, so no file grows without end.
const FILE_BYTES: u64 = 256 << 20;

/// A memory budget with a folder to overflow into. Its files have no names, so even a crash leaves none behind.
#[derive(Debug)]
pub struct Spool {
    free: Arc<AtomicU64>,
    folder: PathBuf,
    /// The file being filled, and its length.
    tail: Mutex<(Weak<File>, u64)>,
}

/// A batch in a [`Spool`]. Clones share it, and dropping the last one frees its memory or disk.
#[derive(Debug, Clone)]
pub struct Stored(Arc<Place>);

#[derive(Debug)]
enum Place {
    Memory { data: Bytes, free: Arc<AtomicU64> },
    Disk { file: Arc<File>, offset: u64, len: usize },
}

impl Spool {
    /// A spool that keeps up to `budget` bytes in memory.
    pub fn new(budget: u64, folder: PathBuf) -> Self {
        Self { free: Arc::new(budget.into()), folder, tail: Mutex::default() }
    }

    /// Takes a batch. This blocks on the disk once the budget is spent.
    pub fn store(&self, data: Bytes) -> io::Result<Stored> {
        let reserve = |free: u64| free.checked_sub(data.len() as u64);
        let place = match self.free.fetch_update(Ordering::Relaxed, Ordering::Relaxed, reserve) {
            Ok(_) => Place::Memory { data, free: self.free.clone() },
            Err(_) => self.spill(&data).map_err(|error| {
                io::Error::new(error.kind(), format!("cannot spill to {}: {error}", self.folder.display()))
            })?,
        };
        Ok(Stored(Arc::new(place)))
    }

    fn spill(&self, data: &[u8]) -> io::Result<Place> {
        let mut tail = self.tail.lock();
        let (file, offset) = match tail.0.upgrade() {
            Some(file) if tail.1 < FILE_BYTES => (file, tail.1),
            _ => (Arc::new(tempfile::tempfile_in(&self.folder)?), 0),
        };
        *tail = (Arc::downgrade(&file), offset + data.len() as u64);
        drop(tail);
        file.write_all_at(data, offset)?;
        Ok(Place::Disk { file, offset, len: data.len() })
    }
}

impl Stored {
    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        match &*self.0 {
            Place::Memory { data, .. } => data.len() as u64,
            Place::Disk { len, .. } => *len as u64,
        }
    }

    /// Its contents.
    pub fn load(&self) -> io::Result<Bytes> {
        match &*self.0 {
            Place::Memory { data, .. } => Ok(data.clone()),
            Place::Disk { file, offset, len } => {
                let mut data = vec![0; *len];
                file.read_exact_at(&mut data, *offset)
                    .map_err(|error| io::Error::new(error.kind(), format!("cannot read spilled data: {error}")))?;
                Ok(data.into())
            }
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        if let Self::Memory { data, free } = self {
            free.fetch_add(data.len() as u64, Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_past_the_budget_come_back_from_disk() {
        let folder = tempfile::tempdir().unwrap();
        let spool = Spool::new(4, folder.path().into());
        let stored = ["abc", "defg", "hi"].map(|text| spool.store(text.into()).unwrap());
        assert_eq!(stored.each_ref().map(|batch| matches!(*batch.0, Place::Disk { .. })), [false, true, true]);
        assert_eq!(stored.each_ref().map(|batch| batch.load().unwrap()), ["abc", "defg", "hi"]);
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }

    #[test]
    fn dropping_a_batch_returns_its_memory() {
        let spool = Spool::new(4, "/no/such/folder".into());
        let first = spool.store("abcd".into()).unwrap();
        let refusal = spool.store("e".into()).unwrap_err();
        assert!(refusal.to_string().starts_with("cannot spill to /no/such/folder"));
        drop(first);
        assert_eq!(spool.store("efgh".into()).unwrap().load().unwrap(), "efgh");
    }
}
