//! Vectors for nodes: the positional encodings of Dwivedi et al., "Benchmarking graph neural
//! networks" (2020), and the truncated SVD, from the eigenvectors of `A^T A`.

use backedge_autograd::linalg::svd;
use backedge_autograd::{DType, Pointwise, Tensor, no_grad};
use rayon::prelude::*;

use super::eigen::{Operator, block_width, column_signs, to_unit_scale};
use super::modes::Undirected;
use super::{Eigensolver, Laplacian};
use crate::error::ensure;
use crate::{Graph, Result};

/// The most columns that may be padding.
const MOST_PADDING: usize = 1 << 16;

/// `[nodes, width]` positional encodings: the lowest eigenvectors of the
/// [symmetric Laplacian](Laplacian::Symmetric) after the first, as in PyG.
///
/// Signs are fixed, as in [`Eigenpairs`](super::Eigenpairs). A graph of `width` nodes or fewer has
/// columns of zeros at the end. Directions are ignored: the adjacency matrix is `max(A, A^T)`.
/// Weights must not be negative. In a disconnected graph the first columns only mark the components
/// after the largest, so for a batch of graphs use [`laplacian_encodings`].
pub fn laplacian_encoding(graph: &Graph, width: usize, dtype: DType) -> Result<Tensor> {
    ensure!(dtype.is_float(), "an encoding holds floats, not {dtype}");
    let found = width.saturating_add(1).min(graph.nodes());
    let padding = width - found.saturating_sub(1);
    ensure!(
        padding <= MOST_PADDING,
        "an encoding of {width} columns is far too wide for {graph:?}"
    );
    let modes = Undirected::new(graph)?.lowest_modes(Laplacian::Symmetric, found, None)?;
    Ok(modes.vectors.slice(1, found.min(1) as isize.., 1).cast(dtype).pad(&[0, padding], 0.0))
}

/// The [`laplacian_encoding`] of each graph of a batch, as if it were alone, with a row for each
/// node. `of_node` holds each node's graph as an integer, and no edge may join two graphs.
pub fn laplacian_encodings(
    graph: &Graph,
    of_node: &Tensor,
    width: usize,
    dtype: DType,
) -> Result<Tensor> {
    graph.check_one_node_type()?;
    let fits = of_node.shape() == [graph.nodes()] && of_node.dtype().is_integer();
    ensure!(fits, "{graph:?} needs an integer for each node, not {}", of_node.summary());
    if graph.nodes() == 0 {
        return laplacian_encoding(graph, width, dtype);
    }
    let owners = of_node.to_vec::<i64>();
    let mut nodes = Vec::from_iter(0..graph.nodes() as u32);
    nodes.sort_by_key(|&node| owners[node as usize]);
    let mut places = vec![0u32; nodes.len()];
    (0..).zip(&nodes).for_each(|(place, &node)| places[node as usize] = place);

    let into = graph.predecessors();
    let weights = graph.weights().map(|weights| graph.to_incoming_order(&weights).to_vec::<f64>());
    let encode = |members: &[u32]| {
        let (first, mut edges) = (places[members[0] as usize], Vec::new());
        for &node in members {
            for &source in into.of(node) {
                let is_within = owners[source as usize] == owners[node as usize];
                ensure!(is_within, "the edge from node {source} to node {node} joins two graphs");
                edges.push((places[source as usize] - first, places[node as usize] - first));
            }
        }
        let mut alone = Graph::from_edges(members.len(), edges)?;
        if let Some(weights) = &weights {
            let own = members.iter().flat_map(|&node| &weights[into.span(node)]);
            alone = alone.with_weights(Vec::from_iter(own.copied()))?;
        }
        laplacian_encoding(&alone, width, dtype)
    };
    let graphs = Vec::from_iter(nodes.chunk_by(|&a, &b| owners[a as usize] == owners[b as usize]));
    // Gathered in full, so that the error is the first graph's on any number of threads.
    let encodings: Vec<Result<Tensor>> = graphs.into_par_iter().map(encode).collect();
    let encodings = encodings.into_iter().collect::<Result<Vec<_>>>()?;
    Ok(Tensor::cat(&encodings, 0).rows(&places.into()))
}

/// The best approximation of low rank to an adjacency matrix: `A ~ sources destinations^T`.
#[derive(Clone, Debug)]
pub struct SvdEmbedding {
    /// `U sqrt(S)`, in `F64`: a row for each node as the start of edges.
    pub sources: Tensor,
    /// `V sqrt(S)`: a row for each node as the end of edges.
    pub destinations: Tensor,
    /// The singular values `S`, falling.
    pub values: Vec<f64>,
}

/// Node embeddings from the `rank` largest singular values of the [adjacency](Graph::adjacency)
/// matrix. The graph may be directed or bipartite, and have negative weights.
///
/// The squared values are found to 1e-10 of the largest, so one below 1e-5 of the largest value may
/// come out too small. Signs are fixed by `V`, as in [`Eigenpairs`](super::Eigenpairs).
///
/// ```
/// use backedge_graph::{Graph, algorithms::svd_embedding};
///
/// let star = svd_embedding(&Graph::from_edges(3, [(0, 1), (0, 2)])?, 1)?;
/// let scores = star.sources.matmul(&star.destinations.t());
/// assert!((scores.to_vec::<f64>()[1] - 1.0).abs() < 1e-12);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
pub fn svd_embedding(graph: &Graph, rank: usize) -> Result<SvdEmbedding> {
    let most = graph.sources().min(graph.destinations());
    ensure!(rank <= most, "{graph:?} has {most} singular values, not {rank}");
    block_width(graph.sources().max(graph.destinations()), rank)?;
    let (matrix, scale) = to_unit_scale(&no_grad(|| graph.adjacency(DType::F64)))?;
    let span =
        Eigensolver::smallest(rank).lowest(&Operator::negative_gram(&matrix), None, None)?.vectors;
    // Factorising the image gives small values without the loss of a square root.
    let (left, values, rotation) = svd(&matrix.matmul(&span))?;
    let (right, values) = (span.matmul(&rotation.t()), values * scale);
    let factors = column_signs(&right) * (&values).sqrt();
    Ok(SvdEmbedding {
        sources: left * &factors,
        destinations: right * factors,
        values: values.to_vec(),
    })
}
