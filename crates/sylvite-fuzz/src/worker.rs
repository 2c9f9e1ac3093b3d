//! Runs cases in a child process, so that a crash or a hang is only a failure of its case.
//!
//! The parent writes each case as lines of text and then [`END_OF_CASE`], and ends a batch with [`END_OF_BATCH`].
//! The child answers in kind. Its other output is kept to explain a crash.

use crate::outcome::generalize;
use crate::{Backend, Case, Failure, Outcome, examine};
use std::io::{self, BufRead, BufReader, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const END_OF_CASE: &str = "@case";
const END_OF_BATCH: &str = "@batch";
const EVENT: &str = "@event ";
const FAILURE: &str = "@failure ";
const PANIC: &str = "@panic ";

/// A shrunk case can lose the clamp that kept its storage small.
const MOST_MEMORY: libc::rlim_t = 2 << 30;

/// A child process that is started when it is needed, and again after it dies.
pub struct Worker {
    program: PathBuf,
    /// How long one case may take before it counts as a hang.
    pub patience: Duration,
    process: Option<Process>,
}

struct Process {
    child: Child,
    lines: Receiver<String>,
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may have died already.
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn parse_failure(text: &str) -> Failure {
    let (kind, detail) = text.split_once('\t').unwrap_or((text, ""));
    Failure::new(kind, detail)
}

impl Process {
    fn start(program: &Path) -> io::Result<Process> {
        let (reader, writer) = io::pipe()?;
        let mut command = Command::new(program);
        command.arg("serve").stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
        // Parallel loops must have threads to race on, even on one core.
        command.env("SYLVITE_NUM_THREADS", "2").env("SYLVITE_CACHE_DIR", "");
        let (child, (sender, lines)) = (command.spawn()?, mpsc::channel());
        std::thread::spawn(move || {
            let mut lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        });
        Ok(Process { child, lines })
    }

    /// The inner error is of the batch as a whole, with whether the process is still of use.
    fn ask(&mut self, cases: &[Case], patience: Duration) -> io::Result<Result<Vec<Outcome>, (Failure, bool)>> {
        let request: String = cases.iter().map(|case| format!("{case}{END_OF_CASE}\n")).collect();
        // If the child has died, reading says how.
        _ = writeln!(self.child.stdin.as_ref().expect("it is piped"), "{request}{END_OF_BATCH}");
        let deadline = Instant::now() + patience * cases.len() as u32;
        let (mut outcomes, mut outcome, mut noise) = (Vec::new(), Outcome::default(), Vec::new());
        loop {
            let line = match self.lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(line) => line,
                Err(RecvTimeoutError::Timeout) => {
                    return Ok(Err((Failure::new("hang", format!("no answer in {patience:?}")), false)));
                }
                Err(RecvTimeoutError::Disconnected) => {
                    let cause = noise.first().map(|line: &String| generalize(line)).unwrap_or_default();
                    let kind = format!("crash, {} {cause}", self.child.wait()?);
                    return Ok(Err((Failure::new(kind, noise.join(" ")), false)));
                }
            };
            match line.as_str() {
                "" => {}
                END_OF_BATCH => return Ok(Ok(outcomes)),
                END_OF_CASE => outcomes.push(std::mem::take(&mut outcome)),
                _ if let Some(event) = line.strip_prefix(EVENT) => outcome.events.push(event.to_owned()),
                _ if let Some(text) = line.strip_prefix(FAILURE) => outcome.failure = Some(parse_failure(text)),
                _ if let Some(text) = line.strip_prefix(PANIC) => return Ok(Err((parse_failure(text), true))),
                _ => noise.push(line),
            }
        }
    }
}

impl Worker {
    /// `program` must call [`serve`] when its argument is `serve`.
    pub fn new(program: impl Into<PathBuf>, patience: Duration) -> Worker {
        Worker { program: program.into(), patience, process: None }
    }

    /// Makes the next case run in a new process.
    pub fn restart(&mut self) {
        self.process = None;
    }

    /// One outcome for each case. If a batch brings the child down, its cases are run again one by one.
    pub fn examine(&mut self, cases: &[Case]) -> io::Result<Vec<Outcome>> {
        let process = match &mut self.process {
            Some(process) => process,
            none => none.insert(Process::start(&self.program)?),
        };
        let (failure, is_usable) = match process.ask(cases, self.patience)? {
            Ok(outcomes) => return Ok(outcomes),
            Err(breakdown) => breakdown,
        };
        if !is_usable {
            self.restart();
        }
        if cases.len() == 1 {
            return Ok(vec![failure.into()]);
        }
        Ok(cases.chunks(1).map(|case| self.examine(case)).collect::<io::Result<Vec<_>>>()?.concat())
    }

    /// How `case` fails, if it does.
    pub fn failure(&mut self, case: &Case) -> io::Result<Option<Failure>> {
        Ok(self.examine(std::slice::from_ref(case))?.pop().and_then(|outcome| outcome.failure))
    }
}

/// Answers a [`Worker`] until standard input ends. It takes over the panic hook, and limits the process's memory.
pub fn serve(backend: &dyn Backend) -> io::Result<()> {
    static FIRST_PANIC: Mutex<Option<Failure>> = Mutex::new(None);
    let first_panic = || FIRST_PANIC.lock().unwrap_or_else(PoisonError::into_inner);
    panic::set_hook(Box::new(move |info| {
        let place = info.location().map(|at| format!("{}:{}", at.file(), at.line())).unwrap_or_default();
        first_panic().get_or_insert(Failure::new(format!("panic at {place}"), info.payload_as_str().unwrap_or("")));
    }));
    for (resource, most) in [(libc::RLIMIT_DATA, MOST_MEMORY), (libc::RLIMIT_CORE, 0)] {
        // SAFETY: the pointer is to a live limit. If the call fails, the old limit stays.
        unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }) };
    }
    let (mut cases, mut text) = (Vec::new(), String::new());
    for line in io::stdin().lines() {
        match line?.as_str() {
            END_OF_CASE => cases.push(std::mem::take(&mut text).parse().map_err(io::Error::other)?),
            END_OF_BATCH => {
                let answer = match panic::catch_unwind(AssertUnwindSafe(|| examine(backend, &cases))) {
                    Ok(outcomes) => outcomes.iter().map(describe).collect::<String>() + END_OF_BATCH,
                    Err(_) => {
                        let Failure { kind, detail } = first_panic().take().expect("the hook has run");
                        format!("{PANIC}{kind}\t{detail}")
                    }
                };
                cases.clear();
                writeln!(io::stdout(), "\n{answer}")?;
            }
            line => text.extend([line, "\n"]),
        }
    }
    Ok(())
}

fn describe(outcome: &Outcome) -> String {
    let events = outcome.events.iter().map(|event| format!("{EVENT}{event}\n"));
    let failure = outcome.failure.iter().map(|Failure { kind, detail }| format!("{FAILURE}{kind}\t{detail}\n"));
    events.chain(failure).collect::<String>() + END_OF_CASE + "\n"
}
