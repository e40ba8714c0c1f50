//! A graph with its features and labels in one memory-mapped file.

mod layout;
mod section;
mod source;
mod spill;
mod write;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use backedge_autograd::DType::{self, F64, I32, I64, U8, U32};
use backedge_autograd::Tensor;
use backedge_autograd::kernels::memory::MappedFile;
use backedge_autograd::sparse::{Csr, Pattern};
use layout::{Contents, FEATURE_DTYPES, Ids, LabelKind, MAGIC, WEIGHT_DTYPES, damaged};
use section::{Section, Values};
pub use spill::Progress;
pub(crate) use spill::Spill;
pub(crate) use write::write;

use crate::error::{InFile, ensure};
use crate::{Error, Graph, Network, NodeData, NodeIds, Result, Split, Targets};

/// A graph with its features, labels, split and ids, in a file that may be larger than memory. A
/// [`Conversion`](crate::Conversion) writes one.
///
/// Opening it reads only its header and its table of contents. Each chunk is verified when it is
/// first used, so damage gives an error and never a wrong value. Samplers read it piecemeal, as an
/// [`EdgeSource`](crate::sampling::EdgeSource) and a [`RowSource`](crate::sampling::RowSource). The
/// methods here verify whole arrays; the graph and the features still stay in the file.
///
/// Nothing may write to the file or shorten it while it is in use. Replacing it is safe.
///
/// ```
/// use backedge_graph::sampling::RowSource;
/// use backedge_graph::{DataSet, NodeData, Store};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("club.store");
/// DataSet::from(NodeData::karate()).write(&path)?;
/// let store = Store::open(&path)?;
/// assert_eq!((store.nodes(), store.edges()), (34, 156));
/// assert_eq!(store.rows_at(&[5, 0])?.shape(), [2, 34]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Store {
    path: PathBuf,
    is_undirected: bool,
    has_loops: bool,
    offsets: Section,
    sources: Section,
    weights: Option<Section>,
    features: Option<Section>,
    labels: Option<(LabelKind, Vec<String>, Section)>,
    split: Option<Section>,
    ids: Ids<Section>,
}

impl Store {
    /// The types in which features can be kept.
    pub const DTYPES: [DType; 3] = FEATURE_DTYPES;

    /// Checks the header and the lengths, and reads none of the arrays.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::map(path.as_ref()).in_file(path.as_ref())
    }

    /// Whether the name is one for a store: it ends in `.store`.
    pub fn is_named(path: impl AsRef<Path>) -> bool {
        path.as_ref().extension().is_some_and(|last| last.eq_ignore_ascii_case("store"))
    }

    /// Whether a file is to be read as a store, by its name or its first bytes.
    pub(crate) fn is_at(path: &Path) -> bool {
        let mut start = [0; MAGIC.len()];
        let mut read = || File::open(path)?.read_exact(&mut start);
        // What is read from a pipe is gone.
        path.is_file() && (Self::is_named(path) || (read().is_ok() && start == MAGIC))
    }

    fn map(path: &Path) -> Result<Self> {
        let file = File::open(path).and_then(|it| MappedFile::new(&it)).map_err(Error::invalid)?;
        let contents @ Contents { nodes, edges, .. } = &Contents::read(file.bytes())?;
        let (nodes, edges) = (*nodes, *edges);
        let width = contents.features.as_ref().and_then(|it| it.shape.get(1).copied()).unwrap_or(1);
        ensure!(
            u32::try_from(nodes).is_ok() && (1..=NodeData::MAX_FEATURES).contains(&width),
            "{}",
            damaged("its sizes are beyond the limits")
        );
        let section = |name, place, shape: &[usize], dtypes: &[DType], values| {
            Section::new(&file, (name, place), shape, dtypes, values)
        };
        let offsets =
            |name, place, last| section(name, place, &[nodes + 1], &[I64], Values::RisingTo(last));
        let weights = |place| section("weights", place, &[edges], &WEIGHT_DTYPES, Values::Finite);
        let features =
            |place| section("features", place, &[nodes, width], &FEATURE_DTYPES, Values::Any);
        let split = |place| section("parts of the split", place, &[nodes], &[U8], Values::Below(4));
        let labels = match &contents.labels {
            Some(layout::Labels { kind, names, values }) => {
                let (shape, dtype) = match kind {
                    LabelKind::Classes => (vec![nodes], I32),
                    _ => (vec![nodes, names.len()], F64),
                };
                let values = section("labels", values, &shape, &[dtype], Values::Any)?;
                Some((*kind, names.clone(), values))
            }
            None => None,
        };
        let ids = match &contents.ids {
            &Ids::Counting { first } => Ids::Counting { first },
            Ids::Numbers(ids) => Ids::Numbers(section("ids", ids, &[nodes], &[I64], Values::Any)?),
            Ids::Texts { offsets: ends, bytes } => {
                let len = bytes.shape.first().copied().unwrap_or(0);
                let bytes = section("ids", bytes, &[len], &[U8], Values::Any)?;
                Ids::Texts { offsets: offsets("ids' offsets", ends, len)?, bytes }
            }
        };
        Ok(Self {
            path: path.to_owned(),
            is_undirected: contents.undirected,
            has_loops: contents.self_loops > 0,
            offsets: offsets("offsets", &contents.offsets, edges)?,
            sources: section("edges", &contents.sources, &[edges], &[U32], Values::Below(nodes))?,
            weights: contents.weights.as_ref().map(weights).transpose()?,
            features: contents.features.as_ref().map(features).transpose()?,
            split: contents.split.as_ref().map(split).transpose()?,
            labels,
            ids,
        })
    }

    /// The number of nodes.
    pub fn nodes(&self) -> usize {
        self.offsets.shape()[0] - 1
    }

    /// The number of stored edges. An undirected edge counts twice.
    pub fn edges(&self) -> usize {
        self.sources.shape()[0]
    }

    /// Whether each edge leads both ways.
    pub fn is_undirected(&self) -> bool {
        self.is_undirected
    }

    /// The graph, whose edges are in the order of their destinations and then of their sources.
    pub fn graph(&self) -> Result<Graph> {
        self.reading(&|| {
            let (offsets, sources) = (self.offsets.whole()?, self.sources.whole()?);
            let csr = Csr::new(offsets.clone(), sources.clone(), self.nodes());
            let csr = csr.map_err(|cause| Error::Invalid(damaged(cause)))?;
            let incoming = if self.is_undirected { Pattern::symmetric(csr) } else { csr.into() };
            Ok(Graph::from_checked(incoming, tensor(self.weights.as_ref())?))
        })
    }

    /// The graph with its ids.
    pub fn network(&self) -> Result<Network> {
        Ok(Network { ids: self.ids()?, is_undirected: self.is_undirected, ..self.graph()?.into() })
    }

    /// A row for each node, in one of [`Self::DTYPES`].
    pub fn features(&self) -> Result<Option<Tensor>> {
        self.reading(&|| tensor(self.features.as_ref()))
    }

    /// The labels, copied into memory.
    pub fn targets(&self) -> Result<Option<Targets>> {
        let Some((kind, names, values)) = &self.labels else { return Ok(None) };
        self.reading(&|| {
            let (names, stored) = (names.clone(), Tensor::from(values.whole()?.clone()));
            // A view would keep the whole file mapped, after a rank has taken its shard.
            let copy = || Tensor::new(&stored.to_vec::<f64>(), stored.shape());
            let targets = match kind {
                LabelKind::Classes => Targets::Classes { names, of_item: stored.to_vec() },
                LabelKind::Quantities => Targets::Quantities { names, values: copy() },
                LabelKind::Flags => Targets::Flags { names, values: copy() },
            };
            targets.check().map_err(|cause| Error::Invalid(damaged(cause)))?;
            Ok(Some(targets))
        })
    }

    /// The training, validation and test nodes.
    pub fn split(&self) -> Result<Option<Split>> {
        let Some(section) = &self.split else { return Ok(None) };
        let parts: &[u8] = self.reading(&|| section.whole())?.as_slice();
        let members = |part| (0..parts.len() as u32).filter(move |&it| parts[it as usize] == part);
        Ok(Some([1, 2, 3].map(|part| members(part).collect()).into()))
    }

    /// The nodes' ids, which take memory unless they count up by one.
    pub fn ids(&self) -> Result<NodeIds> {
        self.reading(&|| match &self.ids {
            &Ids::Counting { first } => Ok(NodeIds::counting(first, self.nodes())),
            Ids::Numbers(ids) => NodeIds::from_numbers(
                ids.whole()?.as_slice::<i64>().iter().map(|id| id.cast_unsigned()),
            ),
            Ids::Texts { offsets, bytes } => {
                let (offsets, bytes) = (offsets.whole()?.as_slice(), bytes.whole()?.as_bytes());
                let text = |&[start, end]: &[i64; 2]| {
                    str::from_utf8(bytes.get(start as usize..end as usize)?).ok()
                };
                let texts: Option<Vec<_>> = offsets.array_windows().map(text).collect();
                NodeIds::from_texts(texts.ok_or(Error::Invalid(damaged("an id is not UTF-8")))?)
            }
        })
    }

    /// Names the file in any error.
    fn reading<T>(&self, read: &dyn Fn() -> Result<T>) -> Result<T> {
        read().in_file(&self.path)
    }
}

fn tensor(section: Option<&Section>) -> Result<Option<Tensor>> {
    section.map(|section| Ok(section.whole()?.clone().into())).transpose()
}
