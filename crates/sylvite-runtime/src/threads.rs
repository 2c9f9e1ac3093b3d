//! Parallel loops on a private pool, with the calling thread at work too.
//!
//! The thread that owns a loop takes chunks until none is left, and then waits only for those that other threads
//! are running. So a loop needs no worker to finish, and neither nesting nor many callers can deadlock.

use crate::chunks::Chunks;
use crate::loop_slot::{Loop, Posting, Slot};
use crate::{Error, PerProcess, Result};
use rayon_core::{ThreadPool, ThreadPoolBuilder};
use std::num::NonZero;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

const MAX_THREADS: usize = 1024;
const WORKER_STACK: usize = 8 << 20;

/// How long an idle worker spins, so that the next loop need not wake it.
const LINGER: Duration = Duration::from_micros(50);

/// How long an owner spins for the last chunks, and when it turns from yielding to sleeping.
const OWNER_SPINS: Duration = Duration::from_micros(20);
const OWNER_YIELDS: Duration = Duration::from_micros(300);

/// How often a sleeping owner looks for nested loops to help with.
const OWNER_NAP: Duration = Duration::from_millis(1);

/// How many workers one thread wakes. They wake the rest, so that no thread pays for dozens of system calls.
const WAKE_FAN_OUT: usize = 2;

static THREAD_COUNT: PerProcess<Result<usize>> = PerProcess::new(read_thread_count);
static POOL: PerProcess<Result<Option<Pool>>> = PerProcess::new(Pool::start);

/// How many threads run a parallel loop, the caller included.
///
/// It is `SYLVITE_NUM_THREADS`, read once, or the available parallelism if that is unset, empty or 0. If the
/// variable is not such a number, this is 1 and parallel loops fail with an error that says so.
pub fn thread_count() -> usize {
    *THREAD_COUNT.get().as_ref().unwrap_or(&1)
}

fn read_thread_count() -> Result<usize> {
    let setting = std::env::var_os("SYLVITE_NUM_THREADS").unwrap_or_default();
    match setting.to_string_lossy().trim() {
        "" | "0" => Ok(std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS)),
        text => text.parse().ok().filter(|count| (1..=MAX_THREADS).contains(count)).ok_or_else(|| {
            Error::new(format!("SYLVITE_NUM_THREADS is `{text}`, which is not a number from 1 to {MAX_THREADS}"))
                .help("unset it to use every core")
        }),
    }
}

/// Runs the tasks `0..count` of `work`. It is an error if the pool cannot be started.
pub(crate) fn parallel_for(work: &Loop, count: i64) -> Result<()> {
    let pool = if count > 1 { POOL.get().as_ref().map_err(Error::clone)?.as_ref() } else { None };
    match pool {
        Some(pool) => pool.run(work, count),
        None => work.run(0..count),
    }
    Ok(())
}

struct Pool {
    threads: ThreadPool,
    workers: usize,
    /// How many workers are in `serve`, or on their way there.
    serving: AtomicUsize,
    /// A bit for each slot that has an owner.
    occupied: AtomicU64,
    slots: Box<[Slot]>,
}

impl Pool {
    /// There is no pool if the caller is to work alone.
    fn start() -> Result<Option<Self>> {
        let workers = THREAD_COUNT.get().clone()? - 1;
        if workers == 0 {
            return Ok(None);
        }
        let threads = ThreadPoolBuilder::new()
            .num_threads(workers)
            .stack_size(WORKER_STACK)
            .thread_name(|index| format!("sylvite-{index}"))
            .build()
            .map_err(|error| {
                Error::new(format!("cannot start {workers} threads: {error}")).help("set SYLVITE_NUM_THREADS lower")
            })?;
        let slots = (0..u64::BITS).map(|_| Slot::default()).collect();
        Ok(Some(Self { threads, workers, serving: AtomicUsize::new(0), occupied: AtomicU64::new(0), slots }))
    }

    fn run(&'static self, work: &Loop, tasks: i64) {
        // Adding 1 carries into the lowest clear bit. With every slot taken, the workers have enough to do.
        let Ok(before) = self.occupied.fetch_update(SeqCst, Relaxed, |bits| Some(bits | bits.checked_add(1)?)) else {
            return work.run(0..tasks);
        };
        let index = before.trailing_ones();
        let slot = &self.slots[index as usize];
        let posting = Posting::new(work, Chunks { tasks, threads: self.workers as i64 + 1 });
        // SAFETY: the bit makes the slot ours, and `wait` returns only when no chunk is unfinished.
        let first = unsafe { slot.post(&posting) };
        self.recruit();
        first.run();
        self.wait(slot, work);
        self.occupied.fetch_and(!(1 << index), Release);
    }

    /// Waits for the chunks of `work` that other threads are running, and helps with loops nested in them.
    /// It joins no other loop: that could delay this one without bound, or need a lock that the caller holds.
    fn wait(&self, slot: &Slot, work: &Loop) {
        let mut idle_since = None;
        while slot.unfinished() != 0 {
            if let Some(ticket) = self.occupied_slots().find_map(|other| other.take_nested(work)) {
                ticket.run();
                idle_since = None;
                continue;
            }
            match idle_since.get_or_insert_with(Instant::now).elapsed() {
                idle if idle < OWNER_SPINS => std::hint::spin_loop(),
                idle if idle < OWNER_YIELDS => std::thread::yield_now(),
                _ => slot.sleep(OWNER_NAP),
            }
        }
    }

    fn occupied_slots(&self) -> impl Iterator<Item = &Slot> {
        let mut bits = self.occupied.load(SeqCst);
        std::iter::from_fn(move || {
            let slot = self.slots.get(bits.trailing_zeros() as usize)?;
            bits &= bits - 1;
            Some(slot)
        })
    }

    /// Wakes workers, if the posted loops have chunks for more than are serving.
    fn recruit(&'static self) {
        if self.serving.load(SeqCst) == self.workers {
            return;
        }
        // Each loop's owner runs one of its chunks.
        let helpers: i64 = self.occupied_slots().map(|slot| (slot.unfinished() - 1).max(0)).sum();
        let wanted = self.workers.min(helpers as usize);
        for _ in 0..WAKE_FAN_OUT {
            if self.serving.fetch_update(SeqCst, SeqCst, |serving| (serving < wanted).then_some(serving + 1)).is_ok() {
                self.threads.spawn(|| self.serve());
            }
        }
    }

    /// A worker's life between sleeps.
    fn serve(&'static self) {
        let mut idle_since = Instant::now();
        loop {
            if let Some(ticket) = self.occupied_slots().find_map(Slot::take) {
                self.recruit();
                ticket.run();
                idle_since = Instant::now();
            } else if idle_since.elapsed() < LINGER {
                std::hint::spin_loop();
            } else {
                break;
            }
        }
        self.serving.fetch_sub(1, SeqCst);
        // A loop that was posted just now has counted on this worker.
        if self.occupied_slots().any(Slot::has_chunks) {
            self.recruit();
        }
    }
}
