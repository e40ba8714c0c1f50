//! NumPy archives with PyG's keys.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use backedge_autograd::{DType, Tensor};
use npyz::{NpyHeader, Order};
use zip::ZipArchive;

use super::numpy::Encoded;
use crate::error::{ensure, refuse};
use crate::{Error, Graph, NodeData, Result};

const FORMATS: &str = "the formats are .npz from `numpy.savez` and Planetoid folders";
/// How many nodes a file may have that nothing in it describes.
const MAX_UNDESCRIBED_NODES: usize = 1 << 24;
/// The best that deflate can do.
const MAX_COMPRESSION: u64 = 1032;
/// NumPy's own limit.
const MAX_HEADER_BYTES: usize = 10_000;

pub(super) fn read(path: &Path) -> Result<NodeData> {
    let mut archive = Archive::open(path)?;
    let Some(edge_index) = archive.array("edge_index")?.map(Encoded::indices).transpose()? else {
        let keys = archive.keys();
        ensure!(!keys.is_empty(), "it is a zip file without NumPy arrays; {FORMATS}");
        refuse!(
            "there is no `edge_index` among its arrays {keys:?}; save the edges under that key"
        );
    };
    let edge_index = match *edge_index.shape() {
        [0] => edge_index.reshape(&[2, 0]),
        [rows, 2] if rows != 2 => edge_index.t(),
        _ => edge_index,
    };
    let x = archive.array("x")?.map(Encoded::floats).transpose()?;
    let x = x.map(|x| if x.rank() == 1 { x.unsqueeze(1) } else { x });
    let labels = archive.labels()?;

    let from_ids =
        || if edge_index.numel() == 0 { 0 } else { edge_index.max(..).item() as usize + 1 };
    let rows = x.as_ref().and_then(|x| x.shape().first().copied());
    if let (Some(rows), Some(labels)) = (rows, &labels) {
        ensure!(
            rows == labels.len(),
            "`y` has {} labels for {rows} nodes, which are the rows of `x`",
            labels.len()
        );
    }
    let nodes = rows.or(labels.as_ref().map(Vec::len)).unwrap_or_else(from_ids);
    let described = edge_index.numel()
        + x.as_ref().map_or(0, Tensor::numel)
        + labels.as_ref().map_or(0, Vec::len);
    ensure!(
        nodes <= described + MAX_UNDESCRIBED_NODES,
        "it implies {nodes} nodes, but describes few; number them from 0 without gaps"
    );

    let mut graph = Graph::from_edge_index(nodes, &edge_index)?;
    drop(edge_index);
    if let Some(weights) = archive.array("edge_weight")? {
        graph = graph.with_weights(column("edge_weight", weights.floats()?)?)?;
    }
    let x = x.unwrap_or_else(|| Tensor::zeros(&[nodes, 0], DType::F32));
    let data = NodeData::new(graph, x, &labels.unwrap_or_else(|| vec![-1; nodes]))?;
    let [train, val, test] = [&["train"][..], &["val", "valid", "validation"], &["test"]]
        .map(|part| archive.members(part, nodes));
    data.with_split([train?, val?, test?])
}

/// A vector, from one or from a single column.
fn column(key: &str, values: Tensor) -> Result<Tensor> {
    let is_column = matches!(values.shape(), [_] | [_, 1]);
    ensure!(
        is_column,
        "`{key}` must be a single column, but has the shape {:?}; save one split, or one class for each node",
        values.shape()
    );
    Ok(values.flatten())
}

/// `npyz` trusts a header's length and multiplies its sizes unchecked, so both are bounded first.
fn read_header(entry: &mut impl Read) -> io::Result<NpyHeader> {
    let mut bytes = vec![0; 12];
    entry.read_exact(&mut bytes)?;
    // Six bytes of magic and two of version come before the length, which version 2 widened.
    let start = if bytes[6] == 1 { 10 } else { 12 };
    let len = bytes[8..start].iter().rev().fold(0, |len, &byte| len << 8 | usize::from(byte));
    if !(2..=MAX_HEADER_BYTES).contains(&len) {
        return Err(io::Error::other("it has no valid header"));
    }
    bytes.resize(start + len, 0);
    entry.read_exact(&mut bytes[12..])?;
    let text = String::from_utf8_lossy(&bytes[start..]);
    let numbers = text.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse::<f64>);
    if numbers.map(|number| number.max(1.0)).product::<f64>() >= u64::MAX as f64 {
        return Err(io::Error::other("its shape is impossibly large"));
    }
    NpyHeader::from_reader(&bytes[..])
}

struct Archive {
    zip: ZipArchive<BufReader<File>>,
    bytes: u64,
}

impl Archive {
    fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(Error::invalid)?;
        let bytes = file.metadata().map_err(Error::invalid)?.len();
        match ZipArchive::new(BufReader::new(file)) {
            Ok(zip) => Ok(Self { zip, bytes }),
            Err(_) => refuse!("it is not an .npz archive, or is cut short; {FORMATS}"),
        }
    }

    fn keys(&self) -> Vec<String> {
        let names = self.zip.file_names().flatten();
        names.filter_map(|name| Some(name.strip_suffix(".npy")?.to_owned())).collect()
    }

    fn has(&self, key: &str) -> bool {
        self.zip.index_for_name(&format!("{key}.npy")).is_some()
    }

    fn array(&mut self, key: &str) -> Result<Option<Encoded<impl Read>>> {
        if !self.has(key) {
            return Ok(None);
        }
        let name = format!("`{key}`");
        let damaged = |cause: &dyn ToString| {
            Error::invalid(format_args!("{name} is damaged: {}", cause.to_string()))
        };
        let mut entry = self.zip.by_name(&format!("{key}.npy")).map_err(|cause| damaged(&cause))?;
        let available = entry.size().min(self.bytes.saturating_mul(MAX_COMPRESSION));
        let header = read_header(&mut entry).map_err(|cause| damaged(&cause))?;
        let npyz::DType::Plain(element) = header.dtype() else {
            refuse!("{name} must hold numbers, not records")
        };
        let shape = header.shape().iter().map(|&size| size as usize).collect();
        Encoded::new(&name, element, shape, header.order() == Order::Fortran, entry, available)
            .map(Some)
    }

    /// NaN and negative labels mean none.
    fn labels(&mut self) -> Result<Option<Vec<i64>>> {
        let Some(labels) = self.array("y")? else { return Ok(None) };
        let label = |value: f64| match value {
            _ if value.is_nan() => Some(i64::MIN),
            _ => (value.fract() == 0.0 && value.abs() < 2f64.powi(53)).then_some(value as i64),
        };
        Ok(Some(column("y", labels.decode("a whole number that names a class", label)?)?.to_vec()))
    }

    /// The nodes in the part of the split that goes by one of `names`; none without its mask.
    fn members(&mut self, names: &[&str], nodes: usize) -> Result<Vec<i64>> {
        let key = names.iter().map(|name| format!("{name}_mask")).find(|key| self.has(key));
        let key = &key.unwrap_or_else(|| format!("{}_mask", names[0]));
        let Some(mask) = self.array(key)? else {
            // Ignoring it would put a random split in place of the user's.
            let names_the_part =
                |other: &String| other.to_lowercase().split('_').any(|word| names.contains(&word));
            if let Some(other) = self.keys().into_iter().find(names_the_part) {
                refuse!(
                    "it has `{other}` but no `{key}`; save that as one true or false for each node"
                );
            }
            return Ok(Vec::new());
        };
        let flag = |value: f64| (value == 0.0 || value == 1.0).then_some(value == 1.0);
        let mask = column(
            key,
            mask.decode("true, false, 0 or 1; a mask has one of those for each node", flag)?,
        )?
        .to_vec::<bool>();
        ensure!(mask.len() == nodes, "`{key}` has {} values for {nodes} nodes", mask.len());
        Ok((0..).zip(mask).filter_map(|(node, selected)| selected.then_some(node)).collect())
    }
}
