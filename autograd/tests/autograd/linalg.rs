//! Linear algebra at awkward matrices: singular, with repeated values, huge, tiny or empty.

use backedge_autograd::check::Samples;
use backedge_autograd::linalg::*;
use backedge_autograd::{DType, Pointwise, Rng, Tensor, grad, jvp};

use crate::messages::assert_panics;
use crate::{assert_close, tracked};

fn random(shape: &[usize], seed: u64) -> Tensor {
    Tensor::randn(shape, DType::F64, &mut Rng::new(seed))
}

/// A random matrix with orthonormal columns.
fn orthonormal(rows: usize, columns: usize, seed: u64) -> Tensor {
    qr(&random(&[rows, columns], seed)).unwrap().0
}

/// A symmetric matrix with these eigenvalues: diagonal, and turned so that rounding parts them.
fn with_eigenvalues(values: &[f64]) -> [Tensor; 2] {
    let size = values.len();
    [Tensor::eye(size, DType::F64), orthonormal(size, size, 1)]
        .map(|v| (&v * Tensor::from(values)).matmul(&v.mt()).requires_grad())
}

fn with_singular_values(rows: usize, values: &[f64]) -> Tensor {
    let (u, v) = (orthonormal(rows, values.len(), 2), orthonormal(values.len(), values.len(), 3));
    (u * Tensor::from(values)).matmul(&v.mt()).requires_grad()
}

fn slope(loss: Tensor, a: &Tensor) -> Tensor {
    grad(&loss.sum(..), [a])[0].clone()
}

fn is_nan(x: &Tensor) -> bool {
    x.to_vec::<f64>().iter().all(|x| x.is_nan())
}

/// Both modes to second order against finite differences.
#[track_caller]
fn check(a: &Tensor, function: fn(&Tensor) -> Tensor) {
    let mut samples = Samples::new(0);
    samples.add("awkward", [a.detach()], move |[a]| function(&a));
    assert_eq!(samples.check(), Ok(()));
}

#[test]
fn factors_multiply_back_at_every_size_scale_and_rank() {
    for ([rows, columns], rank) in
        [([1, 1], 1), ([7, 3], 3), ([3, 7], 2), ([150, 140], 140), ([90, 70], 9), ([4, 4], 0)]
    {
        let a = random(&[2, rows, rank], 1).matmul(&random(&[2, rank, columns], 2));
        let (size, expected) = (rows.min(columns), a.to_vec::<f64>());
        let identity = Tensor::eye(size, DType::F64).expand(&[2, size, size]).to_vec::<f64>();
        for scale in [1.0, 1e-290, 1e290] {
            let (u, values, vt) = svd(&(&a * scale)).unwrap();
            assert_close(
                &(svdvals(&(&a * scale)).unwrap() / scale),
                &(&values / scale).to_vec(),
                1e-10,
            );
            assert_close(&(&u * (values / scale).unsqueeze(-2)).matmul(&vt), &expected, 1e-10);
            let (q, r) = qr(&(&a * scale)).unwrap();
            assert_close(&q.matmul(&(&r / scale)), &expected, 1e-10);
            assert_close(&r, &r.triu(0).to_vec(), 0.0);
            for x in [u, vt.mt(), q] {
                assert_close(&x.mt().matmul(&x), &identity, 1e-12);
            }
            assert_close(&matrix_rank(&(&a * scale), None).unwrap(), &[rank as f64; 2], 0.0);
            assert_close(&(low_rank(&(&a * scale), rank).unwrap() / scale), &expected, 1e-10);
            let gram = a.mt().matmul(&a);
            let (values, v) = eigh(&(&gram * scale)).unwrap();
            assert_close(
                &(eigvalsh(&(&gram * scale)).unwrap() / scale),
                &(&values / scale).to_vec(),
                1e-8,
            );
            assert_close(
                &(&v * (values / scale).unsqueeze(-2)).matmul(&v.mt()),
                &gram.to_vec(),
                1e-8,
            );
            assert_eq!(is_positive_semidefinite(&(gram * scale), None), Ok(true));
        }
    }
}

#[test]
fn large_systems_are_solved_alike_on_any_number_of_threads() {
    let (a, b) = (random(&[3, 200, 200], 1), random(&[200, 5], 2));
    let on = |threads: usize| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| solve(&a, &b).unwrap())
    };
    assert_eq!(on(1).to_vec::<f64>(), on(3).to_vec::<f64>());
    assert_close(&a.matmul(&on(2)), &b.expand(&[3, 200, 5]).to_vec(), 1e-9);
    let gram = a.matmul(&a.mt());
    let l = cholesky(&gram).unwrap();
    assert_close(&l.matmul(&l.mt()), &gram.to_vec(), 1e-10);
}

#[test]
fn failures_name_the_first_bad_matrix() {
    use Failure::*;
    let second = |bad: [[f64; 2]; 2]| {
        let bad = Tensor::from(bad).expand(&[400, 2, 2]);
        Tensor::cat(&[Tensor::eye(2, DType::F64).unsqueeze(0), bad], 0)
    };
    let error = |failure| Some(LinalgError { matrix: 1, failure });
    let (singular, b) = (second([[1.0, 2.0], [2.0, 4.0]]), Tensor::from([1.0, 1.0]));
    assert_eq!(solve(&singular, &b).err(), error(Singular));
    assert_eq!(matrix_power(&singular, -1).err(), error(Singular));
    assert_eq!(cholesky(&singular).err(), error(NotPositiveDefinite));
    let swap = second([[0.0, 1.0], [1.0, 0.0]]);
    assert_eq!(solve_triangular(&swap, &b, Triangle::Upper).err(), error(Singular));
    assert_eq!(logdet(&swap).err(), error(NegativeDeterminant));
    assert_eq!(is_positive_semidefinite(&swap, None), Ok(false));
    let (sign, logarithm) = slogdet(&singular.narrow(0, 0, 2)).unwrap();
    assert_close(&Tensor::cat(&[sign, logarithm], 0), &[1.0, 0.0, 0.0, f64::NEG_INFINITY], 0.0);
    for bad in [f64::NAN, f64::INFINITY] {
        let a = second([[1.0, bad], [0.0, 1.0]]);
        let errors = [eigh(&a).err(), svd(&a).err(), qr(&a.narrow(1, 0, 1)).err()];
        let functions = [eigvalsh, svdvals, cholesky, inv, det, |a: &Tensor| low_rank(a, 2)];
        let others = functions.map(|function| function(&a).err());
        assert!(errors.iter().chain(&others).all(|found| *found == error(NotFinite)));
        assert!(!is_symmetric(&a, None));
    }
}

#[test]
fn bad_operands_are_named() {
    let (a, v) = (Tensor::ones(&[2, 3], DType::F32), Tensor::ones(&[3], DType::F32));
    assert_panics(|| eigh(&a), &["eigh", "square", "f32[2, 3]"]);
    assert_panics(|| svd(&v), &["svd", "f32[3]"]);
    assert_panics(|| qr(&a.cast(DType::I64)), &["qr", "i64[2, 3]"]);
    assert_panics(|| lstsq(&a, &v, None), &["lstsq", "f32[2, 3]", "f32[3]"]);
    assert_panics(|| solve(&Tensor::eye(3, DType::F64), &v), &["solve", "f64[3, 3]", "f32[3]"]);
}

#[test]
fn empty_matrices_and_batches_have_empty_factors() {
    for shape in [[0, 3, 3], [2, 0, 0], [2, 0, 3], [2, 3, 0]] {
        let a = Tensor::zeros(&shape, DType::F64).requires_grad();
        let (q, r) = qr(&a).unwrap();
        let (u, _, vt) = svd(&a).unwrap();
        let mut same = vec![q.matmul(&r), u.matmul(&vt), low_rank(&a, 1).unwrap()];
        same.push(pinv(&a, None).unwrap().mt());
        if shape[1] == shape[2] {
            same.extend([eigh(&a).unwrap().1, inv(&a).unwrap(), cholesky(&a).unwrap()]);
            assert_close(&det(&a).unwrap(), &vec![1.0; shape[0]], 0.0);
            same.push(slope(det(&a).unwrap(), &a));
        }
        assert!(same.into_iter().all(|x| x.shape() == shape && slope(x, &a).shape() == shape));
        assert_close(&matrix_rank(&a, None).unwrap(), &vec![0.0; shape[0]], 0.0);
    }
}

#[test]
fn a_determinant_does_not_overflow_on_the_way() {
    let diagonal = |values: &[f64]| with_eigenvalues(values)[0].clone();
    assert_close(&det(&diagonal(&[1e200, 1e200, 1e-200, -1e-200])).unwrap(), &[-1.0], 1e-12);
    let a = diagonal(&[1e-200, 2e-200]);
    assert_close(&(slope(det(&a).unwrap(), &a) * 1e200), &[2.0, 0.0, 0.0, 1.0], 1e-12);
}

#[test]
fn a_singular_matrix_has_every_derivative_of_its_determinant() {
    let a = tracked([[1.0, 2.0], [2.0, 4.0]]);
    assert_close(&slope(det(&a).unwrap(), &a), &[4.0, -2.0, -2.0, 1.0], 1e-14);
    let ranks = [[2.0, 1.0, 0.5], [2.0, 1.0, 0.0], [2.0, 0.0, 0.0], [0.0; 3], [1.0, 1.0, 1e-9]];
    let batch = ranks.map(|values| with_eigenvalues(&values).map(|a| a.unsqueeze(0))).concat();
    check(&Tensor::cat(&batch, 0), |a| det(a).unwrap());
    // det(t I) = t^3, whose third derivative is all that is left at zero.
    let t = Tensor::scalar(0.0).requires_grad();
    let value = det(&(Tensor::eye(3, DType::F64) * &t)).unwrap();
    assert_close(&slope(slope(slope(value, &t), &t), &t), &[6.0], 1e-12);
}

#[test]
fn values_of_mixed_sizes_cost_the_determinant_no_digits() {
    let mut values = [1.0; 8];
    values[0] = 1e5;
    let [a, _] = with_eigenvalues(&values);
    let element = |x: Tensor, i: isize| x.get(0, i).get(0, i);
    let second = slope(element(slope(det(&a).unwrap(), &a), 1), &a);
    let expected = Tensor::from([1.0, 0.0, 1e5, 1e5, 1e5, 1e5, 1e5, 1e5]).diag_embed(0);
    assert_close(&second, &expected.to_vec(), 1e-8);
    assert_close(&element(slope(element(second, 0), &a), 2), &[1.0], 1e-12);
}

#[test]
fn tied_vectors_that_are_multiplied_by_zero_still_count() {
    let [a, _] = with_eigenvalues(&[1.0, 1.0, 2.0]);
    let ((w, v), (u, s, vt)) = (eigh(&a).unwrap(), svd(&a).unwrap());
    for logarithm in [(&v * w.log()).matmul(&v.mt()), (u * s.log()).matmul(&vt)] {
        assert!(is_nan(&slope(logarithm.get(0, 0).narrow(0, 1, 2), &a)));
    }
    let [huge, _] = with_eigenvalues(&[1e12, 1e12 + 1e-3, 2e12]);
    assert!(is_nan(&slope(eigvalsh(&huge).unwrap().get(0, 0), &huge)));
}

#[test]
fn a_loss_that_treats_repeated_values_alike_has_its_gradient() {
    let direction = random(&[4, 4], 4);
    for a in [[1.0, 2.0, 2.0, 2.0], [0.0, 0.0, 3.0, 3.0], [0.0; 4]]
        .iter()
        .flat_map(|x| with_eigenvalues(x))
    {
        let expected = &a * 2.0;
        for values in [eigvalsh(&a), eigh(&a).map(|x| x.0), svdvals(&a)] {
            let loss = values.unwrap().square().sum(..);
            assert_close(
                &jvp(&loss, &[(&a, &direction)]),
                &[(&expected * &direction).sum(..).item()],
                1e-12,
            );
            assert_close(&slope(loss, &a), &expected.to_vec(), 1e-12);
        }
    }
    let a = with_singular_values(5, &[2.0, 2.0, 0.0]);
    assert_close(&slope(svdvals(&a).unwrap().square(), &a), &(&a * 2.0).to_vec(), 1e-12);
}

#[test]
fn a_vector_has_its_gradient_though_other_values_repeat() {
    let functions: [fn(&Tensor) -> Tensor; 2] =
        [|a| eigh(a).unwrap().1.narrow(-1, 3, 1), |a| svd(a).unwrap().0.narrow(-1, 0, 1)];
    let direction = random(&[4, 4], 4);
    for (a, function) in
        with_eigenvalues(&[0.0, 1.0, 1.0, 3.0]).iter().flat_map(|a| functions.map(|f| (a, f)))
    {
        let at = |step: f64| function(&(a + &direction * step)).sum(..).item();
        let expected = [(at(1e-6) - at(-1e-6)) / 2e-6];
        assert_close(&(slope(function(a), a) * &direction).sum(..), &expected, 1e-8);
        assert_close(&jvp(&function(a), &[(a, &direction)]).sum(..), &expected, 1e-8);
    }
}

#[test]
fn what_repeated_values_leave_undecided_is_nan() {
    let weights = random(&[3, 3], 4);
    for a in with_eigenvalues(&[1.0, 1.0, 2.0]) {
        let (values, v) = eigh(&a).unwrap();
        assert!(is_nan(&slope(values.narrow(0, 0, 1), &a)));
        assert!(is_nan(&slope(&v * &weights, &a)));
        // The vectors of the repeated value get a gradient of exactly zero here.
        assert!(is_nan(&slope((&v * (&values).log()).matmul(&v.mt()) * &weights, &a)));
        assert!(is_nan(&slope(slope((values - 1.0).square(), &a) * &weights, &a)));
        assert!(is_nan(&slope(svd(&a).unwrap().0 * &weights, &a)));
        assert!(is_nan(&slope(low_rank(&a, 2).unwrap(), &a)));
    }
    let a = with_singular_values(4, &[2.0, 0.0]);
    assert!(is_nan(&slope(svdvals(&a).unwrap(), &a)));
}

#[test]
fn an_approximation_has_every_derivative_with_repeats_on_either_side() {
    for values in [[3.0, 3.0, 1.0, 1.0], [3.0, 2.0, 0.0, 0.0]] {
        let [diagonal, _] = with_eigenvalues(&values);
        for a in [diagonal, with_singular_values(5, &values), with_singular_values(5, &values).mt()]
        {
            check(&a, |a| low_rank(a, 2).unwrap());
        }
    }
}

#[test]
fn signs_do_not_flip_at_vectors_whose_elements_tie() {
    check(&Tensor::from([[2.0, 1.0], [1.0, 2.0]]), |a| eigh(a).unwrap().1);
}

#[test]
fn tolerances_follow_the_dtype() {
    let a = Tensor::from([[1.0, 1e-9], [0.0, -1e-9]]);
    for (dtype, tolerance, is_seen) in
        [(DType::F64, None, true), (DType::F32, None, false), (DType::F64, Some(1e-6), false)]
    {
        let a = a.cast(dtype);
        assert_eq!(matrix_rank(&a, tolerance).unwrap().item(), if is_seen { 2.0 } else { 1.0 });
        assert_eq!(is_symmetric(&a, tolerance), !is_seen);
        assert_eq!(is_positive_semidefinite(&a.tril(0), tolerance), Ok(!is_seen));
    }
    assert!(!is_symmetric(&a.narrow(0, 0, 1), None));
}

#[test]
fn powers_and_norms_of_order_0_have_gradients_of_0() {
    let a = Tensor::from([[f64::NAN, 0.0], [-3.0, f64::INFINITY]]).requires_grad();
    let power = matrix_power(&a, 0).unwrap();
    for (y, expected) in [(power.sum(..), 2.0), (a.vector_norm(0.0, ..), 3.0)] {
        assert_eq!(y.item(), expected);
        assert_eq!(y.backward().get(&a).unwrap().to_vec::<f64>(), [0.0; 4]);
    }
}
