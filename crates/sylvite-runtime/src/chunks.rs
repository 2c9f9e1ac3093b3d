//! How a parallel loop's tasks are grouped into chunks.
//!
//! Chunks come in rounds of one for each thread, and a round takes half of the tasks that remain: large chunks
//! first, so that tiny tasks seldom touch the shared counter, and single tasks last, so that threads end together.
//! A chunk's tasks follow from its number alone, so taking one is a single atomic subtraction that never retries.

use std::ops::Range;

#[derive(Clone, Copy)]
pub(crate) struct Chunks {
    pub(crate) tasks: i64,
    pub(crate) threads: i64,
}

impl Chunks {
    /// The rounds whose chunks hold several tasks, as their first task and their chunks' size, and then the rest.
    fn rounds(self) -> impl Iterator<Item = (i64, i64)> {
        let round = move |start: i64| (start, ((self.tasks - start) / (2 * self.threads)).max(1));
        std::iter::successors(Some(round(0)), move |&(start, size)| {
            (size > 1).then(|| round(start + size * self.threads))
        })
    }

    pub(crate) fn count(self) -> i64 {
        self.rounds().map(|(start, size)| if size > 1 { self.threads } else { self.tasks - start }).sum()
    }

    pub(crate) fn tasks_of(self, mut chunk: i64) -> Range<i64> {
        for (start, size) in self.rounds() {
            if chunk < self.threads || size == 1 {
                return start + chunk * size..start + (chunk + 1) * size;
            }
            chunk -= self.threads;
        }
        unreachable!("the last round has chunks of one task")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_cover_the_tasks_in_order_and_are_few() {
        for threads in [1, 2, 3, 64, 1024] {
            for tasks in (1..600).chain([1 << 20, i64::MAX]) {
                let chunks = Chunks { tasks, threads };
                let mut next = 0;
                for chunk in 0..chunks.count() {
                    let range = chunks.tasks_of(chunk);
                    assert!(range.start == next && range.end > next);
                    next = range.end;
                }
                assert_eq!(next, tasks);
                assert!(chunks.count() <= threads * (4 + i64::from(tasks.ilog2())));
            }
        }
    }
}
