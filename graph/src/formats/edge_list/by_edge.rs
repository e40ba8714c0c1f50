//! One more column of an edge list, matched to the edges that were read from it.

use std::io::{BufRead, Cursor, Read};
use std::path::Path;

use rayon::slice::ParallelSliceMut;

use super::columns;
use super::fields::{self, Cause};
use super::layout::Layout;
use super::rows::Rows;
use crate::error::ensure;
use crate::{Error, Network, ReadOptions, Result};

/// An edge's ends, and the bits of its weight.
type Key = ([u32; 2], u64);

/// The rows of an edge list, for reading a column that its graph does not keep.
pub(in crate::formats) struct EdgeRows {
    /// Of the column, or its number from 1.
    pub name: String,
    column: usize,
    layout: Layout,
    body: Box<dyn BufRead>,
}

impl EdgeRows {
    pub fn open(path: &Path, options: &ReadOptions, choice: &str) -> Result<Self> {
        let (mut head, rest) = super::open(path)?;
        let layout = Layout::of(&head, options)?;
        let column = columns::choose(choice, layout.names.as_deref(), layout.columns.width)?;
        ensure!(!layout.columns.ends.contains(&column), "the column {choice} holds nodes");
        let name = layout.names.as_ref().map_or((column + 1).to_string(), |it| it[column].clone());
        let body = Box::new(Cursor::new(head.split_off(layout.body.offset)).chain(rest));
        Ok(Self { name, column, layout, body })
    }

    pub fn is_weight(&self) -> bool {
        self.layout.columns.weight == Some(self.column)
    }

    /// What `parse` makes of each stored edge's cell. An undirected edge that is listed both ways
    /// gets the lower of its values, unless they `must_agree`.
    pub fn by_edge(
        mut self,
        network: &Network,
        must_agree: bool,
        parse: impl FnMut(&str) -> Result<f64, Cause>,
    ) -> Result<Vec<f64>> {
        let key = |[from, to]: [u32; 2], weight: f64| -> Key {
            let ends = if network.is_undirected && from > to { [to, from] } else { [from, to] };
            (ends, (weight + 0.0).to_bits())
        };
        let mut rows = self.read(network, key, parse)?;
        rows.par_sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));

        // Weights in NetworkX's dictionaries do not tell rows apart here.
        let weights = network.graph.weights().filter(|_| self.layout.columns.attributes.is_none());
        let weights = weights.map(|weights| weights.to_vec::<f64>());
        let stored = |(edge, (from, to)): (usize, (u32, u32))| {
            (key([from, to], weights.as_ref().map_or(1.0, |all| all[edge])), from > to, edge)
        };
        let mut edges =
            Vec::from_iter(network.graph.to_edges().into_iter().enumerate().map(stored));
        edges.par_sort_unstable();

        let mut values = vec![f64::NAN; edges.len()];
        let listed = rows.chunk_by(|a, b| a.0 == b.0);
        for (edges, rows) in edges.chunk_by(|a, b| a.0 == b.0).zip(listed) {
            ensure!(edges[0].0 == rows[0].0, "the file changed while it was read");
            for parallel in edges.chunk_by(|a, b| a.1 == b.1) {
                let (first, last) = (rows[0], rows[rows.len() - 1]);
                if must_agree && rows.len() > parallel.len() && first.1 < last.1 {
                    let [earlier, line] = [first.2.min(last.2), first.2.max(last.2)];
                    let cause =
                        format!("line {earlier} has this edge with another `{}`", self.name);
                    return Err(Error::Line { line, cause });
                }
                for (position, &(_, _, edge)) in parallel.iter().enumerate() {
                    values[edge] = rows[position * rows.len() / parallel.len()].1;
                }
            }
        }
        Ok(values)
    }

    /// Each row's edge, value and line.
    fn read(
        &mut self,
        network: &Network,
        key: impl Fn([u32; 2], f64) -> Key,
        mut parse: impl FnMut(&str) -> Result<f64, Cause>,
    ) -> Result<Vec<(Key, f64, u64)>> {
        let Layout { separator, body, columns, has_decimal_commas, .. } = &self.layout;
        let mut rows = Rows::new(&mut self.body, *separator, body.lines);
        let mut all = Vec::new();
        while rows.next_row()? {
            let mut row = || {
                let weight = match columns.weight.filter(|_| columns.attributes.is_none()) {
                    Some(column) => fields::weight(rows.field(column), *has_decimal_commas)?,
                    None => 1.0,
                };
                let value = parse(&String::from_utf8_lossy(rows.field(self.column)))?;
                let ends = super::pairs::ends(&rows, columns, &network.ids)?;
                Ok((key(ends, weight), value, rows.line()))
            };
            all.push(row().map_err(|cause| rows.fault(cause))?);
        }
        Ok(all)
    }
}
