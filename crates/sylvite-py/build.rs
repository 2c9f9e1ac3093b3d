//! Links the toolchain's libLLVM into `OUT_DIR`, from where maturin puts it in the wheel beside the extension module.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    pyo3_build_config::add_extension_module_link_args();

    let rustc = env::var_os("RUSTC").expect("Cargo sets RUSTC");
    let sysroot = Command::new(rustc).args(["--print", "sysroot"]).output()?.stdout;
    let libraries = Path::new(String::from_utf8_lossy(&sysroot).trim()).join("lib");
    // `libLLVM-N.so` beside it is only a linker script.
    let is_llvm = |entry: &fs::DirEntry| entry.file_name().to_string_lossy().starts_with("libLLVM.");
    match fs::read_dir(libraries)?.flatten().find(is_llvm).filter(|_| env::var("HOST") == env::var("TARGET")) {
        Some(library) => {
            let link = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR")).join(library.file_name());
            if link.is_symlink() {
                fs::remove_file(&link)?;
            }
            std::os::unix::fs::symlink(library.path(), link)
        }
        None => {
            println!("cargo::warning=the toolchain has no libLLVM for this target, so the wheel needs the system's");
            Ok(())
        }
    }
}
