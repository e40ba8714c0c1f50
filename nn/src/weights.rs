//! Named tensors, in memory and as safetensors files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use backedge_autograd::kernels::Array;
use backedge_autograd::{DType, Device, Tensor};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};

use crate::{Named, write_atomically};

const _: () = assert!(cfg!(target_endian = "little"), "safetensors are little-endian");

const DTYPES: [(DType, Dtype); 9] = [
    (DType::Bool, Dtype::BOOL),
    (DType::U8, Dtype::U8),
    (DType::I32, Dtype::I32),
    (DType::U32, Dtype::U32),
    (DType::I64, Dtype::I64),
    (DType::F16, Dtype::F16),
    (DType::BF16, Dtype::BF16),
    (DType::F32, Dtype::F32),
    (DType::F64, Dtype::F64),
];

/// Why weights could not be read, written or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum WeightsError {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("{} is not a safetensors file, or is cut short ({cause})", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error("the tensor `{key}` has the unsupported type {dtype}")]
    Unsupported { key: String, dtype: String },
    #[error("{}", Vec::from_iter(misfits.iter().map(Misfit::to_string)).join("; "))]
    Unfit { misfits: Vec<Misfit> },
}

/// One way in which weights do not fit a model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Misfit {
    #[error("the weights have no `{}`", keys.join("`, `"))]
    Missing { keys: Vec<String> },
    #[error("the weights have `{}`, which the model does not", keys.join("`, `"))]
    Unexpected { keys: Vec<String> },
    #[error("`{key}` is {found} in the weights, but {expected} in the model")]
    Mismatch { key: String, found: String, expected: String },
    #[error("`{other}` and `{key}` differ in the weights, but are one parameter in the model")]
    Untied { key: String, other: String },
}

/// Tensors by key, as a safetensors file holds them.
///
/// ```
/// use backedge_nn::{Tensor, Weights};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("data.safetensors");
/// Weights::from_iter([("x", Tensor::from([0.5f32, 2.0])), ("y", Tensor::arange(2))]).save(&path)?;
/// assert_eq!(Weights::load(&path)?.tensors["y"].to_vec::<i64>(), [0, 1]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Weights {
    /// The tensors, untracked.
    pub tensors: BTreeMap<String, Tensor>,
    /// Free text.
    pub metadata: BTreeMap<String, String>,
}

impl<K: AsRef<str>, T: Into<Tensor>> FromIterator<(K, T)> for Weights {
    fn from_iter<I: IntoIterator<Item = (K, T)>>(tensors: I) -> Self {
        let entry = |(key, tensor): (K, T)| (key.as_ref().to_owned(), tensor.into().detach());
        Self { tensors: tensors.into_iter().map(entry).collect(), metadata: BTreeMap::new() }
    }
}

impl Weights {
    /// Reads a safetensors file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, WeightsError> {
        let path = path.as_ref().to_owned();
        let bytes =
            fs::read(&path).map_err(|cause| WeightsError::Read { path: path.clone(), cause })?;
        let damaged = |cause: String| WeightsError::Damaged { path: path.clone(), cause };
        let invalid = |error: SafeTensorError| damaged(error.to_string());
        let (_, header) = SafeTensors::read_metadata(&bytes).map_err(invalid)?;
        let mut weights = Self::default();
        weights.metadata.extend(header.metadata().clone().unwrap_or_default());
        for (key, view) in SafeTensors::deserialize(&bytes).map_err(invalid)?.tensors() {
            let Some(&(dtype, _)) = DTYPES.iter().find(|(_, stored)| *stored == view.dtype())
            else {
                return Err(WeightsError::Unsupported { key, dtype: view.dtype().to_string() });
            };
            let array = Array::from_bytes(view.data(), view.shape(), dtype);
            let array = array.ok_or_else(|| damaged(format!("`{key}` does not fill its shape")))?;
            weights.tensors.insert(key, array.into());
        }
        Ok(weights)
    }

    /// Writes a safetensors file, [atomically](write_atomically).
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), WeightsError> {
        let failed = |cause| WeightsError::Write { path: path.as_ref().to_owned(), cause };
        if self.tensors.contains_key("__metadata__") {
            return Err(failed(io::Error::other("safetensors reserves the key `__metadata__`")));
        }
        let arrays: Vec<Array> =
            self.tensors.values().map(|x| x.to_array().contiguous().to(Device::Cpu)).collect();
        let views = arrays.iter().map(|array| {
            let stored =
                DTYPES.iter().find(|(dtype, _)| *dtype == array.dtype()).expect("all are listed");
            TensorView::new(stored.1, array.shape().into(), array.as_bytes())
                .expect("the bytes fit")
        });
        let metadata =
            (!self.metadata.is_empty()).then(|| self.metadata.clone().into_iter().collect());
        let bytes = safetensors::serialize(self.tensors.keys().zip(views), metadata);
        write_atomically(path.as_ref(), |file| file.write_all(&bytes.map_err(io::Error::other)?))
            .map_err(failed)
    }

    /// Whether these can stand in for a model's `own`.
    pub(crate) fn check_fit(&self, own: &Named<&Tensor>) -> Result<(), WeightsError> {
        let (mut misfits, mut missing, mut first_keys) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (key, tensor) in own {
            let (expected, key) = (tensor.values(), key.clone());
            let Some(found) = self.tensors.get(&key) else {
                missing.push(key);
                continue;
            };
            let converts = found.dtype().is_float() && expected.dtype().is_float();
            if found.shape() != expected.shape() || !(converts || found.dtype() == expected.dtype())
            {
                let (found, expected) = (found.summary(), expected.summary());
                misfits.push(Misfit::Mismatch { key, found, expected });
            } else if let Some(other) =
                tensor.id().and_then(|id| first_keys.insert(id, key.clone()))
                && !hold_the_same(&self.tensors[&other], found)
            {
                misfits.push(Misfit::Untied { key, other });
            }
        }
        let keys: BTreeSet<_> = own.iter().map(|(key, _)| key).collect();
        let extra = Vec::from_iter(self.tensors.keys().filter(|key| !keys.contains(key)).cloned());
        misfits.extend((!missing.is_empty()).then_some(Misfit::Missing { keys: missing }));
        misfits.extend((!extra.is_empty()).then_some(Misfit::Unexpected { keys: extra }));
        if misfits.is_empty() { Ok(()) } else { Err(WeightsError::Unfit { misfits }) }
    }
}

/// NaN counts as equal to itself, so that a model which has diverged still takes its own weights.
fn hold_the_same(a: &Tensor, b: &Tensor) -> bool {
    let same = |(a, b): (f64, f64)| a == b || a.is_nan() && b.is_nan();
    a.to_vec().into_iter().zip(b.to_vec()).all(same)
}
