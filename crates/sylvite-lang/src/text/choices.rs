//! The words for types and for the options of directives, and the search for a word that is spelled nearly right.

use crate::schedule::{Align, Field, Memory, Partition, Run, Tail, Trace};
use sylvite_runtime::{ElementType, Error, Result};

/// A value that is written as one of a few words.
pub(super) trait Choice: Copy + 'static {
    /// What it is, for messages.
    const KIND: &'static str;
    const ALL: &'static [Self];

    fn word(self) -> &'static str;

    fn named(word: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|choice| choice.word() == word)
    }
}

pub(super) fn choose<T: Choice>(word: &str) -> Result<T> {
    T::named(word).ok_or_else(|| {
        let words: Vec<_> = T::ALL.iter().map(|choice| choice.word()).collect();
        Error::new(format!("`{word}` is not {}", T::KIND)).help(format!("use one of {}", words.join(", ")))
    })
}

/// Adds to `error` the candidate that `wrong` is most likely a slip for, if there is one.
pub(super) fn suggest<'a>(error: Error, wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> Error {
    // The distance takes quadratic time, and nobody types a name this long.
    const LONGEST: usize = 100;
    let allowed = if wrong.len() > LONGEST { 0 } else { (wrong.len() + 1) / 3 };
    let close = candidates.into_iter().filter(|other| other.len().abs_diff(wrong.len()) <= allowed);
    let distance = |other: &str| strsim::osa_distance(&wrong.to_lowercase(), &other.to_lowercase());
    let nearest = close.filter(|other| other.len() <= LONGEST && *other != wrong).map(|other| (distance(other), other));
    match nearest.min() {
        Some((distance, other)) if distance <= allowed => error.help(format!("did you mean `{other}`?")),
        _ => error,
    }
}

impl Choice for ElementType {
    const KIND: &'static str = "a type";
    const ALL: &'static [Self] = ElementType::ALL;

    fn word(self) -> &'static str {
        self.name()
    }
}

macro_rules! choices {
    ($($choice:ident $kind:literal { $($variant:ident $word:literal),* $(,)? })*) => {$(
        impl Choice for $choice {
            const KIND: &'static str = $kind;
            const ALL: &'static [Self] = &[$($choice::$variant),*];

            fn word(self) -> &'static str {
                match self { $($choice::$variant => $word,)* }
            }
        }
    )*};
}

choices! {
    Tail "a tail strategy" {
        Auto "auto", GuardWithIf "guard_with_if", Predicate "predicate", PredicateLoads "predicate_loads",
        PredicateStores "predicate_stores", RoundUp "round_up", RoundUpAndBlend "round_up_and_blend",
        ShiftInwards "shift_inwards", ShiftInwardsAndBlend "shift_inwards_and_blend",
    }
    Align "an alignment" { Auto "auto", Start "align_start", End "align_end", None "no_align" }
    Partition "a partition policy" { Auto "auto", Never "never", Always "always" }
    Memory "a kind of memory" { Auto "auto", Heap "heap", Stack "stack", Register "register" }
    Run "a way to run a loop" { Serial "serial", Parallel "parallel", Unrolled "unroll", Vectorized "vectorize" }
    Trace "a kind of trace" { Loads "trace_loads", Stores "trace_stores", Realizations "trace_realizations" }
    Field "a part of a shape" { Min "min", Extent "extent", Stride "stride" }
}
