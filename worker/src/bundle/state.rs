//! Answers one attempt's state requests.

use std::sync::Arc;

use bytes::Bytes;
use fresnel_fnapi::{Cell, CellPart, Error, Page, SidePart, State, StateKey};
use fresnel_model::layout::RecordLayout;
use fresnel_model::wire::{self, DecodeError};
use fresnel_storage::Stored;
use parking_lot::Mutex;

use super::Workshop;
use super::cells::Cells;
use crate::group::Member;
use crate::topology::StageId;

pub const PAGE_BYTES: usize = 256 << 10;

pub struct BundleState {
    workshop: Arc<Workshop>,
    stage: StageId,
    /// The pages of each group that was too large to send inline. Its token is its index.
    shelf: Mutex<Vec<Vec<Stored>>>,
    pub cells: Mutex<Cells>,
}

/// A token or a position.
pub fn number(value: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    wire::put_varint(&mut bytes, value as i64);
    bytes
}

/// Reads a position that is a [`number`], or is empty for the start.
pub fn offset(mut position: &[u8]) -> wire::Result<usize> {
    if position.is_empty() { Ok(0) } else { wire::length(&mut position) }
}

impl BundleState {
    pub fn new(workshop: Arc<Workshop>, stage: StageId) -> Self {
        let cells = Mutex::new(Cells::new(workshop.kept[stage.0].clone()));
        Self { workshop, stage, shelf: Mutex::default(), cells }
    }

    pub fn shelve(&self, values: &[Member]) -> Result<Vec<u8>, Error> {
        let (mut pages, mut rest) = (Vec::new(), values);
        while !rest.is_empty() {
            let (mut count, mut size) = (0, 0);
            while count < rest.len() && size < PAGE_BYTES {
                size += rest[count].bytes.len();
                count += 1;
            }
            let mut page = Vec::with_capacity(size);
            rest[..count].iter().for_each(|value| page.extend_from_slice(value.bytes));
            pages.push(self.workshop.spool.store(page.into())?);
            rest = &rest[count..];
        }
        let mut shelf = self.shelf.lock();
        shelf.push(pages);
        Ok(number(shelf.len() - 1))
    }
}

impl State for BundleState {
    fn read(&self, key: StateKey<'_>, position: &[u8]) -> Result<Page, Error> {
        let stage = &self.workshop.topology.stages[self.stage.0];
        match key {
            StateKey::Group(mut token) => {
                let (shelf, index) = (self.shelf.lock(), offset(position)?);
                let pages = shelf.get(wire::length(&mut token)?).filter(|pages| index < pages.len());
                let pages = pages.ok_or_else(|| Error("the harness asked for a group that it was not sent".into()))?;
                Ok(Page { elements: pages[index].load()?, next: (index + 1 < pages.len()).then(|| number(index + 1)) })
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
fn page(elements: &Bytes, position: &[u8], layout: &RecordLayout, part: SidePart) -> wire::Result<Page> {
    let start = offset(position)?;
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
