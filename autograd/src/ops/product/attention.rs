//! Softmax over each row's entries, alone and fused with aggregation.

use backedge_kernels::sparse::{self as kernels, Attention, Pattern};
use backedge_kernels::{Array, DType, Mask, Unary, unary_with_signs};

use super::sparse::samples::{COLUMNS, ROWS, draw, pattern};
use super::sparse::{endpoints, spmm};
use crate::check::Samples;
use crate::rules::{FusedRule, sum_of};
use crate::{Pointwise, Tensor};

/// The softmax of `scores` (`[entries]` or `[entries, heads]`) over the entries of each row.
#[track_caller]
pub fn edge_softmax(pattern: &Pattern, scores: &Tensor) -> Tensor {
    EdgeSoftmax { pattern: pattern.clone(), weights: None }.apply([scores.clone()])
}

/// The settings of [`attention`].
#[derive(Clone, Debug)]
pub struct AttentionOptions {
    /// The slope of the leaky ReLU below zero.
    pub negative_slope: f64,
    /// A bit for each entry and head, and the factor for the weights whose bit is set. The others
    /// are dropped.
    pub dropout: Option<(Mask, f64)>,
}

/// Multi-head graph attention: `spmm(pattern, attention_weights(..), features) + bias`, without
/// storing anything for each entry.
///
/// `features` is `[sources, heads * width]`, and `scores` are `[sources, heads]` and
/// `[destinations, heads]`.
#[track_caller]
pub fn attention(
    pattern: &Pattern,
    features: &Tensor,
    [source_scores, destination_scores]: [&Tensor; 2],
    bias: Option<&Tensor>,
    options: &AttentionOptions,
) -> Tensor {
    let op = FusedAttention { pattern: pattern.clone(), options: options.clone(), norms: None };
    op.apply([features, source_scores, destination_scores].into_iter().chain(bias).cloned())
}

/// The `[entries, heads]` weights that [`attention`] aggregates with: for the entry `(i, j)`, the
/// softmax over `j` of `leaky_relu(source_scores[j] + destination_scores[i])`, after dropout.
#[track_caller]
pub fn attention_weights(
    pattern: &Pattern,
    [source_scores, destination_scores]: [&Tensor; 2],
    options: &AttentionOptions,
) -> Tensor {
    let [rows, columns] = endpoints(pattern);
    let scores = source_scores.rows(&columns) + destination_scores.rows(&rows);
    let weights = edge_softmax(pattern, &scores.leaky_relu(options.negative_slope));
    match &options.dropout {
        Some((mask, factor)) => weights.scale_by_mask(mask, *factor, 0.0),
        None => weights,
    }
}

#[derive(Clone)]
struct EdgeSoftmax {
    pattern: Pattern,
    weights: Option<Array>,
}

impl FusedRule for EdgeSoftmax {
    fn name(&self) -> &'static str {
        "edge_softmax"
    }

    fn forward(&mut self, inputs: &[Array]) -> Array {
        self.weights.insert(kernels::edge_softmax(self.pattern.csr(), &inputs[0])).clone()
    }

    fn backward(&self, _: &[Array], gradient: &Array) -> Vec<Array> {
        let weights = self.weights.as_ref().expect("the forward pass ran");
        vec![kernels::edge_softmax_gradient(self.pattern.csr(), weights, gradient)]
    }

    fn plain(&self, inputs: &[Tensor]) -> Tensor {
        let [rows, _] = endpoints(&self.pattern);
        inputs[0].segment_softmax(&rows, self.pattern.shape()[0])
    }
}

#[derive(Clone)]
struct FusedAttention {
    pattern: Pattern,
    options: AttentionOptions,
    norms: Option<Array>,
}

impl FusedAttention {
    fn kernel<'a>(&'a self, inputs: &'a [Array]) -> Attention<'a> {
        Attention {
            pattern: &self.pattern,
            features: &inputs[0],
            source_scores: &inputs[1],
            destination_scores: &inputs[2],
            negative_slope: self.options.negative_slope,
            dropout: self.options.dropout.as_ref().map(|(mask, factor)| (mask, *factor)),
        }
    }
}

impl FusedRule for FusedAttention {
    fn name(&self) -> &'static str {
        "attention"
    }

    fn forward(&mut self, inputs: &[Array]) -> Array {
        let (out, norms) = self.kernel(inputs).forward(inputs.get(3).cloned());
        self.norms = Some(norms);
        out
    }

    fn backward(&self, inputs: &[Array], gradient: &Array) -> Vec<Array> {
        let norms = self.norms.as_ref().expect("the forward pass ran");
        let found = self.kernel(inputs).backward(norms, gradient);
        vec![found.features, found.source_scores, found.destination_scores, gradient.clone()]
    }

    fn plain(&self, inputs: &[Tensor]) -> Tensor {
        let weights = attention_weights(&self.pattern, [&inputs[1], &inputs[2]], &self.options);
        sum_of([Some(spmm(&self.pattern, &weights, &inputs[0])), inputs.get(3).cloned()])
    }
}

pub(super) fn samples(samples: &mut Samples) {
    let ([ids, scores], [heads, width]) = (draw(samples), samples.sizes());
    let per_head = samples.values(&[scores.numel(), heads]);
    let kept = per_head.gt(per_head.constant(-0.5));
    for (name, scores) in [("edge_softmax", scores), ("edge_softmax/heads", per_head)] {
        samples.add(name, [ids.clone(), scores], |[ids, x]| edge_softmax(&pattern(&ids), &x));
    }
    let options = |kept: Option<Tensor>| {
        let signs = |x: Tensor| unary_with_signs(Unary::Relu {}, x.cast(DType::F32).array).1;
        AttentionOptions { negative_slope: 0.2, dropout: kept.map(|kept| (signs(kept), 1.5)) }
    };
    let [x, source, destination, bias] =
        [&[COLUMNS, heads * width][..], &[COLUMNS, heads], &[ROWS, heads], &[heads * width]]
            .map(|shape| samples.values(shape));
    let inputs = [&ids, &source, &destination].map(Tensor::clone);
    samples.add("attention_weights", inputs, move |[ids, source, destination]| {
        attention_weights(&pattern(&ids), [&source, &destination], &options(None))
    });
    let inputs = [ids, x, source, destination, bias, kept];
    for (name, count) in [("attention", 5), ("attention/dropout", 6)] {
        samples.add_many(name, inputs[..count].to_vec(), move |x| {
            let options = options(x.get(5).cloned());
            attention(&pattern(&x[0]), &x[1], [&x[2], &x[3]], Some(&x[4]), &options)
        });
    }
}
