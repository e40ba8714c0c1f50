//! The first three derivatives of x^3 - 2x at 2.

use backedge::prelude::*;

fn main() {
    let x = Tensor::scalar(2.0).requires_grad();
    let mut y = (&x).powi(3) - 2.0 * &x;
    println!("f(2) = {}", y.item());
    for order in 1..=3 {
        [y] = grad(&y, [&x]);
        println!("f{}(2) = {}", "'".repeat(order), y.item());
    }
}
