//! Rows of numbers, flags, dates and categories.

use std::sync::Arc;

use foldhash::HashSet;

use super::{Column, Texts};
use crate::Result;
use crate::error::{ensure, refuse};

/// Named columns of equal length. Clones are cheap.
///
/// ```
/// use backedge_graph::Table;
///
/// let table = Table::from_rows(["age", "city"], [["31", "Oslo"], ["", "Lima"]])?;
/// assert_eq!(table.rows(), 2);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Table {
    rows: usize,
    columns: Arc<[Column]>,
}

impl Table {
    /// Of columns with different names and one length.
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Result<Self> {
        let columns = Arc::<[Column]>::from_iter(columns);
        let Some(first) = columns.first() else { refuse!("a table needs a column") };
        let (rows, mut names) = (first.rows(), HashSet::default());
        for column in columns.iter() {
            let (name, length) = (column.name(), column.rows());
            ensure!(names.insert(name), "two columns are called `{name}`");
            ensure!(length == rows, "`{name}` has {length} rows, but `{}` {rows}", first.name());
        }
        drop(names);
        Ok(Self { rows, columns })
    }

    /// Of a header and rows of cells, which are read as by [`Column::texts`].
    pub fn from_rows(
        header: impl IntoIterator<Item: AsRef<str>>,
        rows: impl IntoIterator<Item: IntoIterator<Item: AsRef<str>>>,
    ) -> Result<Self> {
        let names = Vec::from_iter(header.into_iter().map(|name| name.as_ref().trim().to_owned()));
        let (width, mut columns) = (names.len(), vec![Texts::default(); names.len()]);
        for (row, cells) in rows.into_iter().enumerate() {
            let mut count = 0;
            for cell in cells {
                if let Some(column) = columns.get_mut(count) {
                    column.push(cell.as_ref().trim_ascii());
                }
                count += 1;
            }
            ensure!(count == width, "row {row} has {count} cells, but the header has {width}");
        }
        Self::new(names.into_iter().zip(&columns).map(|(name, texts)| Column::parse(name, texts)))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The columns.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The given rows, and one of missing cells for each `None`.
    pub(super) fn gather(&self, rows: &[Option<u32>]) -> Self {
        let columns = self.columns.iter().map(|column| column.gather(rows.iter().copied()));
        Self { rows: rows.len(), columns: columns.collect() }
    }
}
