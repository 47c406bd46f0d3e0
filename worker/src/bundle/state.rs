//! Answers one attempt's state requests.

use std::sync::Arc;

use bytes::Bytes;
use fresnel_fnapi::{BATCH_BYTES, Error, Page, State, StateKey};
use fresnel_model::layout::RecordLayout;
use fresnel_model::wire::{self, DecodeError};
use parking_lot::Mutex;

use super::Workshop;
use crate::topology::StageId;

pub struct BundleState {
    workshop: Arc<Workshop>,
    stage: StageId,
    /// The values of each group that was too large to send inline. Its token is its index.
    shelf: Mutex<Vec<Bytes>>,
}

fn number(value: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    wire::put_varint(&mut bytes, value as i64);
    bytes
}

impl BundleState {
    pub fn new(workshop: Arc<Workshop>, stage: StageId) -> Self {
        Self { workshop, stage, shelf: Mutex::default() }
    }

    pub fn shelve(&self, values: Bytes) -> Vec<u8> {
        let mut shelf = self.shelf.lock();
        shelf.push(values);
        number(shelf.len() - 1)
    }
}

impl State for BundleState {
    fn read(&self, key: StateKey<'_>, position: &[u8]) -> Result<Page, Error> {
        let stage = &self.workshop.topology.stages[self.stage.0];
        match key {
            StateKey::Group(mut token) => {
                let values = self.shelf.lock().get(wire::length(&mut token)?).cloned();
                let values =
                    values.ok_or_else(|| Error("the harness asked for a group that it was not sent".into()))?;
                Ok(page(&values, position, &stage.arrivals, false)?)
            }
            StateKey::SideInput { transform, tag, mut window, key } => {
                let read = stage.view_reads.iter().find(|read| read.transform == transform && read.tag == tag);
                let read =
                    read.ok_or_else(|| Error(format!("the harness asked for an unknown side input, {tag:?}")))?;
                let window = read.layout.windows.decode(&mut window)?;
                let elements = self.workshop.views[read.view.0].elements(&read.layout, window, key)?;
                Ok(page(&elements, position, &read.layout, key.is_none())?)
            }
        }
    }
}

/// Cuts a page between two elements. A position is a byte offset, so it can be used any number of times.
fn page(elements: &Bytes, mut position: &[u8], layout: &RecordLayout, with_keys: bool) -> wire::Result<Page> {
    let start = if position.is_empty() { 0 } else { wire::length(&mut position)? };
    let mut rest = elements.get(start..).ok_or(DecodeError::Truncated)?;
    let Some(surplus @ 1..) = rest.len().checked_sub(BATCH_BYTES) else {
        return Ok(Page { elements: elements.slice(start..), next: None });
    };
    while rest.len() > surplus {
        if with_keys {
            layout.key.take(&mut rest)?;
        }
        layout.value.take(&mut rest)?;
    }
    let end = elements.len() - rest.len();
    Ok(Page { elements: elements.slice(start..end), next: (!rest.is_empty()).then(|| number(end)) })
}
