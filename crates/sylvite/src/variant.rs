//! One variant of a kernel: its checks at entry, and its machine code once a call has passed them.

use crate::cache::Cache;
use crate::host::Services;
use crate::jit::{self, Native, Objects};
use crate::memo::Memo;
use crate::{ElementType, Hooks, Result, Scalar, View};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::sync::{Mutex, OnceLock, PoisonError};
use sylvite_ir::eval::Tape;
use sylvite_lang::{Snapshot, Words};
use sylvite_lower::{Failure, HostSite, Program, Template, Variant};

/// What the caller does for generated code.
#[derive(Serialize, Deserialize)]
struct Duties {
    /// Each check's condition, and then the values for its message.
    checks: Tape,
    /// For each check, its refusal and the types of those values; `None` for an assumption.
    refusals: Vec<Option<(Template, Vec<ElementType>)>>,
    sites: Vec<HostSite>,
}

pub(crate) struct Compiled {
    duties: Duties,
    memo: Memo,
    /// Until there is machine code.
    program: Mutex<Option<Program>>,
    native: OnceLock<Native>,
    cache: Option<Cache>,
    /// The arguments of a recent call that passed the checks, and its frame. The next call often has the same.
    recent: Mutex<Option<(Words, Frame)>>,
}

type Frame = SmallVec<[u64; 32]>;

pub(crate) enum Outcome {
    Done,
    NeedsCare,
}

impl Duties {
    fn take_from(program: &mut Program) -> Duties {
        let (mut roots, mut refusals) = (Vec::new(), Vec::new());
        for check in std::mem::take(&mut program.checks) {
            roots.push(check.holds);
            refusals.push(match check.failure {
                Failure::Assumption => None,
                Failure::Refusal(template, values) => {
                    roots.extend(&values);
                    Some((template, values.iter().map(|&value| program.ir.ty(value).element()).collect()))
                }
            });
        }
        Duties { checks: Tape::new(&program.ir, &roots), refusals, sites: std::mem::take(&mut program.sites) }
    }

    /// Whether the variant's assumptions hold.
    fn check(&self, words: &Words) -> Result<bool> {
        let mut results = self.checks.evaluate(|var| words[var.index()]).into_iter();
        for refusal in &self.refusals {
            let holds = results.next() != Some(0);
            let types = refusal.iter().flat_map(|refusal| &refusal.1);
            let values: SmallVec<[Scalar; 4]> =
                types.zip(&mut results).map(|(&ty, word)| Scalar::from_word(ty, word)).collect();
            if !holds {
                return refusal.as_ref().map_or(Ok(false), |refusal| Err(refusal.0.fill(values)));
            }
        }
        Ok(true)
    }
}

impl Compiled {
    /// `cache` is the pipeline's.
    pub fn new(snapshot: &Snapshot, variant: &Variant, cache: Option<&Cache>) -> Result<Compiled> {
        let cache = cache.map(|cache| cache.with(variant));
        let kept = cache.as_ref().and_then(Cache::read::<(Duties, Objects)>);
        let (duties, program, native) = match kept {
            Some((duties, objects)) => (duties, None, OnceLock::from(objects.load()?)),
            None => {
                let mut program = sylvite_lower::lower(snapshot, variant)?;
                (Duties::take_from(&mut program), Some(program), OnceLock::new())
            }
        };
        Ok(Compiled {
            duties,
            memo: Memo::default(),
            program: Mutex::new(program),
            native,
            cache,
            recent: Mutex::default(),
        })
    }

    pub fn has_code(&self) -> bool {
        self.native.get().is_some()
    }

    fn native(&self) -> Result<&Native> {
        if let Some(native) = self.native.get() {
            return Ok(native);
        }
        let mut program = self.program.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(lowered) = &*program {
            let objects = jit::compile(lowered)?;
            self.cache.as_ref().and_then(|cache| cache.write(&(&self.duties, &objects)));
            let native = objects.load()?;
            self.native.get_or_init(|| native);
            *program = None;
        }
        Ok(self.native.get().expect("the program is dropped only once it has code"))
    }

    /// # Safety
    /// `words` must be bound from `buffers`, and have the values that the variant knows. The outputs among the
    /// buffers must be writable and share no element with any other.
    pub unsafe fn run(&self, words: &Words, buffers: &[&View], hooks: &Hooks) -> Result<Outcome> {
        let remembered = self
            .recent
            .try_lock()
            .ok()
            .and_then(|recent| Some(recent.as_ref().filter(|recent| recent.0 == *words)?.1.clone()));
        let mut frame = match remembered {
            Some(frame) => frame,
            None if !self.duties.check(words)? => return Ok(Outcome::NeedsCare),
            None => {
                let scalars = self.native()?.frame.evaluate(|var| words[var.index()]);
                let frame: Frame = buffers.iter().map(|_| 0).chain(scalars).collect();
                if let Ok(mut recent) = self.recent.try_lock() {
                    *recent = Some((words.clone(), frame.clone()));
                }
                frame
            }
        };
        frame.iter_mut().zip(buffers).for_each(|(slot, view)| *slot = view.data().expose_provenance() as u64);
        let services = Services { sites: &self.duties.sites, memo: &self.memo, hooks };
        // SAFETY: the checks passed, so the code stays inside the buffers, and the frame is the one it was made for.
        unsafe { sylvite_runtime::run(self.native()?.entry, &frame, &services, hooks.cancel) }.map(|()| Outcome::Done)
    }
}
