//! What turns pipelines into something to call.

use sylvite::{Arg, Hooks, Isa, Kernel, Pipeline, Report, Result, Target, ViewMut};

/// A way to compile and run pipelines. It gets many at once, since starting a C compiler or an emulator is slow.
pub trait Backend: Sync {
    /// The targets that it can run here.
    fn targets(&self) -> Vec<Target>;

    /// How many pipelines it would like at a time.
    fn batch_size(&self) -> usize;

    /// One result for each pipeline, in order. An error is a refusal.
    fn build(&self, pipelines: &[&Pipeline]) -> Vec<Result<Box<dyn Executable>>>;
}

/// A pipeline that a [`Backend`] has built.
pub trait Executable {
    /// Which transformations applied.
    fn report(&self) -> Report;

    /// Fills the outputs.
    fn call(&self, args: &[Arg<'_>], outputs: &mut [ViewMut<'_>]) -> Result<()>;
}

/// Compiles through LLVM, and calls the code in this process.
pub struct Native;

impl Backend for Native {
    fn targets(&self) -> Vec<Target> {
        let host = Target::host();
        let mut targets = [host.isa, Isa::Avx2, Isa::Sse4].map(|isa| Target { isa, ..host }).to_vec();
        targets.retain(|target| target.runs_here());
        targets.dedup();
        targets
    }

    fn batch_size(&self) -> usize {
        1
    }

    fn build(&self, pipelines: &[&Pipeline]) -> Vec<Result<Box<dyn Executable>>> {
        pipelines.iter().map(|pipeline| Ok(Box::new(pipeline.compile()?) as _)).collect()
    }
}

impl Executable for Kernel {
    fn report(&self) -> Report {
        Kernel::report(self)
    }

    fn call(&self, args: &[Arg<'_>], outputs: &mut [ViewMut<'_>]) -> Result<()> {
        Kernel::call(self, args, outputs, &Hooks { print: &|_| {}, trace: &|_| {}, ..Hooks::default() })
    }
}
