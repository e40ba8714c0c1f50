//! What can go wrong.

/// Why something cannot be timed or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting or a case makes no sense, or is past a limit.
    #[error("{0}")]
    Invalid(String),
    /// A [`CustomSpmm`](crate::CustomSpmm) gave a wrong result.
    #[error("{0}")]
    Wrong(String),
    /// A shared library cannot be loaded, or has no kernel.
    #[error("{0}")]
    Library(String),
    /// Some text is not a stored [`Run`](crate::Run).
    #[error("{0}")]
    Format(String),
    /// The system refused the threads.
    #[error("cannot start the threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

/// With this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Returns this kind of [`Error`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $Kind:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::$Kind(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
