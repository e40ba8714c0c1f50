//! Several processes that train one model.
//!
//! Ranks ask for different things at different times, so they talk in *rounds*: each says what it
//! wants of each other, and answers what it is asked. A rank that has come to a step that all take
//! together goes on answering until all have come to it.

mod fetch;
mod shard;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use backedge_autograd::kernels::Array;
use backedge_autograd::{DType, Device, Tensor};
use bytemuck::{Pod, cast_slice, pod_collect_to_vec};
use serde::Serialize;
use shard::Shard;

use crate::numbers::even_part;

/// Carries bytes among the ranks of a [`Team`], as MPI does.
pub trait Transport: Send {
    /// This process's number, from 0, and how many there are.
    fn rank_and_size(&self) -> (usize, usize);

    /// Sends a message to each rank, itself included, and gives the one from each. All ranks call it
    /// equally often. If one is lost, it ends the process or panics.
    fn exchange(&mut self, messages: Vec<Vec<u8>>) -> Vec<Vec<u8>>;

    /// After the last exchange of a job that has gone well.
    fn close(self: Box<Self>) {}
}

/// One rank's end of a job in which every rank runs the same program. Clones are the same end.
///
/// Give it to [`Training::team`](crate::Training::team), after [`Self::shard`] if the data is too
/// large for each rank to hold. All ranks must call its methods in the same order.
#[derive(Clone)]
pub struct Team(Arc<Member>);

struct Member {
    rank: usize,
    size: usize,
    link: Mutex<Link>,
    shard: OnceLock<Shard>,
}

struct Link {
    /// Until the job is finished.
    transport: Option<Box<dyn Transport>>,
    rank: usize,
    sent_bytes: u64,
}

/// What one rank holds and has sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Burden {
    /// Of its shard; 0 without one.
    pub edges: u64,
    /// Likewise.
    pub feature_bytes: u64,
    /// To other ranks so far.
    pub sent_bytes: u64,
}

impl Link {
    fn exchange(&mut self, messages: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        let all: usize = messages.iter().map(Vec::len).sum();
        self.sent_bytes += (all - messages[self.rank].len()) as u64;
        self.transport.as_mut().expect("the team has finished").exchange(messages)
    }
}

impl Team {
    /// Nothing is sent yet.
    pub fn new(transport: impl Transport + 'static) -> Self {
        let (rank, size) = transport.rank_and_size();
        let link = Mutex::new(Link { transport: Some(Box::new(transport)), rank, sent_bytes: 0 });
        Self(Arc::new(Member { rank, size, link, shard: OnceLock::new() }))
    }

    /// This process's number. Rank 0 writes the checkpoints.
    pub fn rank(&self) -> usize {
        self.0.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// The sum over the ranks of floats of one shape and type, with the same bits on each.
    ///
    /// Each rank adds up one part, in the order of the ranks, and sends that to all.
    pub fn sum(&self, x: &Tensor) -> Tensor {
        let wide = x.to(Device::Cpu).cast(x.dtype().accumulator());
        let sums = match wide.dtype() {
            DType::F32 => Tensor::from(self.sum_of(&wide.to_vec::<f32>())),
            _ => Tensor::from(self.sum_of(&wide.to_vec::<f64>())),
        };
        sums.reshape(x.shape()).cast(x.dtype()).to(x.device())
    }

    /// Of each rank.
    pub fn burdens(&self) -> Vec<Burden> {
        let [edges, feature_bytes] = self.0.shard.get().map_or([0; 2], Shard::sizes);
        let sent_bytes = self.link().sent_bytes;
        let all = self.gather(&[[edges, feature_bytes, sent_bytes]]).into_iter();
        all.map(|[edges, feature_bytes, sent_bytes]| Burden { edges, feature_bytes, sent_bytes })
            .collect()
    }

    /// Answers the others until all have finished. A rank that ends without this has failed.
    pub fn finish(self) {
        if let Some(transport) = self.meet().transport.take() {
            transport.close();
        }
    }

    pub(crate) fn sum_of<T: Pod + std::ops::AddAssign>(&self, values: &[T]) -> Vec<T> {
        let part = |rank| cast_slice(&values[even_part(values.len(), rank, self.size())]).to_vec();
        let parts = self.meet().exchange((0..self.size()).map(part).collect());
        let mut parts = parts.iter().map(|bytes| pod_collect_to_vec::<u8, T>(bytes));
        let mut sums = parts.next().expect("there is a rank");
        for part in parts {
            assert!(part.len() == sums.len(), "the ranks are summing arrays of different sizes");
            sums.iter_mut().zip(part).for_each(|(sum, value)| *sum += value);
        }
        self.gather(&sums)
    }

    /// Each rank's values, end to end.
    pub(crate) fn gather<T: Pod>(&self, own: &[T]) -> Vec<T> {
        let all = self.meet().exchange(vec![cast_slice(own).to_vec(); self.size()]);
        pod_collect_to_vec(&all.concat())
    }

    /// This rank's equal part of `nodes`, with as many of its own as can be.
    pub(crate) fn portion(&self, nodes: &[u32]) -> Vec<u32> {
        let places = &self.by_owner(nodes)[even_part(nodes.len(), self.rank(), self.size())];
        places.iter().map(|&place| nodes[place]).collect()
    }

    /// A row for each of `nodes`, from the `rows` of each rank's [portion](Self::portion).
    pub(crate) fn join_portions(&self, nodes: &[u32], rows: &Tensor) -> Tensor {
        let bytes = self.gather(rows.to_array().contiguous().as_bytes());
        let all = Array::from_bytes(&bytes, &[nodes.len(), rows.size(1)], rows.dtype());
        let mut row_of = vec![0u32; nodes.len()];
        self.by_owner(nodes).into_iter().zip(0..).for_each(|(place, row)| row_of[place] = row);
        Tensor::from(all.expect("each rank has given its rows")).rows(&row_of.into())
    }

    fn by_owner(&self, nodes: &[u32]) -> Vec<usize> {
        let mut places = Vec::from_iter(0..nodes.len());
        if let Some(shard) = self.0.shard.get() {
            places.sort_by_key(|&place| shard.home(nodes[place]).0);
        }
        places
    }

    fn link(&self) -> MutexGuard<'_, Link> {
        self.0.link.lock().expect("a rank has been lost")
    }
}

impl PartialEq for Team {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Team {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {} of {}", self.rank(), self.size())
    }
}
