//! What running Sylvite code needs: buffers, threads and scratch memory. It holds no compiler and no LLVM.

pub mod abi;
mod adapt;
mod as_view;
mod buffer;
mod c_buffer;
mod call;
mod chunks;
mod copy;
mod element;
mod error;
mod loop_slot;
mod memory;
mod overlap;
mod per_process;
mod scratch;
mod threads;
mod view;

pub use as_view::{AsView, AsViewMut};
pub use buffer::Buffer;
pub use c_buffer::{CBuffer, CDim, CType, CView};
pub use call::{Host, run};
pub use element::{Element, ElementType};
pub use error::{Error, Location, Result};
pub use half::{bf16, f16};
pub use overlap::{overlaps, overlaps_itself};
pub use per_process::PerProcess;
pub use scratch::{SCRATCH_LIMIT, release_scratch, scratch_bytes};
pub use threads::thread_count;
pub use view::{Dim, Dims, View, ViewMut};
