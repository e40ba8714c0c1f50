use backedge_autograd::Tensor;
use backedge_nn::{Dropout, Mode, Module};

use super::conv::each_hop;
use super::inputs::first_rows;
use super::{Conv, Inputs};
use crate::Graph;
use crate::graph::Weighting;

/// Approximate personalised PageRank (Gasteiger, Bojchevski and Günnemann, 2019). It has no
/// parameters, and spreads what another model predicts:
///
/// ```text
/// z = x; then `steps` times, z = (1 - alpha) dropout(A) z + alpha x
/// ```
///
/// `A` is the matrix of [`GcnConv`](crate::GcnConv). Each step drops edges from the whole of it, as
/// in the paper; PyG's drops them from what the last step left.
#[derive(Clone, Copy, Debug, Module)]
pub struct Appnp {
    steps: usize,
    alpha: f64,
    dropout: f64,
    normalize: bool,
    add_self_loops: bool,
}

impl Appnp {
    /// The paper takes 10 steps, and returns to the start with probability 0.1.
    #[track_caller]
    pub fn new(steps: usize, alpha: f64) -> Self {
        assert!((0.0..=1.0).contains(&alpha), "Appnp: {alpha} is not a probability");
        Self { steps, alpha, dropout: 0.0, normalize: true, add_self_loops: true }
    }

    /// Sets the probability of dropping an edge in training; by default 0.
    pub fn dropout(self, dropout: f64) -> Self {
        Self { dropout, ..self }
    }

    /// Whether to divide by the degrees; by default yes.
    pub fn normalize(self, normalize: bool) -> Self {
        Self { normalize, ..self }
    }

    /// Whether to add the self-loops when normalising; by default yes.
    pub fn add_self_loops(self, add_self_loops: bool) -> Self {
        Self { add_self_loops, ..self }
    }

    /// `[sources, width]` to `[destinations, width]`. `graphs` is one graph, or a block for each
    /// step. Between two node types there can be only one step.
    #[track_caller]
    pub fn forward<'a>(
        &self,
        x: impl Into<Inputs<'a>>,
        graphs: impl AsRef<[Graph]>,
        mode: &mut Mode,
    ) -> Tensor {
        const NAME: &str = "Appnp";
        let (x, graphs) = (x.into(), graphs.as_ref());
        let (width, mut z) = (x.width(NAME), x.sources.to_dense());
        let hops = each_hop(NAME, graphs, self.steps);
        let Some(first) = graphs.first() else { return z };
        let start = x.own(NAME, first, width).to_dense() * self.alpha;
        let scaling = Weighting::new(self.normalize, self.normalize && self.add_self_loops);
        let mut matrix = Tensor::default();
        for (step, graph) in hops.enumerate() {
            assert!(step == 0 || !graph.is_bipartite(), "{NAME}: can cross {graph:?} only once");
            if step < graphs.len() {
                matrix = graph.aggregator(scaling, z.dtype(), z.device()) * (1.0 - self.alpha);
            }
            z = (&matrix).dropout(self.dropout, mode).matmul_add(
                Inputs::from(&z).sources(NAME, graph, width),
                Some(first_rows(&start, graph.destinations())),
            );
        }
        z
    }
}

impl Conv for Appnp {
    fn convolve(&mut self, x: Inputs, graph: &Graph, mode: &mut Mode) -> Tensor {
        self.forward(x, graph, mode)
    }
}
