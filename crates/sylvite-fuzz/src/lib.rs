//! Compares compiled random pipelines with the reference interpreter. `docs/testing.md` says how to run it.
//!
//! A seed gives a [`Case`]: `.syl` text and some calls. [`examine`] runs cases on a [`Backend`], a [`Worker`] does so
//! in a child process, and [`shrink`] makes a failing case small. A [`Campaign`] does all that for a range of seeds.

mod admit;
mod arguments;
mod backend;
mod campaign;
mod case;
mod dice;
mod examine;
mod generate;
mod guarded;
mod outcome;
mod shrink;
mod tally;
mod values;
mod worker;

pub use backend::{Backend, Executable, Native};
pub use campaign::Campaign;
pub use case::{BufferPlan, Call, Case, Coverage, Layout};
pub use examine::examine;
pub use generate::generate;
pub use outcome::{Failure, Outcome};
pub use shrink::shrink;
pub use tally::Tally;
pub use worker::{Worker, serve};
