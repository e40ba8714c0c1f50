//! The graph that batches are parts of.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use backedge_autograd::Tensor;

use super::EdgeSource;
use super::draw::Lists;
use crate::error::{ensure, refuse};
use crate::graph::{Block, Degrees, Inflow, Numbering, Origin};
use crate::{Graph, Nodes, Result};

/// A pass over the graph holds this many edges at once, or one node's if those are more.
const RUN_EDGES: usize = 1 << 17;

/// The graph that batches are drawn from: a `&Graph`, or any [`EdgeSource`]. Clones are cheap.
#[derive(Clone)]
pub struct Parent {
    pub(super) edges: Arc<dyn EdgeSource>,
    reads_weights: bool,
    degrees: Option<Degrees>,
}

impl From<&Graph> for Parent {
    fn from(graph: &Graph) -> Self {
        Self::new(Arc::new(graph.clone()))
    }
}

impl fmt::Debug for Parent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Parent").field(&self.edges.node_counts()).finish()
    }
}

impl Parent {
    /// Nothing is read yet.
    pub fn new(edges: Arc<dyn EdgeSource>) -> Self {
        Self { edges, reads_weights: true, degrees: None }
    }

    /// The same edges without their weights.
    pub fn without_weights(self) -> Self {
        match self.edges.in_memory() {
            Some(graph) => Self::from(&graph.without_weights()),
            None => Self { edges: self.edges, reads_weights: false, degrees: None },
        }
    }

    /// Counts the degrees of a graph that is not in memory, without which a GCN cannot take its
    /// blocks. If it has weights or may have loops, that reads every edge.
    pub fn with_degrees(self) -> Result<Self> {
        if self.edges.in_memory().is_some() {
            return Ok(self);
        }
        let (has_loops, has_weights) =
            (self.edges.may_have_loops(), self.weights_at(&[])?.is_some());
        let (mut given, mut looped) = (Vec::new(), Vec::new());
        let mut loops = (has_loops && has_weights).then(Vec::<f64>::new);
        self.for_each_run(&Vec::from_iter(0..self.nodes()? as u32), &mut |nodes| {
            if !has_loops && !has_weights {
                for span in self.edges.spans(nodes)? {
                    given.push(span.len() as f64);
                    looped.push(span.len() as f64 + 1.0);
                }
                return Ok(());
            }
            let lists = Lists::whole(&self, nodes)?;
            let weights = self.weights_at(&lists.entries)?;
            for (&node, span) in nodes.iter().zip(lists.spans()) {
                let (mut all, mut inflow) = (0.0, Inflow::ISOLATED);
                for edge in span {
                    let weight = weights.as_ref().map_or(1.0, |weights| weights[edge]);
                    ensure!(weight >= 0.0, "an edge into node {node} has the weight {weight}");
                    all += weight;
                    inflow.add(lists.sources[edge] == node, weight);
                }
                given.push(all);
                looped.push(inflow.total());
                if let Some(loops) = &mut loops {
                    loops.push(inflow.loop_weight);
                }
            }
            Ok(())
        })?;
        let (totals, loops) = ([given.into(), looped.into()], loops.map(Tensor::from));
        Ok(Self { degrees: Some(Degrees { totals, loops }), ..self })
    }

    /// As [`Graph::block`].
    pub fn block(&self, destinations: &[u32]) -> Result<(Graph, Vec<u32>)> {
        let mut nodes = Numbering::of(destinations, self.nodes()?)?;
        let mut lists = Lists::whole(self, destinations)?;
        nodes.renumber(&mut lists.sources);
        Ok((self.assemble(lists, nodes.nodes(), None)?, nodes.into_nodes()))
    }

    /// The edges among `nodes`, as a block in which `nodes[i]` is node `i`. In a sum, the edges that
    /// a node keeps stand for all that it had.
    pub fn induced(&self, nodes: &[u32]) -> Result<Graph> {
        let numbering = Numbering::of(nodes, self.nodes()?)?;
        let mut lists = Lists::whole(self, nodes)?;
        let degrees = Vec::from_iter(lists.spans().map(|span| span.len() as f32));
        lists.retain(|_, source| numbering.find(source).is_some());
        for source in &mut lists.sources {
            *source = numbering.find(*source).expect("it was kept");
        }
        let shares = lists
            .spans()
            .zip(degrees)
            .flat_map(|(kept, degree)| std::iter::repeat_n(degree / kept.len() as f32, kept.len()));
        lists.shares = shares.collect();
        self.assemble(lists, nodes, None)
    }

    /// The number of nodes, which must be of one type.
    pub(super) fn nodes(&self) -> Result<usize> {
        let is_block = self.edges.in_memory().is_some_and(|graph| graph.as_block().is_some());
        match self.edges.node_counts() {
            Nodes::OneType(nodes) if !is_block => Ok(nodes),
            _ => refuse!("only a whole graph of one node type has blocks"),
        }
    }

    pub(super) fn weights_at(&self, entries: &[usize]) -> Result<Option<Vec<f64>>> {
        if self.reads_weights { self.edges.weights_at(entries) } else { Ok(None) }
    }

    /// The block of `lists`, whose sources are places in `sources`. Its `destinations` are given if
    /// they are of another type.
    pub(super) fn assemble(
        &self,
        Lists { offsets, entries, sources: places, shares }: Lists,
        sources: &[u32],
        destinations: Option<&[u32]>,
    ) -> Result<Graph> {
        let origin = match self.edges.in_memory() {
            Some(graph) => {
                Origin::InMemory { parent: graph.clone(), entries, edges: OnceLock::new() }
            }
            None => Origin::Elsewhere {
                weights: self.weights_at(&entries)?.map(Tensor::from),
                degrees: self.degrees.clone(),
            },
        };
        let (sources, destinations) = (sources.into(), destinations.map(Tensor::from));
        Graph::from_block(
            &offsets,
            &places,
            Block { origin, sources, destinations, shares, is_aggregated: false },
        )
    }

    /// Calls `visit` with `nodes` in order, a few at a time, so that their edges take little memory.
    pub(super) fn for_each_run(
        &self,
        nodes: &[u32],
        visit: &mut dyn FnMut(&[u32]) -> Result<()>,
    ) -> Result<()> {
        self.runs(nodes)?.into_iter().try_for_each(|run| visit(&nodes[run]))
    }

    /// The places in `nodes` of those runs.
    pub(super) fn runs(&self, nodes: &[u32]) -> Result<Vec<Range<usize>>> {
        let (mut runs, mut run, mut edges) = (Vec::new(), 0..0, 0);
        for some in nodes.chunks(RUN_EDGES) {
            for span in self.edges.spans(some)? {
                // A node costs as much as an edge.
                if edges + span.len() >= RUN_EDGES && !run.is_empty() {
                    runs.push(run.clone());
                    (run.start, edges) = (run.end, 0);
                }
                (run.end, edges) = (run.end + 1, edges + span.len() + 1);
            }
        }
        runs.extend((!run.is_empty()).then_some(run));
        Ok(runs)
    }
}
