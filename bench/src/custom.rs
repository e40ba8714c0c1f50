//! A user's own SpMM.

use backedge_kernels::sparse::Csr;
use backedge_kernels::{Array, DType, Element};

/// The sparse side of `out = a x`, in compressed rows. `x` is `columns` by `width` and `out` is
/// `rows` by `width`, both row-major.
#[derive(Clone, Copy, Debug)]
pub struct SparseOperand<'a, T> {
    /// Of the matrix and of `out`.
    pub rows: usize,
    /// Of the matrix, and so the rows of `x`.
    pub columns: usize,
    /// The columns of `x` and `out`.
    pub width: usize,
    /// How many to use: the size of the rayon pool that the kernel is called in.
    pub threads: usize,
    /// Row `i` has the entries `offsets[i]..offsets[i + 1]`, which may be none.
    pub offsets: &'a [i64],
    /// Each entry's column. One may repeat within a row.
    pub indices: &'a [u32],
    /// Each entry's value.
    pub values: &'a [T],
}

/// The operands of one product, of any dtype.
#[derive(Clone, Copy)]
pub(crate) struct Product<'a> {
    pub csr: &'a Csr,
    pub values: &'a Array,
    pub x: &'a Array,
}

/// Writes the product to the start of an array.
pub(crate) type Multiply<'a> = Box<dyn FnMut(&mut Array) + 'a>;

/// A kernel for one dtype, whose types are hidden.
pub(crate) trait Kernel: Send + Sync {
    fn dtype(&self) -> DType;
    fn prepare<'a>(&'a self, product: Product<'a>) -> Multiply<'a>;
}

/// An SpMM of your own, for [`Bench::add_spmm`](crate::Bench::add_spmm).
///
/// It must write every element of `out`, whatever that held, and sum f16 and bf16 in f32.
pub struct CustomSpmm {
    pub(crate) name: String,
    pub(crate) kernels: Vec<Box<dyn Kernel>>,
}

impl CustomSpmm {
    /// From a function of `a`, `x` and `out`. It is timed when `T` is among the dtypes.
    pub fn new<T: Element>(
        name: &str,
        multiply: impl Fn(SparseOperand<T>, &[T], &mut [T]) + Send + Sync + 'static,
    ) -> Self {
        Self::with_plan(name, |_| (), move |a, x, out, ()| multiply(a, x, out))
    }

    /// For a kernel that inspects or converts the matrix first. The time of `plan` is its set-up
    /// cost, and `multiply` gets the result.
    pub fn with_plan<T: Element, Plan: 'static>(
        name: &str,
        plan: impl Fn(SparseOperand<T>) -> Plan + Send + Sync + 'static,
        multiply: impl Fn(SparseOperand<T>, &[T], &mut [T], &mut Plan) + Send + Sync + 'static,
    ) -> Self {
        let kernel = Typed { plan: Box::new(plan), multiply: Box::new(multiply) };
        Self { name: name.to_owned(), kernels: vec![Box::new(kernel)] }
    }

    pub(crate) fn kernel(&self, dtype: DType) -> Option<&dyn Kernel> {
        self.kernels.iter().map(Box::as_ref).find(|kernel| kernel.dtype() == dtype)
    }
}

type PlanFn<T, Plan> = dyn Fn(SparseOperand<T>) -> Plan + Send + Sync;
type MultiplyFn<T, Plan> = dyn Fn(SparseOperand<T>, &[T], &mut [T], &mut Plan) + Send + Sync;

struct Typed<T, Plan> {
    plan: Box<PlanFn<T, Plan>>,
    multiply: Box<MultiplyFn<T, Plan>>,
}

impl<T: Element, Plan> Kernel for Typed<T, Plan> {
    fn dtype(&self) -> DType {
        T::DTYPE
    }

    fn prepare<'a>(&'a self, Product { csr, values, x }: Product<'a>) -> Multiply<'a> {
        let ([rows, columns], width) = (csr.shape(), x.shape()[1]);
        let a = SparseOperand {
            rows,
            columns,
            width,
            threads: rayon::current_num_threads(),
            offsets: csr.offsets(),
            indices: csr.indices(),
            values: values.as_slice(),
        };
        let (mut plan, x) = ((self.plan)(a), x.as_slice());
        Box::new(move |out| {
            (self.multiply)(a, x, &mut out.as_mut_slice()[..rows * width], &mut plan)
        })
    }
}
