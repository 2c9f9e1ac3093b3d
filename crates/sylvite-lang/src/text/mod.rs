//! The `.syl` text form of a pipeline and its schedule. `docs/syl.md` has the grammar.
//!
//! Text goes through the lexer and the parser to a syntax tree, from which `build` calls the front end, so that no
//! typing rule is repeated here. Printing a snapshot and parsing the result gives the same graph.
//!
//! ```
//! use sylvite_lang::text;
//!
//! let source = "input image: u8[x, y]\n\noutput dark(x, y) = image(x, y) / 2\n";
//! let snapshot = text::parse(source, "dark.syl")?.snapshot()?;
//! assert_eq!(text::print(&snapshot), source);
//! # Ok::<(), sylvite_runtime::Error>(())
//! ```

mod build;
mod builtins;
mod choices;
mod lexer;
mod parser;
mod print;
mod quote;
mod syntax;

pub use parser::DEEPEST_NESTING;
pub use print::{print, print_schedule};

use crate::front::Draft;
use crate::schedule::{Schedule, Trusted};
use sylvite_runtime::Result;

/// The pipeline that `source` describes. Errors point into `file`.
///
/// Its arguments are all its inputs and parameters, in the order they are declared. `unsafe_promise_clamped` and
/// `allow_race_conditions` are refused; see [`parse_trusted`].
pub fn parse(source: &str, file: &str) -> Result<Draft> {
    build::pipeline(&parser::parse(source, file)?, file, None)
}

/// [`parse`], with the unsafe operations allowed.
///
/// # Safety
/// Each `unsafe_promise_clamped` and `allow_race_conditions` in `source` must meet the conditions of the Rust
/// function of that name.
pub unsafe fn parse_trusted(source: &str, file: &str) -> Result<Draft> {
    // SAFETY: the caller vouches for all of `source`.
    let trusted = unsafe { Trusted::new() };
    build::pipeline(&parser::parse(source, file)?, file, Some(trusted))
}

/// The schedule for `pipeline` that `source` holds as one `schedule { ... }` block. `pipeline` is left as it is.
///
/// It names functions as a snapshot does, so the second function called `f` is `f_2`.
pub fn parse_schedule(source: &str, file: &str, pipeline: &Draft) -> Result<Schedule> {
    build::schedule(&parser::parse(source, file)?, file, pipeline, None)
}

/// [`parse_schedule`], with the unsafe operations allowed.
///
/// # Safety
/// As for [`parse_trusted`].
pub unsafe fn parse_schedule_trusted(source: &str, file: &str, pipeline: &Draft) -> Result<Schedule> {
    // SAFETY: the caller vouches for all of `source`.
    let trusted = unsafe { Trusted::new() };
    build::schedule(&parser::parse(source, file)?, file, pipeline, Some(trusted))
}
