//! The built-in data set.

use backedge_autograd::{DType, Tensor};

use crate::{Graph, NodeData};

const MEMBERS: usize = 34;

/// Each member's friends among those with higher numbers.
const FRIENDS: &[(u32, &[u32])] = &[
    (0, &[1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 12, 13, 17, 19, 21, 31]),
    (1, &[2, 3, 7, 13, 17, 19, 21, 30]),
    (2, &[3, 7, 8, 9, 13, 27, 28, 32]),
    (3, &[7, 12, 13]),
    (4, &[6, 10]),
    (5, &[6, 10, 16]),
    (6, &[16]),
    (8, &[30, 32, 33]),
    (9, &[33]),
    (13, &[33]),
    (14, &[32, 33]),
    (15, &[32, 33]),
    (18, &[32, 33]),
    (19, &[33]),
    (20, &[32, 33]),
    (22, &[32, 33]),
    (23, &[25, 27, 29, 32, 33]),
    (24, &[25, 27, 31]),
    (25, &[31]),
    (26, &[29, 33]),
    (27, &[33]),
    (28, &[31, 33]),
    (29, &[32, 33]),
    (30, &[32, 33]),
    (31, &[32, 33]),
    (32, &[33]),
];

const FOLLOWED_THE_OFFICER: &[usize] =
    &[9, 14, 15, 18, 20, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33];

impl NodeData {
    /// Zachary's karate club (1977): 34 members and 78 friendships, without a split. The label is
    /// the club that a member joined when it broke up, 0 for the instructor's and 1 for the
    /// officer's. The features are the identity matrix.
    pub fn karate() -> Self {
        let edges = FRIENDS.iter().flat_map(|&(a, friends)| friends.iter().map(move |&b| (a, b)));
        let labels: [i64; MEMBERS] =
            std::array::from_fn(|member| FOLLOWED_THE_OFFICER.contains(&member).into());
        Graph::undirected(MEMBERS, edges)
            .and_then(|graph| Self::new(graph, Tensor::eye(MEMBERS, DType::F32), &labels))
            .expect("the built-in data is consistent")
    }
}
