//! Choosing a reader.

use std::path::{Path, PathBuf};

use super::names::{companion, contents, extension, raw_folder, without_gzip};
use super::{
    DataSet, ReadOptions, dimacs, edge_list, graphalytics, matrix_market, metis, npz, ogb,
    planetoid, scanner, store, tu,
};
use crate::error::{InFile, ensure, refuse};
use crate::{Network, NodeData, Result, Store};

/// How much of a data set is wanted. Each includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Extent {
    Structure,
    NodeAttributes,
    Everything,
}

enum Format {
    EdgeList,
    /// With the path that its files start with.
    Graphalytics(PathBuf),
    MatrixMarket,
    Metis,
    Dimacs,
    Npz,
    Store,
    Planetoid,
    /// With the path that its files start with.
    Tu(PathBuf),
    Ogb,
}

impl Network {
    /// Reads a graph in the format that the name implies, in any letter case. A text file may be
    /// compressed, and then ends in `.gz`.
    ///
    /// | Name | Format |
    /// |---|---|
    /// | `.mtx`, `.mm` | Matrix Market |
    /// | `.graph`, `.mgraph`, `.metis` | METIS |
    /// | `.gr` | DIMACS |
    /// | `.e`, `.v`, `.properties`, or their common stem | Graphalytics |
    /// | `.npz` | NumPy arrays, as PyG, SciPy and others name them |
    /// | `.store` | a [`Store`], which stays in its file |
    /// | a folder | Planetoid, TU or OGB; many graphs give their disjoint union |
    /// | any other | an edge list |
    ///
    /// [`DataSet::read`] also gives the features, labels and splits.
    ///
    /// ```
    /// use backedge_graph::{Network, ReadOptions};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("roads.gr");
    /// std::fs::write(&path, "p sp 3 2\na 1 2 40\na 2 3 15\n")?;
    /// let roads = Network::read(&path, &ReadOptions::default())?;
    /// assert_eq!(roads.graph.to_edges(), [(0, 1), (1, 2)]);
    /// assert_eq!(roads.ids.find("3"), Some(2));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        Ok(read(path.as_ref(), options, Extent::Structure)?.network)
    }
}

impl DataSet {
    /// Reads all that a file or folder holds, in any format of [`Network::read`].
    pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        read(path.as_ref(), options, Extent::Everything)
    }

    /// Whether the files of a folder are named as those of a Planetoid, TU or OGB data set.
    pub fn is_in(folder: impl AsRef<Path>) -> bool {
        match Format::of_folder(folder.as_ref()) {
            Ok(Format::Tu(stem)) => companion(&stem, "_graph_indicator.txt").is_some(),
            found => found.is_ok(),
        }
    }
}

impl NodeData {
    /// Reads a NumPy `.npz` archive, a Planetoid data set, or an OGB folder with one graph. Of
    /// several splits it takes the first.
    ///
    /// An archive has PyG's keys (`edge_index`, and optionally `edge_weight`, `x`, `y`,
    /// `train_mask`, `val_mask` and `test_mask`) or another layout that the manual lists. A
    /// Planetoid set is named by its folder, or by any of its `ind.*` files. Nothing in a file is
    /// ever executed.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let data = match Format::of(path).in_file(path)? {
            Format::Planetoid => return planetoid::read(path),
            Format::Tu(_) | Format::Ogb | Format::Store => {
                read(path, &ReadOptions::default(), Extent::NodeAttributes)?
            }
            _ => npz::read(path, Extent::NodeAttributes).in_file(path)?,
        };
        data.try_into().in_file(path)
    }
}

fn read(path: &Path, options: &ReadOptions, extent: Extent) -> Result<DataSet> {
    let data = as_stored(path, options, extent)?;
    Ok(if options.undirected { data.into_undirected() } else { data })
}

pub(super) fn is_edge_list(path: &Path) -> bool {
    matches!(Format::of(path), Ok(Format::EdgeList))
}

/// Only an edge list is made undirected here, so two node types stay two.
pub(super) fn as_stored(path: &Path, options: &ReadOptions, extent: Extent) -> Result<DataSet> {
    let format = Format::of(path).in_file(path)?;
    if !matches!(format, Format::EdgeList | Format::Graphalytics(_)) {
        check_no_columns(options).in_file(path)?;
    }
    let data = match format {
        Format::EdgeList => return edge_list::read(path, options, None),
        Format::Graphalytics(stem) => return Ok(graphalytics::read(&stem, options)?.into()),
        Format::MatrixMarket => scanner::scan(path, matrix_market::read)?.into(),
        Format::Metis => scanner::scan(path, metis::read)?,
        Format::Dimacs => scanner::scan(path, dimacs::read)?.into(),
        Format::Npz => npz::read(path, extent).in_file(path)?,
        Format::Store => store::read(&Store::open(path)?, extent)?,
        Format::Planetoid => planetoid::read(path)?.into(),
        Format::Tu(stem) => tu::read(&stem, extent)?,
        Format::Ogb => ogb::read(path, extent)?,
    };
    check_has_weights(data.network.graph.weights().is_some(), options).in_file(path)?;
    Ok(data)
}

pub(super) fn check_has_weights(has_weights: bool, options: &ReadOptions) -> Result<()> {
    ensure!(
        options.weight_column.is_none() || has_weights,
        "it has no weights, so give no weight column"
    );
    Ok(())
}

/// For the formats that say themselves what their nodes and edges are.
pub(super) fn check_no_columns(options: &ReadOptions) -> Result<()> {
    ensure!(
        options.source_column.is_none() && options.target_column.is_none(),
        "its format fixes the source and the target; only an edge list has such columns to choose"
    );
    ensure!(
        options.nodes.is_none(),
        "it has its own nodes; only an edge list takes a list of them"
    );
    if let Some(column) = &options.weight_column {
        ensure!(
            column == "3" || column.eq_ignore_ascii_case("weight"),
            "it has no column `{column}`; in this format the weights are called `weight` or `3`"
        );
    }
    Ok(())
}

impl Format {
    fn of(path: &Path) -> Result<Self> {
        match path.metadata() {
            Ok(metadata) if metadata.is_dir() => return Self::of_folder(path),
            Ok(_) if Store::is_at(path) => return Ok(Self::Store),
            Ok(_) if planetoid::set_name(path).is_some() => return Ok(Self::Planetoid),
            Ok(_) => {}
            Err(_) if companion(path, ".e").is_some() => {
                return Ok(Self::Graphalytics(path.to_owned()));
            }
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
                refuse!("there is no such file or folder")
            }
            Err(cause) => refuse!("{cause}"),
        }
        Ok(match extension(path).as_str() {
            "mtx" | "mm" => Self::MatrixMarket,
            "graph" | "mgraph" | "metis" => Self::Metis,
            "gr" => Self::Dimacs,
            "e" | "v" | "properties" => Self::Graphalytics(without_gzip(path).0.with_extension("")),
            "npz" => Self::Npz,
            other @ ("dot" | "gv" | "gml" | "graphml" | "gexf" | "json") => {
                refuse!("a .{other} file cannot be read; save the graph as an edge list")
            }
            _ => Self::EdgeList,
        })
    }

    fn of_folder(path: &Path) -> Result<Self> {
        let folder = raw_folder(path);
        let files = contents(&folder);
        if files.iter().any(|file| planetoid::set_name(file).is_some()) {
            return Ok(Self::Planetoid);
        }
        match &Vec::from_iter(files.iter().filter_map(|file| tu::stem(file)))[..] {
            [] if ogb::is_in(&folder) => Ok(Self::Ogb),
            [] => refuse!(
                "the folder has no Planetoid files (ind.NAME.x), TU files (NAME_A.txt) or OGB files \
                 (raw/edge.csv.gz); name a graph file in it"
            ),
            [stem] => Ok(Self::Tu(stem.clone())),
            stems => refuse!("the folder has the TU sets {stems:?}; give each its own folder"),
        }
    }
}
