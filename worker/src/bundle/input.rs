//! The input of one attempt at a bundle.

use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use fresnel_fnapi::{BundleId, DataIn, Error};
use fresnel_model::stamp::Stamp;
use fresnel_model::window::WindowCoding;
use fresnel_model::wire;
use fresnel_storage::Stored;

use super::output::Outbox;
use super::state::BundleState;
use super::{Work, Workshop};
use crate::group::{self, Grouping, Halt, Member};
use crate::topology::{Feed, Stage};

pub struct Input<'a> {
    pub workshop: &'a Workshop,
    pub stage: &'a Stage,
    pub work: &'a Work,
    pub attempt: BundleId,
    pub state: &'a BundleState,
    pub outbox: &'a Outbox,
    pub fed: &'a AtomicU64,
}

/// Input that is all at hand.
pub struct Batches<'a>(pub &'a [Bytes]);

impl DataIn for Batches<'_> {
    fn feed(&mut self, receive: &mut dyn FnMut(&[u8]) -> bool) -> Result<(), Error> {
        self.0.iter().all(|batch| receive(batch));
        Ok(())
    }
}

impl Input<'_> {
    /// Delivers the batches of one key group.
    fn feed_group(&self, batches: &[Stored], receive: &mut dyn FnMut(&[u8]) -> bool) -> Result<(), Halt> {
        let Stage { feed, arrivals, windowing, relayed_to, stateful, window_merger, .. } = self.stage;
        let load_all = || batches.iter().map(Stored::load).collect::<Result<Vec<_>, _>>();
        match feed {
            Feed::Keyed => {
                let seen = |key: &[u8], window: &[u8]| match stateful.on_expiry {
                    Some(family) => self.outbox.timers.lock().set_expiry(self.stage, family, key, window),
                    None => Ok(()),
                };
                group::feed_keyed(&load_all()?, arrivals, stateful.time_sorted, seen, receive)
            }
            Feed::Groups => {
                // A token means nothing outside its bundle, so groups that leave the stage as they came stay inline.
                let shelve = |values: &[Member]| self.state.shelve(values);
                let shelve = relayed_to.is_empty().then_some(&shelve as _);
                let ask = window_merger.as_ref().map(|(merger, environment)| {
                    move |questions| self.workshop.consult(merger, environment, questions)
                });
                let ask = ask.as_ref().map(|ask| ask as _);
                Grouping { layout: arrivals, windowing: *windowing, shelve, ask }.feed(&load_all()?, receive)
            }
            _ => {
                batches.iter().try_for_each(|batch| if receive(&batch.load()?) { Ok(()) } else { Err(Halt::Unwanted) })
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
                Batches(&[impulse.into()]).feed(receive)
            }
            Work::Lease(lease) => Batches(&lease.begin(self.attempt)).feed(receive),
            Work::Batches(groups) => {
                for batches in groups {
                    match self.feed_group(batches, receive) {
                        Ok(()) => self.fed.fetch_add(batches.iter().map(Stored::size).sum(), Ordering::Relaxed),
                        Err(Halt::Unwanted) => break,
                        Err(Halt::Failed(error)) => return Err(error),
                    };
                }
                Ok(())
            }
        }
    }
}
