use backedge_autograd::sparse::spmm_max;
use backedge_autograd::{Rng, Tensor};
use backedge_nn::{Linear, Mode, Module};

use super::products::{means, propagate, sums};
use super::{Aggregation, Conv, Inputs};
use crate::Graph;

/// GraphSAGE (Hamilton, Ying and Leskovec, 2017):
///
/// ```text
/// out[i] = W_r x[i] + b + W_l (aggregate over edges j -> i of x[j])
/// ```
///
/// Edge weights play no part.
#[derive(Clone, Debug, Module)]
pub struct SageConv {
    /// `W_l` and `b`.
    pub lin_l: Linear,
    /// `W_r`.
    pub lin_r: Option<Linear>,
    aggregation: Aggregation,
    normalize: bool,
}

impl SageConv {
    /// A layer that takes the mean.
    pub fn new(inputs: usize, outputs: usize, rng: &mut Rng) -> Self {
        Self::bipartite((inputs, inputs), outputs, rng)
    }

    /// A layer for sources and destinations with features of different widths.
    pub fn bipartite(
        (sources, destinations): (usize, usize),
        outputs: usize,
        rng: &mut Rng,
    ) -> Self {
        let lin_l = Linear::new(sources, outputs, rng);
        let lin_r = Some(Linear::new(destinations, outputs, rng).without_bias());
        Self { lin_l, lin_r, aggregation: Aggregation::Mean, normalize: false }
    }

    /// Sets how neighbours are combined.
    pub fn aggregation(self, aggregation: Aggregation) -> Self {
        Self { aggregation, ..self }
    }

    /// Whether to scale each output row to length 1; by default no.
    pub fn normalize(self, normalize: bool) -> Self {
        Self { normalize, ..self }
    }

    /// The same layer without its bias.
    pub fn without_bias(self) -> Self {
        Self { lin_l: self.lin_l.without_bias(), ..self }
    }

    /// The same layer without the term for a node's own features.
    pub fn without_root_weight(self) -> Self {
        Self { lin_r: None, ..self }
    }

    /// `[sources, inputs]` to `[destinations, outputs]`.
    #[track_caller]
    pub fn forward<'a>(&self, x: impl Into<Inputs<'a>>, graph: &Graph) -> Tensor {
        let inputs = x.into();
        let out = match &self.lin_r {
            // Only `Training` makes such a block, whose rows hold both terms' inputs.
            Some(lin_r) if graph.as_block().is_some_and(|block| block.is_aggregated) => {
                let weights = Tensor::cat(&[lin_r.weight.t(), self.lin_l.weight.t()], 0);
                let x = inputs.sources("SageConv", graph, weights.size(0));
                x.matmul_add(&weights, self.lin_l.bias.clone())
            }
            _ => self.aggregate_and_project(inputs, graph),
        };
        if self.normalize { out.normalize(1) } else { out }
    }

    #[track_caller]
    fn aggregate_and_project(&self, inputs: Inputs, graph: &Graph) -> Tensor {
        let x = inputs.sources("SageConv", graph, self.lin_l.inputs());
        let mut own = self.lin_l.bias.clone();
        if let Some(lin_r) = &self.lin_r {
            own = Some(lin_r.project(&inputs.own("SageConv", graph, lin_r.inputs()), own));
        }
        match self.aggregation {
            Aggregation::Mean => propagate(&means(graph, x), x, &self.lin_l, own),
            Aggregation::Sum => propagate(&sums(graph, x), x, &self.lin_l, own),
            Aggregation::Max => self.lin_l.project(&spmm_max(graph.incoming(), x), own),
        }
    }
}

impl Conv for SageConv {
    fn convolve(&mut self, x: Inputs, graph: &Graph, _: &mut Mode) -> Tensor {
        self.forward(x, graph)
    }
}
