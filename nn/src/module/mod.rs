//! Things that hold named tensors.

mod impls;
mod tied;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hasher;
use std::path::Path;

use backedge_autograd::kernels::{Array, inverse_permutation};
use backedge_autograd::{DType, Device, Gradients, Tensor, TensorId, enable_grad};
pub(crate) use tied::{distinct_parameters, for_each_distinct};

use crate::{Weights, WeightsError};

/// Values under keys such as `convs.0.lin.weight`.
pub type Named<T> = Vec<(String, T)>;

/// A model or a part of one. [Derive](macro@crate::Module) it.
///
/// Its tracked tensors are *parameters*, which optimisers train. Its other tensors are *state*,
/// which is saved and loaded too. To tie two parameters, make one a clone of the other; to freeze
/// one, `detach` it or call [`freeze`](Self::freeze). So a clone of a module shares its parameters,
/// until they are next updated; for a snapshot, take its [`weights`](Self::weights).
///
/// ```
/// use backedge_autograd::Rng;
/// use backedge_nn::{Linear, Module};
///
/// #[derive(Module)]
/// struct Net {
///     layers: Vec<Linear>,
///     temperature: f64,
/// }
///
/// let net = Net { layers: vec![Linear::new(3, 2, &mut Rng::new(0))], temperature: 1.0 };
/// let keys: Vec<_> = net.parameters().into_iter().map(|(key, _)| key).collect();
/// assert_eq!(keys, ["layers.0.weight", "layers.0.bias"]);
/// ```
#[diagnostic::on_unimplemented(note = "mark a field that holds no weights `#[module(skip)]`")]
pub trait Module {
    /// Appends each tensor to `found`, under a [child](child_key) of `key`.
    fn collect<'a>(&'a self, key: &str, found: &mut Named<&'a Tensor>);

    /// As [`Self::collect`], in the same order.
    fn collect_mut<'a>(&'a mut self, key: &str, found: &mut Named<&'a mut Tensor>);

    /// Feeds `hasher` what is not a tensor, so that a [recorded step](crate::TrainingStep) can tell
    /// when that changes.
    fn hash_settings(&self, hasher: &mut dyn Hasher) {
        let _ = hasher;
    }

    /// The parameters and the state.
    fn tensors(&self) -> Named<&Tensor> {
        let mut found = Vec::new();
        self.collect("", &mut found);
        found
    }

    /// The parameters and the state, to change.
    fn tensors_mut(&mut self) -> Named<&mut Tensor> {
        let mut found = Vec::new();
        self.collect_mut("", &mut found);
        found
    }

    /// The parameters. A tied one appears under each of its keys.
    fn parameters(&self) -> Named<&Tensor> {
        tracked(self.tensors())
    }

    /// The keys of the parameters that the loss did not depend on.
    fn without_gradient(&self, gradients: &Gradients) -> Vec<String> {
        without_gradient(self.parameters(), gradients)
    }

    /// Stops training the parameters that `name` [names](crate::Group::new), and whatever is tied
    /// to them. They become state, so no gradient is computed for them.
    #[track_caller]
    fn freeze(&mut self, name: &str) -> Frozen {
        freeze(self.tensors_mut(), name)
    }

    /// Undoes [`Self::freeze`]. To an optimiser, these are new parameters.
    fn unfreeze(&mut self, frozen: Frozen) {
        unfreeze(self.tensors_mut(), &frozen);
    }

    /// The module with its floating-point tensors converted. Its parameters get new ids.
    ///
    /// A tensor whose name starts with `running_` gets at least `F32`, since in half precision a
    /// running average would stall.
    #[track_caller]
    fn to_dtype(mut self, dtype: DType) -> Self
    where
        Self: Sized,
    {
        assert!(dtype.is_float(), "to_dtype: a module cannot be {dtype}");
        convert(self.tensors_mut(), &|key, values| {
            let is_running =
                key.rsplit('.').next().is_some_and(|name| name.starts_with("running_"));
            match (values.dtype().is_float(), is_running) {
                (true, true) => laid_out_like(values, values, dtype.accumulator()),
                (true, false) => laid_out_like(values, values, dtype),
                (false, _) => values.clone(),
            }
        });
        self
    }

    /// A snapshot of every tensor, which later training does not change: PyTorch's `state_dict`. Of
    /// a sparse matrix it holds the values.
    fn weights(&self) -> Weights {
        snapshot(self.tensors())
    }

    /// Takes every tensor's values from `weights`, converting between floating-point types. If a
    /// key is missing, unexpected or misshapen, nothing changes.
    fn set_weights(&mut self, weights: &Weights) -> Result<(), WeightsError> {
        weights.check_fit(&self.tensors())?;
        for_each_distinct(self.tensors_mut(), &mut |key, tensor| {
            tensor.update(|old| laid_out_like(&old, &weights.tensors[key].to_array(), old.dtype()));
        });
        Ok(())
    }

    /// Writes [`Self::weights`] as safetensors.
    fn save(&self, path: impl AsRef<Path>) -> Result<(), WeightsError>
    where
        Self: Sized,
    {
        self.weights().save(path)
    }

    /// [`Self::set_weights`] from a safetensors file.
    fn load(&mut self, path: impl AsRef<Path>) -> Result<(), WeightsError>
    where
        Self: Sized,
    {
        self.set_weights(&Weights::load(path)?)
    }
}

/// Which parameters [`Module::freeze`] froze, and how they were tied.
#[derive(Clone, Debug)]
pub struct Frozen(BTreeMap<String, TensorId>);

/// Moving a module. The [derive](macro@crate::Module) implements it; otherwise write
/// `impl ToDevice for Yours {}`. It is apart from [`Module`] so that it cannot hide [`Tensor::to`].
pub trait ToDevice: Module + Sized {
    /// The module with all its tensors on `device`. If that moves them, its parameters get new ids.
    fn to(mut self, device: Device) -> Self {
        if self.tensors().iter().any(|(_, tensor)| tensor.device() != device) {
            convert(self.tensors_mut(), &|_, values| values.to(device));
        }
        self
    }
}

// The provided methods hand their work to these functions, which are not compiled again for each
// type of module.

fn tracked(tensors: Named<&Tensor>) -> Named<&Tensor> {
    tensors.into_iter().filter(|(_, tensor)| tensor.is_tracked()).collect()
}

fn without_gradient(parameters: Named<&Tensor>, gradients: &Gradients) -> Vec<String> {
    let unused = |(key, parameter)| gradients.stored(parameter).is_none().then_some(key);
    parameters.into_iter().filter_map(unused).collect()
}

#[track_caller]
fn freeze(tensors: Named<&mut Tensor>, name: &str) -> Frozen {
    let named = Vec::from_iter(tensors.iter().filter(|(key, _)| is_named_by(key, name)));
    assert!(!named.is_empty(), "freeze: no key has `{name}`");
    let ids = BTreeSet::from_iter(named.iter().filter_map(|(_, tensor)| tensor.id()));
    let mut frozen = BTreeMap::new();
    for (key, tensor) in tensors {
        if let Some(id) = tensor.id().filter(|id| ids.contains(id)) {
            *tensor = tensor.detach();
            frozen.insert(key, id);
        }
    }
    Frozen(frozen)
}

fn unfreeze(tensors: Named<&mut Tensor>, frozen: &Frozen) {
    let mut thawed = BTreeMap::new();
    for (key, tensor) in tensors {
        if let Some(id) = frozen.0.get(&key) {
            let values = thawed.entry(id).or_insert_with(|| tensor.values().requires_grad());
            *tensor = enable_grad(|| tensor.with_values(values.clone()));
        }
    }
}

fn snapshot(tensors: Named<&Tensor>) -> Weights {
    // A copy, so that the parameters can go on being updated where they are.
    let copy = |(key, tensor): (_, &Tensor)| {
        let values = tensor.values().to_array();
        (key, laid_out_like(&values, &values, values.dtype()).into())
    };
    Weights { tensors: tensors.into_iter().map(copy).collect(), ..Default::default() }
}

/// Replaces each tensor's stored values. Parameters become new ones.
#[track_caller]
fn convert(tensors: Named<&mut Tensor>, change: &dyn Fn(&str, &Array) -> Array) {
    for_each_distinct(tensors, &mut |key, tensor| {
        let changed = tensor.with_values(change(key, &tensor.values().to_array()).into());
        *tensor = if tensor.is_tracked() { changed.requires_grad() } else { changed };
    });
}

/// `parent.child`, or whichever of the two is not empty.
pub fn child_key(parent: &str, child: &str) -> String {
    [parent, if parent.is_empty() || child.is_empty() { "" } else { "." }, child].concat()
}

/// Whether `name` is empty, or some whole parts of `key` in a row.
pub(crate) fn is_named_by(key: &str, name: &str) -> bool {
    name.is_empty() || format!(".{key}.").contains(&format!(".{name}."))
}

/// A copy of `values` as `dtype`, on the device of `like` and with their axes in its order in
/// memory.
fn laid_out_like(like: &Array, values: &Array, dtype: DType) -> Array {
    let order = like.memory_order();
    values
        .permute(&order)
        .to(like.device())
        .cast(dtype)
        .copy()
        .permute(&inverse_permutation(&order))
}
