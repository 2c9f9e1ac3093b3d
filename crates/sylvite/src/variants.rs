//! Chooses the variant that serves a call, and keeps their number bounded.
//!
//! Each layout has variants of its own. The first two are specialized on all the sizes of the calls that made them.
//! A third keeps only the sizes on which all three calls agree, and a fourth keeps none.

use crate::cache::Cache;
use crate::facts::{self, Fact, Facts, Sizes};
use crate::variant::Compiled;
use crate::{Result, Target};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use sylvite_lang::{Snapshot, Words};
use sylvite_lower::Variant;

/// Further layouts share code that takes any strides.
const MOST_LAYOUTS: usize = 8;

/// Four for each layout, and its careful one.
const MOST_VARIANTS: usize = 5 * (MOST_LAYOUTS + 1);

struct Entry {
    layout: Facts,
    sizes: Facts,
    careful: bool,
    compiled: Compiled,
}

pub(crate) struct Variants {
    target: Target,
    cache: Option<Cache>,
    sizes: Sizes,
    /// Held while a variant is lowered.
    snapshot: Mutex<Snapshot>,
    /// Filled from the front and never changed, so a call takes no lock to find its variant.
    entries: [OnceLock<Box<Entry>>; MOST_VARIANTS],
    /// Set once there are as many layouts as there may be.
    full: OnceLock<()>,
}

impl Variants {
    pub fn new(snapshot: Snapshot, target: Target, cache: Option<Cache>) -> Variants {
        let (sizes, entries) = (Sizes::new(&snapshot.algorithm), std::array::from_fn(|_| OnceLock::new()));
        Variants { target, cache, sizes, snapshot: Mutex::new(snapshot), entries, full: OnceLock::new() }
    }

    pub fn snapshot(&self) -> MutexGuard<'_, Snapshot> {
        self.snapshot.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().map_while(|slot| slot.get().map(Box::as_ref))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Compiled> {
        self.entries().map(|entry| &entry.compiled)
    }

    fn admitted<'a>(&self, layout: &'a [Fact]) -> &'a [Fact] {
        if self.full.get().is_none() || self.entries().any(|entry| *entry.layout == *layout) { layout } else { &[] }
    }

    fn find(&self, layout: &[Fact], words: &Words, careful: bool) -> Option<&Compiled> {
        let layout = self.admitted(layout);
        let holds = |&(var, value): &Fact| words[var.index()] == value;
        let serves =
            |entry: &&Entry| entry.careful == careful && *entry.layout == *layout && entry.sizes.iter().all(holds);
        self.entries().find(serves).map(|entry| &entry.compiled)
    }

    /// The variant for a call that has this layout and these arguments.
    pub fn get(&self, layout: &[Fact], words: &Words, careful: bool) -> Result<&Compiled> {
        if let Some(compiled) = self.find(layout, words, careful) {
            return Ok(compiled);
        }
        let snapshot = self.snapshot();
        if let Some(compiled) = self.find(layout, words, careful) {
            return Ok(compiled);
        }
        let layout = Facts::from_slice(self.admitted(layout));
        let earlier: Vec<_> = self.entries().filter(|entry| !entry.careful && entry.layout == layout).collect();
        let mut sizes = self.sizes.of(words);
        sizes.retain(|fact| match earlier.len() {
            _ if careful => false,
            0 | 1 => true,
            2 => earlier.iter().all(|entry| entry.sizes.contains(fact)),
            _ => false,
        });
        let large_outputs = facts::has_large_output(&snapshot.algorithm.signature, words);
        let lower = |sizes: &[Fact]| {
            Compiled::new(
                &snapshot,
                &Variant { target: self.target, careful, large_outputs, known: [&layout[..], sizes].concat() },
                self.cache.as_ref(),
            )
        };
        // Knowing more can turn a failure at run time into one at compile time, which this call might never reach.
        let (compiled, sizes) = lower(&sizes)
            .map(|compiled| (compiled, sizes))
            .or_else(|_| lower(&[]).map(|compiled| (compiled, Facts::new())))?;
        let slot = self.entries.iter().find(|slot| slot.get().is_none()).expect("each layout has room");
        let entry = slot.get_or_init(|| Box::new(Entry { layout, sizes, careful, compiled }));
        let layouts: rustc_hash::FxHashSet<_> = self.entries().map(|entry| &entry.layout).collect();
        if layouts.len() >= MOST_LAYOUTS {
            self.full.get_or_init(|| ());
        }
        Ok(&entry.compiled)
    }
}
