//! The algorithm graph: what each value is, with nothing about when or where it is computed.

use crate::{Directive, ExternalFn, Signature};
use std::sync::Arc;
use sylvite_ir::{ArrayId, ExprId, Ir, VarId};
use sylvite_runtime::Location;

/// A position in [`Algorithm::funcs`].
pub type FuncId = usize;

/// A pipeline as it stood when it was compiled.
#[derive(Clone)]
pub struct Snapshot {
    /// What it computes.
    pub algorithm: Algorithm,
    /// Its directives and facts, in the order they were given. They name functions by their unique names.
    pub schedule: Vec<Directive<ExprId>>,
}

/// The functions that a pipeline's outputs depend on. Expressions are as written, but for fused multiply-adds.
#[derive(Clone)]
pub struct Algorithm {
    /// Holds every expression. Coordinates are i32 variables, one for each name.
    pub ir: Ir,
    /// What a call passes.
    pub signature: Arc<Signature>,
    /// In the order they were defined, so each is after the functions that it calls.
    pub funcs: Vec<Function>,
    /// The functions whose values fill the signature's outputs, in order.
    pub outputs: Vec<FuncId>,
    /// Whether floating-point results may differ from the interpreter's.
    pub fast_math: bool,
}

/// A function from integer coordinates to one or more values.
#[derive(Clone, Debug)]
pub struct Function {
    /// Unique among the pipeline's functions and arguments.
    pub name: Arc<str>,
    /// Its coordinates.
    pub vars: Vec<VarId>,
    /// What callers load from, one array for each value.
    pub arrays: Vec<ArrayId>,
    /// The pure definition, then the updates. An external function has one definition, with no values.
    pub stages: Vec<Definition>,
    /// The code that computes it, if it is not written in Sylvite.
    pub external: Option<ExternalStage>,
}

/// For each point of `domain` where the `predicates` hold, sets the function at the coordinates `at` to `values`.
#[derive(Clone, Debug)]
pub struct Definition {
    /// Where it writes. A coordinate that is the function's own variable for that axis is pure: it takes every
    /// value, and no two of those values affect each other.
    pub at: Vec<ExprId>,
    /// One for each array, all computed before any is written.
    pub values: Vec<ExprId>,
    /// Innermost first.
    pub domain: Vec<ReductionVar>,
    /// Tested in order, those without loads first.
    pub predicates: Vec<ExprId>,
    /// Where the user wrote it.
    pub location: Location,
}

/// One axis of a reduction domain. Its limits depend only on the pipeline's arguments.
#[derive(Clone, Copy, Debug)]
pub struct ReductionVar {
    /// The variable.
    pub var: VarId,
    /// Its first value.
    pub min: ExprId,
    /// How many values it takes; none if this is not positive.
    pub extent: ExprId,
}

/// A function that foreign code computes.
#[derive(Clone, Debug)]
pub struct ExternalStage {
    /// The code.
    pub code: ExternalFn,
    /// Loads. For each point, the code may read the box that holds all of one array's loads.
    pub footprint: Vec<ExprId>,
    /// Values that depend only on the pipeline's arguments.
    pub scalars: Vec<ExprId>,
}

impl Function {
    /// Where the user defined it.
    pub fn location(&self) -> &Location {
        &self.stages[0].location
    }

    /// Whether `stage` takes every value along `axis`.
    pub fn is_pure(&self, ir: &Ir, stage: usize, axis: usize) -> bool {
        ir.as_var(self.stages[stage].at[axis]) == Some(self.vars[axis])
    }

    /// Every expression that `stage` evaluates for a point.
    pub fn exprs(&self, stage: usize) -> Vec<ExprId> {
        let Definition { at, values, predicates, .. } = &self.stages[stage];
        let external = self.external.iter().flat_map(|external| external.footprint.iter().chain(&external.scalars));
        predicates.iter().chain(at).chain(values).chain(external).copied().collect()
    }
}

impl ExternalStage {
    /// The arrays that the code reads, in the order it gets them.
    pub fn sources(&self, ir: &Ir) -> Vec<ArrayId> {
        let mut sources = Vec::new();
        for array in self.footprint.iter().filter_map(|&load| ir.op(load).array()) {
            if !sources.contains(&array) {
                sources.push(array);
            }
        }
        sources
    }
}
