//! From a graph file, and files of features and labels, to a [`Problem`].

mod arrays;
mod conversion;
mod join;
mod joined;
mod kinds;
mod labels;
mod leaks;
mod options;
mod published;
mod schedule;
mod sheet;
mod stored;
mod tables;

use std::path::Path;

pub use conversion::{Conversion, Converted};
pub use options::TableOptions;

use super::names::extension;
use super::read::{self, Extent};
use super::{DataSet, ReadOptions, npz};
use crate::error::{InFile, ensure};
use crate::matrix::check_finite;
use crate::store::Spill;
use crate::{Features, Problem, Result, Store, Task};

impl Problem {
    /// Reads a graph in any format of [`DataSet::read`], and joins the files of `tables` to it. The
    /// result has passed [`Self::check`]. Without a `task`, that is whole graphs if the data is a
    /// set of them, and otherwise nodes.
    pub fn read(
        path: impl AsRef<Path>,
        task: impl Into<Option<Task>>,
        options: &ReadOptions,
        tables: &TableOptions,
    ) -> Result<Self> {
        let path = path.as_ref();
        if Store::is_at(path) {
            let usual = if tables.graph_column.is_some() { Task::Graph } else { Task::Node };
            let task = task.into().unwrap_or(usual);
            ensure!(!has_edge_columns(task, tables), "{}", schedule::NEEDS_EDGE_LIST);
            return stored::problem(path, task, options, tables)?.with_tables(tables, None);
        }
        let mut data = read::as_stored(path, options, Extent::Everything)?;
        let is_set = tables.graph_column.is_some()
            || data.graphs.as_ref().is_some_and(|graphs| graphs.attributes.labels.is_some());
        let task = task.into().unwrap_or(if is_set { Task::Graph } else { Task::Node });
        let needs_masks = tables.split_column.is_none() && !tables.is_unlabelled;
        if needs_masks && extension(path) == "npz" {
            match (task, &data.graphs) {
                (Task::Node, _) => npz::NODES.check_no_other_split(&data.nodes, &data.unread),
                (Task::Graph, Some(graphs)) => {
                    npz::GRAPHS.check_no_other_split(&graphs.attributes, &data.unread)
                }
                _ => Ok(()),
            }
            .in_file(path)?;
        }
        let kinds = Self::kinds_of(&data.network.graph);
        if options.undirected {
            data = data.into_undirected();
        }
        let (split, times) = match has_edge_columns(task, tables) {
            true => schedule::of_edges(path, options, tables, &mut data).in_file(path)?,
            false => (None, None),
        };
        let problem = published::problem(data, task, tables).in_file(path)?;
        if let (Features::Matrix(x), None) = (&problem.features, &tables.features) {
            check_finite(x, "node").in_file(path)?;
        }
        let (split, kinds) = (split.or(problem.split), kinds.or(problem.kinds));
        Self { split, times, kinds, ..problem }.with_tables(tables, None)
    }

    /// [`Self::read`], for sampling or for predicting. The edges and features of a [`Store`] are
    /// left unread, as [`External`](crate::External), if the task is about nodes and takes them as
    /// they are.
    pub fn open(
        path: impl AsRef<Path>,
        task: impl Into<Option<Task>>,
        options: &ReadOptions,
        tables: &TableOptions,
    ) -> Result<Self> {
        let (path, task) = (path.as_ref(), task.into());
        if task.is_none_or(|task| task == Task::Node)
            && Store::is_at(path)
            && let Some(problem) = stored::external(path, options, tables)?
        {
            return problem.with_tables(tables, None);
        }
        Self::read(path, task, options, tables)
    }

    /// [`Self::read`], for data that is in memory.
    pub fn from_data_set(data: DataSet, task: Task, tables: &TableOptions) -> Result<Self> {
        ensure!(!has_edge_columns(task, tables), "{}", schedule::NEEDS_EDGE_LIST);
        published::problem(data, task, tables)?.with_tables(tables, None)
    }

    /// With a `spill`, a matrix of features is kept in a file and not in memory.
    fn with_tables(mut self, options: &TableOptions, spill: Option<&Spill>) -> Result<Self> {
        if self.task == Task::Link && options.labels.is_some() && !options.is_unlabelled {
            self.notes.push("the labels are not used, as links are learnt from the edges".into());
        }
        tables::read(&mut self, options, spill)?;
        self.check()?;
        Ok(self)
    }
}

fn has_edge_columns(task: Task, options: &TableOptions) -> bool {
    let has_columns = options.split_column.is_some() || options.time_column.is_some();
    task == Task::Link && has_columns && !options.is_unlabelled
}
