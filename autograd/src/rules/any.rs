//! An op of any type, so that a path that is rarely taken is compiled once and not for each op.

use backedge_kernels::Array;

use super::{Inputs, Kept, Op, Sink};
use crate::Tensor;

pub(super) struct AnyOp(Box<dyn ClonableOp>);

trait ClonableOp: Op {
    fn clone_any(&self) -> AnyOp;
}

impl<O: Op + Clone> ClonableOp for O {
    fn clone_any(&self) -> AnyOp {
        AnyOp::new(self.clone())
    }
}

impl AnyOp {
    #[cold]
    pub fn new(op: impl Op + Clone) -> Self {
        Self(Box::new(op))
    }
}

impl Clone for AnyOp {
    fn clone(&self) -> Self {
        self.0.clone_any()
    }
}

#[deny(clippy::missing_trait_methods)]
impl Op for AnyOp {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn keeps_input(&self, input: usize, tracked: &[bool]) -> bool {
        self.0.keeps_input(input, tracked)
    }

    fn keeps_output(&self) -> bool {
        self.0.keeps_output()
    }

    fn forward(&mut self, inputs: Inputs) -> Array {
        self.0.forward(inputs)
    }

    fn vjp(&self, kept: &Kept, gradient: Tensor, sink: &mut Sink) {
        self.0.vjp(kept, gradient, sink);
    }

    fn jvp(&self, kept: &Kept, tangents: Vec<Option<Tensor>>) -> Tensor {
        self.0.jvp(kept, tangents)
    }
}
