//! The one libLLVM of the process: loading it, and keeping it whole while it is in use.

use crate::api::Api;
use crate::search::{self, OLDEST_VERSION};
use libloading::Library;
use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{OnceLock, RwLock};
use sylvite_runtime::{Error, PerProcess, Result};

/// LLVM's global command-line flags, applied once when it is loaded. LLVM ignores a flag that it does not know.
const FLAGS: &[&CStr] = &[
    // Loop strength reduction takes a third of the time, and the addresses that we emit gain nothing from it.
    c"-disable-lsr",
];

/// The back ends to set up, of those that the library has.
const TARGETS: &[&str] = &["X86", "AArch64", "ARM", "RISCV", "WebAssembly", "NVPTX"];

pub(crate) struct Llvm {
    pub(crate) api: Api,
    library: Library,
    path: PathBuf,
    version: [u32; 3],
}

static LLVM: OnceLock<Result<Llvm>> = OnceLock::new();

/// Read while LLVM is in use, and written when the process exits.
static IN_USE: PerProcess<RwLock<()>> = PerProcess::new(RwLock::default);

thread_local!(static INSIDE_LLVM: Cell<bool> = const { Cell::new(false) });

/// The version and path of the LLVM in use, or why there is none.
pub fn describe() -> Result<String> {
    with_llvm(|Llvm { version: [major, minor, patch], path, .. }| {
        Ok(format!("LLVM {major}.{minor}.{patch} at {}", path.display()))
    })
}

/// Runs `work`, which must not call this again. Every use of LLVM goes through here.
pub(crate) fn with_llvm<T>(work: impl FnOnce(&'static Llvm) -> Result<T>) -> Result<T> {
    static USES: AtomicU64 = AtomicU64::new(0);
    let _in_use = IN_USE.get().read();
    let llvm = LLVM.get_or_init(Llvm::find).as_ref().map_err(Error::clone)?;
    INSIDE_LLVM.set(true);
    let result = work(llvm);
    INSIDE_LLVM.set(false);
    // Exit handlers run newest first, and LLVM adds its own as it meets new kinds of code, so ours is renewed.
    if (USES.fetch_add(1, Relaxed) + 1).is_power_of_two() {
        guard_exit();
    }
    result
}

/// Makes `exit` wait for the threads that are inside LLVM, and keep others out, before it destroys LLVM's statics.
pub(crate) fn guard_exit() {
    extern "C" fn close_for_good() {
        static CLOSED: AtomicBool = AtomicBool::new(false);
        // LLVM itself exits on a fatal error, and that thread cannot wait for itself.
        if !INSIDE_LLVM.get() && !CLOSED.swap(true, Relaxed) {
            std::mem::forget(IN_USE.get().write());
        }
    }
    // SAFETY: the handler uses only statics that have no destructors.
    unsafe { libc::atexit(close_for_good) };
}

impl Llvm {
    fn find() -> Result<Self> {
        let setting = std::env::var_os("SYLVITE_LLVM").filter(|setting| !setting.is_empty()).map(PathBuf::from);
        let candidates: Box<dyn Iterator<Item = PathBuf>> = match &setting {
            Some(setting) => Box::new(search::named_by(setting).into_iter()),
            None => Box::new(search::usual_places()),
        };
        let mut message = match &setting {
            Some(setting) => format!("SYLVITE_LLVM is `{}`, which is not a usable libLLVM", setting.display()),
            None => format!("cannot find libLLVM {OLDEST_VERSION} or later, which compiles pipelines"),
        };
        for path in candidates {
            match Self::open(&path) {
                Ok(llvm) => return Ok(llvm),
                Err(why) if setting.is_some() || path.exists() => message += &format!("\n  {why}"),
                Err(_) => {}
            }
        }
        Err(Error::new(message).help(format!(
            "install LLVM {OLDEST_VERSION} or later (`apt install libllvm{OLDEST_VERSION}`, `brew install llvm`), or \
             install Rust with rustup and set SYLVITE_LLVM to \"$(rustc --print sysroot)/lib\""
        )))
    }

    fn open(path: &Path) -> Result<Self, String> {
        // SAFETY: the file is named as a libLLVM, whose initializers are harmless.
        let library = unsafe { Library::new(path) }.map_err(|error| error.to_string())?;
        // SAFETY: `Llvm` keeps the library loaded.
        let api = unsafe { Api::bind(&library) }
            .map_err(|error| format!("{error} (LLVM {OLDEST_VERSION} or later is needed)"))?;
        let mut version = [0; 3];
        let [major, minor, patch] = &mut version;
        // SAFETY: it writes three integers.
        unsafe { (api.LLVMGetVersion)(major, minor, patch) };
        if *major < OLDEST_VERSION {
            return Err(format!("{} is LLVM {major}, but {OLDEST_VERSION} or later is needed", path.display()));
        }
        let path = search::file_containing(api.LLVMGetVersion as *const c_void).unwrap_or_else(|| path.to_owned());
        let llvm = Self { api, library, path, version };
        llvm.initialize();
        guard_exit();
        Ok(llvm)
    }

    fn initialize(&self) {
        for target in TARGETS {
            for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"] {
                let name = format!("LLVMInitialize{target}{part}");
                // SAFETY: each of these takes nothing and returns nothing.
                unsafe {
                    if let Ok(initialize) = self.library.get::<unsafe extern "C" fn()>(name.as_bytes()) {
                        initialize();
                    }
                }
            }
        }
        let arguments: Vec<_> = [c"sylvite"].iter().chain(FLAGS).map(|flag| flag.as_ptr()).collect();
        // SAFETY: the arguments are static C strings, and nothing else uses this LLVM yet.
        unsafe { (self.api.LLVMParseCommandLineOptions)(arguments.len() as _, arguments.as_ptr(), c"".as_ptr()) };
    }

    /// The address of a function that LLVM may emit calls to. LLVM itself links the C, math and compiler support
    /// libraries, which this program may not.
    pub(crate) fn support_function(&self, name: &str) -> Option<*const c_void> {
        // SAFETY: only the address is taken.
        unsafe { self.library.get::<*const c_void>(name.as_bytes()) }.ok().map(|symbol| *symbol)
    }
}
