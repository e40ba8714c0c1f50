//! Training mode, and dropout.

use backedge_autograd::kernels::Mask;
use backedge_autograd::kernels::random::MaskStream;
use backedge_autograd::{Device, Pointwise, Rng, Tensor, is_recording};

/// Whether a model is training, and if so its source of dropout masks. A clone repeats the masks of
/// the original.
#[derive(Clone, Debug)]
pub struct Mode {
    masks: Option<MaskStream>,
    is_calibrating: bool,
}

impl Mode {
    /// Training, with masks from a stream split off from `rng`.
    pub fn train(rng: &mut Rng) -> Self {
        Self { masks: Some(MaskStream::new(rng)), is_calibrating: false }
    }

    /// Evaluation: dropout does nothing.
    pub fn eval() -> Self {
        Self { masks: None, is_calibrating: false }
    }

    /// As evaluation, but each [`BatchNorm`](crate::BatchNorm) first replaces its running averages
    /// with the statistics of this batch. After few steps, the averages lag far behind the weights.
    pub fn calibrate() -> Self {
        Self { masks: None, is_calibrating: true }
    }

    pub(crate) fn is_calibrating(&self) -> bool {
        self.is_calibrating
    }

    /// Whether this is [`Self::train`].
    pub fn is_training(&self) -> bool {
        self.masks.is_some()
    }

    /// Where the masks have got to, for a checkpoint: a copy on the CPU. `None` in evaluation.
    pub fn state(&self) -> Option<Tensor> {
        Some(self.masks.as_ref()?.state().into())
    }

    /// Training that carries on from a [state](Self::state); `None` if that is not one.
    pub fn from_state(state: &Tensor) -> Option<Self> {
        Some(Self {
            masks: Some(MaskStream::from_state(&state.to_array())?),
            is_calibrating: false,
        })
    }

    /// Which of `len` values survive dropout, and the factor for those; `None` if all stay as they
    /// are. The mask is the same on every device.
    #[track_caller]
    pub fn dropout_mask(
        &mut self,
        len: usize,
        probability: f64,
        device: Device,
    ) -> Option<(Mask, f64)> {
        assert!((0.0..=1.0).contains(&probability), "dropout: {probability} is not a probability");
        let masks = self.masks.as_mut().filter(|_| probability > 0.0)?;
        Some((masks.bernoulli(len, 1.0 - probability, device), 1.0 / (1.0 - probability)))
    }
}

/// Dropout (Srivastava et al., 2014), for `Tensor` and `&Tensor`.
pub trait Dropout: Pointwise {
    /// In training, zeroes each element with `probability` and divides the others by
    /// `1 - probability`. A sparse matrix stays sparse.
    #[track_caller]
    fn dropout(self, probability: f64, mode: &mut Mode) -> Tensor {
        let x: Tensor = self.into();
        match mode.dropout_mask(x.values().numel(), probability, x.device()) {
            None if is_recording() => x,
            None => x.detach(),
            Some((mask, factor)) if x.is_sparse() => {
                x.with_values(x.values().scale_by_mask(&mask, factor, 0.0))
            }
            Some((mask, factor)) => x.scale_by_mask(&mask, factor, 0.0),
        }
    }

    /// The values and gradients of `relu().dropout(probability, mode)`, in half the passes.
    #[track_caller]
    fn relu_dropout(self, probability: f64, mode: &mut Mode) -> Tensor {
        let x: Tensor = self.into();
        match mode.dropout_mask(x.numel(), probability, x.device()) {
            Some((mask, factor)) => x.relu_by_mask(&mask, factor),
            None => x.relu(),
        }
    }

    /// The values and gradients of `elu().dropout(probability, mode)`, with one tensor kept for the
    /// backward pass instead of two.
    #[track_caller]
    fn elu_dropout(self, probability: f64, mode: &mut Mode) -> Tensor {
        let x: Tensor = self.into();
        match mode.dropout_mask(x.numel(), probability, x.device()) {
            Some((mask, factor)) if factor.is_finite() => {
                x.scale_by_mask(&mask, 1.0, 0.0).scaled_elu(factor)
            }
            Some((mask, _)) => x.scale_by_mask(&mask, 1.0, 0.0),
            None => x.elu(),
        }
    }
}

impl<T: Pointwise> Dropout for T {}
