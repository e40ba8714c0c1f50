//! Operand checks that several kernels share. Each panics at the line of the kernel's caller.

use std::borrow::Cow;

use crate::{Array, DType, Device};

/// Where a kernel runs: all its operands are there, but for constants on the CPU.
#[inline]
#[track_caller]
pub(crate) fn device<'a>(
    kernel: &str,
    operands: impl IntoIterator<Item = &'a Array, IntoIter: Clone>,
) -> Device {
    let operands = operands.into_iter();
    let Some(first) = operands.clone().find(|x| x.device() != Device::Cpu) else {
        return Device::Cpu;
    };
    for x in operands {
        let goes_anywhere = x.device() == Device::Cpu && (x.is_empty() || x.is_constant());
        assert!(
            x.device() == first.device() || goes_anywhere,
            "{kernel}: {first:?} and {}{:?} on {} are on different devices; move one with `to`",
            x.dtype(),
            x.shape(),
            x.device()
        );
    }
    first.device()
}

/// As [`device`], with `indices` that may be on the CPU.
#[inline]
#[track_caller]
pub(crate) fn indexed_device<'a>(
    kernel: &str,
    operands: impl IntoIterator<Item = &'a Array, IntoIter: Clone>,
    indices: &'a Array,
) -> Device {
    device(kernel, operands.into_iter().chain((indices.device() != Device::Cpu).then_some(indices)))
}

#[inline]
#[track_caller]
pub(crate) fn float(kernel: &str, x: &Array) {
    assert!(x.dtype().is_float(), "{kernel}: needs floating-point values, not {x:?}");
}

#[inline]
#[track_caller]
pub(crate) fn same_dtype(kernel: &str, a: &Array, b: &Array) {
    assert!(a.dtype() == b.dtype(), "{kernel}: the dtypes of {a:?} and {b:?} differ; cast one");
}

/// The floating-point dtype that all the operands must have.
#[inline]
#[track_caller]
pub(crate) fn floats(kernel: impl Fn() -> &'static str, operands: &[Cow<Array>]) -> DType {
    let dtype = operands[0].dtype();
    if !(dtype.is_float() && operands.iter().all(|x| x.dtype() == dtype)) {
        for other in operands {
            same_dtype(kernel(), &operands[0], other);
        }
        float(kernel(), &operands[0]);
    }
    dtype
}

/// `x` must have `shape` and the dtype of `like`.
#[track_caller]
pub(crate) fn operand(kernel: &str, role: &str, x: &Array, shape: &[usize], like: &Array) {
    assert!(x.shape() == shape, "{kernel}: the {role} must be {shape:?} for {like:?}, not {x:?}");
    same_dtype(kernel, like, x);
}

/// The shape of a floating-point matrix.
#[track_caller]
pub(crate) fn matrix(kernel: &str, x: &Array) -> [usize; 2] {
    float(kernel, x);
    match *x.shape() {
        [rows, columns] => [rows, columns],
        _ => panic!("{kernel}: needs a matrix, not {x:?}"),
    }
}

/// An addend must broadcast to the `shape` of the product of `like`.
#[track_caller]
pub(crate) fn addend(kernel: &str, addend: Option<&Array>, shape: &[usize], like: &Array) {
    let Some(addend) = addend else { return };
    same_dtype(kernel, like, addend);
    let fits = crate::broadcasts_to(addend.shape(), shape);
    assert!(fits, "{kernel}: cannot add {addend:?} to a result of shape {shape:?}");
}
