//! Writing a store from start to end, a piece of each array at a time.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::Path;

use backedge_autograd::interop::write_atomically;
use backedge_autograd::kernels::Array;
use backedge_autograd::{DType, Device, Tensor};

use super::Spill;
use super::layout::{self, ALIGNMENT, CHUNK_BYTES, Contents, Ids, LabelKind, Labels, Place};
use crate::error::ensure;
use crate::matrix::first_non_finite;
use crate::{Error, Features, Graph, NodeData, NodeIds, Problem, Result, Split, Targets};

/// Writes the network, any matrix of features as `dtype`, the targets and the split of a checked
/// problem about nodes. Tells whether any feature was rounded.
pub(crate) fn write(problem: &Problem, dtype: DType, path: &Path, spill: &Spill) -> Result<bool> {
    let mut is_rounded = false;
    let written = write_atomically(path, |out| {
        let mut writer = Writer { out, position: 0, spill, is_rounded: false };
        writer.store(problem, dtype).map(|()| is_rounded = writer.is_rounded)
    });
    written.map_err(|cause| match cause.downcast::<Error>() {
        Ok(in_the_data) => in_the_data,
        Err(cause) => Error::Invalid(format!("cannot write {}: {cause}", path.display())),
    })?;
    Ok(is_rounded)
}

struct Writer<'a> {
    out: &'a mut dyn Write,
    position: usize,
    spill: &'a Spill<'a>,
    is_rounded: bool,
}

/// Gives an array's next rows in the type that they are to have, from the first of them and the
/// rows as they are.
type Convert<'a> = &'a mut dyn FnMut(usize, Tensor) -> Result<Tensor>;

impl Writer<'_> {
    fn store(&mut self, problem: &Problem, dtype: DType) -> io::Result<()> {
        let network = &problem.network;
        let graph = with_sorted_rows(&network.graph).map_err(io::Error::other)?;
        let (csr, incoming) = (graph.incoming().csr(), graph.predecessors());
        let loops = |node| incoming.of(node).iter().filter(|&&source| source == node).count();
        let weights = graph.weights().map(|weights| {
            graph.to_incoming_order(&weights.detach()).cast(weights.dtype().accumulator())
        });
        let features = match &problem.features {
            Features::Matrix(x) => Some(x),
            _ => None,
        };
        self.put(&layout::header())?;
        let contents = Contents {
            nodes: graph.nodes(),
            edges: graph.edges(),
            self_loops: (0..graph.nodes() as u32).map(loops).sum(),
            undirected: network.is_undirected,
            offsets: self.array("writing nodes", csr.offsets().into())?,
            sources: self.array("writing edges", csr.entry_columns().into())?,
            weights: weights.map(|weights| self.array("writing weights", weights)).transpose()?,
            features: features.map(|x| self.features(x, dtype, &network.ids)).transpose()?,
            labels: problem.targets.as_ref().map(|targets| self.labels(targets)).transpose()?,
            split: problem.split.as_ref().map(|it| self.split(it, graph.nodes())).transpose()?,
            ids: self.ids(&network.ids)?,
        };
        self.put(&contents.to_footer())
    }

    fn features(&mut self, x: &Tensor, dtype: DType, ids: &NodeIds) -> io::Result<Place> {
        let (width, limit, mut is_rounded) = (x.size(1), NodeData::MAX_FEATURES, false);
        let place = self.converted("writing features", x, dtype, &mut |first, rows| {
            ensure!(width <= limit, "{width} features are more than the limit of {limit}");
            let stored = rows.cast(dtype);
            if let Some((position, _)) = first_non_finite(&stored) {
                let (column, value) = (position % width, rows.to_vec::<f64>()[position]);
                let node = ids.name((first + position / width) as u32);
                let remedy = match value.is_finite() {
                    true => format!("that is too large for {dtype}"),
                    false => "fill in or remove such values".into(),
                };
                let cause = format!("feature {column} of node {node} is {value}; {remedy}");
                return Err(Error::Invalid(cause));
            }
            if !is_rounded && rows.dtype() != dtype {
                let [before, after] = [&rows, &stored.cast(rows.dtype())].map(row_major);
                is_rounded = before.as_bytes() != after.as_bytes();
            }
            Ok(stored)
        });
        self.is_rounded = is_rounded;
        place
    }

    fn labels(&mut self, targets: &Targets) -> io::Result<Labels> {
        let (kind, values) = match targets {
            Targets::Classes { of_item, .. } => {
                let classes = Array::from_fn(&[of_item.len()], |node| of_item[node] as i32);
                (LabelKind::Classes, classes.into())
            }
            Targets::Quantities { values, .. } => (LabelKind::Quantities, values.clone()),
            Targets::Flags { values, .. } => (LabelKind::Flags, values.clone()),
        };
        let values = self.array("writing labels", values)?;
        Ok(Labels { kind, names: targets.names().to_vec(), values })
    }

    fn split(&mut self, split: &Split, nodes: usize) -> io::Result<Place> {
        let mut part_of = vec![0u8; nodes];
        for (part, members) in (1..).zip(split.parts()) {
            members.iter().for_each(|&node| part_of[node as usize] = part);
        }
        self.array("writing the split", part_of.into())
    }

    fn ids(&mut self, ids: &NodeIds) -> io::Result<Ids> {
        const STEP: &str = "writing ids";
        let nodes = || 0..ids.len() as u32;
        let first = nodes().next().and_then(|node| ids.number(node)).unwrap_or(0);
        if nodes()
            .all(|node| ids.number(node).and_then(|id| id.checked_sub(first)) == Some(node.into()))
        {
            return Ok(Ids::Counting { first });
        }
        let numbers = nodes().map(|node| ids.number(node).map(u64::cast_signed));
        if let Some(numbers) = numbers.collect::<Option<Vec<_>>>() {
            return Ok(Ids::Numbers(self.array(STEP, numbers.into())?));
        }
        let (mut offsets, mut text) = (vec![0], String::new());
        for node in nodes() {
            write!(text, "{}", ids.name(node)).expect("a string takes any text");
            offsets.push(text.len() as i64);
        }
        let offsets = self.array(STEP, offsets.into())?;
        Ok(Ids::Texts { offsets, bytes: self.array(STEP, text.as_bytes().into())? })
    }

    fn array(&mut self, step: &'static str, array: Tensor) -> io::Result<Place> {
        self.converted(step, &array, array.dtype(), &mut |_, rows| Ok(rows))
    }

    /// Writes an array and its checksums.
    fn converted(
        &mut self,
        step: &'static str,
        array: &Tensor,
        dtype: DType,
        convert: Convert,
    ) -> io::Result<Place> {
        self.put(&[0; ALIGNMENT][..self.position.next_multiple_of(ALIGNMENT) - self.position])?;
        let (start, rows) = (self.position, array.size(0));
        let at_once = self.spill.at_once.div_ceil(array.shape()[1..].iter().product());
        let mut checksums = Checksums::default();
        for first in (0..rows).step_by(at_once) {
            self.spill.report(step, first, rows);
            let piece = dense_rows(array, first, at_once.min(rows - first));
            let piece = row_major(&convert(first, piece).map_err(io::Error::other)?);
            checksums.add(piece.as_bytes());
            self.put(piece.as_bytes())?;
        }
        self.put(bytemuck::cast_slice(&checksums.of_chunks))?;
        Ok(Place { start, dtype: dtype.to_string(), shape: array.shape().to_vec() })
    }

    fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.position += bytes.len();
        self.out.write_all(bytes)
    }
}

#[derive(Default)]
struct Checksums {
    of_chunks: Vec<u32>,
    /// The bytes that the last chunk still lacks.
    room: usize,
}

impl Checksums {
    fn add(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(self.room.min(bytes.len()));
        if let Some(last) = self.of_chunks.last_mut() {
            let mut hasher = crc32fast::Hasher::new_with_initial(*last);
            hasher.update(head);
            (*last, self.room) = (hasher.finalize(), self.room - head.len());
        }
        for chunk in rest.chunks(CHUNK_BYTES) {
            self.of_chunks.push(crc32fast::hash(chunk));
            self.room = CHUNK_BYTES - chunk.len();
        }
    }
}

/// The graph with each node's sources in rising order, as most have them already.
fn with_sorted_rows(graph: &Graph) -> Result<Graph> {
    let incoming = graph.predecessors();
    if (0..graph.nodes() as u32).all(|node| incoming.of(node).is_sorted()) {
        return Ok(graph.clone());
    }
    let (sources, destinations) = graph.to_coo();
    Graph::from_coo(graph.nodes(), &sources, &destinations)?.weighted_by(graph.weights())
}

fn dense_rows(array: &Tensor, first: usize, count: usize) -> Tensor {
    let rows = match array.is_sparse() {
        true => array.rows(&Vec::from_iter(first as i64..(first + count) as i64).into()).to_dense(),
        false => array.narrow(0, first, count),
    };
    rows.detach().to(Device::Cpu)
}

fn row_major(tensor: &Tensor) -> Array {
    tensor.to_array().contiguous()
}
