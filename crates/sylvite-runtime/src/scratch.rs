//! Memory for intermediate results, kept between calls so that it is not mapped and faulted in again.
//!
//! Each thread has a shelf of blocks. A shelf has a lock so that other threads can empty it, but they seldom do, so
//! allocating and freeing a size that the thread has used before touches no shared cache line.

use crate::abi::{SCRATCH_ALIGNMENT, SCRATCH_PADDING};
use crate::memory::Memory;
use crate::{PerProcess, thread_count};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The most scratch memory that is kept between calls, in bytes. A running call may use more.
pub const SCRATCH_LIMIT: usize = 1 << 30;

/// Addresses that are equal modulo this share a set of the L1 cache, and their loads and stores seem to alias.
const ALIASING_PERIOD: usize = 4096;

/// How far apart successive blocks start within that period. It visits every cache line before it repeats.
const STAGGER: usize = 25 * SCRATCH_ALIGNMENT;

/// From this size up, another thread's block is cheaper than fresh pages.
const WORTH_SHARING: usize = 1 << 20;

/// Names a call while it runs.
pub(crate) type CallId = usize;

struct Block {
    address: usize,
    capacity: usize,
    call: CallId,
    _memory: Box<Memory>,
}

#[derive(Default)]
struct Shelf {
    /// The most recently freed block is last.
    kept: Vec<Block>,
    lent: Vec<Block>,
    next_offset: usize,
}

#[derive(Default)]
#[repr(align(128))]
struct SharedShelf(Mutex<Shelf>);

struct Scratch {
    /// A power of two of them.
    shelves: Box<[SharedShelf]>,
    /// The capacity of every block, kept or lent.
    held: AtomicUsize,
}

static SCRATCH: PerProcess<Scratch> = PerProcess::new(|| Scratch {
    // Spare shelves keep callers' threads from sharing one with a worker.
    shelves: (0..(4 * thread_count()).next_power_of_two().max(64)).map(|_| SharedShelf::default()).collect(),
    held: AtomicUsize::new(0),
});

/// Returns to the system all scratch memory that no running call is using.
pub fn release_scratch() {
    SCRATCH.get().shrink_to(0);
}

/// How many bytes of scratch memory are in use or kept.
pub fn scratch_bytes() -> usize {
    SCRATCH.get().held.load(Relaxed)
}

/// The address of `bytes` of aligned and padded memory, lent to `call`.
pub(crate) fn allocate(call: CallId, bytes: u64) -> Option<*mut u8> {
    let scratch = SCRATCH.get();
    let bytes = usize::try_from(bytes).ok()?;
    let mut shelf = scratch.own_shelf();
    let mut block = match shelf.take(bytes) {
        Some(block) => block,
        None => {
            let offset = shelf.next_offset;
            shelf.next_offset = (offset + STAGGER) % ALIASING_PERIOD;
            // No thread holds two shelves at once.
            drop(shelf);
            let block = scratch.take_from_any(bytes).or_else(|| scratch.new_block(bytes, offset))?;
            shelf = scratch.own_shelf();
            block
        }
    };
    block.call = call;
    let address = block.address;
    shelf.lent.push(block);
    Some(std::ptr::with_exposed_provenance_mut(address))
}

/// Takes back what [`allocate`] lent, to this thread or another.
pub(crate) fn free(memory: *mut u8) {
    let scratch = SCRATCH.get();
    if !scratch.own_shelf().take_back(memory.addr()) {
        scratch.all_shelves().any(|mut shelf| shelf.take_back(memory.addr()));
    }
}

/// Takes back all that is still lent to `call`.
pub(crate) fn reclaim(call: CallId) {
    for mut shelf in SCRATCH.get().all_shelves() {
        let Shelf { kept, lent, .. } = &mut *shelf;
        kept.extend(lent.extract_if(.., |block| block.call == call));
    }
}

/// Drops what is kept beyond [`SCRATCH_LIMIT`].
pub(crate) fn trim() {
    SCRATCH.get().shrink_to(SCRATCH_LIMIT);
}

impl Shelf {
    /// The most recently freed block that holds `bytes` without wasting over half of itself.
    fn take(&mut self, bytes: usize) -> Option<Block> {
        let fitting = bytes..=bytes.saturating_mul(2).max(ALIASING_PERIOD);
        let index = self.kept.iter().rposition(|block| fitting.contains(&block.capacity))?;
        Some(self.kept.remove(index))
    }

    fn take_back(&mut self, address: usize) -> bool {
        let index = self.lent.iter().rposition(|block| block.address == address);
        index.map(|index| self.kept.push(self.lent.swap_remove(index))).is_some()
    }
}

impl SharedShelf {
    fn lock(&self) -> MutexGuard<'_, Shelf> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Scratch {
    fn own_shelf(&self) -> MutexGuard<'_, Shelf> {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static THREAD: usize = THREADS.fetch_add(1, Relaxed));
        self.shelves[THREAD.with(|thread| thread & (self.shelves.len() - 1))].lock()
    }

    fn all_shelves(&self) -> impl Iterator<Item = MutexGuard<'_, Shelf>> {
        self.shelves.iter().map(SharedShelf::lock)
    }

    fn take_from_any(&self, bytes: usize) -> Option<Block> {
        (bytes >= WORTH_SHARING).then(|| self.all_shelves().find_map(|mut shelf| shelf.take(bytes)))?
    }

    #[cold]
    fn new_block(&self, bytes: usize, offset: usize) -> Option<Block> {
        // Rounding up by a sixteenth or so lets the block serve the next, slightly larger, request too.
        let granule = (bytes.checked_next_power_of_two()? / 16).max(ALIASING_PERIOD);
        let capacity = bytes.max(1).next_multiple_of(granule);
        // If the request is large, this also makes room for it on a machine that is nearly full.
        self.shrink_to(SCRATCH_LIMIT.saturating_sub(capacity));
        let mut memory = Box::new(Memory::zeroed((offset + capacity + SCRATCH_PADDING) as u64, ALIASING_PERIOD)?);
        self.held.fetch_add(capacity, Relaxed);
        Some(Block { address: memory[offset..].as_mut_ptr().expose_provenance(), capacity, call: 0, _memory: memory })
    }

    /// Drops kept blocks, each shelf's oldest first, until no more than `limit` is held or none is kept.
    fn shrink_to(&self, limit: usize) {
        let over = || self.held.load(Relaxed) > limit;
        for mut shelf in self.shelves.iter().take_while(|_| over()).map(SharedShelf::lock) {
            shelf.kept.retain(|block| {
                let dropped = over();
                if dropped {
                    self.held.fetch_sub(block.capacity, Relaxed);
                }
                !dropped
            });
        }
    }
}
