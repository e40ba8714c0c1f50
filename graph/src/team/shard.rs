//! One rank's part of a graph.

use std::sync::Arc;

use backedge_autograd::kernels::Array;
use backedge_autograd::{DType, Device};

use super::Team;
use super::fetch::Shards;
use crate::error::ensure;
use crate::sampling::{Clusters, Parent};
use crate::{External, Problem, Result};

/// Edges are copied for this many nodes at a time.
const NODES_AT_ONCE: usize = 1 << 12;

/// What a shard has a row of for each of its nodes, or for each edge into those.
#[derive(Clone, Copy)]
pub(super) enum ShardTable {
    Spans,
    Features,
    Sources,
    Weights,
}

impl ShardTable {
    pub const ALL: [Self; 4] = [Self::Spans, Self::Features, Self::Sources, Self::Weights];
}

pub(super) struct Shard {
    /// For every node of the graph, its rank and its row there.
    homes: Vec<[u32; 2]>,
    /// Row-major. One that the graph lacks has no columns.
    tables: [Array; 4],
}

impl Team {
    /// Partitions a problem whose edges and features are [`External`], as those of an opened store
    /// are, and copies this rank's part into memory. The rest is then fetched from the other ranks.
    /// Any other problem is in memory already, and stays as it is. A team has one shard at most.
    pub fn shard(&self, problem: &mut Problem) -> Result<()> {
        problem.check()?;
        let Some(external) = &mut problem.external else { return Ok(()) };
        let owners = self.partition(external)?;
        let is_first = self.0.shard.set(Shard::copy(external, &owners, self)?).is_ok();
        ensure!(is_first, "this team has a shard already");
        let may_have_loops = external.edges.may_have_loops();
        let shards = Arc::new(Shards { team: self.clone(), may_have_loops });
        external.features = external.features.is_some().then(|| shards.clone() as _);
        external.edges = shards;
        Ok(())
    }

    /// Each node's rank.
    fn partition(&self, whole: &External) -> Result<Vec<u32>> {
        let is_same = self.gather(&[whole.checksum]).iter().all(|&it| it == whole.checksum);
        ensure!(is_same, "the ranks have different data");
        if self.rank() > 0 {
            return Ok(self.gather(&[]));
        }
        let clusters = Clusters::streaming(Parent::new(whole.edges.clone()), self.size())?;
        Ok(self.gather(clusters.of_node()))
    }
}

impl Shard {
    fn copy(whole: &External, owners: &[u32], team: &Team) -> Result<Self> {
        let (mut counts, mut own) = (vec![0; team.size()], Vec::new());
        let homes = Vec::from_iter((0..).zip(owners).map(|(node, &rank)| {
            own.extend((rank as usize == team.rank()).then_some(node));
            counts[rank as usize] += 1;
            [rank, counts[rank as usize] - 1]
        }));

        let spans = whole.edges.spans(&own)?;
        let (edges, has_weights) =
            (spans.iter().map(|span| span.len()).sum(), whole.edges.weights_at(&[])?.is_some());
        let mut sources = Array::unfilled(&[edges, 1], DType::U32);
        let mut weights = Array::unfilled(&[edges, has_weights.into()], DType::F64);
        let mut done = 0;
        for some in spans.chunks(NODES_AT_ONCE) {
            let entries = Vec::from_iter(some.iter().cloned().flatten());
            let places = done..done + entries.len();
            done = places.end;
            if let Some(own) = whole.edges.weights_at(&entries)? {
                weights.as_mut_slice()[places.clone()].copy_from_slice(&own);
            }
            sources.as_mut_slice()[places].copy_from_slice(&whole.edges.sources_at(&entries)?);
        }
        let mut end = 0;
        let spans = Array::from_fn(&[own.len(), 2], |at| {
            end += at % 2 * spans[at / 2].len();
            end as i64
        });
        let features = match &whole.features {
            Some(all) => all.rows_at(&own)?.to_dense().to(Device::Cpu).to_array().contiguous(),
            None => Array::unfilled(&[own.len(), 0], DType::F32),
        };
        Ok(Self { homes, tables: [spans, features, sources, weights] })
    }

    pub fn all_nodes(&self) -> usize {
        self.homes.len()
    }

    /// A node's rank, and its row there.
    pub fn home(&self, node: u32) -> (usize, usize) {
        let [rank, row] = self.homes[node as usize];
        (rank as usize, row as usize)
    }

    pub fn table(&self, table: ShardTable) -> &Array {
        &self.tables[table as usize]
    }

    /// The number of its edges, and the bytes of its features.
    pub fn sizes(&self) -> [u64; 2] {
        let bytes = self.table(ShardTable::Features).as_bytes().len();
        [self.table(ShardTable::Sources).len(), bytes].map(|size| size as u64)
    }
}
