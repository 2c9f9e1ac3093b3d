//! A set of output functions, and the choices with which they are compiled.

use crate::{Args, Argument, ExternalFn, Func, Hooks, Kernel, Outputs, Queries, Result, Schedule, Target};
use sylvite_lang::front::Draft;
use sylvite_lang::{Snapshot, text};

/// What to compile. It refers to its functions, so it sees their later schedules too.
#[derive(Clone)]
pub struct Pipeline {
    draft: Draft,
    target: Option<Target>,
}

impl From<Draft> for Pipeline {
    fn from(draft: Draft) -> Pipeline {
        Pipeline { draft, target: None }
    }
}

impl Pipeline {
    /// The pipeline that computes `output`.
    pub fn new(output: &Func) -> Pipeline {
        Pipeline::with_outputs(&[output])
    }

    /// A pipeline that computes several functions at once.
    pub fn with_outputs(outputs: &[&Func]) -> Pipeline {
        Draft::new(outputs.iter().map(|&func| func.clone()).collect()).into()
    }

    /// The pipeline that `.syl` text describes. `file` is its name in errors.
    pub fn parse(source: &str, file: &str) -> Result<Pipeline> {
        text::parse(source, file).map(Pipeline::from)
    }

    /// The schedule that a `schedule { ... }` block of `.syl` text gives this pipeline.
    pub fn parse_schedule(&self, source: &str, file: &str) -> Result<Schedule> {
        text::parse_schedule(source, file, &self.draft)
    }

    /// Its algorithm and schedule as `.syl` text, which parses back to the same pipeline.
    pub fn to_text(&self) -> Result<String> {
        self.snapshot().map(|snapshot| text::print(&snapshot))
    }

    /// Its schedule alone as `.syl` text.
    pub fn schedule_text(&self) -> Result<String> {
        self.snapshot().map(|snapshot| text::print_schedule(&snapshot))
    }

    /// Says what a call passes, in order. By default that is all that is used, in the order it was made.
    #[must_use]
    pub fn with_arguments(mut self, arguments: impl IntoIterator<Item = Argument>) -> Pipeline {
        self.draft.arguments = Some(arguments.into_iter().collect());
        self
    }

    /// Uses `schedule` in place of the directives on the functions.
    #[must_use]
    pub fn with_schedule(mut self, schedule: Schedule) -> Pipeline {
        self.draft.schedule = Some(schedule);
        self
    }

    /// Compiles for `target`, in place of `SYLVITE_TARGET` or the host.
    #[must_use]
    pub fn with_target(mut self, target: Target) -> Pipeline {
        self.target = Some(target);
        self
    }

    /// Gives the code for the external functions of its name.
    #[must_use]
    pub fn with_external(mut self, code: ExternalFn) -> Pipeline {
        self.draft.externals.push(code);
        self
    }

    /// Lets floating-point sums be reordered, so that results may differ from the interpreter's.
    #[must_use]
    pub fn with_fast_math(mut self) -> Pipeline {
        self.draft.fast_math = true;
        self
    }

    /// Its functions and choices.
    pub fn draft(&self) -> &Draft {
        &self.draft
    }

    /// The target that it is compiled and interpreted for.
    pub fn target(&self) -> Result<Target> {
        self.target.map_or_else(Target::from_environment, Ok)
    }

    /// Its algorithm and schedule as they stand now.
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.draft.snapshot()
    }

    /// Checks the algorithm and the schedule, and returns something to call. Machine code is made when a call first
    /// needs it, for the layout of that call's buffers.
    pub fn compile(&self) -> Result<Kernel> {
        Kernel::new(self.snapshot()?, self.target()?)
    }

    /// Answers questions about sizes, without compiling.
    pub fn queries(&self) -> Result<Queries> {
        Queries::new(&self.snapshot()?, self.target()?)
    }

    /// Fills the outputs with the reference interpreter, which is slow and defines the answer.
    pub fn interpret<'a>(&self, args: impl Args<'a>, outputs: impl Outputs<'a>) -> Result<()> {
        let (algorithm, has_fma) = (self.snapshot()?.algorithm, self.target()?.has_fma());
        sylvite_lang::interpret(
            &algorithm,
            has_fma,
            &args.into_args()?,
            &mut outputs.into_outputs()?,
            Hooks::default().print,
        )
    }
}
