//! Prints Sylvite's loop IR as source for a back end. It knows nothing of schedules.

pub mod llvm;
