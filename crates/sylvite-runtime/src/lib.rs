//! What running Sylvite code needs: buffers, threads and scratch memory. It holds no compiler and no LLVM.

pub mod abi;
mod element;
mod error;
mod view;

pub use element::{Element, ElementType};
pub use error::{Error, Location, Result};
pub use half::{bf16, f16};
pub use view::{Dim, Dims, View, ViewMut};
