//! Where libLLVM may be.

use std::ffi::{CStr, OsStr, c_void};
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub(crate) const OLDEST_VERSION: u32 = 19;

/// The system names its libraries by version, so a range of names is tried, newest first.
const SYSTEM_VERSIONS: RangeInclusive<u32> = OLDEST_VERSION..=30;

/// The library that `setting` names, or the ones in the directory that it names.
pub(crate) fn named_by(setting: &Path) -> Vec<PathBuf> {
    if setting.is_dir() { libraries_in(setting) } else { vec![setting.to_owned()] }
}

/// The program or shared library that this code is part of.
pub fn own_binary() -> Option<PathBuf> {
    file_containing(own_binary as *const c_void).or_else(|| std::env::current_exe().ok())
}

/// What to try, in order, when the user names none.
pub(crate) fn usual_places() -> impl Iterator<Item = PathBuf> {
    let ours = [file_containing(usual_places as *const c_void), std::env::current_exe().ok()];
    let beside_us = ours.into_iter().flatten().filter_map(|file| file.parent().map(Path::to_owned));
    let toolchain = Path::new(env!("SYLVITE_BUILD_SYSROOT")).join("lib");
    beside_us.chain([toolchain]).flat_map(|directory| libraries_in(&directory)).chain(system_libraries())
}

fn system_libraries() -> Vec<PathBuf> {
    let names: Vec<String> = if cfg!(target_os = "macos") {
        ["/opt/homebrew", "/usr/local"].map(|prefix| format!("{prefix}/opt/llvm/lib/libLLVM.dylib")).into()
    } else {
        SYSTEM_VERSIONS
            .rev()
            .flat_map(|major| [format!("libLLVM.so.{major}.1"), format!("libLLVM-{major}.so")])
            .collect()
    };
    names.into_iter().map(PathBuf::from).collect()
}

fn libraries_in(directory: &Path) -> Vec<PathBuf> {
    let is_libllvm =
        |name: &OsStr| name.as_bytes().starts_with(b"libLLVM.") || name.as_bytes().starts_with(b"libLLVM-");
    let entries = directory.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.filter(|entry| is_libllvm(&entry.file_name())).map(|entry| entry.path()).collect();
    // This puts the newest first, and `libLLVM.so.N` before the linker script `libLLVM-N.so`.
    paths.sort_by(|a, b| b.cmp(a));
    paths
}

/// The program or shared library that `address` lies in.
pub(crate) fn file_containing(address: *const c_void) -> Option<PathBuf> {
    // SAFETY: `Dl_info` is plain data, and `dladdr` fills it with null or a C string that the loader keeps.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address, &mut info) != 0 && !info.dli_fname.is_null()).then(|| CStr::from_ptr(info.dli_fname))?
    };
    // The main program is named by `argv[0]`, which must not lead a search into the working directory.
    Some(PathBuf::from(OsStr::from_bytes(name.to_bytes()))).filter(|path| path.is_absolute())
}
