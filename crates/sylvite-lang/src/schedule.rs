//! Schedules as plain data: a list of directives, each naming the function or stage that it is about.

use crate::front::Expr;
use std::sync::{Arc, Mutex};
pub use sylvite_ir::{Memory, Partition};
use sylvite_runtime::{Error, Location, Result};

/// The name of a loop: a variable, a reduction variable such as `r.x`, or one that a directive made.
pub type Name = Arc<str>;

/// How many specializations may lie inside each other.
pub const DEEPEST_SPECIALIZATION: usize = 100;

/// The name of a loop of one iteration, outside all the others of a stage.
pub const OUTERMOST: &str = "__outermost";

/// Directives that can be kept apart from a pipeline and applied to it later.
#[derive(Clone, Default)]
pub struct Schedule(pub Vec<Directive>);

/// Names a function or input without keeping it alive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FuncRef {
    /// Its name. In a snapshot, this is unique.
    pub name: Name,
    /// Tells apart functions that share a name. `None` means the one that the pipeline knows by `name`.
    pub id: Option<u64>,
}

/// One scheduling step or fact. `E` is the type of its expressions, which may use only the pipeline's arguments.
#[derive(Clone, Debug)]
pub struct Directive<E = Expr> {
    /// The function or input that it is about.
    pub func: FuncRef,
    /// 0 for the pure definition, 1 for the first update, and so on.
    pub stage: usize,
    /// The conditions of the nested specializations that it applies within.
    pub specialization: Vec<E>,
    /// What it does.
    pub action: Action<E>,
    /// Where the user wrote it.
    pub location: Location,
}

/// What a directive does. The methods of [`crate::front::Func`] of the same names describe each.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Action<E = Expr> {
    // The loops of one stage.
    Split {
        old: Name,
        outer: Name,
        inner: Name,
        factor: E,
        tail: Tail,
    },
    Fuse {
        inner: Name,
        outer: Name,
        fused: Name,
    },
    Rename {
        old: Name,
        new: Name,
    },
    Reorder(Vec<Name>),
    /// With a factor, the loop is split first and the outer part keeps its name.
    Run {
        var: Name,
        how: Run,
        factor: Option<(E, Tail)>,
    },
    /// Of every loop, if none is named.
    Partition {
        var: Option<Name>,
        policy: Partition,
    },
    /// `unchecked` skips the proof that the order of updates does not matter.
    Atomic {
        unchecked: bool,
    },
    AllowRaceConditions(Trusted),
    StreamStores,
    /// Declares the last condition of the directive's `specialization`.
    Specialize,
    SpecializeFail(String),
    ComputeWith {
        other: FuncRef,
        stage: usize,
        var: Name,
        align: Align,
    },
    Prefetch {
        source: FuncRef,
        at: Name,
        from: Name,
        offset: E,
    },
    /// `preserved` pairs a reduction loop with the intermediate's variable for it.
    Rfactor {
        intermediate: FuncRef,
        preserved: Vec<(Name, Name)>,
    },

    // A whole function.
    Compute(Level),
    Store(Level),
    HoistStorage(Level),
    StoreIn(Memory),
    FoldStorage {
        var: Name,
        factor: E,
    },
    ReorderStorage(Vec<Name>),
    AlignStorage {
        var: Name,
        alignment: E,
    },
    BoundStorage {
        var: Name,
        extent: E,
    },
    /// Without a remainder, only the extent is aligned.
    AlignBounds {
        var: Name,
        modulus: E,
        remainder: Option<E>,
    },
    Async,
    RingBuffer(E),
    Memoize,
    Trace(Trace),
    /// `in` or, if `clone`, `clone_in`. No consumers means all of them.
    Wrap {
        wrapper: FuncRef,
        consumers: Vec<FuncRef>,
        clone: bool,
    },

    // Facts, which leave a pipeline unscheduled.
    Bound {
        var: Name,
        min: Option<E>,
        extent: E,
    },
    Estimate {
        axis: usize,
        min: E,
        extent: E,
    },
    /// Of an input, or of the buffer of one value of an output.
    Constrain {
        value: usize,
        axis: usize,
        field: Field,
        equals: E,
    },
}

/// Shows that unsafe code asked for an action.
#[derive(Clone, Copy, Debug)]
pub struct Trusted(());

impl Trusted {
    /// Vouches for one action.
    ///
    /// # Safety
    /// The conditions of the method that records that action must hold.
    pub unsafe fn new() -> Trusted {
        Trusted(())
    }
}

/// How the iterations of a loop run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Run {
    Serial,
    Parallel,
    Unrolled,
    Vectorized,
}

/// How a split deals with a last tile that is not full. It never changes the answer or which sizes work.
///
/// No strategy computes a point outside the region that is required. [`Tail::ShiftInwards`] moves the last tile back
/// where computing points twice is harmless; the rest, and that one elsewhere, leave the spare points out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Tail {
    #[default]
    Auto,
    GuardWithIf,
    Predicate,
    PredicateLoads,
    PredicateStores,
    RoundUp,
    RoundUpAndBlend,
    ShiftInwards,
    ShiftInwardsAndBlend,
}

/// Which iterations of two fused loops run together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Align {
    /// As [`Align::Start`].
    #[default]
    Auto,
    /// Their first iterations.
    Start,
    /// Their last iterations.
    End,
    /// Those with equal coordinates, for loops that were not split or fused; otherwise the first.
    None,
}

/// What to report while a pipeline runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs)]
pub enum Trace {
    Loads,
    Stores,
    Realizations,
}

/// One number of an axis of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Field {
    Min,
    Extent,
    Stride,
}

/// A place in the loop nest.
#[derive(Clone, Debug)]
pub enum Level {
    /// Wherever the value is used.
    Inline,
    /// Outside every loop.
    Root,
    /// Inside a loop of `func`: in the given stage, or in each stage that has the loop.
    #[allow(missing_docs)]
    At { func: FuncRef, stage: Option<usize>, var: Name },
    /// Whatever the cell holds when the pipeline is compiled. A snapshot has none of these.
    Late(Arc<Mutex<Option<Level>>>),
}

impl Level {
    /// Follows [`Level::Late`] cells.
    pub fn resolved(&self) -> Result<Level> {
        const LONGEST_CHAIN: usize = 1000;
        let mut level = self.clone();
        for _ in 0..LONGEST_CHAIN {
            let Level::Late(cell) = level else { return Ok(level) };
            let held = crate::front::lock(&cell).clone();
            level = held.ok_or_else(|| Error::new("a loop level was never set"))?;
        }
        Err(Error::new("a loop level is set to itself"))
    }
}

impl<E> Action<E> {
    /// Whether it only states what is so. A pipeline with nothing but facts is scheduled automatically.
    pub fn is_fact(&self) -> bool {
        matches!(self, Action::Bound { .. } | Action::Estimate { .. } | Action::Constrain { .. })
    }

    /// Whether it is about the loops of one stage, and not about a whole function.
    pub fn is_about_loops(&self) -> bool {
        use Action::*;
        matches!(
            self,
            Split { .. }
                | Fuse { .. }
                | Rename { .. }
                | Reorder(_)
                | Run { .. }
                | Partition { .. }
                | Atomic { .. }
                | AllowRaceConditions(_)
                | StreamStores
                | Specialize
                | SpecializeFail(_)
                | ComputeWith { .. }
                | Prefetch { .. }
                | Rfactor { .. }
        )
    }

    /// The function that it adds to the pipeline.
    pub fn derived(&self) -> Option<&FuncRef> {
        match self {
            Action::Wrap { wrapper: func, .. } | Action::Rfactor { intermediate: func, .. } => Some(func),
            _ => None,
        }
    }
}

impl<E> Directive<E> {
    /// Fails if the action cannot apply to the stage or specialization that it is given for.
    pub(crate) fn check_place(&self) -> Result<()> {
        let (name, specialized) = (&self.func.name, !self.specialization.is_empty());
        let error = if !self.action.is_about_loops() && (self.stage > 0 || specialized) {
            Error::new(format!("a directive about the whole of `{name}` is given for an update or specialization"))
                .help(format!("give it for `{name}` itself"))
        } else if matches!(self.action, Action::Specialize) && !specialized {
            Error::new(format!("a specialization of `{name}` has no condition"))
        } else if self.specialization.len() > DEEPEST_SPECIALIZATION {
            Error::new(format!("the specializations of `{name}` are nested more than {DEEPEST_SPECIALIZATION} deep"))
        } else {
            return Ok(());
        };
        Err(error.at(&self.location))
    }

    /// Its conditions, and the expressions of its action.
    pub(crate) fn operands_mut(&mut self) -> Vec<&mut E> {
        use Action::*;
        let own: Vec<&mut E> = match &mut self.action {
            Split { factor: e, .. }
            | Run { factor: Some((e, _)), .. }
            | Prefetch { offset: e, .. }
            | FoldStorage { factor: e, .. }
            | AlignStorage { alignment: e, .. }
            | BoundStorage { extent: e, .. }
            | RingBuffer(e)
            | Constrain { equals: e, .. } => vec![e],
            AlignBounds { modulus: e, remainder: optional, .. } | Bound { extent: e, min: optional, .. } => {
                [e].into_iter().chain(optional).collect()
            }
            Estimate { min, extent, .. } => vec![min, extent],
            _ => Vec::new(),
        };
        self.specialization.iter_mut().chain(own).collect()
    }

    /// The same directive with each expression and each mention of a function replaced, and its levels resolved.
    pub fn map<T>(
        &self,
        mut expr: impl FnMut(&E) -> Result<T>,
        mut func: impl FnMut(&FuncRef) -> Result<FuncRef>,
    ) -> Result<Directive<T>> {
        let mut mapped = || {
            Ok(Directive {
                func: func(&self.func)?,
                stage: self.stage,
                specialization: self.specialization.iter().map(&mut expr).collect::<Result<_>>()?,
                action: self.action.map(&mut expr, &mut func)?,
                location: self.location.clone(),
            })
        };
        mapped().map_err(|error: Error| error.at(&self.location))
    }
}

impl<E> Action<E> {
    fn map<T>(
        &self,
        expr: &mut impl FnMut(&E) -> Result<T>,
        func: &mut impl FnMut(&FuncRef) -> Result<FuncRef>,
    ) -> Result<Action<T>> {
        use Action::*;
        let mut level = |level: &Level| match level.resolved()? {
            Level::At { func: host, stage, var } => Ok(Level::At { func: func(&host)?, stage, var }),
            other => Ok::<_, Error>(other),
        };
        Ok(match self {
            Split { old, outer, inner, factor, tail } => Split {
                old: old.clone(),
                outer: outer.clone(),
                inner: inner.clone(),
                factor: expr(factor)?,
                tail: *tail,
            },
            Fuse { inner, outer, fused } => Fuse { inner: inner.clone(), outer: outer.clone(), fused: fused.clone() },
            Rename { old, new } => Rename { old: old.clone(), new: new.clone() },
            Reorder(order) => Reorder(order.clone()),
            Run { var, how, factor: None } => Run { var: var.clone(), how: *how, factor: None },
            Run { var, how, factor: Some((by, tail)) } => {
                Run { var: var.clone(), how: *how, factor: Some((expr(by)?, *tail)) }
            }
            Partition { var, policy } => Partition { var: var.clone(), policy: *policy },
            Atomic { unchecked } => Atomic { unchecked: *unchecked },
            AllowRaceConditions(trusted) => AllowRaceConditions(*trusted),
            StreamStores => StreamStores,
            Specialize => Specialize,
            SpecializeFail(message) => SpecializeFail(message.clone()),
            Compute(at) => Compute(level(at)?),
            Store(at) => Store(level(at)?),
            HoistStorage(at) => HoistStorage(level(at)?),
            ComputeWith { other, stage, var, align } => {
                ComputeWith { other: func(other)?, stage: *stage, var: var.clone(), align: *align }
            }
            Prefetch { source, at, from, offset } => {
                Prefetch { source: func(source)?, at: at.clone(), from: from.clone(), offset: expr(offset)? }
            }
            Rfactor { intermediate, preserved } => {
                Rfactor { intermediate: func(intermediate)?, preserved: preserved.clone() }
            }
            StoreIn(memory) => StoreIn(*memory),
            FoldStorage { var, factor } => FoldStorage { var: var.clone(), factor: expr(factor)? },
            ReorderStorage(order) => ReorderStorage(order.clone()),
            AlignStorage { var, alignment } => AlignStorage { var: var.clone(), alignment: expr(alignment)? },
            BoundStorage { var, extent } => BoundStorage { var: var.clone(), extent: expr(extent)? },
            AlignBounds { var, modulus, remainder } => AlignBounds {
                var: var.clone(),
                modulus: expr(modulus)?,
                remainder: remainder.as_ref().map(expr).transpose()?,
            },
            Async => Async,
            RingBuffer(count) => RingBuffer(expr(count)?),
            Memoize => Memoize,
            Trace(what) => Trace(*what),
            Wrap { wrapper, consumers, clone } => Wrap {
                wrapper: func(wrapper)?,
                consumers: consumers.iter().map(func).collect::<Result<_>>()?,
                clone: *clone,
            },
            Bound { var, min, extent } => {
                Bound { var: var.clone(), min: min.as_ref().map(&mut *expr).transpose()?, extent: expr(extent)? }
            }
            Estimate { axis, min, extent } => Estimate { axis: *axis, min: expr(min)?, extent: expr(extent)? },
            Constrain { value, axis, field, equals } => {
                Constrain { value: *value, axis: *axis, field: *field, equals: expr(equals)? }
            }
        })
    }
}
