//! The graph sets of TUDataset (Morris and others, 2020).
//!
//! `NAME_A.txt` has the edges of all the graphs, with nodes numbered from 1 throughout, and
//! `NAME_graph_indicator.txt` each node's graph. Other files have a row for each node, edge or
//! graph.

use std::path::{Path, PathBuf};

use super::arcs::{Arcs, check_graphs_described};
use super::names::without_gzip;
use super::number_files::NumberFiles;
use super::read::Extent;
use super::{Attributes, DataSet, Graphs};
use crate::Result;
use crate::error::InFile;

const EDGES: &str = "_A.txt";

/// The path that the files of a set start with, if this one has its edges.
pub(super) fn stem(file: &Path) -> Option<PathBuf> {
    let name = without_gzip(file).0.file_name()?.to_str()?.strip_suffix(EDGES)?.to_owned();
    // macOS leaves a hidden twin of each file in an archive.
    (!name.is_empty() && !name.starts_with('.')).then(|| file.with_file_name(name))
}

pub(super) fn read(stem: &Path, extent: Extent) -> Result<DataSet> {
    let mut files = NumberFiles::new(stem.to_owned());
    let indicator = files.required("_graph_indicator.txt")?;
    let of_node = indicator.column(|field| field.index("the graph", 1, u32::MAX as usize))?;
    let (nodes, count) = (of_node.len(), of_node.iter().max().map_or(0, |&last| last as usize + 1));

    check_graphs_described(count, nodes).in_file(indicator.path())?;

    let mut arcs = Arcs::new(false);
    files.required(EDGES)?.for_each_row(|row| {
        let [from, to] = row.parse(|field| field.index("a node", 1, nodes))?;
        let [one, other] = [from, to].map(|node| of_node[node as usize] + 1);
        if one != other {
            return Err(row.fault(format!("the edge leads from graph {one} to graph {other}")));
        }
        arcs.push(from, to, 1.0);
        Ok(())
    })?;
    let (edges, is_undirected) = (arcs.len(), arcs.is_symmetric());
    let mut data = DataSet::from(arcs.into_network(nodes, is_undirected)?);

    let mut attributes = Attributes::default();
    if extent >= Extent::NodeAttributes {
        data.nodes = read_attributes(&mut files, "node", nodes)?;
    }
    if extent == Extent::Everything {
        data.edges = read_attributes(&mut files, "edge", edges)?;
        attributes.labels = files.labels("_graph_labels.txt", count)?;
        // A graph's attributes are the targets of a regression, unless it has classes.
        match attributes.labels {
            None => attributes.labels = files.labels("_graph_attributes.txt", count)?,
            Some(_) => attributes.features = files.features("_graph_attributes.txt", count)?,
        }
        data.unread = files.untaken(stem.parent().unwrap_or(stem));
    }
    Ok(DataSet { graphs: Some(Graphs { count, of_node, attributes }), ..data })
}

fn read_attributes(files: &mut NumberFiles, item: &str, rows: usize) -> Result<Attributes> {
    Ok(Attributes {
        features: files.features(&format!("_{item}_attributes.txt"), rows)?,
        labels: files.labels(&format!("_{item}_labels.txt"), rows)?,
        ..Attributes::default()
    })
}
