//! The splits of one stage that wait for a lease, and how many of them go into the next.
//!
//! Leases are cut by guided self-scheduling: large while much is left, so that there are few bundles, and ever
//! smaller towards the end, so that all slots finish together.

use std::collections::VecDeque;

use fresnel_proto::fresnel::Split;

/// An amount of work, in the source's own unit. It is wide so that no sum of splits overflows.
pub type Weight = u128;

/// Below this, the fixed cost of a bundle starts to show.
const SMALL_LEASE: Weight = 1 << 20;
/// Bounds the work that a retry repeats.
const LARGE_LEASE: Weight = 128 << 20;
const MAX_SPLITS: usize = 1000;
/// Bounds the message, since a split may carry its data with it.
const MAX_ENCODED_BYTES: usize = 64 << 20;

/// The work in `splits`. A split of no size, or of a senseless one, still takes some.
pub fn weight<'a>(splits: impl IntoIterator<Item = &'a Split>) -> Weight {
    splits.into_iter().map(|split| Weight::from((split.size as u64).max(1))).sum()
}

/// Splits in the order in which they were found or given back.
#[derive(Debug, Default)]
pub struct Queue {
    splits: VecDeque<Split>,
    weight: Weight,
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.splits.is_empty()
    }

    pub fn extend(&mut self, splits: Vec<Split>) {
        self.weight += weight(&splits);
        self.splits.extend(splits);
    }

    /// Takes one lease's worth, which is at least one split, for a job with so many `slots` in all and so many `idle`.
    pub fn cut(&mut self, slots: u64, idle: u64) -> Vec<Split> {
        let share = |parts: u64| self.weight.div_ceil(parts.max(1).into());
        // A small lease is wasteful, but less so than leaving a slot with nothing to do.
        let target = share(2 * slots).clamp(SMALL_LEASE.min(share(idle)), LARGE_LEASE);

        let (mut work, mut bytes) = (0, 0);
        let fits = |split: &&Split| {
            work += weight([*split]);
            bytes += split.element.len();
            work <= target && bytes <= MAX_ENCODED_BYTES
        };
        let count = self.splits.iter().take(MAX_SPLITS).take_while(fits).count().max(1).min(self.splits.len());
        let lease: Vec<_> = self.splits.drain(..count).collect();
        self.weight -= weight(&lease);
        lease
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: f64 = (1 << 20) as f64;

    /// How many splits each lease gets, as `slots` idle slots take one each and then come back one at a time.
    fn leases(count: usize, size: f64, slots: u64) -> Vec<usize> {
        let mut queue = Queue::default();
        queue.extend(vec![Split { size, ..Split::default() }; count]);
        let cut = |given| (!queue.is_empty()).then(|| queue.cut(slots, slots.saturating_sub(given)).len());
        (0..).map_while(cut).collect()
    }

    #[test]
    fn leases_shrink_as_the_work_runs_out() {
        assert_eq!(leases(24, MIB, 2), [6, 4, 3, 2, 2, 1, 1, 1, 1, 1, 1, 1]);
    }

    #[test]
    fn no_lease_is_huge_unless_one_split_is() {
        assert_eq!(leases(1000, 64.0 * MIB, 2)[0], 2);
        assert_eq!(leases(2, 1024.0 * MIB, 1), [1, 1]);
    }

    #[test]
    fn ten_thousand_tiny_files_make_few_bundles() {
        assert_eq!(leases(10_000, 100.0, 4), [1000; 10]);
        assert_eq!(leases(10_000, 4096.0, 4).len(), 21);
    }

    #[test]
    fn a_little_work_is_still_spread_over_idle_slots() {
        assert_eq!(leases(8, 100.0, 4), [2, 2, 2, 2]);
    }

    #[test]
    fn splits_with_no_useful_size_are_shared_by_count() {
        for size in [0.0, -1.0, f64::NAN] {
            assert_eq!(leases(8, size, 4), [2, 2, 2, 2]);
        }
        assert_eq!(leases(3, f64::INFINITY, 4), [1, 1, 1]);
    }
}
