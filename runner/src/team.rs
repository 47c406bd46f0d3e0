//! Which workers a job runs on, and which of them owns each key group.

use std::fmt;

use crate::host::Host;
use crate::ids::{Seat, WorkerId};

/// How many key groups a job has.
const KEY_GROUPS: u64 = 128;

/// A member of the cluster.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Worker {
    pub id: WorkerId,
    /// Where other workers reach it. Empty if they cannot.
    pub address: String,
    pub host: Host,
    /// How many bundles it runs at once: at least one.
    pub slots: u32,
}

impl fmt::Display for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.address.as_str() {
            "" => write!(f, "worker {}", self.id.0),
            address => write!(f, "worker {} at {address}", self.id.0),
        }
    }
}

/// The workers of one job, each in its seat.
#[derive(Debug, Clone, Default)]
pub struct Team(Vec<Worker>);

impl Team {
    /// All of `joined` that can reach each other or, failing that, the largest of those that work alone.
    pub fn choose(joined: &[Worker]) -> Option<Self> {
        let peers: Vec<_> = joined.iter().filter(|worker| !worker.address.is_empty()).cloned().collect();
        if peers.is_empty() {
            joined.iter().max_by_key(|worker| worker.slots).map(|worker| Self(vec![worker.clone()]))
        } else {
            Some(Self(peers))
        }
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn slots(&self) -> u64 {
        self.0.iter().map(|worker| u64::from(worker.slots)).sum()
    }

    pub fn seats(&self) -> impl Iterator<Item = Seat> + use<> {
        (0..self.size()).map(Seat)
    }

    pub fn seat_of(&self, worker: WorkerId) -> Option<Seat> {
        self.0.iter().position(|member| member.id == worker).map(Seat)
    }

    pub fn worker(&self, seat: Seat) -> &Worker {
        &self.0[seat.0]
    }

    pub fn addresses(&self) -> Vec<String> {
        self.0.iter().map(|worker| worker.address.clone()).collect()
    }

    /// The seat that owns each key group. A worker gets one run of groups, in proportion to its slots.
    pub fn key_group_owners(&self) -> Vec<u32> {
        let (all_slots, mut slots_so_far, mut owners) = (self.slots(), 0, Vec::new());
        for (seat, worker) in (0..).zip(&self.0) {
            slots_so_far += u64::from(worker.slots);
            owners.resize((KEY_GROUPS * slots_so_far / all_slots) as usize, seat);
        }
        owners
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(joined: &[(&str, u32)]) -> Team {
        let worker = |(id, &(address, slots)): (u64, &(&str, u32))| Worker {
            id: WorkerId(id),
            address: address.into(),
            host: Host::Own,
            slots,
        };
        Team::choose(&(0..).zip(joined).map(worker).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn key_groups_follow_slots() {
        let owners = choose(&[("a:1", 1), ("b:1", 4), ("c:1", 2)]).key_group_owners();
        let owned = |seat| owners.iter().filter(|&&owner| owner == seat).count();
        assert_eq!([0, 1, 2].map(owned), [18, 73, 37]);
    }

    #[test]
    fn a_worker_with_no_address_only_works_alone() {
        assert_eq!(choose(&[("", 8), ("a:1", 1), ("b:1", 1)]).addresses(), ["a:1", "b:1"]);
        assert_eq!(choose(&[("", 8), ("", 2)]).slots(), 8);
    }
}
