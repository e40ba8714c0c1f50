//! What a model learns from: raw features, targets and splits, and the encoder that turns the
//! features into a tensor.

mod cell;
mod column;
mod encoder;
mod external;
mod features;
mod problem;
mod split;
mod table;
mod targets;
mod texts;

pub(crate) use cell::Cell;
pub use column::Column;
pub(crate) use column::Kind;
pub use encoder::{Encoder, Scaling};
pub use external::External;
pub use features::{Features, IdLists};
pub use problem::{GraphIds, Problem, Task};
pub use split::Split;
pub(crate) use split::{PART_NAMES, split_stream, total_share};
pub use table::Table;
pub use targets::Targets;
pub(crate) use texts::Texts;
#[cfg(feature = "formats")]
pub(crate) use {cell::MISSING, column::is_padded, column::names_codes, targets::holds_quantities};

/// The first few of `items` for a message, and how many more there are.
pub(crate) fn some_of(items: impl IntoIterator<Item: ToString>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = Vec::from_iter(items.by_ref().take(most).map(|item| item.to_string())).join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
