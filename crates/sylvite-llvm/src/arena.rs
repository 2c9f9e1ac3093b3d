//! The memory of one load.
//!
//! Code in the small code model reaches only 2 GiB. LLVM's own allocators map each object separately, so in a
//! process that holds large arrays two objects can land further apart than that. One mapping holds them all here.

use region::{Allocation, Protection};
use sylvite_runtime::{Error, Result};

/// Code and constants fill it from the bottom, and writable data from the top.
pub(crate) struct Arena {
    pages: Allocation,
    code_end: usize,
    data_start: usize,
}

// SAFETY: the pages are plain memory that the arena owns.
unsafe impl Send for Arena {}
// SAFETY: nothing is changed through a shared reference.
unsafe impl Sync for Arena {}

impl Arena {
    /// Room for `bytes` of sections. Pages that are not used cost nothing.
    pub(crate) fn new(bytes: usize) -> Result<Self> {
        let pages = region::alloc(bytes + 2 * region::page::size(), Protection::READ_WRITE)
            .map_err(|error| Error::new(format!("cannot map {bytes} bytes for machine code: {error}")))?;
        let range = pages.as_range();
        Ok(Self { pages, code_end: range.start, data_start: range.end })
    }

    pub(crate) fn allocate(&mut self, bytes: usize, alignment: usize, writable: bool) -> Option<*mut u8> {
        let (mut code_end, mut data_start) = (self.code_end, self.data_start);
        let start = if writable {
            data_start = data_start.checked_sub(bytes)? / alignment * alignment;
            data_start
        } else {
            let start = code_end.next_multiple_of(alignment);
            code_end = start.checked_add(bytes)?;
            start
        };
        (code_end.next_multiple_of(region::page::size()) <= data_start).then_some(())?;
        (self.code_end, self.data_start) = (code_end, data_start);
        Some(self.pages.as_mut_ptr::<u8>().with_addr(start))
    }

    /// Makes the code executable, and it and the constants read-only.
    pub(crate) fn seal(&mut self) -> Result<()> {
        let start = self.pages.as_ptr::<u8>();
        // SAFETY: the range is the arena's own, and holds no writable data.
        unsafe {
            clear_cache::clear_cache(start, start.with_addr(self.code_end));
            region::protect(start, (self.code_end - start.addr()).max(1), Protection::READ_EXECUTE)
        }
        .map_err(|error| Error::new(format!("cannot make machine code executable: {error}")))
    }
}
