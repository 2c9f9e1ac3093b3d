//! Where a parallel loop is posted for other threads to join.
//!
//! A loop lives on its owner's stack, but its counters live in a slot, which outlives it. A helper looks at the loop
//! only after it has taken a chunk, and the owner waits for every chunk that was taken and for nothing else.

use crate::abi::{CANCELLED, Context, Task};
use crate::chunks::Chunks;
use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicI64, AtomicPtr, AtomicU32, AtomicUsize};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

thread_local! {
    /// How many parallel loops surround the task that this thread is running.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// One run of a parallel loop.
pub(crate) struct Loop<'a> {
    context: *const Context,
    cancel: &'a AtomicU32,
    task: Task,
    closure: *const u64,
    depth: usize,
    status: AtomicI32,
}

impl Loop<'_> {
    /// # Safety
    /// While the loop lives, `context` must be valid, and `task` safe to call with it and `closure` from any thread.
    pub(crate) unsafe fn new(context: *const Context, task: Task, closure: *const u64) -> Self {
        // SAFETY: the context is valid, and its flag is never null.
        let cancel = unsafe { &*(*context).cancel };
        Self { context, cancel, task, closure, depth: DEPTH.get(), status: AtomicI32::new(0) }
    }

    /// Runs tasks until they end or the loop stops.
    pub(crate) fn run(&self, tasks: Range<i64>) {
        let outer_depth = DEPTH.replace(self.depth + 1);
        for index in tasks.take_while(|_| self.status() == 0) {
            let status = match self.cancel.load(Relaxed) {
                // SAFETY: promised to `new`.
                0 => unsafe { (self.task)(self.context, self.closure, index) },
                _ => CANCELLED,
            };
            if status != 0 {
                let _ = self.status.compare_exchange(0, status, Relaxed, Relaxed);
            }
        }
        DEPTH.set(outer_depth);
    }

    /// 0, or the first other status of a task.
    pub(crate) fn status(&self) -> i32 {
        self.status.load(Relaxed)
    }
}

/// A loop as its helpers find it.
pub(crate) struct Posting<'a> {
    work: &'a Loop<'a>,
    chunks: Chunks,
    count: i64,
}

impl<'a> Posting<'a> {
    pub(crate) fn new(work: &'a Loop<'a>, chunks: Chunks) -> Self {
        Self { work, chunks, count: chunks.count() }
    }
}

/// One chunk, in [`Slot::offer`].
const CHUNK: i64 = 1 << 32;

#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Slot {
    /// In the high half, how many chunks are not yet taken; late helpers push that below 0, which does no harm.
    /// In the low half, a serial number that tells one loop from the next.
    offer: AtomicI64,
    /// How many chunks are not yet reported as finished.
    unfinished: AtomicI64,
    posting: AtomicPtr<Posting<'static>>,
    /// Copies of the loop's fields, which may be read without taking a chunk.
    context: AtomicPtr<Context>,
    depth: AtomicUsize,
    owner_sleeps: AtomicBool,
    sleep: Mutex<()>,
    finished: Condvar,
}

/// The right and the duty to run one chunk, which keeps its loop alive.
pub(crate) struct Ticket<'a> {
    slot: &'a Slot,
    offer: i64,
}

impl Slot {
    /// Offers the loop's chunks, and returns the first.
    ///
    /// # Safety
    /// The slot must be the caller's alone, and `posting` must live until [`Slot::unfinished`] is 0.
    pub(crate) unsafe fn post(&self, posting: &Posting) -> Ticket<'_> {
        self.posting.store(std::ptr::from_ref(posting).cast_mut().cast(), Relaxed);
        self.context.store(posting.work.context.cast_mut(), Relaxed);
        self.depth.store(posting.work.depth, Relaxed);
        self.unfinished.store(posting.count, Relaxed);
        let offer = posting.count * CHUNK + i64::from((self.offer.load(Relaxed) as u32).wrapping_add(1));
        self.offer.store(offer - CHUNK, SeqCst);
        Ticket { slot: self, offer }
    }

    pub(crate) fn has_chunks(&self) -> bool {
        self.offer.load(SeqCst) >= CHUNK
    }

    pub(crate) fn unfinished(&self) -> i64 {
        self.unfinished.load(SeqCst)
    }

    /// A chunk of whatever loop is here.
    pub(crate) fn take(&self) -> Option<Ticket<'_>> {
        let offer = self.has_chunks().then(|| self.offer.fetch_sub(CHUNK, Acquire))?;
        (offer >= CHUNK).then_some(Ticket { slot: self, offer })
    }

    /// A chunk of the loop here, if it belongs to the same call as `outer` and is nested deeper.
    pub(crate) fn take_nested(&self, outer: &Loop) -> Option<Ticket<'_>> {
        let offer = self.offer.load(Acquire);
        let nested = std::ptr::eq(self.context.load(Relaxed), outer.context) && self.depth.load(Relaxed) > outer.depth;
        // The serial number makes the exchange fail if another loop has come since those were read.
        (offer >= CHUNK && nested && self.offer.compare_exchange(offer, offer - CHUNK, Acquire, Relaxed).is_ok())
            .then_some(Ticket { slot: self, offer })
    }

    /// Sleeps until the loop is finished, or for `limit`.
    pub(crate) fn sleep(&self, limit: Duration) {
        let guard = self.sleep.lock().unwrap_or_else(PoisonError::into_inner);
        self.owner_sleeps.store(true, SeqCst);
        drop(self.finished.wait_timeout_while(guard, limit, |()| self.unfinished() != 0));
        self.owner_sleeps.store(false, Relaxed);
    }
}

impl Ticket<'_> {
    /// Runs this chunk, and then others of its loop until none is left.
    pub(crate) fn run(self) {
        let slot = self.slot;
        // SAFETY: the owner keeps the posting alive until this chunk is reported, after its last use here.
        let Posting { work, chunks, count } = *unsafe { &*slot.posting.load(Relaxed) };
        let (mut next, mut finished) = (Some(self), 0);
        while let Some(ticket) = next {
            // Once the loop has stopped this does nothing, so the few chunks that are left drain at once.
            work.run(chunks.tasks_of(count - ticket.offer / CHUNK));
            finished += 1;
            next = slot.take();
        }
        if slot.unfinished.fetch_sub(finished, SeqCst) == finished && slot.owner_sleeps.load(SeqCst) {
            drop(slot.sleep.lock());
            slot.finished.notify_one();
        }
    }
}
