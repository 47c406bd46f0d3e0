//! Users' state: bags, multimaps and ordered lists of elements that stay encoded.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;
use fresnel_fnapi::{Cell, CellPart, Page};
use fresnel_model::layout::Layout;
use fresnel_model::wire::{self, DecodeError};
use parking_lot::RwLock;

use super::state::{PAGE_BYTES, number, offset};

/// Runs of whole elements, as they were appended. The worker may not know their coder, so pages are cut between runs.
type Runs = Vec<Bytes>;

/// A cell is only ever one of these.
#[derive(Clone, Default, PartialEq)]
struct Contents {
    bag: Runs,
    map: BTreeMap<Vec<u8>, Runs>,
    list: BTreeMap<i64, Runs>,
}

/// What a stage's committed bundles have left.
#[derive(Default)]
pub struct Kept(RwLock<HashMap<Vec<u8>, Contents>>);

/// The state that one attempt sees: what it has written, over what was kept.
pub struct Cells {
    written: HashMap<Vec<u8>, Contents>,
    kept: Arc<Kept>,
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
    pub fn new(kept: Arc<Kept>) -> Self {
        Self { written: HashMap::default(), kept }
    }

    /// Keeps what was written.
    pub fn commit(&mut self) {
        let mut kept = self.kept.0.write();
        for (address, contents) in self.written.drain() {
            if contents == Contents::default() {
                kept.remove(&address)
            } else {
                kept.insert(address, contents)
            };
        }
    }

    fn write(&mut self, cell: Cell) -> &mut Contents {
        let copy = |address: &Vec<u8>| self.kept.0.read().get(address).cloned().unwrap_or_default();
        self.written.entry(address(cell)).or_insert_with_key(copy)
    }

    /// Listing a multimap's entries needs the shape of its `values`, to count them.
    pub fn read(&self, cell: Cell, part: CellPart, values: Option<&Layout>, mut position: &[u8]) -> wire::Result<Page> {
        let (address, kept) = (address(cell), self.kept.0.read());
        let Some(contents) = self.written.get(&address).or_else(|| kept.get(&address)) else {
            return Ok(Page::default());
        };
        let runs = match part {
            CellPart::Bag => Some(&contents.bag),
            CellPart::MapValues(key) => contents.map.get(key),
            CellPart::MapKeys | CellPart::MapEntries => {
                let mut elements = Vec::new();
                for (key, runs) in contents.map.range(position.to_vec()..) {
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
                let entries = contents.list.range(from..to.max(from));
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
        let Contents { bag, map, list } = self.write(cell);
        match part {
            CellPart::Bag => bag.push(elements),
            CellPart::MapValues(key) => map.entry(key.into()).or_default().push(elements),
            CellPart::MapKeys | CellPart::MapEntries => return Err(DecodeError::Mismatch),
            CellPart::Range(..) => {
                let mut rest = &elements[..];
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
        let Contents { bag, map, list } = self.write(cell);
        match part {
            CellPart::Bag => bag.clear(),
            CellPart::MapKeys | CellPart::MapEntries => map.clear(),
            CellPart::MapValues(key) => drop(map.remove(key)),
            CellPart::Range(from, to) => list.extract_if(from..to.max(from), |_, _| true).for_each(drop),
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
        let (mut cells, large) = (Cells::new(Arc::default()), Bytes::from(vec![7; PAGE_BYTES]));
        for run in ["a".into(), large.clone(), "b".into(), "c".into()] {
            cells.append(CELL, CellPart::Bag, run).unwrap();
        }
        assert_eq!(pages(&cells, CELL, CellPart::Bag), [&[b"a", &large[..]].concat()[..], b"bc"]);
        assert_eq!(pages(&cells, Cell { key: b"other", ..CELL }, CellPart::Bag), [""]);
        cells.clear(CELL, CellPart::Bag);
        assert_eq!(pages(&cells, CELL, CellPart::Bag), [""]);
    }

    #[test]
    fn only_what_is_committed_outlives_an_attempt() {
        let kept = Arc::<Kept>::default();
        for (run, commits) in [("a", true), ("b", false), ("c", true)] {
            let mut cells = Cells::new(kept.clone());
            cells.append(CELL, CellPart::Bag, run.into()).unwrap();
            if commits {
                cells.commit();
            }
        }
        let mut cells = Cells::new(kept.clone());
        assert_eq!(pages(&cells, CELL, CellPart::Bag), ["ac"]);
        cells.clear(CELL, CellPart::Bag);
        cells.commit();
        assert!(kept.0.read().is_empty());
    }

    #[test]
    fn a_multimap_lists_only_keys_that_have_values() {
        let mut cells = Cells::new(Arc::default());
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
        let mut cells = Cells::new(Arc::default());
        cells.append(CELL, CellPart::Range(0, 0), entries(&[(5, 1), (-1, 2), (5, 3), (9, 4), (3, 5)]).into()).unwrap();
        cells.clear(CELL, CellPart::Range(0, 5));
        assert_eq!(pages(&cells, CELL, CellPart::Range(-1, 9)), [entries(&[(-1, 2), (5, 1)]), entries(&[(5, 3)])]);
    }
}
