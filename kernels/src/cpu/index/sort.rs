//! Sorting rows, or finding some of their ranks.

use std::ops::Range;

use super::keys::{Key, extremes, fill, key, short_key};
use crate::cpu::isa::{Isa, inlined, vectorise};
use crate::cpu::parallel::{self, Disjoint, is_worth_sharing};
use crate::memory::Scratch;
use crate::{Array, DType, Element, Order};

/// Values in a task.
const TASK: usize = 8192;
/// Keys that are compared at once.
const GROUP: usize = 16;
/// Up to this many items, comparing all pairs beats mispredicting branches.
const MOST_COUNTED: usize = 64;
/// Fewer items do not pay for a radix sort's tables.
const FEWEST_RADIX: usize = 200;

pub(super) fn rank<T: Element>(x: &Array, order: Order, ranks: Range<usize>) -> Array {
    let (isa, &[rows, len]) = (Isa::current(), x.shape()) else { unreachable!() };
    let (x, mut out) = (x.as_slice::<T>(), Array::unfilled(&[rows, ranks.len()], DType::I64));
    let (batch, slots) = ((TASK / len).max(1), Disjoint::new(out.as_mut_slice::<i64>()));
    let flip = if order == Order::Descending { u64::MAX } else { 0 };
    parallel::for_each(rows.div_ceil(batch), is_worth_sharing(x.len() / TASK), |task| {
        let rows = task * batch..rows.min((task + 1) * batch);
        // SAFETY: each task has its own rows.
        let out = unsafe { slots.rows(&rows, ranks.len()) };
        let (x, sort) = (&x[rows.start * len..rows.end * len], Sort { isa, len, ranks: &ranks });
        let fits = u32::try_from(len).is_ok();
        if T::DTYPE == DType::F32 && fits {
            return sort.rows(
                x,
                inlined!(move |x| short_key(x.to_f64() as f32) ^ flip as u32),
                32,
                out,
            );
        }
        let (low, high) = vectorise!(isa, |_simd| extremes(x, flip));
        match u64::BITS - (high - low).leading_zeros() {
            bits @ ..=32 if fits => {
                sort.rows(x, inlined!(move |x| ((key(x) ^ flip) - low) as u32), bits, out);
            }
            bits => sort.rows(x, inlined!(move |x| (key(x) ^ flip) - low), bits, out),
        }
    });
    out
}

#[derive(Clone, Copy)]
struct Sort<'a> {
    isa: Isa,
    len: usize,
    ranks: &'a Range<usize>,
}

impl Sort<'_> {
    /// The keys are below `2^bits`.
    fn rows<T: Copy, K: Key>(self, x: &[T], key: impl Fn(T) -> K, bits: u32, out: &mut [i64]) {
        let Self { isa, len, ranks } = self;
        let (mut keys, mut items) = (Scratch::<K>::new(x.len()), Scratch::new(len + GROUP));
        let keys = &mut keys[..];
        vectorise!(isa, |_simd| fill(keys, x, key));
        for (keys, out) in keys.chunks_exact(len).zip(out.chunks_exact_mut(ranks.len())) {
            let count = vectorise!(isa, |_simd| shortlist(keys, ranks.end, &mut items));
            if count <= MOST_COUNTED && size_of::<K>() == 4 {
                vectorise!(isa, |_simd| place_by_counting::<K>(&items, count, ranks, out));
                continue;
            }
            let items = &mut items[..count];
            if count >= FEWEST_RADIX && 2 * ranks.len() > count && bits <= 44 {
                radix_sort::<K>(items, bits);
            } else {
                arrange(items, ranks);
            }
            for (slot, &item) in out.iter_mut().zip(&items[ranks.clone()]) {
                *slot = K::position(item);
            }
        }
    }
}

/// Writes the items of at least the `wanted` smallest keys, in their order, and counts them.
#[inline(always)]
fn shortlist<K: Key>(keys: &[K], wanted: usize, items: &mut [K::Item]) -> usize {
    let columns = (2 * wanted).next_multiple_of(GROUP);
    if keys.len() < 4 * columns {
        for (at, (item, key)) in items.iter_mut().zip(keys).enumerate() {
            *item = key.item(at);
        }
        return keys.len();
    }
    // With the keys laid out as a matrix, enough columns have a key that is at most the bar.
    let least: &mut [K] = &mut bytemuck::cast_slice_mut(items)[..columns];
    for (column, least) in least.as_chunks_mut::<GROUP>().0.iter_mut().enumerate() {
        let mut so_far = [K::MAX; GROUP];
        for group in keys.as_chunks::<GROUP>().0[column..].iter().step_by(columns / GROUP) {
            for lane in 0..GROUP {
                so_far[lane] = so_far[lane].min(group[lane]);
            }
        }
        *least = so_far;
    }
    let (bar, mut count) = (*least.select_nth_unstable(wanted - 1).1, 0);
    for (block, keys) in keys.chunks(64).enumerate() {
        let mut bits = match <&[K; 64]>::try_from(keys) {
            Ok(whole) => at_most(whole, bar),
            Err(_) => at_most(keys, bar),
        };
        while bits != 0 {
            let at = bits.trailing_zeros() as usize;
            (items[count], bits) = (keys[at].item(64 * block + at), bits & (bits - 1));
            count += 1;
        }
    }
    count
}

/// A bit for each of up to 64 keys.
#[inline(always)]
fn at_most<K: Key>(keys: &[K], bar: K) -> u64 {
    let mut bits = 0;
    for (at, &key) in keys.iter().enumerate() {
        bits |= u64::from(key <= bar) << at;
    }
    bits
}

/// An item's rank is the number of smaller ones. There is room for a group after the last.
#[inline(always)]
fn place_by_counting<K: Key>(
    items: &[K::Item],
    count: usize,
    ranks: &Range<usize>,
    out: &mut [i64],
) {
    let mut positions = [0; MOST_COUNTED];
    for (first, group) in (0..count).step_by(GROUP).zip(items.as_chunks::<GROUP>().0) {
        let mut smaller = [0u64; GROUP];
        for other in &items[..count] {
            for lane in 0..GROUP {
                smaller[lane] += u64::from(*other < group[lane]);
            }
        }
        for (&rank, &item) in smaller.iter().zip(group).take(count - first) {
            positions[rank as usize % MOST_COUNTED] = K::position(item);
        }
    }
    out.copy_from_slice(&positions[ranks.clone()]);
}

/// Puts at `ranks` what a sort would.
fn arrange<Item: Ord>(mut items: &mut [Item], ranks: &Range<usize>) {
    if ranks.end < items.len() {
        items = items.select_nth_unstable(ranks.end).0;
    }
    if ranks.start > 0 {
        items = items.select_nth_unstable(ranks.start - 1).2;
    }
    items.sort_unstable();
}

/// A stable sort by keys of so many `bits`, from the least significant digit.
fn radix_sort<K: Key>(items: &mut [K::Item], bits: u32) {
    let passes = bits.div_ceil(if items.len() < 1 << 13 { 8 } else { 11 }).max(1);
    let width = bits.div_ceil(passes).max(1);
    let (mut spare, mut starts) = (Scratch::new(items.len()), Scratch::<usize>::new(1 << width));
    let (mut from, mut to, starts) = (items, &mut spare[..], &mut starts[..]);
    for pass in 0..passes {
        let digit = |item| K::digits(item, pass * width) & ((1 << width) - 1);
        starts.fill(0);
        from.iter().for_each(|&item| starts[digit(item)] += 1);
        starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for &item in &*from {
            let start = &mut starts[digit(item)];
            to[*start] = item;
            *start += 1;
        }
        (from, to) = (to, from);
    }
    if passes % 2 == 1 {
        to.copy_from_slice(from);
    }
}
