//! The CSV folders of the Open Graph Benchmark (Hu and others, 2020).
//!
//! `raw/edge.csv.gz` has the edges of each graph in turn, with its nodes numbered from 0, and two
//! lists say how many nodes and edges each graph has. A set of graphs stores each edge once, and is
//! undirected. A single graph is directed.

use std::path::Path;

use backedge_autograd::Tensor;

use super::arcs::{Arcs, check_described};
use super::data_set::mask;
use super::names::{companion, contents, raw_folder};
use super::number_files::{NumberFile, NumberFiles};
use super::read::Extent;
use super::{Attributes, DataSet, Graphs};
use crate::error::InFile;
use crate::{Network, Result};

const NODE_COUNTS: &str = "num-node-list.csv";

pub(super) fn is_in(raw: &Path) -> bool {
    companion(&raw.join(""), NODE_COUNTS).is_some()
}

pub(super) fn read(folder: &Path, extent: Extent) -> Result<DataSet> {
    let raw = raw_folder(folder);
    let mut files = NumberFiles::new(raw.join(""));
    let sizes = files.required(NODE_COUNTS)?.column(|field| field.count("the count"))?;
    let edge_file = files.required("num-edge-list.csv")?;
    let edge_counts = edge_file.column(|field| field.count("the count"))?;
    edge_file.check_rows(edge_counts.len(), sizes.len())?;
    let (nodes, edges, is_set) = (total(&sizes), total(&edge_counts), sizes.len() != 1);
    check_described(nodes, edges.saturating_mul(2)).in_file(folder)?;

    let mut arcs = read_arcs(&files.required("edge.csv")?, &sizes, &edge_counts)?;
    let mut of_edges = Attributes::default();
    if extent == Extent::Everything {
        of_edges.features = files.features("edge-feat.csv", edges)?;
    }
    if is_set {
        let is_mirrored = |&arc: &usize| arcs.get(arc).0 != arcs.get(arc).1;
        of_edges = of_edges.select((0..edges).chain((0..edges).filter(is_mirrored)));
        arcs.mirror(0..edges, 1.0);
    }
    let network = Network { is_undirected: is_set, ..arcs.into_graph(nodes)?.into() };
    let mut data = DataSet { edges: of_edges, ..network.into() };

    let mut attributes = Attributes::default();
    if extent >= Extent::NodeAttributes {
        data.nodes.features = files.features("node-feat.csv", nodes)?;
        data.nodes.labels = files.labels("node-label.csv", nodes)?;
        if is_set {
            attributes.labels = files.labels("graph-label.csv", sizes.len())?;
            attributes.masks = read_splits(folder, sizes.len())?;
        } else {
            data.nodes.masks = read_splits(folder, nodes)?;
        }
        data.unread = files.untaken(&raw);
    }
    data.graphs = is_set.then(|| {
        let of_node = (0..).zip(&sizes).flat_map(|(graph, &size)| std::iter::repeat_n(graph, size));
        Graphs { count: sizes.len(), of_node: of_node.collect(), attributes }
    });
    Ok(data)
}

fn total(counts: &[usize]) -> usize {
    counts.iter().copied().fold(0, usize::saturating_add)
}

fn read_arcs(file: &NumberFile, sizes: &[usize], edge_counts: &[usize]) -> Result<Arcs> {
    let starts =
        sizes.iter().scan(0, |next, &size| Some(std::mem::replace(next, *next + size as u32)));
    let mut graph_of_edge = (starts.zip(sizes).zip(edge_counts))
        .flat_map(|(graph, &edges)| std::iter::repeat_n(graph, edges));
    let (mut arcs, mut rows) = (Arcs::new(false), 0);
    file.for_each_row(|row| {
        rows += 1;
        if let Some((start, &size)) = graph_of_edge.next() {
            let [from, to] = row.parse(|field| field.index("a node of this graph", 0, size))?;
            arcs.push(start + from, start + to, 1.0);
        }
        Ok(())
    })?;
    file.check_rows(rows, total(edge_counts))?;
    Ok(arcs)
}

/// A column for each folder in `split` that lists parts, in the order of their names.
fn read_splits(folder: &Path, items: usize) -> Result<[Option<Tensor>; 3]> {
    let mut columns = [const { Vec::new() }; 3];
    for kind in contents(&folder.join("split")) {
        let mut files = NumberFiles::new(kind.join(""));
        let names = ["train.csv", "valid.csv", "test.csv"];
        if names.iter().all(|name| files.optional(name).is_none()) {
            continue;
        }
        for (columns, name) in columns.iter_mut().zip(names) {
            let part = files.required(name)?;
            columns.push(mask(items, part.column(|field| field.index("the member", 0, items))?));
        }
    }
    Ok(columns.map(|columns| (!columns.is_empty()).then(|| Tensor::cat(&columns, 1))))
}
