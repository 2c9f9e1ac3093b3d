//! Runs a range of seeds on several workers, and writes a reproducer for each failure.

use crate::{Backend, Case, Failure, Tally, Worker, generate, shrink};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};
use std::{fs, io};

/// A worker is replaced after this many programs, so that what it leaks does not add up.
const PROGRAMS_PER_PROCESS: usize = 1000;

/// The state is saved after this many programs, and after each failure.
const PROGRAMS_PER_SAVE: u64 = 100;

/// How long one failure is shrunk for, at most.
const SHRINKING_TIME: Duration = Duration::from_secs(90);

/// The settings of a run.
pub struct Campaign {
    /// The executable for each [`Worker`].
    pub program: PathBuf,
    /// How many workers run at once.
    pub jobs: usize,
    /// Where the tally is kept. The seeds that it already holds are not run again.
    pub state: Option<PathBuf>,
    /// The directory for reproducers.
    pub out: PathBuf,
    /// The run stops after this many new failures.
    pub max_failures: usize,
    /// How many failures of each kind are shrunk. The rest are written as they are.
    pub max_shrunk: usize,
    /// How long one program may take.
    pub patience: Duration,
}

struct Progress {
    tally: Tally,
    waiting: Range<u64>,
    new_failures: usize,
}

fn lock(progress: &Mutex<Progress>) -> MutexGuard<'_, Progress> {
    progress.lock().expect("no job has panicked")
}

impl Campaign {
    /// Runs `seeds`. `backend` must be the one that the workers serve.
    pub fn run(&self, backend: &dyn Backend, seeds: Range<u64>) -> io::Result<Tally> {
        let tally = match self.state.as_ref().filter(|path| path.exists()) {
            Some(path) => Tally::restore(&fs::read_to_string(path)?)
                .ok_or_else(|| io::Error::other(format!("{} is not a state file", path.display())))?,
            None => Tally::default(),
        };
        let progress = Mutex::new(Progress { tally, waiting: seeds, new_failures: 0 });
        std::thread::scope(|scope| {
            let jobs: Vec<_> = (0..self.jobs.max(1)).map(|_| scope.spawn(|| self.work(backend, &progress))).collect();
            jobs.into_iter().try_for_each(|job| job.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })?;
        let tally = std::mem::take(&mut lock(&progress).tally);
        self.save(&tally).map(|()| tally)
    }

    fn save(&self, tally: &Tally) -> io::Result<()> {
        let Some(path) = &self.state else { return Ok(()) };
        let draft = path.with_added_extension("new");
        fs::write(&draft, tally.save())?;
        fs::rename(draft, path)
    }

    fn work(&self, backend: &dyn Backend, progress: &Mutex<Progress>) -> io::Result<()> {
        let (mut worker, targets, mut age) = (Worker::new(&self.program, self.patience), backend.targets(), 0);
        loop {
            let seeds: Vec<u64> = {
                let Progress { tally, waiting, new_failures } = &mut *lock(progress);
                let wanted = if *new_failures < self.max_failures { backend.batch_size() } else { 0 };
                waiting.filter(|&seed| !tally.is_done(seed)).take(wanted).collect()
            };
            if seeds.is_empty() {
                return Ok(());
            }
            let cases: Vec<Case> = seeds.iter().map(|&seed| generate(seed, &targets)).collect();
            for (outcome, case) in worker.examine(&cases)?.into_iter().zip(cases) {
                let (seed, failed) = (case.seed, outcome.failure.is_some());
                if let Some(failure) = &outcome.failure {
                    let earlier = lock(progress).tally.failures().get(&failure.kind).map_or(0, Vec::len);
                    let path = self.write_reproducer(case, failure.clone(), earlier < self.max_shrunk)?;
                    eprintln!("{}: {}", path.display(), failure.kind);
                }
                let mut progress = lock(progress);
                progress.tally.add(seed, outcome);
                progress.new_failures += usize::from(failed);
                if failed || progress.tally.programs().is_multiple_of(PROGRAMS_PER_SAVE) {
                    self.save(&progress.tally)?;
                }
                age += 1;
                // Faulty code may have damaged the process.
                if failed || age % PROGRAMS_PER_PROCESS == 0 {
                    worker.restart();
                }
            }
        }
    }

    fn write_reproducer(&self, mut case: Case, mut failure: Failure, shrinks: bool) -> io::Result<PathBuf> {
        if shrinks {
            let (mut worker, deadline) = (Worker::new(&self.program, self.patience), Instant::now() + SHRINKING_TIME);
            if worker.failure(&case)?.is_none() {
                failure.detail += " (it passed when run again)";
            }
            worker.patience = self.patience / 6;
            case = shrink(case, |candidate| {
                let found = worker.failure(candidate).ok().filter(|_| Instant::now() < deadline)?;
                Some(found.filter(|found| found.kind == failure.kind).map(|found| failure = found).is_some())
            });
        }
        fs::create_dir_all(&self.out)?;
        let path = self.out.join(format!("{}{}.syl", case.seed, if shrinks { "" } else { "-unshrunk" }));
        fs::write(&path, format!("# failure: {failure}\n{case}")).map(|()| path)
    }
}
