//! Writing an edge list that reads back as the same network, but for its isolated nodes.

use std::fmt::Write as _;
use std::io::{self, Write};

use super::fields::{is_number, needs_guard};
use super::layout::Layout;
use super::names::Names;
use super::rows::{HEAD_ROWS, SPACES, read_head};
use crate::error::ensure;
use crate::{Error, Network, NodeIds, ReadOptions, Result};

/// Numbers between spaces have the header and the mark of an undirected graph as comments, as in
/// SNAP's files. In other tables the mark is Gephi's column `type`: their readers know no comments.
pub(in crate::formats) fn write(
    network: &Network,
    separator: u8,
    out: &mut dyn Write,
) -> io::Result<()> {
    let Network { ref graph, ref ids, is_undirected, .. } = *network;
    let fields = Fields::new(ids)?;
    let weights = graph.weights().map(|weights| weights.to_vec::<f64>());
    let are_digits = fields.text.bytes().all(|byte| byte.is_ascii_digit());
    let is_commented = separator == SPACES && are_digits;
    let has_type = is_undirected && !is_commented && graph.edges() > 0;
    let gap = char::from(separator);

    let mut text = String::new();
    if is_undirected && !has_type {
        text += "# Undirected graph\n";
    }
    if is_commented {
        text += "# ";
    }
    let names = ["source", "target"].into_iter();
    let names = names.chain(weights.as_ref().map(|_| "weight")).chain(has_type.then_some("type"));
    text += &names.collect::<Vec<_>>().join(&gap.to_string());
    text.push('\n');

    let first_target = if graph.is_bipartite() { graph.nodes() - graph.destinations() } else { 0 };
    let mut edges = graph.to_edges();
    edges.iter_mut().for_each(|(_, target)| *target += first_target as u32);
    let mut rows =
        edges.iter().enumerate().filter(|(_, (source, target))| !is_undirected || source <= target);
    let push_row = |text: &mut String, (edge, &(source, target)): (usize, _)| {
        *text += fields.of(source);
        text.push(gap);
        *text += fields.of(target);
        if let Some(weights) = &weights {
            text.push(gap);
            push_weight(text, weights[edge]).map_err(io::Error::other)?;
        }
        if has_type {
            text.push(gap);
            *text += "Undirected";
        }
        text.push('\n');
        io::Result::Ok(())
    };

    rows.by_ref().take(HEAD_ROWS).try_for_each(|row| push_row(&mut text, row))?;
    if !are_digits {
        let layout = settle_separator(&mut text, separator)?;
        check_ids(ids, &edges, &layout).map_err(|cause| {
            io::Error::other(format!("it would not read back: {cause}, or write an .npz file"))
        })?;
    }
    for row in rows {
        push_row(&mut text, row)?;
        if text.len() >= 1 << 16 {
            out.write_all(text.as_bytes())?;
            text.clear();
        }
    }
    out.write_all(text.as_bytes())
}

/// Names the separator above the first rows, if those within their ids would mislead the reader.
fn settle_separator(text: &mut String, separator: u8) -> io::Result<Layout> {
    let layout = |text: &str| {
        Layout::of(&read_head(&mut text.as_bytes())?, &ReadOptions::default())
            .map_err(io::Error::other)
    };
    if !layout(text).is_ok_and(|layout| layout.separator == separator) {
        text.insert_str(0, &format!("sep={}\n", char::from(separator)));
    }
    layout(text)
}

/// Refuses what the reader would take for a mistake among numeric ids.
fn check_ids(ids: &NodeIds, edges: &[(u32, u32)], layout: &Layout) -> Result<()> {
    if !layout.has_text_ids
        && let Some(header) = ids.find("source").zip(ids.find("target"))
    {
        ensure!(!edges.contains(&header), "an edge looks like the header; rename its nodes");
    }
    let mut is_written = vec![false; ids.len()];
    edges.iter().flat_map(|&(a, b)| [a, b]).for_each(|node| is_written[node as usize] = true);
    let mut numbers = Names::default();
    for node in (0..ids.len() as u32).filter(|&node| is_written[node as usize]) {
        let id = ids.name(node).to_string();
        if !is_number(&id) {
            return Ok(());
        }
        numbers.add(id.as_bytes()).map_err(Error::Invalid)?;
    }
    numbers.into_ordered_ids(&mut Vec::new(), None).map(drop)
}

/// The fewest digits that read back exactly.
fn push_weight(text: &mut String, weight: f64) -> std::fmt::Result {
    if weight == 0.0 || (1e-5..1e16).contains(&weight.abs()) {
        write!(text, "{weight}")
    } else {
        write!(text, "{weight:e}")
    }
}

/// Each node's id as a field.
struct Fields {
    text: String,
    offsets: Vec<usize>,
}

impl Fields {
    fn new(ids: &NodeIds) -> io::Result<Self> {
        let (mut text, mut offsets) = (String::new(), vec![0]);
        for node in 0..ids.len() as u32 {
            let id = ids.name(node).to_string();
            if id.is_empty() || id.trim_ascii() != id || id.contains(['\r', '\0']) {
                return Err(io::Error::other(format!(
                    "the id {id:?} would not read back as it is"
                )));
            }
            let guard = if needs_guard(id.as_bytes()) { "'" } else { "" };
            // Readers differ in what they take for a separator or a comment.
            let is_special = |c: char| c.is_whitespace() || "\",;|#%\u{feff}".contains(c);
            if id.contains(is_special) {
                text += &format!("\"{guard}{}\"", id.replace('"', "\"\""));
            } else {
                text.extend([guard, &id]);
            }
            offsets.push(text.len());
        }
        Ok(Self { text, offsets })
    }

    fn of(&self, node: u32) -> &str {
        &self.text[self.offsets[node as usize]..self.offsets[node as usize + 1]]
    }
}
