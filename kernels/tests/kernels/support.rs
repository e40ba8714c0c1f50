//! Operands in every layout, sample graphs, and comparisons.

use std::ops::Range;

use backedge_kernels::sparse::Csr;
use backedge_kernels::{Array, DType, InstructionSet, Mask, scale_by_mask};
use proptest::test_runner::{Config, RngSeed};

/// A row with more entries than this is split.
pub const HUB: usize = 4096;

/// Either side of every vector width.
pub const WIDTHS: [usize; 15] = [0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33];

pub fn repeatable(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Runs `check` on each instruction set that this CPU has.
pub fn on_every_set(mut check: impl FnMut()) {
    InstructionSet::available().into_iter().for_each(|set| set.limit(&mut check));
}

/// Runs `check` on each instruction set, in f32 and f64.
pub fn on_every_target(mut check: impl FnMut(DType)) {
    on_every_set(|| [DType::F32, DType::F64].into_iter().for_each(&mut check));
}

/// Test inputs, from a generator that is not the one under test.
pub struct Source(pub u64);

impl Source {
    /// A number in `[0, 1)`.
    pub fn unit(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.unit() * bound as f64) as usize
    }

    pub fn layout(&mut self) -> Layout {
        LAYOUTS[self.below(LAYOUTS.len())]
    }

    pub fn reals(&mut self, shape: &[usize], range: Range<f64>, dtype: DType) -> Array {
        Array::from_fn(shape, |_| range.start + self.unit() * (range.end - range.start)).cast(dtype)
    }

    /// Quarters in `[-2, 2]`. Sums of their products are exact in any order, and ties are common.
    pub fn quarters(&mut self, shape: &[usize], dtype: DType) -> Array {
        Array::from_fn(shape, |_| self.below(17) as f64 / 4.0 - 2.0).cast(dtype)
    }

    /// [`Self::quarters`] in a random layout.
    pub fn operand(&mut self, shape: &[usize], dtype: DType) -> Array {
        self.layout().of(&self.quarters(shape, dtype))
    }

    /// No addend, then one of each shape that broadcasts, then whole matrices in each layout.
    pub fn addends(&mut self, [rows, columns]: [usize; 2], dtype: DType) -> Vec<Option<Array>> {
        let partial: [&[usize]; 4] = [&[], &[columns], &[1, columns], &[rows, 1]];
        let mut addends = vec![None];
        addends.extend(partial.map(|shape| Some(self.operand(shape, dtype))));
        addends.extend(LAYOUTS.map(|to| Some(to.of(&self.quarters(&[rows, columns], dtype)))));
        addends
    }

    /// One of [`Self::addends`].
    pub fn addend(&mut self, [rows, columns]: [usize; 2], dtype: DType) -> Option<Array> {
        let shapes: [&[usize]; 4] = [&[], &[columns], &[rows, 1], &[rows, columns]];
        shapes.get(self.below(5)).map(|shape| self.operand(shape, dtype))
    }

    /// Rows of the given lengths, unsorted and with repeated columns.
    pub fn csr(&mut self, lengths: &[usize], columns: usize) -> Csr {
        let mut offsets = vec![0];
        lengths.iter().for_each(|&len| offsets.push(offsets[offsets.len() - 1] + len as i64));
        let indices = Array::from_fn(&[lengths.iter().sum()], |_| self.below(columns) as u32);
        Csr::new(vector(&offsets), indices, columns).unwrap()
    }

    /// Rectangular, with empty rows first, last and between.
    pub fn small_graph(&mut self) -> Csr {
        self.csr(&[0, 1, 2, 3, 0, 0, 4, 5, 7, 8, 9, 15, 16, 17, 33, 0], 11)
    }

    /// Graphs without rows, columns or entries; of many tasks; and with hubs in every position.
    pub fn awkward_graphs(&mut self) -> Vec<Csr> {
        let many: Vec<usize> = (0..1500).map(|_| self.below(9)).collect();
        let hubs = self.csr(&[HUB + 1, 0, HUB, HUB - 1, 2, 2 * HUB, 2 * HUB + 1], 50);
        let empty =
            [self.csr(&[], 0), self.csr(&[], 3), self.csr(&[0; 3], 0), self.csr(&[0; 9], 4)];
        empty.into_iter().chain([self.csr(&many, 900), hubs.transposed(), hubs]).collect()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Layout {
    Contiguous,
    /// Contiguous, but not at the start of its storage.
    Offset,
    Transposed,
    /// With a gap after each row.
    Padded,
    /// With a gap after each element.
    Strided,
    BroadcastFirst,
    BroadcastLast,
}

pub const LAYOUTS: [Layout; 7] = {
    use Layout::*;
    [Contiguous, Offset, Transposed, Padded, Strided, BroadcastFirst, BroadcastLast]
};

impl Layout {
    /// `x` in this layout. Gaps hold NaN, so that reading one shows. A broadcast repeats one slice.
    pub fn of(self, x: &Array) -> Array {
        let (shape, rank) = (x.shape(), x.shape().len());
        if rank == 0 || x.is_empty() {
            return x.clone();
        }
        let with_gaps = |run: usize| {
            let values = values(x);
            let stored = Array::from_fn(&[x.len() / run, run + 1], |i| match i % (run + 1) {
                0 => f64::NAN,
                at => values[i / (run + 1) * run + at - 1],
            });
            stored.cast(x.dtype()).narrow(1, 1, run).reshape(shape)
        };
        let reversed: Vec<usize> = (0..rank).rev().collect();
        match self {
            Self::Contiguous => x.clone(),
            Self::Offset => with_gaps(x.len()),
            Self::Transposed => x.permute(&reversed).contiguous().permute(&reversed),
            Self::Padded => with_gaps(shape[rank - 1]),
            Self::Strided => with_gaps(1),
            Self::BroadcastFirst => x.narrow(0, 0, 1).expand(shape),
            Self::BroadcastLast => x.narrow(rank - 1, 0, 1).expand(shape),
        }
    }
}

pub fn vector<T: backedge_kernels::Element>(values: &[T]) -> Array {
    Array::from_slice(values, &[values.len()])
}

pub fn array(values: &[f64], shape: &[usize], dtype: DType) -> Array {
    Array::from_slice(values, shape).cast(dtype)
}

pub fn values(x: &Array) -> Vec<f64> {
    x.cast(DType::F64).to_vec()
}

/// What a product of `shape` starts from.
pub fn start_values(addend: &Option<Array>, shape: &[usize]) -> Vec<f64> {
    addend.as_ref().map_or(vec![0.0; shape.iter().product()], |x| values(&x.expand(shape)))
}

pub fn bits(mask: &Mask) -> Vec<bool> {
    let ones = Array::full(&[mask.len()], 1.0, DType::F32);
    scale_by_mask(ones, mask, 1.0, 0.0).cast(DType::Bool).to_vec()
}

/// The row and column of each entry.
pub fn entries(csr: &Csr) -> Vec<(usize, usize)> {
    let rows = csr.spans().enumerate().flat_map(|(row, span)| span.map(move |_| row));
    rows.zip(csr.indices().iter().map(|&column| column as usize)).collect()
}

pub fn address(x: &Array) -> *const u8 {
    x.as_bytes().as_ptr()
}

/// Leaves NaN in the blocks that the next arrays of `bytes` get.
pub fn dirty_allocator(bytes: usize) {
    drop([(); 4].map(|()| Array::from_fn(&[bytes], |_| u8::MAX)));
}

pub fn epsilon(dtype: DType) -> f64 {
    match dtype {
        DType::F64 => f64::EPSILON,
        DType::F32 => f32::EPSILON.into(),
        DType::F16 => 2f64.powi(-10),
        DType::BF16 => 2f64.powi(-7),
        _ => 0.0,
    }
}

/// Equal once `expected` is rounded to the dtype. NaN equals NaN.
#[track_caller]
pub fn assert_exact(actual: &Array, expected: &[f64], case: &str) {
    let rounded = values(&vector(expected).cast(actual.dtype()));
    assert_within(actual, &rounded, |_| 0.0, case);
}

/// Within 16 roundings of the larger of each result and `scale`, the size of its terms.
#[track_caller]
pub fn assert_close(actual: &Array, expected: &[f64], scale: f64, case: &str) {
    let (stored, computed) = (epsilon(actual.dtype()), epsilon(actual.dtype().accumulator()));
    let bound = |value: f64| 16.0 * computed * value.abs().max(scale) + stored * value.abs();
    assert_within(actual, expected, bound, case);
}

#[track_caller]
fn assert_within(actual: &Array, expected: &[f64], bound: impl Fn(f64) -> f64, case: &str) {
    let set = InstructionSet::current();
    assert_eq!(actual.len(), expected.len(), "{case}: the length of {actual:?}");
    for (i, (got, &want)) in values(actual).into_iter().zip(expected).enumerate() {
        let near = want.is_finite() && (got - want).abs() <= bound(want);
        let agrees = near || got == want || (got.is_nan() && want.is_nan());
        assert!(agrees, "{case} on {set:?}: element {i} of {actual:?} is {got:e}, not {want:e}");
    }
}

/// The softmax of one run; zeros if it is all `-inf`.
pub fn plain_softmax(x: &[f64]) -> Vec<f64> {
    let max = x.iter().copied().fold(f64::MIN, f64::max);
    let sum = careful_sum(x.iter().map(|x| (x - max).exp()));
    x.iter().map(|x| if sum == 0.0 { 0.0 } else { (x - max).exp() / sum }).collect()
}

/// Kahan's sum, so that a long reference sum is more accurate than the f64 kernel.
pub fn careful_sum(terms: impl IntoIterator<Item = f64>) -> f64 {
    let (mut sum, mut lost) = (0.0, 0.0);
    for term in terms {
        let next = sum + (term + lost);
        (sum, lost) = (next, (term + lost) - (next - sum));
    }
    sum
}
