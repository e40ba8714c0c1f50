//! A user's SpMM in a shared library.
#![allow(unsafe_code, reason = "loads and calls foreign code")]

use std::error::Error as _;
use std::ffi::c_void;
use std::path::Path;
use std::ptr::null_mut;

use backedge_kernels::{Element, bf16, f16};
use libloading::Library;

use crate::custom::Kernel;
use crate::error::ensure;
use crate::{CustomSpmm, Error, Result, SparseOperand};

/// [`SparseOperand`], as C sees it.
#[repr(C)]
struct Operand<T> {
    rows: usize,
    columns: usize,
    width: usize,
    threads: usize,
    offsets: *const i64,
    indices: *const u32,
    values: *const T,
}

impl<T> From<SparseOperand<'_, T>> for Operand<T> {
    fn from(a: SparseOperand<T>) -> Self {
        let SparseOperand { rows, columns, width, threads, .. } = a;
        let (offsets, indices, values) =
            (a.offsets.as_ptr(), a.indices.as_ptr(), a.values.as_ptr());
        Self { rows, columns, width, threads, offsets, indices, values }
    }
}

type Multiply<T> = unsafe extern "C" fn(&Operand<T>, *const T, *mut T, *mut c_void);
type MakePlan<T> = unsafe extern "C" fn(&Operand<T>) -> *mut c_void;
type FreePlan = unsafe extern "C" fn(*mut c_void);

/// What the library's `spmm_plan_T` returned, or null.
struct Plan(*mut c_void, Option<FreePlan>);

impl Drop for Plan {
    fn drop(&mut self) {
        if let Some(free) = self.1.filter(|_| !self.0.is_null()) {
            // SAFETY: the promise of `load`. The library made this plan, which is freed only here.
            unsafe { free(self.0) }
        }
    }
}

impl CustomSpmm {
    /// From a shared library, under the name of its path. For one or more of `f32`, `f64`, `f16`
    /// and `bf16` as `T`, it exports the first of these functions, and perhaps the others:
    ///
    /// ```c
    /// void spmm_T(const struct sparse *a, const T *x, T *out, void *plan);
    /// void *spmm_plan_T(const struct sparse *a);
    /// void spmm_free_T(void *plan);
    /// ```
    ///
    /// The struct has the fields of [`SparseOperand`] in order, as `size_t`s and pointers.
    ///
    /// # Safety
    /// This runs the library's code. Its functions must have these signatures, stay within their
    /// operands, and write only to `out` and to memory of their own.
    pub unsafe fn load(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let refusal = |cause: String| Error::Library(format!("cannot load {name}: {cause}"));
        // A bare file name would be looked up among the system's libraries.
        let file = path.canonicalize().map_err(|error| refusal(error.to_string()))?;
        ensure!(file.is_file(), Library, "cannot load {name}: it is not a regular file");
        // SAFETY: the caller's promise.
        let library = unsafe { Library::new(file.as_os_str()) }
            .map_err(|error| refusal(error.source().unwrap_or(&error).to_string()))?;
        // It is never unloaded, as OpenMP's threads outlive the calls that start them.
        let library = Box::leak(Box::new(library));
        let finders = [find::<f32>, find::<f64>, find::<f16>, find::<bf16>];
        // SAFETY: the caller's promise.
        let kernels = Vec::from_iter(finders.iter().filter_map(|find| unsafe { find(library) }));
        ensure!(
            !kernels.is_empty(),
            Library,
            "{name} exports none of spmm_f32, spmm_f64, spmm_f16 and spmm_bf16 with C linkage"
        );
        Ok(Self { name, kernels })
    }
}

/// # Safety
/// As for [`CustomSpmm::load`].
unsafe fn find<T: Element>(library: &'static Library) -> Option<Box<dyn Kernel>> {
    let name = |stem: &str| format!("{stem}_{}", T::DTYPE);
    // SAFETY: the caller vouches for the signatures, and the library stays loaded.
    let (multiply, make, free) = unsafe {
        (
            *library.get::<Multiply<T>>(&name("spmm")).ok()?,
            library.get::<MakePlan<T>>(&name("spmm_plan")).ok().map(|symbol| *symbol),
            library.get::<FreePlan>(&name("spmm_free")).ok().map(|symbol| *symbol),
        )
    };
    let plan = move |a: SparseOperand<T>| {
        // SAFETY: the caller's promise. The operand's arrays outlive the plan.
        Plan(make.map_or(null_mut(), |make| unsafe { make(&a.into()) }), free)
    };
    let multiply = move |a: SparseOperand<T>, x: &[T], out: &mut [T], plan: &mut Plan| {
        // SAFETY: the caller's promise. The slices have the sizes that `a` states.
        unsafe { multiply(&a.into(), x.as_ptr(), out.as_mut_ptr(), plan.0) }
    };
    CustomSpmm::with_plan("", plan, multiply).kernels.pop()
}
