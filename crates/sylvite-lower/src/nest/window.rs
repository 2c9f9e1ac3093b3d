//! Sliding windows and storage folding, which are one decision.
//!
//! A function that is stored outside the loop it is computed in keeps what earlier iterations computed. If every
//! window at a place moves by a constant step they are [`super::stepped`], and otherwise [`super::tracked`].

use super::site::Request;
use super::{Nester, OpenLoop};
use crate::bounds::{Coverages, Ready, Region};
use crate::graph::{FuncId, post_order};
use rustc_hash::FxHashMap;
use sylvite_ir::{Block, ExprId, Linear, LoopKind, VarId};
use sylvite_runtime::{Error, Result};

/// A longer constant bound on a window is no more use than none.
pub(super) const LONGEST_WINDOW: i64 = 1 << 16;

#[derive(Clone, Copy)]
pub(super) struct EarlyStart {
    /// The loop's variable, which unlike the original can be negative.
    pub var: VarId,
    pub iterations: i64,
}

/// An async function that computes what the next iteration needs.
pub(super) struct Leader {
    pub func: FuncId,
    pub ring: Option<Ring>,
}

/// The regions of a function in a ring buffer.
pub(super) struct Ring {
    pub iteration: ExprId,
    pub now: Region,
    pub next: Region,
}

#[derive(Default)]
pub(super) struct Windows {
    /// What to compute, if it is not simply what is required.
    pub regions: Option<Coverages>,
    pub early_start: Option<EarlyStart>,
    /// Runs before the producers.
    pub before: Block,
    pub leaders: Vec<Leader>,
    /// Functions that are stored further out but reuse nothing, and so are allocated here instead.
    pub moved_in: Vec<FuncId>,
}

#[derive(Clone, Copy)]
pub(super) struct Window {
    pub axis: usize,
    /// How far it moves in each iteration of the innermost loop, if that is all that moves it.
    pub step: Option<i64>,
    pub backward: bool,
}

impl Nester<'_> {
    /// Decides what the functions that are `computed` here reuse, given what is `required` of each.
    pub(super) fn slide(&mut self, request: &Request, computed: &[FuncId], required: &Coverages) -> Result<Windows> {
        let (mut result, mut windows, mut rings) = (Windows::default(), FxHashMap::default(), Vec::new());
        for &id in computed {
            let (schedule, place) = (&self.graph.funcs[id].schedule, &self.placement.places[id]);
            rings.extend(schedule.ring.is_some().then_some(id));
            if self.stored.get(&id).is_none_or(|stored| stored.depth == self.open.len()) {
                continue;
            }
            self.check_stored_outside(id)?;
            let folds = schedule.axes.iter().any(|axis| axis.fold.is_some());
            // Two copies of its loops would overwrite each other's folded windows.
            match self.window(id, &required[&id].required).filter(|_| !(place.repeated && folds)) {
                Some(window) => _ = windows.insert(id, window),
                None => result.moved_in.extend((!place.repeated && !folds && place.hoist.is_none()).then_some(id)),
            }
        }
        for &id in &rings {
            self.check_ring(id, windows.is_empty())?;
            // Both would run an iteration ahead, so the reader would find its values not yet written.
            let read = post_order(&[id], |id| self.graph.callees(self.ir, id));
            if let Some(&other) = rings.iter().find(|&&other| other != id && read.contains(&other)) {
                return Err(self.ring_refusal(other));
            }
        }
        let stepped =
            (!windows.is_empty() || !rings.is_empty()) && windows.values().all(|window| window.step.is_some());
        let filled = stepped && self.step(request, &windows, &rings, required, &mut result)?;
        if !filled && !windows.is_empty() {
            self.track(request, computed, &windows, required, &mut result);
        }
        Ok(result)
    }

    fn check_stored_outside(&self, id: FuncId) -> Result<()> {
        let (func, between) = (&self.graph.funcs[id], &self.open[self.stored[&id].depth..]);
        let location = func.schedule.store.as_ref().map_or(&func.location, |given| &given.location);
        if let Some(racing) =
            between.iter().find(|open| matches!(open.kind, LoopKind::Parallel | LoopKind::Vectorized(_)))
        {
            let (name, racing) = (&func.name, self.ir.var_info(racing.var).name);
            return Err(Error::new(format!(
                "`{name}` is stored outside the loop `{racing}` but computed inside it, so its iterations would race"
            ))
            .at(location)
            .help("store it at or inside that loop"));
        }
        match (&func.schedule.memoize, &func.schedule.ring) {
            (None, None) => Ok(()),
            _ => Err(Error::new(format!(
                "`{}` must be stored where it is computed, to be memoized or in a ring buffer",
                func.name
            ))
            .at(location)),
        }
    }

    fn check_ring(&self, id: FuncId, alone: bool) -> Result<()> {
        let schedule = &self.graph.funcs[id].schedule;
        let serial = self.open.last().is_some_and(|open| open.kind == LoopKind::Serial);
        match self.hoisted.get(&id) {
            Some(hoisted) if hoisted.depth < self.open.len() && serial && alone && schedule.asynchronous.is_some() => {
                Ok(())
            }
            _ => Err(self.ring_refusal(id)),
        }
    }

    pub(super) fn ring_refusal(&self, id: FuncId) -> Error {
        let func = &self.graph.funcs[id];
        Error::new(format!("`{}` cannot have a ring buffer here", func.name))
            .at(func.schedule.ring.as_ref().map_or(&func.location, |given| &given.location))
            .help("it must be async, hoisted out of a serial loop in which no window slides, and not read by another ring-buffered function")
    }

    /// The axis along which iterations overlap, if there is one.
    fn window(&self, id: FuncId, region: &Region) -> Option<Window> {
        let (ir, func, stored) = (self.ir, &self.graph.funcs[id], &self.stored[&id]);
        let pure = |&axis: &usize| (0..func.stages.len()).all(|stage| func.axis_is_pure(ir, stage, axis));
        let moves =
            |axis: usize, var| ir.depends_on(region.spans[axis].lo, var) || ir.depends_on(region.spans[axis].hi, var);
        let moving = |open: &OpenLoop| (0..func.rank()).filter(|&axis| moves(axis, open.var)).collect::<Vec<_>>();
        let Some(open) = self.open[stored.depth..].iter().rev().find(|open| !moving(open).is_empty()) else {
            return func.schedule.storage_order.iter().copied().rfind(pure).map(|axis| Window {
                axis,
                step: None,
                backward: false,
            });
        };
        let axis = Some(moving(open)).filter(|axes| axes.len() == 1).map(|axes| axes[0]).filter(pure)?;
        let (span, counter) = (region.spans[axis], ir.var(open.var));
        let next = span.map(ir.substitution([(open.var, ir.offset(counter, 1))]));
        if ir.proves_le(ir.offset(span.hi, 1), next.lo) || ir.proves_le(ir.offset(next.hi, 1), span.lo) {
            return None;
        }
        let mut start = Linear::of(ir, span.lo);
        let step = start.take(counter);
        let steady = self.open.last().is_some_and(|last| last.var == open.var && last.kind == LoopKind::Serial)
            && !ir.depends_on(region.live, open.var)
            && stored.is_invariant(ir, start.build(ir))
            && ir.as_int(span.extent(ir)).is_some_and(|extent| extent <= LONGEST_WINDOW);
        let backward = ir.proves_le(next.lo, span.lo) && !ir.proves_le(span.lo, next.lo);
        Some(Window { axis, step: (steady && step > 0).then_some(step), backward })
    }

    /// What is needed of a function when windows slide is part of what would be needed otherwise, so constant
    /// limits on the one hold for the other. The part's bounds can be the looser, as those of `x % 5` are exact only
    /// for a point; `within` is then the whole, from whose start the limit counts.
    pub(super) fn no_longer_than(&self, mut ready: Ready, required: &Coverages, within: Option<&Region>) -> Region {
        let ir = self.ir;
        for (axis, span) in ready.required.spans.iter_mut().enumerate() {
            let most = ir.upper_bound(required[&ready.func].required.spans[axis].extent(ir));
            if most <= LONGEST_WINDOW.into() && !ready.irregular {
                let first = within.map(|whole| whole.spans[axis].lo).filter(|&first| !ir.proves_le(first, span.lo));
                span.lo = first.map_or(span.lo, |first| ir.max(span.lo, first));
                *span = span.limited(ir, ir.index(most as i64));
            }
        }
        ready.required
    }
}
