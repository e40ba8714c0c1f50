use backedge_kernels::{DType, InstructionSet, peak_arithmetic};

use super::*;

#[test]
fn every_kernel_is_credited_with_the_work_in_the_manual() {
    let (matrix, mut bench) = (small(), Bench::new(quick()).unwrap());
    let sparse = |kernel| Case::Sparse { kernel, matrix: &matrix, width: 10 };
    let pointwise = |name: &str| Case::Pointwise { op: name.parse().unwrap(), len: 7 };
    let structure = 8 * 4 + 4 * 4;
    let expected = [
        (Case::Gemm { shape: [2, 3, 5], transposed: [true, false] }, "gemm-tn", 60, 4 * 31),
        (Case::Gemm { shape: [2, 3, 5], transposed: [false, true] }, "gemm-nt", 60, 4 * 31),
        (pointwise("log"), "log", 7, 4 * 14),
        (pointwise("MUL"), "mul", 7, 4 * 21),
        (sparse(SparseKernel::Spmm), "spmm", 80, structure + 4 * (30 + 30 + 4)),
        (sparse(SparseKernel::SpmmSum), "spmm-sum", 40, structure + 4 * (30 + 30)),
        (sparse(SparseKernel::SpmmMax), "spmm-max", 40, structure + 4 * (30 + 30)),
        (sparse(SparseKernel::Sddmm { heads: 2 }), "sddmm", 80, structure + 4 * (30 + 20 + 8)),
        (
            sparse(SparseKernel::Attention { heads: 2 }),
            "attention",
            80,
            structure + 4 * (36 + 4 + 42),
        ),
        (
            sparse(SparseKernel::AttentionBackward { heads: 2 }),
            "attention-backward",
            160,
            structure + 4 * (36 + 32 + 48 + 6),
        ),
    ];
    expected.iter().for_each(|(case, ..)| bench.time(case).unwrap());
    let run = bench.finish();
    let found = run.records.iter().map(|record| (&*record.kernel, record.flops, record.bytes));
    assert_eq!(Vec::from_iter(found), expected.map(|(_, name, flops, bytes)| (name, flops, bytes)));
    assert_eq!(run.records[4].gather_bytes, Some(structure + 4 * (40 + 30 + 4)));
    assert_eq!((run.peaks.len(), run.bandwidths.len()), (1, 1));
}

#[test]
fn each_combination_has_a_record_and_its_own_ceilings() {
    let settings = Settings {
        dtypes: vec![DType::BF16, DType::F64],
        threads: vec![1, 3],
        instruction_sets: vec![InstructionSet::Baseline],
        caches: vec![Cache::Warm, Cache::Cold],
        ..quick()
    };
    let mut bench = Bench::new(settings).unwrap();
    bench.time(&Case::Gemm { shape: [8; 3], transposed: [false; 2] }).unwrap();
    let run = bench.finish();
    assert_eq!((run.records.len(), run.peaks.len(), run.bandwidths.len()), (8, 4, 2));
    for record in &run.records {
        let is_its_own =
            |peak: &&Peak| (&peak.dtype, peak.threads) == (&record.dtype, record.threads);
        assert_eq!(run.peaks.iter().find(is_its_own).unwrap().gflops, record.peak_gflops);
        assert_eq!((record.samples, &*record.instruction_set), (5, "baseline"));
        assert!([record.min_seconds, record.median_seconds, record.max_seconds].is_sorted());
    }
    assert_eq!(Run::from_json(&run.to_json()).unwrap(), run);
}

#[test]
fn the_peak_probe_counts_every_lane() {
    for set in InstructionSet::available() {
        let [single, double] =
            [DType::F32, DType::F64].map(|dtype| set.limit(|| peak_arithmetic(dtype, 10)));
        assert!(single == 2 * double && double >= 10 * 12 * 2, "{set:?}: {single}, {double}");
    }
}

#[test]
fn senseless_settings_and_cases_are_refused() {
    for (settings, words) in [
        (Settings { dtypes: vec![DType::I32], ..quick() }, "no floating-point"),
        (Settings { threads: vec![0], ..quick() }, "1 to 1024"),
        (Settings { threads: vec![2, 2], ..quick() }, "each once"),
        (Settings { caches: vec![], ..quick() }, "one or more"),
        (Settings { seconds: f64::NAN, ..quick() }, "3600 seconds"),
        (Settings { flush_bytes: 0, ..quick() }, "at least 1 MB"),
        (Settings { flush_bytes: usize::MAX, ..quick() }, "more than this machine has"),
    ] {
        assert_refused(Bench::new(settings), words);
    }
    let (matrix, mut bench) = (small(), Bench::new(quick()).unwrap());
    let gemm = |shape| Case::Gemm { shape, transposed: [false; 2] };
    let sddmm = |heads, width| Case::Sparse {
        kernel: SparseKernel::Sddmm { heads },
        matrix: &matrix,
        width,
    };
    for (case, words) in [
        (gemm([4, 0, 4]), "nothing to compute"),
        (gemm([usize::MAX; 3]), "memory limit of 4.00 GB"),
        (sddmm(1, 0), "nothing to compute"),
        (sddmm(0, 8), "into 0 heads"),
        (sddmm(3, 8), "into 3 heads"),
    ] {
        assert_refused(bench.time(&case), words);
    }
    assert_refused("expp".parse::<PointwiseOp>(), "exp, ");
}
