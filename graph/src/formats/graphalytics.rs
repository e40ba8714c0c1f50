//! The graphs of LDBC Graphalytics: the edge list `NAME.e`, the node list `NAME.v`, and
//! `NAME.properties`, which says whether the edges are directed and what they carry.

use std::path::Path;

use super::names::companion;
use super::scanner::{Claim, Line, Lines, scan};
use super::{ReadOptions, edge_list};
use crate::error::InFile;
use crate::{Error, Network, Result};

/// The number of the column after the source and the target.
const FIRST_PROPERTY: usize = 3;

#[derive(Default)]
struct Properties {
    is_undirected: bool,
    nodes: Option<Claim>,
    edges: Option<Claim>,
    edge_properties: Vec<String>,
    weight_property: Option<String>,
}

pub(super) fn read(stem: &Path, options: &ReadOptions) -> Result<Network> {
    let Some(edge_file) = companion(stem, ".e") else {
        let cause = format!("its edges belong in {}.e, which is missing", stem.display());
        return Err(Error::Invalid(cause).in_file(stem));
    };
    let property_file = companion(stem, ".properties");
    let properties = property_file.as_ref().map(|path| scan(path, Properties::parse));
    let properties = properties.transpose()?.unwrap_or_default();

    let weight = (options.weight_column.as_ref())
        .or(properties.weight_property.as_ref())
        .or(properties.edge_properties.first());
    let completed = ReadOptions {
        undirected: options.undirected || properties.is_undirected,
        nodes: options.nodes.clone().or_else(|| companion(stem, ".v")),
        weight_column: weight.map(|name| properties.column(name)),
        ..options.clone()
    };
    let network = edge_list::read(&edge_file, &completed, None)?.network;
    // The user's own nodes or direction make another graph than the one described.
    let is_as_described =
        options.nodes.is_none() && completed.undirected == properties.is_undirected;
    if let Some(path) = property_file.filter(|_| is_as_described) {
        properties.check_size(&network).in_file(&path)?;
    }
    Ok(network)
}

impl Properties {
    /// From lines such as `graph.NAME.directed = false`.
    fn parse(lines: &mut Lines) -> Result<Self> {
        let mut properties = Self::default();
        while let Some(line) = lines.next(b"#!")? {
            let text = line.text();
            let Some((key, value)) = text.split_once(['=', ':']) else { continue };
            let key = key.trim().to_lowercase();
            let mut words = Line::new(value.as_bytes(), line.number());
            if key.ends_with(".directed") {
                let choices = [("true", false), ("false", true)];
                properties.is_undirected = words.keyword("`directed`", &choices)?;
            } else if key.ends_with(".meta.vertices") {
                properties.nodes = Some(Claim::new(&line, words.count("the count")?, "nodes"));
            } else if key.ends_with(".meta.edges") {
                properties.edges = Some(Claim::new(&line, words.count("the count")?, "edges"));
            } else if key.ends_with(".edge-properties.names") {
                let names = value.split(',').map(str::trim).filter(|name| !name.is_empty());
                properties.edge_properties = names.map(str::to_owned).collect();
            } else if key.ends_with(".sssp.weight-property") {
                properties.weight_property = Some(words.text());
            }
        }
        Ok(properties)
    }

    /// The number of the column that holds a property. Any other name is left to the edge list.
    fn column(&self, name: &str) -> String {
        let position =
            self.edge_properties.iter().position(|known| known.eq_ignore_ascii_case(name));
        position.map_or_else(|| name.to_owned(), |position| (FIRST_PROPERTY + position).to_string())
    }

    fn check_size(&self, network: &Network) -> Result<()> {
        let graph = &network.graph;
        let lower_ends =
            |node| graph.predecessors().of(node).iter().filter(|&&end| end <= node).count();
        let edges = match network.is_undirected {
            true => (0..graph.nodes() as u32).map(lower_ends).sum(),
            false => graph.edges(),
        };
        self.nodes.iter().try_for_each(|claim| claim.check_total(graph.nodes()))?;
        self.edges.iter().try_for_each(|claim| claim.check_total(edges))
    }
}
