use backedge_kernels::{Array, DType, bf16, f16};

use crate::support::*;

const DTYPES: [DType; 9] = {
    use DType::*;
    [Bool, U8, I32, U32, I64, F16, BF16, F32, F64]
};

#[test]
fn every_pair_of_dtypes_keeps_small_whole_numbers() {
    on_every_set(|| {
        let counts = Array::from_fn(&[35, 31], |i| (i % 101) as f64);
        for (from, to) in DTYPES.into_iter().flat_map(|from| DTYPES.map(|to| (from, to))) {
            let most = if from == DType::Bool || to == DType::Bool { 1.0 } else { 100.0 };
            for layout in LAYOUTS {
                let expected: Vec<f64> =
                    values(&layout.of(&counts)).iter().map(|count| count.min(most)).collect();
                let cast = layout.of(&counts.cast(from)).cast(to);
                assert_eq!((cast.dtype(), cast.shape()), (to, counts.shape()));
                assert_eq!(values(&cast), expected, "{from} to {to}, {layout:?}");
            }
        }
    });
}

#[test]
fn extremes_convert_as_the_language_does() {
    macro_rules! check {
        ($($samples:expr),*) => {$({
            let (samples, x) = ($samples, vector(&$samples));
            check!(@to samples, x, U8 u8, I32 i32, U32 u32, I64 i64, F32 f32, F64 f64);
            assert_eq!(x.cast(DType::Bool).to_vec::<bool>(), samples.map(|x| x as f64 != 0.0));
        })*};
        (@to $samples:ident, $x:ident, $($Name:ident $Type:ty),*) => {$(
            let (got, want) = ($x.cast(DType::$Name).to_vec::<$Type>(), $samples.map(|x| x as $Type));
            assert_eq!(format!("{got:?}"), format!("{want:?}"));
        )*};
    }
    on_every_set(|| {
        check!(
            [0u8, 128, 255],
            [i32::MIN, -1, 256, (1 << 24) + 1, i32::MAX],
            [0, 256, 1 << 31, u32::MAX],
            [i64::MIN, -1, 1 << 32, (1 << 53) + 1, (1 << 60) + (1 << 36) + 1, i64::MAX],
            [-0.0, -1.9, 255.9, 3e9, 1e-45, f32::MAX, f32::NEG_INFINITY, f32::NAN],
            [-0.0, 0.1, -300.5, 1e19, 1e300, 5e-324, f64::INFINITY, f64::NAN]
        );
    });
}

/// Tries each pair of neighbouring halves at their midpoint and one step to either side of it.
#[test]
fn halves_round_once_to_the_nearest_even() {
    on_every_set(|| {
        let all_f16: Vec<f64> = (0..0x7C00).map(|bits| f16::from_bits(bits).to_f64()).collect();
        let all_bf16: Vec<f64> = (0..0x7F80).map(|bits| bf16::from_bits(bits).to_f64()).collect();
        for (dtype, all) in [(DType::F16, all_f16), (DType::BF16, all_bf16)] {
            for (from, sign) in
                [(DType::F32, 1.0), (DType::F32, -1.0), (DType::F64, 1.0), (DType::F64, -1.0)]
            {
                let (mut inputs, mut expected) = (vec![], vec![]);
                for (i, pair) in all.windows(2).enumerate() {
                    let tie = pair[0].midpoint(pair[1]);
                    let [below, above] = match from {
                        DType::F32 => {
                            [(tie as f32).next_down(), (tie as f32).next_up()].map(f64::from)
                        }
                        _ => [tie.next_down(), tie.next_up()],
                    };
                    inputs.extend([pair[0], below, tie, above].map(|x| sign * x));
                    expected.extend([pair[0], pair[0], pair[i % 2], pair[1]].map(|x| sign * x));
                }
                let rounded = vector(&inputs).cast(from).cast(dtype).cast(DType::F64);
                assert_exact(&rounded, &expected, &format!("{from} to {dtype}"));
            }
            let extremes = vector(&[1e300, f64::NEG_INFINITY, 1e-300, f64::NAN]).cast(dtype);
            let expected = [f64::INFINITY, f64::NEG_INFINITY, 0.0, f64::NAN];
            assert_exact(&extremes.cast(DType::F64), &expected, "extremes");
        }
    });
}

#[test]
fn floats_become_long_integers_alike_with_or_without_a_huge_neighbour() {
    on_every_set(|| {
        for last in [7.9, -3e12, f32::NAN, f32::INFINITY] {
            let values = [-1.5f32, 1.9e9, last];
            let found = Array::from_slice(&values, &[3]).cast(DType::I64).to_vec::<i64>();
            assert_eq!(found, values.map(|x| x as i64));
        }
    });
}
