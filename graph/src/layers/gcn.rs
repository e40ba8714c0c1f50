use backedge_autograd::{Rng, Tensor};
use backedge_nn::{Linear, Mode, Module, init};

use super::products::propagate;
use super::{Conv, Inputs};
use crate::Graph;
use crate::graph::Weighting;

/// Graph convolution (Kipf and Welling, 2017):
///
/// ```text
/// out[i] = b + sum over edges j -> i of w(j, i) / sqrt(d[i] d[j]) * W x[j]
/// ```
///
/// The edges include one self-loop on each node, and `d` is the sum of the weights into a node,
/// which must not be negative. Between two node types there are no loops, and a source's `d` sums
/// the weights out of it.
#[derive(Clone, Debug, Module)]
pub struct GcnConv {
    /// `W`.
    pub lin: Linear,
    /// `b`.
    pub bias: Option<Tensor>,
    normalize: bool,
    add_self_loops: Option<bool>,
}

impl GcnConv {
    /// A layer with Glorot weights and a zero bias.
    pub fn new(inputs: usize, outputs: usize, rng: &mut Rng) -> Self {
        let (lin, bias) = (Linear::glorot(inputs, outputs, rng), Some(init::zeros(&[outputs])));
        Self { lin, bias, normalize: true, add_self_loops: None }
    }

    /// The same layer without its bias.
    pub fn without_bias(self) -> Self {
        Self { bias: None, ..self }
    }

    /// Whether to divide by the degrees; by default yes.
    pub fn normalize(self, normalize: bool) -> Self {
        Self { normalize, ..self }
    }

    /// Whether to add the self-loops; by default when normalising.
    pub fn add_self_loops(self, add: bool) -> Self {
        Self { add_self_loops: Some(add), ..self }
    }

    /// `[sources, inputs]` to `[destinations, outputs]`. The destinations' own features are not
    /// read.
    #[track_caller]
    pub fn forward<'a>(&self, x: impl Into<Inputs<'a>>, graph: &Graph) -> Tensor {
        let inputs = x.into();
        let x = inputs.sources("GcnConv", graph, self.lin.inputs());
        let loops = self.add_self_loops.unwrap_or(self.normalize);
        let aggregator =
            graph.aggregator(Weighting::new(self.normalize, loops), x.dtype(), x.device());
        propagate(&aggregator, x, &self.lin, self.bias.clone())
    }
}

impl Conv for GcnConv {
    fn convolve(&mut self, x: Inputs, graph: &Graph, _: &mut Mode) -> Tensor {
        self.forward(x, graph)
    }
}
