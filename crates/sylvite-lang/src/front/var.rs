//! Coordinate variables.

use super::{lock, tick};
use crate::schedule::Name;
use rustc_hash::FxHashSet;
use std::fmt;
use std::sync::{LazyLock, Mutex};

/// A coordinate, of type i32, or the name of a loop. Two variables of one name are the same variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Var(Identity);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Identity {
    Named(&'static str),
    Numbered(u64),
}

/// Each distinct name is kept once and for good, which is what lets a `Var` be `Copy`.
static NAMES: LazyLock<Mutex<FxHashSet<&'static str>>> = LazyLock::new(Mutex::default);

const NUMBERED_PREFIX: &str = "v$";

impl Var {
    /// The variable of this name.
    pub fn new(name: &str) -> Var {
        let number = name.strip_prefix(NUMBERED_PREFIX).and_then(|digits| digits.parse().ok());
        if let Some(var) = number.map(|number| Var(Identity::Numbered(number))).filter(|var| *var.name() == *name) {
            return var;
        }
        let mut names = lock(&NAMES);
        let kept = names.get(name).copied().unwrap_or_else(|| String::leak(name.to_owned()));
        names.insert(kept);
        Var(Identity::Named(kept))
    }

    /// A variable unlike any other.
    pub fn fresh() -> Var {
        Var(Identity::Numbered(tick()))
    }

    /// The variable that stands for an axis that nobody named: `_0`, `_1` and so on.
    pub fn implicit(axis: usize) -> Var {
        Var::new(&format!("_{axis}"))
    }

    /// Its name.
    pub fn name(self) -> Name {
        match self.0 {
            Identity::Named(name) => name.into(),
            Identity::Numbered(number) => format!("{NUMBERED_PREFIX}{number}").into(),
        }
    }
}

impl fmt::Debug for Var {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name())
    }
}

impl From<&Var> for Var {
    fn from(var: &Var) -> Var {
        *var
    }
}
