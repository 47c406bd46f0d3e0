//! Answers one attempt's state requests.

use std::sync::Arc;

use bytes::Bytes;
use fresnel_fnapi::{Cell, CellPart, Error, Page, SidePart, State, StateKey};
use fresnel_model::layout::RecordLayout;
use fresnel_model::wire::{self, DecodeError};
use parking_lot::Mutex;

use super::Workshop;
use super::cells::Cells;
use crate::topology::StageId;

pub const PAGE_BYTES: usize = 256 << 10;

pub struct BundleState {
    workshop: Arc<Workshop>,
    stage: StageId,
    /// The values of each group that was too large to send inline. Its token is its index.
    shelf: Mutex<Vec<Bytes>>,
    /// An attempt sees all that ever happens to its keys, so their state begins and ends with it.
    cells: Mutex<Cells>,
}

/// A token or a position.
pub fn number(value: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    wire::put_varint(&mut bytes, value as i64);
    bytes
}

impl BundleState {
    pub fn new(workshop: Arc<Workshop>, stage: StageId) -> Self {
        Self { workshop, stage, shelf: Mutex::default(), cells: Mutex::default() }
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
                Ok(page(&values, position, &stage.arrivals, SidePart::Values(&[]))?)
            }
            StateKey::SideInput { transform, tag, window, part } => {
                let read = stage.view_reads.iter().find(|read| read.transform == transform && read.tag == tag);
                let read =
                    read.ok_or_else(|| Error(format!("the harness asked for an unknown side input, {tag:?}")))?;
                let elements = self.workshop.views[read.view.0].read(&read.layout, window, part)?;
                Ok(page(&elements, position, &read.layout, part)?)
            }
            StateKey::User(cell, part) => {
                Ok(self.cells.lock().read(cell, part, stage.stateful.map_values.get(cell.name), position)?)
            }
        }
    }

    fn append(&self, cell: Cell<'_>, part: CellPart<'_>, elements: Bytes) -> Result<(), Error> {
        Ok(self.cells.lock().append(cell, part, elements)?)
    }

    fn clear(&self, cell: Cell<'_>, part: CellPart<'_>) -> Result<(), Error> {
        self.cells.lock().clear(cell, part);
        Ok(())
    }
}

/// Cuts a page between two elements. A position is a byte offset, so it can be used any number of times.
fn page(elements: &Bytes, mut position: &[u8], layout: &RecordLayout, part: SidePart) -> wire::Result<Page> {
    let start = if position.is_empty() { 0 } else { wire::length(&mut position)? };
    let mut rest = elements.get(start..).ok_or(DecodeError::Truncated)?;
    let Some(surplus @ 1..) = rest.len().checked_sub(PAGE_BYTES) else {
        return Ok(Page { elements: elements.slice(start..), next: None });
    };
    while rest.len() > surplus {
        if !matches!(part, SidePart::Values(_)) {
            layout.key.take(&mut rest)?;
        }
        match part {
            SidePart::Elements | SidePart::Values(_) => drop(layout.value.take(&mut rest)?),
            SidePart::Entries => drop(wire::iterable(&mut rest, |rest| layout.value.take(rest).map(drop))?),
            SidePart::Keys => {}
        }
    }
    let end = elements.len() - rest.len();
    Ok(Page { elements: elements.slice(start..end), next: (!rest.is_empty()).then(|| number(end)) })
}
