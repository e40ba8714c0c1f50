//! Sorting entries into compressed rows.
//!
//! One parallel pass deals the entries into buckets of neighbouring rows, each already where it
//! will end up. Each bucket is then radix-sorted while it is in the cache. Both steps are stable.

use std::{array, mem};

use backedge_autograd::DType;
use backedge_autograd::kernels::Array;
use backedge_autograd::sparse::Csr;

use crate::{Result, parallel};

/// About as many entries as a core can sort within its cache.
const BUCKET_ENTRIES: usize = 1 << 15;
/// About as many buckets as a core can fill at once.
const MOST_BUCKETS: usize = 1 << 9;
/// The most bits of a key that one pass sorts by.
const DIGIT_BITS: usize = 11;

/// Entries that one task deals out.
pub(super) trait Run<V>: Sync {
    /// Calls `entry(row, column, value)` for each, the same way every time.
    fn for_each(&self, entry: impl FnMut(u32, u32, V));
}

/// The plan of a sort.
pub(super) struct Buckets {
    shape: [usize; 2],
    /// A bucket has `1 << row_bits` rows.
    row_bits: u32,
    /// How many entries each run has for each bucket.
    counts: Vec<Vec<usize>>,
    is_parallel: bool,
}

impl Buckets {
    /// For `about` so many entries, all within `shape`.
    pub fn count<V>(shape: [usize; 2], about: usize, runs: &[impl Run<V>]) -> Self {
        let wanted = (about / BUCKET_ENTRIES).clamp(1, MOST_BUCKETS);
        let row_bits = bits_for(shape[0].div_ceil(wanted)).min(u16::BITS);
        let is_parallel = wanted > 1;
        let counts = map(is_parallel, runs.iter().collect(), |(): &mut (), run| {
            let mut counts = vec![0; shape[0].div_ceil(1 << row_bits)];
            run.for_each(|row, _, _| counts[(row >> row_bits) as usize] += 1);
            counts
        });
        Self { shape, row_bits, counts, is_parallel }
    }

    pub fn entries(&self) -> usize {
        self.counts.iter().flatten().sum()
    }

    /// Orders the entries by row, then by column, then as given, and fills `values` to match.
    pub fn sort<V: Copy + Send>(&self, runs: &[impl Run<V>], values: &mut [V]) -> Result<Csr> {
        if self.row_bits + bits_for(self.shape[1]) <= u32::BITS {
            return self.sort_with(runs, &mut vec![[]; values.len()], values);
        }
        let mut highs = Array::unfilled(&[values.len(), 2], DType::U8);
        self.sort_with(runs, highs.as_mut_slice().as_chunks_mut::<2>().0, values)
    }

    fn sort_with<const HIGH: usize, V: Copy + Send>(
        &self,
        runs: &[impl Run<V>],
        highs: &mut [[u8; HIGH]],
        values: &mut [V],
    ) -> Result<Csr> {
        let mut columns = Array::unfilled(&[values.len()], DType::U32);
        let mut offsets = Array::unfilled(&[self.shape[0] + 1], DType::I64);
        let lows = columns.as_mut_slice();
        self.deal(runs, Slots { highs, lows, values });

        let mut slots = Slots { highs, lows, values };
        let (first, ends) = offsets.as_mut_slice::<i64>().split_at_mut(1);
        first[0] = 0;
        let (mut buckets, mut start) = (Vec::new(), 0);
        for (bucket, ends) in ends.chunks_mut(1 << self.row_bits).enumerate() {
            let entries = self.counts.iter().map(|counts| counts[bucket]).sum();
            buckets.push((slots.split_off(entries), start as i64, ends));
            start += entries;
        }
        map(self.is_parallel, buckets, |scratch, (slots, start, ends)| {
            slots.sort(bits_for(self.shape[1]), scratch, ends);
            ends.iter_mut().fold(start, |start, end| {
                *end += start;
                *end
            });
        });
        Ok(Csr::new(offsets, columns, self.shape[1])?)
    }

    fn deal<const HIGH: usize, V: Copy + Send>(
        &self,
        runs: &[impl Run<V>],
        mut slots: Slots<HIGH, V>,
    ) {
        let mut shares: Vec<_> = runs.iter().map(|run| (run, Vec::new())).collect();
        for bucket in 0..self.shape[0].div_ceil(1 << self.row_bits) {
            for ((_, shares), counts) in shares.iter_mut().zip(&self.counts) {
                shares.push((slots.split_off(counts[bucket]), 0));
            }
        }
        map(self.is_parallel, shares, |(): &mut (), (run, mut shares)| {
            let (row_bits, column_bits) = (self.row_bits, bits_for(self.shape[1]));
            let shares = shares.as_mut_slice();
            run.for_each(move |row, column, value| {
                let (slots, filled) = &mut shares[(row >> row_bits) as usize];
                let slot = mem::replace(filled, *filled + 1);
                let key = u64::from(row & ((1 << row_bits) - 1)) << column_bits | u64::from(column);
                slots.lows[slot] = key as u32;
                slots.values[slot] = value;
                if HIGH > 0 {
                    slots.highs[slot] = array::from_fn(|byte| (key >> (32 + 8 * byte)) as u8);
                }
            });
        });
    }
}

/// Room for some entries. An entry's *key* is its row within its bucket, above its column. The low
/// 32 bits lie where the column will, and most keys have no more.
struct Slots<'a, const HIGH: usize, V> {
    highs: &'a mut [[u8; HIGH]],
    lows: &'a mut [u32],
    values: &'a mut [V],
}

#[derive(Clone, Copy)]
struct Entry<const HIGH: usize, V> {
    high: [u8; HIGH],
    low: u32,
    value: V,
}

impl<const HIGH: usize, V> Entry<HIGH, V> {
    fn key(&self) -> u64 {
        let high = self.high.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
        high << 32 | u64::from(self.low)
    }
}

impl<const HIGH: usize, V: Copy> Slots<'_, HIGH, V> {
    /// Takes the first `count`.
    fn split_off(&mut self, count: usize) -> Self {
        let counted = "the entries were counted";
        Self {
            highs: self.highs.split_off_mut(..count).expect(counted),
            lows: self.lows.split_off_mut(..count).expect(counted),
            values: self.values.split_off_mut(..count).expect(counted),
        }
    }

    /// Sorts a bucket, leaves only the columns of its keys, and finds the `lengths` of its rows.
    fn sort(
        self,
        column_bits: u32,
        [entries, spare]: &mut [Vec<Entry<HIGH, V>>; 2],
        lengths: &mut [i64],
    ) {
        let column_mask = ((1u64 << column_bits) - 1) as u32;
        let given = self.highs.iter().zip(&*self.lows).zip(&*self.values);
        entries.clear();
        entries.extend(given.map(|((&high, &low), &value)| Entry { high, low, value }));
        lengths.fill(0);
        entries.iter().for_each(|entry| lengths[(entry.key() >> column_bits) as usize] += 1);

        if !entries.is_sorted_by_key(Entry::key) {
            let has_sorted_columns = self.lows.is_sorted_by_key(|low| low & column_mask);
            let first_bit = if has_sorted_columns { column_bits } else { 0 };
            let bits = first_bit..column_bits + bits_for(lengths.len());
            let width = bits.len().div_ceil(bits.len().div_ceil(DIGIT_BITS));
            spare.resize(entries.len(), entries[0]);
            for shift in bits.step_by(width) {
                sort_by_digit(entries, spare, 1 << width, |entry| (entry.key() >> shift) as usize);
                mem::swap(entries, spare);
            }
        }
        for ((column, value), entry) in self.lows.iter_mut().zip(self.values).zip(entries) {
            (*column, *value) = (entry.low & column_mask, entry.value);
        }
    }
}

/// A counting sort by `key` modulo `base`, a power of two.
fn sort_by_digit<T: Copy>(from: &[T], to: &mut [T], base: usize, key: impl Fn(&T) -> usize) {
    let mut cursors = vec![0; base];
    from.iter().for_each(|item| cursors[key(item) & (base - 1)] += 1);
    cursors.iter_mut().fold(0, |start, cursor| start + mem::replace(cursor, start));
    for item in from {
        let cursor = &mut cursors[key(item) & (base - 1)];
        to[mem::replace(cursor, *cursor + 1)] = *item;
    }
}

/// The bits that number `count` things.
fn bits_for(count: usize) -> u32 {
    count.next_power_of_two().ilog2()
}

/// Maps `items` in order, with working space that is reused.
fn map<T: Send, S: Default, U: Send>(
    is_parallel: bool,
    items: Vec<T>,
    task: impl Fn(&mut S, T) -> U + Sync,
) -> Vec<U> {
    // Short enough to balance the load, and long enough to be worth fresh working space.
    let runs = if is_parallel { 16 * rayon::current_num_threads() } else { 1 };
    let most = items.len().div_ceil(runs);
    parallel::map_in_runs(items, most, &task)
}
