//! Which graph each node of a batch is in.

use std::iter::repeat_n;
use std::ops::Range;

use backedge_autograd::Tensor;
use backedge_autograd::sparse::Pattern;

use crate::matrix::csr_of;

/// Which graph each node is in. The nodes of a graph are adjacent, and a graph may have none.
///
/// ```
/// use backedge_graph::Membership;
///
/// let members = Membership::from_sizes([2, 0, 1]);
/// assert_eq!(members.offsets(), [0, 2, 2, 3]);
/// assert_eq!(members.of_node().to_vec::<i64>(), [0, 0, 2]);
/// ```
#[derive(Clone, Debug)]
pub struct Membership {
    /// A row of nodes for each graph.
    pattern: Pattern,
    of_node: Tensor,
}

impl Membership {
    /// For graphs with these numbers of nodes.
    #[track_caller]
    pub fn from_sizes(sizes: impl IntoIterator<Item = usize>) -> Self {
        let (mut offsets, mut of_node) = (vec![0], Vec::new());
        for (graph, size) in (0i64..).zip(sizes) {
            let fits = size <= u32::MAX as usize - of_node.len();
            assert!(fits, "a batch cannot have more than {} nodes", u32::MAX);
            of_node.extend(repeat_n(graph, size));
            offsets.push(of_node.len() as i64);
        }
        let nodes = Vec::from_iter(0..of_node.len() as u32);
        let rows = csr_of(&offsets, &nodes, nodes.len()).expect("each node is in one graph");
        Self { pattern: rows.into(), of_node: of_node.into() }
    }

    /// The number of graphs.
    pub fn count(&self) -> usize {
        self.pattern.shape()[0]
    }

    /// The number of nodes in all of them.
    pub fn nodes(&self) -> usize {
        self.pattern.entries()
    }

    /// Where each graph's nodes start, and where the last one's end: PyG's `ptr`.
    pub fn offsets(&self) -> &[i64] {
        self.pattern.csr().offsets()
    }

    /// Each node's graph, as `I64` on the CPU: PyG's `batch`.
    pub fn of_node(&self) -> Tensor {
        self.of_node.clone()
    }

    /// Each graph's nodes.
    pub fn spans(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Clone {
        self.pattern.csr().spans()
    }

    pub(super) fn pattern(&self) -> &Pattern {
        &self.pattern
    }
}
