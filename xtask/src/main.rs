//! The project's development commands. `cargo xtask test` runs every check.

use std::path::Path;
use std::process::{Command, ExitCode};

/// The checks, quickest first. `cargo test` includes the doc tests.
const CHECKS: &[&str] = &[
    "fmt --all --check",
    "clippy --workspace --all-targets --all-features -- --deny warnings",
    "test --workspace --all-features --no-fail-fast",
];

fn main() -> ExitCode {
    if !std::env::args_os().skip(1).eq(["test"]) {
        eprintln!("usage: cargo xtask test");
        return ExitCode::FAILURE;
    }
    match CHECKS.iter().try_for_each(|check| cargo(check)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}

fn cargo(arguments: &str) -> Result<(), String> {
    eprintln!("$ cargo {arguments}");
    let status = Command::new(env!("CARGO"))
        .args(arguments.split(' '))
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))
        .status()
        .map_err(|error| format!("cannot run cargo: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("`cargo {arguments}` failed")) }
}
