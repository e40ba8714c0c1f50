//! Classical graph algorithms.
//!
//! Each is a function of a [`Graph`] of one node type. Parallel edges and loops are
//! allowed. None recurses, parallel ones run in the caller's rayon pool, and each gives the same
//! result on any number of threads.

mod blocks;
mod links;
mod paths;
mod ranking;
mod spectral;
mod structure;
mod traversal;
mod weights;

pub use paths::*;
pub use ranking::*;
pub use spectral::*;
pub use structure::*;
pub use traversal::*;

use crate::graph::check_exist;
use crate::{Graph, Result};

/// The graph must have one node type, and these nodes.
fn check_nodes(graph: &Graph, nodes: &[u32]) -> Result<()> {
    graph.check_one_node_type()?;
    check_exist(nodes, graph.nodes())
}
