//! Features and labels in `.npy` and `.json` files.

use std::fmt;
use std::io::Read;
use std::path::Path;

use backedge_autograd::Tensor;
use serde::Deserializer;
use serde::de::{MapAccess, Visitor};

use super::join::{Keys, Subject};
use crate::dataset::Texts;
use crate::error::{InFile, ensure, refuse};
use crate::formats::text;
use crate::{Error, Features, IdLists, NodeIds, Problem, Result};

const REMEDY: &str = "give a table with a column of ids instead";

/// A matrix, and the row of each item: row `i` is about the one whose id is `i`. If it
/// `is_mapped`, it stays in its file.
pub(super) fn read_npy(
    path: &Path,
    subject: Subject,
    problem: &mut Problem,
    is_mapped: bool,
) -> Result<(Tensor, Vec<Option<u32>>)> {
    let array = if is_mapped { Tensor::map_npy(path) } else { Tensor::load_npy(path) };
    let array = array.map_err(Error::invalid)?;
    if !matches!(array.rank(), 1 | 2) || array.numel() == 0 {
        let shape = array.shape();
        let cause = format!("the shape {shape:?} is not that of a table");
        return Err(Error::Invalid(cause).in_file(path));
    }
    let matrix = if array.rank() == 1 { array.unsqueeze(1) } else { array };
    let (rows, noun) = (matrix.size(0), subject.noun());
    let first = first_id(rows, subject.ids(problem), noun).in_file(path)?;
    if first == 1 {
        let path = path.display();
        problem.notes.push(format!("{path}: the ids run from 1 to {rows}, so row 0 is {noun} 1"));
    }
    let ids = Texts::from_iter((first..first + rows).map(|id| id.to_string()));
    let keys = Keys { path, ids: &ids, prefix: "", lines: None, are_equal: &|_, _| true };
    Ok((matrix, keys.join(subject, problem)?))
}

/// Refuses an array about nodes that are listed out of the order of their ids.
pub(super) fn check_order(path: &Path, nodes: &NodeIds) -> Result<()> {
    let check = || {
        ensure!(
            numbers(nodes, "node")?.is_sorted(),
            "its rows could be in the order of the ids or of the list of nodes; {REMEDY}"
        );
        Ok(())
    };
    check().in_file(path)
}

fn numbers(items: &NodeIds, noun: &str) -> Result<Vec<u64>> {
    let number = |item| match items.number(item) {
        Some(number) => Ok(number),
        None => {
            let id = items.name(item);
            refuse!("row i is the {noun} whose id is i, but one has the id {id}; {REMEDY}")
        }
    };
    (0..items.len() as u32).map(number).collect()
}

/// The id of row 0, unless that is open to doubt.
fn first_id(rows: usize, items: &NodeIds, noun: &str) -> Result<usize> {
    let ids = numbers(items, noun)?;
    match ids.iter().max() {
        Some(&highest) if highest >= rows as u64 => {
            ensure!(
                ids.iter().copied().eq(1..=rows as u64),
                "row i is the {noun} whose id is i, but it has {rows} rows, and the ids of the {} \
                 {noun}s go up to {highest}; {REMEDY}",
                ids.len()
            );
            Ok(1)
        }
        _ => Ok(0),
    }
}

/// An object with a list of feature ids for each node's id.
pub(super) fn read_json(path: &Path, problem: &mut Problem) -> Result<Features> {
    let (ids, lists) = parse_json(path).in_file(path)?;
    let are_equal = |a, b| lists.row(a) == lists.row(b);
    let keys = Keys { path, ids: &ids, prefix: "", lines: None, are_equal: &are_equal };
    let row_of = keys.join(Subject::AllNodes, problem)?;
    Ok(Features::Lists(lists).gather(&row_of))
}

fn parse_json(path: &Path) -> Result<(Texts, IdLists)> {
    let mut bytes = Vec::new();
    text::open(path).and_then(|mut text| text.read_to_end(&mut bytes)).map_err(Error::invalid)?;
    let mut json = serde_json::Deserializer::from_slice(&bytes);
    let (ids, lists) = (json.deserialize_map(Entries).and_then(|all| json.end().map(|()| all)))
        .or_else(|cause| {
            refuse!(r#"{cause}; features in JSON are like {{"0": [3, 17], "1": [5]}}"#)
        })?;
    ensure!(ids.len() > 0, "it lists no nodes");
    let is_vector = |list: &Vec<u64>| {
        list.len() == lists[0].len() && list.len() > 2 && list.iter().all(|&id| id <= 1)
    };
    ensure!(
        !lists.iter().all(is_vector),
        "its lists are vectors of 0 and 1, and not the ids of features; save them as a table"
    );
    Ok((ids, lists.into()))
}

/// Keeps the repeated keys that a map would lose.
struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = (Texts, Vec<Vec<u64>>);

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let (mut ids, mut lists) = Self::Value::default();
        while let Some((id, list)) = map.next_entry::<String, _>()? {
            ids.push(id.trim());
            lists.push(list);
        }
        Ok((ids, lists))
    }
}
