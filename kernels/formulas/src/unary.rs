//! Functions of one number, generated from [`unary_table!`](crate::unary_table).

use crate::Real;

/// What a slope is computed from, and so what a backward pass has to keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reads {
    /// The slope is a constant.
    Nothing,
    /// Whether the input is positive: one bit an element.
    Sign,
    /// The input.
    Input,
    /// The function's value.
    Output,
}

/// One function as a type of its own, so that a loop over it compiles to straight-line code.
pub trait Formula: Copy {
    /// The function's value.
    fn value<R: Real>(self, x: R) -> R;
    /// Its derivative, given what it [`Reads`].
    fn slope<R: Real>(self, read: R) -> R;
}

/// Code that is generic over the [`Formula`]; see [`Unary::visit`].
pub trait Visitor {
    /// The code's result.
    type Output;
    /// Runs the code.
    fn visit(self, formula: impl Formula) -> Self::Output;
}

macro_rules! define {
    ($($(#[$doc:meta])* $Name:ident: $name:ident($($parameter:ident: $Type:ty = $sample:expr),*) {
        value: |$x:ident| $value:expr,
        slope: $reads:ident |$read:ident| $slope:expr,
        samples: $samples:expr,
    })*) => {
        /// A pointwise function of one tensor.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[allow(missing_docs, reason = "a variant's equation names its fields")]
        pub enum Unary {
            $($(#[$doc])* $Name { $($parameter: $Type),* },)*
        }

        impl Unary {
            /// Every function, with sample parameters and a range of inputs to test it on.
            pub const SAMPLES: &[(Self, core::ops::Range<f64>)] =
                &[$((Self::$Name { $($parameter: $sample),* }, $samples)),*];

            /// The name of the `Tensor` method.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$Name { .. } => stringify!($name),)*
                }
            }

            /// What the derivative is computed from.
            pub fn reads(self) -> Reads {
                match self {
                    $(Self::$Name { .. } => Reads::$reads,)*
                }
            }

            /// Calls `visitor` with this function's [`Formula`].
            #[inline(always)]
            #[allow(unused_variables, reason = "a slope need not use every parameter")]
            pub fn visit<V: Visitor>(self, visitor: V) -> V::Output {
                match self {
                    $(Self::$Name { $($parameter),* } => {
                        #[derive(Clone, Copy)]
                        struct $Name { $($parameter: $Type),* }

                        impl Formula for $Name {
                            #[inline(always)]
                            fn value<R: Real>(self, $x: R) -> R {
                                let Self { $($parameter),* } = self;
                                $value
                            }

                            #[inline(always)]
                            fn slope<R: Real>(self, $read: R) -> R {
                                let Self { $($parameter),* } = self;
                                $slope
                            }
                        }
                        visitor.visit($Name { $($parameter),* })
                    })*
                }
            }
        }
    };
}

crate::unary_table!(define);

impl Unary {
    /// The derivative, given what it [`Reads`].
    pub fn slope<R: Real>(self, read: R) -> R {
        struct Slope<R>(R);

        impl<R: Real> Visitor for Slope<R> {
            type Output = R;

            fn visit(self, formula: impl Formula) -> R {
                formula.slope(self.0)
            }
        }
        self.visit(Slope(read))
    }
}
