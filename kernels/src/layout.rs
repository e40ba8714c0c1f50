//! Shapes and strides, apart from any storage.

use smallvec::SmallVec;

/// A shape, strides or a list of axes. Up to four need no allocation.
pub type Dims = SmallVec<usize, 4>;

/// `Dims::from`, without its call to `memcpy`, which a small op would notice.
#[inline]
pub fn dims(values: &[usize]) -> Dims {
    if values.len() > 4 {
        return Dims::from(values);
    }
    Dims::inline_with_length(std::array::from_fn(|i| *values.get(i).unwrap_or(&0)), values.len())
}

/// The shape that NumPy's broadcasting gives two shapes, if they are compatible.
pub fn broadcast_shapes(a: &[usize], b: &[usize]) -> Option<Dims> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = dims(long);
    for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *size == 1 {
            *size = other;
        } else if other != 1 && other != *size {
            return None;
        }
    }
    Some(shape)
}

/// Whether broadcasting can stretch `shape` to `target`.
pub fn broadcasts_to(shape: &[usize], target: &[usize]) -> bool {
    let fits = |(&size, &wanted): (&usize, &usize)| size == wanted || size == 1;
    shape.len() <= target.len() && shape.iter().rev().zip(target.iter().rev()).all(fits)
}

/// `shape` with as many leading axes of size 1 as it lacks of `rank`.
pub fn with_rank(shape: &[usize], rank: usize) -> Dims {
    (shape.len()..rank).map(|_| 1).chain(shape.iter().copied()).collect()
}

/// The permutation of axes that undoes `axes`.
pub fn inverse_permutation(axes: &[usize]) -> Dims {
    let mut inverse: Dims = (0..axes.len()).collect();
    inverse.sort_by_key(|&position| axes[position]);
    inverse
}

/// The number of elements, unless a product of some of the sizes overflows.
#[inline]
pub(crate) fn checked_len(shape: &[usize]) -> Option<usize> {
    let bound = shape.iter().try_fold(1usize, |len, &size| len.checked_mul(size.max(1)))?;
    Some(if shape.contains(&0) { 0 } else { bound })
}

/// Where each element lies in a buffer, counted in elements.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub shape: Dims,
    pub strides: Dims,
    pub offset: usize,
}

impl Clone for Layout {
    // `SmallVec::clone` goes element by element.
    #[inline]
    fn clone(&self) -> Self {
        let (shape, strides) = (dims(&self.shape), dims(&self.strides));
        Self { shape, strides, offset: self.offset }
    }
}

impl Layout {
    #[inline]
    pub fn row_major(shape: &[usize], offset: usize) -> Self {
        let mut strides = dims(shape);
        let mut step = 1;
        for stride in strides.iter_mut().rev() {
            step *= std::mem::replace(stride, step);
        }
        Self { shape: dims(shape), strides, offset }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn is_contiguous(&self) -> bool {
        let mut step = 1;
        for (&size, &stride) in self.shape.iter().zip(&self.strides).rev() {
            if size != 1 && stride != step {
                return self.len() == 0;
            }
            step *= size;
        }
        true
    }

    pub fn permute(&self, axes: &[usize]) -> Option<Self> {
        let rank = self.shape.len();
        let pick = |from: &Dims| axes.iter().map(|&axis| from[axis]).collect();
        (axes.len() == rank && (0..rank).all(|axis| axes.contains(&axis))).then(|| Self {
            shape: pick(&self.shape),
            strides: pick(&self.strides),
            offset: self.offset,
        })
    }

    pub fn slice(&self, axis: usize, start: usize, len: usize, step: usize) -> Option<Self> {
        let span = len.saturating_sub(1).checked_mul(step)?.checked_add(len.min(1))?;
        (step > 0 && start.checked_add(span)? <= *self.shape.get(axis)?).then(|| {
            let mut layout = self.clone();
            layout.shape[axis] = len;
            layout.strides[axis] *= if len > 1 { step } else { 1 };
            // An empty view must not point past the buffer.
            if layout.len() > 0 {
                layout.offset += start * self.strides[axis];
            }
            layout
        })
    }

    pub fn diagonal(&self) -> Option<Self> {
        let mut layout = self.clone();
        let (columns, step) = layout.shape.pop().zip(layout.strides.pop())?;
        let (rows, stride) = layout.shape.last_mut().zip(layout.strides.last_mut())?;
        (*rows, *stride) = (columns.min(*rows), *stride + step);
        Some(layout)
    }

    pub fn expand(&self, shape: &[usize]) -> Option<Self> {
        checked_len(shape)?;
        let added = shape.len().checked_sub(self.shape.len())?;
        let mut strides = dims(shape);
        strides.fill(0);
        for (axis, (&size, &stride)) in self.shape.iter().zip(&self.strides).enumerate() {
            if size == shape[added + axis] {
                strides[added + axis] = stride;
            } else if size != 1 {
                return None;
            }
        }
        Some(Self { shape: dims(shape), strides, offset: self.offset })
    }

    /// The same elements under a shape of the same length, if strides can express that.
    pub fn reshape(&self, shape: &[usize]) -> Option<Self> {
        let mut layout = Self::row_major(shape, self.offset);
        if self.is_contiguous() {
            return Some(layout);
        }
        let merged = self.merged();
        let mut runs = merged.shape.iter().zip(&merged.strides).rev();
        let (mut left, mut step) = (1, 0);
        for (&size, stride) in shape.iter().zip(&mut layout.strides).rev() {
            if left == 1 && size != 1 {
                (left, step) = runs.next().map(|(&size, &stride)| (size, stride))?;
            }
            if !left.is_multiple_of(size) {
                return None;
            }
            *stride = step;
            (left, step) = (left / size, step * size);
        }
        Some(layout)
    }

    /// The same elements in the same order on the fewest axes, but at least one.
    pub fn merged(&self) -> Self {
        let (mut shape, mut strides) = (Dims::from([1]), Dims::from([0]));
        for (&size, &stride) in self.shape.iter().zip(&self.strides).filter(|(size, _)| **size != 1)
        {
            let last = shape.len() - 1;
            if shape[last] == 1 || strides[last] == size * stride {
                shape[last] *= size;
                strides[last] = stride;
            } else {
                shape.push(size);
                strides.push(stride);
            }
        }
        Self { shape, strides, offset: self.offset }
    }
}
