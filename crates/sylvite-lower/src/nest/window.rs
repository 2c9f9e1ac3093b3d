//! Sliding windows and storage folding, which are one decision.
//!
//! A function that is stored outside the loop it is computed in keeps what earlier iterations computed.
//!
//! - If every window at a place moves by a constant step, the loop starts early, and each function computes one
//!   step's worth in each iteration, from the first point that is really needed. Storage then holds only a few
//!   steps, however long the chain. A second inference proves that each producer stays ahead of its consumers.
//! - Otherwise each window's valid box is tracked at run time, which needs no proof at all.

use super::site::Request;
use super::{Nester, OpenLoop, Running};
use crate::bounds::{Coverages, Region, Span};
use crate::graph::FuncId;
use rustc_hash::FxHashMap;
use sylvite_ir::{Block, ExprId, Linear, LoopKind, Range, Stmt, Type, VarId};
use sylvite_runtime::{Error, Result};

/// A loop that starts early only for windows no longer than this.
const LONGEST_STEPPED: i64 = 1 << 16;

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
struct Window {
    axis: usize,
    /// How far it moves in each iteration of the innermost loop, if that is all that moves it.
    step: Option<i64>,
    backward: bool,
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
        if let Some(&id) = rings.first() {
            self.check_ring(id, windows.is_empty())?;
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

    fn ring_refusal(&self, id: FuncId) -> Error {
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
            && ir.as_int(span.extent(ir)).is_some_and(|extent| extent <= LONGEST_STEPPED);
        let backward = ir.proves_le(next.lo, span.lo) && !ir.proves_le(span.lo, next.lo);
        Some(Window { axis, step: (steady && step > 0).then_some(step), backward })
    }

    /// Tries to fill the windows by starting the loop early. Returns whether that is sound.
    fn step(
        &mut self,
        request: &Request,
        windows: &FxHashMap<FuncId, Window>,
        rings: &[FuncId],
        required: &Coverages,
        result: &mut Windows,
    ) -> Result<bool> {
        let (ir, graph, open) = (self.ir, self.graph, self.open[self.open.len() - 1]);
        let var = ir.new_var(ir.var_info(open.var).name, Type::INDEX, Range::new(i32::MIN, 1i64 << 62));
        let now = ir.var(var);
        let at = |id: FuncId, iteration: ExprId| required[&id].required.map(ir.substitution([(open.var, iteration)]));
        let lead = |id: FuncId| i64::from(graph.funcs[id].schedule.asynchronous.is_some());
        let running = |live: ExprId| -> Vec<Running> {
            let mut early = ir.substitution([(open.var, now)]);
            let mut shift = |running: &Running| Running {
                stage: running.stage,
                vars: running.vars.iter().map(|&(var, span)| (var, span.map(&mut early))).collect(),
                live: ir.and(early(running.live), live),
            };
            request.running.iter().map(&mut shift).collect()
        };
        // The newest points of a window, in an iteration long after the start.
        let fresh = |id: FuncId, window: &Window| {
            let mut region = at(id, ir.offset(now, lead(id)));
            region.spans[window.axis].lo = ir.offset(region.spans[window.axis].hi, 1 - window.step.unwrap_or(1));
            region
        };

        let (mut sound, mut sizes, mut misfit) = (true, Vec::new(), None);
        self.infer(request, &running(ir.bool(true)), |ready, inference| {
            let id = ready.func;
            inference.all_irregular = ready.irregular;
            let Some(window) = windows.get(&id) else {
                misfit = misfit.or((rings.contains(&id) && ready.required.spans != at(id, now).spans).then_some(id));
                return if rings.contains(&id) { at(id, ir.offset(now, 1)) } else { ready.required };
            };
            let (read, region) = (ready.required.spans[window.axis], fresh(id, window));
            let size = ir.upper_bound(
                Span { lo: ir.min(read.lo, region.spans[window.axis].lo), hi: region.spans[window.axis].hi }.extent(ir),
            );
            sound &= !ready.irregular
                && ir.proves_le(read.hi, at(id, now).spans[window.axis].hi)
                && size <= LONGEST_STEPPED.into();
            sizes.push((id, window.axis, size as i64));
            region
        });
        if let Some(id) = misfit {
            return Err(self.ring_refusal(id));
        } else if !sound {
            return Ok(false);
        }

        let has_next = ir.lt(ir.offset(now, 1), open.extent);
        let mut iterations = i64::from(!rings.is_empty());
        result.regions = Some(self.infer(request, &running(ir.le(ir.index(0), now)), |ready, _| {
            let id = ready.func;
            let Some(window) = windows.get(&id) else {
                let next = rings.contains(&id).then(|| at(id, ir.offset(now, 1)));
                return next.map_or_else(
                    || self.no_longer_than(ready, required),
                    |next| Region { live: ir.and(next.live, has_next), ..next },
                );
            };
            let (mut region, first, step) =
                (fresh(id, window), at(id, ir.index(0)).spans[window.axis], window.step.unwrap_or(1));
            iterations = iterations.max((ir.as_int(first.extent(ir)).unwrap_or(1) - 1) / step + lead(id));
            let span = &mut region.spans[window.axis];
            region.live = ir.all([region.live, ir.le(first.lo, span.hi), ir.or(ir.bool(lead(id) == 0), has_next)]);
            span.lo = if step == 1 { span.lo } else { ir.max(span.lo, first.lo) };
            region
        }));
        result.early_start = Some(EarlyStart { var, iterations });
        result.leaders.extend(windows.keys().filter(|&&id| lead(id) > 0).map(|&func| Leader { func, ring: None }));
        for &func in rings {
            let storage = |iteration| required[&func].storage.map(ir.substitution([(open.var, iteration)]));
            let next = storage(ir.offset(now, 1));
            let next = Region { live: ir.and(next.live, has_next), ..next };
            result.leaders.push(Leader { func, ring: Some(Ring { iteration: now, now: storage(now), next }) });
        }
        self.loop_ranges.insert(var, (ir.index(-iterations), ir.offset(open.extent, -1)));
        self.report.stepped_windows += sizes.len();
        sizes.into_iter().for_each(|(id, axis, size)| self.fold(request, id, axis, ir.index(size)));
        Ok(true)
    }

    /// What is needed of a function when windows slide is part of what would be needed otherwise, so constant
    /// limits on the one hold for the other.
    fn no_longer_than(&self, mut ready: crate::bounds::Ready, required: &Coverages) -> Region {
        let ir = self.ir;
        for (span, whole) in ready.required.spans.iter_mut().zip(&required[&ready.func].required.spans) {
            let most = ir.upper_bound(whole.extent(ir));
            if most <= LONGEST_STEPPED.into() && !ready.irregular {
                *span = span.limited(ir, ir.index(most as i64));
            }
        }
        ready.required
    }

    fn track(
        &mut self,
        request: &Request,
        computed: &[FuncId],
        windows: &FxHashMap<FuncId, Window>,
        required: &Coverages,
        result: &mut Windows,
    ) {
        let ir = self.ir;
        let mut missing = FxHashMap::default();
        for (id, window) in computed.iter().filter_map(|id| Some((*id, windows.get(id)?))) {
            let region = &required[&id].required;
            missing.insert(id, self.missing_part(id, window, region, &mut result.before));
            let extent = region.spans[window.axis].extent(ir);
            let most = Some(ir.upper_bound(extent))
                .filter(|&most| most <= LONGEST_STEPPED.into())
                .map(|most| ir.index(most as i64));
            self.fold(request, id, window.axis, most.unwrap_or(extent));
        }
        self.report.tracked_windows += missing.len();
        let regions = self.infer(request, &request.running, |ready, _| {
            missing.remove(&ready.func).unwrap_or_else(|| self.no_longer_than(ready, required))
        });
        result.regions = Some(regions);
    }

    /// The part of `needed` that storage does not hold yet. Adds the statements that find that out and record it.
    fn missing_part(&mut self, id: FuncId, window: &Window, needed: &Region, block: &mut Block) -> Region {
        let (ir, name, stored) = (self.ir, &self.graph.funcs[id].name, &self.stored[&id]);
        // A window that moves backward is a forward one in a mirror.
        let mirror = |span: Span| {
            if window.backward { Span { lo: span.hi, hi: span.lo }.map(|end| ir.sub(ir.index(0), end)) } else { span }
        };
        let varies = |&axis: &usize| {
            [needed.spans[axis].lo, needed.spans[axis].hi].iter().any(|&end| !stored.is_invariant(ir, end))
        };
        let others =
            (0..needed.spans.len()).filter(|&axis| axis != window.axis).filter(varies).map(|axis| needed.spans[axis]);
        let spans: Vec<Span> = [mirror(needed.spans[window.axis])].into_iter().chain(others).collect();
        let state = ir.new_array(format!("{name}.valid"), Type::INDEX, false);
        let cell = |position: usize| [ir.index(position as i64)];
        let held = |position: usize| Span {
            lo: ir.load(state, &cell(2 * position)),
            hi: ir.load(state, &cell(2 * position + 1)),
        };

        let (wanted, valid) = (spans[0], held(0));
        let same_rows = spans.iter().enumerate().skip(1).map(|(position, &span)| held(position).contains(ir, span));
        let reusable = ir.all([ir.le(valid.lo, wanted.lo), ir.le(wanted.lo, valid.hi)].into_iter().chain(same_rows));
        let start = ir.new_var(format!("{name}.start"), Type::INDEX, Range::new(-(1i64 << 32), 1i64 << 32));
        block.push(Stmt::Let {
            var: start,
            value: ir.select(
                ir.and(needed.live, reusable),
                ir.offset(valid.hi, 1),
                ir.select(needed.live, wanted.lo, ir.index(0)),
            ),
        });
        let start = ir.var(start);
        let live = ir.and(needed.live, ir.le(start, wanted.hi));
        let ends = spans.iter().flat_map(|span| [span.lo, span.hi]);
        block.push(Stmt::when(
            live,
            ends.enumerate().map(|(position, end)| Stmt::store(state, &cell(position), end)).collect(),
        ));
        let empty = spans.iter().flat_map(|_| [ir.index(1), ir.index(0)]).collect();
        self.stored.get_mut(&id).expect("a window has storage").states.push((state, empty));

        let mut region = Region { spans: needed.spans.clone(), live };
        region.spans[window.axis] = mirror(Span { lo: ir.max(start, wanted.lo), hi: wanted.hi });
        region
    }
}
