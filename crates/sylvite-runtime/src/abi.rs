//! The C interface through which generated code reaches the runtime.

use std::sync::atomic::AtomicU32;

/// The alignment of scratch memory, in bytes.
pub const SCRATCH_ALIGNMENT: usize = 64;

/// How many readable bytes follow every scratch allocation, so that a vector load may run past its end.
pub const SCRATCH_PADDING: usize = 256;

/// The status of code that stopped because the call was cancelled. Success is 0.
pub const CANCELLED: i32 = -1;

/// The status of code that stopped because the host recorded an error.
pub const FAILED: i32 = -2;

/// A compiled pipeline. `frame` holds its buffer addresses and scalars, one word each.
pub type Entry = unsafe extern "C" fn(context: *const Context, frame: *const u64) -> i32;

/// One iteration of a parallel loop.
pub type Task = unsafe extern "C" fn(context: *const Context, closure: *const u64, index: i64) -> i32;

/// The services of one call. Generated code reads the fields by position, each one pointer wide.
#[repr(C)]
pub struct Context {
    /// Runs `task` for each index in `0..count`. Returns 0, or the first other status that a task returned.
    pub parallel_for: unsafe extern "C" fn(*const Context, task: Task, closure: *const u64, count: i64) -> i32,
    /// Returns scratch memory, or null if that much cannot be had. What a failed call leaves allocated is reclaimed.
    pub allocate: unsafe extern "C" fn(*const Context, bytes: u64) -> *mut u8,
    /// Gives scratch memory back.
    pub free: unsafe extern "C" fn(*const Context, memory: *mut u8),
    /// Asks the host to fail, print, trace or run a foreign stage. The compiled pipeline says what each `site`
    /// means and how many `words` it takes. Returns a status.
    pub host_call: unsafe extern "C" fn(*const Context, site: u32, words: *mut u64) -> i32,
    /// Never null. Outer loops stop with [`CANCELLED`] once this is not 0.
    pub cancel: *const AtomicU32,
}
