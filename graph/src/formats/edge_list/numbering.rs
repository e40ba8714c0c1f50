//! From the numeric ids in a file to nodes numbered from 0.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use backedge_autograd::DType;
use backedge_autograd::kernels::{Array, Element};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::kept::{self, TASK_BATCHES};
use crate::graph::EdgeBatch;
use crate::store::Spill;
use crate::{NodeIds, Result};

/// No node has this number.
pub(super) const NONE: u32 = u32::MAX;

/// Where memory is to be spared, the most flags and the most sets in which ids are collected.
const FRUGAL_FLAGS: u64 = 1 << 28;
const FRUGAL_SETS: usize = 2;

/// Numeric ids as `U32`s if they all fit, or else as the bits of `I64`s.
pub(super) fn pack(ids: &[u64]) -> Array {
    fn narrowed<T: Element>(ids: &[u64], to: impl Fn(u64) -> T) -> Array {
        let mut packed = Array::unfilled(&[ids.len()], T::DTYPE);
        packed.as_mut_slice().iter_mut().zip(ids).for_each(|(slot, &id)| *slot = to(id));
        packed
    }
    if u32::try_from(ids.iter().fold(0, |bits, id| bits | id)).is_ok() {
        narrowed(ids, |id| id as u32)
    } else {
        narrowed(ids, u64::cast_signed)
    }
}

/// Visits the ids that were [`pack`]ed.
#[inline]
pub(super) fn for_each_id(packed: &Array, mut visit: impl FnMut(u64)) {
    match packed.dtype() {
        DType::U32 => packed.as_slice::<u32>().iter().for_each(|&id| visit(id.into())),
        _ => packed.as_slice::<i64>().iter().for_each(|id| visit(id.cast_unsigned())),
    }
}

/// The node of each numeric id.
pub(super) struct IdNumbering {
    ids: Vec<u64>,
    nodes: Lookup,
}

enum Lookup {
    Dense(Vec<u32>),
    Sparse(HashMap<u64, u32>),
}

impl IdNumbering {
    /// Of these distinct ids, in their order.
    pub fn new(ids: Vec<u64>) -> Self {
        let largest = ids.iter().copied().max().unwrap_or(0);
        let pairs = ids.iter().copied().zip(0..NONE);
        // Up to here, a table is not much larger than a hash map.
        let nodes = if largest / 16 <= ids.len() as u64 {
            let mut table = vec![NONE; largest as usize + 1];
            pairs.for_each(|(id, node)| table[id as usize] = node);
            Lookup::Dense(table)
        } else {
            Lookup::Sparse(pairs.collect())
        };
        Self { ids, nodes }
    }

    /// Of the ids in `batches`, in rising order. If it `is_frugal`, its memory does not grow with
    /// the number of edges or threads.
    pub fn rising(batches: &[EdgeBatch], is_frugal: bool) -> Self {
        let ends = || batches.par_iter().with_min_len(TASK_BATCHES).map(|batch| &batch.ends);
        let bits_of = |ends| {
            let mut bits = 0;
            for_each_id(ends, |id| bits |= id);
            bits
        };
        let bound = ends().map(bits_of).reduce(|| 0, |a, b| a | b);
        let is_dense = bound / 4 <= batches.iter().map(|batch| batch.ends.len() as u64).sum();
        if is_dense && (!is_frugal || bound < FRUGAL_FLAGS) {
            let seen: Vec<_> = (0..=bound).map(|_| AtomicBool::new(false)).collect();
            ends().for_each(|ends| {
                // Writing only once lets the cores share the flags' cache lines.
                for_each_id(ends, |id| {
                    if !seen[id as usize].load(Relaxed) {
                        seen[id as usize].store(true, Relaxed);
                    }
                });
            });
            return Self::new((0..=bound).filter(|&id| seen[id as usize].load(Relaxed)).collect());
        }
        let sets = if is_frugal { FRUGAL_SETS } else { rayon::current_num_threads() };
        let share = batches.len().div_ceil(sets).max(TASK_BATCHES);
        let distinct = |batches: &[EdgeBatch]| {
            let mut seen = HashSet::default();
            batches.iter().for_each(|batch| for_each_id(&batch.ends, |id| _ = seen.insert(id)));
            seen
        };
        let mut ids: Vec<_> = batches.par_chunks(share).flat_map_iter(distinct).collect();
        ids.par_sort_unstable();
        ids.dedup();
        Self::new(ids)
    }

    #[inline]
    pub fn find(&self, id: u64) -> Option<u32> {
        match &self.nodes {
            Lookup::Dense(table) => table.get(id as usize).copied().filter(|&node| node != NONE),
            Lookup::Sparse(map) => map.get(&id).copied(),
        }
    }

    /// Replaces the ids in `batches`, which must be known, by their nodes.
    pub fn apply(self, batches: &mut Vec<EdgeBatch>, spill: Option<&Spill>) -> Result<NodeIds> {
        let is_identity = self.ids.iter().zip(0..).all(|(&id, node)| id == node);
        if is_identity {
            return Ok(NodeIds::counting(0, self.ids.len()));
        }
        let node = |id| self.find(id).unwrap_or(NONE);
        let renumber = |EdgeBatch { ends, .. }: &mut EdgeBatch| {
            if ends.dtype() != DType::U32 {
                let mut nodes = Vec::with_capacity(ends.len());
                for_each_id(ends, |id| nodes.push(node(id)));
                *ends = Array::from_slice(&nodes, &[nodes.len()]);
            } else {
                ends.as_mut_slice::<u32>().iter_mut().for_each(|id| *id = node((*id).into()));
            }
        };
        kept::renumber(batches, spill, &renumber)?;
        NodeIds::from_numbers(self.ids)
    }
}
