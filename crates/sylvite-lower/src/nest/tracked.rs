//! Windows whose valid box is tracked at run time. That needs no proof of how they move.

use super::Nester;
use super::site::Request;
use super::window::{LONGEST_WINDOW, Window, Windows};
use crate::bounds::{Coverages, Region, Span};
use crate::graph::FuncId;
use rustc_hash::FxHashMap;
use sylvite_ir::{Block, Range, Stmt, Type};

impl Nester<'_> {
    pub(super) fn track(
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
                .filter(|&most| most <= LONGEST_WINDOW.into())
                .map(|most| ir.index(most as i64));
            self.fold(request, id, window.axis, most.unwrap_or(extent));
        }
        self.report.tracked_windows += missing.len();
        let regions = self.infer(request, &request.running, |ready, _| {
            let whole = &required[&ready.func].required;
            missing.remove(&ready.func).unwrap_or_else(|| self.no_longer_than(ready, required, Some(whole)))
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
