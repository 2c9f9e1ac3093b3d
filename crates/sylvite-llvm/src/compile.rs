//! IR text to an object, assembly or optimized IR.

use crate::Machine;
use crate::api::{ASSEMBLY_FILE, Api, Handle, OBJECT_FILE, RETURN_STATUS_ACTION, SEVERITY_ERROR, c_string};
use crate::library::{guard_exit, with_llvm};
use crate::machine::TargetMachine;
use std::cell::OnceCell;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use sylvite_runtime::{Error, Result};

/// How to compile.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// A pipeline for the new pass manager, such as `function(early-cse,instcombine)`. It may be empty.
    pub passes: &'a str,
    /// Whether to check the IR first. Invalid IR that is not checked may crash LLVM.
    pub verify: bool,
    /// How hard the code generator works.
    pub optimize: CodegenLevel,
    /// What to produce.
    pub format: Format,
}

/// How hard LLVM's code generator works.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum CodegenLevel {
    /// As `-O0`: quick instruction selection and register allocation.
    None = 0,
    /// As `-O1`.
    Less = 1,
    /// As `-O2`.
    #[default]
    Default = 2,
}

/// What [`compile`] produces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Format {
    /// An object file, for [`load`](crate::load) or a linker.
    #[default]
    Object,
    /// Assembly text.
    Assembly,
    /// IR text, after the passes.
    OptimizedIr,
}

/// Compiles a module to position-independent code. Calls on different threads run in parallel.
///
/// `ir` names no triple or data layout: `machine` gives them. Floating-point operations are neither fused nor split,
/// unless the IR allows that with fast-math flags or `llvm.fmuladd`.
pub fn compile(ir: &str, machine: &Machine, options: &Options) -> Result<Vec<u8>> {
    static WARM: AtomicBool = AtomicBool::new(false);
    if !WARM.load(Relaxed) {
        compile_module(WARM_UP, machine, options)?;
        guard_exit();
        WARM.store(true, Relaxed);
    }
    compile_module(ir, machine, options)
}

/// LLVM makes most of its statics during its first compilation, and the exit guard covers only those made before
/// it. Compiling this first leaves a few milliseconds unguarded, and not the whole of a long first compilation.
const WARM_UP: &str = "define void @f(ptr %p) {
    entry: br label %loop
    loop: %v = load volatile <4 x float>, ptr %p  %w = fmul <4 x float> %v, %v  store <4 x float> %w, ptr %p
        br label %loop
}";

fn compile_module(ir: &str, machine: &Machine, options: &Options) -> Result<Vec<u8>> {
    with_llvm(|llvm| {
        TargetMachine::with(&llvm.api, machine, options.optimize, |target| {
            let diagnostics = Diagnostics { api: &llvm.api, first_error: OnceCell::new() };
            let module = Module::parse(&diagnostics, target, ir)?;
            if options.verify {
                module.verify()?;
            }
            if !options.passes.is_empty() {
                module.run_passes(options.passes)?;
            }
            let output = match options.format {
                Format::Object => module.emit(OBJECT_FILE)?,
                Format::Assembly => module.emit(ASSEMBLY_FILE)?,
                Format::OptimizedIr => module.print(),
            };
            diagnostics.first_error.get().map_or(Ok(output), |error| Err(error.clone()))
        })
    })
}

/// Collects what LLVM would otherwise print before it exits the process.
struct Diagnostics {
    api: &'static Api,
    first_error: OnceCell<Error>,
}

unsafe extern "C" fn diagnose(info: Handle, diagnostics: *mut c_void) {
    // SAFETY: LLVM passes a live diagnostic, and the pointer that `Module::parse` gave it.
    unsafe {
        let Diagnostics { api, first_error } = &*diagnostics.cast::<Diagnostics>();
        if (api.LLVMGetDiagInfoSeverity)(info) == SEVERITY_ERROR {
            let cause = api.take_message((api.LLVMGetDiagInfoDescription)(info));
            first_error.get_or_init(|| Error::new(cause.trim_end()).context("LLVM cannot generate code"));
        }
    }
}

/// A module in a context of its own.
struct Module<'a> {
    api: &'a Api,
    target: &'a TargetMachine,
    context: Handle,
    handle: Handle,
}

impl<'a> Module<'a> {
    fn parse(diagnostics: &'a Diagnostics, target: &'a TargetMachine, ir: &str) -> Result<Self> {
        let api = diagnostics.api;
        // The parser needs the layout, for alignments. Sharing the first line keeps the line numbers of errors right.
        let text = c_string([&target.header, ir].concat())?;
        // SAFETY: the parser consumes the buffer while `text` lives, and `diagnostics` outlives the context.
        unsafe {
            let context = (api.LLVMContextCreate)();
            let mut module = Self { api, target, context, handle: null_mut() };
            (api.LLVMContextSetDiagnosticHandler)(context, diagnose, std::ptr::from_ref(diagnostics).cast_mut().cast());
            let buffer =
                (api.LLVMCreateMemoryBufferWithMemoryRange)(text.as_ptr(), text.count_bytes(), c"sylvite".as_ptr(), 1);
            api.check_status(|message| (api.LLVMParseIRInContext)(context, buffer, &mut module.handle, message))
                .map_err(|error| error.context("LLVM cannot parse the IR"))?;
            // Only now, because the parser refuses a context that discards names.
            (api.LLVMContextSetDiscardValueNames)(context, 1);
            Ok(module)
        }
    }

    fn verify(&self) -> Result<()> {
        let api = self.api;
        // SAFETY: the module is live.
        unsafe { api.check_status(|message| (api.LLVMVerifyModule)(self.handle, RETURN_STATUS_ACTION, message)) }
            .map_err(|error| error.context("LLVM finds the IR invalid"))
    }

    fn run_passes(&self, passes: &str) -> Result<()> {
        let (api, text) = (self.api, c_string(passes)?);
        // SAFETY: the module and the target machine are live and ours alone.
        unsafe {
            let options = (api.LLVMCreatePassBuilderOptions)();
            let error = (api.LLVMRunPasses)(self.handle, text.as_ptr(), self.target.handle, options);
            (api.LLVMDisposePassBuilderOptions)(options);
            api.check_error(error).map_err(|error| error.context(format!("LLVM cannot run the passes `{passes}`")))
        }
    }

    fn emit(&self, file_type: c_int) -> Result<Vec<u8>> {
        let (api, mut buffer) = (self.api, null_mut());
        // SAFETY: the module and the target machine are live and ours alone, and success leaves a buffer that we own.
        unsafe {
            api.check_status(|message| {
                (api.LLVMTargetMachineEmitToMemoryBuffer)(
                    self.target.handle,
                    self.handle,
                    file_type,
                    message,
                    &mut buffer,
                )
            })
            .map_err(|error| error.context("LLVM cannot generate code"))?;
            let (start, len) = ((api.LLVMGetBufferStart)(buffer), (api.LLVMGetBufferSize)(buffer));
            let bytes = std::slice::from_raw_parts(start.cast(), len).to_vec();
            (api.LLVMDisposeMemoryBuffer)(buffer);
            Ok(bytes)
        }
    }

    fn print(&self) -> Vec<u8> {
        // SAFETY: the module is live, and we own the text.
        unsafe { self.api.take_message((self.api.LLVMPrintModuleToString)(self.handle)) }.into_bytes()
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        // SAFETY: we own the context, which owns the module.
        unsafe { (self.api.LLVMContextDispose)(self.context) };
    }
}
