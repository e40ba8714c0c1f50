//! Code that runs when a tensor's gradient is complete.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::Tensor;

type Function = dyn Fn(Tensor) -> Tensor + Send + Sync;

/// A node's hooks, in the order in which they were registered.
#[derive(Default)]
pub(crate) struct Hooks(Mutex<Vec<Arc<Function>>>);

impl Hooks {
    #[track_caller]
    pub fn run(&self, mut gradient: Tensor) -> Tensor {
        // A copy, so that a hook may register or remove hooks.
        let hooks = self.lock().clone();
        for hook in hooks {
            let like = gradient.zeros_like();
            gradient = hook(gradient).into_dense();
            gradient.require_like("register_hook", "hook's result", &like);
        }
        gradient
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Arc<Function>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A registered hook. Dropping this leaves the hook in place.
pub struct Hook(Weak<Hooks>, Weak<Function>);

impl Hook {
    /// Stops the hook from being called.
    pub fn remove(self) {
        if let Some(hooks) = self.0.upgrade() {
            hooks.lock().retain(|hook| !std::ptr::addr_eq(Arc::as_ptr(hook), self.1.as_ptr()));
        }
    }
}

impl Tensor {
    /// Has `hook` called with this tensor's whole gradient in each reverse pass that reaches it.
    /// What it returns takes the gradient's place. A parameter keeps its hooks through updates.
    ///
    /// Of a sparse matrix it gets the gradient in the values. A hook that holds this tensor keeps
    /// it alive until it is removed.
    ///
    /// ```
    /// use backedge_autograd::{Pointwise, Tensor};
    ///
    /// let x = Tensor::from([1.0, 5.0]).requires_grad();
    /// x.register_hook(|gradient| gradient.minimum(Tensor::scalar(3.0)));
    /// let gradients = (&x).square().sum(..).backward();
    /// assert_eq!(gradients.get(&x).unwrap().to_vec::<f64>(), [2.0, 3.0]);
    /// ```
    #[track_caller]
    pub fn register_hook(&self, hook: impl Fn(Tensor) -> Tensor + Send + Sync + 'static) -> Hook {
        let Some(node) = self.node() else {
            panic!("register_hook: {} is not tracked, so it gets no gradient", self.summary());
        };
        let (hooks, hook) = (node.hooks.get_or_init(Arc::default), Arc::new(hook) as Arc<Function>);
        let handle = Hook(Arc::downgrade(hooks), Arc::downgrade(&hook));
        hooks.lock().push(hook);
        handle
    }

    /// Whether a hook has ever been registered on this tensor.
    pub fn has_hooks(&self) -> bool {
        self.node().is_some_and(|node| node.hooks.get().is_some())
    }
}
