//! A table whose rows are matched to nodes or graphs.

use std::path::Path;

use super::join::{Keys, RowOf, Subject, in_order, without_point};
use super::sheet::{Clues, Sheet};
use super::{TableOptions, kinds};
use crate::dataset::{Cell, Column, names_codes};
use crate::error::{InFile, refuse};
use crate::formats::edge_list::columns::{named, numbered};
use crate::formats::edge_list::header::{self, simplified};
use crate::{Error, GraphIds, NodeIds, Problem, Result, Task};

/// Names for a column of ids, likeliest first.
const NODE_IDS: [&str; 3] = ["nodeid", "node", "vertex"];
const GRAPH_IDS: [&str; 3] = ["graphid", "graph", "batch"];
/// Less likely than those, since beside one of them it may only count the rows.
const PLAIN_ID: &str = "id";

pub(super) struct Joined {
    pub sheet: Sheet,
    pub subject: Subject,
    pub row_of: RowOf,
    /// Whether each column has been given a role, or is to be ignored.
    is_taken: Vec<bool>,
}

impl Joined {
    /// `earlier` is the table of features, if this is one of labels.
    pub fn read(
        path: &Path,
        subject: Subject,
        earlier: Option<&Sheet>,
        problem: &mut Problem,
        options: &TableOptions,
    ) -> Result<Self> {
        let is_of_graphs = subject == Subject::Graphs;
        let (chosen, is_number_foreign) = chosen_ids(is_of_graphs, earlier, options);
        let prefixes = problem.kinds.as_ref().and_then(|_| kinds::prefixes(&problem.network));
        let prefix_for = |name: &str| {
            let kind = header::stem(name) + ":";
            prefixes.iter().flatten().find(|&prefix| *prefix == kind).map(String::as_str)
        };
        let usual = [if is_of_graphs { &GRAPH_IDS[..] } else { &NODE_IDS }, &[PLAIN_ID]].concat();
        let items = subject.ids(problem).clone();
        let is_id_name = |name: &str| {
            let is_chosen = chosen.iter().any(|it| it.eq_ignore_ascii_case(name));
            (is_chosen && header::is_word(name))
                || usual.contains(&simplified(name).as_str())
                || prefix_for(name).is_some()
        };
        let is_id = |id: &str| items.find(id).is_some();
        let id_place = chosen.iter().find_map(|choice| numbered(choice));
        let sheet = Sheet::read(path, &Clues { is_id_name: &is_id_name, is_id: &is_id, id_place })?;

        let are_equal = |a, b| sheet.are_equal(a, b);
        let keys = |column: usize| Keys {
            path,
            ids: &sheet.columns[column],
            prefix: prefix_for(&sheet.names[column]).unwrap_or_default(),
            lines: Some(&sheet.lines),
            are_equal: &are_equal,
        };
        let fits = |column| keys(column).fit(&items);
        let is_of_features = |choice: &str| {
            sheet.name_by_number(choice).is_some()
                && earlier.is_some_and(|it| it.find(choice).is_some())
        };
        let find =
            |choice: &&str| sheet.find(choice).filter(|&it| !is_of_features(choice) || fits(it));
        let id = match chosen.iter().find_map(find) {
            Some(column) => column,
            None => {
                let of_kinds = sheet.names.iter().position(|name| prefix_for(name).is_some());
                let usual = usual.iter().filter_map(|&name| header::find(&[name], &sheet.names));
                let likely = id_column(&sheet, of_kinds.into_iter().chain(usual).collect(), fits)?;
                match is_number_foreign {
                    true => graph_id_column(&sheet, likely, options, fits)?,
                    false => likely,
                }
            }
        };
        let row_of = keys(id).join(subject, problem)?;
        if !is_id_name(&sheet.names[id]) {
            problem.notes.extend(doubt_about_header(&sheet.names[id], &sheet.names));
        }

        let mut is_taken = vec![false; sheet.names.len()];
        let ignored = options.ignore_columns.iter().filter(|choice| !is_of_features(choice));
        let ignored = ignored.filter_map(|choice| sheet.find(choice));
        ignored.chain([id]).for_each(|column| is_taken[column] = true);
        Ok(Self { sheet, subject, row_of, is_taken })
    }

    /// Gives a column a role.
    pub fn take(&mut self, column: usize) {
        self.is_taken[column] = true;
    }

    pub fn is_taken(&self, column: usize) -> bool {
        self.is_taken[column]
    }

    /// Gives one to any column of this name.
    pub fn take_named(&mut self, name: &str) {
        if let Some(column) = named(name, &self.sheet.names) {
            self.take(column);
        }
    }

    /// The columns without a role, besides row numbers.
    pub fn free(&self) -> impl Iterator<Item = usize> {
        let is_free = |&it: &usize| !self.is_taken[it] && !header::is_index(&self.sheet.names[it]);
        (0..self.is_taken.len()).filter(is_free)
    }

    /// The row that has each item's cell of `column`. In a table of nodes, those of a graph must
    /// agree.
    pub fn rows_for(&self, column: usize, problem: &Problem) -> Result<RowOf> {
        let is_by_graph = problem.task == Task::Graph && self.subject != Subject::Graphs;
        let Some(graphs) = problem.graphs.as_ref().filter(|_| is_by_graph) else {
            return Ok(self.row_of.clone());
        };
        let cell = |row: u32| Cell::parse(self.sheet.columns[column].get(row as usize));
        let mut row_of = vec![None; graphs.ids.len()];
        for (&graph, row) in graphs.of_node.iter().zip(&self.row_of) {
            let Some(row) = row.filter(|&row| cell(row) != Cell::Missing) else { continue };
            let first = *row_of[graph as usize].get_or_insert(row);
            if cell(first) != cell(row) {
                let (name, graph) = (&self.sheet.names[column], graphs.ids.name(graph));
                let line = self.sheet.lines[first as usize];
                let cause = format!("graph {graph} has another `{name}` on line {line}");
                return Err(self.sheet.fault(row as usize, cause));
            }
        }
        Ok(row_of)
    }

    /// The cells of `column` for each of `rows`.
    pub fn column(&self, column: usize, rows: &RowOf) -> Result<Column> {
        Ok(self.sheet.column(column)?.gather(rows.iter().copied()))
    }

    /// The graph of each node, if a column is given for that or the task needs one.
    pub fn graphs(
        &mut self,
        problem: &Problem,
        options: &TableOptions,
    ) -> Result<Option<GraphIds>> {
        let is_needed = problem.task == Task::Graph && problem.graphs.is_none();
        let column = match &options.graph_column {
            Some(choice) => self.sheet.find(choice),
            None => header::find(&GRAPH_IDS, &self.sheet.names).filter(|_| is_needed),
        };
        let Some(column) = column else { return Ok(None) };
        self.take(column);
        let name = |(node, row): (u32, &Option<u32>)| match row
            .map(|row| self.sheet.columns[column].get(row as usize))
        {
            Some(name) if !name.is_empty() => Ok(without_point(name)),
            _ => refuse!("it gives no graph for the node {}", problem.network.ids.name(node)),
        };
        let of_node = (0..).zip(&self.row_of).map(name).collect::<Result<Vec<_>>>();
        let of_node = of_node.in_file(&self.sheet.path)?;
        let mut names = Vec::from_iter(foldhash::HashSet::from_iter(of_node.iter().copied()));
        names.sort_by_cached_key(|name| in_order(name));
        let number = foldhash::HashMap::from_iter(names.iter().copied().zip(0..));
        let of_node = of_node.iter().map(|name| number[name]).collect();
        Ok(Some(GraphIds { of_node, ids: NodeIds::from_texts(names)? }))
    }
}

/// The user's choices for the column of ids, best first, and whether numbers were left out of them
/// because they count in the `earlier` table of nodes alone.
fn chosen_ids<'a>(
    is_of_graphs: bool,
    earlier: Option<&'a Sheet>,
    options: &'a TableOptions,
) -> (Vec<&'a str>, bool) {
    let graph_column = options.graph_column.as_deref().filter(|_| is_of_graphs);
    let own = if is_of_graphs { graph_column } else { options.id_column.as_deref() };
    // Ids that were given by their number in the features have the same name here, if any.
    let namesake = earlier.zip(own).and_then(|(features, it)| features.name_by_number(it));
    let is_number_foreign = is_of_graphs && namesake.is_some();
    let given = graph_column
        .into_iter()
        .chain(options.id_column.as_deref())
        .filter(|it| !is_number_foreign || numbered(it).is_none());
    let chosen = Vec::from_iter(namesake.filter(|it| header::is_word(it)).into_iter().chain(given));
    (chosen, is_number_foreign)
}

/// `paper,2019` is a header, but `zed,31` may be the row of a node without edges.
fn doubt_about_header(id: &str, names: &[String]) -> Option<String> {
    let may_be_id = header::is_word(id) && !names_codes(id) && !header::is_index(id);
    (may_be_id && !names.iter().all(|name| header::is_word(name))).then(|| {
        format!("the row of `{id}` is taken for a header; if it is data, put a header above it")
    })
}

/// The first of the `usual` columns that `fits`. Without any, the ids are in the first column, or
/// beside it, or in one with a name such as `paper_id`; or else in the only column of text that
/// fits. Other numbers, such as ages, may name nodes by chance.
fn id_column(sheet: &Sheet, usual: Vec<usize>, fits: impl Fn(usize) -> bool) -> Result<usize> {
    if let [first, others @ ..] = &usual[..] {
        let fitting = || usual.iter().copied().find(|&column| fits(column));
        return Ok(if others.is_empty() { *first } else { fitting().unwrap_or(*first) });
    }
    let names = &sheet.names;
    let has_index = header::is_index(&names[0]);
    let is_likely = |&it: &usize| it <= usize::from(has_index) || names_codes(&names[it]);
    let mut fitting = (0..names.len()).filter(is_likely).filter(|&column| fits(column));
    match (fitting.next(), fitting.next()) {
        (Some(0), Some(other)) if has_index && names_codes(&names[other]) => Ok(other),
        (Some(0), Some(other)) if has_index => {
            let name = &names[other];
            let cause =
                format!("the ids could be in the first column or in `{name}`; give the id column");
            Err(Error::Invalid(cause).in_file(&sheet.path))
        }
        (Some(first), _) => Ok(first),
        (None, _) => {
            let is_text =
                |&it: &usize| sheet.columns[it].iter().all(|id| id.parse::<f64>().is_err());
            let fitting = Vec::from_iter((0..names.len()).filter(is_text).filter(|&it| fits(it)));
            Ok(if let [only] = fitting[..] { only } else { 0 })
        }
    }
}

/// The `likely` column, or one with a number that was given for the table of nodes. Unless its name
/// tells, only one of them may fit.
fn graph_id_column(
    sheet: &Sheet,
    likely: usize,
    options: &TableOptions,
    fits: impl Fn(usize) -> bool,
) -> Result<usize> {
    if GRAPH_IDS.contains(&simplified(&sheet.names[likely]).as_str()) {
        return Ok(likely);
    }
    let given = options.graph_column.iter().chain(&options.id_column);
    let mut fitting = given.filter_map(|it| sheet.find(it)).chain([likely]).filter(|&it| fits(it));
    let first = fitting.next().unwrap_or(likely);
    let Some(other) = fitting.find(|&column| column != first) else { return Ok(first) };
    let [a, b] = [first.min(other), first.max(other)].map(|column| &sheet.names[column]);
    let cause =
        format!("the graphs could be in the column `{a}` or `{b}`; call the right one `graph_id`");
    Err(Error::Invalid(cause).in_file(&sheet.path))
}
