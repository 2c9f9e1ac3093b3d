//! Windows that move by a constant step.
//!
//! The loop starts early, and in each iteration each function computes one step's worth, from the first point that
//! is really needed. Storage then holds only one stencil of each stage, however long the chain. A second inference,
//! of an iteration long after the start, proves that each producer stays ahead of its consumers.

use super::site::Request;
use super::window::{EarlyStart, LONGEST_WINDOW, Leader, Ring, Window, Windows};
use super::{Nester, OpenLoop, Running};
use crate::bounds::{Coverages, Region, Span};
use crate::graph::{FuncId, Graph};
use rustc_hash::FxHashMap;
use sylvite_ir::{ExprId, Ir, Range, Type};
use sylvite_runtime::Result;

/// The windows and ring buffers of one loop.
struct Stepping<'a> {
    ir: &'a Ir,
    graph: &'a Graph,
    open: OpenLoop,
    request: &'a Request,
    windows: &'a FxHashMap<FuncId, Window>,
    rings: &'a [FuncId],
    required: &'a Coverages,
}

impl Stepping<'_> {
    /// A variable to stand for the loop's own, which cannot be negative.
    fn counter(&self, range: Range) -> sylvite_ir::VarId {
        self.ir.new_var(self.ir.var_info(self.open.var).name, Type::INDEX, range)
    }

    fn in_iteration(&self, region: &Region, iteration: ExprId) -> Region {
        region.map(self.ir.substitution([(self.open.var, iteration)]))
    }

    fn required(&self, id: FuncId, iteration: ExprId) -> Region {
        self.in_iteration(&self.required[&id].required, iteration)
    }

    /// How many iterations ahead of its consumers a function runs.
    fn lead(&self, id: FuncId) -> i64 {
        self.graph.funcs[id].schedule.asynchronous.is_some().into()
    }

    fn running(&self, now: ExprId, live: ExprId) -> Vec<Running> {
        let mut moved = self.ir.substitution([(self.open.var, now)]);
        let mut at_now = |running: &Running| Running {
            stage: running.stage,
            vars: running.vars.iter().map(|&(var, span)| (var, span.map(&mut moved))).collect(),
            live: self.ir.and(moved(running.live), live),
        };
        self.request.running.iter().map(&mut at_now).collect()
    }

    /// The points that a window gains in the iteration `now`.
    fn newest(&self, id: FuncId, window: &Window, now: ExprId) -> Region {
        let mut region = self.required(id, self.ir.offset(now, self.lead(id)));
        region.spans[window.axis].lo = self.ir.offset(region.spans[window.axis].hi, 1 - window.step.unwrap_or(1));
        region
    }

    /// How many iterations before the first it takes to fill every window.
    fn head_start(&self) -> i64 {
        let filling = |(&id, window): (&FuncId, &Window)| {
            let extent = self.ir.as_int(self.required[&id].required.spans[window.axis].extent(self.ir));
            (extent.unwrap_or(1) - 1) / window.step.unwrap_or(1) + self.lead(id)
        };
        self.windows.iter().map(filling).fold((!self.rings.is_empty()).into(), i64::max)
    }
}

impl Nester<'_> {
    /// Tries to fill the windows by starting the loop early. Returns whether that is sound.
    pub(super) fn step(
        &mut self,
        request: &Request,
        windows: &FxHashMap<FuncId, Window>,
        rings: &[FuncId],
        required: &Coverages,
        result: &mut Windows,
    ) -> Result<bool> {
        let (ir, open) = (self.ir, self.open[self.open.len() - 1]);
        let stepping = Stepping { ir, graph: self.graph, open, request, windows, rings, required };
        let Some(sizes) = self.window_sizes(&stepping)? else { return Ok(false) };
        let iterations = stepping.head_start();
        let var = stepping.counter(Range::new(-iterations, ir.var_info(open.var).range.hi));
        let (now, next) = (ir.var(var), ir.offset(ir.var(var), 1));
        let if_not_last = |region: Region| Region { live: ir.and(region.live, ir.lt(next, open.extent)), ..region };

        // With a step of 1, what is new is a single coordinate, and bounds are exact for that.
        let ragged = windows.values().any(|window| window.step != Some(1));
        let any_leads = windows.keys().chain(rings).any(|&id| stepping.lead(id) > 0);
        let regions = self.infer(request, &stepping.running(now, ir.le(ir.index(0), now)), |ready, _| {
            let id = ready.func;
            let Some(window) = windows.get(&id) else {
                return match rings.contains(&id) {
                    true => if_not_last(stepping.required(id, next)),
                    // What a leader reads belongs to the next iteration, so a producer can need more than for one.
                    false if any_leads => ready.required,
                    false => self.no_longer_than(ready, required, ragged.then(|| stepping.required(id, now)).as_ref()),
                };
            };
            let (mut region, first) =
                (stepping.newest(id, window, now), stepping.required(id, ir.index(0)).spans[window.axis].lo);
            let span = &mut region.spans[window.axis];
            region.live = ir.and(region.live, ir.le(first, span.hi));
            span.lo = if window.step == Some(1) { span.lo } else { ir.max(span.lo, first) };
            if stepping.lead(id) > 0 { if_not_last(region) } else { region }
        });
        (result.regions, result.early_start) = (Some(regions), Some(EarlyStart { var, iterations }));
        result
            .leaders
            .extend(windows.keys().filter(|&&id| stepping.lead(id) > 0).map(|&func| Leader { func, ring: None }));
        for &func in rings {
            let storage = |iteration| stepping.in_iteration(&required[&func].storage, iteration);
            result.leaders.push(Leader {
                func,
                ring: Some(Ring { iteration: now, now: storage(now), next: if_not_last(storage(next)) }),
            });
        }
        self.loop_ranges.insert(var, (ir.index(-iterations), ir.offset(open.extent, -1)));
        self.report.stepped_windows += sizes.len();
        sizes.into_iter().for_each(|(id, size)| self.fold(request, id, windows[&id].axis, ir.index(size)));
        Ok(true)
    }

    /// How much of each window is in use at once, or `None` if some consumer could read ahead of its producer.
    fn window_sizes(&self, stepping: &Stepping) -> Result<Option<Vec<(FuncId, i64)>>> {
        // Its range is wide, so that nothing is concluded from it that holds only after the start.
        let (ir, now) = (self.ir, self.ir.var(stepping.counter(Range::new(-(1i64 << 40), 1i64 << 40))));
        let (mut sound, mut sizes, mut misfit) = (true, Vec::new(), None);
        self.infer(stepping.request, &stepping.running(now, ir.bool(true)), |ready, inference| {
            let id = ready.func;
            inference.all_irregular = ready.irregular;
            if stepping.rings.contains(&id) {
                misfit = misfit.or((ready.required.spans != stepping.required(id, now).spans).then_some(id));
                return stepping.required(id, ir.offset(now, 1));
            }
            let Some(window) = stepping.windows.get(&id) else { return ready.required };
            let region = stepping.newest(id, window, now);
            let (read, written) = (ready.required.spans[window.axis], region.spans[window.axis]);
            let size = ir.upper_bound(Span { lo: ir.min(read.lo, written.lo), hi: written.hi }.extent(ir));
            let stays_ahead = ir.proves_le(read.hi, stepping.required(id, now).spans[window.axis].hi);
            sound &= !ready.irregular && stays_ahead && size <= LONGEST_WINDOW.into();
            sizes.push((id, size as i64));
            region
        });
        misfit.map_or(Ok(sound.then_some(sizes)), |id| Err(self.ring_refusal(id)))
    }
}
