//! Linear layers, dropout and initialisers.

use backedge_autograd::check::Samples;
use backedge_autograd::{DType, Pointwise, Rng, Tensor, grad};
use backedge_nn::check::add_layer;
use backedge_nn::{Dropout, Linear, Mlp, Mode, MultiheadAttention, init};

use crate::{assert_close, training};

#[test]
fn linear_values() {
    let weight = Tensor::from([[1.0, 2.0, 3.0], [0.0, -1.0, 1.0]]);
    let layer = Linear { weight, bias: Some([10.0, 20.0].into()) };
    let x = Tensor::from([[1.0, 0.0, 2.0], [0.0, 3.0, 0.0]]);
    let y = Tensor::from([[17.0, 22.0], [16.0, 17.0]]);
    let views: [fn(&Tensor) -> Tensor; 5] = [
        Tensor::clone,
        |x| x.narrow(0, 1, 1).flatten(),
        |x| x.narrow(0, 0, 0),
        |x| x.unsqueeze(1),
        |x| x.expand(&[4, 3, 2, x.size(1)]),
    ];
    for view in views {
        assert_close(&layer.forward(&view(&x)), &view(&y), 0.0);
    }
    assert_close(&layer.forward(&x.to_sparse()), &y, 0.0);
    assert_close(&layer.without_bias().forward(&x), &[[7.0, 2.0], [6.0, -3.0]].into(), 0.0);
}

#[test]
#[should_panic(expected = "linear: cannot apply the weight")]
fn linear_refuses_another_width() {
    Linear::new(3, 2, &mut Rng::new(0)).forward(&Tensor::ones(&[3, 2], DType::F32));
}

#[test]
fn mlp_leaves_its_input_and_output_alone() {
    let mlp = Mlp::new(&[3, 8, 8, 2], &mut Rng::new(0)).dropout(0.5);
    let x = Tensor::randn(&[5, 3], DType::F32, &mut Rng::new(1));
    for mut mode in [Mode::eval(), training()] {
        let found = mlp.forward(&x, &mut mode.clone());
        let hidden = mlp.lins[0].forward(&x).relu().dropout(0.5, &mut mode);
        let hidden = mlp.lins[1].forward(&hidden).relu().dropout(0.5, &mut mode);
        assert_close(&found, &mlp.lins[2].forward(&hidden), 0.0);
    }
}

#[test]
fn elu_dropout_is_elu_and_then_dropout() {
    let x = Tensor::randn(&[9, 7], DType::F64, &mut Rng::new(1)).requires_grad();
    for (probability, mut mode) in [(0.3, training()), (1.0, training()), (0.3, Mode::eval())] {
        let fused = (&x).elu_dropout(probability, &mut mode.clone());
        let plain = (&x).elu().dropout(probability, &mut mode);
        assert_close(&fused, &plain, 1e-15);
        let [fused, plain] = [fused, plain].map(|y| grad(&y.sum(..), [&x]).remove(0));
        assert_close(&fused, &plain, 1e-15);
    }
}

#[test]
fn attention_to_nothing_but_padding_gathers_zeros() {
    let rng = &mut Rng::new(0);
    let (layer, x) =
        (MultiheadAttention::new(4, 2, rng), Tensor::randn(&[2, 3, 4], DType::F32, rng));
    let y = layer.forward(&x, &x, &x, Some(&Tensor::ones(&[2, 3], DType::Bool)), &mut training());
    assert_close(&y, &x.zeros_like(), 0.0);
    let gradient = y.sum(..).backward().get(&layer.in_proj_weight).unwrap();
    assert_close(&gradient, &gradient.zeros_like(), 0.0);
}

fn sparse(values: &Tensor) -> Tensor {
    Tensor::sparse_coo([4, 3], &[3, 0, 0, 1, 3], &[2, 0, 1, 1, 0], values).unwrap()
}

#[test]
fn derivatives() {
    let mut samples = Samples::new(0);
    let linear = Linear::new(3, 2, samples.rng());
    for shape in [&[3][..], &[2, 4, 3], &[0, 3]] {
        let x = vec![samples.values(shape)];
        add_layer(&mut samples, "linear", linear.clone(), x, |layer, x, _| layer.forward(&x[0]));
    }
    let values = vec![samples.values(&[5])];
    add_layer(&mut samples, "sparse linear", linear, values, |layer, x, _| {
        layer.forward(&sparse(&x[0]))
    });
    let (unbiased, x) = (Linear::glorot(3, 2, samples.rng()), vec![samples.values(&[4, 3])]);
    add_layer(&mut samples, "unbiased", unbiased, x, |layer, x, _| layer.forward(&x[0]));
    let values = samples.values(&[5]);
    samples
        .add("sparse dropout", [values], |[x]| sparse(&x).dropout(0.4, &mut training()).to_dense());
    assert_eq!(samples.check(), Ok(()));
}

#[test]
fn the_samples_of_this_crate_pass_the_harness() {
    let mut samples = Samples::new(0);
    backedge_nn::check::samples(&mut samples);
    assert_eq!(samples.check(), Ok(()));
}

#[test]
fn dropout_rate_and_scale() {
    let ones = Tensor::ones(&[400, 250], DType::F64);
    for x in [ones.to_sparse(), ones] {
        for probability in [0.0, 0.1, 0.5, 0.6, 1.0] {
            let y = (&x).dropout(probability, &mut training());
            assert_eq!(y.is_sparse(), x.is_sparse());
            let mut kept = y.to_vec::<f64>();
            kept.retain(|&value| value != 0.0);
            assert!(kept.iter().all(|&value| value == 1.0 / (1.0 - probability)));
            let deviation = (probability * (1.0 - probability) / 1e5).sqrt();
            assert!((1.0 - kept.len() as f64 / 1e5 - probability).abs() <= 4.0 * deviation);
            assert_close(&(&x).dropout(probability, &mut Mode::eval()), &x, 0.0);
        }
    }
}

#[test]
#[should_panic(expected = "1.5 is not a probability")]
fn dropout_checks_its_probability_in_evaluation_too() {
    Tensor::scalar(1.0).dropout(1.5, &mut Mode::eval());
}

#[test]
fn a_cloned_mode_repeats_the_gradient() {
    let x = Tensor::randn(&[50, 7], DType::F32, &mut Rng::new(1)).requires_grad();
    let gradient = |mode: &mut Mode| {
        let loss = (&x).dropout(0.3, mode).tanh().dropout(0.3, mode).sum(..);
        loss.backward().get(&x).unwrap().to_array().contiguous().as_bytes().to_vec()
    };
    let mut mode = training();
    let first = gradient(&mut mode.clone());
    assert_eq!(gradient(&mut mode), first);
    assert_ne!(gradient(&mut mode), first);
}

#[test]
fn initialiser_variances() {
    let (shape, rng) = (&[200, 600], &mut Rng::new(0));
    let cases = [
        (init::uniform(shape, 3.0, rng), 3.0),
        (init::normal(shape, 3.0, rng), 9.0),
        (init::glorot_uniform(shape, rng), 2.0 / 800.0),
        (init::glorot_normal(shape, rng), 2.0 / 800.0),
        (init::kaiming_uniform(shape, rng), 2.0 / 600.0),
        (init::kaiming_normal(shape, rng), 2.0 / 600.0),
        (Linear::new(600, 200, rng).weight, 1.0 / 1800.0),
    ];
    for (weight, variance) in cases {
        assert!(weight.is_tracked() && weight.shape() == shape && weight.dtype() == DType::F32);
        let standard = weight / f64::sqrt(variance);
        // About five standard errors.
        assert!(standard.mean(..).item().abs() < 0.015);
        assert!((standard.square().mean(..).item() - 1.0).abs() < 0.02);
    }
}
