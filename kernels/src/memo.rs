//! Values that are made on first use, and then kept.

use std::fmt;
use std::sync::{Mutex, PoisonError};

/// A few values, each under a key.
pub struct Memo<K, V>(Mutex<Vec<(K, V)>>);

impl<K: PartialEq, V: Clone> Memo<K, V> {
    /// `make` runs outside the lock, as it may ask for other keys.
    pub fn get(&self, key: K, make: impl FnOnce() -> V) -> V {
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = entries().iter().find(|(other, _)| *other == key) {
            return value.clone();
        }
        let value = make();
        entries().push((key, value.clone()));
        value
    }
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K, V> fmt::Debug for Memo<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
