//! The `sylvite-fuzz` command.

use clap::Parser;
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, fs, io};
use sylvite_fuzz::{Backend, Campaign, Case, Native, examine, generate, serve};

/// Compares compiled random pipelines with the reference interpreter.
#[derive(Parser)]
enum Command {
    /// Runs a range of seeds, and writes a reproducer for each failure.
    Run {
        /// START..END, where END is not included.
        #[arg(value_parser = parse_range)]
        seeds: Range<u64>,
        /// How many programs run at once.
        #[arg(long, default_value_t = 1)]
        jobs: usize,
        /// Keeps the totals in this file, and skips the seeds that it already holds.
        #[arg(long)]
        state: Option<PathBuf>,
        /// The directory for reproducers.
        #[arg(long, default_value = "target/fuzz")]
        out: PathBuf,
        /// Stops after this many failures.
        #[arg(long, default_value_t = 100)]
        max_failures: usize,
        /// Shrinks only this many failures of each kind.
        #[arg(long, default_value_t = 5)]
        max_shrunk: usize,
        /// A program that takes more seconds than this has hung.
        #[arg(long, default_value_t = 30)]
        timeout: u32,
    },
    /// Prints the program and calls of a seed.
    Show { seed: u64 },
    /// Runs a reproducer in this process.
    Replay { file: PathBuf },
    #[command(hide = true)]
    Serve,
}

fn parse_range(text: &str) -> Result<Range<u64>, &'static str> {
    let range = text.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    range.ok_or("expected a range, such as 0..1000")
}

/// Returns whether nothing failed.
fn perform(command: Command) -> io::Result<bool> {
    match command {
        Command::Run { seeds, jobs, state, out, max_failures, max_shrunk, timeout } => {
            let (program, patience) = (env::current_exe()?, Duration::from_secs(timeout.into()));
            let (campaign, started) =
                (Campaign { program, jobs, state, out, max_failures, max_shrunk, patience }, Instant::now());
            let tally = campaign.run(&Native, seeds)?;
            println!("{tally}\nthis run took {:.1?}", started.elapsed());
            Ok(tally.failures().is_empty())
        }
        Command::Show { seed } => {
            print!("{}", generate(seed, &Native.targets()));
            Ok(true)
        }
        Command::Replay { file } => {
            let case: Case =
                fs::read_to_string(file)?.parse().map_err(|error: sylvite::Error| io::Error::other(error.message()))?;
            let outcome = examine(&Native, &[case]).remove(0);
            outcome.events.iter().for_each(|event| println!("{event}"));
            println!(
                "{}",
                outcome.failure.as_ref().map_or("passed".to_owned(), |failure| format!("FAILED: {failure}"))
            );
            Ok(outcome.failure.is_none())
        }
        Command::Serve => serve(&Native).map(|()| true),
    }
}

fn main() -> ExitCode {
    match perform(Command::parse()) {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
