//! The sylvite command.

use clap::Parser;
use std::io::{self, Write};
use std::process::ExitCode;
use sylvite_cli::run::{RunOptions, run};

/// Compiles and runs image and array pipelines.
#[derive(Parser)]
#[command(name = "sylvite", version)]
enum Command {
    /// Run a pipeline on image or array files
    Run(RunOptions),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(options) => run(&options),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    // With standard error closed, the status is all that can be said.
    _ = writeln!(io::stderr(), "{error}");
    ExitCode::FAILURE
}
