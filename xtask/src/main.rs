//! The project's development commands. `cargo xtask test` runs every check, and `cargo xtask python` those of Python.

mod python;

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, ExitCode};

/// The checks, quickest first. `cargo test` includes the doc tests. The extension module is tested from Python.
const CHECKS: &[&str] = &[
    "fmt --all --check",
    "clippy --workspace --all-targets --all-features -- --deny warnings",
    "test --workspace --exclude sylvite-py --all-features --no-fail-fast",
];

type Outcome = Result<(), String>;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let outcome = match arguments.join(" ").as_str() {
        "test" => {
            CHECKS.iter().try_for_each(|check| run(&mut command(env!("CARGO"), check))).and_then(|()| python::check())
        }
        "python" => python::check(),
        _ => Err("usage: cargo xtask (test | python)".to_owned()),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// `program`, to be run in the workspace's root with the words of `arguments`.
fn command(program: impl AsRef<OsStr>, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.args(arguments.split(' ')).current_dir(root());
    command
}

fn run(command: &mut Command) -> Outcome {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default();
    let words: Vec<_> = [program].into_iter().chain(command.get_args()).map(OsStr::to_string_lossy).collect();
    let shown = words.join(" ");
    eprintln!("$ {shown}");
    let status = command.status().map_err(|error| format!("cannot run `{shown}`: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("`{shown}` failed")) }
}
