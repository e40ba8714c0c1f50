//! Running a kernel's tasks on the caller's rayon pool.
//!
//! Where the cut into tasks affects rounding it follows the problem's size alone, so results never
//! depend on who runs which. The calling thread works too, and never waits for a helper that has
//! not started: small kernels lose nothing to a sleeping pool. Nor does it run other rayon jobs
//! while it waits, which would expose them to its thread-local state.

use std::any::Any;
use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::InstructionSet;

/// How long a helper waits for the caller's next kernel before it returns to the pool. Waking a
/// thread takes longer than many kernels do.
const LINGER: Duration = Duration::from_micros(100);

/// Whether work that fills so many `tasks` is done sooner on several threads. With too few, moving
/// the data to another core takes longer than they do. AVX-512 halves their time.
#[inline]
pub(crate) fn is_worth_sharing(tasks: usize) -> bool {
    tasks >= 4 || (tasks >= 2 && InstructionSet::current() < InstructionSet::Avx512)
}

/// Calls `task(i)` for each `i` in `0..count`; on this thread alone unless it is `worth_sharing`.
#[inline]
pub(crate) fn for_each(count: usize, worth_sharing: bool, task: impl Fn(usize) + Sync) {
    if worth_sharing && count > 1 { share(count, &task) } else { (0..count).for_each(task) }
}

/// Calls `task` for each run of `size` numbers in `0..len`.
#[inline]
pub(crate) fn for_each_range(len: usize, size: usize, task: impl Fn(Range<usize>) + Sync) {
    let size = size.max(1);
    let count = len.div_ceil(size);
    for_each(count, is_worth_sharing(len / size), |i| task(i * size..len.min((i + 1) * size)));
}

/// Calls `task(start, chunk)` for each chunk of `size` elements.
#[inline]
pub(crate) fn for_each_chunk<T: Send>(
    out: &mut [T],
    size: usize,
    task: impl Fn(usize, &mut [T]) + Sync,
) {
    let (len, out) = (out.len(), Disjoint::new(out));
    // SAFETY: the ranges do not overlap.
    for_each_range(len, size, |range| task(range.start, unsafe { out.range(range) }));
}

/// A slice of which each task writes its own part.
pub(crate) struct Disjoint<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: the callers of `range` and users of `start` keep tasks apart.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}

impl<'a, T> Disjoint<'a, T> {
    pub fn new(slice: &'a mut [T]) -> Self {
        Self { start: slice.as_mut_ptr(), len: slice.len(), borrow: PhantomData }
    }

    pub fn start(&self) -> *mut T {
        self.start
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn holds(&self, element: *const T) -> bool {
        (self.start..self.start.wrapping_add(self.len)).contains(&element.cast_mut())
    }

    /// # Safety
    /// Nothing else may use these elements while the result lives.
    #[inline]
    pub unsafe fn range(&self, range: Range<usize>) -> &'a mut [T] {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: the range is in bounds, and exclusive by the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(range.start), range.len()) }
    }

    /// Some rows of a row-major matrix.
    ///
    /// # Safety
    /// As for [`Self::range`].
    #[inline]
    pub unsafe fn rows(&self, rows: &Range<usize>, width: usize) -> &'a mut [T] {
        // SAFETY: the caller's promise.
        unsafe { self.range(rows.start * width..rows.end * width) }
    }
}

thread_local! {
    /// A kernel that is called from a shared task stays on its thread.
    static IS_IN_TASK: Cell<bool> = const { Cell::new(false) };
}

type Task<'a> = dyn Fn(usize) + Sync + 'a;

/// One kernel's tasks.
struct Job {
    /// Valid while any task is unfinished, since the caller waits for that.
    task: *const Task<'static>,
    /// Each thread starts on its own share, so that consecutive kernels find their rows in its
    /// cache, and then helps with the others.
    shares: Box<[Share]>,
    unfinished: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

// SAFETY: the task is `Sync`, and is only called through a shared reference.
unsafe impl Send for Job {}
// SAFETY: as above.
unsafe impl Sync for Job {}

#[repr(align(64))]
struct Share {
    next: AtomicUsize,
    end: usize,
}

impl Job {
    fn work(&self, seat: usize) {
        IS_IN_TASK.set(true);
        let mut finished = 0;
        for share in self.shares.iter().cycle().skip(seat).take(self.shares.len()) {
            while let i = share.next.fetch_add(1, SeqCst)
                && i < share.end
            {
                // SAFETY: task `i` is unfinished, so the caller is still inside `share`.
                let task = unsafe { &*self.task };
                if let Err(payload) = catch_unwind(AssertUnwindSafe(|| task(i))) {
                    *lock(&self.panic) = Some(payload);
                }
                finished += 1;
            }
        }
        IS_IN_TASK.set(false);
        self.unfinished.fetch_sub(finished, SeqCst);
    }
}

/// Where one calling thread posts its jobs.
#[derive(Default)]
struct Board {
    job: Mutex<Option<Arc<Job>>>,
    posted: AtomicUsize,
    /// Helpers at work or still queued, so that a busy pool's queue does not grow.
    helpers: AtomicUsize,
}

impl Board {
    /// Takes a helper's seat, unless `threads` are busy already. The caller has seat 0.
    fn enlist(&self, threads: usize) -> Option<usize> {
        let admit = |helpers: usize| (helpers + 1 < threads).then_some(helpers + 1);
        self.helpers.try_update(SeqCst, SeqCst, admit).ok().map(|helpers| helpers + 1)
    }

    fn help(&self, seat: usize, threads: usize) {
        loop {
            let seen = self.posted.load(SeqCst);
            let job = lock(&self.job).clone();
            job.inspect(|job| job.work(seat));
            let deadline = Instant::now() + LINGER;
            let is_news = || self.posted.load(SeqCst) != seen;
            if !wait_until(is_news, || Instant::now() > deadline) {
                self.helpers.fetch_sub(1, SeqCst);
                // A job posted just now counted on this helper.
                if !is_news() || self.enlist(threads).is_none() {
                    return;
                }
            }
        }
    }
}

fn share(count: usize, task: &Task) {
    thread_local! {
        static BOARD: Arc<Board> = Arc::default();
    }
    let threads = rayon::current_num_threads().min(count);
    if threads == 1 || IS_IN_TASK.get() {
        return (0..count).for_each(task);
    }
    let bound = |seat: usize| seat * count / threads;
    let job = Arc::new(Job {
        // SAFETY: only the lifetime changes; see the field.
        task: unsafe { std::mem::transmute::<*const Task, *const Task<'static>>(task) },
        shares: (0..threads).map(|i| Share { next: bound(i).into(), end: bound(i + 1) }).collect(),
        unfinished: count.into(),
        panic: Mutex::new(None),
    });
    // A thread that is exiting has no board, and works alone.
    let _ = BOARD.try_with(|board| {
        *lock(&board.job) = Some(job.clone());
        board.posted.fetch_add(1, SeqCst);
        while let Some(seat) = board.enlist(threads) {
            let board = board.clone();
            rayon::spawn(move || board.help(seat, threads));
        }
    });
    job.work(0);
    wait_until(|| job.unfinished.load(SeqCst) == 0, || false);
    if let Some(payload) = lock(&job.panic).take() {
        resume_unwind(payload);
    }
}

/// Spins until `done`, yielding now and then. Returns false if it gave up instead.
fn wait_until(done: impl Fn() -> bool, give_up: impl Fn() -> bool) -> bool {
    loop {
        for _ in 0..128 {
            if done() {
                return true;
            }
            std::hint::spin_loop();
        }
        if give_up() {
            return false;
        }
        std::thread::yield_now();
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
