use std::cmp::Reverse;
use std::fmt::Debug;
use std::ops::Range;

use backedge_autograd::{Pointwise, Rng, Tensor};
use backedge_nn::{Activation, Dropout, Layer, Linear, Mode, Module, MultiheadAttention};

use super::node_norm::NodeNorm;
use super::{AnyConv, Conv, Inputs};
use crate::{Graph, Membership};

const NAME: &str = "GpsConv";

/// A layer of a graph transformer (Rampášek et al., 2022): messages along the edges, and attention
/// between all the nodes of a graph.
///
/// ```text
/// h   = norm1(x + dropout(conv(x))) + norm2(x + dropout(attention(x)))
/// out = norm3(h + mlp(h))
/// ```
///
/// Attention does not see the edges, so add a positional encoding to the first layer's features,
/// such as `algorithms::laplacian_encodings`. In a batch, give it the
/// [members](Inputs::with_members): otherwise all the nodes count as one graph.
///
/// Time and memory grow with the sum of the squares of the graphs' sizes, up to
/// [`Self::MOST_SCORES`]. Every node needs every other, so it takes no bipartite graph, and only a
/// block whose sources are all destinations, such as a batch of clusters. That counts as one graph.
#[derive(Clone, Debug, Module)]
pub struct GpsConv {
    /// The local layer.
    pub conv: AnyConv,
    /// The global one.
    pub attn: MultiheadAttention,
    mlp: FeedForward,
    norm1: Option<NodeNorm>,
    norm2: Option<NodeNorm>,
    norm3: Option<NodeNorm>,
    heads: usize,
    dropout: f64,
}

/// With the dropout probability in between, the layers have the keys of PyG's `Sequential`.
#[derive(Clone, Debug, Module)]
struct FeedForward(Linear, Activation, f64, Linear);

impl GpsConv {
    /// The most attention scores in one call: the heads, times the sum of the squares of the
    /// graphs' sizes. That is one graph of 16,384 nodes with four heads.
    pub const MOST_SCORES: usize = 1 << 30;

    /// A layer with batch normalisation and ReLU. `conv` must keep the `width`, and the `heads`
    /// must share it evenly.
    #[track_caller]
    pub fn new(
        width: usize,
        conv: impl Conv + Clone + Debug + Send + Sync + 'static,
        heads: usize,
        rng: &mut Rng,
    ) -> Self {
        let attn = MultiheadAttention::new(width, heads, rng);
        let (widen, narrow) =
            (Linear::new(width, 2 * width, rng), Linear::new(2 * width, width, rng));
        let mlp = FeedForward(widen, Tensor::relu, 0.0, narrow);
        let [norm1, norm2, norm3] = [width; 3].map(|width| Some(NodeNorm::new(width)));
        Self { conv: AnyConv::new(conv), attn, mlp, norm1, norm2, norm3, heads, dropout: 0.0 }
    }

    /// Sets the probability of dropout after each part, and within the MLP; by default 0.
    pub fn dropout(mut self, dropout: f64) -> Self {
        (self.dropout, self.mlp.2) = (dropout, dropout);
        self
    }

    /// Sets the probability of dropping a global attention weight; by default 0.
    pub fn attention_dropout(self, dropout: f64) -> Self {
        Self { attn: self.attn.dropout(dropout), ..self }
    }

    /// Sets the MLP's activation.
    pub fn activation(mut self, activation: Activation) -> Self {
        self.mlp.1 = activation;
        self
    }

    /// The same layer without normalisation.
    pub fn without_norms(self) -> Self {
        Self { norm1: None, norm2: None, norm3: None, ..self }
    }

    /// `[nodes, width]` to the same. Any edge features go to the local layer.
    #[track_caller]
    pub fn forward<'a>(
        &mut self,
        x: impl Into<Inputs<'a>>,
        graph: &Graph,
        mode: &mut Mode,
    ) -> Tensor {
        let inputs = x.into();
        let is_whole = graph.has_one_node_type();
        assert!(is_whole, "{NAME}: needs whole graphs of one node type, not {graph:?}");
        let x = inputs.sources(NAME, graph, self.attn.out_proj.inputs()).to_dense();
        let graphs = self.graphs(inputs.members, graph.nodes());

        let local = self.conv.convolve(inputs, graph, mode);
        let keeps_width = local.shape() == x.shape();
        assert!(keeps_width, "{NAME}: the local layer made {} of {}", local.summary(), x.summary());
        let local = self.norm1.apply(local.dropout(self.dropout, mode) + &x, mode);
        let global = self.attend(&x, &graphs, mode).dropout(self.dropout, mode);
        let both = local + self.norm2.apply(global + &x, mode);

        let FeedForward(widen, activation, dropout, narrow) = &self.mlp;
        let hidden = activation(widen.forward(&both)).dropout(*dropout, mode);
        self.norm3.apply(narrow.forward(&hidden).dropout(self.dropout, mode) + both, mode)
    }

    /// The nodes of each graph that has any, from the largest graph down.
    #[track_caller]
    fn graphs(&self, members: Option<&Membership>, nodes: usize) -> Vec<Range<usize>> {
        let listed = members.map_or(nodes, Membership::nodes);
        assert!(listed == nodes, "{NAME}: the graph has {nodes} nodes, but {listed} members");
        let mut graphs = match members {
            Some(members) => Vec::from_iter(members.spans()),
            None => Vec::from_iter(Some(0..nodes)),
        };
        graphs.retain(|graph| !graph.is_empty());
        graphs.sort_by_key(|graph| Reverse(graph.len()));
        let pairs: usize = graphs.iter().map(|graph| graph.len().pow(2)).sum();
        let (scores, most) = (pairs.saturating_mul(self.heads), Self::MOST_SCORES);
        assert!(scores <= most, "{NAME}: {scores} attention scores are more than {most}");
        graphs
    }

    /// Graphs of about one size are padded to it, and go through together. So a large graph does not
    /// make the small ones of its batch dear.
    #[track_caller]
    fn attend(&self, x: &Tensor, mut graphs: &[Range<usize>], mode: &mut Mode) -> Tensor {
        if graphs.len() <= 1 {
            return self.attn.forward(x, x, x, None, mode);
        }
        let (mut results, mut places, mut done) = (Vec::new(), vec![0; x.size(0)], 0);
        while let Some(size) = graphs.first().map(Range::len) {
            let alike;
            (alike, graphs) = graphs.split_at(graphs.partition_point(|g| 3 * g.len() >= 2 * size));
            let (mut rows, mut is_padding) = (Vec::new(), Vec::new());
            for graph in alike {
                (done..).zip(graph.clone()).for_each(|(place, node)| places[node] = place);
                let slots = graph.start..graph.start + size;
                rows.extend(slots.clone().map(|slot| slot.min(graph.end - 1) as i64));
                is_padding.extend(slots.map(|slot| slot >= graph.end));
                done += size as i64;
            }
            let padded = x.rows(&rows.into()).reshape(&[alike.len(), size, x.size(1)]);
            let mask = (is_padding.contains(&true))
                .then(|| Tensor::new(&is_padding, &[alike.len(), size]).to(x.device()));
            let out = self.attn.forward(&padded, &padded, &padded, mask.as_ref(), mode);
            results.push(out.flatten_axes(0, 1));
        }
        Tensor::cat(&results, 0).rows(&places.into())
    }
}

impl Conv for GpsConv {
    fn convolve(&mut self, x: Inputs, graph: &Graph, mode: &mut Mode) -> Tensor {
        self.forward(x, graph, mode)
    }
}
