//! Matching the rows of a file to nodes or graphs, by their ids.

use std::borrow::Cow;
use std::path::Path;

use backedge_autograd::Tensor;
use foldhash::HashMap;

use super::kinds;
use crate::dataset::{Texts, some_of};
use crate::error::{InFile, ensure};
use crate::formats::edge_list::fields::unguarded;
use crate::{Error, NodeIds, Problem, Result, Targets, Task};

/// The row of each item, if it has one.
pub(super) type RowOf = Vec<Option<u32>>;

/// What the rows of a file are about.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subject {
    /// The features of nodes: a row that is in no edge is an isolated node.
    AllNodes,
    KnownNodes,
    Graphs,
}

impl Subject {
    pub fn ids(self, problem: &Problem) -> &NodeIds {
        match &problem.graphs {
            Some(graphs) if self == Self::Graphs => &graphs.ids,
            _ => &problem.network.ids,
        }
    }

    pub fn noun(self) -> &'static str {
        if self == Self::Graphs { "graph" } else { "node" }
    }
}

/// The ids of a file's rows.
pub(super) struct Keys<'a> {
    pub path: &'a Path,
    pub ids: &'a Texts,
    /// What goes before each id: the kind of its node.
    pub prefix: &'a str,
    /// The line of each row, in a table.
    pub lines: Option<&'a [u64]>,
    pub are_equal: &'a dyn Fn(usize, usize) -> bool,
}

impl Keys<'_> {
    /// An error names the file.
    pub fn join(&self, subject: Subject, problem: &mut Problem) -> Result<RowOf> {
        self.join_and_note(subject, problem).in_file(self.path)
    }

    /// Whether enough of them name items for this to be a column of their ids.
    pub fn fit(&self, items: &NodeIds) -> bool {
        let mut is_named = vec![false; items.len()];
        for item in self.ids.iter().filter_map(|id| self.find(id, items).ok()) {
            is_named[item as usize] = true;
        }
        is_enough(is_named.iter().filter(|&&named| named).count(), self.ids.len(), items.len())
    }

    /// The item that a cell names, or else the id that a new one would have.
    fn find(&self, cell: &str, items: &NodeIds) -> Result<u32, String> {
        let id = &cell[cell.len() - unguarded(cell.as_bytes()).len()..];
        let id = match id.starts_with(self.prefix) {
            true => Cow::Borrowed(id),
            false => Cow::Owned(format!("{}{id}", self.prefix)),
        };
        let whole = || format!("{}{}", self.prefix, without_point(&id[self.prefix.len()..]));
        items.find(&id).or_else(|| items.find(&whole())).ok_or_else(whole)
    }

    fn join_and_note(&self, subject: Subject, problem: &mut Problem) -> Result<RowOf> {
        let (items, noun) = (subject.ids(problem).clone(), subject.noun());
        let (mut row_of, mut strays, mut repeated) =
            (vec![None; items.len()], HashMap::default(), Vec::new());
        for (row, id) in self.ids.iter().enumerate() {
            if id.is_empty() {
                return Err(self.fault(row, "the id is missing".into()));
            }
            let first = match self.find(id, &items) {
                Ok(item) => *row_of[item as usize].get_or_insert(row as u32),
                Err(id) => *strays.entry(id).or_insert(row as u32),
            } as usize;
            if first != row && !(self.are_equal)(first, row) {
                let other = self
                    .lines
                    .map_or("earlier".into(), |lines| format!("on line {}", lines[first]));
                let remedy = match (problem.task, subject) {
                    (Task::Graph, Subject::AllNodes) => "node ids must differ between graphs too",
                    _ => "keep one",
                };
                let cause = format!("the id {id} is also {other}, with other values; {remedy}");
                return Err(self.fault(row, cause));
            }
            repeated.extend((first != row).then_some(id));
        }
        let joined = row_of.iter().flatten().count();
        let unmatched = (0..).zip(&row_of).filter(|(_, row)| row.is_none());
        let unmatched = Vec::from_iter(unmatched.map(|(item, _)| items.name(item)));
        let mut strays = Vec::from_iter(strays);
        strays.sort_by_cached_key(|(id, _)| in_order(id));
        let shown = |rows: &[(String, u32)]| some_of(rows.iter().map(|(id, _)| id), 3);
        ensure!(
            is_enough(joined, joined + strays.len(), items.len()),
            "{} of its ids name a {noun}: it has {}, but the {noun}s are {}; {}",
            if joined == 0 { "none".into() } else { format!("only {joined}") },
            shown(&strays),
            some_of(&unmatched, 3),
            match problem.kinds {
                Some(_) => "name the id column as in the edge file, or write the ids alike",
                None => "give the id column, or write the ids alike",
            }
        );

        let prefixes = problem.kinds.as_ref().map(|_| kinds::prefixes(&problem.network));
        let kind_of = |id: &str| match &prefixes {
            Some(prefixes) => prefixes.iter().flatten().position(|kind| id.starts_with(kind)),
            None => Some(0),
        };
        let may_add = subject == Subject::AllNodes && problem.graphs.is_none();
        let (isolated, dropped): (Vec<_>, Vec<_>) =
            strays.into_iter().partition(|(id, _)| may_add && kind_of(id).is_some());
        let mut note = |count: usize, what: &str, ids: String| {
            let path = self.path.display();
            problem.notes.extend((count > 0).then(|| format!("{path}: {what} ({count}): {ids}")));
        };
        note(repeated.len(), "rows that repeat an earlier one", some_of(&repeated, 3));
        note(isolated.len(), "ids in no edge, which are isolated nodes", shown(&isolated));
        note(dropped.len(), &format!("rows left out, as they name no {noun}"), shown(&dropped));
        note(unmatched.len(), &format!("{noun}s without a row"), some_of(&unmatched, 3));
        if let [item] = &unmatched[..]
            && let ([(stray, _)], []) | ([], [(stray, _)]) = (&isolated[..], &dropped[..])
            && (stray == "0" || item.to_string() == "0")
        {
            let doubt =
                "one file may count from 0 and the other from 1, which would mix up the rows";
            problem.notes.push(format!("{}: {doubt}", self.path.display()));
        }

        row_of.extend(isolated.iter().map(|&(_, row)| Some(row)));
        if let Some(kinds) = &mut problem.kinds {
            kinds.extend(isolated.iter().filter_map(|(id, _)| Some(kind_of(id)? as u8)));
        }
        add_isolated_nodes(problem, isolated.into_iter().map(|(id, _)| id).collect())?;
        Ok(row_of)
    }

    fn fault(&self, row: usize, cause: String) -> Error {
        match self.lines {
            Some(lines) => Error::Line { line: lines[row], cause },
            None => Error::Invalid(cause),
        }
    }
}

fn is_enough(joined: usize, rows: usize, items: usize) -> bool {
    2 * joined >= rows.min(items)
}

/// `12`, of the `12.0` that pandas writes in a column with gaps.
pub(super) fn without_point(id: &str) -> &str {
    id.strip_suffix(".0").filter(|whole| whole.parse::<i64>().is_ok()).unwrap_or(id)
}

/// Sorts integers by size, so that the order of a file's rows changes nothing.
pub(super) fn in_order(id: &str) -> (Option<i128>, String) {
    (id.parse().ok(), id.to_owned())
}

/// The edges keep their order, and the new nodes have no labels.
fn add_isolated_nodes(problem: &mut Problem, new: Vec<String>) -> Result<()> {
    if new.is_empty() {
        return Ok(());
    }
    let network = &mut problem.network;
    network.ids = network.ids.extended(new)?;
    let nodes = network.ids.len();
    network.graph = network.graph.with_nodes(nodes)?;
    match &mut problem.targets {
        Some(Targets::Classes { of_item, .. }) => of_item.resize(nodes, -1),
        Some(Targets::Quantities { names, values } | Targets::Flags { names, values }) => {
            let mut padded = values.to_vec::<f64>();
            padded.resize(nodes * names.len(), f64::NAN);
            *values = Tensor::new(&padded, &[nodes, names.len()]);
        }
        None => {}
    }
    Ok(())
}
