//! Keeping freed blocks for reuse, on any device.

use std::collections::{BTreeMap, VecDeque};

use super::{IS_EXACT, Usage};

/// Dropping a `Block` gives it back to the system.
pub(crate) struct Cache<Block> {
    /// By size: each block with the time of its return, oldest first.
    idle: BTreeMap<usize, VecDeque<(u64, Block)>>,
    clock: u64,
    pub usage: Usage,

    pub limit: Option<usize>,
}

impl<Block> Cache<Block> {
    pub const fn new() -> Self {
        let usage = Usage { live: 0, cached: 0, peak: 0, total: 0 };
        Self {
            idle: BTreeMap::new(),
            clock: 0,
            usage,
            limit: if IS_EXACT { Some(0) } else { None },
        }
    }

    /// Lends a kept block.
    pub fn reuse(&mut self, size: usize) -> Option<Block> {
        let (_, block) = self.idle.get_mut(&size)?.pop_back()?;
        self.usage.cached -= size;
        self.lend(size);
        Some(block)
    }

    /// Counts a block as in use.
    pub fn lend(&mut self, size: usize) {
        self.usage.live += size;
        self.usage.total += size as u64;
        self.usage.peak = self.usage.peak.max(self.usage.live);
    }

    pub fn take_back(&mut self, size: usize, block: Block) {
        self.usage.live -= size;
        self.usage.cached += size;
        self.clock += 1;
        self.idle.entry(size).or_default().push_back((self.clock, block));
    }

    /// Drops the blocks that have been idle longest, down to the limit.
    pub fn trim(&mut self) {
        const ALWAYS_ALLOWED: usize = 64 << 20;
        let limit = self.limit.unwrap_or(2 * self.usage.peak - self.usage.live + ALWAYS_ALLOWED);
        while self.usage.cached > limit {
            let (&size, blocks) = (self.idle.iter_mut())
                .min_by_key(|(_, blocks)| blocks.front().map_or(u64::MAX, |(time, _)| *time))
                .expect("cached bytes are in some block");
            blocks.pop_front();
            if blocks.is_empty() {
                self.idle.remove(&size);
            }
            self.usage.cached -= size;
        }
    }

    pub fn set_limit(&mut self, bytes: Option<usize>) {
        self.limit = bytes;
        self.trim();
    }

    pub fn release(&mut self) {
        self.idle.clear();
        self.usage.cached = 0;
        self.usage.peak = self.usage.live;
    }
}

/// Rounds up to one of four sizes per doubling, so that batches of similar shape share blocks.
pub(crate) fn size_class(bytes: usize) -> usize {
    let bytes = bytes.max(256);
    bytes.checked_next_multiple_of(1 << (bytes.ilog2() - 2)).unwrap_or(usize::MAX)
}
