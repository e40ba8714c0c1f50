//! The settings for training on parts of one large graph.

use serde::{Deserialize, Serialize};

use super::Training;
use crate::error::ensure;
use crate::{Problem, Result, Task};

/// The nodes or links in a step, around which neighbours are drawn.
const SEEDS: usize = 1024;
/// About how many nodes the clusters of a step have.
const CLUSTERED_NODES: usize = 4096;

/// Which part of the graph a step runs on. Evaluation is exact, and on the whole graph.
///
/// Such training starts by [releasing](backedge_autograd::kernels::memory::release_cache) the
/// memory that is kept for reuse.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sampling {
    /// Some nodes or links and their [neighbours](crate::sampling::NeighbourSampler), with a fan-out
    /// for each hop from them outwards, or one for all hops.
    Neighbours(Vec<usize>),
    /// Some of this many [clusters](crate::sampling::Clusters) of nodes.
    Clusters(usize),
}

impl Training {
    /// Trains on samples, with a layer for each of several fan-outs. The batch size, the epochs and
    /// the patience are set to suit.
    pub fn sample_by(&mut self, sampling: Sampling, problem: &Problem) {
        let (items, batch_size) = match &sampling {
            Sampling::Neighbours(fanouts) => {
                if fanouts.len() > 1 {
                    self.architecture.layers = fanouts.len();
                }
                (problem.items(), SEEDS)
            }
            &Sampling::Clusters(count) => {
                (count, (CLUSTERED_NODES.saturating_mul(count) / problem.items().max(1)).max(1))
            }
        };
        let steps = items.div_ceil(batch_size).max(1);
        (self.epochs, self.patience) = ((1000 / steps).max(100), (100 / steps).max(10));
        (self.sampling, self.batch_size) = (Some(sampling), Some(batch_size));
    }
}

impl Sampling {
    pub(super) fn check(&self, task: Task, layers: usize) -> Result<()> {
        ensure!(task != Task::Graph, "whole graphs are batched as they are, and not sampled");
        match self {
            Self::Neighbours(fanouts) => {
                let given = fanouts.len();
                ensure!(
                    given == 1 || given == layers,
                    "{layers} layers need one fan-out or {layers}, not {given}"
                );
                ensure!(!fanouts.contains(&0), "a fan-out must be at least 1");
            }
            Self::Clusters(_) => {
                ensure!(task == Task::Node, "links take a fan-out, not clusters");
            }
        }
        Ok(())
    }
}
