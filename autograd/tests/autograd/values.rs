//! Values and gradients with known answers.

use backedge_autograd::sparse::{Csr, Pattern, edge_softmax, sddmm, spmm, spmm_max};
use backedge_autograd::{
    DType, Keep, Pointwise, Tensor, cross_entropy, grad, jvp, mse_loss, nll_loss,
};

use crate::{assert_close, tracked};

/// The gradient by `backward`, after checking that the recorded pass agrees.
fn gradient(loss: &Tensor, x: &Tensor) -> Tensor {
    let [recorded] = grad(loss, [x]);
    let fast = loss.backward().get(x).unwrap();
    assert_close(&fast, &recorded.to_vec(), 1e-12);
    fast
}

fn pattern(shape: [usize; 2], rows: &[u32], columns: &[u32]) -> Pattern {
    Csr::from_coo(shape, rows, columns).unwrap().0.into()
}

#[test]
fn a_cubic_has_its_derivatives_in_both_modes() {
    let x = tracked(Tensor::scalar(2.0));
    let mut reverse = (&x).powi(3) - 2.0 * &x;
    let mut forward = reverse.clone();
    for expected in [10.0, 12.0, 6.0, 0.0, 0.0] {
        [reverse] = grad(&reverse, [&x]);
        forward = jvp(&forward, &[(&x, &Tensor::scalar(1.0))]);
        assert_eq!((reverse.item(), forward.item()), (expected, expected));
    }
}

#[test]
fn softmax_and_losses() {
    let (logits, labels) = (Tensor::from([[2.0, 1.0, 0.1], [0.5, 2.5, 0.3]]), Tensor::from([0, 1]));
    let expected = [0.6590, 0.2424, 0.0986, 0.1086, 0.8025, 0.0889];
    assert_close(&logits.softmax(-1), &expected, 1e-4);
    assert_close(&logits.t().log_softmax(0).exp().t(), &expected, 1e-4);
    assert_close(&(&logits - logits.logsumexp(Keep(1))).exp(), &expected, 1e-4);
    assert_close(&cross_entropy(&logits, &labels), &[0.3185], 1e-4);
    assert_close(&nll_loss(&logits.log_softmax(1), &labels), &[0.3185], 1e-4);
    assert_eq!(mse_loss(&[1.0, 2.0].into(), &[4.0, 1.0].into()).item(), 5.0);
}

#[test]
fn huge_logits_do_not_overflow() {
    for dtype in [DType::F32, DType::F64] {
        let logits = tracked(Tensor::from([[1000.0, 0.0, -1000.0]]).cast(dtype));
        let loss = cross_entropy(&logits, &[2].into());
        assert_eq!(loss.item(), 2000.0);
        assert_close(&gradient(&loss, &logits), &[1.0, 0.0, -1.0], 0.0);
    }
}

#[test]
fn a_masked_row_puts_no_nan_in_any_gradient() {
    let reductions: [fn(&Tensor) -> Tensor; 4] = [
        |x| x.logsumexp(Keep(1)),
        |x| x.softmax(1),
        |x| x.log_softmax(1),
        |x| edge_softmax(&pattern([2, 2], &[0, 0, 1, 1], &[0, 1, 0, 1]), &x.flatten()).unsqueeze(1),
    ];
    for reduction in reductions {
        let x = tracked([[1.0, 2.0], [f64::NEG_INFINITY; 2]]);
        let loss = reduction(&x).narrow(0, 0, 1).square().sum(..);
        let [first] = grad(&loss, [&x]);
        let [second] = grad(&first.square().sum(..), [&x]);
        for found in [second.to_vec::<f64>(), gradient(&loss, &x).to_vec()] {
            assert!(found[0].is_finite() && found[0] != 0.0 && found[2..] == [0.0; 2], "{found:?}");
        }
    }
    assert_eq!(Tensor::default().logsumexp(0).item(), f64::NEG_INFINITY);
    assert_eq!(Tensor::from([f64::NEG_INFINITY; 2]).logsumexp(0).item(), f64::NEG_INFINITY);
}

#[test]
fn repeated_indices_accumulate() {
    let x = tracked([1.0]);
    let loss = x.rows(&[0, 0].into()).matmul(&[2.0, 5.0].into());
    assert_close(&gradient(&loss, &x), &[7.0], 0.0);
}

#[test]
fn cat_routes_gradients_past_constants() {
    let x = tracked([0.0; 3]);
    let joined = Tensor::cat(&[[9.0, 9.0].into(), x.clone()], 0);
    assert_close(
        &gradient(&joined.matmul(&[1.0, 2.0, 3.0, 4.0, 5.0].into()), &x),
        &[3.0, 4.0, 5.0],
        0.0,
    );
}

#[test]
fn a_fused_op_passes_the_same_gradient_from_strided_input() {
    let x = Tensor::from([[1.0, -2.0, 0.5], [0.3, 0.7, -1.0]]);
    let strided = Tensor::from(x.to_array().t().contiguous().t());
    let [plain, strided] = [x, strided].map(|x| {
        let weight = tracked([[0.1, 0.2], [0.3, -0.4], [0.5, 0.6]]);
        gradient(&x.matmul(&weight).t().softmax(0).square().sum(..), &weight).to_vec::<f64>()
    });
    assert_eq!(plain, strided);
    assert!(plain.iter().all(|&value| value != 0.0));
}

#[test]
fn a_sparse_product_has_second_derivatives_in_its_values() {
    let (a, w) = (tracked([2.0]), tracked([[3.0]]));
    let y = Tensor::sparse_coo([1, 1], &[0], &[0], &a).unwrap().matmul(&w).square();
    let [slope] = grad(&y, [&w]);
    assert_eq!(slope.item(), 24.0);
    assert_eq!(grad(&slope, [&w, &a]).map(|second| second.item()), [8.0, 24.0]);
}

#[test]
fn a_sparse_leaf_gets_a_sparse_gradient() {
    let a = tracked(Tensor::from([[0.0, 2.0], [3.0, 0.0]]).to_sparse());
    let found = gradient(&a.matmul(&[5.0, 7.0].into()).sum(..), &a);
    assert!(found.is_sparse());
    assert_close(&found, &[0.0, 7.0, 5.0, 0.0], 0.0);
}

#[test]
fn a_transpose_follows_updated_values() {
    let mut a = Tensor::from([[0.0, 2.0], [3.0, 0.0]]).to_sparse();
    assert_close(&a.t(), &[0.0, 3.0, 2.0, 0.0], 0.0);
    a.update(|values| (Tensor::from(values) * 2.0).to_array());
    assert_close(&a.t(), &[0.0, 6.0, 4.0, 0.0], 0.0);
}

#[test]
fn sparse_products_agree_with_gather_and_scatter() {
    let (rows, columns) = ([0, 0, 2, 2], [1, 1, 0, 1]);
    let p = pattern([3, 2], &rows, &columns);
    let (values, x) =
        (Tensor::from([1.0, 2.0, 3.0, 4.0]), Tensor::from([[1.0, -1.0], [10.0, 20.0]]));
    let messages = x.rows(&columns.into());
    let product = (&messages * values.unsqueeze(1)).scatter_rows(&rows.into(), 3);
    assert_close(&product, &[30.0, 60.0, 0.0, 0.0, 43.0, 77.0], 0.0);
    assert_close(&spmm(&p, &values, &x), &product.to_vec(), 0.0);
    assert_close(
        &sddmm(&p, &product, &x, 1),
        &(product.rows(&rows.into()) * messages).sum(1).to_vec(),
        0.0,
    );
    assert_close(&Tensor::sparse(&p, &values), &[0.0, 3.0, 0.0, 0.0, 3.0, 4.0], 0.0);
}

#[test]
fn the_zero_vector_has_a_finite_norm_and_direction() {
    let x = tracked([0.0; 3]);
    assert_close(&gradient(&x.norm(..), &x), &[0.0; 3], 0.0);
    assert_close(&x.normalize(0), &[0.0; 3], 0.0);
    assert!(gradient(&x.normalize(0).sum(..), &x).to_vec::<f64>().iter().all(|g| g.is_finite()));
    assert_close(&Tensor::from([3.0, -4.0]).normalize(0), &[0.6, -0.8], 1e-15);
}

#[test]
fn ties_share_the_gradient() {
    let x = tracked([3.0, 3.0, 1.0]);
    assert_close(&gradient(&x.max(..), &x), &[0.5, 0.5, 0.0], 0.0);
    let segment_max = spmm_max(&pattern([1, 3], &[0; 3], &[0, 1, 2]), &x.unsqueeze(1));
    assert_close(&gradient(&segment_max, &x), &[0.5, 0.5, 0.0], 0.0);
    assert_close(&gradient(&(&x).maximum(x.constant(3.0)).sum(..), &x), &[0.5, 0.5, 0.0], 0.0);
}

#[test]
fn views_index_as_numpy_does() {
    let x = Tensor::arange(15).reshape(&[3, 5]);
    assert_eq!(x.t().rows(&[4, 0].into()).to_vec::<i64>(), [4, 9, 14, 0, 5, 10]);
    assert_eq!(x.index_select(-1, &[4, 0].into()).to_vec::<i64>(), [4, 0, 9, 5, 14, 10]);
    assert_eq!(x.narrow(1, 3, 2).narrow(0, 1, 2).to_vec::<i64>(), [8, 9, 13, 14]);
    let cube = Tensor::arange(12).reshape(&[2, 3, 2]).permute(&[2, 0, 1]);
    assert_eq!(cube.to_vec::<i64>(), [0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11]);
}

#[test]
fn reductions_and_comparisons() {
    let x = Tensor::from([[1.0, 5.0, 3.0], [4.0, 2.0, 6.0]]);
    assert_close(&x.mean(1), &[3.0, 4.0], 0.0);
    assert_close(&x.min(0), &[1.0, 2.0, 3.0], 0.0);
    assert_eq!(x.argmax(-1).to_vec::<i64>(), [1, 2]);
    let three = x.constant(3.0);
    let relations =
        [x.lt(&three), x.le(&three), x.eq(&three), x.ne(&three), x.ge(&three), x.gt(&three)];
    assert_eq!(relations.map(|holds| holds.sum(..).item()), [2.0, 3.0, 1.0, 5.0, 4.0, 3.0]);
    assert_close(&x.gt(&three).select(-&x, 12.0 / &x), &[12.0, -5.0, 4.0, -4.0, 6.0, -6.0], 0.0);
    assert_eq!(Tensor::ones(&[100_000], DType::F16).mean(..).item(), 1.0);
}

#[test]
fn debug_shows_the_first_values() {
    assert_eq!(format!("{:?}", tracked([0.1f32, 2.0])), "f32[2] [0.1, 2.0] (tracked)");
    let shown = format!("{:?}", Tensor::arange(50).reshape(&[10, 5]));
    assert_eq!(shown, "i64[10, 5] [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, ...]");
}
