//! The sparse matrices that layers multiply by, kept on the graph so that none can be stale.

use backedge_autograd::kernels::sparse::mean_values;
use backedge_autograd::sparse::Pattern;
use backedge_autograd::{DType, Device, Pointwise, Tensor};

use super::{Block, Graph, Lookup, Memo, Origin};

/// How messages are scaled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Weighting {
    /// By 1, whatever the weights.
    Sum,
    /// By one over the destination's degree, whatever the weights.
    Mean,
    /// By the weights.
    Weights { loops: bool },
    /// By the weights, over the square roots of both ends' degrees.
    Symmetric { loops: bool },
}

impl Weighting {
    /// By the weights, and if `normalize` by the degrees too.
    pub fn new(normalize: bool, loops: bool) -> Self {
        if normalize { Self::Symmetric { loops } } else { Self::Weights { loops } }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Entry {
    Aggregator(Weighting, Device),
    DegreeFactors { loops: bool },
    SendingFactors,
    LoopWeights,
}

#[derive(Default)]
pub(super) struct Cache {
    matrices: Memo<(Entry, DType), Tensor>,
    pub weights: super::adjacency::WeightCache,
}

impl Graph {
    /// The sparse `[destinations, sources]` matrix that aggregates features of `dtype` on `device`.
    #[track_caller]
    pub(crate) fn aggregator(&self, scaling: Weighting, dtype: DType, device: Device) -> Tensor {
        assert!(dtype.is_float(), "a graph cannot aggregate {dtype} values");
        let matrix = || match scaling {
            Weighting::Sum => self.estimating(filled(self.incoming(), None, dtype), false),
            Weighting::Mean => {
                Tensor::sparse(self.incoming(), &mean_values(self.incoming().csr(), dtype).into())
            }
            Weighting::Weights { loops } => self.estimating(self.weighted(loops, dtype), loops),
            Weighting::Symmetric { loops } => {
                self.estimating(self.symmetric(loops, dtype.accumulator()), loops).cast(dtype)
            }
        };
        self.cached(Entry::Aggregator(scaling, device), dtype, || matrix().to(device))
    }

    fn weighted(&self, loops: bool, dtype: DType) -> Tensor {
        filled(self.messages(loops), self.message_weights(loops), dtype)
    }

    fn symmetric(&self, loops: bool, dtype: DType) -> Tensor {
        let pattern = self.messages(loops);
        let weights = self.message_weights(loops).map(|weights| weights.cast(dtype));
        let weighted = || filled(pattern, weights.clone(), dtype);
        let receiving = self.degree_factors(loops, dtype, &weighted);
        let sending = match self.is_bipartite() {
            true => self.sending_factors(dtype, &weighted),
            false => receiving.clone(),
        };
        let mut values = self.look_up(&receiving, Lookup::Destinations { loops }, || {
            pattern.csr().entry_rows().into()
        });
        values *= self
            .look_up(&sending, Lookup::Sources { loops }, || pattern.csr().entry_columns().into());
        if let Some(weights) = weights {
            values *= weights;
        }
        Tensor::sparse(pattern, &values)
    }

    /// One over the square root of each node's weighted in-degree; in a block, that of its parent.
    /// `weighted` gives [`Self::weighted`], for which the caller may have the weights at hand.
    fn degree_factors(&self, loops: bool, dtype: DType, weighted: &dyn Fn() -> Tensor) -> Tensor {
        self.cached(Entry::DegreeFactors { loops }, dtype, || {
            let Some(Block { origin, sources, destinations, .. }) = self.as_block() else {
                return row_factors(&weighted());
            };
            let nodes = destinations.as_ref().unwrap_or(sources);
            match origin {
                Origin::InMemory { parent, .. } => parent
                    .degree_factors(loops, dtype, &|| parent.weighted(loops, dtype))
                    .rows(nodes),
                Origin::Elsewhere { degrees: Some(degrees), .. } => {
                    inverse_roots(degrees.totals[usize::from(loops)].rows(nodes).cast(dtype))
                }
                Origin::Elsewhere { degrees: None, .. } => {
                    panic!("{self:?} cannot be normalised without `Parent::with_degrees`")
                }
            }
        })
    }

    /// Likewise of each source's weighted out-degree, between two node types.
    fn sending_factors(&self, dtype: DType, weighted: &dyn Fn() -> Tensor) -> Tensor {
        self.cached(Entry::SendingFactors, dtype, || match self.parent().zip(self.as_block()) {
            Some((parent, block)) => parent
                .sending_factors(dtype, &|| parent.weighted(false, dtype))
                .rows(&block.sources),
            None => row_factors(&weighted().t()),
        })
    }

    /// In a block, the weight of each source's loop in the parent, whether or not it was drawn.
    pub(super) fn inherited_loop_weights(&self) -> Option<Tensor> {
        let Block { origin, sources, .. } = self.as_block()?;
        let all = match origin {
            Origin::InMemory { parent, .. } => {
                let weights = parent.weights()?;
                parent.cached(Entry::LoopWeights, weights.dtype(), || parent.loop_weights(&weights))
            }
            Origin::Elsewhere { degrees, .. } => degrees.as_ref()?.loops.clone()?,
        };
        Some(all.rows(sources))
    }

    /// What depends on tracked weights belongs to one backward pass, and is never kept.
    fn cached(&self, entry: Entry, dtype: DType, compute: impl FnOnce() -> Tensor) -> Tensor {
        let ignores_weights =
            matches!(entry, Entry::Aggregator(Weighting::Sum | Weighting::Mean, _));
        if !ignores_weights && self.has_tracked_weights() {
            return compute();
        }
        self.cache.matrices.get((entry, dtype), compute)
    }

    fn has_tracked_weights(&self) -> bool {
        match self.parent() {
            Some(parent) => parent.has_tracked_weights(),
            None => self.weights.as_ref().is_some_and(Tensor::is_tracked),
        }
    }
}

/// The matrix of these weights, or else of ones.
fn filled(pattern: &Pattern, weights: Option<Tensor>, dtype: DType) -> Tensor {
    let ones = || stored_ones(pattern.entries(), dtype);
    Tensor::sparse(pattern, &weights.map_or_else(ones, |weights| weights.cast(dtype)))
}

/// One over the square root of each row's sum, or 0 where that is 0.
fn row_factors(matrix: &Tensor) -> Tensor {
    inverse_roots(matrix.matmul(&Tensor::ones(&[matrix.size(1)], matrix.dtype())))
}

fn inverse_roots(degrees: Tensor) -> Tensor {
    let (zero, one) = (degrees.constant(0.0), degrees.constant(1.0));
    let isolated = degrees.eq(&zero);
    isolated.select(zero, isolated.select(one, degrees).rsqrt())
}

/// Written out, since a kernel would otherwise do that on every call.
pub(super) fn stored_ones(len: usize, dtype: DType) -> Tensor {
    Tensor::ones(&[len], dtype).to_array().contiguous().into()
}
