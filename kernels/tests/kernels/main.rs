//! The kernels against plain `f64` loops, on every instruction set that this CPU has.

mod attention;
mod casts;
mod elementary;
mod index;
mod matmul;
mod norm;
mod optimiser;
mod panics;
mod pointwise;
mod random;
mod reduce;
mod softmax;
mod sparse_products;
mod structure;
mod support;
mod threads;
mod views;
