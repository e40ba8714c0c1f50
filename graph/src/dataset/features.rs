//! Features as their owner has them.

use std::sync::Arc;

use backedge_autograd::Tensor;

use super::Table;

/// What is known about some nodes or edges, with a row for each. An [`Encoder`](super::Encoder)
/// turns it into a model's input. Clones are cheap.
#[derive(Clone, Debug, Default)]
pub enum Features {
    /// Nothing.
    #[default]
    None,
    /// Numbers, dense or sparse.
    Matrix(Tensor),
    /// Named columns of any kind.
    Table(Table),
    /// The ids of the features that each item has, such as the words of a page.
    Lists(IdLists),
}

impl Features {
    /// A table, unless there are no columns.
    #[cfg(feature = "formats")]
    pub(crate) fn of_columns(columns: Vec<super::Column>) -> crate::Result<Self> {
        Ok(if columns.is_empty() { Self::None } else { Table::new(columns)?.into() })
    }

    /// The number of rows, if there are features.
    pub fn rows(&self) -> Option<usize> {
        match self {
            Self::None => None,
            Self::Matrix(x) => Some(x.shape().first().copied().unwrap_or(0)),
            Self::Table(table) => Some(table.rows()),
            Self::Lists(lists) => Some(lists.rows()),
        }
    }

    /// The given rows, which must exist, and may repeat.
    #[track_caller]
    pub fn select(&self, rows: &[u32]) -> Self {
        match self {
            Self::Matrix(x) => Self::Matrix(x.rows(&Tensor::from(rows).to(x.device()))),
            _ => self.gather(&Vec::from_iter(rows.iter().copied().map(Some))),
        }
    }

    /// The given rows, and for each `None` one of zeros, of missing cells or of no ids.
    pub(crate) fn gather(&self, rows: &[Option<u32>]) -> Self {
        match self {
            Self::None => Self::None,
            Self::Matrix(x) => {
                let blank = Tensor::zeros(&[1, x.size(1)], x.dtype());
                let rows = Vec::from_iter(rows.iter().map(|row| row.map_or(0, |row| row + 1)));
                Self::Matrix(Tensor::cat(&[blank, x.to_dense()], 0).rows(&rows.into()))
            }
            Self::Table(table) => Self::Table(table.gather(rows)),
            Self::Lists(lists) => {
                let list = |row: &Option<u32>| row.map_or(&[][..], |row| lists.row(row as usize));
                Self::Lists(rows.iter().map(|row| list(row).iter().copied()).collect())
            }
        }
    }

    /// What they are, for a message.
    pub(super) fn noun(&self) -> String {
        match self {
            Self::None => "none".into(),
            Self::Matrix(x) => format!("an array of shape {:?}", x.shape()),
            Self::Table(_) => "a table".into(),
            Self::Lists(_) => "lists of feature ids".into(),
        }
    }
}

/// A set of feature ids for each item. Order and repeats mean nothing. Clones are cheap.
///
/// ```
/// use backedge_graph::IdLists;
///
/// let words = IdLists::from([vec![7, 2, 7], vec![]]);
/// assert_eq!(words.row(0), [2, 7]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct IdLists {
    offsets: Arc<Vec<usize>>,
    ids: Arc<Vec<u64>>,
}

impl IdLists {
    /// The number of lists.
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// One list, in rising order and without repeats.
    #[track_caller]
    pub fn row(&self, row: usize) -> &[u64] {
        &self.ids[self.offsets[row]..self.offsets[row + 1]]
    }
}

impl<List: IntoIterator<Item = u64>> FromIterator<List> for IdLists {
    fn from_iter<I: IntoIterator<Item = List>>(lists: I) -> Self {
        let (mut offsets, mut ids, mut row) = (vec![0], Vec::new(), Vec::new());
        for list in lists {
            row.extend(list);
            row.sort_unstable();
            row.dedup();
            ids.append(&mut row);
            offsets.push(ids.len());
        }
        Self { offsets: offsets.into(), ids: ids.into() }
    }
}

impl<List: IntoIterator<Item = u64>> From<Vec<List>> for IdLists {
    fn from(lists: Vec<List>) -> Self {
        Self::from_iter(lists)
    }
}

impl<List: IntoIterator<Item = u64>, const N: usize> From<[List; N]> for IdLists {
    fn from(lists: [List; N]) -> Self {
        Self::from_iter(lists)
    }
}

impl From<Tensor> for Features {
    fn from(x: Tensor) -> Self {
        Self::Matrix(x)
    }
}

impl From<Table> for Features {
    fn from(table: Table) -> Self {
        Self::Table(table)
    }
}

impl From<IdLists> for Features {
    fn from(lists: IdLists) -> Self {
        Self::Lists(lists)
    }
}
