//! Element types.

use std::cmp::Ordering;
use std::fmt;

use half::{bf16, f16};

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is the Rust type of that name")]
pub enum DType {
    Bool,
    U8,
    I32,
    U32,
    I64,
    F16,
    BF16,
    F32,
    F64,
}

/// Evaluates `$body` with `$T` standing for the Rust type of `$dtype`.
macro_rules! with_element {
    ($dtype:expr, |$T:ident| $body:expr) => {
        $crate::dtype::with_element!(@match $dtype, $T, $body, Bool bool, U8 u8, I32 i32, U32 u32,
            I64 i64, F16 half::f16, BF16 half::bf16, F32 f32, F64 f64)
    };
    (@match $dtype:expr, $T:ident, $body:expr, $($Name:ident $Type:ty),*) => {
        match $dtype {
            $($crate::DType::$Name => {
                type $T = $Type;
                $body
            })*
        }
    };
}
pub(crate) use with_element;

impl DType {
    /// Bytes per element.
    pub fn size(self) -> usize {
        with_element!(self, |T| size_of::<T>())
    }

    /// Whether this is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }

    /// Whether this is an integer type; `Bool` is not.
    pub fn is_integer(self) -> bool {
        !self.is_float() && self != Self::Bool
    }

    /// The type that arithmetic on this storage type is done in.
    pub fn accumulator(self) -> Self {
        match self {
            Self::F64 => Self::F64,
            Self::F16 | Self::BF16 | Self::F32 => Self::F32,
            Self::Bool | Self::U8 | Self::I32 | Self::U32 | Self::I64 => Self::I64,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

mod sealed {
    /// Conversions, by way of the widest type of each kind.
    pub trait Convert {
        const IS_FLOAT: bool;
        fn to_f64(self) -> f64;
        fn to_i64(self) -> i64;
        fn from_f64(value: f64) -> Self;
        fn from_i64(value: i64) -> Self;
    }
}
pub(crate) use sealed::Convert;

/// A Rust type that an array can hold.
pub trait Element: Convert + Copy + PartialOrd + fmt::Debug + Send + Sync + 'static {
    /// Its run-time name.
    const DTYPE: DType;
}

/// Converts as `as` does; anything but zero is `true`.
#[inline(always)]
pub(crate) fn convert<S: Element, T: Element>(value: S) -> T {
    if S::IS_FLOAT { T::from_f64(value.to_f64()) } else { T::from_i64(value.to_i64()) }
}

/// `value` itself or its odd neighbour, which rounds to a half as `value` would. The `from_f64` of
/// `half` drops low bits first, and so takes values just past a tie for the tie.
#[inline(always)]
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    match value.partial_cmp(&f64::from(nearest)) {
        Some(Ordering::Less) if nearest.to_bits() & 1 == 0 => nearest.next_down(),
        Some(Ordering::Greater) if nearest.to_bits() & 1 == 0 => nearest.next_up(),
        _ => nearest,
    }
}

macro_rules! element {
    ($Name:ident $Type:ty, $is_float:literal) => {
        element!($Name $Type, $is_float, |x| x as f64, x as i64, x as Self, x as Self);
    };
    (half $Name:ident $Type:ty) => {
        element!($Name $Type, true, |x| x.to_f64(), x.to_f64() as i64,
            <$Type>::from_f32(round_to_odd(x)), <$Type>::from_f32(round_to_odd(x as f64)));
    };
    ($Name:ident $Type:ty, $is_float:literal,
        |$x:ident| $to_f64:expr, $to_i64:expr, $from_f64:expr, $from_i64:expr) => {
        impl Element for $Type {
            const DTYPE: DType = DType::$Name;
        }

        impl Convert for $Type {
            const IS_FLOAT: bool = $is_float;

            #[inline(always)]
            fn to_f64(self) -> f64 {
                let $x = self;
                $to_f64
            }

            #[inline(always)]
            fn to_i64(self) -> i64 {
                let $x = self;
                $to_i64
            }

            #[inline(always)]
            fn from_f64($x: f64) -> Self {
                $from_f64
            }

            #[inline(always)]
            fn from_i64($x: i64) -> Self {
                $from_i64
            }
        }
    };
}

element!(Bool bool, false, |x| f64::from(x), i64::from(x), x != 0.0, x != 0);
element!(U8 u8, false);
element!(I32 i32, false);
element!(U32 u32, false);
element!(I64 i64, false);
element!(half F16 f16);
element!(half BF16 bf16);
element!(F32 f32, true);
element!(F64 f64, true);
