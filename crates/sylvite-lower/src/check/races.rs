//! Finds accesses that could race, while iterations run one after another.
//!
//! A clock ticks at the start of each concurrent iteration. An earlier access is concurrent with the present one if
//! it came after the start of a loop that is still open, but before that loop's present iteration.

use sylvite_ir::VarId;

/// A way to touch a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
    /// The lanes of one vector may share the cell.
    Accumulate,
    /// Atomic, or under a lock.
    GuardedWrite,
    GuardedRead,
}

const ACCESSES: [Access; 5] =
    [Access::Read, Access::Write, Access::Accumulate, Access::GuardedWrite, Access::GuardedRead];

/// When a cell was touched in each way; 0 is before any loop.
pub(super) type History = [u64; ACCESSES.len()];

struct OpenLoop {
    var: VarId,
    has_threads: bool,
    start: u64,
    iteration_start: u64,
}

#[derive(Default)]
pub(super) struct Races {
    clock: u64,
    open: Vec<OpenLoop>,
}

fn conflict(a: Access, b: Access, has_threads: bool) -> bool {
    use Access::*;
    match (a, b) {
        (Read | GuardedRead, Read | GuardedRead) | (GuardedWrite | GuardedRead, GuardedWrite | GuardedRead) => false,
        (Accumulate, Accumulate) => has_threads,
        _ => true,
    }
}

impl Races {
    /// Opens a parallel loop if `has_threads`, and otherwise a vectorized one.
    pub fn enter(&mut self, var: VarId, has_threads: bool) {
        self.open.push(OpenLoop { var, has_threads, start: self.clock + 1, iteration_start: 0 });
    }

    pub fn start_iteration(&mut self) {
        self.clock += 1;
        self.open.last_mut().expect("a loop is open").iteration_start = self.clock;
    }

    pub fn leave(&mut self) {
        self.open.pop();
    }

    fn separating(&self, time: u64) -> Option<&OpenLoop> {
        self.open.iter().find(|open| (open.start..open.iteration_start).contains(&time))
    }

    /// Adds an access to a cell's history. The error is the loop in which it races, and the other access.
    pub fn record(&self, history: &mut History, access: Access) -> Result<(), (VarId, Access)> {
        for earlier in ACCESSES {
            match self.separating(history[earlier as usize]) {
                Some(open) if conflict(access, earlier, open.has_threads) => return Err((open.var, earlier)),
                // Whatever would race with the new access also races with a concurrent one, so that one stays.
                None if earlier == access => history[access as usize] = self.clock,
                _ => {}
            }
        }
        Ok(())
    }
}
