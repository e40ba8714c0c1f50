//! Parsing plain rows in parallel: those without quotes whose ids are numbers.
//!
//! A block is parsed only if the general reader would accept it and give the same edges. Any other
//! is declined, and left to that reader.

use std::io::{self, BufRead, Read};
use std::sync::Mutex;

use rayon::prelude::*;

use super::attributes;
use super::cursor::{Cursor, PADDING};
use super::fields;
use super::kept::READING;
use super::layout::Layout;
use super::numbering::{self, IdNumbering};
use super::rows;
use crate::graph::EdgeBatch;
use crate::store::Spill;
use crate::{Error, Result};

/// Blocks grow with what has been read, so that a file of any size has many.
const BLOCK_BYTES: [usize; 2] = [1 << 17, 3 << 20];

/// Some whole lines.
pub(super) enum Block {
    Parsed { batch: EdgeBatch, lines: u64 },
    Declined(Vec<u8>),
}

impl Block {
    pub fn into_batch(self) -> Option<EdgeBatch> {
        match self {
            Self::Parsed { batch, .. } => Some(batch),
            Self::Declined(_) => None,
        }
    }

    fn batch(&mut self) -> Option<&mut EdgeBatch> {
        match self {
            Self::Parsed { batch, .. } => Some(batch),
            Self::Declined(_) => None,
        }
    }
}

/// Reads to the end of `text`, or until a block is declined. Only the last can have quotes.
pub(super) fn read(
    text: &mut (dyn BufRead + Send),
    layout: &Layout,
    listed: Option<&IdNumbering>,
    spill: Option<&Spill>,
) -> Result<Vec<Block>> {
    // As a line has 4 bytes or more, these hold at most twice as many edges as are wanted at once.
    let most_bytes = spill.map_or(usize::MAX, |spill| spill.at_once.saturating_mul(8));
    let (mut all, mut edges) = (Vec::new(), 0);
    loop {
        let mut blocks = read_up_to(most_bytes, text, layout, listed).map_err(Error::invalid)?;
        let Some(spill) = spill else { return Ok(blocks) };
        let count = blocks.len();
        let batches = Vec::from_iter(blocks.iter_mut().filter_map(Block::batch));
        let is_last = batches.len() < count || text.fill_buf().map_err(Error::invalid)?.is_empty();
        edges += batches.iter().map(|batch| batch.len()).sum::<usize>();
        spill.park(batches.into_iter().flat_map(EdgeBatch::arrays).collect())?;
        spill.report(READING, edges, None);
        all.append(&mut blocks);
        if is_last {
            return Ok(all);
        }
    }
}

/// Also stops with the block that brings it to `most_bytes`.
fn read_up_to(
    most_bytes: usize,
    text: &mut (dyn BufRead + Send),
    layout: &Layout,
    listed: Option<&IdNumbering>,
) -> io::Result<Vec<Block>> {
    let source = Mutex::new(Source { text, bytes: 0, most_bytes, is_open: true });
    let source = || source.lock().expect("no reader panics");
    let work = |most: usize| {
        let (mut parser, mut text, mut blocks) = (Parser::new(layout), Vec::new(), Vec::new());
        while blocks.len() < most {
            let Some((start, has_quotes)) = source().next(&mut text)? else { break };
            let block = if has_quotes { None } else { parser.block(&mut text, listed) };
            let block = block.unwrap_or_else(|| {
                source().is_open = false;
                Block::Declined(std::mem::take(&mut text))
            });
            blocks.push((start, block));
        }
        Ok(blocks)
    };
    let mut blocks = work(1)?;
    if source().is_open {
        let threads = (0..rayon::current_num_threads()).into_par_iter();
        let shares: io::Result<Vec<_>> = threads.map(|_| work(usize::MAX)).collect();
        blocks.extend(shares?.into_iter().flatten());
        blocks.sort_by_key(|&(start, _)| start);
    }
    Ok(blocks.into_iter().map(|(_, block)| block).collect())
}

struct Source<'a> {
    text: &'a mut (dyn BufRead + Send),
    /// Read so far.
    bytes: usize,
    most_bytes: usize,
    is_open: bool,
}

impl Source<'_> {
    /// Fills `block`, and gives where it starts and whether it has quotes.
    fn next(&mut self, block: &mut Vec<u8>) -> io::Result<Option<(usize, bool)>> {
        if !std::mem::take(&mut self.is_open) {
            return Ok(None);
        }
        let size = (self.bytes / 4).clamp(BLOCK_BYTES[0], BLOCK_BYTES[1]);
        block.clear();
        block.reserve(size + size / 8);
        self.text.take(size as u64).read_to_end(block)?;
        // A lone `\r` must not pair with the `\n` that stands for the end of an empty line.
        if block.ends_with(b"\r") && !self.text.fill_buf()?.starts_with(b"\n") {
            block.push(b'\n');
        }
        let has_more = rows::read_line(self.text, block)?;
        if !has_more {
            block.push(b'\n');
        }
        let (start, has_quotes) = (self.bytes, memchr::memchr(b'"', block).is_some());
        self.bytes += block.len();
        self.is_open = has_more && !has_quotes && self.bytes < self.most_bytes;
        Ok(Some((start, has_quotes)))
    }
}

/// What a column is read as.
#[derive(Clone, Copy)]
enum Role {
    End(usize),
    Weight,
    Attributes,
    Direction,
    Unused,
}

/// Any weight in the dictionary that is the `rest` of a line. Kept out of the loop over numbers.
#[inline(never)]
fn dictionary(rest: &[u8], layout: &Layout) -> Option<Option<f64>> {
    attributes::weight(rest.trim_ascii(), layout.columns.weight_key.as_deref()).ok()
}

struct Parser<'a> {
    layout: &'a Layout,
    /// Of the columns that an edge needs.
    roles: Vec<Role>,
    ends: Vec<[u64; 2]>,
    weights: Vec<f64>,
}

impl<'a> Parser<'a> {
    fn new(layout: &'a Layout) -> Self {
        let columns = &layout.columns;
        let role = |column| match Some(column) {
            _ if column == columns.ends[0] => Role::End(0),
            _ if column == columns.ends[1] => Role::End(1),
            column if column == columns.attributes => Role::Attributes,
            column if column == columns.weight => Role::Weight,
            column if column == columns.direction => Role::Direction,
            _ => Role::Unused,
        };
        // A file without rows puts no bound on the chosen columns, and has nothing to parse.
        let needed = if columns.width == usize::MAX { 0 } else { columns.needed() };
        let roles = (0..needed).map(role).collect();
        Self { layout, roles, ends: Vec::new(), weights: Vec::new() }
    }

    fn block(&mut self, text: &mut Vec<u8>, listed: Option<&IdNumbering>) -> Option<Block> {
        let length = text.len();
        text.extend(PADDING);
        let lines = self.lines(Cursor { text, at: 0, separator: self.layout.separator }, length);
        text.truncate(length);
        let (lines, ids) = (lines?, self.ends.as_flattened());
        if listed.is_some_and(|listed| ids.iter().any(|&id| listed.find(id).is_none())) {
            return None;
        }
        Some(Block::Parsed { batch: EdgeBatch::new(numbering::pack(ids), &self.weights), lines })
    }

    /// Parses up to `end`, and counts the lines.
    fn lines(&mut self, mut cursor: Cursor, end: usize) -> Option<u64> {
        self.ends.clear();
        self.weights.clear();
        // Other separators could be taken for part of a number.
        if self.layout.has_text_ids
            || self.roles.is_empty()
            || !b" \t,;|".contains(&cursor.separator)
        {
            return None;
        }
        let mut lines = 0;
        while cursor.at < end {
            cursor.skip_spaces();
            match cursor.peek() {
                b'\n' | b'\r' => {}
                b'#' | b'%' => {
                    (!rows::starts_with_tag(cursor.take_until(|_| false))).then_some(())?
                }
                _ => self.row(&mut cursor)?,
            }
            cursor.next_line();
            lines += 1;
        }
        Some(lines)
    }

    /// Stops at the end of the line.
    #[inline(always)]
    fn row(&mut self, cursor: &mut Cursor) -> Option<()> {
        let (layout, mut ends) = (self.layout, [0; 2]);
        for (column, &role) in self.roles.iter().enumerate() {
            if column > 0 {
                cursor.next_field()?;
            }
            match role {
                Role::End(end) => ends[end & 1] = cursor.id()?,
                Role::Weight => self.weights.push(cursor.weight(layout.has_decimal_commas)?),
                Role::Attributes => {
                    self.weights.extend(dictionary(cursor.take_until(|_| false), layout)?)
                }
                Role::Direction => {
                    (fields::is_undirected(cursor.field())? == layout.rows_say_undirected)
                        .then_some(())?;
                }
                Role::Unused => _ = cursor.field(),
            }
        }
        self.ends.push(ends);
        let mut count = self.roles.len();
        while !cursor.is_at_line_end() {
            if cursor.next_field().is_none() {
                return cursor.is_at_line_end().then_some(());
            }
            count += 1;
            (cursor.field().is_empty() || count <= layout.columns.width).then_some(())?;
        }
        Some(())
    }
}
