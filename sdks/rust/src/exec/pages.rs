//! Reads a sequence from the harness, a page at a time.

use crate::guest::bindings::fresnel::sdk::host::{self, Page, Sequence};

pub struct Pages {
    sequence: Sequence,
    page: Page,
    offset: usize,
}

impl Pages {
    pub fn new(sequence: Sequence) -> Self {
        Self { sequence, page: Page { elements: Vec::new(), next: Some(Vec::new()) }, offset: 0 }
    }

    /// Gives `read` the next element, which it must consume.
    pub fn next<R>(&mut self, read: impl FnOnce(&mut &[u8]) -> R) -> Option<R> {
        while self.offset == self.page.elements.len() {
            (self.page, self.offset) = (host::read(&self.sequence, self.page.next.as_ref()?), 0);
        }
        let mut input = &self.page.elements[self.offset..];
        let result = read(&mut input);
        self.offset = self.page.elements.len() - input.len();
        Some(result)
    }
}
