//! What scheduling needs to know of an algorithm.

use sylvite::ElementType;

pub(super) const AXES: [&str; 3] = ["x", "y", "c"];

/// A function or an input.
#[derive(Clone)]
pub(super) struct Func {
    pub name: String,
    pub axes: Vec<&'static str>,
    pub types: Vec<ElementType>,
    pub role: Role,
    pub stages: Vec<Stage>,
    pub is_output: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// An input that is as large as it needs to be.
    FittedInput,
    /// An input of any size, which is read through a boundary condition.
    BoundedInput,
    Boundary,
    External,
    Plain,
}

#[derive(Clone, Default)]
pub(super) struct Stage {
    /// Innermost first.
    pub loops: Vec<Loop>,
    pub reads: Vec<Read>,
    /// About how many points its domain has.
    pub points: u64,
    pub algebra: Algebra,
}

/// How far the iterations of an update can be rearranged with every bit of the result kept.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(super) enum Algebra {
    #[default]
    Sequential,
    Associative,
    /// And associative.
    Commutative,
}

/// One stage's use of one source.
#[derive(Clone)]
pub(super) struct Read {
    pub source: String,
    /// How many calls there are.
    pub taps: u64,
    /// About how many points are in the box around them.
    pub area: u64,
}

#[derive(Clone)]
pub(super) struct Loop {
    pub name: String,
    /// The pure axis that it is a part of.
    pub axis: Option<&'static str>,
    /// Whether its iterations can touch the same element.
    pub is_ordered: bool,
    /// A constant limit on its extent.
    pub most: Option<i32>,
    /// Whether it is parallel or vectorized.
    pub is_concurrent: bool,
    /// How many copies of its body are compiled.
    pub copies: u64,
}

impl Func {
    pub fn is_input(&self) -> bool {
        matches!(self.role, Role::FittedInput | Role::BoundedInput)
    }

    pub fn reads(&self, source: &str) -> bool {
        self.stages.iter().flat_map(|stage| &stage.reads).any(|read| read.source == source)
    }

    /// How a directive names one of its stages.
    pub fn stage_name(&self, stage: usize) -> String {
        stage.checked_sub(1).map_or(self.name.clone(), |update| format!("{}.update({update})", self.name))
    }
}

impl Stage {
    pub fn pure(axes: &[&'static str], reads: Vec<Read>) -> Stage {
        Stage { loops: axes.iter().map(|axis| Loop::pure(axis)).collect(), reads, points: 1, ..Stage::default() }
    }
}

impl Loop {
    pub fn pure(axis: &'static str) -> Loop {
        Loop { name: axis.to_owned(), axis: Some(axis), is_ordered: false, most: None, is_concurrent: false, copies: 1 }
    }

    pub fn reducing(name: String, most: Option<i32>) -> Loop {
        Loop { name, axis: None, is_ordered: true, most, is_concurrent: false, copies: 1 }
    }
}
