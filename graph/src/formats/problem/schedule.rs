//! Columns that say when an item is used: its part of the split, and its time.

use std::path::Path;

use super::TableOptions;
use super::joined::Joined;
use crate::dataset::Cell;
use crate::error::ensure;
use crate::formats::data_set::PARTS;
use crate::formats::edge_list::EdgeRows;
use crate::formats::edge_list::fields::{self, Cause, shown};
use crate::formats::edge_list::header::simplified;
use crate::formats::read::is_edge_list;
use crate::{DataSet, Problem, ReadOptions, Result, Split};

pub(super) const NEEDS_EDGE_LIST: &str =
    "the split and the times of links must be columns of an edge list";
const SPLIT_NAMES: [&str; 4] = ["split", "set", "subset", "partition"];

/// 0, 1 or 2 for training, validation or test, and NaN for none.
pub(super) fn part(text: &str) -> Result<f64, Cause> {
    let is_named = |names: &&[&str]| names.iter().any(|name| text.eq_ignore_ascii_case(name));
    match PARTS.iter().position(is_named) {
        Some(part) => Ok(part as f64),
        None if Cell::parse(text) == Cell::Missing => Ok(f64::NAN),
        None => {
            Err(format!("the split {} is not train, val, test or empty", shown(text.as_bytes())))
        }
    }
}

/// Of each item's [`part`].
pub(super) fn split(parts: &[f64]) -> Split {
    let members =
        |part| (0..).zip(parts).filter_map(move |(item, &it)| (it == part).then_some(item));
    [0.0, 1.0, 2.0].map(|part| members(part).collect()).into()
}

/// Reads the times of one column: all numbers, or all dates as seconds, and NaN for none.
pub(super) fn times(has_decimal_commas: bool) -> impl FnMut(&str) -> Result<f64, Cause> {
    let mut are_dates = None;
    move |text| {
        let (cell, shown) = (Cell::parse(text), || shown(text.as_bytes()));
        let (time, is_date) = match cell.date() {
            _ if cell == Cell::Missing => return Ok(f64::NAN),
            Some(date) => (date, true),
            None if cell.number().is_some() || fields::is_number(text) => {
                (fields::number("time", text.as_bytes(), has_decimal_commas)?, false)
            }
            None => {
                return Err(format!(
                    "the time {} is not a number, or a date such as 2024-01-31",
                    shown()
                ));
            }
        };
        match *are_dates.get_or_insert(is_date) == is_date {
            true => Ok(time),
            false => Err(format!("the time {} mixes numbers with dates; write all alike", shown())),
        }
    }
}

/// A free column with a name such as `split`, in which some row says `train`.
pub(super) fn usual_split(table: &Joined) -> Option<usize> {
    table.free().find(|&column| {
        let mut parts = table.sheet.columns[column].iter().map(part);
        SPLIT_NAMES.contains(&simplified(&table.sheet.names[column]).as_str())
            && parts.any(|part| part == Ok(0.0))
    })
}

/// What `parse` makes of each item's cell of `column`, and NaN for an item without one.
pub(super) fn read(
    table: &Joined,
    column: usize,
    problem: &Problem,
    mut parse: impl FnMut(&str) -> Result<f64, Cause>,
) -> Result<Vec<f64>> {
    let (sheet, rows) = (&table.sheet, table.rows_for(column, problem)?);
    let value = |row: Option<u32>| {
        let Some(row) = row.map(|row| row as usize) else { return Ok(f64::NAN) };
        parse(sheet.columns[column].get(row)).map_err(|cause| sheet.fault(row, cause))
    };
    rows.into_iter().map(value).collect()
}

/// The split and the times of the edges of `data`, from the edge list that it was read from.
pub(super) fn of_edges(
    path: &Path,
    options: &ReadOptions,
    tables: &TableOptions,
    data: &mut DataSet,
) -> Result<(Option<Split>, Option<Vec<f64>>)> {
    ensure!(is_edge_list(path), "{NEEDS_EDGE_LIST}");
    let open = |choice: &Option<String>| {
        choice.as_deref().map(|choice| EdgeRows::open(path, options, choice)).transpose()
    };
    let (of_parts, of_times) = (open(&tables.split_column)?, open(&tables.time_column)?);
    for rows in of_parts.iter().chain(&of_times) {
        data.unread.retain(|unread| unread.strip_prefix("column ") != Some(&rows.name));
        data.network.unused_columns.retain(|unused| *unused != rows.name);
    }
    let are_weights = of_times.as_ref().is_some_and(EdgeRows::is_weight);
    let parts = of_parts.map(|rows| rows.by_edge(&data.network, true, part)).transpose()?;
    let times =
        of_times.map(|rows| rows.by_edge(&data.network, false, times(false))).transpose()?;
    // Without a header, a third column is taken for weights.
    if are_weights && options.weight_column.is_none() {
        data.network.graph = data.network.graph.without_weights();
    }
    Ok((parts.as_deref().map(split), times))
}
