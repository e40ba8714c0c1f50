//! The problem that a store poses by itself.

use std::path::Path;

use super::{TableOptions, published};
use crate::error::{InFile, ensure};
use crate::formats::read::{self, Extent};
use crate::formats::{ReadOptions, store};
use crate::{Graph, Network, Problem, Result, Store, Targets, Task};

/// The graph and the features are verified, and stay in the file.
pub(super) fn problem(
    path: &Path,
    task: Task,
    options: &ReadOptions,
    tables: &TableOptions,
) -> Result<Problem> {
    read::check_no_columns(options).in_file(path)?;
    let store = Store::open(path)?;
    let mut data = store::read(&store, Extent::Structure)?;
    read::check_has_weights(data.network.graph.weights().is_some(), options).in_file(path)?;
    if options.undirected {
        data = data.into_undirected();
    }
    if tables.features.is_none() {
        data.nodes.features = store.features()?;
    }
    let mut problem = published::problem(data, task, tables)?;
    if task == Task::Node {
        add_labels(&mut problem, &store, path, tables)?;
    }
    Ok(problem)
}

/// About the nodes, with the edges and the features left unread, unless the options change those.
pub(super) fn external(
    path: &Path,
    options: &ReadOptions,
    tables: &TableOptions,
) -> Result<Option<Problem>> {
    read::check_no_columns(options).in_file(path)?;
    let store = Store::open(path)?;
    let is_undirected = store.is_undirected();
    if tables.features.is_some() || (options.undirected && !is_undirected) {
        return Ok(None);
    }
    let nodes = Graph::from_edges(store.nodes(), [])?;
    let network = Network { ids: store.ids()?, is_undirected, ..nodes.into() };
    let mut problem = Problem::new(Task::Node, network);
    add_labels(&mut problem, &store, path, tables)?;
    problem.external = Some(store.into());
    read::check_has_weights(problem.has_weights(), options).in_file(path)?;
    Ok(Some(problem))
}

fn add_labels(
    problem: &mut Problem,
    store: &Store,
    path: &Path,
    tables: &TableOptions,
) -> Result<()> {
    if tables.is_unlabelled {
        return Ok(());
    }
    problem.split = store.split()?;
    if tables.labels.is_none() && tables.label_column.is_none() {
        problem.targets = store.targets()?;
    }
    check_kind(problem.targets.as_ref(), tables.regression).in_file(path)
}

fn check_kind(targets: Option<&Targets>, regression: Option<bool>) -> Result<()> {
    let are_quantities = targets.map(|targets| matches!(targets, Targets::Quantities { .. }));
    ensure!(
        are_quantities.zip(regression).is_none_or(|(stored, asked)| stored == asked),
        "whether its labels are quantities was settled when it was converted; give them again"
    );
    Ok(())
}
