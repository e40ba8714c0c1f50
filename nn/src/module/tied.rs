//! Visiting parameters so that tied ones, which are clones of each other, count once.

use std::collections::{BTreeMap, BTreeSet};

use backedge_autograd::{Tensor, TensorId, enable_grad};

use super::{Module, Named};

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
    change: &mut dyn FnMut(&str, &mut Tensor),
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
