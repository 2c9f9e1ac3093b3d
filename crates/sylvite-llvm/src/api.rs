//! The part of LLVM's C API that is used, as in LLVM 19 and later.

#![allow(non_snake_case)]

use libloading::Library;
use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use sylvite_runtime::{Error, Result};

/// Any of LLVM's opaque objects.
pub(crate) type Handle = *mut c_void;
pub(crate) type Bool = c_int;
type Text = *const c_char;
/// Text that the receiver must dispose of.
pub(crate) type Message = *mut c_char;

pub(crate) const RELOC_PIC: c_int = 2;
pub(crate) const CODE_MODEL_SMALL: c_int = 3;
pub(crate) const ASSEMBLY_FILE: c_int = 0;
pub(crate) const OBJECT_FILE: c_int = 1;
pub(crate) const RETURN_STATUS_ACTION: c_int = 2;
pub(crate) const SEVERITY_ERROR: c_int = 0;
pub(crate) const SYMBOL_EXPORTED: u8 = 1;

/// `LLVMOrcCSymbolMapPair`.
#[repr(C)]
pub(crate) struct SymbolDefinition {
    pub(crate) name: Handle,
    pub(crate) address: u64,
    pub(crate) generic_flags: u8,
    pub(crate) target_flags: u8,
}

macro_rules! api {
    ($(fn $name:ident($($parameter:ty),* $(,)?) $(-> $result:ty)?;)*) => {
        pub(crate) struct Api {
            $(pub(crate) $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Api {
            /// # Safety
            /// `library` must be a libLLVM, and stay loaded while the result is used.
            pub(crate) unsafe fn bind(library: &Library) -> Result<Self, libloading::Error> {
                // SAFETY: the types are those of LLVM's headers.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* }) }
            }
        }
    };
}

api! {
    fn LLVMGetVersion(*mut c_uint, *mut c_uint, *mut c_uint);
    fn LLVMParseCommandLineOptions(c_int, *const Text, Text);
    fn LLVMDisposeMessage(Message);
    fn LLVMGetErrorMessage(Handle) -> Message;
    fn LLVMDisposeErrorMessage(Message);

    fn LLVMGetDefaultTargetTriple() -> Message;
    fn LLVMGetHostCPUName() -> Message;
    fn LLVMGetHostCPUFeatures() -> Message;
    fn LLVMGetTargetFromTriple(Text, *mut Handle, *mut Message) -> Bool;
    fn LLVMCreateTargetMachine(Handle, Text, Text, Text, c_int, c_int, c_int) -> Handle;
    fn LLVMDisposeTargetMachine(Handle);
    fn LLVMCreateTargetDataLayout(Handle) -> Handle;
    fn LLVMCopyStringRepOfTargetData(Handle) -> Message;
    fn LLVMDisposeTargetData(Handle);

    fn LLVMCreateMemoryBufferWithMemoryRange(Text, usize, Text, Bool) -> Handle;
    fn LLVMCreateMemoryBufferWithMemoryRangeCopy(Text, usize, Text) -> Handle;
    fn LLVMGetBufferStart(Handle) -> Text;
    fn LLVMGetBufferSize(Handle) -> usize;
    fn LLVMDisposeMemoryBuffer(Handle);

    fn LLVMContextCreate() -> Handle;
    fn LLVMContextDispose(Handle);
    fn LLVMContextSetDiscardValueNames(Handle, Bool);
    fn LLVMContextSetDiagnosticHandler(Handle, unsafe extern "C" fn(Handle, *mut c_void), *mut c_void);
    fn LLVMGetDiagInfoSeverity(Handle) -> c_int;
    fn LLVMGetDiagInfoDescription(Handle) -> Message;
    fn LLVMParseIRInContext(Handle, Handle, *mut Handle, *mut Message) -> Bool;
    fn LLVMVerifyModule(Handle, c_int, *mut Message) -> Bool;
    fn LLVMPrintModuleToString(Handle) -> Message;
    fn LLVMCreatePassBuilderOptions() -> Handle;
    fn LLVMDisposePassBuilderOptions(Handle);
    fn LLVMRunPasses(Handle, Text, Handle, Handle) -> Handle;
    fn LLVMTargetMachineEmitToMemoryBuffer(Handle, Handle, c_int, *mut Message, *mut Handle) -> Bool;

    fn LLVMOrcCreateLLJITBuilder() -> Handle;
    fn LLVMOrcLLJITBuilderSetObjectLinkingLayerCreator(
        Handle,
        unsafe extern "C" fn(*mut c_void, Handle, Text) -> Handle,
        *mut c_void,
    );
    fn LLVMOrcCreateRTDyldObjectLinkingLayerWithMCJITMemoryManagerLikeCallbacks(
        Handle,
        *mut c_void,
        extern "C" fn(*mut c_void) -> *mut c_void,
        extern "C" fn(*mut c_void),
        unsafe extern "C" fn(*mut c_void, usize, c_uint, c_uint, Text) -> *mut u8,
        unsafe extern "C" fn(*mut c_void, usize, c_uint, c_uint, Text, Bool) -> *mut u8,
        extern "C" fn(*mut c_void, *mut Message) -> Bool,
        extern "C" fn(*mut c_void),
    ) -> Handle;
    fn LLVMOrcCreateLLJIT(*mut Handle, Handle) -> Handle;
    fn LLVMOrcLLJITGetExecutionSession(Handle) -> Handle;
    fn LLVMOrcLLJITGetMainJITDylib(Handle) -> Handle;
    fn LLVMOrcLLJITMangleAndIntern(Handle, Text) -> Handle;
    fn LLVMOrcLLJITAddObjectFile(Handle, Handle, Handle) -> Handle;
    fn LLVMOrcLLJITLookup(Handle, *mut u64, Text) -> Handle;
    fn LLVMOrcAbsoluteSymbols(*mut SymbolDefinition, usize) -> Handle;
    fn LLVMOrcDisposeMaterializationUnit(Handle);
    fn LLVMOrcJITDylibDefine(Handle, Handle) -> Handle;
    fn LLVMOrcJITDylibClear(Handle) -> Handle;
    fn LLVMOrcExecutionSessionSetErrorReporter(Handle, unsafe extern "C" fn(*mut c_void, Handle), *mut c_void);
    fn LLVMOrcExecutionSessionGetSymbolStringPool(Handle) -> Handle;
    fn LLVMOrcSymbolStringPoolClearDeadEntries(Handle);
}

impl Api {
    /// # Safety
    /// `message` must be null, or come from LLVM and not be used again.
    pub(crate) unsafe fn take_message(&self, message: Message) -> String {
        if message.is_null() {
            return String::new();
        }
        // SAFETY: the message is a C string that we own.
        unsafe {
            let text = CStr::from_ptr(message).to_string_lossy().into_owned();
            (self.LLVMDisposeMessage)(message);
            text
        }
    }

    /// Calls a function that returns true on failure and may leave a message.
    ///
    /// # Safety
    /// `call` must leave null or a message from LLVM.
    pub(crate) unsafe fn check_status(&self, call: impl FnOnce(&mut Message) -> Bool) -> Result<()> {
        let mut message = std::ptr::null_mut();
        let failed = call(&mut message) != 0;
        // SAFETY: promised by the caller.
        let text = unsafe { self.take_message(message) };
        if failed { Err(Error::new(text.trim_end())) } else { Ok(()) }
    }

    /// # Safety
    /// `error` must be an `LLVMErrorRef`, which is null for success, and not be used again.
    pub(crate) unsafe fn check_error(&self, error: Handle) -> Result<()> {
        if error.is_null() {
            return Ok(());
        }
        // SAFETY: getting the message consumes the error, and we own the message.
        unsafe {
            let message = (self.LLVMGetErrorMessage)(error);
            let error = Error::new(CStr::from_ptr(message).to_string_lossy().trim_end());
            (self.LLVMDisposeErrorMessage)(message);
            Err(error)
        }
    }
}

pub(crate) fn c_string(text: impl Into<Vec<u8>>) -> Result<CString> {
    CString::new(text).map_err(|_| Error::new("text for LLVM cannot hold a NUL character"))
}
