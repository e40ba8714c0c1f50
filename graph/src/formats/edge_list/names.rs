//! From ids of any kind to nodes numbered from 0.

use foldhash::HashMap;

use super::fields::{Cause, is_number, shown};
use super::kept;
use super::numbering::NONE;
use crate::error::refuse;
use crate::graph::EdgeBatch;
use crate::network::plain_number;
use crate::store::Spill;
use crate::{NodeIds, Result};

/// A short id and then its length. Lying in the table, it saves a look-up one cache miss.
type Short = [u8; 20];

/// Ids, numbered as they are added.
#[derive(Default)]
pub(super) struct Names {
    ids: Vec<Box<str>>,
    short: HashMap<Short, u32>,
    long: HashMap<Box<[u8]>, u32>,
}

impl Names {
    #[inline]
    pub fn find(&self, id: &[u8]) -> Option<u32> {
        short(id).map_or_else(|| self.long.get(id), |id| self.short.get(&id)).copied()
    }

    /// Fills `nodes` with those of `ids`, or with [`NONE`].
    pub fn find_all<'a>(&self, mut ids: impl Iterator<Item = &'a [u8]>, nodes: &mut [u32]) {
        // Keys that are made ahead keep the loop of look-ups short, so that more run at once.
        let mut keys = Vec::new();
        for nodes in nodes.chunks_mut(256) {
            keys.extend(ids.by_ref().take(nodes.len()).map(|id| short(id).ok_or(id)));
            for (node, key) in nodes.iter_mut().zip(&keys) {
                let found =
                    key.as_ref().map_or_else(|&id| self.long.get(id), |id| self.short.get(id));
                *node = found.copied().unwrap_or(NONE);
            }
            keys.clear();
        }
    }

    /// Adds an id that is new.
    pub fn add(&mut self, id: &[u8]) -> Result<u32, Cause> {
        let node = self.ids.len() as u32;
        match str::from_utf8(id) {
            Err(_) => return Err(format!("the id {} is not UTF-8; save it as that", shown(id))),
            Ok("") => return Err("an id is missing".into()),
            Ok(_) if node == NONE => return Err(format!("there are more than {NONE} nodes")),
            Ok(text) => self.ids.push(text.into()),
        }
        match short(id) {
            Some(id) => self.short.insert(id, node),
            None => self.long.insert(id.into(), node),
        };
        Ok(node)
    }

    /// The ids, if all are numbers that print as they were written.
    pub fn numbers(&self) -> Option<Vec<u64>> {
        self.ids.iter().map(|id| plain_number(id)).collect()
    }

    pub fn into_ids(self) -> NodeIds {
        NodeIds::from_distinct_texts(self.ids)
    }

    /// In rising order if all are integers, with `batches` renumbered to match.
    pub fn into_ordered_ids(
        mut self,
        batches: &mut Vec<EdgeBatch>,
        spill: Option<&Spill>,
    ) -> Result<NodeIds> {
        let keys = self.ids.iter().zip(0..).map(|(id, node)| Some((id.parse().ok()?, node)));
        let Some(mut keys) = keys.collect::<Option<Vec<(i128, usize)>>>() else {
            self.check_spellings()?;
            return Ok(self.into_ids());
        };
        keys.sort_unstable();
        let mut nodes = vec![0; keys.len()];
        keys.iter().zip(0..).for_each(|(&(_, old), new)| nodes[old] = new);
        kept::renumber(batches, spill, &|batch| {
            batch.ends.as_mut_slice::<u32>().iter_mut().for_each(|end| *end = nodes[*end as usize]);
        })?;
        self.ids = keys.iter().map(|&(_, old)| std::mem::take(&mut self.ids[old])).collect();
        Ok(self.into_ids())
    }

    /// A column that was saved as floats would name other nodes than its neighbour does.
    fn check_spellings(&self) -> Result<()> {
        if !self.ids.iter().all(|id| is_number(id)) {
            return Ok(());
        }
        for id in self.ids.iter().filter(|id| id.contains(['.', 'e', 'E'])) {
            let whole = id.parse::<f64>().ok().filter(|value| value.fract() == 0.0);
            if let Some(whole) = whole
                && self.find(whole.to_string().as_bytes()).is_some()
            {
                refuse!("the ids {id} and {whole} could be one node or two; write them alike");
            }
        }
        Ok(())
    }
}

#[inline]
fn short(id: &[u8]) -> Option<Short> {
    let mut short = Short::default();
    let [text @ .., length] = &mut short;
    text.get_mut(..id.len())?.copy_from_slice(id);
    *length = id.len() as u8;
    Some(short)
}
