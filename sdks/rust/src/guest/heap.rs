//! The guest's allocator: free lists for small sizes in front of the system's, and a count of the bytes in use.
//!
//! The count is how a combiner knows that its accumulators have grown, whatever their type.

#![allow(unsafe_code, reason = "an allocator")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;

/// The step between sizes, and the alignment of every small block.
const GRAIN: usize = 16;
const CLASSES: usize = 16;
/// What a free list takes from the system when it is empty. It is never given back.
const SLAB: Layout = match Layout::from_size_align(16 * 1024, GRAIN) {
    Ok(layout) => layout,
    Err(_) => unreachable!(),
};

thread_local! {
    static USED: Cell<usize> = const { Cell::new(0) };
    /// The first free block of each size. A free block holds the address of the next.
    static FREE: [Cell<*mut u8>; CLASSES] = const { [const { Cell::new(ptr::null_mut()) }; CLASSES] };
}

/// The bytes allocated and not yet freed, if [`Heap`] is the global allocator.
#[inline]
pub(crate) fn used() -> usize {
    USED.get()
}

/// See the module.
pub struct Heap;

#[inline]
fn class(layout: Layout) -> Option<usize> {
    Some((layout.size() - 1) / GRAIN).filter(|class| *class < CLASSES && layout.align() <= GRAIN)
}

/// # Safety
/// `block` is an unused block of this class.
#[inline]
unsafe fn push(class: usize, block: *mut u8) {
    // SAFETY: every block is large and aligned enough for an address.
    FREE.with(|free| unsafe { block.cast::<*mut u8>().write(free[class].replace(block)) });
}

/// Cuts a new slab into blocks, and returns the first, or null.
#[cold]
fn refill(class: usize) -> *mut u8 {
    let size = (class + 1) * GRAIN;
    // SAFETY: the layout's size is not zero, and each block lies inside the slab.
    unsafe {
        let slab = System.alloc(SLAB);
        if !slab.is_null() {
            (1..SLAB.size() / size).rev().for_each(|block| push(class, slab.add(block * size)));
        }
        slab
    }
}

// SAFETY: a layout alone decides its class, so a block always goes back to where it came from, and a block on a free
// list is in no other use.
unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        USED.set(USED.get().wrapping_add(layout.size()));
        // SAFETY: the caller's promises are the system allocator's too.
        let Some(class) = class(layout) else { return unsafe { System.alloc(layout) } };
        FREE.with(|free| match free[class].get() {
            block if block.is_null() => refill(class),
            block => {
                // SAFETY: `push` wrote an address there.
                free[class].set(unsafe { block.cast::<*mut u8>().read() });
                block
            }
        })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        USED.set(USED.get().wrapping_sub(layout.size()));
        // SAFETY: the block came from `alloc` with this layout.
        unsafe {
            match class(layout) {
                Some(class) => push(class, block),
                None => System.dealloc(block, layout),
            }
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises that the new size makes a valid layout, and that the block has the old one.
        unsafe {
            let resized = Layout::from_size_align_unchecked(size, layout.align());
            if class(layout) == class(resized) {
                USED.set(USED.get().wrapping_add(size).wrapping_sub(layout.size()));
                return if class(layout).is_some() { block } else { System.realloc(block, layout, size) };
            }
            let moved = self.alloc(resized);
            if !moved.is_null() {
                ptr::copy_nonoverlapping(block, moved, layout.size().min(size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_keep_their_contents_through_every_size() {
        let layout = |size| Layout::from_size_align(size, 8).unwrap();
        // SAFETY: each block is used within its size, and freed with its layout.
        unsafe {
            let mut blocks: Vec<_> = (0..=255).map(|mark| (Heap.alloc(layout(1)), mark)).collect();
            blocks.iter().for_each(|&(block, mark)| block.write(mark));
            for size in 2..600 {
                for (block, mark) in &mut blocks {
                    *block = Heap.realloc(*block, layout(size - 1), size);
                    block.add(size - 1).write(*mark);
                }
            }
            assert_eq!(used(), 256 * 599);
            for (block, mark) in blocks {
                assert_eq!(std::slice::from_raw_parts(block, 599), [mark; 599]);
                Heap.dealloc(block, layout(599));
            }
        }
        assert_eq!(used(), 0);
    }
}
