//! Runs cases, and judges what they do.

use crate::admit::{Admitted, admit};
use crate::arguments::{Arguments, Array};
use crate::dice::Dice;
use crate::guarded::Guarded;
use crate::outcome::generalize;
use crate::values::same;
use crate::{Backend, Call, Case, Coverage, Executable, Failure, Outcome};
use sylvite::{Buffer, Error, Report, Result, Scalar, Signature, View};
use sylvite_ir::eval::Tape;
use sylvite_lower::Program;
use sylvite_lower::check::{self, Options, Stop};

/// Enough for a small call of most programs.
const MOST_CHECKED_STEPS: u64 = 100_000;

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
        ("carrying taps", report.carried_taps),
        ("transposing", report.transposes),
    ];
    passes.iter().filter(|pass| pass.1 > 0).for_each(|pass| outcome.count("passes fired", pass.0));
}

fn run(case: &Case, subject: &Admitted, executable: &dyn Executable, outcome: &mut Outcome) -> Result<(), Failure> {
    count_passes(executable.report(), outcome);
    let queries = subject.pipeline.queries().map_err(|error| unexpected("the bounds query failed", &error))?;
    for call in &case.calls {
        let verdict = match Arguments::new(call, &subject.program.signature, &queries) {
            Ok(arguments) => Trial { subject, call, arguments }.judge(executable, outcome),
            Err(error) => Ok(format!("skipped: {}", generalize(error.message()))),
        };
        let verdict = verdict.map_err(|failure| Failure::new(failure.kind, format!("{}; {call}", failure.detail)))?;
        outcome.count("calls", verdict);
    }
    Ok(())
}

/// Such an output tests little, so the generator should seldom make one.
fn is_flat(output: &Buffer) -> bool {
    let view = output.view();
    let words: Vec<_> = view.points().map(|point| view.word(&point)).collect();
    words.len() > 16 && words.iter().all(|&word| word == words[0])
}

fn is_requirement(error: &Error) -> bool {
    error.message().starts_with("a requirement of")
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
    fn judge(&self, executable: &dyn Executable, outcome: &mut Outcome) -> Result<String, Failure> {
        // The checking mode goes first, since it can explain what in machine code is only a crash.
        let checked = self.check(outcome)?;
        let (result, outputs) = self.call_guarded(executable)?;
        if let Err(error) = &result
            && !is_requirement(error)
        {
            return self.judge_refusal(error);
        }
        if self.arguments.is_short {
            return Err(Failure::new("an input that is too small was accepted", "the bounds query asks for more"));
        }
        let mut expected = self.arguments.fresh_outputs();
        let reference = self.interpret(&mut expected).map(|()| expected);
        if let Some(checked) = checked {
            let views = checked.as_ref().map(|outputs| outputs.iter().map(Buffer::view).collect());
            self.compare("the checking mode", views, &reference)?;
        }
        self.compare(
            "compiled code",
            result.as_ref().map(|()| outputs.iter().map(Guarded::view).collect()),
            &reference,
        )?;
        Ok(match reference {
            Ok(outputs) if outputs.iter().all(|output| output.view().is_empty()) => "empty",
            Ok(outputs) if outputs.iter().all(is_flat) => "matched, but each output has only one value",
            Ok(_) => "matched",
            Err(_) => "failed a requirement, as in the interpreter",
        }
        .to_owned())
    }

    /// What the checking mode computes; `None` if it takes too long or meets an assertion.
    fn check(&self, outcome: &mut Outcome) -> Result<Option<Result<Vec<Buffer>>>, Failure> {
        let (args, mut outputs) = (self.arguments.plain(), self.arguments.fresh_outputs());
        let options = Options { backward: self.call.data % 2 == 1, most_steps: MOST_CHECKED_STEPS, print: &|_| {} };
        let mut views: Vec<_> = outputs.iter_mut().map(Buffer::view_mut).collect();
        let mut run = |program| check::run(program, &args, &mut views, &options);
        let result = match run(&self.subject.program) {
            Err(Stop::NeedsCare) => self.subject.careful().map_err(Stop::Failed).and_then(run),
            result => result,
        };
        outcome.count("checking mode", if result == Err(Stop::TooLong) { "gave up" } else { "finished" });
        match result {
            Ok(_) => Ok(Some(Ok(outputs))),
            Err(Stop::Trap(fault, text)) => Err(Failure::new(format!("trap, {fault:?}"), text)),
            Err(Stop::Failed(error)) if is_requirement(&error) => Ok(Some(Err(error))),
            Err(Stop::Failed(error)) => self.judge_refusal(&error).map(|_| None),
            Err(Stop::NeedsCare) => Err(Failure::new("the careful variant makes an assumption", "it does not hold")),
            Err(Stop::TooLong) => Ok(None),
        }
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

    fn judge_refusal(&self, error: &Error) -> Result<String, Failure> {
        let message = error.message();
        if let Some(excuse) = EXCUSES.iter().find(|excuse| message.contains(*excuse)) {
            return Ok(format!("stopped by an assertion or limit: {excuse}"));
        }
        let is_fitted = |name: &str| self.call.buffer(name).is_none_or(|plan| plan.coverage == Coverage::Fitted);
        let blames = |name: &str| message.contains(&format!("but `{name}` covers"));
        if self.signature().inputs().any(|decl| is_fitted(&decl.name) && blames(&decl.name)) {
            return Err(Failure::new("the input that the bounds query asks for was refused", message));
        }
        match self.subject.unscheduled() {
            Ok(program) if self.passes_checks(program) => Err(unexpected("the schedule made a call fail", error)),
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

    fn compare(
        &self,
        who: &str,
        actual: Result<Vec<View>, &Error>,
        expected: &Result<Vec<Buffer>>,
    ) -> Result<(), Failure> {
        let (actual, expected) = match (actual, expected) {
            (Ok(actual), Ok(expected)) => (actual, expected),
            (Err(_), Err(_)) => return Ok(()),
            (Err(error), Ok(_)) => return Err(unexpected(&format!("{who} failed, but not the interpreter"), error)),
            (Ok(_), Err(error)) => return Err(unexpected(&format!("the interpreter failed, but not {who}"), error)),
        };
        for ((decl, actual), expected) in self.signature().outputs.iter().zip(actual).zip(expected) {
            let expected = expected.view();
            let words = |point: &[i32]| [&actual, &expected].map(|view| view.word(point).expect("it is inside"));
            let mut wrong = expected.points().filter(|point| !same(decl.element, words(point)[0], words(point)[1]));
            if let Some(point) = wrong.next() {
                let [is, ought] = words(&point).map(|word| Scalar::from_word(decl.element, word));
                let (name, others) = (&decl.name, wrong.count());
                let detail = format!("`{name}` at {point:?} is {is}, not {ought}, and {others} more points differ");
                return Err(Failure::new(format!("mismatch in {who}"), detail));
            }
        }
        Ok(())
    }
}
