//! Times an MLP's training step (forward, cross-entropy, backward, Adam) in Backedge, candle and
//! burn by turns. All three start from the same weights, and must give the same losses.

use backedge_autograd::{DType, Pointwise, Rng, Tensor};
use backedge_nn::Linear;
use rust_peers::{median, seconds};

const LEARNING_RATE: f64 = 1e-3;
const ROUNDS: usize = 11;

/// The batch, the widths, and the steps in a round.
const MODELS: [(usize, &[usize], usize); 2] =
    [(32, &[64, 64, 10], 50), (4096, &[1024, 1024, 1024, 10], 1)];

/// Takes a step, and gives the loss before it.
type Step = Box<dyn FnMut() -> f64>;

struct Start {
    layers: Vec<Linear>,
    x: Tensor,
    labels: Tensor,
}

fn main() {
    let ceiling = gemm_ceiling();
    println!(
        "| MLP | Batch | Backedge | candle | burn | Ratio to the faster | GFLOP/s of each | Of our GEMM |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    for (batch, widths, calls) in MODELS {
        let rng = &mut Rng::new(0);
        let start = Start {
            layers: widths.array_windows().map(|&[from, to]| Linear::new(from, to, rng)).collect(),
            x: Tensor::randn(&[batch, widths[0]], DType::F32, rng),
            labels: Tensor::rand(&[batch, widths[widths.len() - 1]], DType::F32, rng).argmax(1),
        };
        let [candle, burn] = [in_candle(&start).expect("the shapes agree"), in_burn(&start)];
        let mut steps = [in_backedge(start), candle, burn];
        for _ in 0..3 {
            let losses = steps.each_mut().map(|step| step());
            let agree = losses.iter().all(|loss| (loss - losses[0]).abs() < 1e-3 * losses[0]);
            assert!(agree, "the losses differ: {losses:?}");
        }
        let rounds = [(); ROUNDS].map(|()| steps.each_mut().map(|step| seconds(calls, step)));
        let times = [0, 1, 2].map(|side| median(rounds.map(|round| round[side])));

        // Three products for each layer, but the input needs no gradient.
        let weights: usize = widths.array_windows().map(|[from, to]| from * to).sum();
        let flops = (2 * batch * (3 * weights - widths[0] * widths[1])) as f64;
        let [ours, candle, burn] = times;
        println!(
            "| {} | {batch} | {} | {:.2}x | {} | {:.0}% |",
            Vec::from_iter(widths.iter().map(usize::to_string)).join("-"),
            times.map(|time| format!("{:.4} ms", time * 1e3)).join(" | "),
            candle.min(burn) / ours,
            times.map(|time| format!("{:.1}", flops / time / 1e9)).join(", "),
            100.0 * flops / ours / ceiling,
        );
    }
    println!("\nOur GEMM, 2048 a side: {:.0} GFLOP/s", ceiling / 1e9);
}

/// Operations a second.
fn gemm_ceiling() -> f64 {
    let a = Tensor::randn(&[2048, 2048], DType::F32, &mut Rng::new(0));
    2.0 * 2048f64.powi(3) / median((0..ROUNDS).map(|_| seconds(1, || a.matmul(&a))))
}

fn bias(layer: &Linear) -> Vec<f32> {
    layer.bias.as_ref().expect("`Linear::new` gives one").to_vec()
}

fn in_backedge(Start { mut layers, x, labels }: Start) -> Step {
    use backedge_nn::{Adam, Optimizer, cross_entropy};

    let mut adam = Adam::new(LEARNING_RATE);
    Box::new(move || {
        let logits = layers[1..].iter().fold(layers[0].forward(&x), |y, to| to.forward(&y.relu()));
        let loss = cross_entropy(&logits, &labels);
        let value = loss.item();
        adam.step(&mut layers, &loss.backward());
        value
    })
}

fn in_candle(Start { layers, x, labels }: &Start) -> candle_core::Result<Step> {
    use candle_core::{Device::Cpu, Module, Result, Tensor, Var};
    use candle_nn::{AdamW, Linear, Optimizer, ParamsAdamW, loss::cross_entropy};

    let (mut variables, mut model) = (Vec::new(), Vec::new());
    for layer in layers {
        let weight = Var::from_vec(layer.weight.to_vec::<f32>(), layer.weight.shape(), &Cpu)?;
        let bias = Var::from_vec(bias(layer), layer.outputs(), &Cpu)?;
        model.push(Linear::new(weight.as_tensor().clone(), Some(bias.as_tensor().clone())));
        variables.extend([weight, bias]);
    }
    let x = Tensor::from_vec(x.to_vec::<f32>(), x.shape(), &Cpu)?;
    let labels = Tensor::from_vec(labels.to_vec::<i64>(), labels.shape(), &Cpu)?;
    let settings = ParamsAdamW { lr: LEARNING_RATE, weight_decay: 0.0, ..Default::default() };
    let mut adam = AdamW::new(variables, settings)?;
    let mut step = move || -> Result<f32> {
        let first = model[0].forward(&x)?;
        let logits = model[1..].iter().try_fold(first, |y, to| to.forward(&y.relu()?))?;
        let loss = cross_entropy(&logits, &labels)?;
        adam.backward_step(&loss)?;
        loss.to_scalar()
    };
    Ok(Box::new(move || step().expect("the shapes agree").into()))
}

fn in_burn(Start { layers, x, labels }: &Start) -> Step {
    use burn::module::Param;
    use burn::nn::{Linear, loss::CrossEntropyLossConfig};
    use burn::optim::{AdamConfig, GradientsParams};
    use burn::tensor::{Device, Int, Tensor, TensorData, activation::relu};

    let device = Device::flex().autodiff();
    let matrix = |of: &backedge_autograd::Tensor| {
        TensorData::new(of.to_vec::<f32>(), [of.size(0), of.size(1)])
    };
    let convert = |layer: &backedge_nn::Linear| Linear {
        weight: Param::from_data(matrix(&layer.weight.t()), &device),
        bias: Some(Param::from_data(TensorData::new(bias(layer), [layer.outputs()]), &device)),
    };
    let mut model = Vec::from_iter(layers.iter().map(convert));
    let x = Tensor::<2>::from_data(matrix(x), &device);
    let labels = TensorData::new(labels.to_vec::<i64>(), [labels.numel()]);
    let labels = Tensor::<1, Int>::from_data(labels, &device);
    let cross_entropy = CrossEntropyLossConfig::new().init(&device);
    let mut adam = AdamConfig::new().with_epsilon(1e-8).init();
    Box::new(move || {
        let first = model[0].forward(x.clone());
        let logits = model[1..].iter().fold(first, |y, to| to.forward(relu(y)));
        let loss = cross_entropy.forward(logits, labels.clone());
        let gradients = GradientsParams::from_grads(loss.backward(), &model);
        model = adam.step(LEARNING_RATE, std::mem::take(&mut model), gradients);
        loss.into_scalar::<f32>().into()
    })
}
