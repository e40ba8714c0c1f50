//! Memory as the system hands it out.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ptr::NonNull;

use memmap2::MmapMut;

const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

/// Initialised bytes, aligned to a cache line, and on huge pages if there are enough of them.
pub(super) struct Block {
    start: NonNull<u8>,
    size: usize,
    mapping: Option<MmapMut>,
}

// SAFETY: a block is plain memory with one owner, and hands out only raw pointers.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    /// `size` must not be zero.
    pub fn new(size: usize) -> Option<Self> {
        assert!(size > 0);
        if size < HUGE_PAGE || super::IS_EXACT {
            let layout = Layout::from_size_align(size, CACHE_LINE).ok()?;
            // SAFETY: the size is not zero.
            let start = NonNull::new(unsafe { alloc_zeroed(layout) })?;
            return Some(Self { start, size, mapping: None });
        }
        let mut mapping = MmapMut::map_anon(size.checked_add(HUGE_PAGE)?).ok()?;
        // Only advice: a kernel without huge pages refuses it, and the block works as it is.
        #[cfg(target_os = "linux")]
        let _ = mapping.advise(memmap2::Advice::HugePage);
        let skip = mapping.as_ptr().align_offset(HUGE_PAGE);
        let start = NonNull::new(mapping[skip..].as_mut_ptr())?;
        Some(Self { start, size, mapping: Some(mapping) })
    }

    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    pub fn size(&self) -> usize {
        self.size
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if self.mapping.is_none() {
            // SAFETY: `new` allocated `start` with this layout.
            unsafe {
                dealloc(self.start(), Layout::from_size_align_unchecked(self.size, CACHE_LINE))
            }
        }
    }
}
