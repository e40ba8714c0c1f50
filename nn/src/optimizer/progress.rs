//! What all optimisers do around their rule.

use std::collections::{BTreeMap, BTreeSet};

use backedge_autograd::kernels::Array;
use backedge_autograd::kernels::formulas::optimiser::Rule;
use backedge_autograd::{DType, Device, Gradients, Tensor, TensorId};

use super::Group;
use super::slot::Slot;
use crate::module::{distinct_parameters, for_each_distinct};
use crate::{
    Module, Named, Weights, WeightsError, child_key, clip_grad_norm, clip_grad_value, non_negative,
    store,
};

/// The rule for a weight decay, and for whether updates are row-sparse.
type Rules<'a> = &'a dyn Fn(f64, bool) -> Rule;

/// The settings that all optimisers have, and what changes as one runs.
#[derive(Debug, Default)]
pub(super) struct Progress {
    pub weight_decay: f64,
    pub groups: Vec<Group>,
    pub norm_limit: Option<f64>,
    pub value_limit: Option<f64>,
    rates: Rates,
    slots: BTreeMap<TensorId, Slot>,
}

impl Progress {
    #[track_caller]
    pub fn new(learning_rate: f64) -> Self {
        let mut progress = Self::default();
        progress.set_learning_rate(learning_rate);
        progress
    }

    #[track_caller]
    pub fn step(&mut self, rules: Rules, module: &mut dyn Module, gradients: &Gradients) {
        let clipped = self.clipped(module, gradients);
        let gradients = clipped.as_ref().unwrap_or(gradients);
        if self.slots.is_empty() {
            self.check_groups(module);
        }
        for_each_distinct(module.tensors_mut(), &mut |key, parameter| {
            let (Some(id), Some(gradient)) = (parameter.id(), gradients.stored(parameter)) else {
                return;
            };
            if !self.slots.contains_key(&id) {
                self.slots.insert(id, self.new_slot(rules, key, parameter));
            }
            let slot = self.slots.get_mut(&id).expect("it was made");
            let group = slot.group.map(|group| &self.groups[group]);
            let rate = self.rates.on(parameter.device(), group.map_or(1.0, |g| g.rate_factor));
            slot.step(rule_of(rules, self.weight_decay, group), rate, parameter, gradient);
        });
    }

    #[track_caller]
    pub fn set_learning_rate(&mut self, learning_rate: f64) {
        self.rates.base = non_negative("learning rate", learning_rate);
        for (factor, rate) in &mut self.rates.stored {
            store(rate, &Array::full(&[], learning_rate * *factor, DType::F64));
        }
    }

    /// A parameter that has had no step yet is listed too, so that no key is optional.
    pub fn state(&self, rules: Rules, module: &dyn Module) -> Weights {
        let each = |(key, id, parameter): (String, _, _)| {
            let slot = self.slots.get(&id).cloned();
            let slot = slot.unwrap_or_else(|| self.new_slot(rules, &key, parameter));
            let entries = slot.entries(plain_rule(rules)).into_iter();
            entries.map(move |(name, values)| (child_key(&key, name), values))
        };
        distinct_parameters(module).into_iter().flat_map(each).collect()
    }

    #[track_caller]
    pub fn set_state(
        &mut self,
        rules: Rules,
        module: &dyn Module,
        state: &Weights,
    ) -> Result<(), WeightsError> {
        self.check_groups(module);
        let own = self.state(rules, module).tensors;
        state.check_fit(&own.iter().map(|(key, x)| (key.clone(), x)).collect::<Named<_>>())?;
        for (key, id, parameter) in distinct_parameters(module) {
            let mut slot = self.new_slot(rules, &key, parameter);
            slot.restore(plain_rule(rules), |name| {
                state.tensors[&child_key(&key, name)].to_array()
            });
            self.slots.insert(id, slot);
        }
        Ok(())
    }

    fn new_slot(&self, rules: Rules, key: &str, parameter: &Tensor) -> Slot {
        let group = self.groups.iter().position(|group| group.holds(key));
        let is_row_sparse = group.is_some_and(|group| self.groups[group].is_row_sparse);
        Slot::new(plain_rule(rules), parameter, group, is_row_sparse)
    }

    #[track_caller]
    fn clipped(&self, module: &dyn Module, gradients: &Gradients) -> Option<Gradients> {
        let mut clipped = self.value_limit.or(self.norm_limit).map(|_| gradients.clone())?;
        if let Some(limit) = self.value_limit {
            clip_grad_value(&mut clipped, module, limit);
        }
        if let Some(limit) = self.norm_limit {
            clip_grad_norm(&mut clipped, module, limit);
        }
        Some(clipped)
    }

    /// A misspelt name would otherwise do nothing, and say nothing.
    #[track_caller]
    fn check_groups(&self, module: &dyn Module) {
        let keys = BTreeSet::from_iter(module.tensors().into_iter().map(|(key, _)| key));
        for group in &self.groups {
            let is_used = keys.iter().any(|key| group.holds(key));
            assert!(is_used, "the group `{}` names none of {keys:?}", group.name);
        }
    }
}

/// The rule without decay or sparsity, neither of which changes which moments it keeps.
fn plain_rule(rules: Rules) -> Rule {
    rules(0.0, false)
}

fn rule_of(rules: Rules, weight_decay: f64, group: Option<&Group>) -> Rule {
    match group {
        Some(group) => rules(group.weight_decay.unwrap_or(weight_decay), group.is_row_sparse),
        None => rules(weight_decay, false),
    }
}

/// The learning rate, and its multiples in the memory of each device, so that a replayed step sees
/// them change.
#[derive(Debug, Default)]
struct Rates {
    base: f64,
    stored: Vec<(f64, Array)>,
}

impl Rates {
    fn on(&mut self, device: Device, factor: f64) -> &Array {
        let found =
            self.stored.iter().position(|(f, rate)| (*f, rate.device()) == (factor, device));
        let place = found.unwrap_or_else(|| {
            let rate = Array::full(&[], self.base * factor, DType::F64).to(device).copy();
            self.stored.push((factor, rate));
            self.stored.len() - 1
        });
        &self.stored[place].1
    }
}
