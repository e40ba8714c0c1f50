//! An edge list as pairs of known nodes, row by row.

use std::io::Read;
use std::path::Path;

use super::columns::Columns;
use super::fields::{self, Cause};
use super::layout::Layout;
use super::rows::Rows;
use crate::error::InFile;
use crate::links::Pairs;
use crate::{NodeIds, ReadOptions, Result};

impl Pairs {
    /// Reads an edge list whose ids are among `ids`, keeping the order of its rows.
    pub fn read(path: impl AsRef<Path>, ids: &NodeIds) -> Result<Self> {
        read(path.as_ref(), ids).in_file(path.as_ref())
    }
}

fn read(path: &Path, ids: &NodeIds) -> Result<Pairs> {
    let (head, rest) = super::open(path)?;
    let Layout { separator, body, columns, .. } = Layout::of(&head, &ReadOptions::default())?;
    let mut text = head[body.offset..].chain(rest);
    let (mut rows, mut pairs) = (Rows::new(&mut text, separator, body.lines), Vec::new());
    while rows.next_row()? {
        pairs.push(ends(&rows, &columns, ids).map_err(|cause| rows.fault(cause))?.into());
    }
    Ok(pairs.into_iter().collect())
}

/// The two nodes that the present row names.
pub(super) fn ends(row: &Rows, columns: &Columns, ids: &NodeIds) -> Result<[u32; 2], Cause> {
    let node = |end: usize| {
        let kind = columns.kinds.as_ref().map_or("", |kinds| &kinds[end]);
        let cell = fields::unguarded(row.field(columns.ends[end]));
        let id = [kind, &String::from_utf8_lossy(cell)].concat();
        ids.find(&id).ok_or_else(|| format!("the graph has no node {id}"))
    };
    Ok([node(0)?, node(1)?])
}
