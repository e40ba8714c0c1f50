//! The lowest eigenvectors of a graph's Laplacian. Those of the eigenvalue 0 are written down from
//! the components, so the solver looks only for the others.

use std::cmp::Reverse;

use backedge_autograd::{DType, Tensor};

use super::eigen::{Operator, block_width, to_unit_scale};
use super::{Eigenpairs, Eigensolver, Laplacian, laplacian};
use crate::algorithms::weak_components;
use crate::algorithms::weights::Weights;
use crate::{Combine, Graph, Result};

/// A graph as spectral methods see it: `max(A, A^T)`, without loops or edges of weight 0.
pub struct Undirected {
    graph: Graph,
    /// The nodes of each, with the largest first.
    pub components: Vec<Vec<u32>>,
}

impl Undirected {
    pub fn new(graph: &Graph) -> Result<Self> {
        Weights::Strengths.check(graph, &[])?;
        let weights: Vec<f64> =
            graph.weights().map_or_else(|| vec![1.0; graph.edges()], |weights| weights.to_vec());
        let mut graph = graph.with_weights(weights.as_slice())?;
        if weights.contains(&0.0) {
            graph = graph.filter_edges(|edge, _, _| weights[edge] > 0.0)?;
        }
        let graph = graph.without_loops()?.coalesce(Combine::Sum)?.symmetrise(Combine::Max)?;
        Ok(Self { components: components(&graph)?, graph })
    }

    /// The lowest pairs of the plain or symmetric Laplacian. `accuracy` is a goal for the
    /// residuals, as a share of the least positive value.
    pub fn lowest_modes(
        &self,
        kind: Laplacian,
        count: usize,
        accuracy: Option<f64>,
    ) -> Result<Eigenpairs> {
        block_width(self.graph.nodes(), count)?;
        let null = self.null_vectors(kind, count);
        let (matrix, scale) = to_unit_scale(&laplacian(&self.graph, kind, DType::F64)?)?;
        let solver = Eigensolver::smallest(count - null.size(1));
        let rest = solver.lowest(&Operator::new(matrix), Some(&null), accuracy)?.scaled(scale);
        let after_zeros = |rest: Vec<f64>| [vec![0.0; null.size(1)], rest].concat();
        Ok(Eigenpairs {
            values: after_zeros(rest.values),
            residuals: after_zeros(rest.residuals),
            vectors: Tensor::cat(&[null, rest.vectors], 1),
        })
    }

    /// One for each of the largest components, up to `most`. When normalised, an isolated node has
    /// the eigenvalue 1 instead.
    fn null_vectors(&self, kind: Laplacian, most: usize) -> Tensor {
        let (nodes, is_plain) = (self.graph.nodes(), kind == Laplacian::Plain);
        let masses = match is_plain {
            true => vec![1.0; nodes],
            false => self.graph.adjacency(DType::F64).sum(1).to_vec::<f64>(),
        };
        let chosen = self.components.iter().filter(|members| is_plain || members.len() > 1);
        let chosen = Vec::from_iter(chosen.take(most));
        let mut vectors = vec![0.0; nodes * chosen.len()];
        for (column, members) in chosen.iter().enumerate() {
            let members = members.iter().map(|&node| node as usize);
            let total: f64 = members.clone().map(|node| masses[node]).sum();
            for node in members {
                vectors[node * chosen.len() + column] = (masses[node] / total).sqrt();
            }
        }
        Tensor::new(&vectors, &[nodes, chosen.len()])
    }
}

fn components(graph: &Graph) -> Result<Vec<Vec<u32>>> {
    let partition = weak_components(graph)?;
    let mut components = vec![Vec::new(); partition.count()];
    for (node, &label) in (0..).zip(partition.labels()) {
        components[label as usize].push(node);
    }
    components.sort_by_key(|members| Reverse(members.len()));
    Ok(components)
}
