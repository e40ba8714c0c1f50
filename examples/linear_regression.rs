//! Recovers the plane y = 2a - 3b + 0.5 from noisy points.

use backedge::prelude::*;

fn main() {
    let mut rng = Rng::new(0);
    let x = Tensor::randn(&[200, 2], DType::F32, &mut rng);
    let noise = 0.1 * Tensor::randn(&[200, 1], DType::F32, &mut rng);
    let y = x.matmul(&Tensor::from([[2.0f32], [-3.0]])) + 0.5 + noise;

    let mut plane = Linear::new(2, 1, &mut rng);
    let mut sgd = Sgd::new(0.1);
    for step in 0..=50 {
        let loss = mse_loss(&plane.forward(&x), &y);
        sgd.step(&mut plane, &loss.backward());
        if step % 10 == 0 {
            println!("step {step:2}: loss {:.4}", loss.item());
        }
    }
    for (key, parameter) in plane.parameters() {
        println!("{key}: {:.2?}", parameter.to_vec::<f32>());
    }
}
