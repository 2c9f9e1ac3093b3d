//! A compiled pipeline: the checks that make calling it safe.

use crate::cache::Cache;
use crate::variant::Outcome;
use crate::variants::Variants;
use crate::{Arg, Args, Error, Hooks, Outputs, Report, Result, Signature, Target, View, ViewMut, facts};
use smallvec::SmallVec;
use std::sync::Arc;
use sylvite_lang::Snapshot;
use sylvite_lower::Variant;
use sylvite_runtime::{overlaps, overlaps_itself};

/// A pipeline that is ready to call, from any number of threads at once.
pub struct Kernel {
    signature: Arc<Signature>,
    target: Target,
    variants: Box<Variants>,
}

impl Kernel {
    /// Compiles a snapshot. [`crate::Pipeline::compile`] is the usual way here.
    pub fn new(snapshot: Snapshot, target: Target) -> Result<Kernel> {
        if !target.runs_here() {
            return Err(Error::new(format!("this machine cannot run code for {target}"))
                .help(format!("it can run {}", Target::host())));
        }
        snapshot
            .algorithm
            .funcs
            .iter()
            .filter_map(|func| func.external.as_ref())
            .try_for_each(|external| external.code.check_bound())?;
        let signature = snapshot.algorithm.signature.clone();
        // Building the loops finds the mistakes in a schedule. Code is made only once a call's sizes are known.
        let cache = Cache::of(&snapshot);
        let accepted = cache.as_ref().map(|cache| cache.with(target));
        if accepted.as_ref().and_then(Cache::read::<()>).is_none() {
            sylvite_lower::lower_to_loops(&snapshot, &plain_variant(&signature, target))?;
            accepted.and_then(|accepted| accepted.write(&()));
        }
        Ok(Kernel { signature, target, variants: Box::new(Variants::new(snapshot, target, cache)) })
    }

    /// What a call passes.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// What it was compiled for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// Which transformations applied, for buffers whose first axis is dense.
    pub fn report(&self) -> Report {
        let program = sylvite_lower::lower(&self.variants.snapshot(), &plain_variant(&self.signature, self.target));
        program.map(|program| program.report).unwrap_or_default()
    }

    /// How many variants have machine code so far.
    pub fn compilations(&self) -> usize {
        self.variants.iter().filter(|variant| variant.has_code()).count()
    }

    /// Fills the outputs. Their coordinates say which points are computed.
    pub fn run<'a>(&self, args: impl Args<'a>, outputs: impl Outputs<'a>) -> Result<()> {
        self.call(&args.into_args()?, &mut outputs.into_outputs()?, &Hooks::default())
    }

    /// [`Kernel::run`] with arguments whose types are known only at run time, and with hooks.
    pub fn call(&self, args: &[Arg<'_>], outputs: &mut [ViewMut<'_>], hooks: &Hooks<'_>) -> Result<()> {
        let words = self.signature.bind(args, outputs)?;
        let written: SmallVec<[View; 2]> = outputs.iter().map(ViewMut::view).collect();
        if written.iter().all(View::is_empty) {
            return Ok(());
        }
        let inputs = args.iter().filter_map(|arg| if let Arg::Buffer(view) = arg { Some(view) } else { None });
        let buffers: SmallVec<[&View; 6]> = inputs.chain(&written).collect();
        self.check_apart(&buffers, buffers.len() - written.len())?;
        let layout = facts::layout(&self.signature, &buffers);
        for careful in [false, true] {
            // SAFETY: the buffers match the signature and the variant's layout, and the outputs are exclusive.
            if let Outcome::Done = unsafe { self.variants.get(&layout, &words, careful)?.run(&words, &buffers, hooks) }?
            {
                return Ok(());
            }
        }
        unreachable!("the careful variant assumes nothing")
    }

    fn check_apart(&self, buffers: &[&View], first_output: usize) -> Result<()> {
        for (position, &output) in buffers.iter().enumerate().skip(first_output) {
            let other = if overlaps_itself(output) {
                Some(position)
            } else {
                buffers[..position].iter().position(|&other| overlaps(other, output))
            };
            if let Some(other) = other {
                let decl = |position| self.signature.buffers().nth(position).expect("each buffer is declared");
                let other = if other == position { "itself".to_owned() } else { format!("`{}`", decl(other).name) };
                return Err(Error::new(format!("the output `{}` shares memory with {other}", decl(position).name))
                    .at(&decl(position).location)
                    .help("write to a separate array; to work in place, define the output as undef and update it"));
            }
        }
        Ok(())
    }
}

fn plain_variant(signature: &Signature, target: Target) -> Variant {
    Variant { known: facts::dense(signature).into_vec(), ..Variant::new(target) }
}
