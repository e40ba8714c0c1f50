//! Finding the graph in an archive.

use std::path::Path;

use backedge_autograd::DType;

use super::arrays::Arrays;
use super::attributes::{EDGES, GRAPHS, NODES, matrix};
use super::sparse::{csr_graph, scipy_graph};
use super::{IDS, TEXT_IDS};
use crate::error::{ensure, refuse};
use crate::formats::arcs::{Arcs, check_described, check_graphs_described, node_count};
use crate::formats::numpy::{floats, indices};
use crate::formats::read::Extent;
use crate::formats::{Attributes, DataSet, Graphs};
use crate::{Error, Graph, Network, NodeIds, Nodes, Result};

/// What the keys of a sparse adjacency matrix start with.
const ADJACENCY: [&str; 2] = ["adj_", "adj_matrix."];

pub(in crate::formats) fn read(path: &Path, extent: Extent) -> Result<DataSet> {
    let arrays = &mut Arrays::open(path)?;
    let list = arrays.find(&["edge_index", "edges"]);
    let counts_by_rows = list.is_some() && !arrays.contains("num_nodes");
    let values = match extent > Extent::Structure || counts_by_rows {
        true => NODES.read_values(arrays)?,
        false => Attributes::default(),
    };
    let adjacency = ADJACENCY.into_iter().find(|key| arrays.contains(&format!("{key}indptr")));
    let graph = match (list, adjacency) {
        (Some(key), _) => listed_graph(arrays, key, &values)?,
        (None, Some(prefix)) => csr_graph(arrays, prefix)?,
        (None, None) if arrays.contains("format") => scipy_graph(arrays)?,
        (None, None) => refuse!(
            "there is no `edge_index` among its arrays {:?}; save the edges under that key",
            arrays.unread
        ),
    };
    let (nodes, edges) = (graph.nodes(), graph.edges());

    let is_undirected = arrays.counts("undirected")? == [1];
    ensure!(
        !is_undirected || !graph.is_bipartite() && Arcs::of(&graph).is_symmetric(),
        "`undirected` is true, but not every edge has its reverse; list each both ways"
    );
    let mut data =
        DataSet::from(Network { ids: ids(arrays, nodes)?, is_undirected, ..graph.into() });
    if extent > Extent::Structure {
        data.nodes = NODES.complete(values, arrays, nodes)?;
        data.graphs = graphs(arrays, nodes)?;
    }
    match extent {
        Extent::Structure => {}
        Extent::NodeAttributes => NODES.check_no_other_split(&data.nodes, &arrays.unread)?,
        Extent::Everything => data.edges = EDGES.read(arrays, edges)?,
    }
    data.unread = std::mem::take(&mut arrays.unread);
    // The heterophilous graphs of Platonov and others list each edge once.
    Ok(if list == Some("edges") { data.into_undirected() } else { data })
}

fn listed_graph(arrays: &mut Arrays, key: &str, values: &Attributes) -> Result<Graph> {
    let list = indices(arrays.required(key)?)?;
    let edge_index = match *list.shape() {
        [0] => list.reshape(&[2, 0]),
        [rows, 2] if rows != 2 || key == "edges" => list.t(),
        _ => list,
    };
    let tables = || [&values.features, &values.labels].into_iter().flatten();
    let from_ids =
        || if edge_index.numel() == 0 { 0 } else { edge_index.max(..).item() as usize + 1 };
    let nodes = match arrays.counts("num_nodes")?[..] {
        [] => tables().next().map_or_else(from_ids, |table| table.size(0)).into(),
        [nodes] => Nodes::OneType(nodes as usize),
        [sources, destinations] => Nodes::TwoTypes(sources as usize, destinations as usize),
        _ => refuse!("`num_nodes` must be one number, or two for two node types"),
    };
    let described = tables().map(|table| table.values().numel()).sum::<usize>();
    check_described(node_count(nodes), edge_index.numel() + described)?;

    let graph = Graph::from_edge_index(nodes, &edge_index)?;
    drop(edge_index);
    match arrays.optional("edge_weight")? {
        None => Ok(graph),
        Some(weights) => match matrix("edge_weight", floats(weights)?)? {
            weights if weights.size(1) == 1 => graph.with_weights(weights.flatten()),
            weights => graph.with_weights(weights),
        },
    }
}

fn ids(arrays: &mut Arrays, nodes: usize) -> Result<NodeIds> {
    let Some(key) = arrays.find(&[IDS, TEXT_IDS]) else { return Ok(NodeIds::counting(0, nodes)) };
    let array = arrays.required(key)?.decode().map_err(Error::invalid)?;
    let ids = match (key, array.dtype()) {
        (IDS, dtype) if dtype.is_integer() => match array.to_vec::<i64>() {
            ids if ids.iter().all(|&id| id >= 0) => {
                NodeIds::from_numbers(ids.iter().map(|&id| id as u64))
            }
            ids => NodeIds::from_texts(ids.iter().map(i64::to_string)),
        },
        (TEXT_IDS, DType::U8) => match serde_json::from_slice::<Vec<String>>(&array.to_vec()) {
            Ok(ids) => NodeIds::from_texts(ids),
            Err(cause) => refuse!("`{key}` is not a list of strings: {cause}"),
        },
        _ => refuse!("`{key}` cannot be {}", array.summary()),
    }?;
    ensure!(ids.len() == nodes, "`{key}` has {} ids for {nodes} nodes", ids.len());
    Ok(ids)
}

fn graphs(arrays: &mut Arrays, nodes: usize) -> Result<Option<Graphs>> {
    if !arrays.contains("batch") {
        return Ok(None);
    }
    let of_node = arrays.counts("batch")?;
    ensure!(of_node.len() == nodes, "`batch` has {} values for {nodes} nodes", of_node.len());
    let least = of_node.iter().max().map_or(0, |&last| last as usize + 1);
    let count = arrays.counts("num_graphs")?.first().map_or(least, |&count| count as usize);
    ensure!(count >= least, "`batch` has {least} graphs, but `num_graphs` is {count}");
    check_graphs_described(count, nodes)?;
    Ok(Some(Graphs { count, of_node, attributes: GRAPHS.read(arrays, count)? }))
}
