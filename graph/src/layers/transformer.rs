use backedge_autograd::sparse::{Pattern, edge_softmax, sddmm, spmm};
use backedge_autograd::{Rng, Tensor};
use backedge_nn::{Dropout, Linear, Mode, Module};

use super::heads::{attention_methods, average, block_diagonal};
use super::products::ones;
use super::{AttentionWeights, Conv, Inputs};
use crate::Graph;
use crate::graph::Incidence;

const NAME: &str = "TransformerConv";

/// Scaled dot-product attention over a node's edges (Shi et al., 2021). For each head:
///
/// ```text
/// weight(j, i) = softmax over edges j -> i of W_q x[i] . (W_k x[j] + W_e e(j, i)) / sqrt(outputs)
/// out[i]       = W_s x[i] + sum over edges j -> i of dropout(weight(j, i)) * (W_v x[j] + W_e e(j, i))
/// ```
///
/// Each `W` but `W_e` has a bias. No self-loops are added, and edge weights play no part.
#[derive(Clone, Debug, Module)]
pub struct TransformerConv {
    /// `W_k`, for all heads.
    pub lin_key: Linear,
    /// `W_q`.
    pub lin_query: Linear,
    /// `W_v`.
    pub lin_value: Linear,
    /// `W_e`.
    pub lin_edge: Option<Linear>,
    /// `W_s`.
    pub lin_skip: Linear,
    heads: usize,
    concat: bool,
    dropout: f64,
}

impl TransformerConv {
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
        assert!(heads > 0, "{NAME}: needs at least one head");
        let [lin_key, lin_query, lin_value, lin_skip] =
            [sources, destinations, sources, destinations]
                .map(|inputs| Linear::new(inputs, heads * outputs, rng));
        let lin_edge = None;
        Self {
            lin_key,
            lin_query,
            lin_value,
            lin_edge,
            lin_skip,
            heads,
            concat: true,
            dropout: 0.0,
        }
    }

    /// Reads edge features of this width: PyG's `edge_dim`.
    pub fn edge_features(self, width: usize, rng: &mut Rng) -> Self {
        let lin_edge = Some(Linear::new(width, self.lin_key.outputs(), rng).without_bias());
        Self { lin_edge, ..self }
    }

    /// Averages the heads instead of joining them: PyG's `concat=False`. `W_s` keeps the rows of
    /// one head.
    pub fn average_heads(self) -> Self {
        let outputs = self.outputs();
        // A copy, stored column by column as the whole was.
        let one_head = |all: &Tensor| {
            let rows = all.to_array().narrow(0, 0, outputs);
            let copy = if all.rank() == 2 { rows.t().copy().t() } else { rows.copy() };
            Tensor::from(copy).requires_grad()
        };
        let Linear { weight, bias } = &self.lin_skip;
        let lin_skip = Linear { weight: one_head(weight), bias: bias.as_ref().map(one_head) };
        Self { lin_skip, concat: false, ..self }
    }

    /// The same layer without any of its biases.
    pub fn without_bias(self) -> Self {
        Self {
            lin_key: self.lin_key.without_bias(),
            lin_query: self.lin_query.without_bias(),
            lin_value: self.lin_value.without_bias(),
            lin_skip: self.lin_skip.without_bias(),
            ..self
        }
    }

    fn outputs(&self) -> usize {
        self.lin_key.outputs() / self.heads
    }

    #[track_caller]
    fn attend(
        &self,
        x: Inputs,
        graph: &Graph,
        mode: &mut Mode,
    ) -> (Tensor, impl FnOnce() -> AttentionWeights) {
        let sources = x.sources(NAME, graph, self.lin_key.inputs());
        let own = x.own(NAME, graph, self.lin_query.inputs());
        let edges = x.edges_for(NAME, graph, &self.lin_edge);
        let edges = edges.map(|(edges, lin)| EdgeTerms::new(edges, lin, self.heads, graph));
        let pattern = graph.incoming();
        let queries = self.lin_query.forward(&own) / (self.outputs() as f64).sqrt();
        let mut scores = sddmm(pattern, &queries, &self.lin_key.forward(sources), self.heads);
        if let Some(edges) = &edges {
            scores += edges.scores(&queries, self.heads);
        }
        let weights = edge_softmax(pattern, &scores).dropout(self.dropout, mode);
        let mut out = spmm(pattern, &weights, &self.lin_value.forward(sources));
        if let Some(edges) = &edges {
            out = edges.add_values(out, &weights);
        }
        let out = if self.concat { out } else { average(&out, self.heads) };
        let out = out + self.lin_skip.forward(&own);
        (out, move || AttentionWeights::listed(&weights, graph, false))
    }
}

attention_methods!(TransformerConv);

/// `W_e e` for each edge and head, which is `rows`, times `basis` if there is one.
struct EdgeTerms {
    /// Each destination's edges.
    pattern: Pattern,
    rows: Tensor,
    basis: Option<Tensor>,
}

impl EdgeTerms {
    /// Features that are narrower than a head stay so: the weight is applied at the nodes instead.
    fn new(edges: &Tensor, lin: &Linear, heads: usize, graph: &Graph) -> Self {
        let incidence = ones(Incidence::EdgesOfDestination, graph, edges);
        let pattern = incidence.pattern().expect("it is sparse").clone();
        let (width, outputs) = (lin.inputs(), lin.outputs() / heads);
        if width >= outputs {
            return Self { pattern, rows: lin.forward(edges), basis: None };
        }
        let basis = block_diagonal(&lin.weight.reshape(&[heads, outputs, width]).mt());
        Self { pattern, rows: edges.to_dense().tile(&[1, heads]), basis: Some(basis) }
    }

    fn scores(&self, queries: &Tensor, heads: usize) -> Tensor {
        match &self.basis {
            Some(basis) => sddmm(&self.pattern, &queries.matmul(&basis.t()), &self.rows, heads),
            None => sddmm(&self.pattern, queries, &self.rows, heads),
        }
    }

    fn add_values(&self, out: Tensor, weights: &Tensor) -> Tensor {
        let sums = spmm(&self.pattern, weights, &self.rows);
        match &self.basis {
            Some(basis) => sums.matmul_add(basis, Some(out)),
            None => out + sums,
        }
    }
}
