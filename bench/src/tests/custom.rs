use std::path::{Path, PathBuf};
use std::process::Command;

use backedge_kernels::{DType, bf16};

use super::*;

/// Sums the entries that `keep` passes, by their place in the row.
fn multiply(a: SparseOperand<f32>, x: &[f32], out: &mut [f32], keep: fn(usize) -> bool) {
    for (row, sums) in out.chunks_mut(a.width).enumerate() {
        let entries = (a.offsets[row] as usize..a.offsets[row + 1] as usize).enumerate();
        for (column, sum) in sums.iter_mut().enumerate() {
            let term = |(_, entry): (_, usize)| {
                a.values[entry] * x[a.indices[entry] as usize * a.width + column]
            };
            *sum = entries.clone().filter(|&(place, _)| keep(place)).map(term).sum();
        }
    }
}

fn time(custom: CustomSpmm, dtypes: &[DType]) -> Result<Run> {
    let mut bench = Bench::new(Settings { dtypes: dtypes.to_vec(), ..quick() })?;
    bench.add_spmm(custom)?;
    bench.time(&Case::Sparse { kernel: SparseKernel::Spmm, matrix: &small(), width: 5 })?;
    Ok(bench.finish())
}

#[test]
fn a_right_closure_is_timed_beside_ours_in_its_own_dtype() {
    let widened = |halves: &[bf16]| Vec::from_iter(halves.iter().map(|half| half.to_f32()));
    let custom = CustomSpmm::with_plan::<bf16, _>(
        "mine",
        move |a| widened(a.values),
        move |a, x, out, values| {
            let SparseOperand { rows, columns, width, threads, offsets, indices, .. } = a;
            assert_eq!((threads, rayon::current_num_threads()), (2, 2));
            let a = SparseOperand { rows, columns, width, threads, offsets, indices, values };
            let mut sums = vec![0.0; out.len()];
            multiply(a, &widened(x), &mut sums, |_| true);
            out.iter_mut().zip(sums).for_each(|(out, sum)| *out = bf16::from_f32(sum));
        },
    );
    let run = time(custom, &[DType::F32, DType::BF16]).unwrap();
    let [_, ours, mine] = &run.records[..] else { panic!("{run}") };
    assert_eq!((&*mine.implementation, &*mine.dtype, ours.speedup), ("mine", "bf16", None));
    assert_eq!(mine.speedup, Some(ours.median_seconds / mine.median_seconds));
}

#[test]
fn wrong_closures_are_not_timed() {
    type Kernel = fn(SparseOperand<f32>, &[f32], &mut [f32]);
    let faults: [(Kernel, &str); 4] = [
        (|_, _, _| (), "row 0, which has 0 entries, has NaN"),
        (|a, x, out| multiply(a, x, out, |place| place != 10_000), "has 10001 entries"),
        (
            |a, x, out| {
                multiply(a, x, out, |_| true);
                out.iter_mut().for_each(|sum| *sum = bf16::from_f32(*sum).to_f32());
            },
            "in f32: row 2",
        ),
        (
            |a, x, out| multiply(a, x, out, if a.rows == 3 { |_| false } else { |_| true }),
            "on small",
        ),
    ];
    for (kernel, words) in faults {
        assert_refused(time(CustomSpmm::new("mine", kernel), &[DType::F32]), words);
    }
    let tiring = |a: SparseOperand<f32>, x: &[f32], out: &mut [f32], calls: &mut usize| {
        *calls += 1;
        if *calls < 4 {
            multiply(a, x, out, |_| true);
        }
    };
    let stale = CustomSpmm::with_plan("mine", |_| 0, tiring);
    assert_refused(time(stale, &[DType::F32]), "on a later call, row 0");
    assert_refused(time(CustomSpmm::new("mine", faults[0].0), &[DType::F64]), "only for f32");
    assert_refused(time(CustomSpmm::new("backedge", faults[0].0), &[DType::F32]), "two kernels");
}

fn compile(folder: &Path, name: &str, source: &str) -> PathBuf {
    let [code, library] = ["c", "so"].map(|last| folder.join(name).with_extension(last));
    std::fs::write(&code, source).unwrap();
    let mut command = Command::new("cc");
    command.args(["-shared", "-fPIC", "-o"]).args([&library, &code]);
    assert!(command.status().unwrap().success(), "{name}");
    library
}

#[test]
#[allow(unsafe_code, reason = "loads libraries")]
fn the_library_in_the_manual_is_verified_and_timed() {
    let manual = std::fs::read_to_string("../docs/kernels.md").unwrap();
    let example = manual.split_once("```c\n").unwrap().1.split_once("```").unwrap().0;
    let folder = tempfile::tempdir().unwrap();
    // SAFETY: the functions below have the right signatures. The one that overruns `out` stays
    // inside the harness's guard.
    let load = |path: &Path| unsafe { CustomSpmm::load(path) };
    let build = |name, source: &str| load(&compile(folder.path(), name, source));

    let run = time(build("example", example).unwrap(), &[DType::F32]).unwrap();
    assert!(run.records[1].implementation.ends_with("example.so"));

    let wrapped = |rest: &str| {
        let signature =
            "void spmm_f32(const struct sparse *a, const float *x, float *out, void *plan)";
        format!("{}{signature}{rest}", example.replace("spmm_f32", "inner"))
    };
    // It works only if it gets its plan, and the one before has been freed.
    let planned = wrapped(
        "{ if (plan && *(int *)plan == 1) inner(a, x, out, 0); }
        static int live;
        void *spmm_plan_f32(const struct sparse *a) { live++; return &live; }
        void spmm_free_f32(void *plan) { --*(int *)plan; }",
    );
    assert_eq!(time(build("planned", &planned).unwrap(), &[DType::F32]).unwrap().records.len(), 2);
    let overrun = wrapped("{ inner(a, x, out, 0); out[a->rows * a->width] = 0; }");
    assert_refused(time(build("overrun", &overrun).unwrap(), &[DType::F32]), "past the end");

    assert_refused(build("other", "int other;"), "exports none of spmm_f32");
    assert_refused(load(&folder.path().join("other.c")), "cannot load");
    assert_refused(load(&folder.path().join("absent.so")), "cannot load");
}
