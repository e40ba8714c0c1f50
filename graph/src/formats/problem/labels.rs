//! Finding and reading a table's labels.

use foldhash::HashMap;

use super::TableOptions;
use super::join::without_point;
use super::joined::Joined;
use super::sheet::word_among_decimal_commas;
use crate::dataset::{Cell, Column, Kind, holds_quantities, is_padded, some_of};
use crate::error::{InFile, refuse};
use crate::formats::edge_list::fields;
use crate::formats::edge_list::header::{is_word, simplified};
use crate::{Problem, Result, Targets};

const USUAL: [&str; 8] =
    ["label", "labels", "target", "class", "y", "classlabel", "nodelabel", "graphlabel"];

pub(super) fn is_usual_name(name: &str) -> bool {
    USUAL.contains(&simplified(name).as_str())
}

/// The free columns that have a usual name for labels. Gephi's `Label`, a caption, is not one.
fn usual(table: &Joined) -> Vec<usize> {
    let is_usual = |&column: &usize| is_usual_name(&table.sheet.names[column]);
    table.free().filter(is_usual).filter(|&column| could_be_labels(table, column)).collect()
}

fn could_be_labels(table: &Joined, column: usize) -> bool {
    let column = Column::parse(table.sheet.names[column].clone(), &table.sheet.columns[column]);
    let is_number = |cell| matches!(cell, Cell::Text(text) if fields::is_number(text));
    column.cells().any(|cell| cell != Cell::Missing)
        && (column.kind() != Kind::Identifiers || column.cells().any(is_number))
}

/// The given columns, or the one with a usual name, or in a file of labels the only candidate.
pub(super) fn find(table: &Joined, options: &TableOptions) -> Result<Vec<usize>> {
    let sheet = &table.sheet;
    let names = |columns: &[usize]| some_of(columns.iter().map(|&it| &sheet.names[it]), 20);
    let free = Vec::from_iter(table.free());
    if let Some(choice) = &options.label_column {
        let several = || choice.split(',').map(|choice| sheet.find(choice.trim())).collect();
        let Some(columns) = sheet.find(choice).map(|column| vec![column]).or_else(several) else {
            refuse!("there is no column `{choice}`: the columns are {}", some_of(&sheet.names, 20));
        };
        if let Some(&taken) = columns.iter().find(|&&column| table.is_taken(column)) {
            refuse!("`{}` cannot be the label column, as it has another role", sheet.names[taken]);
        }
        return Ok(columns);
    }
    let mut candidates = usual(table);
    if candidates.is_empty() && options.labels.is_some() {
        candidates = free.iter().copied().filter(|&it| could_be_labels(table, it)).collect();
    }
    match (&candidates[..], &free[..]) {
        ([_], _) => Ok(candidates),
        ([], []) => refuse!("it has no column of labels beside the ids"),
        ([], _) if options.labels.is_none() => {
            refuse!("give a file of labels, or the label column among {}", names(&free))
        }
        ([], _) => refuse!("none of {} looks like labels; give the label column", names(&free)),
        _ => refuse!("the labels could be any of {}; give the label column", names(&candidates)),
    }
}

pub(super) fn read(
    table: &Joined,
    indices: &[usize],
    regression: Option<bool>,
    problem: &mut Problem,
) -> Result<Targets> {
    let (sheet, mut columns) = (&table.sheet, Vec::new());
    for &index in indices {
        let rows = table.rows_for(index, problem)?;
        let mut column = table.column(index, &rows)?;
        let is_numeric =
            indices.len() > 1 || regression.unwrap_or_else(|| holds_quantities(&column));
        let is_text = |cell: Cell| matches!(cell, Cell::Text(_)) && cell.flag().is_none();
        let word = word_among_decimal_commas(&column).filter(|_| regression != Some(false));
        if let Some(item) = word.or_else(|| column.cells().position(is_text).filter(|_| is_numeric))
        {
            let (label, name) = (column.cell(item), column.name());
            let cause = format!("the label `{label:.60}` in the column `{name}` is not a number");
            return Err(sheet.fault(rows[item].unwrap_or(0) as usize, cause));
        }
        if !is_numeric {
            column = without_minus_one(column, &mut problem.notes);
        }
        columns.push(column);
    }
    let targets =
        Targets::from_columns(&columns, regression).and_then(|it| it.check().map(|()| it));
    let mut targets = targets.in_file(&sheet.path)?;
    if let Targets::Classes { names, of_item } = &mut targets {
        let (mut spellings, mut merged) = (vec![None; names.len()], None);
        for (&class, row) in of_item.iter().zip(table.rows_for(indices[0], problem)?) {
            let (Ok(class), Some(row)) = (usize::try_from(class), row) else { continue };
            let text = without_point(sheet.columns[indices[0]].get(row as usize));
            let first = *spellings[class].get_or_insert(text);
            if first != text {
                merged.get_or_insert_with(|| {
                    format!("`{first}` and `{text}` are taken as one class")
                });
            }
            // `01` stays `01`.
            if is_padded(text) {
                text.clone_into(&mut names[class]);
            }
        }
        problem.notes.extend(merged);
        problem.notes.extend(look_alike(names).or_else(|| lone_classes(names, of_item)));
    }

    let is_whole = |cell: Cell| cell.number().is_none_or(|number| number.fract() == 0.0);
    if let ([column], Targets::Quantities { .. }, None) = (&columns[..], &targets, regression)
        && column.cells().all(is_whole)
    {
        let name = column.name();
        problem
            .notes
            .push(format!("the whole numbers in `{name}` are taken as quantities, not classes"));
    }
    Ok(targets)
}

/// A note on two classes that differ only in case, spaces or a full stop.
fn look_alike(names: &[String]) -> Option<String> {
    let mut seen = HashMap::default();
    names.iter().filter(|name| is_word(name)).find_map(|name| {
        let other = seen.insert(name.to_lowercase().replace([' ', '_', '.'], ""), name)?;
        Some(format!("`{other}` and `{name}` are two classes; if they are one, write them alike"))
    })
}

/// A note on classes that occur once where the average one is common.
fn lone_classes(names: &[String], of_item: &[i64]) -> Option<String> {
    let mut sizes = vec![0; names.len()];
    of_item.iter().filter(|&&class| class >= 0).for_each(|&class| sizes[class as usize] += 1);
    let lone = names.iter().zip(&sizes).filter(|&(_, &size)| size == 1);
    let lone = some_of(lone.map(|(name, _)| format!("`{name:.60}`")), 5);
    (!lone.is_empty() && sizes.iter().sum::<usize>() >= 10 * names.len())
        .then(|| format!("these labels occur only once, and may be misspelt: {lone}"))
}

/// Beside the classes 0, 1, 2 and so on, -1 is the custom for none.
fn without_minus_one(column: Column, notes: &mut Vec<String>) -> Column {
    let has = |label: f64| column.cells().any(|cell| cell == Cell::Number(label));
    let is_class = |cell: Cell| cell == Cell::Missing || cell.number().is_some_and(|it| it >= -1.0);
    if !(has(-1.0) && has(1.0) && (has(0.0) || has(2.0)) && column.cells().all(is_class)) {
        return column;
    }
    let name = column.name();
    if !has(2.0) {
        notes.push(format!("-1 in `{name}` is taken as a class; for no label, leave a cell empty"));
        return column;
    }
    notes.push(format!("-1 in `{name}` is taken as no label"));
    let label = |cell: Cell| cell.number().filter(|&label| label >= 0.0).unwrap_or(f64::NAN);
    Column::numbers(name, column.cells().map(label).collect())
}
