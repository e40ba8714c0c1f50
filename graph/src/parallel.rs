//! Sharing coarse tasks among the threads of rayon's pool.
//!
//! Each use of a parallel iterator compiles some two hundred functions of its own. These tasks go
//! through a trait object instead, and share one copy.

use std::ops::Range;
use std::sync::Mutex;

/// The result of `task` on each item, in order. An item should be microseconds of work at least.
pub(crate) fn map<T: Send, U: Send>(items: Vec<T>, task: &(dyn Fn(T) -> U + Sync)) -> Vec<U> {
    map_in_runs(items, 1, &|(): &mut (), item| task(item))
}

/// [`map`], where each run of at most `most` items shares some working space.
pub(crate) fn map_in_runs<T: Send, S: Default, U: Send>(
    items: Vec<T>,
    most: usize,
    task: &(dyn Fn(&mut S, T) -> U + Sync),
) -> Vec<U> {
    const ONCE: &str = "each item has one task";
    let slots = Vec::from_iter(items.into_iter().map(|item| Mutex::new((Some(item), None))));
    halve(0..slots.len(), most.max(1), &|run| {
        let mut scratch = S::default();
        for slot in &slots[run] {
            let (item, result) = &mut *slot.lock().expect(ONCE);
            *result = Some(task(&mut scratch, item.take().expect(ONCE)));
        }
    });
    slots.into_iter().map(|slot| slot.into_inner().expect(ONCE).1.expect(ONCE)).collect()
}

fn halve(run: Range<usize>, most: usize, task: &(dyn Fn(Range<usize>) + Sync)) {
    if run.len() <= most {
        return task(run);
    }
    let middle = run.start.midpoint(run.end);
    rayon::join(|| halve(run.start..middle, most, task), || halve(middle..run.end, most, task));
}
