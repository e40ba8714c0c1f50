//! Reading rows of any kind. One thread parses them while another finds the nodes of their ids.

use std::io::{BufRead, Write};
use std::mem;

use backedge_autograd::DType;
use backedge_autograd::kernels::Array;

use super::attributes;
use super::fields::{self, Cause, shown};
use super::kept::Kept;
use super::layout::Layout;
use super::names::Names;
use super::numbering::{self, NONE};
use super::rows::{self, COMMENT_OR_QUOTE, Found, Rows, SPACES};
use crate::graph::EdgeBatch;
use crate::store::Spill;
use crate::{Error, NodeIds, Result};

const BATCH_EDGES: usize = 1 << 16;

pub(super) struct General<'a> {
    layout: &'a Layout,
    names: Names,
    /// Whether `names` came from a list of all the nodes.
    is_listed: bool,
    /// The lines read so far.
    lines: u64,
    kept: Kept<'a>,
}

impl<'a> General<'a> {
    pub fn new(layout: &'a Layout, listed: Option<Names>, spill: Option<&'a Spill<'a>>) -> Self {
        Self {
            layout,
            is_listed: listed.is_some(),
            names: listed.unwrap_or_default(),
            lines: layout.body.lines,
            kept: Kept::new(spill),
        }
    }

    /// Takes the next `lines` lines as a batch with numeric ids, which are in any list of nodes.
    pub fn adopt(&mut self, mut batch: EdgeBatch, lines: u64) -> Result<()> {
        let mut edges = Edges::new(self.layout);
        numbering::for_each_id(&batch.ends, |id| {
            write!(edges.ids, "{id}").expect("a vector takes any bytes");
            edges.offsets.push(edges.ids.len());
        });
        batch.ends = self.nodes(&edges).map_err(|(_, cause)| Error::Invalid(cause))?;
        self.lines += lines;
        self.kept.push(batch)
    }

    /// Reads the next lines.
    pub fn read(&mut self, text: &mut dyn BufRead) -> Result<()> {
        let mut rows = Rows::new(text, self.layout.separator, self.lines);
        let [mut edges, mut next] = [self.layout; 2].map(Edges::new);
        let mut parsed = edges.refill(&mut rows);
        while parsed.is_ok() && edges.is_full() {
            let mut added = Ok(());
            parsed = rayon::in_place_scope(|scope| {
                scope.spawn(|_| added = self.add(&edges));
                next.refill(&mut rows)
            });
            added?;
            mem::swap(&mut edges, &mut next);
        }
        // A fault in these comes before the one that stopped the parsing.
        self.add(&edges)?;
        self.lines = rows.span()[1].lines;
        parsed
    }

    pub fn finish(self, spill: Option<&Spill>) -> Result<(Vec<EdgeBatch>, NodeIds)> {
        let Self { names, is_listed, kept, .. } = self;
        let mut batches = kept.into_batches();
        let ids = if is_listed {
            names.into_ids()
        } else {
            names.into_ordered_ids(&mut batches, spill)?
        };
        Ok((batches, ids))
    }

    fn add(&mut self, edges: &Edges) -> Result<()> {
        let fault = |(edge, cause)| Error::Line { line: edges.lines[edge], cause };
        let ends = self.nodes(edges).map_err(fault)?;
        self.kept.push(EdgeBatch::new(ends, &edges.weights))
    }

    /// The node at each end, or the first edge at fault.
    fn nodes(&mut self, edges: &Edges) -> Result<Array, (usize, Cause)> {
        let ids = edges.offsets.array_windows().map(|&[start, end]| &edges.ids[start..end]);
        let mut array = Array::unfilled(&[ids.len()], DType::U32);
        let nodes = array.as_mut_slice();
        // Look-ups that wait for no insertion overlap their cache misses.
        self.names.find_all(ids.clone(), nodes);
        for (end, (id, node)) in ids.zip(nodes).enumerate().filter(|(_, (_, node))| **node == NONE)
        {
            *node = match self.names.find(id) {
                Some(node) => Ok(node),
                None if self.is_listed => Err(format!("{} is not in the list of nodes", shown(id))),
                None => self.names.add(id),
            }
            .map_err(|cause| (end / 2, cause))?;
        }
        Ok(array)
    }
}

/// Edges whose ids are still text.
struct Edges<'a> {
    layout: &'a Layout,
    /// Each source and target in turn, divided at `offsets`.
    ids: Vec<u8>,
    offsets: Vec<usize>,
    weights: Vec<f64>,
    lines: Vec<u64>,
}

impl<'a> Edges<'a> {
    fn new(layout: &'a Layout) -> Self {
        Self { layout, ids: Vec::new(), offsets: vec![0], weights: Vec::new(), lines: Vec::new() }
    }

    fn is_full(&self) -> bool {
        self.lines.len() == BATCH_EDGES
    }

    fn refill(&mut self, rows: &mut Rows) -> Result<()> {
        self.ids.clear();
        self.offsets.truncate(1);
        self.weights.clear();
        self.lines.clear();
        while !self.is_full()
            && let Some(found) = rows.advance()?
        {
            match found {
                Found::Row => self.push(rows.fields()).map(|()| self.lines.push(rows.line())),
                Found::Comment => self.check_comment(rows),
            }
            .map_err(|cause| rows.fault(cause))?;
        }
        Ok(())
    }

    fn check_comment(&self, rows: &Rows) -> Result<(), Cause> {
        let (Layout { separator, has_text_ids, columns, .. }, comment) =
            (self.layout, rows.comment());
        let mut fields = comment.split(|byte| byte == separator);
        // Among numbers, a spreadsheet's `#N/A` is the likely cause.
        let is_failed_cell = *separator != SPACES
            && rows::starts_with_tag(comment)
            && fields.any(|field| field.last().is_some_and(u8::is_ascii_digit));
        if (*has_text_ids || is_failed_cell) && rows.could_be_row(columns.width) {
            return Err(format!("this could be a comment or an edge; {COMMENT_OR_QUOTE}"));
        }
        Ok(())
    }

    fn push<'f>(&mut self, row: impl Iterator<Item = &'f [u8]>) -> Result<(), Cause> {
        let layout = self.layout;
        let columns = &layout.columns;
        let (mut ids, mut weight, mut direction) = ([&[][..]; 2], None, None);
        let (mut count, mut filled) = (0, 0);
        for (column, field) in row.enumerate() {
            // A comment may follow the last column.
            if column == columns.width && field.starts_with(b"#") {
                break;
            }
            count = column + 1;
            filled = if field.is_empty() { filled } else { count };
            match Some(column) {
                _ if column == columns.ends[0] => ids[0] = field,
                _ if column == columns.ends[1] => ids[1] = field,
                column if column == columns.weight.or(columns.attributes) => weight = Some(field),
                column if column == columns.direction => direction = Some(field),
                _ => {}
            }
        }
        if count < columns.needed() {
            return Err(format!("an edge needs {} fields, but this has {count}", columns.needed()));
        }
        if filled > columns.width && columns.attributes == Some(2) {
            return Err(attributes::TOO_MANY_FIELDS.into());
        }
        if filled > columns.width {
            return Err(format!(
                "this has {filled} fields, but the first row has {}",
                columns.width
            ));
        }
        if let Some([source, target]) = &layout.end_names
            && ids == [source.as_bytes(), target.as_bytes()]
            && !layout.has_text_ids
        {
            return Err("the header is repeated here".into());
        }
        if let Some(field) = direction
            && fields::is_undirected(field) != Some(layout.rows_say_undirected)
        {
            return Err(format!("the type {} differs from that of the first edge", shown(field)));
        }
        let is_missing =
            |id: &&[u8]| id.is_empty() || (!layout.has_text_ids && fields::is_missing(id));
        if let Some(end) = ids.iter().position(is_missing) {
            return Err(format!("the {} is missing", ["source", "target"][end]));
        }
        match weight {
            Some(field) if columns.attributes.is_some() => {
                self.weights.extend(attributes::weight(field, columns.weight_key.as_deref())?);
            }
            Some(field) => self.weights.push(fields::weight(field, layout.has_decimal_commas)?),
            None => {}
        }
        for (end, id) in ids.into_iter().enumerate() {
            if let Some(kinds) = &columns.kinds {
                self.ids.extend_from_slice(kinds[end].as_bytes());
            }
            self.ids.extend_from_slice(fields::unguarded(id));
            self.offsets.push(self.ids.len());
        }
        Ok(())
    }
}
