//! Zeroed, aligned memory from the operating system, refused when the machine could not hold it.

use crate::Error;
use memmap2::MmapMut;
use std::ops::{Deref, DerefMut, Range};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

const HUGE_PAGE: usize = 2 << 20;

/// Any machine has this much, so small programs never ask how much there is.
const ALWAYS_PLAUSIBLE: u64 = 256 << 20;

/// The size of every [`Memory`] together.
static HELD: AtomicU64 = AtomicU64::new(0);

pub(crate) struct Memory {
    backing: Backing,
    range: Range<usize>,
}

enum Backing {
    Heap(Vec<u8>),
    Mapped(MmapMut),
}

impl Memory {
    /// `alignment` is a power of two, and no more than a huge page.
    pub(crate) fn zeroed(bytes: u64, alignment: usize) -> Option<Self> {
        // The system would grant much more than it has, and kill the process when the pages are touched.
        let total = HELD.load(Relaxed).saturating_add(bytes);
        if total > ALWAYS_PLAUSIBLE && total > machine_memory() {
            return None;
        }
        let len = usize::try_from(bytes).ok()?;
        let (backing, start) = if len < HUGE_PAGE {
            let mut heap = Vec::<u8>::new();
            heap.try_reserve_exact(len + alignment).ok()?;
            heap.resize(len + alignment, 0);
            let start = heap.as_ptr().addr().wrapping_neg() % alignment;
            (Backing::Heap(heap), start)
        } else {
            let map = MmapMut::map_anon(len.checked_add(HUGE_PAGE)?).ok()?;
            // Only advice: a kernel without huge pages refuses it.
            #[cfg(target_os = "linux")]
            let _ = map.advise(memmap2::Advice::HugePage);
            let start = map.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
            (Backing::Mapped(map), start)
        };
        HELD.fetch_add(bytes, Relaxed);
        Some(Self { backing, range: start..start + len })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        HELD.fetch_sub(self.range.len() as u64, Relaxed);
    }
}

impl Deref for Memory {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.backing {
            Backing::Heap(heap) => &heap[self.range.clone()],
            Backing::Mapped(map) => &map[self.range.clone()],
        }
    }
}

impl DerefMut for Memory {
    fn deref_mut(&mut self) -> &mut [u8] {
        match &mut self.backing {
            Backing::Heap(heap) => &mut heap[self.range.clone()],
            Backing::Mapped(map) => &mut map[self.range.clone()],
        }
    }
}

/// The memory and swap of the machine or its container; unlimited where the system does not say.
fn machine_memory() -> u64 {
    static BYTES: AtomicU64 = AtomicU64::new(0);
    if BYTES.load(Relaxed) == 0 {
        let system = System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::everything()));
        let bytes = match system.total_memory() {
            0 => u64::MAX,
            total => system.cgroup_limits().map_or(total, |limits| limits.total_memory) + system.total_swap(),
        };
        BYTES.store(bytes, Relaxed);
    }
    BYTES.load(Relaxed)
}

/// The error for `bytes` that could not be had. Sizes saturate, so `u64::MAX` stands for anything larger too.
pub(crate) fn out_of_memory(purpose: &str, bytes: u64) -> Error {
    let size = match bytes {
        u64::MAX => "2^64 bytes or more".to_owned(),
        _ => format!("{bytes} bytes ({:.1} GiB)", bytes as f64 / f64::from(1 << 30)),
    };
    Error::new(format!("out of memory: {purpose} needs {size}"))
}
