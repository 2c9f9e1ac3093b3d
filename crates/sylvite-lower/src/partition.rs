//! Makes boundary conditions and tails free in the interior.
//!
//! An innermost loop body gets a second version in which every `likely` holds and every vector is full. The loop
//! runs that version for the range of iterations in which this is provably so, and the general one for the rest.

use crate::Program;
use crate::tidy::tidied;
use crate::unroll::copy_with;
use rustc_hash::{FxHashMap, FxHashSet};
use sylvite_ir::{
    ArrayId, Block, ExprId, ExprMap, Flags, Interval, Intervals, Ir, Linear, Loop, LoopKind, Op, Partition, Range,
    Stmt, StoreMode, Type, VarId, all_exprs, any_stmt, map_exprs, visit, visit_mut,
};
use sylvite_runtime::Result;

pub(crate) fn partition(program: &mut Program) -> Result<()> {
    let mut contiguous = FxHashMap::default();
    for decl in program.signature.buffers() {
        let axis = decl.axes.iter().position(|axis| program.ir.as_int(program.shape(axis.stride)) == Some(1));
        contiguous.extend(axis.map(|axis| (decl.array, axis)));
    }
    visit(&program.body, &mut |stmt| {
        if let Stmt::Allocate(allocation) = stmt {
            contiguous
                .extend(allocation.dims.first().filter(|dim| !dim.folded).map(|dim| (allocation.array, dim.axis)));
        }
    });
    let mut partitioner = Partitioner {
        ir: &program.ir,
        has_masks: program.variant.target.has_avx512(),
        contiguous,
        buffers: program.signature.buffers().map(|decl| decl.array).collect(),
        one_body: false,
        count: 0,
    };
    program.body = partitioner.block(std::mem::take(&mut program.body), None).settle(&program.ir);
    program.report.partitions += partitioner.count;
    map_exprs(&mut program.body, program.ir.without_hints());
    Ok(())
}

struct Partitioner<'a> {
    ir: &'a Ir,
    has_masks: bool,
    /// The axis of each array whose neighbours are next to each other in memory.
    contiguous: FxHashMap<ArrayId, usize>,
    /// The caller's arrays. They come from far memory, and masked access to that runs at a third of the speed.
    buffers: FxHashSet<ArrayId>,
    /// Whether the latest two versions differ only in a mask that is cheap enough to keep in both.
    one_body: bool,
    count: usize,
}

/// Statements, perhaps with a faster version whose test is yet to be placed.
struct Versions {
    general: Block,
    /// Indices that must not be positive, and what can run if none is.
    fast: Option<(Vec<ExprId>, Block)>,
}

impl Versions {
    fn settle(self, ir: &Ir) -> Block {
        let Some((conditions, then)) = self.fast else { return self.general };
        let condition = ir.all(conditions.into_iter().map(|excess| ir.le(excess, ir.index(0))));
        tidied(ir, vec![Stmt::If { condition, then, otherwise: self.general }])
    }
}

fn is_copied(looped: &Loop) -> bool {
    matches!(looped.kind, LoopKind::Unrolled(_) | LoopKind::Vectorized(_))
}

fn is_partial_vector(ir: &Ir, stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::For(Loop { kind: LoopKind::Vectorized(lanes), extent, .. }) if ir.as_int(*extent) != Some((*lanes).into()))
}

/// Whether the only real loops in `stmt` are inside vectors, where each of their iterations does a vector's work.
fn is_innermost(stmt: &Stmt) -> bool {
    match stmt {
        Stmt::For(looped) if matches!(looped.kind, LoopKind::Vectorized(_)) => true,
        Stmt::For(looped) if !is_copied(looped) => false,
        _ => stmt.blocks().flatten().all(is_innermost),
    }
}

impl Partitioner<'_> {
    /// `looped` is the loop that `block` is the whole body of.
    fn block(&mut self, block: Block, looped: Option<(VarId, Partition)>) -> Versions {
        let policy = looped.map_or(Partition::Auto, |looped| looped.1);
        let innermost = block.iter().all(is_innermost);
        if innermost && policy == Partition::Never {
            return Versions { general: block, fast: None };
        }
        // Splitting a block between its statements would cut variables and arrays off from their uses.
        if innermost && looped.is_some() {
            return self.versions(block, looped.map(|looped| looped.0));
        }
        if policy == Partition::Always {
            let Versions { general, fast } = self.versions(block, looped.map(|looped| looped.0));
            let mut inside = |block| self.block(block, None).settle(self.ir);
            return Versions {
                general: inside(general),
                fast: fast.map(|(conditions, block)| (conditions, inside(block))),
            };
        }
        let mut parts: Vec<Versions> = block.into_iter().map(|stmt| self.stmt(stmt)).collect();
        match parts.len() {
            1 => parts.remove(0),
            _ => Versions { general: parts.into_iter().flat_map(|part| part.settle(self.ir)).collect(), fast: None },
        }
    }

    fn stmt(&mut self, mut stmt: Stmt) -> Versions {
        match stmt {
            Stmt::For(ref looped) if is_innermost(&stmt) && looped.partition != Partition::Never => {
                self.versions(vec![stmt], None)
            }
            Stmt::For(mut looped) if !is_copied(&looped) => {
                let body = self.block(std::mem::take(&mut looped.body), Some((looped.var, looped.partition)));
                self.around(looped, body)
            }
            _ => {
                stmt.blocks_mut().for_each(|block| *block = self.block(std::mem::take(block), None).settle(self.ir));
                Versions { general: vec![stmt], fast: None }
            }
        }
    }

    /// Puts a loop around a body that has two versions.
    fn around(&mut self, looped: Loop, body: Versions) -> Versions {
        let (ir, one_body) = (self.ir, std::mem::take(&mut self.one_body));
        let with = |min, extent, body| Stmt::For(Loop { min, extent, body, ..looped.clone() });
        let whole = |body| vec![with(looped.min, looped.extent, body)];
        let plain = |general| Versions { general, fast: None };
        let Some((conditions, _)) =
            body.fast.as_ref().filter(|_| looped.kind == LoopKind::Serial && looped.partition != Partition::Never)
        else {
            return plain(whole(body.settle(ir)));
        };
        if !conditions.iter().any(|&excess| ir.depends_on(excess, looped.var)) {
            return Versions {
                general: whole(body.general),
                fast: body.fast.map(|(conditions, fast)| (conditions, whole(fast))),
            };
        }
        let end = ir.add(looped.min, ir.max(looped.extent, ir.index(0)));
        let mut steady = Steady { ir, var: looped.var, start: looped.min, end, possible: ir.bool(true) };
        if !conditions.iter().all(|&excess| steady.require(Linear::of(ir, excess), 0)) {
            return plain(whole(body.settle(ir)));
        }
        let start = ir.min(steady.start, end);
        let stop = ir.select(steady.possible, ir.max(steady.end, start), start);
        let fast = with(start, ir.sub(stop, start), body.fast.map(|fast| fast.1).unwrap_or_default());
        let side = ir.new_var(format!("{}.side", ir.var_info(looped.var).name), Type::INDEX, Range::new(0, 1));
        let first = ir.eq(ir.var(side), ir.index(0));
        let sides = |body| plain(vec![Stmt::serial(side, ir.index(0), ir.index(2), body)]);
        if one_body && steady.start == looped.min && ir.proves_le(end, ir.offset(stop, 1)) {
            // The loop runs over the full vectors, and then again for the one that is not.
            let mut body = body.general;
            visit_mut(&mut body, &mut |stmt| {
                if let Stmt::For(vector) = stmt
                    && let LoopKind::Vectorized(lanes) = vector.kind
                {
                    vector.extent =
                        ir.select(first, ir.index(lanes.into()), ir.substitute(vector.extent, looped.var, stop));
                }
            });
            let min = ir.select(first, start, stop);
            return sides(vec![with(min, ir.sub(ir.select(first, stop, end), min), body)]);
        }
        if steady.start == looped.min || body.general.is_empty() {
            let fast = vec![fast, with(stop, ir.sub(end, stop), body.general)];
            return plain(tidied(ir, fast));
        }
        // One copy of the general version serves both ends.
        let (min, limit) = (ir.select(first, looped.min, stop), ir.select(first, start, end));
        sides(vec![with(min, ir.sub(limit, min), body.general), Stmt::when(first, vec![fast])])
    }

    /// Whether the only thing that varies in `block` with the loop `var` is how full its vectors are, and their
    /// lanes are neighbours in scratch memory.
    fn masks_cheaply(&self, block: &Block, var: VarId) -> bool {
        let ir = self.ir;
        let dense = |lane: VarId, array: ArrayId, at: &[ExprId]| {
            !(self.buffers.contains(&array) && at.iter().any(|&at| ir.depends_on(at, lane)))
                && at.iter().enumerate().all(|(axis, &at)| {
                    let mut rest = Linear::of(ir, at);
                    let step = rest.take(ir.var(lane));
                    (step == 0 || step == 1 && self.contiguous.get(&array) == Some(&axis))
                        && !ir.depends_on(rest.build(ir), lane)
                })
        };
        !any_stmt(block, &|stmt| match stmt {
            Stmt::For(looped @ Loop { kind: LoopKind::Vectorized(_), .. }) => {
                let is_awkward = |stmt: &Stmt| match stmt {
                    Stmt::Store(store) => store.mode != StoreMode::Plain || !dense(looped.var, store.array, &store.at),
                    _ => matches!(stmt, Stmt::If { .. }),
                };
                let loads = ir.loads(&all_exprs(&looped.body));
                !ir.depends_on(looped.extent, var)
                    || any_stmt(&looped.body, &is_awkward)
                    || !loads
                        .iter()
                        .all(|&load| ir.op(load).array().is_some_and(|array| dense(looped.var, array, &ir.args(load))))
            }
            Stmt::For(looped) => ir.as_word(looped.extent).is_none(),
            _ => false,
        })
    }

    fn versions(&mut self, mut general: Block, var: Option<VarId>) -> Versions {
        let ir = self.ir;
        let make = |block: &Block, hints: bool| {
            let mut assumer = Assumer {
                ir,
                var,
                hints,
                lanes: Vec::new(),
                inner: FxHashMap::default(),
                conditions: Vec::new(),
                done: ExprMap::default(),
            };
            let mut fast = block.clone();
            assumer.block(&mut fast);
            let mut seen = FxHashSet::default();
            assumer.conditions.retain(|&excess| seen.insert(excess));
            (fast != *block).then(|| (tightest(ir, assumer.conditions), tidied(ir, fast)))
        };
        let fast = make(&general, true);
        // A mask on whole rows costs next to nothing, and one body compiles in half the time of two.
        self.one_body = self.has_masks
            && var.is_some_and(|var| self.masks_cheaply(&general, var))
            && fast == make(&general, false)
            && fast.as_ref().is_some_and(|fast| !any_stmt(&fast.1, &|stmt| is_partial_vector(ir, stmt)));
        let apart = |(conditions, block): (Vec<ExprId>, Block)| (conditions, copy_with(ir, &block, Vec::new()));
        // Without masks a partial vector is slow, so the edges get full ones too where they can.
        if !self.has_masks
            && let Some(full) = make(&general, false).filter(|full| fast.as_ref().is_some_and(|fast| fast.1 != full.1))
        {
            general = Versions { general, fast: Some(apart(full)) }.settle(ir);
        }
        self.count += usize::from(fast.is_some());
        Versions { general, fast: fast.map(apart) }
    }
}

/// Of conditions that differ by a constant, keeps the strictest.
fn tightest(ir: &Ir, conditions: Vec<ExprId>) -> Vec<ExprId> {
    let (mut sums, mut positions) = (Vec::<Linear>::new(), FxHashMap::default());
    for sum in conditions.into_iter().map(|excess| Linear::of(ir, excess)) {
        let position = *positions.entry(sum.terms.clone()).or_insert(sums.len());
        match sums.get_mut(position) {
            Some(known) => known.constant = known.constant.max(sum.constant),
            None => sums.push(sum),
        }
    }
    sums.iter().map(|sum| sum.build(ir)).collect()
}

/// Makes the fast version of some statements, and collects the conditions under which it is right.
struct Assumer<'a> {
    ir: &'a Ir,
    /// The loop that is being partitioned.
    var: Option<VarId>,
    /// Whether to assume more than full vectors.
    hints: bool,
    /// The variables of the vectorized loops around the current statement.
    lanes: Vec<VarId>,
    /// The variables that the statements bind themselves, with their ranges where those are known.
    inner: FxHashMap<VarId, Option<Interval>>,
    conditions: Vec<ExprId>,
    done: ExprMap<ExprId>,
}

impl Assumer<'_> {
    fn block(&mut self, block: &mut Block) {
        let ir = self.ir;
        for stmt in block {
            stmt.exprs_mut().into_iter().for_each(|e| *e = self.expr(*e));
            match stmt {
                Stmt::Let { var, .. } => _ = self.inner.insert(*var, None),
                Stmt::If { condition, .. } => *condition = self.usual(*condition),
                Stmt::For(looped) => {
                    if let LoopKind::Unrolled(full) | LoopKind::Vectorized(full) = looped.kind
                        && self.assume(ir.le(ir.index(full.into()), looped.extent))
                    {
                        looped.extent = ir.index(full.into());
                    }
                    let ends = self.ends(looped.min).zip(self.ends(ir.offset(ir.add(looped.min, looped.extent), -1)));
                    self.inner.insert(
                        looped.var,
                        ends.map(|(first, last)| Interval::between(ir, Type::INDEX, first.0, last.1)),
                    );
                    self.lanes.extend(matches!(looped.kind, LoopKind::Vectorized(_)).then_some(looped.var));
                }
                _ => {}
            }
            stmt.blocks_mut().for_each(|inner| self.block(inner));
        }
    }

    fn varies(&self, e: ExprId) -> bool {
        self.lanes.iter().chain(&self.var).any(|&var| self.ir.depends_on(e, var))
    }

    fn expr(&mut self, root: ExprId) -> ExprId {
        let (ir, mut done) = (self.ir, std::mem::take(&mut self.done));
        let hints = self.hints;
        let result = ir.map(
            root,
            &mut done,
            |e| hints && ir.var_bits(e) != 0,
            |e, args| match ir.op(e) {
                Op::Select => Some(ir.select(self.usual(args[0]), args[1], args[2])),
                op @ (Op::Min | Op::Max) if ir.ty(e).is_index() => self.winner(op, args[0], args[1]),
                _ => None,
            },
        );
        self.done = done;
        result
    }

    /// The operand of a `min` or `max` that usually wins: the one marked so, or else the one that differs by lane.
    fn winner(&mut self, op: Op, a: ExprId, b: ExprId) -> Option<ExprId> {
        let ir = self.ir;
        let by_lane = |e| self.lanes.iter().any(|&lane| ir.depends_on(e, lane));
        let (winner, loser) = match [a, b].map(|e| ir.has(e, Flags::LIKELY)) {
            [true, false] => (a, b),
            [false, true] => (b, a),
            _ if by_lane(a) != by_lane(b) => {
                if by_lane(a) {
                    (a, b)
                } else {
                    (b, a)
                }
            }
            _ => return None,
        };
        let plain = ir.without_hints()(if op == Op::Min { ir.le(winner, loser) } else { ir.le(loser, winner) });
        (self.varies(plain) && self.assume(plain)).then_some(winner)
    }

    /// `condition`, less the parts of a `likely` one that can be assumed.
    fn usual(&mut self, condition: ExprId) -> ExprId {
        let ir = self.ir;
        let Some([usual]) = ir.operands(condition, Op::Likely).filter(|_| self.hints) else { return condition };
        let parts = ir.flatten(ir.without_hints()(usual), Op::And);
        let left: Vec<_> = parts.iter().copied().filter(|&part| !(self.varies(usual) && self.assume(part))).collect();
        if left.len() == parts.len() { condition } else { ir.all(left) }
    }

    /// The least and greatest value of `e` over the inner loops, if they follow from the outer variables alone.
    fn ends(&self, e: ExprId) -> Option<(ExprId, ExprId)> {
        let known = |var: &VarId| self.inner.get(var).is_none_or(Option::is_some);
        (!self.ir.has(e, Flags::LOAD) && self.ir.free_vars(&[e]).iter().all(known)).then_some(())?;
        Intervals::new(self.ir, |var| self.inner.get(&var).copied().flatten()).of(e).ends
    }

    /// Adds a condition that makes `comparison` hold in every inner iteration, if there is one that can be met.
    fn assume(&mut self, comparison: ExprId) -> bool {
        let ir = self.ir;
        let Some([a, b]) = ir.operands(comparison, Op::Le).filter(|&[a, _]| ir.ty(a).is_index()) else {
            return ir.as_bool(comparison) == Some(true);
        };
        let excess = self.ends(ir.sub(a, b)).map(|ends| ends.1).filter(|&excess| ir.lower_bound(excess) <= 0);
        self.conditions.extend(excess);
        excess.is_some()
    }
}

/// The range of a loop in which some conditions all hold.
struct Steady<'a> {
    ir: &'a Ir,
    var: VarId,
    start: ExprId,
    end: ExprId,
    /// What must hold for there to be any such range.
    possible: ExprId,
}

impl Steady<'_> {
    /// Narrows the range so that `excess` is not positive in it. Returns false if that cannot be solved.
    fn require(&mut self, mut excess: Linear, depth: usize) -> bool {
        const DEEPEST: usize = 8;
        let ir = self.ir;
        let moving = excess.extract(|atom| ir.depends_on(atom, self.var));
        let room = excess.clone().scaled(-1).build(ir);
        let (atom, factor) = match moving.terms[..] {
            [] => {
                self.possible = ir.and(self.possible, ir.le(ir.index(0), room));
                return true;
            }
            [term] if depth < DEEPEST => term,
            _ => return false,
        };
        // `atom` must be at most `limit`, or at least `-limit` if the factor is negative.
        let (limit, sign) = (ir.div(room, ir.index(factor.abs())), factor.signum());
        let within = |steady: &mut Self, e: ExprId, limit: ExprId| {
            let mut excess = Linear::of(ir, e).scaled(sign);
            excess.add(ir, limit, -1);
            steady.require(excess, depth + 1)
        };
        match (ir.op(atom), &ir.args(atom)[..]) {
            (Op::Var(_), _) if sign > 0 => self.end = ir.min(self.end, ir.offset(limit, 1)),
            (Op::Var(_), _) => self.start = ir.max(self.start, ir.sub(ir.index(0), limit)),
            (Op::Div, &[numerator, by]) if let Some(by) = ir.as_int(by).filter(|&by| by > 0) => {
                return within(
                    self,
                    numerator,
                    ir.offset(ir.mul(limit, ir.index(by)), if sign > 0 { by - 1 } else { 0 }),
                );
            }
            (op @ (Op::Min | Op::Max), &[a, b]) if (op == Op::Max) == (sign > 0) => {
                return within(self, a, limit) && within(self, b, limit);
            }
            (Op::Min | Op::Max, &[a, b]) => return within(self, if ir.depends_on(a, self.var) { a } else { b }, limit),
            _ => return false,
        }
        true
    }
}
