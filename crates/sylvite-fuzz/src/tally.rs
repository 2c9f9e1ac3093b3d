//! The totals of a campaign, which are also its saved state.

use crate::Outcome;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

/// What a set of seeds has done.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    /// In order, and none touches the next.
    done: Vec<Range<u64>>,
    events: BTreeMap<String, u64>,
    failures: BTreeMap<String, Vec<u64>>,
}

impl Tally {
    /// Adds the outcome of a seed that is not done yet.
    pub fn add(&mut self, seed: u64, outcome: Outcome) {
        self.done.insert(self.done.partition_point(|range| range.start < seed), seed..seed + 1);
        self.done.dedup_by(|later, earlier| {
            let touches = earlier.end == later.start;
            earlier.end = if touches { later.end } else { earlier.end };
            touches
        });
        outcome.events.into_iter().for_each(|event| *self.events.entry(event).or_default() += 1);
        outcome.failure.into_iter().for_each(|failure| self.failures.entry(failure.kind).or_default().push(seed));
    }

    /// Whether `seed` has been run.
    pub fn is_done(&self, seed: u64) -> bool {
        self.done.iter().any(|range| range.contains(&seed))
    }

    /// How many seeds have been run.
    pub fn programs(&self) -> u64 {
        self.done.iter().map(|range| range.end - range.start).sum()
    }

    /// How often an event such as `passes fired: folding` happened.
    pub fn count(&self, event: &str) -> u64 {
        self.events.get(event).copied().unwrap_or(0)
    }

    /// The seeds that failed, by the kind of failure.
    pub fn failures(&self) -> &BTreeMap<String, Vec<u64>> {
        &self.failures
    }

    /// The text that [`Tally::restore`] reads.
    pub fn save(&self) -> String {
        let done = self.done.iter().map(|range| format!("done {} {}\n", range.start, range.end));
        let events = self.events.iter().map(|(event, count)| format!("count {count} {event}\n"));
        let failures = self.failures.iter().flat_map(|(kind, seeds)| seeds.iter().map(move |seed| (seed, kind)));
        done.chain(events).chain(failures.map(|(seed, kind)| format!("failure {seed} {kind}\n"))).collect()
    }

    /// `None` if `text` did not come from [`Tally::save`].
    pub fn restore(text: &str) -> Option<Tally> {
        let mut tally = Tally::default();
        for line in text.lines() {
            let [what, number, rest] = line.splitn(3, ' ').collect::<Vec<_>>().try_into().ok()?;
            let number = number.parse().ok()?;
            match what {
                "done" => tally.done.push(number..rest.parse().ok().filter(|&end| end > number)?),
                "count" => _ = tally.events.insert(rest.to_owned(), number),
                "failure" => tally.failures.entry(rest.to_owned()).or_default().push(number),
                _ => return None,
            }
        }
        Some(tally)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SEEDS_SHOWN: usize = 12;
        let failed: usize = self.failures.values().map(Vec::len).sum();
        writeln!(f, "{} programs, {failed} failed", self.programs())?;
        let mut events: Vec<_> = self.events.iter().filter_map(|(key, &n)| Some((key.split_once(": ")?, n))).collect();
        events.sort_by_key(|&((heading, _), count)| (heading, std::cmp::Reverse(count)));
        for section in events.chunk_by(|a, b| a.0.0 == b.0.0) {
            let heading = section[0].0.0;
            let whole = if ["calls", "checking mode"].contains(&heading) {
                section.iter().map(|event| event.1).sum()
            } else {
                self.programs()
            };
            writeln!(f, "\n{heading}")?;
            for ((_, what), count) in section {
                writeln!(f, "{count:8} {:5.1}%  {what}", 100.0 * *count as f64 / whole as f64)?;
            }
        }
        if failed > 0 {
            writeln!(f, "\nfailures")?;
        }
        self.failures.iter().try_for_each(|(kind, seeds)| {
            writeln!(f, "{:8}  {kind}\n{:10}seeds {:?}", seeds.len(), "", &seeds[..seeds.len().min(SEEDS_SHOWN)])
        })
    }
}
