//! A graph with all that one task needs.

use std::fmt::{self, Display};
use std::str::FromStr;

use backedge_autograd::Device;
use serde::{Deserialize, Serialize};

use super::{External, Features, Split, Targets};
use crate::choices::from_name;
use crate::error::{ensure, refuse};
use crate::{Error, Graph, Network, NodeData, NodeIds, Result};

/// What a model makes a prediction for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    /// Each node.
    #[default]
    Node,
    /// Pairs of nodes: whether an edge joins them.
    Link,
    /// Each graph of a set.
    Graph,
}

impl FromStr for Task {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        from_name(name)
    }
}

impl Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// How a disjoint union divides into graphs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GraphIds {
    /// The graph of each node, from 0: PyG's `batch`. A graph's nodes need not be consecutive.
    pub of_node: Vec<u32>,
    /// What each graph is called.
    pub ids: NodeIds,
}

/// The data for one task. Its items are the nodes, the graphs, or for links the stored edges.
#[derive(Clone, Debug)]
pub struct Problem {
    /// What is predicted.
    pub task: Task,
    /// The graph, or the disjoint union of the graphs, with one node type.
    pub network: Network,
    /// With a row for each node.
    pub features: Features,
    /// With a row for each stored edge.
    pub edge_features: Features,
    /// If it is a set of graphs.
    pub graphs: Option<GraphIds>,
    /// With a row for each node or graph. Links have none.
    pub targets: Option<Targets>,
    /// Of the items, if the data comes with one. Both directions of an edge are in one part.
    pub split: Option<Split>,
    /// Of the items, with NaN for none.
    pub times: Option<Vec<f64>>,
    /// Each node's kind, if there are two: 0 for the sources, such as users, and 1 for the others.
    pub kinds: Option<Vec<u8>>,
    /// The edges and features, if they are not in memory.
    pub external: Option<External>,
    /// What the user should know about how the files were read.
    pub notes: Vec<String>,
}

impl Problem {
    /// With nothing but the graph. Two node types become one, and are kept as `kinds`.
    pub fn new(task: Task, network: impl Into<Network>) -> Self {
        let mut network: Network = network.into();
        let kinds = Self::kinds_of(&network.graph);
        if kinds.is_some() {
            network = network.with_one_node_type().into_owned();
        }
        let (features, edge_features, graphs, targets, split, times, notes) = Default::default();
        Self {
            task,
            network,
            features,
            edge_features,
            graphs,
            targets,
            split,
            times,
            kinds,
            external: None,
            notes,
        }
    }

    pub(crate) fn kinds_of(graph: &Graph) -> Option<Vec<u8>> {
        let kind = |node| u8::from(node >= graph.sources());
        graph.is_bipartite().then(|| (0..graph.nodes()).map(kind).collect())
    }

    pub(crate) fn check_has_graphs(&self) -> Result<()> {
        ensure!(
            self.task != Task::Graph || self.graphs.is_some(),
            "this is one graph, and not a set of them; give a table of the nodes with a column \
             that says which graph each is in"
        );
        Ok(())
    }

    /// The number of stored edges, be they in memory or [`External`].
    pub fn edges(&self) -> usize {
        self.external.as_ref().map_or(self.network.graph.edges(), |external| external.edge_count)
    }

    /// Whether those edges have weights.
    pub fn has_weights(&self) -> bool {
        match &self.external {
            Some(external) => matches!(external.edges.weights_at(&[]), Ok(Some(_))),
            None => self.network.graph.weights().is_some(),
        }
    }

    /// The number of items.
    pub fn items(&self) -> usize {
        match self.task {
            Task::Node => self.network.graph.nodes(),
            Task::Link => self.network.graph.edges(),
            Task::Graph => self.graphs.as_ref().map_or(0, |graphs| graphs.ids.len()),
        }
    }

    /// Refuses any length or index that does not fit the graph.
    pub fn check(&self) -> Result<()> {
        let graph = &self.network.graph;
        graph.check_one_node_type()?;
        let item = if self.task == Task::Link { "edge".into() } else { self.task.to_string() };
        let (nodes, items) = ((graph.nodes(), "node"), (self.items(), item.as_str()));
        self.check_has_graphs()?;
        ensure!(self.task != Task::Link || self.targets.is_none(), "links take no labels");
        for (found, what, (count, noun)) in [
            (Some(self.network.ids.len()), "ids", nodes),
            (self.features.rows(), "rows of features", nodes),
            (self.edge_features.rows(), "rows of features", (graph.edges(), "edge")),
            (self.kinds.as_ref().map(Vec::len), "kinds", nodes),
            (self.graphs.as_ref().map(|graphs| graphs.of_node.len()), "graph numbers", nodes),
            (self.targets.as_ref().map(Targets::rows), "labels", items),
            (self.times.as_ref().map(Vec::len), "times", items),
        ] {
            let found = found.unwrap_or(count);
            ensure!(found == count, "there are {found} {what} for {count} {noun}s");
        }
        for features in [&self.features, &self.edge_features] {
            if let Features::Matrix(x) = features {
                ensure!(x.rank() == 2, "features must be a matrix, not {}", x.summary());
            }
        }
        ensure!(self.kinds.iter().flatten().all(|&kind| kind < 2), "a kind must be 0 or 1");
        self.graphs.iter().try_for_each(|graphs| graphs.check(&self.network))?;
        ensure!(
            self.external.is_none() || self.task == Task::Node,
            "a graph that is not in memory can be used only for its nodes"
        );
        self.external.iter().try_for_each(|external| external.check(nodes.0))?;
        self.targets.iter().try_for_each(Targets::check)?;
        if let Some(split) = &self.split {
            let all = || vec![true; items.0];
            let is_labelled = self.targets.as_ref().map_or_else(all, Targets::is_labelled);
            Split::check(split.parts(), &item, &is_labelled)?;
            ensure!(!split.train.is_empty(), "the split has no training {item}s");
        }
        Ok(())
    }
}

impl GraphIds {
    fn check(&self, network: &Network) -> Result<()> {
        let count = self.ids.len();
        if let Some(graph) = self.of_node.iter().find(|&&graph| graph as usize >= count) {
            refuse!("there is no graph {graph} among {count}, numbered from 0");
        }
        let graph_of = |node: u32| self.of_node[node as usize];
        let predecessors = network.graph.predecessors();
        for to in 0..self.of_node.len() as u32 {
            if let Some(&from) =
                predecessors.of(to).iter().find(|&&it| graph_of(it) != graph_of(to))
            {
                let [a, b] = [from, to].map(|node| network.ids.name(node));
                let [one, other] = [from, to].map(|node| self.ids.name(graph_of(node)));
                refuse!(
                    "the edge from {a} to {b} leads from graph {one} to graph {other}; node ids \
                     must differ between graphs"
                );
            }
        }
        Ok(())
    }
}

impl From<NodeData> for Problem {
    /// For classifying its nodes. It is undirected if each edge has its reverse.
    fn from(data: NodeData) -> Self {
        let data = data.to(Device::Cpu);
        let names = Vec::from_iter(data.classes.iter().map(i64::to_string));
        let [train, val, test] = [&data.train, &data.val, &data.test].map(|part| part.to_vec());
        let is_undirected = data.graph.has_every_reverse();
        Self {
            targets: (!names.is_empty())
                .then(|| Targets::Classes { names, of_item: data.y.to_vec() }),
            split: data.has_split().then_some(Split { train, val, test }),
            features: if data.x.numel() > 0 { Features::Matrix(data.x) } else { Features::None },
            ..Self::new(Task::Node, Network { is_undirected, ..data.graph.into() })
        }
    }
}
