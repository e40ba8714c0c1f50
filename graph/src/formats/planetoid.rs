//! The citation graphs of Yang, Cohen and Salakhutdinov (2016): Cora, CiteSeer and PubMed.
//!
//! `allx` and `ally` describe the first nodes. Row `i` of `tx` and `ty` describes the node on line
//! `i` of `test.index`; nodes in the gaps of that index get no features and no label. The training
//! nodes are those of `x` and `y`, which come first, and the next 500 are for validation.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use backedge_autograd::interop::numpy::Encoded;
use backedge_autograd::sparse::Csr;
use backedge_autograd::{DType, Tensor};

use super::names::raw_folder;
use super::numpy::{floats, indices};
use super::pickle::{Id, Pickle};
use crate::error::{InFile, ensure, refuse};
use crate::{Error, Graph, NodeData, Result};

const PARTS: [&str; 8] = ["x", "y", "tx", "ty", "allx", "ally", "graph", "test.index"];
const VALIDATION_NODES: usize = 500;

/// `NAME`, if the file is `ind.NAME.PART`.
pub(super) fn set_name(file: &Path) -> Option<&str> {
    let rest = file.file_name()?.to_str()?.strip_prefix("ind.")?;
    PARTS.iter().find_map(|part| rest.strip_suffix(part)?.strip_suffix('.'))
}

pub(super) fn read(path: &Path) -> Result<NodeData> {
    let set = Set::find(path).in_file(path)?;
    let parts = Parts {
        features: [
            set.pickled("x", features)?,
            set.pickled("allx", features)?,
            set.pickled("tx", features)?,
        ],
        labels: [
            set.pickled("y", labels)?,
            set.pickled("ally", labels)?,
            set.pickled("ty", labels)?,
        ],
        lists: set.pickled("graph", adjacency_lists)?,
        test: set.part("test.index", node_list)?,
    };
    parts.assemble().in_file(path)
}

struct Set {
    folder: PathBuf,
    name: String,
}

impl Set {
    fn find(path: &Path) -> Result<Self> {
        if let (true, Some(folder), Some(name)) = (path.is_file(), path.parent(), set_name(path)) {
            return Ok(Self { folder: folder.to_owned(), name: name.to_owned() });
        }
        let folder = raw_folder(path);
        let files = fs::read_dir(&folder).map_err(Error::invalid)?.flatten();
        let names: BTreeSet<_> =
            files.filter_map(|file| set_name(&file.path()).map(str::to_owned)).collect();
        let Some(name) = names.first().cloned() else {
            refuse!("the folder has no Planetoid files, such as ind.cora.x");
        };
        ensure!(
            names.len() == 1,
            "the folder has the sets {names:?}; name a file of one, such as ind.{name}.x"
        );
        Ok(Self { folder, name })
    }

    fn part<T>(&self, part: &str, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        let path = self.folder.join(format!("ind.{}.{part}", self.name));
        let bytes = fs::read(&path).map_err(Error::invalid);
        bytes.and_then(|bytes| parse(&bytes)).in_file(&path)
    }

    fn pickled<T>(&self, part: &str, interpret: fn(&Pickle) -> Result<T>) -> Result<T> {
        self.part(part, |bytes| interpret(&Pickle::parse(bytes)?))
    }
}

struct Parts {
    /// `x`, `allx` and `tx`.
    features: [Tensor; 3],
    /// `y`, `ally` and `ty`.
    labels: [Vec<i64>; 3],
    lists: Vec<(u32, Vec<u32>)>,
    test: Vec<u32>,
}

impl Parts {
    fn assemble(self) -> Result<NodeData> {
        let Self { features, labels, lists, test } = self;
        let width = features[0].size(1);
        for ((x, y), prefix) in features.iter().zip(&labels).zip(["", "all", "t"]) {
            ensure!(
                x.size(0) == y.len(),
                "{prefix}x has {} rows, but {prefix}y has {}",
                x.size(0),
                y.len()
            );
            ensure!(x.size(1) == width, "{prefix}x has {} features, but x has {width}", x.size(1));
        }
        let ([_, known_x, test_x], [train_y, known_y, test_y]) = (features, labels);
        ensure!(known_y.starts_with(&train_y), "y is not the start of ally");
        ensure!(
            test.len() == test_y.len(),
            "test.index lists {} nodes, but tx has {}",
            test.len(),
            test_y.len()
        );

        let (known, nodes) = (known_y.len(), lists.len().max(known_y.len() + test.len()));
        let mut labels = known_y;
        labels.resize(nodes, -1);
        for (&node, label) in test.iter().zip(test_y) {
            let is_free = (known..nodes).contains(&(node as usize));
            ensure!(
                is_free,
                "test.index lists node {node}, but test nodes are in {known}..{nodes}"
            );
            labels[node as usize] = label;
        }

        let (mut rows, mut columns, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for (x, node_of_row) in [(known_x, &Vec::from_iter(0..known as u32)), (test_x, &test)] {
            let csr = x.pattern().expect("features are read as sparse").csr();
            rows.extend(
                csr.entry_rows().as_slice::<u32>().iter().map(|&row| node_of_row[row as usize]),
            );
            columns.extend_from_slice(csr.indices());
            values.extend(x.values().to_vec::<f32>());
        }
        let x = Tensor::sparse_coo([nodes, width], &rows, &columns, &values.into())
            .map_err(Error::invalid)?;

        let edges = lists.iter().flat_map(|(from, list)| list.iter().map(|&to| (*from, to)));
        let edges: BTreeSet<_> = edges.filter(|(from, to)| from != to).collect();
        let mut test: Vec<i64> = test.into_iter().map(i64::from).collect();
        test.sort_unstable();
        let (train, validation_end) =
            (train_y.len() as i64, known.min(train_y.len() + VALIDATION_NODES) as i64);
        let split = [(0..train).collect(), (train..validation_end).collect(), test];
        NodeData::new(Graph::from_edges(nodes, edges)?, x, &labels)?.with_split(split)
    }
}

/// A SciPy CSR matrix.
fn features(pickle: &Pickle) -> Result<Tensor> {
    let Some((_, state)) = pickle.instance(pickle.root, &["csr_matrix", "csr_array"]) else {
        refuse!("it does not hold a SciPy CSR matrix");
    };
    let field = |key: &str| match state
        .as_chunks::<2>()
        .0
        .iter()
        .find(|pair| pickle.bytes(pair[0]) == Some(key.as_bytes()))
    {
        Some(pair) => Ok(pair[1]),
        None => refuse!("its matrix has no `{key}`"),
    };
    let Some(&[rows, columns]) = sizes(pickle, field("_shape")?).as_deref() else {
        refuse!("its matrix has no valid shape");
    };
    let offsets = indices(array(pickle, field("indptr")?)?)?.cast(DType::I64);
    let indices = indices(array(pickle, field("indices")?)?)?;
    let values = floats(array(pickle, field("data")?)?)?.flatten();
    let csr = Csr::new(offsets.to_array(), indices.to_array(), columns).map_err(Error::invalid)?;
    let is_consistent = csr.shape()[0] == rows && csr.entries() == values.numel();
    ensure!(is_consistent, "the arrays of its {rows} by {columns} matrix disagree in length");
    Ok(Tensor::sparse(&csr.into(), &values))
}

/// One-hot rows; a row of zeros has no label.
fn labels(pickle: &Pickle) -> Result<Vec<i64>> {
    let one_hot = floats(array(pickle, pickle.root)?)?;
    let &[_, classes @ (1..)] = one_hot.shape() else { refuse!("its labels are not one-hot rows") };
    let label = |(row, flags): (usize, &[f64])| {
        let mut set = (0..).zip(flags).filter(|(_, flag)| **flag != 0.0).map(|(class, _)| class);
        let label = set.next().unwrap_or(-1);
        ensure!(set.next().is_none(), "row {row} has more than one label");
        Ok(label)
    };
    one_hot.to_vec::<f64>().chunks(classes).enumerate().map(label).collect()
}

/// A dict from each node to its list of neighbours.
fn adjacency_lists(pickle: &Pickle) -> Result<Vec<(u32, Vec<u32>)>> {
    let node = |id: &Id| u32::try_from(pickle.integer(*id)?).ok();
    // One list under many keys would take memory that the file does not account for.
    let mut seen = BTreeSet::new();
    let entry = |pair: &[Id; 2]| {
        let list = pickle.items(pair[1]).filter(|list| list.is_empty() || seen.insert(pair[1]))?;
        Some((node(&pair[0])?, list.iter().map(node).collect::<Option<_>>()?))
    };
    let pairs = pickle.items(pickle.root).filter(|pairs| !pairs.is_empty());
    let lists = pairs.and_then(|pairs| pairs.as_chunks().0.iter().map(entry).collect());
    lists.ok_or_else(|| Error::invalid("it does not hold a dict from each node to a list of nodes"))
}

/// One id a line.
fn node_list(bytes: &[u8]) -> Result<Vec<u32>> {
    let text = str::from_utf8(bytes).map_err(|_| Error::invalid("it is not UTF-8 text"))?;
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    let parse = |(number, line): (usize, &str)| match line.parse() {
        Ok(node) => Ok(node),
        Err(_) => refuse!(
            "line {number} is not a node id: {:?}",
            line.chars().take(40).collect::<String>()
        ),
    };
    lines.filter(|(_, line)| !line.is_empty()).map(parse).collect()
}

fn sizes(pickle: &Pickle, id: Id) -> Option<Vec<usize>> {
    pickle.items(id)?.iter().map(|&size| pickle.integer(size)?.try_into().ok()).collect()
}

/// A pickled `numpy.ndarray`.
fn array<'a>(pickle: &'a Pickle, id: Id) -> Result<Encoded<'a>> {
    let text = |id: Id| str::from_utf8(pickle.bytes(id)?).ok();
    let parts = || {
        let (_, &[_version, shape, dtype, fortran, data]) =
            pickle.instance(id, &["_reconstruct"])?
        else {
            return None;
        };
        let (&[kind, ..], &[_version, byte_order, ..]) = pickle.instance(dtype, &["dtype"])? else {
            return None;
        };
        let bytes = match pickle.instance(data, &["encode"]) {
            // Under protocol 2, Python 3 writes bytes as Latin-1 text.
            Some((arguments, _)) => {
                text(*arguments.first()?)?.chars().map(|byte| byte as u8).collect()
            }
            None => Cow::Borrowed(pickle.bytes(data)?),
        };
        let element = format!("{}{}", text(byte_order)?, text(kind)?);
        Some((element, sizes(pickle, shape)?, pickle.integer(fortran)? != 0, bytes))
    };
    let Some((element, shape, column_major, bytes)) = parts() else {
        refuse!("it does not hold a NumPy array")
    };
    let available = bytes.len() as u64;
    Encoded::new("its array", &element, shape, column_major, Cursor::new(bytes), available)
        .map_err(Error::invalid)
}
