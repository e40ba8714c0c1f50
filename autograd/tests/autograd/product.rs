//! Dense and sparse products: what the harness and PyTorch's references do not show.

use backedge_autograd::sparse::{Csr, Pattern, StructureError, edge_softmax, spmm_max};
use backedge_autograd::{DType, Keep, Pointwise, Rng, Tensor, grad};
use rand::RngExt;

use crate::messages::assert_panics;
use crate::{assert_close, tracked};

const HUGE: usize = 1_000_000;

/// Small whole numbers, so that sums are exact in any order.
fn random_sparse(shape: [usize; 2], entries: usize, rng: &mut Rng) -> Tensor {
    let mut ids =
        |bound: usize| Vec::from_iter((0..entries).map(|_| rng.random_range(0..bound as u32)));
    let (rows, columns, values) = (ids(shape[0]), ids(shape[1]), ids(7));
    let values = Tensor::from(values).cast(DType::F64) - 3.0;
    Tensor::sparse_coo(shape, &rows, &columns, &values).unwrap()
}

#[test]
fn bad_operands_are_named() {
    let [a, b] = [[2, 2, 3], [3, 3, 4]].map(|shape| Tensor::ones(&shape, DType::F32));
    let (v, wide) = (Tensor::ones(&[3], DType::F32), Tensor::ones(&[3], DType::F64));
    assert_panics(|| a.matmul(&b), &["matmul", "[2, 2, 3]", "[3, 3, 4]"]);
    assert_panics(|| a.matmul(&wide), &["matmul", "f32[2, 2, 3]", "f64[3]"]);
    assert_panics(|| v.matmul(&v.sum(..)), &["matmul", "f32[3]", "f32[]"]);
    assert_panics(|| v.dot(&a), &["dot", "[3]", "[2, 2, 3]"]);
    assert_panics(|| v.dot(&wide), &["dot", "f32[3]", "f64[3]"]);
    assert_panics(|| v.outer(&a), &["outer", "[3]", "[2, 2, 3]"]);
    assert_panics(|| v.kron(&wide), &["kron", "f32[3]", "f64[3]"]);
    assert_panics(|| a.cross(&a, 0), &["cross", "[2, 2, 3]", "axis 0"]);
    assert_panics(|| a.tensordot(&b, 0, 0), &["tensordot", "[2, 2, 3]", "[3, 3, 4]"]);
    assert_panics(|| a.tensordot(&b, [2, 2], [0, 1]), &["tensordot", "twice"]);
    assert_panics(|| Tensor::einsum("ijk,i", &[&a, &v]), &["einsum", "[2, 2, 3]", "`i`"]);
    assert_panics(|| Tensor::einsum("i,i", &[&v, &wide]), &["einsum", "f32[3]", "f64[3]"]);
    let [small, large] = [2, 3].map(|size| Tensor::sparse_eye(size, DType::F32));
    assert_panics(|| &small + &large, &["add", "sparse f32[2, 2]", "sparse f32[3, 3]"]);
    assert_panics(|| &large * &wide, &["mul", "sparse f32[3, 3]", "f64[3]"]);
    assert_panics(|| v.sparse_mask(&small), &["sparse_mask", "f32[3]", "sparse f32[2, 2]"]);
}

#[test]
fn einsum_multiplies_in_a_cheap_order() {
    // From the left, the first product would have 10^12 elements.
    let x = Tensor::ones(&[HUGE], DType::F64);
    assert_eq!(Tensor::einsum("i,j,j,i", &[&x, &x, &x, &x]).item(), 1e12);
    let identity = Tensor::sparse_eye(HUGE, DType::F64);
    assert_eq!(Tensor::einsum("i,ji,j", &[&x, &identity, &x]).item(), 1e6);
}

#[test]
fn einsum_keeps_partial_results_wide() {
    let [big, small] = [1024.0, 1.0 / 1024.0].map(|x| Tensor::full(&[2], x, DType::F16));
    assert_eq!(Tensor::einsum("i,i,i", &[&big, &big, &small]).item(), 2048.0);
}

#[test]
fn a_shared_matrix_gets_its_gradient_without_a_copy_for_each_of_the_batch() {
    // The copies would take 80 GB.
    let weight = Tensor::ones(&[1, 2000, 2000], DType::F32).requires_grad();
    let columns = Tensor::ones(&[5000, 2000, 0], DType::F32);
    let gradient = weight.matmul(&columns).sum(..).backward().get(&weight).unwrap();
    assert_eq!((gradient.shape(), gradient.sum(..).item()), (weight.shape(), 0.0));
}

#[test]
fn compressed_forms_take_any_order_and_give_a_sorted_one() {
    let values = Tensor::from([1.0, 2.0, 4.0, 8.0]);
    let a = Tensor::sparse_csr([3, 3], &[0, 3, 3, 4], &[2, 0, 2, 1], &values).unwrap();
    let b = Tensor::sparse_csc([3, 3], &[0, 3, 3, 4], &[2, 0, 2, 1], &values).unwrap();
    assert_close(&a, &[2.0, 0.0, 5.0, 0.0, 0.0, 0.0, 0.0, 8.0, 0.0], 0.0);
    assert_close(&b.t(), &a.to_vec(), 0.0);
    assert_eq!((a.nnz(), a.coalesce().nnz(), a.to_dense().nnz()), (4, 3, 9));
    for x in [a.clone(), a.to_dense()] {
        let (rows, columns, values) = x.to_coo();
        assert_eq!(
            (rows, columns, values.to_vec()),
            (vec![0, 0, 2], vec![0, 2, 1], vec![2.0, 5.0, 8.0])
        );
        let (offsets, columns, _) = x.to_csr();
        assert_eq!((offsets, columns), (vec![0, 2, 2, 3], vec![0, 2, 1]));
        let (offsets, rows, values) = x.to_csc();
        assert_eq!(
            (offsets, rows, values.to_vec()),
            (vec![0, 1, 2, 3], vec![0, 2, 0], vec![2.0, 8.0, 5.0])
        );
    }
}

#[test]
fn bad_compressed_data_is_an_error() {
    use StructureError::*;
    let values = Tensor::from([1.0, 2.0]);
    let csr =
        |offsets: &[i64], ids: &[u32]| Tensor::sparse_csr([2, 3], offsets, ids, &values).err();
    assert_eq!(csr(&[], &[0, 1]), Some(OffsetCount(2, 0)));
    assert_eq!(csr(&[0, 2], &[0, 1]), Some(OffsetCount(2, 2)));
    assert_eq!(csr(&[0, 1, 1], &[0]), Some(Lengths(1, 2)));
    assert_eq!(csr(&[0, 3, 2], &[0, 1]), Some(Offsets(2)));
    assert_eq!(csr(&[0, 1, 2], &[0, 3]), Some(OutOfRange { entry: 1, index: 3, bound: 3 }));
    let csc = Tensor::sparse_csc([2, 3], &[0, 1, 1, 2], &[0, 2], &values).err();
    assert_eq!(csc, Some(OutOfRange { entry: 1, index: 2, bound: 2 }));
}

#[test]
fn sparse_ops_agree_with_dense_ones_across_tasks() {
    type Function = fn(&Tensor, &Tensor) -> Tensor;
    let functions: [Function; 5] = [
        |a, b| a + b,
        |a, b| a * b,
        |a, b| a.matmul(&b.t()),
        |a, b| a.t().matmul(b),
        |a, b| a.narrow(0, 0, 3).matmul(&b.t()).matmul(b),
    ];
    let mut rng = Rng::new(1);
    // The second has long rows of few entries, which the product sorts instead of marking.
    for (shape, entries, count) in
        [([300, 500], 80_000, 5), ([8, 40_000], 60, 3), ([900, 1100], 900, 5)]
    {
        let operands = [0, 1].map(|_| random_sparse(shape, entries, &mut rng).requires_grad());
        let [a, b] = &operands;
        for function in &functions[..count] {
            let (found, expected) = (function(a, b), function(&a.to_dense(), &b.to_dense()));
            assert!(found.is_sparse() && found.coalesce().nnz() == found.nnz());
            assert!(found.to_vec::<f64>() == expected.to_vec::<f64>());
            let [found, expected] = [found, expected].map(|x| {
                grad(&x.to_dense().square().sum(..), [a, b]).map(|x| x.values().to_vec::<f64>())
            });
            assert!(found == expected);
        }
    }
}

#[test]
fn a_huge_matrix_is_never_made_dense() {
    let values = tracked([2.0, 3.0]);
    let a = Tensor::sparse_coo([HUGE; 2], &[0, 999_999], &[999_999, 5], &values).unwrap();
    let identity = Tensor::sparse_eye(HUGE, DType::F64);
    let ramp = Tensor::arange(HUGE).cast(DType::F64);
    let b = (a.matmul(&a) - &identity + a.t()) * -&a.t() / 2.0 + &a * ramp.expand(&[HUGE; 2]);
    let c = Tensor::ones(&[HUGE; 2], DType::F64).sparse_mask(&a) * &a / (a.sum(Keep(1)) + 1.0);
    assert!(b.is_sparse() && c.is_sparse());
    assert_close(&c.values(), &[2.0 / 3.0, 0.75], 1e-15);
    assert_eq!(a.mean(..).item(), 5e-12);
    let total = b.sum(0).sum(..) + a.matmul(&a).sum(..);
    assert_eq!(total.item(), -6.5 + 2.0 * 999_999.0 + 15.0 + 6.0);
    let [slope] = grad(&total, [&values]);
    assert_close(&slope, &[-2.0 + 999_999.0 + 3.0, -3.0 + 5.0 + 2.0], 0.0);
    assert_close(&grad(&slope.narrow(0, 0, 1), [&values])[0], &[-1.0, 1.0], 0.0);
}

#[test]
fn a_position_without_an_entry_stays_zero() {
    let a = Tensor::sparse_eye(2, DType::F64);
    let x = Tensor::from([[2.0, f64::NAN], [0.0, 4.0]]);
    assert_close(&(&a * &x), &[2.0, 0.0, 0.0, 4.0], 0.0);
    assert_close(&(&a / &x), &[0.5, 0.0, 0.0, 0.25], 0.0);
    let column = Tensor::from([[1.0], [0.0]]).to_sparse();
    assert_close(
        &(column * Tensor::from([3.0, f64::INFINITY])),
        &[3.0, f64::INFINITY, 0.0, 0.0],
        0.0,
    );
}

#[test]
fn a_sparse_matrix_stays_sparse_at_any_scale_and_obeys_no_grad() {
    let values = tracked([2.0, 3.0]);
    let a = Tensor::sparse_diag(&values);
    assert_close(&(&a * f64::INFINITY), &[f64::INFINITY, 0.0, 0.0, f64::INFINITY], 0.0);
    let made = backedge_autograd::no_grad(|| {
        [a.values(), a.with_values(values.clone()), Tensor::sparse_diag(&values)]
    });
    assert!(!made.iter().any(Tensor::is_tracked));
}

#[test]
fn a_hub_in_f16_has_the_same_gradient_in_every_mode() {
    let ids = vec![0; 1 << 17];
    let hub = Pattern::from(Csr::from_coo([1, 1], &ids, &ids).unwrap().0);
    let zeros = |shape: &[usize]| Tensor::zeros(shape, DType::F16).requires_grad();
    let (scores, x) = (zeros(&[ids.len()]), zeros(&[1, 1]));
    let [slopes] = grad(&(edge_softmax(&hub, &scores).get(0, 0) * 32768.0), [&scores]);
    assert_eq!(slopes.get(0, 0).item(), 0.25);
    assert_eq!(grad(&spmm_max(&hub, &x).sum(..), [&x])[0].item(), 1.0);
}

#[test]
fn the_dot_product_of_narrow_integers_is_exact() {
    let v = Tensor::from([50_000i32]);
    assert_eq!(v.dot(&v).item(), 2.5e9);
}
