//! From graph files and tables to a store.

use std::mem;
use std::path::{Path, absolute};

use backedge_autograd::DType;
use backedge_autograd::kernels::memory;

use super::{TableOptions, published, stored};
use crate::error::{InFile, ensure};
use crate::formats::data_set::name_omissions;
use crate::formats::names::extension;
use crate::formats::{DataSet, ReadOptions, edge_list, read};
use crate::store::{self, Spill};
use crate::{Error, Features, Problem, Progress, Result, Store, Task};

/// How to make a [`Store`].
///
/// An edge list and an `.npy` matrix of features may be larger than memory: they pass through
/// temporary files beside the output. The output appears whole or not at all.
///
/// ```
/// use backedge_graph::{Conversion, Store};
///
/// # let folder = tempfile::tempdir()?;
/// # let [edges, store] = ["edges.csv", "graph.store"].map(|name| folder.path().join(name));
/// std::fs::write(&edges, "source,target\nAnn,Bo\nBo,Cy\n")?;
/// let mut conversion = Conversion::default();
/// conversion.options.undirected = true;
/// conversion.run(&edges, &store, &|_progress| {})?;
/// assert_eq!(Store::open(&store)?.edges(), 4);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conversion {
    /// How to read the graph.
    pub options: ReadOptions,
    /// Features, which must be an `.npy` matrix, and labels, to join to it.
    pub tables: TableOptions,
    /// One of [`Store::DTYPES`], for the features. By default half precision stays so, and all
    /// else becomes `F32`.
    pub dtype: Option<DType>,
    /// About how many edges, or feature values, are in memory at a time. The store does not depend
    /// on it.
    pub at_once: usize,
}

impl Default for Conversion {
    fn default() -> Self {
        let (options, tables, dtype) = Default::default();
        Self { options, tables, dtype, at_once: 1 << 23 }
    }
}

/// What a [`Conversion`] wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Converted {
    /// The number of nodes.
    pub nodes: usize,
    /// The number of stored edges.
    pub edges: usize,
    /// What the data had but a store cannot hold, such as "the edge features".
    pub omitted: Vec<String>,
    /// The columns, arrays and files that were not read.
    pub unread: Vec<String>,
    /// What the user should know about how the tables were read.
    pub notes: Vec<String>,
}

type Listener<'a> = &'a (dyn Fn(Progress) + Sync);

impl Conversion {
    /// Converts a file or folder in any format of [`DataSet::read`].
    pub fn run(&self, source: &Path, output: &Path, progress: Listener) -> Result<Converted> {
        let spill = self.prepare(output, progress)?;
        if Store::is_at(source) {
            let problem = stored::problem(source, Task::Node, &self.options, &self.tables)?;
            return self.finish(problem, output, &spill);
        }
        let data = match read::is_edge_list(source) {
            true => edge_list::read(source, &self.options, Some(&spill))?,
            false => DataSet::read(source, &self.options)?,
        };
        self.write(data, output, progress)
    }

    /// [`Self::run`], for data that has been read.
    pub fn write(&self, mut data: DataSet, output: &Path, progress: Listener) -> Result<Converted> {
        let spill = self.prepare(output, progress)?;
        let (mut omitted, unread) = (omissions(&data), mem::take(&mut data.unread));
        let data = DataSet { graphs: None, edges: Default::default(), ..data };
        let problem = published::problem(data, Task::Node, &self.tables)?;
        let converted = self.finish(problem, output, &spill)?;
        omitted.extend(converted.omitted);
        Ok(Converted { omitted, unread, ..converted })
    }

    fn prepare<'a>(&self, output: &Path, progress: Listener<'a>) -> Result<Spill<'a>> {
        let Self { tables, dtype, at_once, .. } = self;
        ensure!(
            dtype.is_none_or(|dtype| Store::DTYPES.contains(&dtype)),
            "a store holds features as f32, f16 or bf16"
        );
        ensure!(
            tables.features.as_deref().is_none_or(|path| extension(path) == "npy"),
            "a store takes its features from an .npy matrix; give any others when training"
        );
        ensure!(
            tables.time_column.is_none() && tables.graph_column.is_none(),
            "a store holds no times, and only one graph"
        );
        // Reading the edges may take long.
        for path in tables.features.iter().chain(&tables.labels) {
            path.metadata().map_err(|cause| Error::invalid(cause).in_file(path))?;
        }
        let output = output.canonicalize().or_else(|_| absolute(output)).map_err(Error::invalid)?;
        let folder = output.parent().unwrap_or(&output).to_owned();
        Ok(Spill { folder, at_once: (*at_once).max(1), progress })
    }

    fn finish(&self, problem: Problem, output: &Path, spill: &Spill) -> Result<Converted> {
        let TableOptions { labels, label_column, split_column, .. } = &self.tables;
        let is_unlabelled = problem.targets.is_none()
            && labels.is_none()
            && label_column.is_none()
            && split_column.is_none();
        // Sorting, joining and writing each need blocks of other sizes.
        memory::release_cache();
        spill.report("joining features and labels", 0, None);
        let tables = TableOptions { is_unlabelled, ..self.tables.clone() };
        let problem = problem.with_tables(&tables, Some(spill))?;
        memory::release_cache();

        let own = match &problem.features {
            Features::Matrix(x) => Some(x.dtype()).filter(|dtype| Store::DTYPES.contains(dtype)),
            _ => None,
        };
        let dtype = self.dtype.or(own).unwrap_or(DType::F32);
        let is_rounded = store::write(&problem, dtype, output, spill)? && self.dtype.is_none();
        let omitted = Vec::from_iter(is_rounded.then(|| "the features' digits beyond f32".into()));
        let (graph, notes) = (problem.network.graph, problem.notes);
        Ok(Converted { nodes: graph.nodes(), edges: graph.edges(), omitted, unread: vec![], notes })
    }
}

fn omissions(data: &DataSet) -> Vec<String> {
    let structure = [
        ("the two node types", data.network.graph.is_bipartite()),
        ("the division into graphs", data.graphs.as_ref().is_some_and(|graphs| graphs.count > 1)),
        ("the splits after the first", data.nodes.masks.iter().flatten().any(|it| it.size(1) > 1)),
    ];
    name_omissions(&structure, data.attributes().skip(1))
}
