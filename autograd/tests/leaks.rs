//! The allocator's figures are global, so this test has a process to itself.

use backedge_autograd::kernels::memory;
use backedge_autograd::{DType, Pointwise, Tensor};

#[test]
fn records_are_freed() {
    let x = Tensor::ones(&[64], DType::F32).requires_grad();
    let forward = || ((&x).exp() * &x).tanh().softmax(0).sum(..);
    let start = memory::usage().live;
    for _ in 0..100_000 {
        assert!(forward().is_tracked());
    }
    assert_eq!(memory::usage().live, start);

    let loss = forward();
    assert!(memory::usage().live > start);
    loss.backward();
    assert_eq!(memory::usage().live, start, "backward frees the record while the loss lives on");
}
