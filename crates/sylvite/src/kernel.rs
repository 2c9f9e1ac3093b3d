//! A compiled pipeline: a cache of variants, and the checks that make calling one safe.

use crate::variant::{Compiled, Outcome};
use crate::{Arg, Args, Error, Hooks, Outputs, Report, Result, Signature, Target, View, ViewMut, layout};
use smallvec::SmallVec;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use sylvite_lang::Snapshot;
use sylvite_lower::Variant;
use sylvite_runtime::{overlaps, overlaps_itself};

/// How many variants a kernel keeps. The last two places are for the ones that take any layout.
const MOST_VARIANTS: usize = 12;

/// A pipeline that is ready to call, from any number of threads at once.
pub struct Kernel {
    signature: Arc<Signature>,
    target: Target,
    /// Held while a variant is lowered.
    snapshot: Mutex<Snapshot>,
    /// Filled from the front and never changed, so a call takes no lock to find its variant.
    variants: Box<[OnceLock<Compiled>; MOST_VARIANTS]>,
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
        let kernel = Kernel { signature, target, snapshot: Mutex::new(snapshot), variants: Box::default() };
        // Lowering finds the mistakes in a schedule, and the first call most likely needs just this variant.
        kernel.variant(&layout::dense(&kernel.signature), false)?;
        Ok(kernel)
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
        self.variants[0].get().map(Compiled::report).unwrap_or_default()
    }

    /// How many variants have machine code so far.
    pub fn compilations(&self) -> usize {
        self.variants.iter().filter_map(OnceLock::get).filter(|variant| variant.has_code()).count()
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
        let known = layout::of(&self.signature, &buffers);
        for careful in [false, true] {
            // SAFETY: the buffers match the signature and the variant's layout, and the outputs are exclusive.
            if let Outcome::Done = unsafe { self.variant(&known, careful)?.run(&words, &buffers, hooks) }? {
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

    fn variant(&self, known: &[layout::Fact], careful: bool) -> Result<&Compiled> {
        let find = |known: &[layout::Fact]| {
            self.variants.iter().map_while(OnceLock::get).find(|variant| variant.is(known, careful))
        };
        let is_full = || self.variants[MOST_VARIANTS - 3].get().is_some();
        let existing = || find(known).or_else(|| find(&[]).filter(|_| is_full()));
        if let Some(variant) = existing() {
            return Ok(variant);
        }
        let snapshot = self.snapshot.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(variant) = existing() {
            return Ok(variant);
        }
        let known = if is_full() { Vec::new() } else { known.to_vec() };
        let compiled = Compiled::new(&snapshot, Variant { target: self.target, careful, known })?;
        Ok(self
            .variants
            .iter()
            .find(|slot| slot.get().is_none())
            .expect("a place is kept for it")
            .get_or_init(|| compiled))
    }
}
