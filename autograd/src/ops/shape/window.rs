//! Reading and writing part of a tensor, each the other's transpose.

use backedge_kernels::{self as kernels, Array, Binary, Dims, Slice, Window};

use crate::Tensor;
use crate::rules::{Inputs, Kept, Op, Sink, apply, only_tangent};

/// A [`Window`], and the name of the op that looks through it.
#[derive(Clone)]
pub(super) struct Part {
    name: &'static str,
    window: Window,
}

impl Part {
    pub fn slices(name: &'static str, slices: impl IntoIterator<Item = Slice>) -> Self {
        Self { name, window: Window { slices: slices.into_iter().collect(), diagonal: false } }
    }

    /// The diagonal of this part.
    pub fn diagonal(mut self) -> Self {
        self.window.diagonal = true;
        self
    }

    /// This part of `x`, as a view.
    #[track_caller]
    pub fn of(self, x: impl Into<Tensor>) -> Tensor {
        apply(self, [x.into()])
    }

    /// `background`, with `values` in this part.
    #[track_caller]
    pub fn placed(self, values: Tensor, background: Array) -> Tensor {
        let shape = Dims::from(background.shape());
        apply(Write { part: self, shape, background: Some(background) }, [values])
    }

    /// `whole`, with `values` added to this part; in place if nothing else holds it.
    pub fn added(self, values: Tensor, whole: Tensor) -> Tensor {
        apply(Write { part: self, shape: whole.shape().into(), background: None }, [values, whole])
    }

    /// `values` in this part, added to `sum` or to zeros of `shape`.
    pub fn spread(&self, values: Tensor, sum: Option<Tensor>, shape: &[usize]) -> Tensor {
        let (part, dtype) = (self.clone(), values.dtype());
        match sum {
            Some(sum) => part.added(values, sum),
            None => part.placed(values, Array::full(shape, 0.0, dtype)),
        }
    }
}

impl Op for Part {
    fn name(&self) -> &'static str {
        self.name
    }

    fn keeps_input(&self, _: usize, _: &[bool]) -> bool {
        false
    }

    fn forward(&mut self, inputs: Inputs) -> Array {
        self.window.of(&inputs[0])
    }

    fn vjp(&self, kept: &Kept, gradient: Tensor, sink: &mut Sink) {
        if let (&[run @ Slice { step: 1, .. }], false) =
            (&self.window.slices[..], self.window.diagonal)
        {
            return sink.give_piece(0, run, gradient);
        }
        // Adding in place makes the cost of each further part of a tensor that of its own size.
        sink.accumulate(0, |sum| self.spread(gradient, sum, kept.form(0).0));
    }

    fn jvp(&self, _: &Kept, tangents: Vec<Option<Tensor>>) -> Tensor {
        self.clone().of(only_tangent(tangents))
    }
}

/// Puts its first input in the background or, without one, adds it to its second input.
#[derive(Clone)]
struct Write {
    part: Part,
    shape: Dims,
    background: Option<Array>,
}

impl Op for Write {
    fn name(&self) -> &'static str {
        self.part.name
    }

    fn keeps_input(&self, _: usize, _: &[bool]) -> bool {
        false
    }

    fn forward(&mut self, inputs: Inputs) -> Array {
        let window = &self.part.window;
        if let Some(background) = &self.background {
            return kernels::overwrite(background.clone(), window, &inputs[0]);
        }
        let [values, whole] = inputs.take();
        let sum = kernels::binary(Binary::Add, window.of(&whole), values);
        kernels::overwrite(whole, window, &sum)
    }

    fn vjp(&self, _: &Kept, gradient: Tensor, sink: &mut Sink) {
        sink.give(0, || self.part.clone().of(&gradient));
        sink.give(1, || gradient);
    }

    fn jvp(&self, _: &Kept, mut tangents: Vec<Option<Tensor>>) -> Tensor {
        match (tangents[0].take(), tangents.get_mut(1).and_then(Option::take)) {
            (Some(values), whole) => self.part.spread(values, whole, &self.shape),
            (None, whole) => whole.expect("some input has a tangent"),
        }
    }
}
