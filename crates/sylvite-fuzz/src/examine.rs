//! Runs cases, and judges what they do.

use crate::admit::{Admitted, admit, lower};
use crate::arguments::{Arguments, Array};
use crate::dice::Dice;
use crate::guarded::Guarded;
use crate::outcome::generalize;
use crate::values::same;
use crate::{Backend, Call, Case, Coverage, Executable, Failure, Outcome};
use std::cell::LazyCell;
use sylvite::{Buffer, Error, Report, Result, Scalar, Signature, View};
use sylvite_ir::eval::Tape;
use sylvite_lang::Snapshot;
use sylvite_lower::Program;

/// Parts of the messages with which a schedule may refuse a call: its assertions, and the stated limits.
const EXCUSES: [&str; 8] = [
    "`bound`",
    "`bound_extent`",
    "`bound_storage`",
    "`fold_storage`",
    "is constrained to be",
    "has no specialization",
    "cannot be stored: it is used at",
    "out of memory",
];

/// Builds the cases together, makes each one's calls, and compares the results with the interpreter's.
pub fn examine(backend: &dyn Backend, cases: &[Case]) -> Vec<Outcome> {
    let mut outcomes = vec![Outcome::default(); cases.len()];
    let mut admitted = Vec::new();
    for (case, outcome) in cases.iter().zip(&mut outcomes) {
        outcome.count("targets", case.target);
        match admit(case, outcome) {
            Ok(subject) => admitted.extend(subject.map(|subject| (case, subject, outcome))),
            Err(failure) => outcome.failure = Some(failure),
        }
    }
    let built = backend.build(&Vec::from_iter(admitted.iter().map(|(_, subject, _)| &subject.pipeline)));
    for ((case, subject, outcome), built) in admitted.into_iter().zip(built) {
        match built {
            Ok(executable) => outcome.failure = run(case, &subject, &*executable, outcome).err(),
            Err(error) => outcome.count("refused by the back end", generalize(error.message())),
        }
    }
    outcomes
}

fn count_passes(report: Report, outcome: &mut Outcome) {
    let passes = [
        ("sliding", report.stepped_windows + report.tracked_windows),
        ("sliding by a fixed step", report.stepped_windows),
        ("sliding with tracking", report.tracked_windows),
        ("folding", report.folds),
        ("fusing", report.fused_loops),
        ("partitioning", report.partitions),
        ("vectorizing", report.vectorized),
        ("scalarizing", report.scalarized),
        ("forking", report.forks),
    ];
    passes.iter().filter(|pass| pass.1 > 0).for_each(|pass| outcome.count("passes fired", pass.0));
}

fn run(case: &Case, subject: &Admitted, executable: &dyn Executable, outcome: &mut Outcome) -> Result<(), Failure> {
    count_passes(executable.report(), outcome);
    let queries = subject.pipeline.queries().map_err(|error| unexpected("the bounds query failed", &error))?;
    let unscheduled =
        LazyCell::new(|| lower(&Snapshot { schedule: Vec::new(), ..subject.snapshot.clone() }, case.target, true));
    for call in &case.calls {
        let verdict = match Arguments::new(call, &subject.program.signature, &queries) {
            Ok(arguments) => Trial { subject, call, arguments }.judge(executable, || unscheduled.as_ref().ok()),
            Err(error) => Ok(format!("skipped: {}", generalize(error.message()))),
        };
        let verdict = verdict.map_err(|failure| Failure::new(failure.kind, format!("{}; {call}", failure.detail)))?;
        outcome.count("calls", verdict);
    }
    Ok(())
}

fn unexpected(what: &str, error: &Error) -> Failure {
    Failure::new(format!("{what}: {}", generalize(error.message())), error.message())
}

/// One call of one pipeline.
struct Trial<'a> {
    subject: &'a Admitted,
    call: &'a Call,
    arguments: Arguments,
}

impl Trial<'_> {
    /// Says how the call ended, if that is how it should.
    fn judge<'p>(
        &self,
        executable: &dyn Executable,
        unscheduled: impl Fn() -> Option<&'p Program>,
    ) -> Result<String, Failure> {
        let (result, outputs) = self.call_guarded(executable)?;
        if let Err(error) = &result
            && !error.message().starts_with("a requirement of")
        {
            return self.judge_refusal(error, unscheduled);
        }
        if self.arguments.is_short {
            return Err(Failure::new("an input that is too small was accepted", "the bounds query asks for more"));
        }
        let mut expected = self.arguments.fresh_outputs();
        match (result, self.interpret(&mut expected)) {
            (Ok(()), Ok(())) => self.compare("mismatch", outputs.iter().map(Guarded::view), &expected)?,
            (Err(_), Err(_)) => return Ok("failed a requirement, as in the interpreter".to_owned()),
            (Err(error), Ok(())) => return Err(unexpected("only the compiled code failed", &error)),
            (Ok(()), Err(error)) => return Err(unexpected("only the interpreter failed", &error)),
        }
        Ok(if expected.iter().all(|output| output.view().is_empty()) { "empty" } else { "matched" }.to_owned())
    }

    fn signature(&self) -> &Signature {
        &self.subject.program.signature
    }

    fn call_guarded(&self, executable: &dyn Executable) -> Result<(Result<()>, Vec<Guarded>), Failure> {
        let dice = Dice::new(self.call.data);
        let guard = |array: &Array| Guarded::new(&array.contents, array.layout, dice.percent(60));
        let inputs: Vec<_> = self.arguments.inputs.iter().map(|input| guard(input).into_read_only()).collect();
        let mut outputs: Vec<_> = self.arguments.outputs.iter().map(guard).collect();
        let args = self.arguments.with_inputs(inputs.iter().map(Guarded::view));
        let result = executable.call(&args, &mut Vec::from_iter(outputs.iter_mut().map(Guarded::view_mut)));
        match self.signature().outputs.iter().zip(&outputs).find(|(_, output)| !output.is_intact()) {
            Some((decl, _)) => Err(Failure::new("stray write", format!("around or between `{}`", decl.name))),
            None => Ok((result, outputs)),
        }
    }

    fn interpret(&self, outputs: &mut [Buffer]) -> Result<()> {
        let (algorithm, has_fma) = (&self.subject.snapshot.algorithm, self.subject.program.variant.target.has_fma());
        let mut outputs: Vec<_> = outputs.iter_mut().map(Buffer::view_mut).collect();
        sylvite_lang::interpret(algorithm, has_fma, &self.arguments.plain(), &mut outputs, &|_| {})
    }

    fn judge_refusal<'p>(
        &self,
        error: &Error,
        unscheduled: impl Fn() -> Option<&'p Program>,
    ) -> Result<String, Failure> {
        let message = error.message();
        if let Some(excuse) = EXCUSES.iter().find(|excuse| message.contains(*excuse)) {
            return Ok(format!("stopped by an assertion or limit: {excuse}"));
        }
        let is_fitted = |name: &str| self.call.buffer(name).is_none_or(|plan| plan.coverage == Coverage::Fitted);
        let blames = |name: &str| message.contains(&format!("but `{name}` covers"));
        if self.signature().inputs().any(|decl| is_fitted(&decl.name) && blames(&decl.name)) {
            return Err(Failure::new("the input that the bounds query asks for was refused", message));
        }
        match unscheduled() {
            Some(program) if self.passes_checks(program) => Err(unexpected("the schedule made a call fail", error)),
            _ => Ok(format!("refused: {}", generalize(message))),
        }
    }

    fn passes_checks(&self, program: &Program) -> bool {
        let mut outputs = self.arguments.fresh_outputs();
        let outputs: Vec<_> = outputs.iter_mut().map(Buffer::view_mut).collect();
        let conditions: Vec<_> = program.checks.iter().map(|check| check.holds).collect();
        self.signature()
            .bind(&self.arguments.plain(), &outputs)
            .is_ok_and(|words| !Tape::new(&program.ir, &conditions).evaluate(|var| words[var.index()]).contains(&0))
    }

    fn compare<'v>(
        &self,
        kind: &str,
        actual: impl Iterator<Item = View<'v>>,
        expected: &[Buffer],
    ) -> Result<(), Failure> {
        for ((decl, actual), expected) in self.signature().outputs.iter().zip(actual).zip(expected) {
            let expected = expected.view();
            let words = |point: &[i32]| [&actual, &expected].map(|view| view.word(point).expect("it is inside"));
            let mut wrong = expected.points().filter(|point| !same(decl.element, words(point)[0], words(point)[1]));
            if let Some(point) = wrong.next() {
                let [is, ought] = words(&point).map(|word| Scalar::from_word(decl.element, word));
                let (name, others) = (&decl.name, wrong.count());
                let detail = format!("`{name}` at {point:?} is {is}, not {ought}, and {others} more points differ");
                return Err(Failure::new(kind, detail));
            }
        }
        Ok(())
    }
}
