//! The report of `--time`.

use std::io::{self, ErrorKind, Write};
use std::time::{Duration, Instant};
use sylvite::{Arg, Buffer, Error, Hooks, Kernel, Result};

const RUNS: usize = 5;

/// Calls `kernel` a few more times, and prints the times. `until_first_result` covers compiling and the first call.
pub(super) fn report(
    kernel: &Kernel,
    args: &[Arg],
    outputs: &mut [Buffer],
    until_first_result: Duration,
) -> Result<()> {
    let quiet = Hooks { print: &|_| {}, trace: &|_| {}, ..Hooks::default() };
    let mut outputs: Vec<_> = outputs.iter_mut().map(Buffer::view_mut).collect();
    let mut times = [Duration::ZERO; RUNS];
    for time in &mut times {
        *time = timed(|| kernel.call(args, &mut outputs, &quiet))?.1;
    }
    times.sort();
    let run = times[RUNS / 2];
    // Machine code is made during the first call.
    let [compile, run] = [until_first_result.saturating_sub(run), run].map(|time| time.as_secs_f64() * 1e3);
    match writeln!(io::stdout(), "compile {compile:10.3} ms\nrun     {run:10.3} ms (median of {RUNS})") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot print the times: {error}")))
        }
        _ => Ok(()),
    }
}

pub(super) fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
    let start = Instant::now();
    work().map(|result| (result, start.elapsed()))
}
