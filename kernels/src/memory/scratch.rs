//! Kernels' working space.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::slice;

use bytemuck::Pod;

use super::{Block, IS_EXACT, Lease, size_class};

/// Up to this size a thread keeps its own blocks, which stay in its cache and need no lock.
const LARGEST_KEPT: usize = 512 << 10;

thread_local! {
    /// A stack, no deeper than the most that one task has held at once.
    static KEPT: RefCell<Vec<Block>> = const { RefCell::new(Vec::new()) };
}

/// A temporary slice of arbitrary content, aligned to a cache line.
pub(crate) struct Scratch<T> {
    start: *mut u8,
    len: usize,
    kept: Option<Block>,
    _lease: Option<Lease>,
    element: PhantomData<T>,
}

// SAFETY: it owns its elements, as a `Vec` does.
unsafe impl<T: Sync> Sync for Scratch<T> {}

impl<T: Pod> Scratch<T> {
    pub fn new(len: usize) -> Self {
        let bytes = len.saturating_mul(size_of::<T>());
        let own = || {
            let last = KEPT.try_with(|kept| kept.borrow_mut().pop()).ok().flatten();
            last.filter(|block| block.size() >= bytes).or_else(|| Block::new(size_class(bytes)))
        };
        let kept = (bytes <= LARGEST_KEPT && !IS_EXACT).then(own).flatten();
        let (start, lease) = match &kept {
            Some(block) => (block.start(), None),
            None => {
                let lease = Lease::new(bytes);
                (lease.start(), Some(lease))
            }
        };
        Self { start, len, kept, _lease: lease, element: PhantomData }
    }
}

impl<T> Drop for Scratch<T> {
    fn drop(&mut self) {
        // A thread that is exiting keeps nothing.
        let _ = KEPT.try_with(|kept| kept.borrow_mut().extend(self.kept.take()));
    }
}

impl<T: Pod> Deref for Scratch<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the block is aligned and long enough, and any bytes are a valid `Pod`.
        unsafe { slice::from_raw_parts(self.start.cast(), self.len) }
    }
}

impl<T: Pod> DerefMut for Scratch<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and the block is ours alone.
        unsafe { slice::from_raw_parts_mut(self.start.cast(), self.len) }
    }
}
