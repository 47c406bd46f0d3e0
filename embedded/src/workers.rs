//! How a process's resources are shared among its workers.

use std::io;
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;

use fresnel_fnapi::Environments;
use fresnel_worker::{Config, Shuffle};
use tokio::net::TcpListener;

/// The workers of a [`Cluster`](crate::Cluster), and what they have between them.
pub struct Workers {
    /// How many there are.
    pub count: usize,
    /// How many bundles run at once, in all. Each worker has at least one slot.
    pub slots: usize,
    /// How many bytes of batches are held before they spill, in all.
    pub memory: u64,
    /// Where batches spill.
    pub scratch: PathBuf,
    /// The harnesses that they can start.
    pub environments: Arc<dyn Environments>,
}

impl Workers {
    /// The settings of one worker, with a shuffle port on `ip` if there is one.
    pub(crate) async fn config(&self, index: usize, ip: Option<IpAddr>) -> io::Result<Config> {
        let shuffle = match ip {
            Some(ip) => {
                let listener = TcpListener::bind((ip, 0)).await?;
                Some(Shuffle { address: listener.local_addr()?.to_string(), listener })
            }
            None => None,
        };
        Ok(Config {
            slots: share(self.slots, self.count, index),
            memory: self.memory / self.count as u64,
            scratch: self.scratch.clone(),
            environments: Arc::clone(&self.environments),
            shuffle,
        })
    }
}

fn share(slots: usize, workers: usize, index: usize) -> usize {
    (slots / workers + usize::from(index < slots % workers)).max(1)
}

#[cfg(test)]
mod tests {
    use super::share;

    #[test]
    fn every_slot_is_used_and_every_worker_has_one() {
        assert_eq!([0, 1, 2].map(|index| share(8, 3, index)), [3, 3, 2]);
        assert_eq!([0, 1, 2].map(|index| share(2, 3, index)), [1, 1, 1]);
    }
}
