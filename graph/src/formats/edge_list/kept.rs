//! Keeping the edges that have been read: in memory, or else in temporary files.

use std::mem;

use rayon::prelude::*;

use crate::Result;
use crate::graph::{EdgeBatch, groups};
use crate::store::Spill;

/// With fewer batches, the work stays on the calling thread.
pub(super) const TASK_BATCHES: usize = 2;

pub(super) const READING: &str = "reading edges";

pub(super) struct Kept<'a> {
    spill: Option<&'a Spill<'a>>,
    batches: Vec<EdgeBatch>,
    /// How many of them are in files.
    parked: usize,
    /// The edges in the others, and in all.
    held: usize,
    edges: usize,
}

impl<'a> Kept<'a> {
    pub fn new(spill: Option<&'a Spill<'a>>) -> Self {
        Self { spill, batches: Vec::new(), parked: 0, held: 0, edges: 0 }
    }

    pub fn push(&mut self, batch: EdgeBatch) -> Result<()> {
        self.held += batch.len();
        self.edges += batch.len();
        self.batches.push(batch);
        if let Some(spill) = self.spill.filter(|spill| self.held >= spill.at_once) {
            let held = self.batches[self.parked..].iter_mut();
            spill.park(held.flat_map(EdgeBatch::arrays).collect())?;
            spill.report(READING, self.edges, None);
            (self.parked, self.held) = (self.batches.len(), 0);
        }
        Ok(())
    }

    pub fn into_batches(self) -> Vec<EdgeBatch> {
        self.batches
    }
}

/// Changes every batch, with only a few of those that lie in files in memory at a time.
pub(super) fn renumber(
    batches: &mut Vec<EdgeBatch>,
    spill: Option<&Spill>,
    change: &(dyn Fn(&mut EdgeBatch) + Sync),
) -> Result<()> {
    let count = batches.len();
    for mut group in groups(mem::take(batches), spill.map_or(usize::MAX, |spill| spill.at_once)) {
        group.par_iter_mut().with_min_len(TASK_BATCHES).for_each(change);
        if let Some(spill) = spill {
            spill.report("numbering nodes", batches.len(), count);
            spill.park(group.iter_mut().flat_map(EdgeBatch::arrays).collect())?;
        }
        batches.append(&mut group);
    }
    Ok(())
}
