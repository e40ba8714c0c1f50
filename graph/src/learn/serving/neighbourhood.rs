//! The part of a graph, extended by a request, that some nodes' outputs depend on.

use backedge_autograd::{Device, Tensor};
use foldhash::HashMap;

use crate::graph::Inflow;
use crate::matrix::stack_rows;
use crate::{Gnn, GnnInput, Graph, ModelKind, Result};

/// A graph with its preprocessed features, on the CPU.
#[derive(Debug)]
pub(super) struct Base {
    graph: Graph,
    x: Tensor,
    /// These two are in the order of the graph's predecessors.
    edge_features: Option<Tensor>,
    weights: Option<Vec<f64>>,
    inflows: Vec<Inflow>,
}

/// What a request adds. Its nodes are numbered after the graph's.
#[derive(Default)]
pub(super) struct Extension {
    pub x: Option<Tensor>,
    pub edge_features: Option<Tensor>,
    incoming: HashMap<u32, Vec<Edge>>,
}

#[derive(Clone, Copy)]
struct Edge {
    source: u32,
    weight: f64,
    /// Of its features.
    row: usize,
}

impl Extension {
    pub fn add(&mut self, source: u32, destination: u32, weight: f64, row: u32) {
        self.incoming.entry(destination).or_default().push(Edge {
            source,
            weight,
            row: row as usize,
        });
    }
}

impl Base {
    pub fn new(GnnInput { x, mut graphs, edge_features, .. }: GnnInput) -> Self {
        let graph = graphs.swap_remove(0);
        let given = graph.weights().map(|weights| weights.to_vec::<f64>());
        let mut inflows = vec![Inflow::ISOLATED; graph.nodes()];
        for (edge, (source, destination)) in graph.to_edges().into_iter().enumerate() {
            let weight = given.as_ref().map_or(1.0, |weights| weights[edge]);
            inflows[destination as usize].add(source == destination, weight);
        }
        let in_order = |values: Tensor| graph.to_incoming_order(&values.to(Device::Cpu));
        let (edge_features, weights) = (edge_features.map(in_order), graph.weights().map(in_order));
        let weights = weights.map(|weights| weights.to_vec());
        Self { x: x.to(Device::Cpu), graph, edge_features, weights, inflows }
    }

    /// Nested blocks for `nodes`, and the row of the model's results that each of them gets.
    pub fn input(
        &self,
        nodes: &[u32],
        added: &Extension,
        model: &Gnn,
    ) -> Result<(GnnInput, Vec<u32>)> {
        let (architecture, (_, device)) = (model.architecture(), model.placement());
        let is_normalised = architecture.kind == ModelKind::Gcn;
        let mut reached = Reached::default();
        let rows = Vec::from_iter(nodes.iter().map(|&node| reached.place(node)));

        // Breadth first, so that the nodes within some hops are the first so many.
        let (mut offsets, mut sources, mut weights, mut edge_rows) =
            (vec![0], vec![], vec![], vec![]);
        let mut within = Vec::new();
        for _ in 0..architecture.layers {
            within.push(reached.nodes.len());
            for place in offsets.len() - 1..reached.nodes.len() {
                let node = reached.nodes[place];
                let edges =
                    self.edges_into(node, added).filter(|_| architecture.kind != ModelKind::Mlp);
                for Edge { source, weight, row } in edges {
                    sources.push(reached.place(source));
                    // Whichever loop comes last here has the weight of the last that was given.
                    weights.push(if source == node {
                        self.inflow(node, added).loop_weight
                    } else {
                        weight
                    });
                    edge_rows.push(row);
                }
                offsets.push(sources.len() as i64);
            }
        }
        // The farthest nodes only send. A loop of their whole degree gives them their normalisation.
        for (place, &node) in reached.nodes.iter().enumerate().skip(offsets.len() - 1) {
            if is_normalised {
                sources.push(place as u32);
                weights.push(self.inflow(node, added).total());
            }
            offsets.push(sources.len() as i64);
        }

        let mut graph = Graph::from_csc(reached.nodes.len(), offsets, sources)?;
        if is_normalised {
            graph = graph.with_weights(weights)?;
        }
        // A block meets its sources in the order in which the search did.
        let graphs =
            within.iter().rev().map(|&count| Ok(graph.block(&Vec::from_iter(0..count as u32))?.0));
        let node_rows = Vec::from_iter(reached.nodes.iter().map(|&node| node as usize));
        let edge_features = (self.edge_features.as_ref())
            .map(|old| rows_of_both(old, added.edge_features.as_ref(), &edge_rows));
        let input = GnnInput {
            x: rows_of_both(&self.x, added.x.as_ref(), &node_rows)?.to(device),
            graphs: graphs.collect::<Result<_>>()?,
            edge_features: edge_features.transpose()?.map(|features| features.to(device)),
            members: None,
        };
        Ok((input, rows))
    }

    /// With the rows of added edges after the graph's.
    fn edges_into<'a>(
        &'a self,
        node: u32,
        added: &'a Extension,
    ) -> impl Iterator<Item = Edge> + 'a {
        let incoming = self.graph.predecessors();
        let entries = if (node as usize) < incoming.nodes() { incoming.span(node) } else { 0..0 };
        let old = entries.map(move |row| {
            let weight = self.weights.as_ref().map_or(1.0, |weights| weights[row]);
            Edge { source: incoming.neighbours()[row], weight, row }
        });
        let new = added.incoming.get(&node).into_iter().flatten();
        old.chain(new.map(|edge| Edge { row: self.graph.edges() + edge.row, ..*edge }))
    }

    fn inflow(&self, node: u32, added: &Extension) -> Inflow {
        let mut inflow = self.inflows.get(node as usize).copied().unwrap_or(Inflow::ISOLATED);
        for edge in added.incoming.get(&node).into_iter().flatten() {
            inflow.add(edge.source == node, edge.weight);
        }
        inflow
    }
}

/// Nodes, numbered as they are first met.
#[derive(Default)]
struct Reached {
    nodes: Vec<u32>,
    places: HashMap<u32, u32>,
}

impl Reached {
    fn place(&mut self, node: u32) -> u32 {
        *self.places.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() as u32 - 1
        })
    }
}

/// `rows` of the matrix that has `new` below `old`, without making that.
fn rows_of_both(old: &Tensor, new: Option<&Tensor>, rows: &[usize]) -> Result<Tensor> {
    let indices = |rows: &mut dyn Iterator<Item = usize>| {
        Tensor::from(Vec::from_iter(rows.map(|row| row as i64)))
    };
    let count = old.size(0);
    let picked = old.rows(&indices(&mut rows.iter().copied().filter(|&row| row < count)));
    let Some(new) = new else { return Ok(picked) };
    let (mut next, first_new) = (0.., picked.size(0));
    let place = |&row: &usize| match row.checked_sub(count) {
        Some(row) => first_new + row,
        None => next.next().expect("it never ends"),
    };
    let new = if picked.is_sparse() { new.to_sparse() } else { new.to_dense() };
    Ok(stack_rows(&[picked, new])?.rows(&indices(&mut rows.iter().map(place))))
}
