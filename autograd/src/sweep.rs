//! The reverse sweep over the record.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use backedge_kernels::{self as kernels, Array, Binary, Slice};

use crate::dag::{Node, NodeRef};
use crate::gradient::Sum;
use crate::inspect::Pass;
use crate::inspect::observer::{Running, is_observed};
use crate::ops::shape::Pieces;
use crate::rules::Kept;
use crate::{Gradient, Tensor, TensorId};

/// Limits a pass to some tensors, and has it keep the record.
pub(crate) struct Goal {
    pub targets: BTreeSet<TensorId>,
    /// The ops that depend on a target.
    pub on_path: BTreeSet<TensorId>,
    /// Newer ops are those of a checkpoint on the path.
    pub began: TensorId,
}

impl Goal {
    fn passes_through(&self, id: TensorId) -> bool {
        id > self.began || self.on_path.contains(&id)
    }
}

/// The nodes that have some of their gradient.
struct Pending {
    /// Apart from the rest, since along a chain it is all that changes.
    newest: Option<(NodeRef, Sum)>,
    older: BTreeMap<TensorId, (NodeRef, Sum)>,
}

impl Pending {
    #[inline]
    fn sum(&mut self, node: &NodeRef) -> &mut Sum {
        let fresh = || (node.clone(), Sum::default());
        let so_far = self.newest.as_ref().map(|(newest, _)| newest.id);
        let latest = so_far.or_else(|| self.older.last_key_value().map(|(&id, _)| id));
        if latest < Some(node.id) {
            if let Some(former) = self.newest.take() {
                self.older.insert(former.0.id, former);
            }
            return &mut self.newest.insert(fresh()).1;
        }
        match &mut self.newest {
            Some((newest, sum)) if newest.id == node.id => sum,
            _ => &mut self.older.entry(node.id).or_insert_with(fresh).1,
        }
    }

    fn get(&self, node: &Node) -> Option<&Sum> {
        let newest = self.newest.as_ref().filter(|(newest, _)| newest.id == node.id);
        newest.or(self.older.get(&node.id)).map(|(_, sum)| sum)
    }

    #[inline]
    fn pop(&mut self) -> Option<(NodeRef, Sum)> {
        self.newest.take().or_else(|| Some(self.older.pop_last()?.1))
    }
}

/// Visits nodes from the newest to the oldest, which is a topological order.
#[track_caller]
pub(crate) fn pull_back(
    root: NodeRef,
    seed: Tensor,
    goal: Option<&Goal>,
) -> BTreeMap<TensorId, Gradient> {
    let (mut pending, mut found) =
        (Pending { newest: None, older: BTreeMap::new() }, BTreeMap::new());
    pending.sum(&root).add(seed.into());
    drop(root);
    while let Some((mut node, mut sum)) = pending.pop() {
        let record = match goal {
            Some(goal) if !goal.passes_through(node.id) => None,
            Some(_) => node.record(),
            None => Node::consume(&mut node),
        };
        let is_plain = record.is_some() && goal.is_none() && node.hooks.get().is_none();
        let gradient = match sum.take_if_dense(is_plain) {
            Some(gradient) => gradient,
            None => {
                let mut gradient = sum.finish(&node.shape);
                if let Some(hooks) = node.hooks.get() {
                    gradient = hooks.run(gradient.into_dense()).into();
                }
                if record.is_none() {
                    found.insert(node.id, gradient);
                    continue;
                } else if goal.is_some_and(|goal| goal.targets.contains(&node.id)) {
                    found.insert(node.id, gradient.clone());
                }
                gradient.into_dense()
            }
        };
        let record = record.expect("a leaf has been dealt with");
        let kept = Kept { node: &node, record: &record };
        let mut sink = Sink::new(&kept, goal, &mut pending, &gradient);
        record.op.vjp(&kept, gradient, &mut sink);
        sink.close();
        drop(sink);
        if goal.is_none() {
            Node::recycle(node);
        }
    }
    found
}

/// Takes the gradients in an op's inputs; see [`Op::vjp`](crate::rules::Op::vjp).
pub struct Sink<'a> {
    kept: &'a Kept<'a>,
    goal: Option<&'a Goal>,
    pending: &'a mut Pending,
    /// A bit for each of the first 64 inputs, and a flag for each of any others.
    given: u64,
    given_later: Vec<bool>,
    running: Option<Box<Running>>,
}

impl<'a> Sink<'a> {
    #[inline]
    fn new(
        kept: &'a Kept,
        goal: Option<&'a Goal>,
        pending: &'a mut Pending,
        gradient: &Tensor,
    ) -> Self {
        let begin =
            |site| Running::new(site, Pass::Backward, None).begin(std::slice::from_ref(gradient));
        let running = if is_observed() { kept.node.site().map(begin).map(Box::new) } else { None };
        Self { kept, goal, pending, given: 0, given_later: Vec::new(), running }
    }

    #[inline]
    #[track_caller]
    fn close(&mut self) {
        let inputs = 0..self.kept.inputs();
        for input in inputs.clone() {
            let is_given = match input.checked_sub(64) {
                None => self.given >> input & 1 == 1,
                Some(later) => self.given_later.get(later) == Some(&true),
            };
            let is_missing = !is_given && self.wants(input);
            assert!(
                !is_missing,
                "{} gave no gradient for its input {input}",
                self.kept.node.origin()
            );
        }
        if let Some(running) = self.running.take() {
            let nodes = Vec::from_iter(inputs.filter_map(|input| self.wanted(input)));
            let sums = nodes.into_iter().filter_map(|node| self.pending.get(node));
            running.end(&Vec::from_iter(sums.flat_map(Sum::latest)));
        }
    }

    /// Whether the gradient in an input is needed.
    #[inline]
    pub fn wants(&self, input: usize) -> bool {
        self.wanted(input).is_some()
    }

    /// Gives nothing to an input that the result does not depend on, and says whether later ops
    /// have given it any gradient.
    #[cfg(feature = "linalg")]
    pub(crate) fn pass_over(&mut self, input: usize) -> bool {
        self.mark(input);
        self.wanted(input).is_some_and(|node| self.pending.get(node).is_some())
    }

    /// Adds to the gradient in an input, if it is needed. A dense gradient in a broadcast shape is
    /// summed back to the input's.
    pub fn give<G: Into<Gradient>>(&mut self, input: usize, gradient: impl FnOnce() -> G) {
        let Some(node) = self.wanted(input) else { return };
        match gradient().into() {
            Gradient::Dense(dense) => self.add_dense(input, node, dense),
            Gradient::Rows { indices, values, rows } => {
                let values = self.altered(input, values);
                self.sum(input, node).add(Gradient::Rows { indices, values, rows });
            }
        }
    }

    /// As [`Self::give`], when nothing is recorded.
    #[inline(always)]
    pub(crate) fn give_values(&mut self, input: usize, gradient: Cow<Array>) {
        match self.plain_sum(input, &gradient) {
            Some(sum) => {
                *sum = Some(Tensor::from(match sum.take() {
                    Some(sum) => kernels::binary(Binary::Add, sum.array, gradient),
                    None => gradient.into_owned(),
                }));
            }
            None => self.give(input, || Tensor::from(gradient.into_owned())),
        }
    }

    /// [`Self::give_values`] of `gradient * factor`, in one pass.
    #[inline(always)]
    pub(crate) fn give_product(&mut self, input: usize, gradient: Cow<Array>, factor: &Array) {
        match self.plain_sum(input, &gradient) {
            Some(sum) => {
                *sum = Some(Tensor::from(match sum.take() {
                    Some(sum) => kernels::add_product(sum.array, gradient, factor),
                    None => kernels::binary(Binary::Mul, gradient, factor),
                }));
            }
            None => {
                self.give(input, || Tensor::from(kernels::binary(Binary::Mul, gradient, factor)))
            }
        }
    }

    /// The dense sum for an input, if a term like `gradient` can be added to it with no more ado.
    #[inline(always)]
    fn plain_sum(&mut self, input: usize, gradient: &Array) -> Option<&mut Option<Tensor>> {
        let node = self.wanted(input)?;
        let fits = gradient.shape().iter().eq(&node.shape) && gradient.dtype() == node.dtype;
        (fits && self.running.is_none()).then(|| &mut self.sum(input, node).dense)
    }

    /// Has the pass go on from `root`, a newer node that stands for this op, in place of giving the
    /// inputs anything. Being the newest, its ops are visited next, as the op's own would have
    /// been.
    pub(crate) fn hand_over(&mut self, root: NodeRef, gradient: Tensor) {
        (0..self.kept.inputs()).for_each(|input| self.mark(input));
        self.pending.sum(&root).add(gradient.into());
    }

    /// As [`Self::give`], for a kernel that can add as it writes: `gradient` gets the sum so far,
    /// if there is one, and returns the new sum.
    pub fn accumulate(&mut self, input: usize, gradient: impl FnOnce(Option<Tensor>) -> Tensor) {
        let Some(node) = self.wanted(input) else { return };
        let so_far = self.sum(input, node).dense.take();
        self.give(input, || gradient(so_far));
    }

    /// As [`Self::give`], for a gradient that is zero but for `values` in a run of one axis.
    pub(crate) fn give_piece(&mut self, input: usize, place: Slice, values: Tensor) {
        let Some(node) = self.wanted(input) else { return };
        // An observer must see each op's gradient at once.
        if self.running.is_some() {
            return self.accumulate(input, |sum| Pieces::spread(place, values, sum, &node.shape));
        }
        let Sum { dense, pieces, .. } = self.sum(input, node);
        pieces.get_or_insert_default().add(place, values, dense, &node.shape);
    }

    #[inline]
    fn wanted(&self, input: usize) -> Option<&'a NodeRef> {
        let node = self.kept.record.inputs.get(input)?.node.as_ref()?;
        let leads_to =
            |goal: &Goal| goal.passes_through(node.id) || goal.targets.contains(&node.id);
        self.goal.is_none_or(leads_to).then_some(node)
    }

    #[inline]
    fn sum(&mut self, input: usize, node: &NodeRef) -> &mut Sum {
        self.mark(input);
        self.pending.sum(node)
    }

    #[inline]
    fn mark(&mut self, input: usize) {
        let Some(later) = input.checked_sub(64) else { return self.given |= 1 << input };
        self.given_later.resize(self.kept.inputs() - 64, false);
        self.given_later[later] = true;
    }

    #[inline]
    fn altered(&self, input: usize, gradient: Tensor) -> Tensor {
        match &self.running {
            Some(running) => running.alter(input, gradient),
            None => gradient,
        }
    }

    fn add_dense(&mut self, input: usize, node: &NodeRef, gradient: Tensor) {
        // Element by element, since `==` on slices is a call.
        let fits = gradient.shape().iter().eq(&node.shape) && gradient.dtype() == node.dtype;
        let gradient =
            if fits { gradient.into_dense() } else { self.unbroadcast(input, node, gradient) };
        let gradient = self.altered(input, gradient);
        self.sum(input, node).add_dense(gradient);
    }

    fn unbroadcast(&self, input: usize, node: &Node, gradient: Tensor) -> Tensor {
        assert!(
            kernels::broadcasts_to(&node.shape, gradient.shape()) && gradient.dtype() == node.dtype,
            "{} gave the gradient {} for its input {input}, which is {}{:?}",
            self.kept.node.origin(),
            gradient.summary(),
            node.dtype,
            node.shape,
        );
        gradient.sum_to(&node.shape)
    }
}
