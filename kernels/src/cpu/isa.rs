//! The choice of instruction set, made at run time.

use std::cell::Cell;

use fearless_simd::Level;

/// A family of SIMD instructions that the CPU kernels are compiled for.
///
/// Results are the same from run to run on one instruction set, and agree to rounding across them,
/// but that AVX-512's products of `BF16` matrices take subnormal numbers for zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InstructionSet {
    /// What every CPU of the target has: SSE2 on x86-64, NEON on AArch64, otherwise scalar code.
    Baseline,
    /// AVX2 with fused multiply-add.
    Avx2,
    /// AVX-512, from Ice Lake and Zen 4 on.
    Avx512,
}

thread_local! {
    static CEILING: Cell<InstructionSet> = const { Cell::new(InstructionSet::Avx512) };
}

impl InstructionSet {
    /// The sets that this CPU has, slowest first.
    pub fn available() -> Vec<Self> {
        let best = Isa::best().name();
        [Self::Baseline, Self::Avx2, Self::Avx512].into_iter().filter(|&set| set <= best).collect()
    }

    /// The set that kernels called from this thread use.
    pub fn current() -> Self {
        Isa::current().name()
    }

    /// Runs `work` with the kernels that this thread calls held to this set or a lesser one.
    pub fn limit<R>(self, work: impl FnOnce() -> R) -> R {
        struct Restore(InstructionSet);

        impl Drop for Restore {
            fn drop(&mut self) {
                CEILING.set(self.0);
            }
        }
        let _restore = Restore(CEILING.replace(self));
        work()
    }
}

/// Proof that the CPU has an instruction set. A kernel takes it once, on the calling thread.
#[derive(Clone, Copy)]
pub(crate) enum Isa {
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "x86_64")]
    Baseline(fearless_simd::Sse2),
    #[cfg(not(target_arch = "x86_64"))]
    Baseline(Level),
}

impl Isa {
    #[inline]
    pub fn current() -> Self {
        Self::at_most(CEILING.get())
    }

    /// The narrowest set, up to this one, whose vectors hold `bytes`: a masked access costs as much
    /// as a whole one, and more often crosses a cache line.
    pub fn fitting(self, bytes: usize) -> Self {
        match bytes {
            ..=16 => Self::at_most(InstructionSet::Baseline),
            17..=32 => Self::at_most(self.name().min(InstructionSet::Avx2)),
            _ => self,
        }
    }

    fn best() -> Self {
        Self::at_most(InstructionSet::Avx512)
    }

    #[cfg(target_arch = "x86_64")]
    fn at_most(ceiling: InstructionSet) -> Self {
        let level = Level::new();
        match (level.as_avx512(), level.as_avx2()) {
            (Some(simd), _) if ceiling >= InstructionSet::Avx512 => Self::Avx512(simd),
            (_, Some(simd)) if ceiling >= InstructionSet::Avx2 => Self::Avx2(simd),
            _ => Self::Baseline(level.as_sse2().expect("x86-64 includes SSE2")),
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn at_most(_: InstructionSet) -> Self {
        Self::Baseline(Level::new())
    }

    fn name(self) -> InstructionSet {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => InstructionSet::Avx512,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => InstructionSet::Avx2,
            Self::Baseline(_) => InstructionSet::Baseline,
        }
    }
}

/// Compiles `$body` once for each instruction set and runs the one that `$isa` names. What the body
/// calls gets those instructions only if it is inlined, hence the many `#[inline(always)]`.
///
/// Without optimisation each intrinsic is a call that enables its own instructions, so nothing has
/// to be inlined, and a body that ignores its `_simd` is compiled only once.
#[cfg(target_arch = "x86_64")]
macro_rules! vectorise {
    ($isa:expr, |_simd| $body:expr) => {
        cfg_select! {
            unoptimised => {
                match $isa {
                    _isa => $crate::cpu::isa::once(|| $body)(),
                }
            }
            _ => $crate::cpu::isa::vectorise!($isa, |_unused| $body),
        }
    };
    ($isa:expr, |$simd:ident| $body:expr) => {
        $crate::cpu::isa::vectorise!(@match $isa, $simd, $body, Avx512 Avx512, Avx2 Avx2, Baseline Sse2)
    };
    (@match $isa:expr, $simd:ident, $body:expr, $($Name:ident $Token:ident),*) => {
        match $isa {
            $(
            #[cfg(unoptimised)]
            $crate::cpu::isa::Isa::$Name($simd) => $crate::cpu::isa::once(|| $body)(),
            #[cfg(not(unoptimised))]
            $crate::cpu::isa::Isa::$Name($simd) => {
                // Not `Simd::vectorize`, whose instances would all be compiled in one codegen unit.
                fearless_simd::kernel!(
                    #[inline(always)]
                    fn enter(simd: $Token, work: impl FnOnce()) {
                        work()
                    }
                );
                let (body, mut result) = ($crate::cpu::isa::once(#[inline(always)] || $body), None);
                enter($simd, #[inline(always)] || result = Some(body()));
                result.expect("the body ran")
            })*
        }
    };
}

#[cfg(not(target_arch = "x86_64"))]
macro_rules! vectorise {
    ($isa:expr, |$simd:ident| $body:expr) => {{
        let $crate::cpu::isa::Isa::Baseline(level) = $isa;
        fearless_simd::dispatch!(level, $simd => $body)
    }};
}
pub(crate) use vectorise;

/// Has a closure take its kind from being called once.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn once<R>(work: impl FnOnce() -> R) -> impl FnOnce() -> R {
    work
}

/// A closure that an optimised build always inlines, as those under [`vectorise`] must be.
macro_rules! inlined {
    ($closure:expr) => {
        #[cfg_attr(not(unoptimised), inline(always))]
        $closure
    };
}
pub(crate) use inlined;

/// [`inlined`], for the right side of a `let`, where an attribute may not stand.
macro_rules! inlined_local {
    ($closure:expr) => {
        std::convert::identity($crate::cpu::isa::inlined!($closure))
    };
}
pub(crate) use inlined_local;
