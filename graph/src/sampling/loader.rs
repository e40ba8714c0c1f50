//! Epochs of shuffled batches.

use std::fmt;
use std::sync::Arc;

use backedge_autograd::Rng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{Rng as _, SeedableRng};

use super::Prefetch;
use crate::error::ensure;
use crate::graph::check_exist;
use crate::links::{NegativeSampler, Pairs};
use crate::numbers::even_part;
use crate::{Result, Team};

type Make<T> = dyn Fn(&[u32], &mut Rng) -> Result<T> + Send + Sync;

/// Shuffles some items, such as nodes or clusters, and makes a batch of each few in the background.
/// The batches of an epoch differ in size by one item at most.
pub struct Loader<T> {
    items: Vec<u32>,
    batch_size: usize,
    make: Arc<Make<T>>,
}

impl<T> fmt::Debug for Loader<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a loader of {} items, {} at a time", self.items.len(), self.batch_size)
    }
}

impl<T: Send + 'static> Loader<T> {
    /// `make` gets a batch's items, at most `batch_size` of them, and a stream of the batch's own.
    pub fn new(
        items: Vec<u32>,
        batch_size: usize,
        make: impl Fn(&[u32], &mut Rng) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Self> {
        ensure!(batch_size > 0, "a batch needs at least one item");
        Ok(Self { items, batch_size, make: Arc::new(make) })
    }

    /// Of `nodes` of a graph that has `bound` of them.
    pub(super) fn of_nodes(
        nodes: impl IntoIterator<Item = u32>,
        bound: usize,
        batch_size: usize,
        make: impl Fn(&[u32], &mut Rng) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Self> {
        let nodes = Vec::from_iter(nodes);
        check_exist(&nodes, bound)?;
        Self::new(nodes, batch_size, make)
    }

    /// `make` gets some of the links, and as many negatives.
    pub(super) fn of_links(
        links: Pairs,
        negatives: NegativeSampler,
        batch_size: usize,
        make: impl Fn(&Pairs, &Pairs, &mut Rng) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::new((0..links.len() as u32).collect(), batch_size, move |some, rng| {
            let ends =
                |&link: &u32| (links.sources[link as usize], links.destinations[link as usize]);
            make(&some.iter().map(ends).collect(), &negatives.sample(some.len(), rng)?, rng)
        })
    }

    /// Adds work for the background, such as gathering a batch's features and copying them to a GPU.
    pub fn map<U>(self, then: impl Fn(T) -> Result<U> + Send + Sync + 'static) -> Loader<U> {
        let Self { items, batch_size, make } = self;
        Loader { items, batch_size, make: Arc::new(move |items, rng| then(make(items, rng)?)) }
    }

    /// The same batches, with only this rank's part of each. A batch must have a node for each rank.
    /// A part is mostly of the rank's own nodes, unless it is to be `mixed`.
    pub(crate) fn for_rank(&self, team: &Team, mixed: bool) -> Result<Self> {
        let (fewest, ranks) = (self.items.len() / self.steps().max(1), team.size());
        ensure!(fewest >= ranks, "a batch of {fewest} is too small for {ranks} ranks");
        let (team, make) = (team.clone(), self.make.clone());
        Self::new(self.items.clone(), self.batch_size, move |all, rng| match mixed {
            true => make(&all[even_part(all.len(), team.rank(), team.size())], rng),
            false => make(&team.portion(all), rng),
        })
    }

    /// The number of batches in an epoch.
    pub fn steps(&self) -> usize {
        self.items.len().div_ceil(self.batch_size)
    }

    /// Every item once. Only `rng` decides the batches.
    pub fn epoch(&self, rng: &mut Rng) -> Prefetch<Result<T>> {
        let (mut items, steps, make) = (self.items.clone(), self.steps(), self.make.clone());
        items.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(rng.next_u64()));
        let key = rng.next_u64();
        Prefetch::new(steps, move |step| {
            let batch = &items[even_part(items.len(), step, steps)];
            make(batch, &mut Rng::new(key.wrapping_add(step as u64)))
        })
    }
}
