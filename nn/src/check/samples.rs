//! Layers and losses as samples for the [harness](backedge_autograd::check).

use backedge_autograd::check::Samples;
use backedge_autograd::{Device, Tensor};

use super::{for_each_parameter, set_parameters, training};
use crate::{
    BatchNorm, BceWithLogits, CrossEntropy, Dropout, Embedding, LayerNorm, Linear, Mlp, Mode,
    Module, MultiheadAttention, bce_with_logits, bpr_loss, huber_loss, l1_loss,
};

/// Adds a layer to the harness, as a function of `inputs` and of parameters that are drawn afresh.
/// It gets the same training mode each time.
pub fn add_layer<M: Module + Clone + 'static>(
    samples: &mut Samples,
    name: impl Into<String>,
    mut layer: M,
    mut inputs: Vec<Tensor>,
    forward: impl Fn(&M, &[Tensor], &mut Mode) -> Tensor + 'static,
) {
    let count = inputs.len();
    draw_parameters(samples, &mut layer, &mut inputs);
    samples.add_many(name, inputs, move |arguments| {
        let mut layer = layer.clone();
        move_state(&mut layer, arguments[0].device());
        set_parameters(&mut layer, &arguments[count..]);
        forward(&layer, &arguments[..count], &mut training())
    });
}

fn draw_parameters(samples: &mut Samples, layer: &mut dyn Module, drawn: &mut Vec<Tensor>) {
    for_each_parameter(layer, &mut |_, parameter| {
        drawn.push(samples.within(parameter.shape(), -1.0..1.0))
    });
}

fn move_state(layer: &mut dyn Module, device: Device) {
    for (_, state) in layer.tensors_mut().into_iter().filter(|(_, x)| !x.is_tracked()) {
        *state = state.to(device);
    }
}

/// Adds the samples of this crate's layers.
pub fn samples(samples: &mut Samples) {
    let x = samples.values(&[4, 3]);
    samples.add("dropout", [x.clone()], |[x]| x.dropout(0.4, &mut training()));
    let linear = Linear::new(3, 2, samples.rng());
    add_layer(samples, "Linear", linear, vec![x.clone()], |layer, x, _| layer.forward(&x[0]));
    let mlp = Mlp::new(&[3, 4, 2], samples.rng()).dropout(0.3);
    add_layer(samples, "Mlp", mlp, vec![x.clone()], |layer, x, mode| layer.forward(&x[0], mode));
    let x = || vec![x.clone()];
    add_layer(samples, "BatchNorm", BatchNorm::new(3), x(), |layer, x, mode| {
        layer.clone().forward(&x[0], mode)
    });
    add_layer(samples, "BatchNorm/eval", BatchNorm::new(3), x(), |layer, x, _| {
        layer.evaluate(&x[0])
    });
    add_layer(samples, "LayerNorm", LayerNorm::new(3), x(), |layer, x, _| layer.forward(&x[0]));
    let (table, ids) = (Embedding::new(4, 2, samples.rng()), samples.indices(3, 4));
    add_layer(samples, "Embedding", table, vec![ids], |layer, ids, _| layer.forward(&ids[0]));
    let attention = MultiheadAttention::new(2, 2, samples.rng()).dropout(0.2);
    let inputs = vec![samples.values(&[1, 3, 2]), Tensor::from([[false, true, false]])];
    add_layer(samples, "MultiheadAttention", attention, inputs, |layer, x, mode| {
        layer.forward(&x[0], &x[0], &x[0], Some(&x[1]), mode)
    });
    losses(samples);
}

fn losses(samples: &mut Samples) {
    let (x, y) = (samples.values(&[3, 2]), samples.within(&[3, 2], 0.0..1.0));
    let pair = || [x.clone(), y.clone()];
    samples.add("l1_loss", pair(), |[x, y]| l1_loss(&x, &y));
    samples.add("huber_loss", pair(), |[x, y]| huber_loss(&x, &y, 0.8));
    samples.add("bpr_loss", pair(), |[x, y]| bpr_loss(&x, &y));
    samples.add("bce_with_logits", pair(), |[x, y]| bce_with_logits(&x, &y));
    samples.add("bce_with_logits/labels", [x.clone(), y.gt(0.5)], |[x, y]| {
        bce_with_logits(&x, &y.cast(x.dtype()))
    });
    let (weights, is_missing) = (samples.within(&[2], 0.5..2.0), y.gt(0.7));
    samples.add(
        "BceWithLogits",
        [x.clone(), y, weights.clone(), is_missing],
        |[x, y, weights, is_missing]| {
            let loss = BceWithLogits::new().positive_weight(weights).ignore_nan();
            loss.loss(&x, &y.masked_fill(&is_missing, f64::NAN))
        },
    );
    samples.add("CrossEntropy", [x, Tensor::from([1i64, -1, 0]), weights], |[x, y, weights]| {
        CrossEntropy::new().class_weights(weights).label_smoothing(0.2).ignore(-1).loss(&x, &y)
    });
}
