//! The scheduling methods. Each only records a [`Directive`]; it is checked when the pipeline is compiled.

use super::func::Origin;
use super::journal::Journal;
use super::{AnyInput, Expr, Func, LoopName, LoopNames, Source, Var, tick};
use crate::schedule::{Action, Align, FuncRef, Level, Memory, Name, Partition, Run, Tail, Trace, Trusted};
use sylvite_runtime::Error;

/// The size of a split, with a [`Tail`] if it is given as a pair.
pub struct Factor(Expr, Tail);

impl<T: Into<Expr>> From<T> for Factor {
    fn from(size: T) -> Factor {
        Factor(size.into(), Tail::Auto)
    }
}

impl<T: Into<Expr>> From<(T, Tail)> for Factor {
    fn from((size, tail): (T, Tail)) -> Factor {
        Factor(size.into(), tail)
    }
}

/// One definition of a function, or one specialization of it, to be scheduled.
#[derive(Clone)]
pub struct Stage {
    func: Func,
    index: usize,
    specialization: Vec<Expr>,
}

fn name(var: impl Into<LoopName>) -> Name {
    var.into().0
}

fn names(vars: impl LoopNames) -> Vec<Name> {
    vars.into_list().into_iter().map(name).collect()
}

/// Methods that record one action and return `self`, so that they chain.
macro_rules! directives {
    ($($(#[$doc:meta])* fn $method:ident($($arg:ident: $ty:ty),*) => $action:expr;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $method(&self, $($arg: $ty),*) -> &Self {
            self.record($action)
        }
    )*};
}

fn run(var: impl Into<LoopName>, how: Run, factor: Option<Factor>) -> Action {
    Action::Run { var: name(var), how, factor: factor.map(|Factor(size, tail)| (size, tail)) }
}

// A function's own loop directives are those of its pure definition.
macro_rules! loop_directives {
    () => {
        directives! {
            /// Replaces the loop `old` by `outer`, and `inner` of `factor` iterations inside it.
            fn split(old: impl Into<LoopName>, outer: impl Into<LoopName>, inner: impl Into<LoopName>, factor: impl Into<Factor>) => {
                let Factor(factor, tail) = factor.into();
                Action::Split { old: name(old), outer: name(outer), inner: name(inner), factor, tail }
            };
            /// Replaces two loops by one, which takes the place of `inner`.
            fn fuse(inner: impl Into<LoopName>, outer: impl Into<LoopName>, fused: impl Into<LoopName>) =>
                Action::Fuse { inner: name(inner), outer: name(outer), fused: name(fused) };
            /// Gives a loop another name.
            fn rename(old: impl Into<LoopName>, new: impl Into<LoopName>) => Action::Rename { old: name(old), new: name(new) };
            /// Puts these loops in this order, innermost first, in the places that they occupy.
            fn reorder(order: impl LoopNames) => Action::Reorder(names(order));
            /// Runs a loop's iterations one after another.
            fn serial(var: impl Into<LoopName>) => run(var, Run::Serial, None);
            /// Runs a loop's iterations on several threads.
            fn parallel(var: impl Into<LoopName>) => run(var, Run::Parallel, None);
            /// Runs a loop on several threads, in tasks of `size` iterations.
            fn parallel_by(var: impl Into<LoopName>, size: impl Into<Factor>) => run(var, Run::Parallel, Some(size.into()));
            /// Runs `lanes` iterations at a time in vectors.
            fn vectorize(var: impl Into<LoopName>, lanes: impl Into<Factor>) => run(var, Run::Vectorized, Some(lanes.into()));
            /// Runs a whole loop, whose extent has a constant bound, as one vector.
            fn vectorize_whole(var: impl Into<LoopName>) => run(var, Run::Vectorized, None);
            /// Replaces a loop, whose extent has a constant bound, by copies of its body.
            fn unroll(var: impl Into<LoopName>) => run(var, Run::Unrolled, None);
            /// Runs `copies` iterations at a time as copies of the body.
            fn unroll_by(var: impl Into<LoopName>, copies: impl Into<Factor>) => run(var, Run::Unrolled, Some(copies.into()));
            /// Says whether a loop gets a separate copy for the iterations that are clear of boundaries.
            fn partition(var: impl Into<LoopName>, policy: Partition) => Action::Partition { var: Some(name(var)), policy };
            /// The same for every loop.
            fn partition_all(policy: Partition) => Action::Partition { var: None, policy };
            /// Lets the reduction loops of an associative, commutative update be parallel or vectorized.
            fn atomic() => Action::Atomic { unchecked: false };
            /// Writes results past the cache, where whole aligned vectors are stored.
            fn stream_stores() => Action::StreamStores;
            /// Refuses a call that meets none of the conditions given to `specialize`.
            fn specialize_fail(message: &str) => Action::SpecializeFail(message.to_owned());
            /// Shares the loops from the outermost down to `var` with a stage of an independent function.
            fn compute_with(other: impl Into<Stage>, var: impl Into<LoopName>) => other.into().fused_at(name(var), Align::Auto);
            /// The same, saying which iterations run together.
            fn compute_with_aligned(other: impl Into<Stage>, var: impl Into<LoopName>, align: Align) =>
                other.into().fused_at(name(var), align);
            /// In each iteration of `at`, starts to fetch what will be read of `source` when `from` is `offset` greater.
            fn prefetch(source: impl Into<Source>, at: impl Into<LoopName>, from: impl Into<LoopName>, offset: impl Into<Expr>) =>
                Action::Prefetch { source: source.into().reference(), at: name(at), from: name(from), offset: offset.into() };
        }

        /// Splits each of `vars` by its factor, and puts all the `inner` loops inside all the `outer` ones.
        #[track_caller]
        pub fn tile<F: Into<Factor>>(
            &self,
            vars: impl LoopNames,
            outer: impl LoopNames,
            inner: impl LoopNames,
            factors: impl IntoIterator<Item = F>,
        ) -> &Self {
            let (vars, outer, inner) = (vars.into_list(), outer.into_list(), inner.into_list());
            let factors: Vec<F> = factors.into_iter().collect();
            if [outer.len(), inner.len(), factors.len()] != [vars.len(); 3] {
                // Only an operand can carry a mistake to the snapshot.
                let mistake = Error::new("the lists given to `tile` have different lengths");
                return self.split("", "", "", Expr::or_mistake(Err(mistake)));
            }
            for (((var, outer), inner), factor) in vars.iter().zip(&outer).zip(&inner).zip(factors) {
                self.split(var, outer, inner, factor);
            }
            self.reorder([inner, outer].concat())
        }

        /// Lets any loop be parallel, vectorized or reordered, without proof that the result stays the same.
        ///
        /// # Safety
        /// Iterations that run at once must not touch the same element.
        #[track_caller]
        pub unsafe fn allow_race_conditions(&self) -> &Self {
            // SAFETY: the caller promises what the action needs.
            self.record(Action::AllowRaceConditions(unsafe { Trusted::new() }))
        }

        /// A separate schedule for calls in which `condition` holds. It starts as a copy of this one.
        #[track_caller]
        pub fn specialize(&self, condition: impl Into<Expr>) -> Stage {
            let mut stage = Stage::from(self);
            stage.specialization.push(condition.into());
            stage.record(Action::Specialize);
            stage
        }
    };
}

impl Stage {
    loop_directives!();

    /// Records any action for this stage.
    #[track_caller]
    pub fn record(&self, action: Action) -> &Self {
        self.func.journal().record(self.func.reference(), self.index, self.specialization.clone(), action);
        self
    }

    /// The function that it belongs to.
    pub fn func(&self) -> &Func {
        &self.func
    }

    /// 0 for the pure definition, 1 for the first update, and so on.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Splits an associative update in two, and returns the function that does the first part: a partial result
    /// for each value of the `preserved` reduction loops, which become its last coordinates. This stage is left to
    /// combine the parts.
    #[track_caller]
    pub fn rfactor<R: Into<LoopName>>(&self, preserved: impl IntoIterator<Item = (R, Var)>) -> Func {
        let intermediate = FuncRef { name: format!("{}_intm", self.func.name()).into(), id: Some(tick()) };
        self.rfactor_as(intermediate, preserved.into_iter().map(|(rvar, var)| (name(rvar), var)).collect())
    }

    /// [`Stage::rfactor`], with a function that directives will know as `intermediate`.
    #[track_caller]
    pub(crate) fn rfactor_as(&self, intermediate: FuncRef, preserved: Vec<(Name, Var)>) -> Func {
        let (rvars, vars): (Vec<Name>, Vec<Var>) = preserved.into_iter().unzip();
        let preserved = rvars.into_iter().zip(vars.iter().map(|var| var.name())).collect();
        self.record(Action::Rfactor { intermediate: intermediate.clone(), preserved });
        let part =
            Func::with_origin(intermediate, self.func.journal().clone(), Origin::PartOf(self.func.reference().name));
        part.set_shape([self.func.vars(), vars].concat(), self.func.types());
        part
    }

    fn fused_at(self, var: Name, align: Align) -> Action {
        Action::ComputeWith { other: self.func.reference(), stage: self.index, var, align }
    }
}

impl From<&Func> for Stage {
    fn from(func: &Func) -> Stage {
        Stage { func: func.clone(), index: 0, specialization: Vec::new() }
    }
}

impl From<&Stage> for Stage {
    fn from(stage: &Stage) -> Stage {
        stage.clone()
    }
}

impl Level {
    /// Inside the loop `var` of `func`, in each of its stages that has one.
    pub fn at(func: &Func, var: impl Into<LoopName>) -> Level {
        Level::At { func: func.reference(), stage: None, var: name(var) }
    }
}

impl Func {
    loop_directives!();

    /// Records any action for this function or its pure definition.
    #[track_caller]
    pub fn record(&self, action: Action) -> &Self {
        Stage::from(self).record(action);
        self
    }

    /// An update, counted from 0, to be scheduled.
    pub fn update(&self, index: usize) -> Stage {
        Stage { index: index + 1, ..self.into() }
    }

    directives! {
        /// Computes each value where it is used, and stores none.
        fn compute_inline() => Action::Compute(Level::Inline);
        /// Computes all that is needed before any consumer starts.
        fn compute_root() => Action::Compute(Level::Root);
        /// Computes what each iteration of a consumer's loop needs, at the start of that iteration.
        fn compute_at(func: &Func, var: impl Into<LoopName>) => Action::Compute(Level::at(func, var));
        /// Keeps values for the whole call, so that later iterations reuse what earlier ones computed.
        fn store_root() => Action::Store(Level::Root);
        /// Keeps values for one iteration of a loop outside the one it is computed at.
        fn store_at(func: &Func, var: impl Into<LoopName>) => Action::Store(Level::at(func, var));
        /// Allocates once for the whole call, without keeping values any longer.
        fn hoist_storage_root() => Action::HoistStorage(Level::Root);
        /// Allocates once for each iteration of this loop, without keeping values any longer.
        fn hoist_storage(func: &Func, var: impl Into<LoopName>) => Action::HoistStorage(Level::at(func, var));
        /// Says where its storage lives.
        fn store_in(memory: Memory) => Action::StoreIn(memory);
        /// Keeps only `factor` coordinates along `var`, in a circular buffer.
        fn fold_storage(var: Var, factor: impl Into<Expr>) => Action::FoldStorage { var: var.name(), factor: factor.into() };
        /// Puts these axes in this order in memory, innermost first.
        fn reorder_storage(order: impl LoopNames) => Action::ReorderStorage(names(order));
        /// Pads its storage along `var` to a multiple of a constant.
        fn align_storage(var: Var, alignment: impl Into<Expr>) => Action::AlignStorage { var: var.name(), alignment: alignment.into() };
        /// Gives its storage this extent along `var`, and refuses a call that needs more.
        fn bound_storage(var: Var, extent: impl Into<Expr>) => Action::BoundStorage { var: var.name(), extent: extent.into() };
        /// Starts its loops over `var` at a coordinate that leaves `remainder` when divided by `modulus`.
        fn align_bounds(var: Var, modulus: impl Into<Expr>, remainder: impl Into<Expr>) =>
            Action::AlignBounds { var: var.name(), modulus: modulus.into(), remainder: Some(remainder.into()) };
        /// Runs its loops over `var` for a multiple of `modulus` iterations.
        fn align_extent(var: Var, modulus: impl Into<Expr>) =>
            Action::AlignBounds { var: var.name(), modulus: modulus.into(), remainder: None };
        /// Asserts that it is needed only within this range of `var`; for an output, in exactly this range.
        fn bound(var: Var, min: impl Into<Expr>, extent: impl Into<Expr>) =>
            Action::Bound { var: var.name(), min: Some(min.into()), extent: extent.into() };
        /// Asserts that no more than this extent of `var` is computed at a time; for an output, exactly this extent.
        fn bound_extent(var: Var, extent: impl Into<Expr>) => Action::Bound { var: var.name(), min: None, extent: extent.into() };
        /// Computes it on another thread, beside the work that does not need it yet.
        fn async_() => Action::Async;
        /// Gives hoisted storage this many copies, so that an `async_` function can run an iteration ahead.
        fn ring_buffer(copies: impl Into<Expr>) => Action::RingBuffer(copies.into());
        /// Keeps its values between calls, and reuses them while its region and parameters stay the same.
        fn memoize() => Action::Memoize;
        /// Reports its loads, stores or realizations while the pipeline runs.
        fn trace(what: Trace) => Action::Trace(what);
    }

    /// A function with the same values, which `consumers` call in place of this one; all of them if none is named.
    #[track_caller]
    pub fn in_(&self, consumers: &[&Func]) -> Func {
        Source::from(self).wrapper(consumers, false)
    }

    /// A copy of this function and its schedule, which `consumers` call in place of it.
    #[track_caller]
    pub fn clone_in(&self, consumers: &[&Func]) -> Func {
        Source::from(self).wrapper(consumers, true)
    }
}

impl AnyInput {
    /// A function with the same values, which `consumers` read in place of this input; all of them if none is named.
    #[track_caller]
    pub fn in_(&self, consumers: &[&Func]) -> Func {
        Source::from(self).wrapper(consumers, false)
    }
}

impl Source {
    pub(super) fn journal(&self) -> &Journal {
        match self {
            Source::Func(func) => func.journal(),
            Source::Input(input) => &input.journal,
        }
    }

    #[track_caller]
    pub(super) fn record(&self, action: Action) {
        self.journal().record(self.reference(), 0, Vec::new(), action);
    }

    /// Asking twice for one wrapper gives the same function.
    #[track_caller]
    pub(crate) fn wrapper(&self, consumers: &[&Func], clone: bool) -> Func {
        let (own, consumers): (_, Vec<_>) = (self.reference(), consumers.iter().map(|func| func.reference()).collect());
        let existing = self.journal().find(|directive| match &directive.action {
            Action::Wrap { wrapper, consumers: theirs, clone: cloned } if directive.func == own && *cloned == clone => {
                (*theirs == consumers || (!consumers.is_empty() && consumers.iter().all(|c| theirs.contains(c))))
                    .then(|| wrapper.clone())
            }
            _ => None,
        });
        if let Some(wrapper) = existing {
            return self.copy(wrapper);
        }
        let suffix = consumers.first().map(|first| format!("_{}", first.name)).unwrap_or_default();
        let name = format!("{}_{}{suffix}", own.name, if clone { "clone" } else { "in" });
        self.wrap_as(FuncRef { name: name.into(), id: Some(tick()) }, consumers, clone)
    }

    /// A new wrapper or clone that directives will know as `wrapper`.
    #[track_caller]
    pub(crate) fn wrap_as(&self, wrapper: FuncRef, consumers: Vec<FuncRef>, clone: bool) -> Func {
        self.record(Action::Wrap { wrapper: wrapper.clone(), consumers, clone });
        self.copy(wrapper)
    }

    #[track_caller]
    fn copy(&self, reference: FuncRef) -> Func {
        // A copy of a copy stands for the original, so that a long chain of wrappers does not nest.
        let original = match self {
            Source::Func(func) if let Origin::CopyOf(source) = func.origin() => source,
            _ => self,
        };
        let copy = Func::with_origin(reference, self.journal().clone(), Origin::CopyOf(original.clone()));
        copy.set_shape(self.vars(), self.types());
        copy
    }
}
