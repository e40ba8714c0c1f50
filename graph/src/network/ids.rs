//! What nodes are called in a file.

use std::fmt::{self, Display};
use std::sync::{Arc, OnceLock};

use crate::Result;
use crate::error::{ensure, refuse};

/// The id of each node, as it was written. No two are the same. Clones are cheap.
///
/// ```
/// use backedge_graph::NodeIds;
///
/// let ids = NodeIds::from_texts(["7", "007"])?;
/// assert_eq!(ids.find("007"), Some(1));
/// assert_eq!(ids.name(0).to_string(), "7");
/// # Ok::<(), backedge_graph::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct NodeIds(Ids);

#[derive(Clone, Debug)]
enum Ids {
    Counting { first: u64, count: usize },
    Numbers(Arc<List<u64>>),
    Texts(Arc<List<Box<str>>>),
}

impl NodeIds {
    /// `first`, `first + 1`, and so on.
    pub fn counting(first: u64, count: usize) -> Self {
        Self(Ids::Counting { first, count })
    }

    /// A number for each node in turn.
    pub fn from_numbers(ids: impl IntoIterator<Item = u64>) -> Result<Self> {
        Ok(Self(Ids::Numbers(List::new(ids.into_iter().collect()).checked()?)))
    }

    /// A text for each node in turn.
    pub fn from_texts(ids: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let ids = ids.into_iter().map(|id| id.into().into_boxed_str());
        Ok(Self(Ids::Texts(List::new(ids.collect()).checked()?)))
    }

    /// [`Self::from_texts`], for texts that are known to differ.
    #[cfg(feature = "formats")]
    pub(crate) fn from_distinct_texts(ids: Vec<Box<str>>) -> Self {
        Self(Ids::Texts(List::new(ids).into()))
    }

    /// The number of nodes.
    pub fn len(&self) -> usize {
        match &self.0 {
            Ids::Counting { count, .. } => *count,
            Ids::Numbers(list) => list.ids.len(),
            Ids::Texts(list) => list.ids.len(),
        }
    }

    /// Whether there are no nodes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The id of a node, which must exist.
    pub fn name(&self, node: u32) -> impl Display + '_ {
        self.id(node)
    }

    /// The id of a node, if that is how a number is written.
    #[cfg(feature = "formats")]
    pub(crate) fn number(&self, node: u32) -> Option<u64> {
        match self.id(node) {
            Id::Number(number) => number.try_into().ok(),
            Id::Text(text) => plain_number(text),
        }
    }

    /// These ids and then some more. Numbers stay numbers, which take less memory.
    #[cfg(feature = "formats")]
    pub(crate) fn extended(&self, more: Vec<String>) -> Result<Self> {
        let nodes = 0..self.len() as u32;
        let numbers = nodes.clone().map(|node| self.number(node));
        match numbers.chain(more.iter().map(|id| plain_number(id))).collect::<Option<Vec<_>>>() {
            Some(numbers) => Self::from_numbers(numbers),
            None => Self::from_texts(nodes.map(|node| self.name(node).to_string()).chain(more)),
        }
    }

    /// The node with this id, written just so: `007` is not `7`.
    pub fn find(&self, id: &str) -> Option<u32> {
        match &self.0 {
            Ids::Counting { first, count } => {
                let node = plain_number(id)?.checked_sub(*first)?;
                (node < *count as u64).then_some(node as u32)
            }
            Ids::Numbers(list) => list.find(&plain_number(id)?),
            Ids::Texts(list) => list.find(&id.into()),
        }
    }

    fn id(&self, node: u32) -> Id<'_> {
        match &self.0 {
            Ids::Counting { first, .. } => Id::Number(u128::from(*first) + u128::from(node)),
            Ids::Numbers(list) => Id::Number(list.ids[node as usize].into()),
            Ids::Texts(list) => Id::Text(&list.ids[node as usize]),
        }
    }
}

/// Ids are equal if they are written alike.
impl PartialEq for NodeIds {
    fn eq(&self, other: &Self) -> bool {
        let is_same = |node| match (self.id(node), other.id(node)) {
            (Id::Number(a), Id::Number(b)) => a == b,
            (a, b) => a.to_string() == b.to_string(),
        };
        self.len() == other.len() && (0..self.len() as u32).all(is_same)
    }
}

impl Eq for NodeIds {}

/// The number that prints as `id`.
pub(crate) fn plain_number(id: &str) -> Option<u64> {
    id.parse().ok().filter(|_| id == "0" || !id.starts_with(['0', '+']))
}

enum Id<'a> {
    Number(u128),
    Text(&'a str),
}

impl Display for Id<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

#[derive(Debug)]
struct List<T> {
    ids: Vec<T>,
    /// The nodes in the order of their ids.
    sorted: OnceLock<Vec<u32>>,
}

impl<T: Ord + Display> List<T> {
    fn new(ids: Vec<T>) -> Self {
        Self { ids, sorted: OnceLock::new() }
    }

    fn checked(self) -> Result<Arc<Self>> {
        let count = self.ids.len();
        ensure!(u32::try_from(count).is_ok(), "{count} nodes are more than {}", u32::MAX);
        let id = |node: u32| &self.ids[node as usize];
        if let Some(&[a, b]) = self.sorted().array_windows().find(|&&[a, b]| id(a) == id(b)) {
            refuse!("nodes {} and {} both have the id {}", a.min(b), a.max(b), id(a));
        }
        Ok(self.into())
    }

    fn sorted(&self) -> &[u32] {
        self.sorted.get_or_init(|| {
            let mut nodes: Vec<u32> = (0..self.ids.len() as u32).collect();
            nodes.sort_unstable_by_key(|&node| &self.ids[node as usize]);
            nodes
        })
    }

    fn find(&self, id: &T) -> Option<u32> {
        let sorted = self.sorted();
        Some(sorted[sorted.binary_search_by_key(&id, |&node| &self.ids[node as usize]).ok()?])
    }
}
