//! The operations that expressions are built with.

mod arithmetic;
mod bit_fields;
mod choice;
mod effects;
mod fixed_point;
mod floats;
mod operators;
mod tuples;

pub use arithmetic::*;
pub use bit_fields::*;
pub use choice::*;
pub use effects::*;
pub use fixed_point::*;
pub use floats::*;
pub use tuples::*;
