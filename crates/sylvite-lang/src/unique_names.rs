//! Gives out names that differ, the same way on every run.

use crate::schedule::Name;
use rustc_hash::FxHashMap;

/// Each name that is taken, and how many have asked for it.
#[derive(Default)]
pub(crate) struct UniqueNames(FxHashMap<Name, u32>);

impl UniqueNames {
    /// The first to ask for a name gets it; the others get `name_2`, `name_3` and so on.
    pub fn claim(&mut self, wanted: &str) -> Name {
        let mut name: Name = wanted.into();
        while self.0.contains_key(&name) {
            let count = self.0.entry(wanted.into()).and_modify(|count| *count += 1).or_default();
            name = format!("{wanted}_{count}").into();
        }
        self.reserve(name.clone());
        name
    }

    /// Keeps `name` from being given out.
    pub fn reserve(&mut self, name: Name) {
        self.0.entry(name).or_insert(1);
    }
}
