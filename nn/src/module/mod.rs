//! Things that hold named tensors.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::path::Path;

use backedge_autograd::kernels::{Array, inverse_permutation};
use backedge_autograd::{DType, Device, Gradients, Tensor, TensorId, enable_grad};

use crate::{Activation, Weights, WeightsError};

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
        self.tensors().into_iter().filter(|(_, tensor)| tensor.is_tracked()).collect()
    }

    /// The keys of the parameters that the loss did not depend on.
    fn without_gradient(&self, gradients: &Gradients) -> Vec<String> {
        let unused = |(key, parameter)| gradients.stored(parameter).is_none().then_some(key);
        self.parameters().into_iter().filter_map(unused).collect()
    }

    /// Stops training the parameters that `name` [names](crate::Group::new), and whatever is tied
    /// to them. They become state, so no gradient is computed for them.
    #[track_caller]
    fn freeze(&mut self, name: &str) -> Frozen {
        let tensors = self.tensors_mut();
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

    /// Undoes [`Self::freeze`]. To an optimiser, these are new parameters.
    fn unfreeze(&mut self, frozen: Frozen) {
        let mut thawed = BTreeMap::new();
        for (key, tensor) in self.tensors_mut() {
            if let Some(id) = frozen.0.get(&key) {
                let values = thawed.entry(id).or_insert_with(|| tensor.values().requires_grad());
                *tensor = enable_grad(|| tensor.with_values(values.clone()));
            }
        }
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
        convert(&mut self, |key, values| {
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
        // A copy, so that the parameters can go on being updated where they are.
        let snapshot = |(key, tensor): (_, &Tensor)| {
            let values = tensor.values().to_array();
            (key, laid_out_like(&values, &values, values.dtype()).into())
        };
        Weights {
            tensors: self.tensors().into_iter().map(snapshot).collect(),
            ..Default::default()
        }
    }

    /// Takes every tensor's values from `weights`, converting between floating-point types. If a
    /// key is missing, unexpected or misshapen, nothing changes.
    fn set_weights(&mut self, weights: &Weights) -> Result<(), WeightsError> {
        weights.check_fit(&self.tensors())?;
        for_each_distinct(self.tensors_mut(), |key, tensor| {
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
            convert(&mut self, |_, values| values.to(device));
        }
        self
    }
}

/// Replaces each tensor's stored values. Parameters become new ones.
#[track_caller]
fn convert(module: &mut impl Module, change: impl Fn(&str, &Array) -> Array) {
    for_each_distinct(module.tensors_mut(), |key, tensor| {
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

/// The parameters, with a tied one under its first key alone.
pub(crate) fn distinct_parameters(module: &dyn Module) -> Vec<(String, TensorId, &Tensor)> {
    let mut seen = BTreeSet::new();
    let tensors = module.tensors().into_iter();
    tensors.filter_map(|(key, x)| Some((key, x.id().filter(|id| seen.insert(*id))?, x))).collect()
}

/// Calls `change` once for each set of tied tensors, which stay tied.
#[track_caller]
pub(crate) fn for_each_distinct(
    tensors: Named<&mut Tensor>,
    mut change: impl FnMut(&str, &mut Tensor),
) {
    let mut groups: Vec<(String, &mut Tensor, Vec<&mut Tensor>)> = Vec::new();
    let mut group_of = BTreeMap::new();
    for (key, tensor) in tensors {
        let group =
            tensor.id().map_or(groups.len(), |id| *group_of.entry(id).or_insert(groups.len()));
        let Some((first_key, first, twins)) = groups.get_mut(group) else {
            groups.push((key, tensor, Vec::new()));
            continue;
        };
        assert!(
            first.is_same_view(tensor),
            "`{first_key}` and `{key}` are clones of one parameter but hold different values; \
             call `requires_grad` on one to make it a parameter of its own"
        );
        twins.push(tensor);
    }
    for (key, first, mut twins) in groups {
        // The twins let go of the storage, so that it can be changed in place.
        let patterns: Vec<_> =
            twins.iter_mut().map(|twin| std::mem::take(*twin).pattern().cloned()).collect();
        change(&key, first);
        for (twin, pattern) in twins.into_iter().zip(patterns) {
            *twin = enable_grad(|| match pattern {
                Some(pattern) => Tensor::sparse(&pattern, &first.values()),
                None => first.values(),
            });
        }
    }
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

impl Module for Tensor {
    fn collect<'a>(&'a self, key: &str, found: &mut Named<&'a Tensor>) {
        found.push((key.to_owned(), self));
    }

    fn collect_mut<'a>(&'a mut self, key: &str, found: &mut Named<&'a mut Tensor>) {
        found.push((key.to_owned(), self));
    }
}

/// The two expressions list the `(name, module)` pairs inside, shared and mutable.
macro_rules! container {
    ([$($generics:tt)*] $Type:ty, |$this:ident| $children:expr, $children_mut:expr) => {
        impl<$($generics)*> Module for $Type {
            fn collect<'a>(&'a self, key: &str, found: &mut Named<&'a Tensor>) {
                let $this = self;
                for (name, child) in $children {
                    child.collect(&child_key(key, &name.to_string()), found);
                }
            }

            fn collect_mut<'a>(&'a mut self, key: &str, found: &mut Named<&'a mut Tensor>) {
                let $this = self;
                for (name, child) in $children_mut {
                    child.collect_mut(&child_key(key, &name.to_string()), found);
                }
            }

            fn hash_settings(&self, hasher: &mut dyn Hasher) {
                let $this = self;
                for (_, child) in $children {
                    hasher.write_u8(1);
                    child.hash_settings(hasher);
                }
                hasher.write_u8(0);
            }
        }
    };
}

impl<M: Module> ToDevice for Vec<M> {}
impl<M: Module, const N: usize> ToDevice for [M; N] {}
impl<M: Module + ?Sized> ToDevice for Box<M> {}
impl<A: Module, B: Module> ToDevice for (A, B) {}

container!([M: Module] Vec<M>, |list| list.iter().enumerate(), list.iter_mut().enumerate());
container!([M: Module, const N: usize] [M; N], |list| list.iter().enumerate(), list.iter_mut().enumerate());
container!([M: Module] BTreeMap<String, M>, |map| map, map);
container!([M: Module] Option<M>, |option| [""].iter().zip(option), [""].iter().zip(option));
container!([M: Module + ?Sized] Box<M>, |boxed| [("", &**boxed)], [("", &mut **boxed)]);
container!([M: Module + ?Sized] &mut M, |module| [("", &**module)], [("", &mut **module)]);
container!([A: Module, B: Module] (A, B),
    |pair| [(0, &pair.0 as &dyn Module), (1, &pair.1)],
    [(0, &mut pair.0 as &mut dyn Module), (1, &mut pair.1)]);

/// The expression is what a setting is hashed as.
macro_rules! setting {
    ($($Type:ty),* => |$value:ident| $hashed:expr) => {$(
        impl Module for $Type {
            fn collect<'a>(&'a self, _: &str, _: &mut Named<&'a Tensor>) {}

            fn collect_mut<'a>(&'a mut self, _: &str, _: &mut Named<&'a mut Tensor>) {}

            fn hash_settings(&self, mut hasher: &mut dyn Hasher) {
                let $value = self;
                $hashed.hash(&mut hasher);
            }
        }
    )*};
}

setting!(bool, usize, u32, u64, i32, i64, String, DType => |value| value);
setting!(f32, f64 => |value| value.to_bits());
setting!(Activation => |value| format!("{value:?}"));
