//! What to compile for, and a pool of LLVM's costly descriptions of it.

use crate::CodegenLevel;
use crate::api::{Api, CODE_MODEL_SMALL, Handle, RELOC_PIC, c_string};
use crate::library::with_llvm;
use std::sync::{Mutex, PoisonError};
use sylvite_runtime::{Error, PerProcess, Result};

/// A machine to compile for, in LLVM's terms.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Machine {
    /// Such as `x86_64-unknown-linux-gnu`.
    pub triple: String,
    /// Such as `znver4`. It must be empty or a name that LLVM knows, or LLVM may end the process.
    pub cpu: String,
    /// Changes to the CPU's features, such as `+avx2,-avx512f`.
    pub features: String,
}

impl Machine {
    /// The machine that this program runs on.
    pub fn host() -> Result<Self> {
        with_llvm(|llvm| {
            let api = &llvm.api;
            // SAFETY: each call returns a message that we own.
            Ok(unsafe {
                Self {
                    triple: api.take_message((api.LLVMGetDefaultTargetTriple)()),
                    cpu: api.take_message((api.LLVMGetHostCPUName)()),
                    features: api.take_message((api.LLVMGetHostCPUFeatures)()),
                }
            })
        })
    }
}

/// How many idle target machines are kept, of all kinds together.
const POOL_LIMIT: usize = 128;

/// The most recently used is last.
static IDLE: PerProcess<Mutex<Vec<TargetMachine>>> = PerProcess::new(Mutex::default);

/// LLVM's target machine, which serves one thread at a time.
pub(crate) struct TargetMachine {
    api: &'static Api,
    pub(crate) handle: Handle,
    /// The triple and data layout as IR, on one line.
    pub(crate) header: String,
    machine: Machine,
    level: CodegenLevel,
}

// SAFETY: a target machine is tied to no thread.
unsafe impl Send for TargetMachine {}

impl TargetMachine {
    /// Lends `work` a target machine from the pool, or a new one.
    pub(crate) fn with<T>(
        api: &'static Api,
        machine: &Machine,
        level: CodegenLevel,
        work: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let lock_idle = || IDLE.get().lock().unwrap_or_else(PoisonError::into_inner);
        let pooled = {
            let mut idle = lock_idle();
            let index = idle.iter().rposition(|target| target.level == level && target.machine == *machine);
            index.map(|index| idle.remove(index))
        };
        let target = pooled.map_or_else(|| Self::new(api, machine, level), Ok)?;
        let result = work(&target);
        let mut idle = lock_idle();
        if idle.len() == POOL_LIMIT {
            idle.remove(0);
        }
        idle.push(target);
        result
    }

    fn new(api: &'static Api, machine: &Machine, level: CodegenLevel) -> Result<Self> {
        let (triple, cpu, features) =
            (c_string(&*machine.triple)?, c_string(&*machine.cpu)?, c_string(&*machine.features)?);
        let unsupported = |error: Error| error.context(format!("LLVM cannot compile for `{}`", machine.triple));
        // SAFETY: the strings outlive the calls, and each handle is checked before it is used.
        unsafe {
            let mut target = std::ptr::null_mut();
            api.check_status(|message| (api.LLVMGetTargetFromTriple)(triple.as_ptr(), &mut target, message))
                .map_err(unsupported)?;
            let handle = (api.LLVMCreateTargetMachine)(
                target,
                triple.as_ptr(),
                cpu.as_ptr(),
                features.as_ptr(),
                level as _,
                RELOC_PIC,
                CODE_MODEL_SMALL,
            );
            if handle.is_null() {
                return Err(unsupported(Error::new("it has no code generator")));
            }
            let data = (api.LLVMCreateTargetDataLayout)(handle);
            let layout = api.take_message((api.LLVMCopyStringRepOfTargetData)(data));
            (api.LLVMDisposeTargetData)(data);
            let header = format!("target triple = \"{}\" target datalayout = \"{layout}\" ", machine.triple);
            Ok(Self { api, handle, header, machine: machine.clone(), level })
        }
    }
}

impl Drop for TargetMachine {
    fn drop(&mut self) {
        // SAFETY: we own the handle.
        unsafe { (self.api.LLVMDisposeTargetMachine)(self.handle) };
    }
}
