//! The model file: safetensors under PyG's keys, with everything else as JSON in its metadata.

use std::path::Path;

use backedge_autograd::{DType, Device, DeviceError, Rng, Tensor};
use backedge_nn::{Module, Weights};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::preprocessing::Preprocessing;
use super::{Architecture, Gnn, Output, Predictor};
use crate::error::{InFile, ensure, refuse};
use crate::matrix::first_non_finite;
use crate::{Error, Result, Task};

const METADATA_KEY: &str = "backedge";
const FORMAT_VERSION: u32 = 1;
/// The keys of the tensors that only training needs start with this.
pub(super) const TRAINING: &str = "training.";

#[derive(Deserialize)]
struct Version {
    format_version: u32,
}

#[derive(Serialize, Deserialize)]
struct Description<T> {
    format_version: u32,
    task: Task,
    architecture: Architecture,
    preprocessing: Preprocessing,
    output: Output,
    training: T,
}

impl Predictor {
    /// Writes the model as a safetensors file, atomically. Its tensors are just those of the same
    /// model's `state_dict` in PyG.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write(path.as_ref(), (), Weights::default())
    }

    /// Reads what [`Self::save`] or `backedge train --save` wrote, a checkpoint included.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::read::<serde::de::IgnoredAny>(path.as_ref())?.0)
    }

    /// With a description of the training, and its tensors.
    pub(super) fn write(&self, path: &Path, training: impl Serialize, more: Weights) -> Result<()> {
        let description = Description {
            format_version: FORMAT_VERSION,
            task: self.task(),
            architecture: self.model.architecture().clone(),
            preprocessing: self.preprocessing.clone(),
            output: self.output.clone(),
            training,
        };
        let json = serde_json::to_string(&description).map_err(Error::invalid)?;
        DeviceError::catch(|| {
            let mut weights = self.model.weights();
            weights.tensors.extend(more.tensors);
            let fields = &json[1..];
            let sealed = opening(checksum(fields, &weights)) + fields;
            weights.metadata.insert(METADATA_KEY.to_owned(), sealed);
            Ok(weights.save(path)?)
        })?
    }

    pub(super) fn read<T: DeserializeOwned>(path: &Path) -> Result<(Self, T, Weights)> {
        Self::unpack(Weights::load(path)?).in_file(path)
    }

    fn unpack<T: DeserializeOwned>(mut weights: Weights) -> Result<(Self, T, Weights)> {
        let Some(json) = weights.metadata.remove(METADATA_KEY) else {
            refuse!(
                "it holds weights, but no description of a model; save one with `train --save`"
            );
        };
        let damaged = |cause| Error::invalid(format_args!("its description is damaged: {cause}"));
        let Version { format_version } = serde_json::from_str(&json).map_err(damaged)?;
        ensure!(
            format_version == FORMAT_VERSION,
            "it has format version {format_version}, but this release reads {FORMAT_VERSION}; upgrade Backedge"
        );
        let is_intact = (json.split_at_checked(opening(0).len()))
            .is_some_and(|(first, fields)| first == opening(checksum(fields, &weights)));
        ensure!(
            is_intact,
            "it is damaged: its checksum is wrong; use an earlier copy, or train again"
        );

        let Description { task, architecture, preprocessing, output, training, .. } =
            serde_json::from_str(&json).map_err(damaged)?;
        let tensors = weights.tensors.extract_if(.., |key, _| key.starts_with(TRAINING)).collect();
        let predictor = Self::assemble(task, &architecture, preprocessing, output, &weights)?;
        Ok((predictor, training, Weights { tensors, ..Default::default() }))
    }

    pub(super) fn assemble(
        task: Task,
        architecture: &Architecture,
        preprocessing: Preprocessing,
        output: Output,
        weights: &Weights,
    ) -> Result<Self> {
        output.check()?;
        ensure!(
            (task == Task::Link) == (output == Output::Links),
            "its output is not for its task"
        );
        [Some(&preprocessing.nodes), preprocessing.edges.as_ref()]
            .into_iter()
            .flatten()
            .try_for_each(|encoder| encoder.check())?;
        let sizes = preprocessing.sizes(architecture, task, output.width(architecture));
        let has = |dtype: &DType| weights.tensors.values().any(|tensor| tensor.dtype() == *dtype);
        let dtype = [DType::F64, DType::BF16].into_iter().find(has).unwrap_or(DType::F32);
        let mut model = Gnn::new(architecture, sizes, &mut Rng::new(0))?.to_dtype(dtype);
        model.set_weights(weights)?;
        for (key, tensor) in model.tensors() {
            ensure!(first_non_finite(tensor).is_none(), "its `{key}` holds NaN or infinity");
        }
        Ok(Self { model, preprocessing, output })
    }
}

/// The description's first field, which has a fixed length.
fn opening(checksum: u32) -> String {
    format!(r#"{{"checksum":"{checksum:08x}","#)
}

/// The CRC-32 of the other fields, and then of each tensor's key and bytes.
fn checksum(fields: &str, weights: &Weights) -> u32 {
    let mut crc = crc32fast::Hasher::new();
    crc.update(fields.as_bytes());
    for (key, tensor) in &weights.tensors {
        crc.update(key.as_bytes());
        add_bytes(&mut crc, tensor);
    }
    crc.finalize()
}

pub(super) fn add_bytes(crc: &mut crc32fast::Hasher, tensor: &Tensor) {
    crc.update(tensor.to_array().contiguous().to(Device::Cpu).as_bytes());
}
