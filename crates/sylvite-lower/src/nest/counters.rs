//! The arithmetic of one stage's loops: their extents, and the coordinates that their counters stand for.
//!
//! No tail computes a point outside the region. Where it can, the last tile's inner loop is simply shorter;
//! otherwise a guard skips the spare points.

use crate::bounds::{Region, Span, VarSpans};
use crate::graph::Func;
use crate::schedule::{Loops, Slot, Split};
use smallvec::SmallVec;
use sylvite_ir::{ArrayId, ExprId, Ir, Op, Range, Stmt, Target, Type, VarId};
use sylvite_lang::schedule::{Name, Run, Tail};

/// How a split deals with a last tile that is not full.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Shortened,
    Guarded,
    Shifted,
}

#[derive(Clone, Default)]
struct Counter {
    /// The split that makes it, and the one that replaces it.
    made_by: Option<usize>,
    replaced_by: Option<usize>,
    /// The innermost and outermost of the loops that it becomes, by position.
    loops: (usize, usize),
    extent: Option<ExprId>,
    value: Option<ExprId>,
}

/// A variable of the definition.
#[derive(Clone)]
struct Root {
    slot: Slot,
    var: VarId,
    /// Where its counter starts, which `align_bounds` can put before `needed`.
    start: ExprId,
    needed: Span,
}

#[derive(Clone)]
pub(super) struct Counters<'a> {
    ir: &'a Ir,
    loops: &'a Loops,
    roots: SmallVec<[Root; 4]>,
    counters: Vec<Counter>,
    endings: Vec<Ending>,
    /// The loops from this position outward have their values.
    bound_from: usize,
    skew: Option<Skew>,
}

/// Moves the tiles of one split back, so that all but the first and last start at aligned addresses.
#[derive(Clone)]
struct Skew {
    split: usize,
    /// How far they move.
    by: VarId,
    /// The array, the variable of each of its axes, and a bool that says whether to move them at all.
    array: ArrayId,
    axes: Vec<VarId>,
    when: ExprId,
}

impl<'a> Counters<'a> {
    /// The loops of `stage` over `region`. `repeatable` says whether a point may be computed twice.
    pub fn new(
        ir: &'a Ir,
        func: &Func,
        stage: usize,
        loops: &'a Loops,
        region: &Region,
        repeatable: bool,
        target: Target,
    ) -> Self {
        let mut counters = vec![Counter::default(); loops.reduces.len()];
        let mut roots = SmallVec::new();
        for &(slot, var) in &loops.roots {
            let reduction = func.stages[stage].domain.iter().find(|axis| axis.var == var);
            let axis = func.vars.iter().position(|&own| own == var).filter(|_| reduction.is_none());
            let needed = reduction.map_or_else(
                || region.spans[axis.expect("a loop is over a variable")],
                |r| Span::sized(ir, r.min, r.extent),
            );
            let (mut start, mut extent) = (needed.lo, needed.extent(ir));
            if let Some((modulus, remainder)) = axis.and_then(|axis| func.schedule.axes[axis].aligned_loops) {
                let lead = remainder.map_or(ir.index(0), |remainder| ir.rem(ir.sub(start, remainder), modulus));
                start = remainder.map_or(start, |r| ir.add(ir.mul(ir.div(ir.sub(start, r), modulus), modulus), r));
                extent = ir.mul(ir.div_ceil(ir.add(extent, lead), modulus), modulus);
            }
            counters[slot].extent = Some(extent);
            roots.push(Root { slot, var, start, needed });
        }
        for (position, dim) in loops.dims.iter().enumerate() {
            counters[dim.slot].loops = (position, position);
        }
        let mut endings = vec![Ending::Guarded; loops.splits.len()];
        for (index, split) in loops.splits.iter().enumerate().rev() {
            match *split {
                Split::Split { old, outer, inner, tail, .. } => {
                    let (of_outer, of_inner) = (counters[outer].loops, counters[inner].loops);
                    (counters[outer].made_by, counters[inner].made_by) = (Some(index), Some(index));
                    (counters[old].replaced_by, counters[old].loops) =
                        (Some(index), (of_outer.0.min(of_inner.0), of_outer.1.max(of_inner.1)));
                    // Without masks, a tail is cheapest as one more full vector.
                    let unmasked = !target.has_avx512()
                        && of_inner.0 == of_inner.1
                        && loops.dims[of_inner.0].run == Run::Vectorized;
                    let nested = of_outer.0 > of_inner.1;
                    let in_order = nested
                        && loops.dims[of_outer.0..=of_outer.1]
                            .iter()
                            .all(|dim| matches!(dim.run, Run::Serial | Run::Unrolled));
                    endings[index] = match tail {
                        Tail::ShiftInwards if repeatable && in_order => Ending::Shifted,
                        Tail::Auto if repeatable && in_order && unmasked => Ending::Shifted,
                        _ if nested => Ending::Shortened,
                        _ => Ending::Guarded,
                    };
                }
                Split::Fuse { inner, outer, fused } => {
                    counters[fused].made_by = Some(index);
                    for part in [inner, outer] {
                        (counters[part].replaced_by, counters[part].loops) = (Some(index), counters[fused].loops);
                    }
                }
            }
        }
        Counters { ir, loops, roots, counters, endings, bound_from: loops.dims.len(), skew: None }
    }

    /// Has the vectors along the first axis of an output start at aligned addresses while `when` holds. Returns
    /// whether its loops allow that. Nothing else may be computed in the loop over those vectors.
    pub fn align_vectors(&mut self, func: &Func, when: ExprId, has_site: impl Fn(&Name) -> bool) -> bool {
        let (ir, loops) = (self.ir, self.loops);
        let bytes = ir.array_info(func.arrays[0]).ty.bytes() as i64;
        let fitting = loops.splits.iter().enumerate().find_map(|(index, split)| {
            let Split::Split { old, outer, inner, factor, .. } = *split else { return None };
            let lanes = ir.as_int(factor).filter(|lanes| lanes * bytes >= 32 && lanes.count_ones() == 1)?;
            let (tiles, vector) = (self.counters[outer].loops.0, self.counters[inner].loops.0);
            let whole_rows = self
                .roots
                .iter()
                .any(|root| root.slot == old && root.var == func.vars[0] && root.start == root.needed.lo);
            let unsplit = [outer, inner].iter().all(|&slot| self.counters[slot].replaced_by.is_none());
            let copied = loops.dims[..tiles]
                .iter()
                .enumerate()
                .all(|(at, dim)| dim.run == if at == vector { Run::Vectorized } else { Run::Unrolled });
            let alone = loops.dims[..=tiles].iter().all(|dim| !has_site(&dim.name));
            (whole_rows && unsplit && vector < tiles && copied && alone && loops.dims[tiles].run == Run::Serial)
                .then_some((index, lanes))
        });
        let Some((split, lanes)) = fitting else { return false };
        let by = ir.new_var(format!("{}.skew", func.name), Type::INDEX, Range::new(0, lanes - 1));
        (self.endings[split], self.skew) =
            (Ending::Shifted, Some(Skew { split, by, array: func.arrays[0], axes: func.vars.clone(), when }));
        true
    }

    /// The statement that finds the skew, if the next loop is the one that it moves.
    pub fn skew_before_next(&mut self) -> Option<Stmt> {
        let (ir, skew) = (self.ir, self.skew.clone()?);
        let Split::Split { outer, factor, .. } = self.loops.splits[skew.split] else { return None };
        (self.counters[outer].loops.0 + 1 == self.bound_from).then_some(())?;
        let spans = self.var_spans();
        let first: Vec<_> =
            skew.axes.iter().filter_map(|&axis| Some(spans.iter().find(|span| span.0 == axis)?.1.lo)).collect();
        let element =
            ir.term(ir.raw(Op::Address(skew.array), Type::U64, &first)) / ir.array_info(skew.array).ty.bytes() as i64;
        let past = (element % ir.cast(Type::U64, factor)).cast(Type::INDEX);
        Some(Stmt::Let { var: skew.by, value: ir.select(skew.when, past.id, ir.index(0)) })
    }

    fn skew_of(&self, split: usize) -> Option<ExprId> {
        self.skew.as_ref().filter(|skew| skew.split == split).map(|skew| self.ir.var(skew.by))
    }

    /// The position of the outermost loop that has no value yet.
    pub fn next(&self) -> Option<usize> {
        self.bound_from.checked_sub(1)
    }

    /// The extent of that loop.
    pub fn next_extent(&mut self) -> ExprId {
        self.extent(self.loops.dims[self.bound_from - 1].slot)
    }

    /// The coordinate at which that loop starts, if it is over a variable of the definition.
    pub fn next_start(&self) -> Option<ExprId> {
        self.roots.iter().find(|root| root.slot == self.loops.dims[self.bound_from - 1].slot).map(|root| root.start)
    }

    /// Gives that loop its counter.
    pub fn bind(&mut self, value: ExprId) {
        self.bound_from -= 1;
        self.counters[self.loops.dims[self.bound_from].slot].value = Some(value);
    }

    fn extent(&mut self, slot: Slot) -> ExprId {
        let ir = self.ir;
        let extent = self.counters[slot].extent.unwrap_or_else(|| {
            // Only the outermost loop, which runs once, is neither a root nor made by a split.
            let Some(index) = self.counters[slot].made_by else { return ir.index(1) };
            match (self.loops.splits[index], self.endings[index]) {
                (Split::Fuse { inner, outer, .. }, _) => ir.mul(self.extent(inner), self.extent(outer)),
                (Split::Split { old, outer, factor, .. }, _) if slot == outer => {
                    ir.div_ceil(ir.add(self.extent(old), self.skew_of(index).unwrap_or(ir.index(0))), factor)
                }
                (Split::Split { old, outer, factor, .. }, Ending::Shortened) => {
                    ir.min(factor, ir.sub(self.extent(old), ir.mul(self.value(outer), factor)))
                }
                (Split::Split { old, factor, .. }, _) => ir.min(factor, self.extent(old)),
            }
        });
        *self.counters[slot].extent.insert(extent)
    }

    /// Where the tile with the counter `outer` starts.
    fn tile_start(&mut self, index: usize, outer: ExprId) -> ExprId {
        let (ir, Split::Split { old, factor, .. }) = (self.ir, self.loops.splits[index]) else {
            unreachable!("a fusion has no tiles")
        };
        let start = ir.mul(outer, factor);
        if self.endings[index] != Ending::Shifted {
            return start;
        }
        let last = ir.max(ir.sub(self.extent(old), factor), ir.index(0));
        self.skew_of(index)
            .map_or(ir.min(start, last), |skew| ir.clamp(ir.unary(Op::Likely, ir.sub(start, skew)), ir.index(0), last))
    }

    /// The value of a counter whose loops all have theirs.
    fn value(&mut self, slot: Slot) -> ExprId {
        let ir = self.ir;
        let value = self.counters[slot].value.unwrap_or_else(|| {
            let index = self.counters[slot].replaced_by.expect("a loop has its value");
            match self.loops.splits[index] {
                Split::Split { outer, inner, .. } => {
                    let outer = self.value(outer);
                    ir.add(self.tile_start(index, outer), self.value(inner))
                }
                Split::Fuse { inner, fused, .. } if slot == inner => ir.rem(self.value(fused), self.extent(inner)),
                Split::Fuse { inner, fused, .. } => ir.div(self.value(fused), self.extent(inner)),
            }
        });
        *self.counters[slot].value.insert(value)
    }

    /// The values of a counter while the loops that are left run.
    fn span(&mut self, slot: Slot) -> Span {
        let (ir, (innermost, outermost)) = (self.ir, self.counters[slot].loops);
        let whole = |counters: &mut Self| Span::sized(ir, ir.index(0), counters.extent(slot));
        let Some(index) = self.counters[slot].replaced_by.filter(|_| outermost >= self.bound_from) else {
            return if innermost >= self.bound_from { Span::point(self.value(slot)) } else { whole(self) };
        };
        match self.loops.splits[index] {
            Split::Split { outer, inner, factor, .. } => {
                let (ending, tiles) = (self.endings[index], self.span(outer));
                let one_tile = self.counters[outer].loops.0 >= self.bound_from;
                let within = if one_tile || ending != Ending::Shortened {
                    self.span(inner)
                } else {
                    Span::sized(ir, ir.index(0), factor)
                };
                let start = tiles.map(|tile| self.tile_start(index, tile));
                let (span, last) =
                    (Span { lo: ir.add(start.lo, within.lo), hi: ir.add(start.hi, within.hi) }, whole(self).hi);
                match ending {
                    Ending::Guarded => span.map(|end| ir.min(end, last)),
                    Ending::Shortened if !one_tile => Span { hi: ir.min(span.hi, last), ..span },
                    _ => span,
                }
            }
            Split::Fuse { inner, fused, .. } => {
                let (span, extent) = (self.span(fused), self.extent(inner));
                match slot == inner {
                    true if span.lo == span.hi => span.map(|end| ir.rem(end, extent)),
                    true => whole(self),
                    false => span.map(|end| ir.div(end, extent)),
                }
            }
        }
    }

    fn is_widened(&mut self, root: &Root) -> bool {
        root.start != root.needed.lo || self.extent(root.slot) != root.needed.extent(self.ir)
    }

    /// The spans of the definition's variables while the loops that are left run.
    pub fn var_spans(&mut self) -> VarSpans {
        let (ir, roots) = (self.ir, self.roots.clone());
        let span = |root: Root| {
            let span = self.span(root.slot).map(|end| ir.add(root.start, end));
            (root.var, if self.is_widened(&root) { span.clamped(ir, root.needed) } else { span })
        };
        roots.into_iter().map(span).collect()
    }

    /// Inside all the loops: the value of each variable of the definition, and the conditions for it to be needed.
    pub fn point(&mut self) -> (Vec<(VarId, ExprId)>, ExprId) {
        let (ir, mut guards, mut values) = (self.ir, Vec::new(), Vec::new());
        for (index, split) in self.loops.splits.iter().enumerate() {
            if let (Split::Split { old, .. }, Ending::Guarded) = (*split, self.endings[index]) {
                guards.push(ir.lt(self.value(old), self.extent(old)));
            }
        }
        for root in self.roots.clone() {
            let value = ir.add(root.start, self.value(root.slot));
            guards.extend(self.is_widened(&root).then(|| root.needed.contains(ir, Span::point(value))));
            values.push((root.var, value));
        }
        (values, ir.all(guards))
    }
}
