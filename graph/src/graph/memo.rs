//! Tensors that are made on first use, and then kept.

use std::sync::{Mutex, PoisonError};

use backedge_autograd::Tensor;

/// A few tensors, each under a key.
pub(super) struct Memo<K>(Mutex<Vec<(K, Tensor)>>);

impl<K> Default for Memo<K> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: PartialEq> Memo<K> {
    /// `make` runs outside the lock, as it may ask for other keys.
    pub fn get(&self, key: K, make: impl FnOnce() -> Tensor) -> Tensor {
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = entries().iter().find(|(other, _)| *other == key) {
            return value.clone();
        }
        let value = make();
        entries().push((key, value.clone()));
        value
    }
}
