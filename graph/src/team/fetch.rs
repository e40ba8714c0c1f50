//! Reading other ranks' shards, and answering for this one's.
//!
//! A request is the `u64`s of some rows and then the number of a table. An empty one means that its
//! rank is waiting for the others.

use std::ops::Range;
use std::sync::MutexGuard;

use backedge_autograd::kernels::Array;
use backedge_autograd::{DType, Tensor};

use super::shard::{Shard, ShardTable};
use super::{Link, Team};
use crate::bytes::reinterpret;
use crate::error::ensure;
use crate::sampling::{EdgeSource, RowSource};
use crate::{Nodes, Result};

impl Team {
    /// Answers requests until every rank has called this.
    pub(super) fn meet(&self) -> MutexGuard<'_, Link> {
        let mut link = self.link();
        while self.round(&mut link, vec![Vec::new(); self.size()]).is_some() {}
        link
    }

    /// Each rank's answer, unless all were waiting.
    fn round(&self, link: &mut Link, requests: Vec<Vec<u8>>) -> Option<Vec<Vec<u8>>> {
        let asked = link.exchange(requests);
        let answer = |request: &Vec<u8>| {
            let Some((&table, rows)) = request.split_last() else { return Vec::new() };
            let table = self.own_shard().table(ShardTable::ALL[usize::from(table)]);
            let (bytes, width, rows) = (table.as_bytes(), row_bytes(table), rows.as_chunks().0);
            let mut answer = Vec::with_capacity(rows.len() * width);
            for &row in rows {
                answer.extend(&bytes[u64::from_le_bytes(row) as usize * width..][..width]);
            }
            answer
        };
        let is_anything_asked = asked.iter().any(|request| !request.is_empty());
        is_anything_asked.then(|| link.exchange(asked.iter().map(answer).collect()))
    }

    /// The rows at these pairs of a rank and a row there.
    fn fetch(
        &self,
        table: ShardTable,
        homes: impl Iterator<Item = (usize, usize)>,
    ) -> Result<Array> {
        let (mut requests, homes) = (vec![Vec::new(); self.size()], Vec::from_iter(homes));
        for &(rank, row) in homes.iter().filter(|(rank, _)| *rank != self.rank()) {
            requests[rank].extend((row as u64).to_le_bytes());
        }
        requests.iter_mut().for_each(|request| request.push(table as u8));
        let mut link = self.link();
        ensure!(link.transport.is_some(), "the other ranks have finished");
        let answers = self.round(&mut link, requests).expect("this rank has asked");
        drop(link);

        let own = self.own_shard().table(table);
        let (held, width) = (own.as_bytes(), row_bytes(own));
        let mut rest = Vec::from_iter(answers.iter().map(Vec::as_slice));
        let mut bytes = Array::unfilled(&[homes.len() * width], DType::U8);
        for (place, &(rank, row)) in bytes.as_mut_slice().chunks_mut(width.max(1)).zip(&homes) {
            place.copy_from_slice(match rank == self.rank() {
                true => &held[row * width..][..width],
                false => rest[rank].split_off(..width).expect("each row has been answered"),
            });
        }
        Ok(reinterpret(bytes, &[homes.len(), own.shape()[1]], own.dtype()))
    }

    fn own_shard(&self) -> &Shard {
        self.0.shard.get().expect("every rank has made its shard")
    }
}

fn row_bytes(table: &Array) -> usize {
    table.shape()[1] * table.dtype().size()
}

/// The shards of all ranks as one graph.
pub(super) struct Shards {
    pub team: Team,
    pub may_have_loops: bool,
}

impl Shards {
    /// Each rank's edges are numbered from a multiple of this.
    fn stride(&self) -> usize {
        usize::MAX / self.team.size()
    }

    fn of_nodes(&self, table: ShardTable, nodes: &[u32]) -> Result<Array> {
        let shard = self.team.own_shard();
        self.team.fetch(table, nodes.iter().map(|&node| shard.home(node)))
    }

    fn of_edges(&self, table: ShardTable, entries: &[usize]) -> Result<Array> {
        let stride = self.stride();
        self.team.fetch(table, entries.iter().map(|entry| (entry / stride, entry % stride)))
    }
}

impl EdgeSource for Shards {
    fn node_counts(&self) -> Nodes {
        Nodes::OneType(self.team.own_shard().all_nodes())
    }

    fn spans(&self, nodes: &[u32]) -> Result<Vec<Range<usize>>> {
        let (spans, shard) = (self.of_nodes(ShardTable::Spans, nodes)?, self.team.own_shard());
        let span = |(&node, &[start, end]): (&u32, &[i64; 2])| {
            let first = shard.home(node).0 * self.stride();
            first + start as usize..first + end as usize
        };
        Ok(nodes.iter().zip(spans.as_slice().as_chunks().0).map(span).collect())
    }

    fn sources_at(&self, entries: &[usize]) -> Result<Vec<u32>> {
        Ok(self.of_edges(ShardTable::Sources, entries)?.to_vec())
    }

    fn weights_at(&self, entries: &[usize]) -> Result<Option<Vec<f64>>> {
        let weights = || Ok(self.of_edges(ShardTable::Weights, entries)?.to_vec());
        (row_bytes(self.team.own_shard().table(ShardTable::Weights)) > 0).then(weights).transpose()
    }

    fn may_have_loops(&self) -> bool {
        self.may_have_loops
    }
}

impl RowSource for Shards {
    fn dimensions(&self) -> [usize; 2] {
        let shard = self.team.own_shard();
        [shard.all_nodes(), shard.table(ShardTable::Features).shape()[1]]
    }

    fn rows_at(&self, nodes: &[u32]) -> Result<Tensor> {
        Ok(self.of_nodes(ShardTable::Features, nodes)?.into())
    }
}
