//! Numbering a large graph's nodes by community, so that the rows that a layer gathers are more
//! often in cache.

use backedge_autograd::Tensor;
use backedge_autograd::kernels::memory;

use super::batch::{Asked, Batch};
use super::{Architecture, GnnInput, ModelKind};
use crate::sampling::Clusters;
use crate::{Graph, Result};

/// The hidden states of one cluster, which stay in the last-level cache among much else.
const CLUSTER_BYTES: usize = 4 << 20;
/// With fewer, most of the graph is in cache in any order.
const FEWEST_CLUSTERS: usize = 8;
/// The share of the edges that must become local, to be worth a copy of the graph and its features.
const LEAST_GAIN: f64 = 0.2;

/// The same batches of one whole graph, renumbered if that should make them quicker to run.
pub(super) fn by_community(parts: &[Batch; 3], architecture: &Architecture) -> Result<[Batch; 3]> {
    let GnnInput { x, graphs, edge_features, .. } = &parts[0].input;
    let (graph, width) = (&graphs[0], architecture.width());
    let size = CLUSTER_BYTES.div_ceil(width * x.dtype().size());
    let gathers_much = architecture.kind != ModelKind::Mlp
        && architecture.layers > 1
        && (FEWEST_CLUSTERS * size..=graph.edges()).contains(&graph.nodes());
    // The copies must stay small beside a step's memory.
    let is_cheap = x.values().numel() + 2 * graph.edges() <= 2 * graph.nodes() * width;
    if !gathers_much || !is_cheap || edge_features.is_some() {
        return Ok(parts.clone());
    }
    let order = Clusters::streaming(graph, graph.nodes() / size)?.members().concat();
    let mut places = vec![0; order.len()];
    (0..).zip(&order).for_each(|(place, &node)| places[node as usize] = place);
    let before = locality(graph, size, |node| node);
    if locality(graph, size, |node| places[node as usize]) < before + LEAST_GAIN {
        return Ok(parts.clone());
    }
    // Or the copies would come on top of the blocks that preprocessing left.
    memory::release_cache();
    // Unlike `relabel`, this needs no sort, nor a record of the edges' order.
    let graph = graph.subgraph(&order)?;
    let [order, places] = [order, places].map(|ids| Tensor::from(ids).to(x.device()));
    let input = GnnInput::new(&x.rows(&order), &graph);
    Ok(parts.clone().map(|part| {
        let Asked::Rows(rows) = &part.asked else { unreachable!("each part is some nodes") };
        Batch { input: input.clone(), asked: Asked::Rows(places.rows(rows)), ..part }
    }))
}

/// The share of the edges whose ends are under `reach` places apart.
fn locality(graph: &Graph, reach: usize, place: impl Fn(u32) -> u32) -> f64 {
    let incoming = graph.predecessors();
    let near = (0..graph.nodes() as u32).map(|node| {
        let is_near = |&&source: &&u32| (place(source).abs_diff(place(node)) as usize) < reach;
        incoming.of(node).iter().filter(is_near).count()
    });
    near.sum::<usize>() as f64 / graph.edges() as f64
}
