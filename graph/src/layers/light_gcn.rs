use backedge_autograd::{Rng, Tensor};
use backedge_nn::{Embedding, Mode, Module, init};

use super::conv::each_hop;
use super::inputs::first_rows;
use super::{Conv, Inputs};
use crate::Graph;
use crate::graph::Weighting;

const NAME: &str = "LightGcnConv";

/// The layer of LightGCN (He et al., 2020), PyG's `LGConv`. It has no parameters and no self-loops:
///
/// ```text
/// out[i] = sum over edges j -> i of w(j, i) / sqrt(d[i] d[j]) * x[j]
/// ```
///
/// The degrees `d` are as in [`GcnConv`](crate::GcnConv).
#[derive(Clone, Copy, Debug, Module)]
pub struct LightGcnConv {
    normalize: bool,
}

impl Default for LightGcnConv {
    fn default() -> Self {
        Self::new()
    }
}

impl LightGcnConv {
    /// A layer that divides by the degrees.
    pub fn new() -> Self {
        Self { normalize: true }
    }

    /// Whether to divide by the degrees; by default yes.
    pub fn normalize(self, normalize: bool) -> Self {
        Self { normalize }
    }

    /// `[sources, width]` to `[destinations, width]`.
    #[track_caller]
    pub fn forward<'a>(&self, x: impl Into<Inputs<'a>>, graph: &Graph) -> Tensor {
        self.hop(x.into(), graph, None)
    }

    /// The mean of `x` and of what each of `layers` layers in a row makes of it. `graphs` is one
    /// graph of one node type, or a block for each layer.
    #[track_caller]
    pub fn average(&self, x: &Tensor, graphs: impl AsRef<[Graph]>, layers: usize) -> Tensor {
        let x = x.to_dense();
        self.sum_of_hops(|_| x.clone(), graphs.as_ref(), layers) / (layers + 1) as f64
    }

    /// The sum of `A^k term(k)` for `k` from 0 to `layers`. By Horner's rule, each term is added as
    /// a product is stored.
    #[track_caller]
    fn sum_of_hops(
        &self,
        term: impl Fn(usize) -> Tensor,
        graphs: &[Graph],
        layers: usize,
    ) -> Tensor {
        let mut sum = term(layers);
        for (graph, hops) in each_hop(NAME, graphs, layers).zip((0..layers).rev()) {
            assert!(!graph.is_bipartite(), "{NAME}: cannot average over {graph:?}, of two types");
            let own = first_rows(&term(hops), graph.destinations());
            sum = self.hop((&sum).into(), graph, Some(own));
        }
        sum
    }

    #[track_caller]
    fn hop(&self, x: Inputs, graph: &Graph, addend: Option<Tensor>) -> Tensor {
        let x = x.sources(NAME, graph, x.width(NAME));
        let scaling = Weighting::new(self.normalize, false);
        graph.aggregator(scaling, x.dtype(), x.device()).matmul_add(&x.to_dense(), addend)
    }
}

impl Conv for LightGcnConv {
    fn convolve(&mut self, x: Inputs, graph: &Graph, _: &mut Mode) -> Tensor {
        self.forward(x, graph)
    }
}

/// The LightGCN recommender: a learnt vector for each node, averaged over [`LightGcnConv`] layers.
/// Users and items are the nodes of one graph, with edges both ways, and a pair's score is the dot
/// product of their results.
#[derive(Clone, Debug, Module)]
pub struct LightGcn {
    /// `[layers + 1]`: the share of each depth in the result. It is not trained.
    pub alpha: Tensor,
    /// The vectors before any layer.
    pub embedding: Embedding,
}

impl LightGcn {
    /// A model with Glorot vectors, in which every depth has the same share.
    pub fn new(nodes: usize, width: usize, layers: usize, rng: &mut Rng) -> Self {
        let alpha = vec![1.0 / (layers + 1) as f32; layers + 1].into();
        Self {
            alpha,
            embedding: Embedding::from_table(&init::glorot_uniform(&[nodes, width], rng)),
        }
    }

    /// `[nodes, width]`: PyG's `get_embedding`.
    #[track_caller]
    pub fn forward(&self, graph: &Graph) -> Tensor {
        let (table, shares) = (&self.embedding.weight, &self.alpha);
        let term = |depth| table * shares.narrow(0, depth, 1).cast(table.dtype());
        LightGcnConv::new().sum_of_hops(term, graph.as_ref(), self.alpha.numel() - 1)
    }
}
