//! Records the toolchain that builds this crate, which ships the libLLVM that it will load.

use std::{env, process::Command};

fn main() {
    let rustc = env::var_os("RUSTC").expect("Cargo sets RUSTC");
    let output = Command::new(rustc).args(["--print", "sysroot"]).output().expect("rustc runs");
    println!("cargo::rustc-env=SYLVITE_BUILD_SYSROOT={}", String::from_utf8_lossy(&output.stdout).trim());
    println!("cargo::rerun-if-changed=build.rs");
}
