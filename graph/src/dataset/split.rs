//! Which items are for training, validation and testing.

use backedge_autograd::Rng;
use rand::seq::SliceRandom;

use super::Targets;
use crate::Result;
use crate::error::{ensure, refuse};

pub(crate) const PART_NAMES: [&str; 3] = ["training", "validation", "test"];
/// Quantities are stratified by up to this many quantiles, of at least `QUANTILE_ITEMS` items each.
const QUANTILES: usize = 10;
const QUANTILE_ITEMS: usize = 50;

/// Three sets of nodes, graphs or edges that do not overlap. Those made here hold only items with a
/// label, in rising order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Split {
    /// For fitting the weights and the preprocessing.
    pub train: Vec<u32>,
    /// For choosing among models.
    pub val: Vec<u32>,
    /// For the final figure.
    pub test: Vec<u32>,
}

impl Split {
    /// At random, with each class in the proportions of `shares`: training, validation and test.
    /// Every class gets a training item. Quantities are grouped by their quantiles, and flags by
    /// the rarest that an item has.
    pub fn stratified(targets: &Targets, shares: [f64; 3], seed: u64) -> Result<Self> {
        let ends = ends(shares)?;
        let mut parts = [const { Vec::new() }; 3];
        for items in shuffled_strata(targets, seed)? {
            let [a, b] =
                ends.map(|end| (end(items.len()).round() as usize).max(1).min(items.len()));
            for (part, range) in parts.iter_mut().zip([0..a, a..b, b..items.len()]) {
                part.extend(&items[range]);
            }
        }
        Ok(parts.into())
    }

    /// The earliest items for training and the latest for testing, as near to `shares` as can be
    /// with items of equal time in one part.
    pub fn chronological(targets: &Targets, times: &[f64], shares: [f64; 3]) -> Result<Self> {
        let ends = ends(shares)?;
        let mut items = labelled(targets)?;
        let (rows, count) = (targets.rows(), items.len());
        ensure!(times.len() == rows, "there are {} times for {rows} items", times.len());
        let time = |item: u32| times[item as usize];
        let untimed = items.iter().filter(|&&item| time(item).is_nan()).count();
        ensure!(untimed == 0, "{untimed} items have a label but no time; give each a time");
        items.sort_by(|&a, &b| time(a).total_cmp(&time(b)));

        // Where each run of equal times ends. A part with a share takes at least one run.
        let is_cut = |&at: &usize| at == count || time(items[at - 1]) != time(items[at]);
        let cuts = Vec::from_iter((1..=count).filter(is_cut));
        let [val, test] = [shares[1], shares[2]].map(|share| usize::from(share > 0.0));
        ensure!(
            cuts.len() > val + test,
            "{} different times are too few to split by time",
            cuts.len()
        );
        let nearest = |allowed: std::ops::Range<usize>, wanted: f64| {
            let distance = |cut: usize| (cuts[cut] as f64 - wanted).abs();
            allowed.min_by(|&a, &b| distance(a).total_cmp(&distance(b))).expect("there are enough")
        };
        let a = nearest(0..cuts.len() - val - test, ends[0](count));
        let b = nearest(a + val..cuts.len() - test, ends[1](count));
        Ok([0..cuts[a], cuts[a]..cuts[b], cuts[b]..count].map(|part| items[part].to_vec()).into())
    }

    /// One round of stratified cross-validation: the fold numbered `fold`, from 0, is for testing,
    /// the next for validation, and the rest for training. With one seed, the rounds test each
    /// item once.
    pub fn fold(targets: &Targets, fold: usize, folds: usize, seed: u64) -> Result<Self> {
        ensure!(folds >= 3, "training, validation and testing need 3 folds or more, not {folds}");
        ensure!(fold < folds, "there is no fold {fold} among {folds}, numbered from 0");
        let items = shuffled_strata(targets, seed)?.concat();
        ensure!(items.len() >= folds, "{} labels are too few for {folds} folds", items.len());
        let mut parts = [const { Vec::new() }; 3];
        for (position, item) in items.into_iter().enumerate() {
            let folds_after_test = (position + folds - fold) % folds;
            parts[2usize.saturating_sub(folds_after_test)].push(item);
        }
        Ok(parts.into())
    }

    /// The training, validation and test items.
    pub fn parts(&self) -> [&[u32]; 3] {
        [&self.train, &self.val, &self.test]
    }

    /// Refuses an item that does not exist, is listed twice or has no label.
    pub(crate) fn check(
        parts: [&[impl Copy + Into<i64>]; 3],
        noun: &str,
        is_labelled: &[bool],
    ) -> Result<()> {
        let mut part_of = vec![None; is_labelled.len()];
        for (part, items) in parts.into_iter().enumerate() {
            let name = PART_NAMES[part];
            for item in items.iter().map(|&item| item.into()) {
                let Some(owner) = usize::try_from(item).ok().and_then(|it| part_of.get_mut(it))
                else {
                    refuse!("the {name} {noun} {item} is not among the {}", is_labelled.len());
                };
                if let Some(other) =
                    owner.replace(part as u8).map(|other| PART_NAMES[other as usize])
                {
                    ensure!(other != name, "the {name} {noun} {item} is listed twice");
                    refuse!("{noun} {item} is among both the {other} and the {name} {noun}s");
                }
                ensure!(
                    is_labelled[item as usize],
                    "the {name} {noun} {item} has no label; a negative label means none"
                );
            }
        }
        Ok(())
    }
}

impl From<[Vec<u32>; 3]> for Split {
    /// Of the training, validation and test items, which it sorts.
    fn from(mut parts: [Vec<u32>; 3]) -> Self {
        parts.iter_mut().for_each(|part| part.sort_unstable());
        let [train, val, test] = parts;
        Self { train, val, test }
    }
}

/// The sum of the shares for training, validation and test, if they are usable.
pub(crate) fn total_share(shares: [f64; 3]) -> Result<f64> {
    let total: f64 = shares.iter().sum();
    let valid = shares[0] > 0.0 && shares.iter().all(|&share| share >= 0.0) && total.is_finite();
    ensure!(valid, "a split needs a share for training and no negative share, not {shares:?}");
    Ok(total)
}

/// What a split draws from: not the stream that the same seed gives to training.
pub(crate) fn split_stream(seed: u64) -> Rng {
    Rng::new(!seed)
}

/// Where among so many items the training and the validation parts end.
fn ends(shares: [f64; 3]) -> Result<[impl Fn(usize) -> f64 + Copy; 2]> {
    let total = total_share(shares)?;
    Ok([shares[0], shares[0] + shares[1]].map(|share| move |items| items as f64 * share / total))
}

fn labelled(targets: &Targets) -> Result<Vec<u32>> {
    targets.check()?;
    let flags = (0..).zip(targets.is_labelled());
    let items = Vec::from_iter(flags.filter_map(|(item, has_label)| has_label.then_some(item)));
    ensure!(!items.is_empty(), "there are no labels");
    Ok(items)
}

/// The items with labels, in groups of like ones.
fn shuffled_strata(targets: &Targets, seed: u64) -> Result<Vec<Vec<u32>>> {
    let (mut items, width) = (labelled(targets)?, targets.names().len());
    let grouped = |stratum: &dyn Fn(usize) -> usize| {
        let mut strata = vec![Vec::new(); width + 1];
        items.iter().for_each(|&item| strata[stratum(item as usize)].push(item));
        strata
    };
    let mut strata = match targets {
        Targets::Classes { of_item, .. } => grouped(&|item| of_item[item] as usize),
        Targets::Flags { values, .. } => {
            let is_set = Vec::from_iter(values.to_vec::<f64>().into_iter().map(|flag| flag == 1.0));
            let mut counts = vec![0usize; width];
            is_set.iter().enumerate().for_each(|(k, &set)| counts[k % width] += usize::from(set));
            grouped(&|item| {
                let flags = (0..width).filter(|flag| is_set[item * width + flag]);
                flags.min_by_key(|&flag| counts[flag]).unwrap_or(width)
            })
        }
        Targets::Quantities { values, .. } => {
            let first = values.narrow(1, 0, 1).to_vec::<f64>();
            items.sort_by(|&a, &b| first[a as usize].total_cmp(&first[b as usize]));
            let quantiles = (items.len() / QUANTILE_ITEMS).clamp(1, QUANTILES);
            items.chunks(items.len().div_ceil(quantiles)).map(<[u32]>::to_vec).collect()
        }
    };
    let mut rng = split_stream(seed);
    strata.iter_mut().for_each(|items| items.shuffle(&mut rng));
    Ok(strata)
}
