//! Users' state: bags, multimaps and ordered lists of elements that stay encoded.

use std::collections::BTreeMap;

use bytes::Bytes;
use foldhash::HashMap;
use fresnel_fnapi::{Cell, CellPart, Page};
use fresnel_model::layout::Layout;
use fresnel_model::wire::{self, DecodeError};

use super::state::{PAGE_BYTES, number, offset};

/// Runs of whole elements, as they were appended. The worker may not know their coder, so pages are cut between runs.
type Runs = Vec<Bytes>;

#[derive(Default)]
pub struct Cells {
    bags: HashMap<Vec<u8>, Runs>,
    maps: HashMap<Vec<u8>, BTreeMap<Vec<u8>, Runs>>,
    lists: HashMap<Vec<u8>, BTreeMap<i64, Runs>>,
}

fn address(cell: Cell) -> Vec<u8> {
    let mut address = Vec::with_capacity(cell.name.len() + cell.window.len() + cell.key.len() + 2);
    wire::put_bytes(&mut address, cell.name.as_bytes());
    wire::put_bytes(&mut address, cell.window);
    address.extend_from_slice(cell.key);
    address
}

/// Gathers pieces until they fill a page. Each comes with the position at which a page would start with it.
fn page<'a, P>(pieces: impl Iterator<Item = (P, &'a [u8])>, encode: impl FnOnce(P) -> Vec<u8>) -> Page {
    let mut elements = Vec::new();
    for (position, piece) in pieces {
        if elements.len() >= PAGE_BYTES {
            return Page { elements: elements.into(), next: Some(encode(position)) };
        }
        elements.extend_from_slice(piece);
    }
    Page { elements: elements.into(), next: None }
}

fn put_iterable(values: &[u8], layout: &Layout, out: &mut Vec<u8>) -> wire::Result<()> {
    let (mut rest, mut count) = (values, 0);
    while !rest.is_empty() {
        if layout.take(&mut rest)?.is_empty() {
            return Err(DecodeError::Mismatch);
        }
        count += 1;
    }
    wire::put_count(out, count);
    out.extend_from_slice(values);
    Ok(())
}

fn numbered(runs: &[Bytes], first: usize) -> impl Iterator<Item = (usize, &[u8])> {
    runs.iter().map(AsRef::as_ref).enumerate().skip(first)
}

impl Cells {
    /// Listing a multimap's entries needs the shape of its `values`, to count them.
    pub fn read(&self, cell: Cell, part: CellPart, values: Option<&Layout>, mut position: &[u8]) -> wire::Result<Page> {
        let address = address(cell);
        let runs = match part {
            CellPart::Bag => self.bags.get(&address),
            CellPart::MapValues(key) => self.maps.get(&address).and_then(|map| map.get(key)),
            CellPart::MapKeys | CellPart::MapEntries => {
                let mut elements = Vec::new();
                for (key, runs) in self.maps.get(&address).into_iter().flat_map(|map| map.range(position.to_vec()..)) {
                    if elements.len() >= PAGE_BYTES {
                        return Ok(Page { elements: elements.into(), next: Some(key.clone()) });
                    }
                    elements.extend_from_slice(key);
                    if part == CellPart::MapEntries {
                        put_iterable(&runs.concat(), values.ok_or(DecodeError::Mismatch)?, &mut elements)?;
                    }
                }
                return Ok(Page { elements: elements.into(), next: None });
            }
            CellPart::Range(mut from, to) => {
                let mut first = 0;
                if !position.is_empty() {
                    (from, first) = (wire::varint(&mut position)?, wire::length(&mut position)?);
                }
                let entries = self.lists.get(&address).into_iter().flat_map(|list| list.range(from..to.max(from)));
                let entries = entries.flat_map(|(&key, runs)| {
                    numbered(runs, if key == from { first } else { 0 }).map(move |(run, entry)| ((key, run), entry))
                });
                return Ok(page(entries, |(key, run)| {
                    let mut position = Vec::new();
                    wire::put_varint(&mut position, key);
                    [position, number(run)].concat()
                }));
            }
        };
        Ok(page(numbered(runs.map_or(&[], Vec::as_slice), offset(position)?), number))
    }

    pub fn append(&mut self, cell: Cell, part: CellPart, elements: Bytes) -> wire::Result<()> {
        let address = address(cell);
        match part {
            CellPart::Bag => self.bags.entry(address).or_default().push(elements),
            CellPart::MapValues(key) => {
                self.maps.entry(address).or_default().entry(key.into()).or_default().push(elements)
            }
            CellPart::MapKeys | CellPart::MapEntries => return Err(DecodeError::Mismatch),
            CellPart::Range(..) => {
                let (list, mut rest) = (self.lists.entry(address).or_default(), &elements[..]);
                while !rest.is_empty() {
                    let key = wire::varint(&mut { rest })?;
                    let entry =
                        wire::span(&mut rest, |rest| wire::varint(rest).and_then(|_| wire::bytes(rest)).map(drop))?;
                    list.entry(key).or_default().push(elements.slice_ref(entry));
                }
            }
        }
        Ok(())
    }

    pub fn clear(&mut self, cell: Cell, part: CellPart) {
        let address = address(cell);
        match part {
            CellPart::Bag => drop(self.bags.remove(&address)),
            CellPart::MapKeys | CellPart::MapEntries => drop(self.maps.remove(&address)),
            CellPart::MapValues(key) => drop(self.maps.get_mut(&address).and_then(|map| map.remove(key))),
            CellPart::Range(from, to) => {
                let list = self.lists.get_mut(&address).into_iter();
                list.for_each(|list| list.extract_if(from..to.max(from), |_, _| true).for_each(drop));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CELL: Cell = Cell { name: "state", window: b"", key: b"k" };

    fn pages(cells: &Cells, cell: Cell, part: CellPart) -> Vec<Bytes> {
        let values = Layout::of(&fresnel_model::coder::Coder::Varint);
        let read = |position: &[u8]| cells.read(cell, part, Some(&values), position).unwrap();
        let pages = std::iter::successors(Some(read(&[])), |page| page.next.as_deref().map(read));
        pages.map(|page| page.elements).collect()
    }

    #[test]
    fn a_bag_is_paged_between_appends_and_belongs_to_one_key() {
        let (mut cells, large) = (Cells::default(), Bytes::from(vec![7; PAGE_BYTES]));
        for run in ["a".into(), large.clone(), "b".into(), "c".into()] {
            cells.append(CELL, CellPart::Bag, run).unwrap();
        }
        assert_eq!(pages(&cells, CELL, CellPart::Bag), [&[b"a", &large[..]].concat()[..], b"bc"]);
        assert_eq!(pages(&cells, Cell { key: b"other", ..CELL }, CellPart::Bag), [""]);
        cells.clear(CELL, CellPart::Bag);
        assert_eq!(pages(&cells, CELL, CellPart::Bag), [""]);
    }

    #[test]
    fn a_multimap_lists_only_keys_that_have_values() {
        let mut cells = Cells::default();
        for (key, value) in [(b"y", "1"), (b"x", "2"), (b"y", "3"), (b"z", "4")] {
            cells.append(CELL, CellPart::MapValues(key), value.into()).unwrap();
        }
        cells.clear(CELL, CellPart::MapValues(b"z"));
        assert_eq!(pages(&cells, CELL, CellPart::MapKeys), ["xy"]);
        assert_eq!(pages(&cells, CELL, CellPart::MapValues(b"y")), ["13"]);
        assert_eq!(pages(&cells, CELL, CellPart::MapEntries), ["x\0\0\0\x012y\0\0\0\x0213"]);
        cells.clear(CELL, CellPart::MapKeys);
        assert_eq!(pages(&cells, CELL, CellPart::MapValues(b"y")), [""]);
    }

    #[test]
    fn an_ordered_list_is_read_and_cleared_in_half_open_ranges() {
        let entries = |entries: &[(i64, u8)]| {
            let mut bytes = Vec::new();
            for (key, value) in entries {
                wire::put_varint(&mut bytes, *key);
                wire::put_bytes(&mut bytes, &vec![*value; PAGE_BYTES / 2]);
            }
            bytes
        };
        let mut cells = Cells::default();
        cells.append(CELL, CellPart::Range(0, 0), entries(&[(5, 1), (-1, 2), (5, 3), (9, 4), (3, 5)]).into()).unwrap();
        cells.clear(CELL, CellPart::Range(0, 5));
        assert_eq!(pages(&cells, CELL, CellPart::Range(-1, 9)), [entries(&[(-1, 2), (5, 1)]), entries(&[(5, 3)])]);
    }
}
