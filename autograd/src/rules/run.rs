//! Running an op, and recording it in the DAG.

use std::panic::Location;
use std::rc::Rc;
use std::sync::Arc;

use backedge_kernels::Array;
use smallvec::SmallVec;

use super::any::AnyOp;
use super::{Inputs, Op};
use crate::dag::{Edges, Input, Node, Record};
use crate::inspect::Pass;
use crate::inspect::observer::{Running, is_observed};
use crate::{Tensor, is_recording};

/// Runs `op`, and records it if an input is tracked. A sparse input is made dense first.
#[track_caller]
#[inline(always)]
pub fn apply(op: impl Op + Clone, inputs: impl IntoIterator<Item = Tensor>) -> Tensor {
    if is_observed() {
        run_observed(AnyOp::new(op), inputs.into_iter().collect())
    } else {
        run(op, inputs)
    }
}

#[cold]
#[track_caller]
fn run_observed(op: AnyOp, inputs: Vec<Tensor>) -> Tensor {
    let inputs = Vec::from_iter(inputs.into_iter().map(Tensor::into_dense));
    let unused = op.clone();
    let replay = Rc::new(move |inputs: &[Tensor]| run_any(unused.clone(), inputs.to_vec()));
    let running = Running::new((op.name(), Location::caller()), Pass::Forward, Some(replay));
    let inputs = Vec::from_iter(inputs.into_iter().map(Running::admit));
    running.begin(&inputs).finish(run_any(op, inputs))
}

#[inline(never)]
#[track_caller]
fn run_any(op: AnyOp, inputs: Vec<Tensor>) -> Tensor {
    run(op, inputs)
}

#[inline(always)]
#[track_caller]
fn run(mut op: impl Op, tensors: impl IntoIterator<Item = Tensor>) -> Tensor {
    let (mut arrays, mut edges) = (SmallVec::new(), Edges::new());
    let (mut tracked, recording) = (SmallVec::<bool, 8>::new(), is_recording());
    for tensor in tensors {
        let Tensor { array, link: node } = tensor.into_dense();
        arrays.push(array);
        if recording {
            tracked.push(node.is_some());
            edges.push(Input { node, value: None });
        }
    }
    if !tracked.contains(&true) {
        return op.forward(Inputs { arrays, recorded: false }).into();
    }
    keep_inputs(&op, &mut edges, &arrays, &tracked);
    let array = op.forward(Inputs { arrays, recorded: true });
    record(op, edges, array)
}

/// An op of at most two inputs that is often applied to tiny tensors.
pub(crate) trait SmallOp<const N: usize>: Op + Clone {
    /// [`Op::forward`].
    #[track_caller]
    fn compute(&mut self, inputs: [Array; N], is_recorded: bool) -> Array;

    /// [`apply`], with the inputs in registers instead of lists.
    #[inline(always)]
    #[track_caller]
    fn apply(mut self, inputs: [Tensor; N]) -> Tensor {
        if is_observed() || inputs.iter().any(Tensor::is_sparse) {
            return apply_apart(self, inputs.into());
        }
        let mut edges = [const { Input { node: None, value: None } }; 2];
        let mut nodes = edges.iter_mut().map(|edge| &mut edge.node);
        let arrays = inputs.map(|Tensor { array, link }| {
            *nodes.next().expect("there are at most two") = link;
            array
        });
        let tracked = edges.each_ref().map(|edge| edge.node.is_some());
        if tracked == [false; 2] || !is_recording() {
            return self.compute(arrays, false).into();
        }
        keep_inputs(&self, &mut edges, &arrays, &tracked[..N]);
        let array = self.compute(arrays, true);
        record(self, Edges::inline_with_length(edges, N), array)
    }
}

#[inline(never)]
#[track_caller]
fn apply_apart(op: impl Op + Clone, inputs: Vec<Tensor>) -> Tensor {
    apply(op, inputs)
}

#[inline(always)]
#[track_caller]
fn record(op: impl Op, inputs: Edges, array: Array) -> Tensor {
    let (name, output) = (op.name(), op.keeps_output().then(|| array.clone()));
    let node = Node::result(name, &array, Arc::new(Record { inputs, output, op }));
    Tensor { array, link: Some(node) }
}

#[inline(always)]
#[track_caller]
fn keep_inputs(op: &impl Op, edges: &mut [Input], arrays: &[Array], tracked: &[bool]) {
    for (input, (edge, array)) in edges.iter_mut().zip(arrays).enumerate() {
        assert!(
            !edge.node.as_ref().is_some_and(|node| node.is_outdated()),
            "{}: {array:?} is a clone of a parameter from before its last update; rebuild what \
             holds it (such as a weighted graph) after each step, or `detach` it",
            op.name()
        );
        edge.value = op.keeps_input(input, tracked).then(|| array.clone());
    }
}
