//! The Sylvite language: functions, schedules, typing rules, the text form and the reference interpreter.
//!
//! Users build a pipeline from the mutable handles of [`front`]. Compiling takes a [`Snapshot`] of them: an
//! immutable [`Algorithm`], and a list of [`Directive`]s that say how to compute it.

mod algorithm;
mod external;
mod external_c;
pub mod front;
mod interpret;
mod message;
mod scalar;
pub mod schedule;
mod signature;
pub mod text;
mod unique_names;

pub use algorithm::{Algorithm, Definition, ExternalStage, FuncId, Function, ReductionVar, Snapshot};
pub use external::{ExternalCall, ExternalFn};
pub use external_c::CFunction;
pub use interpret::interpret;
pub use message::{failed_requirement, fill_message};
pub use scalar::Scalar;
pub use schedule::Directive;
pub use signature::{Arg, Axis, BufferDecl, Parameter, ScalarDecl, Signature, Words};
