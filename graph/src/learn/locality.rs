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

/// The same batch of one whole graph, renumbered if that should make a step quicker.
pub(super) fn by_community(batch: &Batch, architecture: &Architecture) -> Result<Batch> {
    let GnnInput { x, graphs, edge_features, .. } = &batch.input;
    let (graph, width) = (&graphs[0], architecture.width());
    let size = CLUSTER_BYTES.div_ceil(width * x.dtype().size());
    let may_gain = architecture.kind != ModelKind::Mlp
        && graph.nodes() >= FEWEST_CLUSTERS * size
        // The copy of the features must stay small beside a step's memory.
        && x.values().numel() <= 2 * graph.nodes() * width
        && edge_features.is_none();
    match &batch.asked {
        Asked::Rows(rows) if may_gain => renumbered(batch, rows, size),
        _ => Ok(batch.clone()),
    }
}

/// In clusters of about `size` nodes, unless that gains too little.
fn renumbered(batch: &Batch, rows: &Tensor, size: usize) -> Result<Batch> {
    let (x, graph) = (&batch.input.x, &batch.input.graphs[0]);
    let order = Clusters::streaming(graph, graph.nodes() / size)?.members().concat();
    let mut places = vec![0; order.len()];
    (0..).zip(&order).for_each(|(place, &node)| places[node as usize] = place);
    let before = locality(graph, size, |node| node);
    if locality(graph, size, |node| places[node as usize]) < before + LEAST_GAIN {
        return Ok(batch.clone());
    }
    // Or the copies would come on top of the blocks that preprocessing left.
    memory::release_cache();
    let on_device = |ids: &[u32]| Tensor::from(ids).to(x.device());
    Ok(Batch {
        input: GnnInput::new(&x.rows(&on_device(&order)), &graph.subgraph(&order)?),
        asked: Asked::Rows(on_device(&places).rows(rows)),
        labels: batch.labels.clone(),
    })
}

/// The share of the edges whose ends are under `reach` places apart.
fn locality(graph: &Graph, reach: usize, place: impl Fn(u32) -> u32) -> f64 {
    let incoming = graph.predecessors();
    let near = (0..graph.nodes() as u32).map(|node| {
        let is_near = |&&source: &&u32| (place(source).abs_diff(place(node)) as usize) < reach;
        incoming.of(node).iter().filter(is_near).count()
    });
    near.sum::<usize>() as f64 / graph.edges().max(1) as f64
}
