//! NumPy archives: PyG's keys, and the other layouts in which graphs are published.

mod arrays;
mod attributes;
mod read;
mod sparse;
mod write;

pub(super) use attributes::{GRAPHS, NODES};
pub(super) use read::read;
pub(super) use write::write;

/// Ids that are all integers, under PyG's name.
const IDS: &str = "n_id";
/// Any other ids, as the bytes of a JSON list.
const TEXT_IDS: &str = "n_id_json";
