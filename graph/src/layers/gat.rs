use backedge_autograd::sparse::{AttentionOptions, attention, attention_weights};
use backedge_autograd::{Rng, Tensor};
use backedge_nn::{Linear, Mode, Module, init};

use super::heads::{attention_methods, average, scorer, zero_bias};
use super::products::plus;
use super::{AttentionWeights, Conv, Inputs};
use crate::Graph;

/// Graph attention (Veličković et al., 2018). For each head:
///
/// ```text
/// weight(j, i) = softmax over edges j -> i of leaky_relu(a_src . W x[j] + a_dst . W x[i])
/// out[i]       = b + sum over edges j -> i of dropout(weight(j, i)) * W x[j]
/// ```
///
/// The edges include one self-loop on each node, unless they join two node types. Edge weights play
/// no part.
#[derive(Clone, Debug, Module)]
pub struct GatConv {
    /// `W`, for all heads, if sources and destinations share it.
    pub lin: Option<Linear>,
    /// Otherwise, the sources' `W`.
    pub lin_src: Option<Linear>,
    /// Otherwise, the destinations' `W`.
    pub lin_dst: Option<Linear>,
    /// `a_src`, as `[1, heads, outputs]`.
    pub att_src: Tensor,
    /// `a_dst`, as `[1, heads, outputs]`.
    pub att_dst: Tensor,
    /// `b`.
    pub bias: Option<Tensor>,
    concat: bool,
    negative_slope: f64,
    dropout: f64,
    add_self_loops: bool,
}

impl GatConv {
    /// A layer of `heads` heads, each with `outputs` outputs, side by side.
    #[track_caller]
    pub fn new(inputs: usize, outputs: usize, heads: usize, rng: &mut Rng) -> Self {
        assert!(heads > 0, "GatConv: needs at least one head");
        Self {
            lin: Some(Linear::glorot(inputs, heads * outputs, rng)),
            lin_src: None,
            lin_dst: None,
            att_src: init::glorot_uniform(&[1, heads, outputs], rng),
            att_dst: init::glorot_uniform(&[1, heads, outputs], rng),
            bias: Some(init::zeros(&[heads * outputs])),
            concat: true,
            negative_slope: 0.2,
            dropout: 0.0,
            add_self_loops: true,
        }
    }

    /// A layer with separate weights for sources and destinations, whose widths may differ.
    #[track_caller]
    pub fn bipartite(
        (sources, destinations): (usize, usize),
        outputs: usize,
        heads: usize,
        rng: &mut Rng,
    ) -> Self {
        let layer = Self::new(sources, outputs, heads, rng);
        let lin_dst = Some(Linear::glorot(destinations, heads * outputs, rng));
        Self { lin: None, lin_src: layer.lin, lin_dst, ..layer }
    }

    /// Averages the heads instead of joining them: PyG's `concat=False`. The bias starts afresh.
    pub fn average_heads(self) -> Self {
        let bias = self.bias.map(|old| zero_bias(self.att_src.size(2), &old));
        Self { bias, concat: false, ..self }
    }

    /// The same layer without its bias.
    pub fn without_bias(self) -> Self {
        Self { bias: None, ..self }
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
        let (heads, destinations) = (self.att_src.size(1), graph.destinations());
        let [lin_src, lin_dst] = [&self.lin_src, &self.lin_dst]
            .map(|own| own.as_ref().or(self.lin.as_ref()).expect("a GatConv has weights"));
        let sources = x.sources("GatConv", graph, lin_src.inputs());
        let features = lin_src.forward(sources);
        let scores = match x.destinations("GatConv", graph, lin_dst.inputs()) {
            None if self.lin.is_some() => {
                // Both kinds of score in one pass over the features.
                let vectors = Tensor::cat(&[self.att_src.clone(), self.att_dst.clone()], 0);
                let both = features.matmul(&scorer(&vectors));
                [both.narrow(1, 0, heads), both.narrow(1, heads, heads).narrow(0, 0, destinations)]
            }
            own => {
                let own = own.cloned().unwrap_or_else(|| sources.narrow(0, 0, destinations));
                [
                    features.matmul(&scorer(&self.att_src)),
                    lin_dst.forward(&own).matmul(&scorer(&self.att_dst)),
                ]
            }
        };

        let pattern = graph.messages(self.add_self_loops);
        let dropout = mode.dropout_mask(pattern.entries() * heads, self.dropout, features.device());
        let options = AttentionOptions { negative_slope: self.negative_slope, dropout };
        let joined = self.concat || heads == 1;
        let bias = self.bias.as_ref().filter(|_| joined);
        let mut out = attention(pattern, &features, scores.each_ref(), bias, &options);
        if !joined {
            out = plus(average(&out, heads), self.bias.as_ref());
        }
        let loops = self.add_self_loops;
        let weights = move || attention_weights(pattern, scores.each_ref(), &options);
        (out, move || AttentionWeights::listed(&weights(), graph, loops))
    }
}

attention_methods!(GatConv);
