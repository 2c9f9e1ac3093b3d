//! Objects to callable code.
//!
//! LLVM links each load into an [`Arena`], and then forgets it. So loaded code owes nothing to LLVM's state: it can
//! be run and dropped on any thread, in a forked child, or while the process exits.

use crate::api::{Api, Bool, Handle, Message, SYMBOL_EXPORTED, SymbolDefinition, c_string};
use crate::arena::Arena;
use crate::library::{Llvm, with_llvm};
use crate::survey::Survey;
use std::collections::HashMap;
use std::ffi::{c_char, c_uint, c_void};
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use sylvite_runtime::{Error, PerProcess, Result};

/// Machine code in memory. Dropping it frees the code.
pub struct Code {
    symbols: HashMap<String, usize>,
    _arena: Arena,
}

impl Code {
    /// The address of a function or variable that is not `internal` or `private`. It is valid while `self` lives.
    pub fn symbol(&self, name: &str) -> Result<*const c_void> {
        let address = self.symbols.get(name).ok_or_else(|| Error::new(format!("the code has no symbol `{name}`")))?;
        Ok(std::ptr::with_exposed_provenance(*address))
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Code").field("symbols", &self.symbols.keys()).finish_non_exhaustive()
    }
}

/// Links objects that were compiled for this machine into memory.
///
/// They may refer to each other, and to the C and math libraries. Separate loads do not see each other's names.
pub fn load(objects: &[impl AsRef<[u8]>]) -> Result<Code> {
    static LINKER: PerProcess<Mutex<Option<Linker>>> = PerProcess::new(Mutex::default);
    let objects: Vec<&[u8]> = objects.iter().map(AsRef::as_ref).collect();
    let code = Survey::of(&objects).and_then(|survey| {
        with_llvm(|llvm| {
            let linker = &mut *lock(LINKER.get());
            match linker {
                Some(linker) => linker,
                None => linker.insert(Linker::new(llvm)?),
            }
            .load(&objects, &survey)
        })
    });
    code.map_err(|error| error.context("cannot load machine code"))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// An ORC JIT that is empty between loads.
struct Linker {
    llvm: &'static Llvm,
    jit: Handle,
    shared: &'static Shared,
}

// SAFETY: the JIT is tied to no thread.
unsafe impl Send for Linker {}

/// What LLVM's callbacks reach.
struct Shared {
    api: &'static Api,
    arena: Mutex<Option<Arena>>,
    /// A failed lookup says only that it failed; the cause is reported here.
    cause: Mutex<Option<Error>>,
}

impl Linker {
    fn new(llvm: &'static Llvm) -> Result<Self> {
        let api = &llvm.api;
        let shared: &Shared = Box::leak(Box::new(Shared { api, arena: Mutex::default(), cause: Mutex::default() }));
        let (pointer, mut jit) = (std::ptr::from_ref(shared).cast_mut().cast(), std::ptr::null_mut());
        // SAFETY: creating the JIT consumes the builder, and what the callbacks reach lives for ever.
        unsafe {
            let builder = (api.LLVMOrcCreateLLJITBuilder)();
            (api.LLVMOrcLLJITBuilderSetObjectLinkingLayerCreator)(builder, create_layer, pointer);
            api.check_error((api.LLVMOrcCreateLLJIT)(&mut jit, builder))?;
            (api.LLVMOrcExecutionSessionSetErrorReporter)((api.LLVMOrcLLJITGetExecutionSession)(jit), report, pointer);
        }
        Ok(Self { llvm, jit, shared })
    }

    fn load(&mut self, objects: &[&[u8]], survey: &Survey) -> Result<Code> {
        *lock(&self.shared.arena) = Some(Arena::new(survey.bytes)?);
        let symbols = self.link(objects, survey);
        let cleared = self.clear();
        let mut arena = lock(&self.shared.arena).take().expect("the arena was just put there");
        lock(&self.shared.cause).take().map_or(cleared, Err)?;
        let symbols = symbols?;
        arena.seal()?;
        Ok(Code { symbols, _arena: arena })
    }

    fn link(&mut self, objects: &[&[u8]], survey: &Survey) -> Result<HashMap<String, usize>> {
        for name in &survey.undefined {
            if let Some(address) = self.llvm.support_function(name) {
                self.define(name, address)?;
            }
        }
        objects.iter().try_for_each(|object| self.add(object))?;
        // An object is linked when one of its symbols is first looked up.
        survey.defined.iter().map(|&name| Ok((name.to_owned(), self.look_up(name)?))).collect()
    }

    fn library(&self) -> Handle {
        // SAFETY: the JIT is live.
        unsafe { (self.llvm.api.LLVMOrcLLJITGetMainJITDylib)(self.jit) }
    }

    fn define(&mut self, name: &str, address: *const c_void) -> Result<()> {
        let (api, name) = (&self.llvm.api, c_string(name)?);
        // SAFETY: the unit consumes the interned name, and the library consumes the unit unless it fails.
        unsafe {
            let name = (api.LLVMOrcLLJITMangleAndIntern)(self.jit, name.as_ptr());
            let mut definition =
                SymbolDefinition { name, address: address as u64, generic_flags: SYMBOL_EXPORTED, target_flags: 0 };
            let unit = (api.LLVMOrcAbsoluteSymbols)(&mut definition, 1);
            api.check_error((api.LLVMOrcJITDylibDefine)(self.library(), unit))
                .inspect_err(|_| (api.LLVMOrcDisposeMaterializationUnit)(unit))
        }
    }

    fn add(&mut self, object: &[u8]) -> Result<()> {
        let api = &self.llvm.api;
        // SAFETY: the JIT consumes the buffer, which is a copy because LLVM needs it aligned.
        unsafe {
            let buffer = (api.LLVMCreateMemoryBufferWithMemoryRangeCopy)(
                object.as_ptr().cast(),
                object.len(),
                c"object".as_ptr(),
            );
            api.check_error((api.LLVMOrcLLJITAddObjectFile)(self.jit, self.library(), buffer))
        }
    }

    fn look_up(&mut self, name: &str) -> Result<usize> {
        let (api, name, mut address) = (&self.llvm.api, c_string(name)?, 0);
        // SAFETY: the JIT is live, and the name outlives the call.
        unsafe { api.check_error((api.LLVMOrcLLJITLookup)(self.jit, &mut address, name.as_ptr())) }?;
        Ok(address as usize)
    }

    fn clear(&mut self) -> Result<()> {
        let api = &self.llvm.api;
        // SAFETY: the JIT is live, and so is the arena, whose unwind tables LLVM reads as it deregisters them.
        unsafe {
            api.check_error((api.LLVMOrcJITDylibClear)(self.library()))?;
            let session = (api.LLVMOrcLLJITGetExecutionSession)(self.jit);
            (api.LLVMOrcSymbolStringPoolClearDeadEntries)((api.LLVMOrcExecutionSessionGetSymbolStringPool)(session));
        }
        Ok(())
    }
}

/// The only linking layer whose memory the C API lets us place.
unsafe extern "C" fn create_layer(shared: *mut c_void, session: Handle, _triple: *const c_char) -> Handle {
    extern "C" fn same_context(shared: *mut c_void) -> *mut c_void {
        shared
    }
    extern "C" fn leave_to_arena(_: *mut c_void) {}
    extern "C" fn seal_later(_: *mut c_void, _: *mut Message) -> Bool {
        0
    }
    // SAFETY: LLVM passes a live session, and the pointer that `Linker::new` gave it.
    unsafe {
        ((*shared.cast::<Shared>()).api.LLVMOrcCreateRTDyldObjectLinkingLayerWithMCJITMemoryManagerLikeCallbacks)(
            session,
            shared,
            same_context,
            leave_to_arena,
            allocate_code,
            allocate_data,
            seal_later,
            leave_to_arena,
        )
    }
}

unsafe extern "C" fn allocate_code(
    shared: *mut c_void,
    bytes: usize,
    alignment: c_uint,
    id: c_uint,
    name: *const c_char,
) -> *mut u8 {
    // SAFETY: the arguments are passed on from LLVM.
    unsafe { allocate_data(shared, bytes, alignment, id, name, 1) }
}

unsafe extern "C" fn allocate_data(
    shared: *mut c_void,
    bytes: usize,
    alignment: c_uint,
    _id: c_uint,
    _name: *const c_char,
    read_only: Bool,
) -> *mut u8 {
    // SAFETY: LLVM passes the pointer that `Linker::new` gave it.
    let mut arena = lock(unsafe { &(*shared.cast::<Shared>()).arena });
    let memory = arena.as_mut().and_then(|arena| arena.allocate(bytes, alignment.max(16) as usize, read_only == 0));
    memory.unwrap_or_default()
}

unsafe extern "C" fn report(shared: *mut c_void, error: Handle) {
    // SAFETY: LLVM passes an error that we now own, and the pointer that `Linker::new` gave it.
    unsafe {
        let shared = &*shared.cast::<Shared>();
        if let Err(error) = shared.api.check_error(error) {
            lock(&shared.cause).get_or_insert(error);
        }
    }
}
