//! What can go wrong with users' graphs, files and settings.

use std::path::{Path, PathBuf};

use backedge_autograd::DeviceError;
use backedge_nn::WeightsError;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A fault in a graph, a file, a data set or a training run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An edge to or from a node that does not exist.
    #[error("edge {edge} names node {node}, but there are only {nodes} nodes, numbered from 0")]
    NoSuchNode {
        /// The edge's position in the input.
        edge: usize,
        /// The id that it names.
        node: i64,
        /// The number of nodes.
        nodes: usize,
    },
    /// Data or settings that cannot be used, and why.
    #[error("{0}")]
    Invalid(String),
    /// A fault in a file, or in reaching it.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with it.
        cause: Box<Error>,
    },
    /// A fault in one line of a text file.
    #[error("line {line}: {cause}")]
    Line {
        /// Counted from 1.
        line: u64,
        /// What is wrong with it.
        cause: String,
    },
    /// A cycle or a weight that an algorithm cannot take.
    #[error(transparent)]
    Path(Box<crate::algorithms::PathError>),
    /// The loss grew without bound.
    #[error(
        "training diverged: the loss is {loss:.3e} in epoch {epoch}; \
         lower the learning rate or scale the features down"
    )]
    Diverged {
        /// Counted from 1.
        epoch: usize,
        /// The loss that showed it.
        loss: f64,
    },
    /// Weights that cannot be read, written or used.
    #[error(transparent)]
    Weights(#[from] WeightsError),
    /// A GPU that ran out of memory or failed.
    #[error(transparent)]
    Device(#[from] DeviceError),
}

impl Error {
    pub(crate) fn invalid(cause: impl ToString) -> Self {
        Self::Invalid(cause.to_string())
    }
}

/// Naming the file that a fault is in.
pub(crate) trait InFile {
    fn in_file(self, path: &Path) -> Self;
}

impl InFile for Error {
    fn in_file(self, path: &Path) -> Self {
        Self::File { path: path.to_owned(), cause: Box::new(self) }
    }
}

impl<T> InFile for Result<T> {
    fn in_file(self, path: &Path) -> Self {
        self.map_err(|cause| cause.in_file(path))
    }
}

/// Returns [`Error::Invalid`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::Error::Invalid(format!($($message)*)))
    };
}
pub(crate) use refuse;

/// [`refuse`]s unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            $crate::error::refuse!($($message)*);
        }
    };
}
pub(crate) use ensure;
