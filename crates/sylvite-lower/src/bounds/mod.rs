//! Bounds inference: which box of each function is needed, given the boxes of its consumers.
//!
//! A region is a typed value that is defined from its consumers' regions, stage by stage, inlined functions
//! included. Nothing is ever computed outside the region that the algorithm as written requires, and that is what
//! makes the checks at entry enough.

mod footprint;
mod inference;
mod lift;
mod region;
mod requirements;
mod values;

pub(crate) use footprint::{Footprints, VarSpans};
pub(crate) use inference::{Coverage, Coverages, Inference, Ready};
pub(crate) use region::{Region, Span};
pub(crate) use requirements::{AsWritten, require};
pub use requirements::{Needs, needs};
