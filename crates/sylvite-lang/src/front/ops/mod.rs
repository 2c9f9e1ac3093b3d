//! The operations that expressions are built with.

mod arithmetic;
mod choice;
mod effects;
mod fixed_point;
mod floats;
mod operators;

pub use arithmetic::*;
pub use choice::*;
pub use effects::*;
pub use fixed_point::*;
pub use floats::*;
