//! All that a graph file or folder holds.

use backedge_autograd::{DType, Device, Tensor};

use super::arcs::Arcs;
use crate::data::{GraphsSummary, classes_of};
use crate::error::{ensure, refuse};
use crate::{Error, Network, NodeData, Result, Summary};

/// What each part of a split may be called. The first name is the one written.
pub(super) const PARTS: [&[&str]; 3] =
    [&["train", "training"], &["val", "valid", "validation", "dev"], &["test", "testing"]];

/// A graph or a set of graphs, with whatever its files say about the nodes, edges and graphs. It is
/// not yet checked for any task; [`NodeData`] converts from it.
#[derive(Clone, Debug)]
pub struct DataSet {
    /// The graph, or the disjoint union of the graphs.
    pub network: Network,
    /// With a row for each node.
    pub nodes: Attributes,
    /// With a row for each stored edge, in the graph's order of edges.
    pub edges: Attributes,
    /// How the union divides, if the data is a set of graphs.
    pub graphs: Option<Graphs>,
    /// The names of the arrays and files in the source that were not read.
    pub unread: Vec<String>,
}

/// The graphs of a set.
#[derive(Clone, Debug)]
pub struct Graphs {
    /// How many there are.
    pub count: usize,
    /// The graph of each node, from 0: PyG's `batch`.
    pub of_node: Vec<u32>,
    /// With a row for each graph.
    pub attributes: Attributes,
}

/// What is known about some items: nodes, edges or graphs. Each matrix has a row for each item.
#[derive(Clone, Debug, Default)]
pub struct Attributes {
    /// Floats, perhaps sparse.
    pub features: Option<Tensor>,
    /// `F64` classes or quantities, with a column for each task, and NaN where one is missing.
    pub labels: Option<Tensor>,
    /// `Bool` membership of the training, validation and test parts, with a column for each split.
    pub masks: [Option<Tensor>; 3],
}

impl DataSet {
    /// Describes the data, in time nearly linear in its size.
    pub fn summary(&self) -> Summary {
        let network = self.network.with_one_node_type();
        let nodes = &self.nodes;
        let labels = nodes.classes().unwrap_or_default();
        let mut summary =
            Summary::new(&network.graph, nodes.features.as_ref(), &labels, nodes.split_sizes());
        summary.node_types =
            (self.network.graph.is_bipartite()).then(|| self.network.graph.incoming().t().shape());
        summary.targets = nodes.targets();
        summary.graphs =
            self.graphs.as_ref().map(|Graphs { count, attributes, .. }| GraphsSummary {
                count: *count,
                class_sizes: classes_of(&attributes.classes().unwrap_or_default()),
                targets: attributes.targets(),
                split: attributes.split_sizes(),
            });
        summary
    }

    /// The same data with a reverse for each edge that lacks one of equal weight. Two node types
    /// become one.
    pub(super) fn into_undirected(mut self) -> Self {
        if self.network.is_undirected {
            return self;
        }
        let mut graph = self.network.with_one_node_type().graph.clone();
        let mut arcs = Arcs::of(&graph);
        let unpaired = arcs.unpaired();
        if !unpaired.is_empty() {
            let originals = (0..arcs.len()).chain(unpaired.iter().copied());
            self.edges = self.edges.select(originals);
            arcs.mirror(unpaired, 1.0);
            graph = arcs.into_graph(graph.nodes()).expect("reverses are as valid as their edges");
        }
        Self { network: Network { graph, is_undirected: true, ..self.network }, ..self }
    }

    /// Each kind of item, with its attributes.
    pub(super) fn attributes(&self) -> impl Iterator<Item = (&'static str, &Attributes)> {
        let graphs = self.graphs.as_ref().map(|graphs| ("graph", &graphs.attributes));
        [("node", &self.nodes), ("edge", &self.edges)].into_iter().chain(graphs)
    }
}

impl Attributes {
    /// The names of what is there.
    fn kinds(&self) -> impl Iterator<Item = &'static str> + use<> {
        let kinds = [
            self.features.as_ref().map(|_| "features"),
            self.labels.as_ref().map(|_| "labels"),
            self.masks.iter().flatten().next().map(|_| "split"),
        ];
        kinds.into_iter().flatten()
    }

    /// The attributes of `items`, which may repeat.
    pub(super) fn select(&self, items: impl Iterator<Item = usize>) -> Self {
        if self.kinds().next().is_none() {
            return Self::default();
        }
        let items = Tensor::from(Vec::from_iter(items.map(|item| item as i64)));
        let rows = |matrix: &Option<Tensor>| matrix.as_ref().map(|matrix| matrix.rows(&items));
        Self {
            features: rows(&self.features),
            labels: rows(&self.labels),
            masks: self.masks.each_ref().map(rows),
        }
    }

    /// The labels as whole numbers, with the least for a missing one; empty without labels.
    fn classes(&self) -> Result<Vec<i64>> {
        let Some(labels) = &self.labels else { return Ok(Vec::new()) };
        ensure!(
            labels.size(1) == 1,
            "`y` must be a single column, but has the shape {:?}; save one class for each node",
            labels.shape()
        );
        let class = |label: f64| match label {
            _ if label.is_nan() => Ok(i64::MIN),
            _ if is_whole(label) => Ok(label as i64),
            _ => refuse!("`y` holds {label}, which is not a whole number that names a class"),
        };
        labels.to_vec().into_iter().map(class).collect()
    }

    /// The columns of labels, unless they are one column of classes.
    fn targets(&self) -> Option<usize> {
        self.labels.as_ref().filter(|_| self.classes().is_err()).map(|labels| labels.size(1))
    }

    /// The members of each part of the first split.
    pub(super) fn first_split(&self) -> [Vec<i64>; 3] {
        self.masks.each_ref().map(|mask| {
            let flags = mask.iter().flat_map(|mask| mask.narrow(1, 0, 1).to_vec::<bool>());
            (0..).zip(flags).filter_map(|(item, is_member)| is_member.then_some(item)).collect()
        })
    }

    fn split_sizes(&self) -> [usize; 3] {
        self.first_split().map(|part| part.len())
    }
}

/// The names of what a format cannot hold: those parts of the `structure` that are flagged, and all
/// of some of a data set's [`attributes`](DataSet::attributes).
pub(super) fn name_omissions<'a>(
    structure: &[(&str, bool)],
    attributes: impl Iterator<Item = (&'static str, &'a Attributes)>,
) -> Vec<String> {
    let structure = structure.iter().filter(|(_, is_lost)| *is_lost);
    let attributes = attributes.flat_map(|(item, attributes)| {
        attributes.kinds().map(move |kind| format!("the {item} {kind}"))
    });
    structure.map(|&(what, _)| what.to_owned()).chain(attributes).collect()
}

/// Whether `value` is an integer, and small enough to be the one that was meant.
pub(super) fn is_whole(value: f64) -> bool {
    value.fract() == 0.0 && value.abs() < 2f64.powi(53)
}

/// One column of flags.
pub(super) fn mask(items: usize, members: impl IntoIterator<Item = u32>) -> Tensor {
    let mut flags = vec![false; items];
    members.into_iter().for_each(|member| flags[member as usize] = true);
    Tensor::new(&flags, &[items, 1])
}

impl From<Network> for DataSet {
    fn from(network: Network) -> Self {
        let (nodes, edges) = Default::default();
        Self { network, nodes, edges, graphs: None, unread: Vec::new() }
    }
}

impl From<NodeData> for DataSet {
    /// It is undirected if each edge has its reverse.
    fn from(data: NodeData) -> Self {
        let (data, count) = (data.to(Device::Cpu), data.graph.nodes());
        let label =
            |class: i64| usize::try_from(class).map_or(f64::NAN, |i| data.classes[i] as f64);
        let labels = Vec::from_iter(data.y.to_vec().into_iter().map(label));
        let nodes = Attributes {
            features: (data.x.size(1) > 0).then(|| data.x.clone()),
            labels: (!data.classes.is_empty()).then(|| Tensor::new(&labels, &[count, 1])),
            masks: [&data.train, &data.val, &data.test]
                .map(|part| data.has_split().then(|| mask(count, part.to_vec()))),
        };
        let is_undirected = Arcs::of(&data.graph).is_symmetric();
        Self { nodes, ..Network { is_undirected, ..data.graph.into() }.into() }
    }
}

impl TryFrom<DataSet> for NodeData {
    type Error = Error;

    /// With the first of the splits. The labels must be one column of classes.
    fn try_from(data: DataSet) -> Result<Self> {
        if let Some(Graphs { count: count @ 2.., .. }) = data.graphs {
            refuse!("it is a set of {count} graphs, but classifying nodes takes one graph");
        }
        let graph = data.network.graph;
        graph.check_one_node_type()?;
        let (mut labels, split) = (data.nodes.classes()?, data.nodes.first_split());
        if data.nodes.labels.is_none() {
            labels.resize(graph.nodes(), -1);
        }
        let x =
            data.nodes.features.unwrap_or_else(|| Tensor::zeros(&[graph.nodes(), 0], DType::F32));
        Self::new(graph, x, &labels)?.with_split(split)
    }
}
