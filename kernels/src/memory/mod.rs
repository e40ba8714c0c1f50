//! The caching allocator.
//!
//! Writing to fresh pages costs several times as much as the pass that fills them, so freed blocks
//! are kept for reuse. By default blocks in use and blocks kept total at most twice the most that
//! was ever in use, plus 64 MiB; the block that has been idle longest goes first.

mod block;
mod buffer;
mod cache;
mod mapped;
mod scratch;

use std::sync::{Mutex, MutexGuard, PoisonError};

use block::Block;
pub(crate) use buffer::Buffer;
pub(crate) use cache::{Cache, size_class};
pub use mapped::MappedFile;
pub(crate) use scratch::Scratch;

/// For memory checkers, which see only the system's allocations: each block has the very size that
/// was asked for, and none is kept.
const IS_EXACT: bool = cfg!(any(exact_memory, fuzzing));

/// What the allocator holds, in bytes. Arrays of up to 64 bytes bypass it, as does the few
/// megabytes at most of working space that each thread keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    /// In arrays and running kernels.
    pub live: usize,
    /// Kept for reuse.
    pub cached: usize,
    /// The largest `live` since the start or the last [`release_cache`].
    pub peak: usize,
    /// All that has ever been handed out, whether fresh or reused.
    pub total: u64,
}

/// The allocator's current figures.
pub fn usage() -> Usage {
    cache().usage
}

/// Caps the bytes kept for reuse. `None` restores the default bound.
pub fn set_cache_limit(bytes: Option<usize>) {
    cache().set_limit(bytes);
}

/// Returns every cached block to the system.
pub fn release_cache() {
    cache().release();
}

fn cache() -> MutexGuard<'static, Cache<Block>> {
    static CACHE: Mutex<Cache<Block>> = Mutex::new(Cache::new());
    CACHE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A block on loan from the cache. Its bytes are initialised, but arbitrary.
pub(crate) struct Lease(Option<Block>);

impl Lease {
    fn new(bytes: usize) -> Self {
        let size = if IS_EXACT { bytes.max(1) } else { size_class(bytes) };
        if let Some(block) = cache().reuse(size) {
            return Self(Some(block));
        }
        let block = Block::new(size).or_else(|| {
            release_cache();
            Block::new(size)
        });
        assert!(block.is_some(), "out of memory: cannot allocate {bytes} bytes");
        let cache = &mut *cache();
        cache.lend(size);
        cache.trim();
        Self(block)
    }

    fn start(&self) -> *mut u8 {
        self.0.as_ref().map_or(std::ptr::null_mut(), Block::start)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some(block) = self.0.take() else { return };
        let cache = &mut *cache();
        cache.take_back(block.size(), block);
        cache.trim();
    }
}
