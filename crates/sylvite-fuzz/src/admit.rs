//! Turns a case's text into a pipeline that lowers, by dropping the directives that are refused.

use crate::outcome::generalize;
use crate::{Case, Failure, Outcome};
use std::cell::OnceCell;
use sylvite::{Error, ExternalCall, ExternalFn, Pipeline, Result, Target};
use sylvite_ir::Type;
use sylvite_ir::eval::cast;
use sylvite_lang::Snapshot;
use sylvite_lower::{Program, Variant, lower_to_loops};

/// A pipeline whose schedule is legal.
pub(crate) struct Admitted {
    pub pipeline: Pipeline,
    pub snapshot: Snapshot,
    /// The usual variant, for any layout.
    pub program: Program,
    careful: OnceCell<Result<Program>>,
    unscheduled: OnceCell<Result<Program>>,
}

impl Admitted {
    pub fn careful(&self) -> Result<&Program> {
        self.careful
            .get_or_init(|| lower(&self.snapshot, self.program.variant.target, true))
            .as_ref()
            .map_err(Error::clone)
    }

    /// The careful variant of the algorithm alone.
    pub fn unscheduled(&self) -> Result<&Program> {
        let bare = || Snapshot { schedule: Vec::new(), ..self.snapshot.clone() };
        self.unscheduled
            .get_or_init(|| lower(&bare(), self.program.variant.target, true))
            .as_ref()
            .map_err(Error::clone)
    }
}

/// The one external function. It mixes the two points of its source that are one step away along every axis.
fn diagonal(call: ExternalCall<'_>) -> Result<()> {
    let (source, salt) = (&call.inputs[0], call.scalars.first().map_or(0, |scalar| scalar.word()));
    for output in call.outputs {
        for point in output.view().points() {
            let read = |step: i32| {
                let word = source.word(&Vec::from_iter(point.iter().map(|at| at + step)));
                // The bits of a NaN may differ, and the cast hides them.
                word.map(|word| cast(Type::I64, source.element().into(), word))
                    .ok_or_else(|| Error::new("its view does not cover its footprint"))
            };
            output.set_word(&point, read(-1)?.wrapping_mul(3).wrapping_add(read(1)?) ^ salt);
        }
    }
    Ok(())
}

fn lower(snapshot: &Snapshot, target: Target, careful: bool) -> Result<Program> {
    lower_to_loops(snapshot, &Variant { careful, ..Variant::new(target) })
}

/// `None` if even the bare algorithm is refused. Each program counts once, under its first refusal.
pub(crate) fn admit(case: &Case, outcome: &mut Outcome) -> Result<Option<Admitted>, Failure> {
    let mut lines: Vec<&str> = case.source.lines().collect();
    let first = lines.iter().position(|line| line.starts_with("schedule {")).map_or(lines.len(), |line| line + 1);
    let mut is_first_try = true;
    loop {
        let parsed = Pipeline::parse(&lines.join("\n"), "case.syl").and_then(|pipeline| {
            let pipeline = pipeline.with_target(case.target).with_external(ExternalFn::new("diagonal", diagonal));
            Ok((pipeline.snapshot()?, pipeline))
        });
        let is_well_formed = parsed.is_ok();
        let error = match parsed.and_then(|parsed| Ok((lower(&parsed.0, case.target, false)?, parsed))) {
            Ok((program, (snapshot, pipeline))) => {
                let (careful, unscheduled) = Default::default();
                return Ok(Some(Admitted { pipeline, snapshot, program, careful, unscheduled }));
            }
            Err(error) => error,
        };
        let directives: Vec<usize> = (first..lines.len()).filter(|&line| lines[line].contains('(')).collect();
        let blamed = error.location().and_then(|at| directives.iter().find(|&&line| line + 1 == at.line as usize));
        if !is_well_formed && blamed.is_none() {
            return Err(Failure::new("invalid program", error));
        }
        let Some(&dropped) = blamed.or(directives.last()) else {
            outcome.count("algorithms refused", generalize(error.message()));
            return Ok(None);
        };
        if std::mem::take(&mut is_first_try) {
            outcome.count("schedules refused", generalize(error.message()));
        }
        // The other lines keep their numbers.
        lines[dropped] = "";
    }
}
