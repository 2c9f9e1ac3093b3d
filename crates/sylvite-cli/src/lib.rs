//! The parts of the `sylvite` command.

pub mod files;
pub mod run;
