//! The input of one attempt at a bundle.

use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use fresnel_fnapi::{BundleId, DataIn, Error};
use fresnel_model::stamp::Stamp;
use fresnel_model::window::WindowCoding;
use fresnel_model::wire;
use fresnel_storage::Stored;

use super::Work;
use super::state::BundleState;
use crate::group;
use crate::topology::{Feed, Stage};

pub struct Input<'a> {
    stage: &'a Stage,
    work: &'a Work,
    /// A lease's elements as the attempt begins.
    leased: Vec<Bytes>,
    state: &'a BundleState,
    fed: &'a AtomicU64,
}

impl<'a> Input<'a> {
    pub fn new(
        stage: &'a Stage,
        work: &'a Work,
        attempt: BundleId,
        state: &'a BundleState,
        fed: &'a AtomicU64,
    ) -> Self {
        let leased = if let Work::Lease(lease) = work { lease.begin(attempt) } else { Vec::new() };
        Self { stage, work, leased, state, fed }
    }

    /// Delivers the batches of one key group, and tells whether more are wanted.
    fn feed_group(&self, batches: &[Stored], receive: &mut dyn FnMut(&[u8]) -> bool) -> Result<bool, Error> {
        let Stage { feed, arrivals, windowing, relayed_to, .. } = self.stage;
        let load_all = || batches.iter().map(Stored::load).collect::<Result<Vec<_>, _>>();
        match feed {
            Feed::Keyed => Ok(group::feed_keyed(&load_all()?, arrivals, receive)?),
            Feed::Groups => {
                // A token means nothing outside its bundle, so groups that leave the stage as they came stay inline.
                let shelve = |values| self.state.shelve(values);
                let shelve = relayed_to.is_empty().then_some(&shelve as _);
                Ok(group::feed_groups(&load_all()?, arrivals, *windowing, shelve, receive)?)
            }
            _ => {
                for batch in batches {
                    if !receive(&batch.load()?) {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
        }
    }
}

impl DataIn for Input<'_> {
    fn feed(&mut self, receive: &mut dyn FnMut(&[u8]) -> bool) -> Result<(), Error> {
        match self.work {
            Work::Impulse => {
                let mut impulse = Vec::new();
                Stamp::INITIAL.encode(WindowCoding::Global, &mut impulse);
                wire::put_bytes(&mut impulse, &[]);
                receive(&impulse);
            }
            Work::Lease(_) => {
                self.leased.iter().all(|element| receive(element));
            }
            Work::Batches(groups) => {
                for batches in groups {
                    if !self.feed_group(batches, receive)? {
                        break;
                    }
                    self.fed.fetch_add(batches.iter().map(Stored::size).sum(), Ordering::Relaxed);
                }
            }
        }
        Ok(())
    }
}
