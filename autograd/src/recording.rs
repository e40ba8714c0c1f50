//! Whether this thread records ops.

use std::cell::Cell;

thread_local! {
    static RECORDING: Cell<bool> = const { Cell::new(true) };
}

/// Runs `work` without recording anything on this thread: its results are untracked.
///
/// With rayon, call it inside a parallel closure, not around one: other threads would still record,
/// and this one would run unrelated jobs unrecorded while it waits. Backedge's own kernels are
/// safe.
pub fn no_grad<R>(work: impl FnOnce() -> R) -> R {
    let _paused = Recording::set(false);
    work()
}

/// Whether this thread is outside [`no_grad`].
#[inline]
pub fn is_recording() -> bool {
    RECORDING.get()
}

/// Switches recording until it is dropped.
pub(crate) struct Recording {
    before: bool,
}

impl Recording {
    pub fn set(recording: bool) -> Self {
        Self { before: RECORDING.replace(recording) }
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        RECORDING.set(self.before);
    }
}
