use backedge_autograd::sparse::{edge_softmax, spmm};
use backedge_autograd::{Pointwise, Rng, Tensor};
use backedge_nn::{Dropout, Linear, Mode, Module, init};

use super::heads::{attention_methods, average, scorer, zero_bias};
use super::products::{averages, ones, plus, propagate};
use super::{AttentionWeights, Conv, Inputs};
use crate::Graph;
use crate::graph::Incidence;

/// Graph attention in which each node can rank its neighbours in its own way (Brody, Alon and
/// Yahav, 2022). For each head:
///
/// ```text
/// weight(j, i) = softmax over edges j -> i of a . leaky_relu(W_l x[j] + W_r x[i] + W_e e(j, i))
/// out[i]       = b + sum over edges j -> i of dropout(weight(j, i)) * W_l x[j]
/// ```
///
/// The edges include one self-loop on each node, unless they join two node types. Its features are
/// the mean of those of the other edges into the node. Edge weights play no part.
#[derive(Clone, Debug, Module)]
pub struct Gatv2Conv {
    /// `a`, as `[1, heads, outputs]`.
    pub att: Tensor,
    /// `b`.
    pub bias: Option<Tensor>,
    /// `W_l`, for all heads, with a bias of its own.
    pub lin_l: Linear,
    /// `W_r`, likewise.
    pub lin_r: Linear,
    /// `W_e`.
    pub lin_edge: Option<Linear>,
    concat: bool,
    negative_slope: f64,
    dropout: f64,
    add_self_loops: bool,
}

impl Gatv2Conv {
    /// A layer of `heads` heads, each with `outputs` outputs, side by side.
    #[track_caller]
    pub fn new(inputs: usize, outputs: usize, heads: usize, rng: &mut Rng) -> Self {
        Self::bipartite((inputs, inputs), outputs, heads, rng)
    }

    /// A layer for sources and destinations with features of different widths.
    #[track_caller]
    pub fn bipartite(
        (sources, destinations): (usize, usize),
        outputs: usize,
        heads: usize,
        rng: &mut Rng,
    ) -> Self {
        assert!(heads > 0, "Gatv2Conv: needs at least one head");
        let [lin_l, lin_r] = [sources, destinations].map(|inputs| Linear {
            weight: init::glorot_uniform(&[heads * outputs, inputs], rng),
            ..Linear::new(inputs, heads * outputs, rng)
        });
        Self {
            att: init::glorot_uniform(&[1, heads, outputs], rng),
            bias: Some(init::zeros(&[heads * outputs])),
            lin_l,
            lin_r,
            lin_edge: None,
            concat: true,
            negative_slope: 0.2,
            dropout: 0.0,
            add_self_loops: true,
        }
    }

    /// Reads edge features of this width: PyG's `edge_dim`.
    pub fn edge_features(self, width: usize, rng: &mut Rng) -> Self {
        Self { lin_edge: Some(Linear::glorot(width, self.lin_l.outputs(), rng)), ..self }
    }

    /// Averages the heads instead of joining them: PyG's `concat=False`. The bias starts afresh.
    pub fn average_heads(self) -> Self {
        let bias = self.bias.map(|old| zero_bias(self.att.size(2), &old));
        Self { bias, concat: false, ..self }
    }

    /// Ties `W_r` to `W_l`.
    pub fn share_weights(self) -> Self {
        Self { lin_r: self.lin_l.clone(), ..self }
    }

    /// The same layer without any of its biases.
    pub fn without_bias(self) -> Self {
        let (lin_l, lin_r) = (self.lin_l.without_bias(), self.lin_r.without_bias());
        Self { bias: None, lin_l, lin_r, ..self }
    }

    /// Sets the slope of the leaky ReLU below zero; by default 0.2.
    pub fn negative_slope(self, negative_slope: f64) -> Self {
        Self { negative_slope, ..self }
    }

    /// Whether to add the self-loops; by default yes.
    pub fn add_self_loops(self, add_self_loops: bool) -> Self {
        Self { add_self_loops, ..self }
    }

    #[track_caller]
    fn attend(
        &self,
        x: Inputs,
        graph: &Graph,
        mode: &mut Mode,
    ) -> (Tensor, impl FnOnce() -> AttentionWeights) {
        const NAME: &str = "Gatv2Conv";
        let loops = self.add_self_loops;
        let sent = self.lin_l.forward(x.sources(NAME, graph, self.lin_l.inputs()));
        let own = self.lin_r.forward(&x.own(NAME, graph, self.lin_r.inputs()));
        let from_edges = x.edges_for(NAME, graph, &self.lin_edge).map(|(edges, lin)| {
            propagate(
                &averages(Incidence::EdgesOfMessage { loops }, graph, edges),
                edges,
                lin,
                None,
            )
        });
        // The activation comes before the dot product, so this needs a row for each edge.
        let hidden = ones(Incidence::EndsOfMessage { loops }, graph, &sent)
            .matmul_add(&Tensor::cat(&[sent.clone(), own], 0), from_edges)
            .leaky_relu(self.negative_slope);

        let pattern = graph.messages(loops);
        let scores = hidden.matmul(&scorer(&self.att));
        let weights = edge_softmax(pattern, &scores).dropout(self.dropout, mode);
        let out = spmm(pattern, &weights, &sent);
        let out = if self.concat { out } else { average(&out, self.att.size(1)) };
        (plus(out, self.bias.as_ref()), move || AttentionWeights::listed(&weights, graph, loops))
    }
}

attention_methods!(Gatv2Conv);
