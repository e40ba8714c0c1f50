//! Choosing a writer, and telling what it leaves out.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use backedge_autograd::interop::write_atomically;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::data_set::name_omissions;
use super::names::{extension, without_gzip};
use super::{Conversion, DataSet, dot, edge_list, matrix_market, npz};
use crate::error::{InFile, ensure, refuse};
use crate::{Error, Network, NodeIds, Result, Store};

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Npz,
    Store,
    Text(Text),
}

#[derive(Clone, Copy, PartialEq)]
enum Text {
    EdgeList { separator: u8 },
    MatrixMarket,
    Dot,
}

impl Network {
    /// Writes the graph, atomically, in the format that the name implies. A text file whose name
    /// goes on with `.gz` is compressed.
    ///
    /// | Name | Format |
    /// |---|---|
    /// | `.csv`, `.tsv` | an edge list with commas or tabs |
    /// | `.txt`, `.el`, `.edges` | an edge list with spaces |
    /// | `.mtx` | Matrix Market |
    /// | `.npz` | NumPy arrays with PyG's keys, which lose nothing |
    /// | `.store` | a memory-mapped [`Store`] |
    /// | `.dot`, `.gv` | Graphviz |
    ///
    /// The result names what the format cannot hold, such as "the node ids".
    pub fn write(&self, path: impl AsRef<Path>) -> Result<Vec<String>> {
        write(&self.clone().into(), path.as_ref())
    }

    /// Refuses a name that implies no format of [`Self::write`].
    pub fn check_output_name(path: impl AsRef<Path>) -> Result<()> {
        Format::of(path.as_ref()).map(drop).in_file(path.as_ref())
    }
}

impl DataSet {
    /// Like [`Network::write`]. Only an `.npz` archive or a store holds the features, labels and splits.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<Vec<String>> {
        write(self, path.as_ref())
    }
}

fn write(data: &DataSet, path: &Path) -> Result<Vec<String>> {
    let Network { graph, ids, .. } = &data.network;
    ensure!(ids.len() == graph.nodes(), "there are {} ids for {graph:?}", ids.len());
    let format = match Format::of(path).in_file(path)? {
        Format::Npz => return npz::write(data, path).map(|()| Vec::new()),
        Format::Store => {
            return Ok(Conversion::default().write(data.clone(), path, &|_| {})?.omitted);
        }
        Format::Text(format) => format,
    };
    let written = write_atomically(path, |out| {
        if !without_gzip(path).1 {
            return format.write(&data.network, out);
        }
        let mut text = BufWriter::new(GzEncoder::new(out, Compression::default()));
        format.write(&data.network, &mut text)?;
        text.into_inner().map_err(io::IntoInnerError::into_error)?.finish().map(drop)
    });
    written.map_err(|cause| Error::invalid(cause).in_file(path))?;
    Ok(format.omissions(data))
}

impl Format {
    fn of(path: &Path) -> Result<Self> {
        let is_compressed = without_gzip(path).1;
        Ok(Self::Text(match (extension(path).as_str(), is_compressed) {
            ("npz", false) => return Ok(Self::Npz),
            _ if Store::is_named(path) => return Ok(Self::Store),
            ("csv", _) => Text::EdgeList { separator: b',' },
            ("tsv", _) => Text::EdgeList { separator: b'\t' },
            ("txt" | "el" | "edges", _) | ("", true) => Text::EdgeList { separator: b' ' },
            ("mtx" | "mm", _) => Text::MatrixMarket,
            ("dot" | "gv", _) => Text::Dot,
            _ => refuse!(
                "no such format can be written; end the name in .npz or .store, or in .csv, .tsv, \
                 .txt, .el, .mtx or .dot, which may go on with .gz"
            ),
        }))
    }
}

impl Text {
    fn write(self, network: &Network, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::EdgeList { separator } => edge_list::write(network, separator, out),
            Self::MatrixMarket => matrix_market::write(network, out),
            Self::Dot => dot::write(&network.with_one_node_type(), out),
        }
    }

    fn omissions(self, data: &DataSet) -> Vec<String> {
        let network = &data.network;
        let is_edge_list = matches!(self, Self::EdgeList { .. });
        let is_matrix = self == Self::MatrixMarket;
        let structure = [
            (
                "the node ids",
                is_matrix && network.ids != NodeIds::counting(1, network.graph.nodes()),
            ),
            ("the two node types", !is_matrix && network.graph.is_bipartite()),
            ("the isolated nodes", is_edge_list && has_isolated_nodes(network)),
            ("the division into graphs", data.graphs.is_some()),
        ];
        name_omissions(&structure, data.attributes())
    }
}

fn has_isolated_nodes(network: &Network) -> bool {
    let (into, out_of) = (network.graph.in_degrees(), network.graph.out_degrees());
    if network.graph.is_bipartite() {
        return into.contains(&0) || out_of.contains(&0);
    }
    into.iter().zip(&out_of).any(|(into, out_of)| into + out_of == 0)
}
