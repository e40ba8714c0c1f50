//! What the layers with attention heads share.

use backedge_autograd::Tensor;

use crate::Graph;

/// What a layer attended to.
#[derive(Clone, Debug)]
pub struct AttentionWeights {
    /// `[2, edges]`: the graph's edges in their given order. If the layer adds self-loops, those
    /// come last, in place of the graph's own.
    pub edge_index: Tensor,
    /// `[edges, heads]`, after dropout. They are tracked.
    pub weights: Tensor,
}

impl AttentionWeights {
    /// From a row of weights for each of the graph's messages.
    pub(super) fn listed(weights: &Tensor, graph: &Graph, loops: bool) -> Self {
        let (edge_index, entries) = graph.listed_messages(loops);
        Self { edge_index: edge_index.to(weights.device()), weights: weights.rows(&entries) }
    }
}

/// The methods of a layer with a field `dropout` and a method `attend`, which gives its result and a
/// function that lists its [`AttentionWeights`].
macro_rules! attention_methods {
    ($layer:ty) => {
        impl $layer {
            /// Sets the probability of dropping an attention weight in training; by default 0.
            pub fn dropout(self, dropout: f64) -> Self {
                Self { dropout, ..self }
            }

            /// `[sources, inputs]` to `[destinations, heads * outputs]`, or averaged to
            /// `[destinations, outputs]`.
            #[track_caller]
            pub fn forward<'a>(
                &self,
                x: impl Into<Inputs<'a>>,
                graph: &Graph,
                mode: &mut Mode,
            ) -> Tensor {
                self.attend(x.into(), graph, mode).0
            }

            /// [`Self::forward`], and the attention weights that it used.
            #[track_caller]
            pub fn forward_with_attention<'a>(
                &self,
                x: impl Into<Inputs<'a>>,
                graph: &Graph,
                mode: &mut Mode,
            ) -> (Tensor, AttentionWeights) {
                let (out, weights) = self.attend(x.into(), graph, mode);
                (out, weights())
            }
        }

        impl Conv for $layer {
            fn convolve(&mut self, x: Inputs, graph: &Graph, mode: &mut Mode) -> Tensor {
                self.forward(x, graph, mode)
            }
        }
    };
}
pub(super) use attention_methods;

/// The mean of `heads` equal groups of columns.
pub(super) fn average(x: &Tensor, heads: usize) -> Tensor {
    x.reshape(&[x.size(0), heads, x.size(1) / heads]).mean(1)
}

/// A new parameter of the type of `like`, and on its device.
pub(super) fn zero_bias(width: usize, like: &Tensor) -> Tensor {
    Tensor::zeros(&[width], like.dtype()).to(like.device()).requires_grad()
}

/// `[.., heads, rows, columns]` as matrices with those blocks on their diagonals, one below the
/// other. At the usual few heads, the zeros cost less than another pass over the features.
pub(super) fn block_diagonal(blocks: &Tensor) -> Tensor {
    let &[ref matrices @ .., heads, rows, columns] = blocks.shape() else { unreachable!() };
    let shape = [matrices.iter().product::<usize>() * heads * rows, heads * columns];
    if heads == 1 {
        return blocks.reshape(&shape);
    }
    let diagonal = blocks.constant(1.0).expand(&[heads]).diag(0).reshape(&[heads, 1, heads, 1]);
    (blocks.unsqueeze(-2) * diagonal).reshape(&shape)
}

/// `[sets, heads, outputs]` as the `[heads * outputs, sets * heads]` matrix that takes each head's
/// dot product with each set.
pub(super) fn scorer(vectors: &Tensor) -> Tensor {
    block_diagonal(&vectors.unsqueeze(2)).t()
}
