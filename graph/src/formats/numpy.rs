//! NumPy's arrays of numbers, whether from an `.npy` stream or a pickle.

use std::io::{self, Read};

use backedge_autograd::kernels::{Array, f16};
use backedge_autograd::{Element, Tensor};
use npyz::{Deserialize, TypeChar, TypeRead, TypeStr};

use crate::error::{ensure, refuse};
use crate::{Error, Result};

/// An array whose elements are still to be read.
pub(super) struct Encoded<R> {
    /// What to call it in messages.
    name: String,
    element: TypeStr,
    pub shape: Vec<usize>,
    column_major: bool,
    bytes: R,
}

impl<R: Read> Encoded<R> {
    /// Refuses a shape that needs more than the `available` bytes, before anything is allocated.
    pub fn new(
        name: &str,
        element: TypeStr,
        shape: Vec<usize>,
        column_major: bool,
        bytes: R,
        available: u64,
    ) -> Result<Self> {
        let is_numeric = matches!(
            element.type_char(),
            TypeChar::Bool | TypeChar::Int | TypeChar::Uint | TypeChar::Float
        );
        ensure!(
            is_numeric,
            "{name} must hold numbers, not the NumPy type {element}; save a plain, dense array of them"
        );
        let mut factors = shape.iter().map(|&size| size.max(1) as u64);
        let bound = factors.try_fold(element.size_field(), u64::checked_mul);
        let fits = bound.is_some_and(|bound| shape.contains(&0) || bound <= available);
        ensure!(fits, "{name} claims the shape {shape:?}, but holds too little data for it");
        Ok(Self { name: name.to_owned(), element, shape, column_major, bytes })
    }

    /// `F64` if it is stored so, and otherwise `F32`.
    pub fn floats(self) -> Result<Tensor> {
        match (self.element.type_char(), self.element.size_field()) {
            (TypeChar::Float, 8) => self.decode("a number", Some),
            _ => self.decode("a number", |value| Some(value as f32)),
        }
    }

    /// `U32` positions.
    pub fn indices(self) -> Result<Tensor> {
        let index = |value: f64| (f64::from(value as u32) == value).then_some(value as u32);
        self.decode("an id from 0 to 4294967295", index)
    }

    /// Converts each element, which passes through `f64`. `expected` describes those that convert.
    pub fn decode<T: Element>(
        mut self,
        expected: &str,
        convert: impl Fn(f64) -> Option<T>,
    ) -> Result<Tensor> {
        let mut axes: Vec<usize> = (0..self.shape.len()).collect();
        if self.column_major {
            self.shape.reverse();
            axes.reverse();
        }
        let mut array = Array::unfilled(&self.shape, T::DTYPE);
        let out = array.as_mut_slice::<T>();
        macro_rules! fill {
            ($($kind:ident $size:literal => $Stored:ty, $widen:expr;)*) => {
                match (self.element.type_char(), self.element.size_field()) {
                    $((TypeChar::$kind, $size) => self.fill::<$Stored, T>(out, $widen, &convert, expected)?,)*
                    _ => refuse!("{} has the unsupported NumPy type {}", self.name, self.element),
                }
            };
        }
        fill! {
            Bool 1 => bool, f64::from;
            Int 1 => i8, f64::from;
            Int 2 => i16, f64::from;
            Int 4 => i32, f64::from;
            Int 8 => i64, |value| value as f64;
            Uint 1 => u8, f64::from;
            Uint 2 => u16, f64::from;
            Uint 4 => u32, f64::from;
            Uint 8 => u64, |value| value as f64;
            Float 2 => f16, f64::from;
            Float 4 => f32, f64::from;
            Float 8 => f64, f64::from;
        }
        // An archive verifies its checksum on reaching the end.
        let excess = self.bytes.read(&mut [0]).map_err(|cause| self.damaged(cause))?;
        ensure!(excess == 0, "{} holds more data than its shape has room for", self.name);
        Ok(array.permute(&axes).contiguous().into())
    }

    fn fill<S: Deserialize, T>(
        &mut self,
        out: &mut [T],
        widen: impl Fn(S) -> f64,
        convert: impl Fn(f64) -> Option<T>,
        expected: &str,
    ) -> Result<()> {
        const CHUNK: usize = 1 << 13;
        let reader =
            S::reader(&npyz::DType::Plain(self.element.clone())).map_err(Error::invalid)?;
        let mut buffer = vec![0; CHUNK * size_of::<S>()];
        for (chunk, slots) in out.chunks_mut(CHUNK).enumerate() {
            let bytes = &mut buffer[..slots.len() * size_of::<S>()];
            self.bytes.read_exact(bytes).map_err(|cause| self.damaged(cause))?;
            for (i, (slot, bytes)) in
                slots.iter_mut().zip(bytes.chunks_exact(size_of::<S>())).enumerate()
            {
                let value = widen(reader.read_one(bytes).map_err(|cause| self.damaged(cause))?);
                let Some(converted) = convert(value) else {
                    refuse!(
                        "{} holds {value} at position {}, which is not {expected}",
                        self.name,
                        chunk * CHUNK + i
                    );
                };
                *slot = converted;
            }
        }
        Ok(())
    }

    fn damaged(&self, cause: io::Error) -> Error {
        Error::invalid(format_args!("{} is cut short or damaged: {cause}", self.name))
    }
}
