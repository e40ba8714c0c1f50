//! The seam between kernels' public faces and the hardware.
//!
//! The public functions check their operands and then call one method of [`Backend`]. A new device
//! is a variant of [`Device`], a kind of [`Buffer`] and a `Backend`.

mod error;
mod replay;

use std::fmt;

pub use error::DeviceError;
pub use replay::{Footprint, Replay};
pub(crate) use replay::{Recorded, note_host_input};

use crate::index::IndexKernels;
use crate::matmul::MatmulKernels;
use crate::memory::{Buffer, Usage};
use crate::norm::NormKernels;
use crate::optimiser::Step;
use crate::pointwise::PointwiseKernels;
use crate::reduce::ReduceKernels;
use crate::softmax::SoftmaxKernels;
use crate::sparse::SparseKernels;
use crate::{Array, Mask, Moments};

/// Where an array's elements are, and so where ops on it run.
///
/// The operands of an op must be on one device. From the CPU, only indices and constants (scalars,
/// and whatever repeats one value, such as `zeros`) go with operands anywhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// Main memory, with kernels on the caller's rayon pool.
    #[default]
    Cpu,
    /// An NVIDIA GPU. Ops are queued, and only reading a result waits for them.
    #[cfg(feature = "cuda")]
    Cuda(crate::cuda::Cuda),
}

impl Device {
    /// The NVIDIA GPU with this index, from 0. It needs the feature `cuda`.
    pub fn cuda(index: usize) -> Result<Self, DeviceError> {
        cfg_select! {
            feature = "cuda" => { crate::cuda::Cuda::open(index).map(Self::Cuda) }
            _ => { Err(DeviceError::NotBuilt { index }) }
        }
    }

    /// What the hardware calls itself.
    pub fn name(self) -> String {
        self.backend().name()
    }

    /// Waits until all queued work is done, and gives any error that it met.
    pub fn synchronize(self) -> Result<(), DeviceError> {
        self.backend().synchronize()
    }

    /// Lets a GPU's `F32` matrix products round their operands to 11 binary digits and run on
    /// tensor cores. By default they do not.
    pub fn allow_tf32(self, is_allowed: bool) {
        self.backend().allow_tf32(is_allowed);
    }

    /// [`memory::usage`](crate::memory::usage), of this device.
    pub fn memory_usage(self) -> Usage {
        self.backend().memory_usage()
    }

    /// [`memory::set_cache_limit`](crate::memory::set_cache_limit), of this device. At 0, a GPU's
    /// arrays get exactly their size, as a memory checker needs.
    pub fn set_cache_limit(self, bytes: Option<usize>) {
        self.backend().set_cache_limit(bytes);
    }

    /// [`memory::release_cache`](crate::memory::release_cache), of this device.
    pub fn release_cache(self) {
        self.backend().release_cache();
    }

    #[inline]
    pub(crate) fn backend(&self) -> &dyn Backend {
        match self {
            Self::Cpu => &crate::cpu::Cpu,
            #[cfg(feature = "cuda")]
            Self::Cuda(gpu) => gpu,
        }
    }
}

/// Shows `cpu` or `cuda:0`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.pad("cpu"),
            #[cfg(feature = "cuda")]
            Self::Cuda(gpu) => f.pad(&format!("cuda:{gpu:?}")),
        }
    }
}

/// The kernels of one device. Each is described at the public function of its name.
///
/// Operands have been checked, and come in any layout and in their storage dtype. No kernel hands a
/// value back to the host: random keys, step counts and learning rates are arrays, so that a device
/// can queue a whole training step and replay it.
pub(crate) trait Backend:
    Runtime
    + PointwiseKernels
    + ReduceKernels
    + MatmulKernels
    + IndexKernels
    + SoftmaxKernels
    + NormKernels
    + SparseKernels
    + TrainingKernels
{
}

impl Backend for crate::cpu::Cpu {}
#[cfg(feature = "cuda")]
impl Backend for crate::cuda::Cuda {}

/// What a device does besides kernels. Most of it is described at [`Device`].
pub(crate) trait Runtime {
    fn name(&self) -> String;
    /// At least so many bytes of arbitrary content, aligned for every element type.
    fn buffer(&self, bytes: usize) -> Buffer;
    /// Fills a contiguous array.
    fn upload(&self, bytes: &[u8], to: &mut Array);
    /// Of a contiguous array.
    fn download(&self, from: &Array, bytes: &mut [u8]);
    fn synchronize(&self) -> Result<(), DeviceError>;
    fn allow_tf32(&self, is_allowed: bool);
    fn memory_usage(&self) -> Usage;
    fn set_cache_limit(&self, bytes: Option<usize>);
    fn release_cache(&self);
    /// [`Replay::record`].
    fn record(&self, step: &mut dyn FnMut() -> Array) -> (Array, Option<Box<dyn Recorded>>);
}

/// The kernels that advance a state in place.
pub(crate) trait TrainingKernels {
    /// `state` is a key and a counter, as four `U32`s.
    fn bernoulli(&self, state: &mut Array, len: usize, numerator: u32) -> Mask;
    /// `p` is `F32` or `F64`.
    fn optimise(&self, step: Step, p: &mut Array, state: &mut Moments);
}
