//! Encoding a table, a column at a time.

use backedge_autograd::kernels::Array;
use backedge_autograd::{DType, Tensor};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::rule::{MAX_CATEGORIES, Rule, Unit};
use crate::dataset::{Cell, Column, Kind, Table, some_of};
use crate::error::{ensure, refuse};
use crate::matrix::is_mostly_zero;
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Columns {
    columns: Vec<Encoding>,
    /// Whether they are so many numbers that are mostly zero, to be scaled as a sparse matrix is.
    are_plain: bool,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Encoding {
    name: String,
    #[serde(flatten)]
    rule: Rule,
    /// Whether one more feature is 1 where the cell is missing.
    marks_missing: bool,
}

impl Columns {
    pub fn fit(table: &Table, rows: &[u32], scale: bool) -> Result<Self> {
        let kinds = Vec::from_iter(table.columns().iter().map(Column::kind));
        let are_plain = kinds.iter().all(|&kind| kind == Kind::Numbers) && is_sparse(table, rows);
        let (mut columns, [mut identifiers, mut constant, mut cut]) =
            (Vec::new(), [const { Vec::new() }; 3]);
        for (column, kind) in table.columns().iter().zip(kinds) {
            let cells = rows.iter().map(|&row| column.cell(row as usize));
            let filled = cells.clone().filter(|&cell| cell != Cell::Missing);
            let name = column.name();
            let rule = match kind {
                Kind::Spoilt(row) => refuse!("row {row}: {}", column.spoilt_by(row)),
                Kind::Identifiers => {
                    identifiers.push(name);
                    continue;
                }
                _ if !are_plain && cells.clone().all(|it| it == column.cell(rows[0] as usize)) => {
                    constant.push(name);
                    continue;
                }
                Kind::Categories | Kind::Tags => Rule::categories(filled, kind == Kind::Tags),
                Kind::Numbers => Rule::amount(Unit::Number, filled, scale && !are_plain),
                Kind::Flags => Rule::amount(Unit::Flag, filled, false),
                // Seconds since 1970 are of no use as they are.
                Kind::Dates => Rule::amount(Unit::Date, filled, true),
            };
            ensure!(rule.is_sound(), "the column `{name}` has numbers that are too large");
            cut.extend((rule.width() == MAX_CATEGORIES).then_some(name));
            let marks_missing = cells.clone().any(|cell| cell == Cell::Missing);
            columns.push(Encoding { name: name.to_owned(), rule, marks_missing });
        }
        let notes = [
            ("left out of the features, as identifiers or free text".to_owned(), identifiers),
            ("left out of the features, as constant in the training rows".to_owned(), constant),
            (format!("only the {MAX_CATEGORIES} commonest categories are told apart in"), cut),
        ];
        let notes = notes.into_iter().filter(|(_, names)| !names.is_empty());
        let notes =
            Vec::from_iter(notes.map(|(why, names)| format!("{why}: {}", some_of(names, 10))));
        ensure!(!columns.is_empty(), "no column is of use; {}", notes.join("; "));
        Ok(Self { columns, are_plain, notes })
    }

    pub fn are_plain(&self) -> bool {
        self.are_plain
    }

    pub fn are_sound(&self) -> bool {
        self.columns.iter().all(|column| column.rule.is_sound())
    }

    pub fn width(&self) -> usize {
        self.columns.iter().map(Encoding::width).sum()
    }

    pub fn names(&self) -> String {
        some_of(self.columns.iter().map(|column| &column.name), 10)
    }

    pub fn describe(&self) -> String {
        let is_amount = |column: &&Encoding| matches!(column.rule, Rule::Amount { .. });
        let amounts = self.columns.iter().filter(is_amount).count();
        format!("{amounts} numeric and {} categorical columns", self.columns.len() - amounts)
    }

    pub fn encode(&self, table: &Table) -> Result<Tensor> {
        let columns = self.find_in(table)?;
        let shape @ [rows, width] = [table.rows(), self.width()];
        let rules = self.columns.iter().map(|encoding| &encoding.rule).zip(&columns);
        if is_mostly_zero(rules.map(|(rule, column)| rule.non_zeros(column.cells())).sum(), shape) {
            let mut entries = (Vec::new(), Vec::new(), Vec::new());
            self.for_each_entry(&columns, |row, feature, value| {
                entries.extend([(row as u32, feature as u32, value)]);
            })?;
            let (rows, features, values) = entries;
            let x = Tensor::sparse_coo(shape, &rows, &features, &values.into());
            return Ok(x.map_err(Error::invalid)?.coalesce());
        }
        let mut x = Array::unfilled(&[rows, width], DType::F64);
        let values = x.as_mut_slice::<f64>();
        values.fill(0.0);
        self.for_each_entry(&columns, |row, feature, value| values[row * width + feature] = value)?;
        Ok(x.into())
    }

    /// The column of `table` for each encoding.
    fn find_in<'a>(&self, table: &'a Table) -> Result<Vec<&'a Column>> {
        let all = || table.columns().iter();
        let by_name = HashMap::from_iter(all().map(|column| (column.name(), column)));
        let find = |name: &str| {
            let in_any_case = || all().find(|column| column.name().eq_ignore_ascii_case(name));
            by_name.get(name).copied().or_else(in_any_case).ok_or_else(|| {
                let names = some_of(all().map(Column::name), 20);
                Error::Invalid(format!(
                    "the model needs the column `{name}`, but there are only {names}"
                ))
            })
        };
        self.columns.iter().map(|column| find(&column.name)).collect()
    }

    /// Visits the row, the feature and the value of each non-zero.
    fn for_each_entry(
        &self,
        columns: &[&Column],
        mut visit: impl FnMut(usize, usize, f64),
    ) -> Result<()> {
        let mut start = 0;
        for (encoding, column) in self.columns.iter().zip(columns) {
            let (rule, name) = (&encoding.rule, &encoding.name);
            for (row, cell) in column.cells().enumerate() {
                if let Err(fault) =
                    rule.encode(cell, |feature, value| visit(row, start + feature, value))
                {
                    refuse!("`{cell:.60}`, in row {row} of the column `{name}`, {fault}");
                }
                if encoding.marks_missing && cell == Cell::Missing {
                    visit(row, start + rule.width(), 1.0);
                }
            }
            start += encoding.width();
        }
        Ok(())
    }
}

/// Whether the `rows` of a table of numbers are complete, and mostly zero.
fn is_sparse(table: &Table, rows: &[u32]) -> bool {
    let mut non_zeros = 0;
    for column in table.columns() {
        for &row in rows {
            let Some(number) = column.cell(row as usize).number() else { return false };
            non_zeros += usize::from(number != 0.0);
        }
    }
    is_mostly_zero(non_zeros, [rows.len(), table.columns().len()])
}

impl Encoding {
    fn width(&self) -> usize {
        self.rule.width() + usize::from(self.marks_missing)
    }
}
