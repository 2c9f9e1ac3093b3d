//! The checking mode: an interpreter for the loops that [`crate::lower_to_loops`] gives, which traps the faults that
//! machine code would hide. It also counts what the loops store, so that a test can see what a schedule did.
//!
//! ```
//! use sylvite_ir::Target;
//! use sylvite_lower::check::{self, Options};
//! use sylvite_runtime::{Buffer, ElementType};
//!
//! let source = "f(x, y) = x + 10 * y
//!               output out(x, y) = f(x, y - 1) + f(x, y + 1)
//!               schedule { f.store_root().compute_at(out, y) }";
//! let snapshot = sylvite_lang::text::parse(source, "slide.syl")?.snapshot()?;
//! let mut out = Buffer::zeros(ElementType::I32, &[20, 20])?;
//! let counts = check::pipeline(&snapshot, Target::host(), &[], &mut [out.view_mut()], &Options::default()).unwrap();
//! assert_eq!(counts["f"].stores, 20 * 22);
//! assert_eq!(counts["f"].allocations, [[20, 3]]);
//! # Ok::<(), sylvite_runtime::Error>(())
//! ```

mod host;
mod machine;
mod memory;
mod races;
#[cfg(test)]
mod tests;

use crate::{Failure, Program, Variant, lower_to_scalars};
use std::collections::BTreeMap;
use std::fmt;
use sylvite_ir::Target;
use sylvite_ir::eval::Tape;
use sylvite_lang::{Arg, Scalar, Snapshot, Words};
use sylvite_runtime::{Error, ViewMut};

/// How to run.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Whether parallel loops, forks among them, run from their last iteration to their first.
    pub backward: bool,
    /// How many operations to evaluate before giving up.
    pub most_steps: u64,
    /// Gets each line that the pipeline prints.
    pub print: &'a dyn Fn(&str),
}

impl Default for Options<'_> {
    fn default() -> Self {
        Options { backward: false, most_steps: u64::MAX, print: &|line| eprintln!("{line}") }
    }
}

/// What was done to each array that is not an input, by its name.
pub type Statistics = BTreeMap<String, ArrayStatistics>;

/// What was done to the arrays of one name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ArrayStatistics {
    /// How many stores ran.
    pub stores: u64,
    /// How many distinct points they were to.
    pub points: u64,
    /// The extent along each axis, x first, of each allocation in turn.
    pub allocations: Vec<Vec<i64>>,
}

/// A kind of fault in lowered code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// An access outside a buffer or an allocation.
    OutOfBounds,
    /// A read of a cell that nothing has written.
    Unwritten,
    /// A read of a cell that has since been given to another point, by folding or by a new origin.
    Overwritten,
    /// Two iterations of a parallel or vectorized loop touch one cell, and at least one writes it.
    Race,
    /// A variable, an element or a loop is outside the range that it declares.
    OutOfRange,
}

/// Why a run did not finish.
#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    /// The code is faulty. The text says where.
    Trap(Fault, String),
    /// The call failed, as it does in machine code.
    Failed(Error),
    /// An assumption does not hold, so the call needs the careful variant.
    NeedsCare,
    /// It reached [`Options::most_steps`].
    TooLong,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        Stop::Failed(error)
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Stop::Trap(_, text) => f.write_str(text),
            Stop::Failed(error) => error.fmt(f),
            Stop::NeedsCare => f.write_str("the call needs the careful variant"),
            Stop::TooLong => f.write_str("the run reached its limit of steps"),
        }
    }
}

impl std::error::Error for Stop {}

/// Lowers a pipeline and runs it, in the careful variant if the call needs that.
pub fn pipeline(
    snapshot: &Snapshot,
    target: Target,
    args: &[Arg<'_>],
    outputs: &mut [ViewMut<'_>],
    options: &Options<'_>,
) -> Result<Statistics, Stop> {
    // With the layout known, loops take the shapes that they have in a real call.
    let known = snapshot.algorithm.signature.bind(args, outputs).map(|words| unit_strides(snapshot, &words))?;
    let lower =
        |careful| lower_to_scalars(snapshot, &Variant { careful, known: known.clone(), ..Variant::new(target) });
    match run(&lower(false)?, args, outputs, options) {
        Err(Stop::NeedsCare) => run(&lower(true)?, args, outputs, options),
        outcome => outcome,
    }
}

fn unit_strides(snapshot: &Snapshot, words: &[u64]) -> Vec<(sylvite_ir::VarId, u64)> {
    let strides = snapshot.algorithm.signature.buffers().flat_map(|decl| &decl.axes).map(|axis| axis.stride);
    strides.filter(|stride| words[stride.index()] == 1).map(|stride| (stride, 1)).collect()
}

/// Evaluates the checks at entry of a program from [`crate::lower_to_loops`], and then its loops.
pub fn run(
    program: &Program,
    args: &[Arg<'_>],
    outputs: &mut [ViewMut<'_>],
    options: &Options<'_>,
) -> Result<Statistics, Stop> {
    let words = program.signature.bind(args, outputs)?;
    if outputs.iter().all(|output| output.view().is_empty()) {
        return Ok(Statistics::new());
    }
    check_entry(program, &words)?;
    let mut memory = memory::Memory::new(program, args, outputs);
    machine::run(program, &words, &mut memory, options)?;
    Ok(memory.statistics())
}

fn check_entry(program: &Program, words: &Words) -> Result<(), Stop> {
    let ir = &program.ir;
    if let Some(&(var, _)) = program.variant.known.iter().find(|&&(var, word)| words[var.index()] != word) {
        return Err(Error::new(format!("the program was lowered for another `{}`", ir.var_info(var).name)).into());
    }
    let evaluate = |roots: &[_]| Tape::new(ir, roots).evaluate(|var| words[var.index()]);
    let conditions: Vec<_> = program.checks.iter().map(|check| check.holds).collect();
    match evaluate(&conditions).iter().position(|&holds| holds == 0).map(|first| &program.checks[first].failure) {
        None => Ok(()),
        Some(Failure::Assumption) => Err(Stop::NeedsCare),
        Some(Failure::Refusal(template, values)) => {
            let scalar = |(&value, word)| Scalar::from_word(ir.ty(value).element(), word);
            Err(template.fill(values.iter().zip(evaluate(values)).map(scalar)).into())
        }
    }
}
