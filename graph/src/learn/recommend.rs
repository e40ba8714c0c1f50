//! The likeliest new links.

use super::Predictor;
use crate::graph::check_exist;
use crate::links::top_k_among;
use crate::{Problem, Result};

impl Predictor {
    /// For each of `nodes`, the `k` nodes that it most likely links to and does not yet, from the
    /// best, with their probabilities. If there are two kinds of node, they are of the other kind.
    pub fn recommend(
        &self,
        problem: &Problem,
        nodes: &[u32],
        k: usize,
    ) -> Result<Vec<Vec<(u32, f32)>>> {
        self.check_links()?;
        let (embeddings, graph) = (self.embed(problem)?, &problem.network.graph);
        check_exist(nodes, graph.nodes())?;
        let count = graph.nodes() as u32;
        let kind = |node: u32| problem.kinds.as_ref().map(|kinds| kinds[node as usize]);
        let known = |node: u32| {
            let back = if kind(node).is_some() { graph.predecessors().of(node) } else { &[] };
            [&[node], graph.successors().of(node), back].concat()
        };
        let mut lists = vec![Vec::new(); nodes.len()];
        for (own, other) in [(None, None), (Some(0), Some(1)), (Some(1), Some(0))] {
            let (places, askers): (Vec<usize>, Vec<u32>) =
                nodes.iter().enumerate().filter(|&(_, &node)| kind(node) == own).unzip();
            let candidates = Vec::from_iter((0..count).filter(|&node| kind(node) == other));
            let known = Vec::from_iter(askers.iter().map(|&node| known(node)));
            let queries = embeddings.rows(&askers.into());
            let best = top_k_among(&queries, &embeddings, &candidates, k, |query| &known[query])?;
            for (place, list) in places.into_iter().zip(best) {
                let probability = |(node, score): (u32, f32)| (node, 1.0 / (1.0 + (-score).exp()));
                lists[place] = list.into_iter().map(probability).collect();
            }
        }
        Ok(lists)
    }
}
