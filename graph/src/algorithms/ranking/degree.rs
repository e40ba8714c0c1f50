//! Degree centrality: a node's edges for each other node (Freeman, "Centrality in social networks:
//! conceptual clarification", 1978).

use crate::{Graph, Result};

/// Which of a node's edges count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Degree {
    /// Those that lead to it. This is the degree in an undirected graph.
    In,
    /// Those that leave it.
    Out,
    /// Both, so that a loop or an undirected edge counts twice.
    Total,
}

/// Each node's degree divided by `nodes - 1`, or by 1 if it is alone. Weights are ignored.
pub fn degree_centrality(graph: &Graph, degree: Degree) -> Result<Vec<f64>> {
    graph.check_one_node_type()?;
    let incoming = (degree != Degree::Out).then(|| graph.predecessors());
    let outgoing = (degree != Degree::In).then(|| graph.successors());
    let edges =
        |node| incoming.iter().chain(&outgoing).map(|side| side.degree(node)).sum::<usize>();
    let others = (graph.nodes().max(2) - 1) as f64;
    Ok((0..graph.nodes() as u32).map(|node| edges(node) as f64 / others).collect())
}
