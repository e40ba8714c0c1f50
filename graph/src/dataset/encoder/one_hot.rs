//! Matrices of zeros and ones, from feature ids, node ids and degrees.

use backedge_autograd::{DType, Tensor};
use foldhash::HashSet;

use crate::matrix::is_mostly_zero;
use crate::{Graph, IdLists, NodeIds};

/// The ids in `rows`, in rising order.
pub(super) fn vocabulary(lists: &IdLists, rows: &[u32]) -> Vec<u64> {
    let ids = rows.iter().flat_map(|&row| lists.row(row as usize)).copied();
    let mut ids = Vec::from_iter(HashSet::from_iter(ids));
    ids.sort_unstable();
    ids
}

pub(super) fn of_lists(vocabulary: &[u64], lists: &IdLists) -> Tensor {
    let (count, highest) = (vocabulary.len() as u64, vocabulary.last().copied().unwrap_or(0));
    // An id's position is below the id by no more than the number of gaps, which are often few.
    let gaps = highest - count.saturating_sub(1);
    let column = |id: &u64| {
        let [start, end] = [id.saturating_sub(gaps), id.saturating_add(1)].map(|at| at.min(count));
        let found = vocabulary[start as usize..end as usize].binary_search(id).ok()?;
        Some(start as u32 + found as u32)
    };
    ones(vocabulary.len(), (0..lists.rows()).map(|row| lists.row(row).iter().filter_map(column)))
}

pub(super) fn of_ids(known: &NodeIds, ids: &NodeIds) -> Tensor {
    ones(known.len(), columns_of(known, ids))
}

/// Where each of `ids` is among the `known`.
pub(super) fn columns_of(known: &NodeIds, ids: &NodeIds) -> impl Iterator<Item = Option<u32>> {
    (0..ids.len() as u32).map(move |node| known.find(&ids.name(node).to_string()))
}

pub(super) fn of_degrees(highest: usize, graph: &Graph) -> Tensor {
    ones(highest + 1, graph.in_degrees().into_iter().map(|degree| [degree.min(highest) as u32]))
}

/// The matrix with ones in the given columns of each row.
fn ones(width: usize, rows: impl Iterator<Item: IntoIterator<Item = u32>>) -> Tensor {
    let (mut offsets, mut columns) = (vec![0], Vec::new());
    for row in rows {
        columns.extend(row);
        offsets.push(columns.len() as i64);
    }
    let (shape, values) = ([offsets.len() - 1, width], Tensor::ones(&[columns.len()], DType::F32));
    let x = Tensor::sparse_csr(shape, &offsets, &columns, &values).expect("the columns exist");
    if is_mostly_zero(columns.len(), shape) { x } else { x.to_dense() }
}

/// Node ids in a model's file.
pub(super) mod stored_ids {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::NodeIds;

    #[derive(Serialize, Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Stored {
        Counting { first: u32, count: u32 },
        Listed(Vec<String>),
    }

    pub fn serialize<S: Serializer>(ids: &NodeIds, serializer: S) -> Result<S::Ok, S::Error> {
        let count = ids.len() as u32;
        let stored =
            match (0..2u32).find(|&first| *ids == NodeIds::counting(first.into(), ids.len())) {
                Some(first) => Stored::Counting { first, count },
                None => Stored::Listed((0..count).map(|node| ids.name(node).to_string()).collect()),
            };
        stored.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<NodeIds, D::Error> {
        match Stored::deserialize(deserializer)? {
            Stored::Counting { first, count } => {
                Ok(NodeIds::counting(first.into(), count as usize))
            }
            Stored::Listed(ids) => NodeIds::from_texts(ids).map_err(D::Error::custom),
        }
    }
}
