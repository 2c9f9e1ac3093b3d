//! Interval analysis with run-time ends: what values an expression takes while its variables stay in given ranges.
//!
//! The ends are expressions themselves. They hold no loads, so they can be computed before the data exists.
//!
//! Every integer rule is at least as tight as the one for [`Ir::range`], so ranges show that no end overflows.

mod floats;
mod integers;
#[cfg(test)]
mod tests;

use crate::{Args, ArrayId, ExprId, ExprMap, Flags, Ir, Op, Range, Type, VarId};
use smallvec::SmallVec;

/// Integers of greater magnitude have no interval: comparing two such ends could overflow an index.
const LARGEST: i128 = 1 << 60;

/// The values that an expression can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interval {
    /// The least and greatest value: indices for an integer or bool, and floats other than NaN for a float.
    /// `None` for a 64-bit integer that may be huge.
    pub ends: Option<(ExprId, ExprId)>,
    /// A bool: whether a float can also be NaN.
    pub nan: ExprId,
    /// The only value, in the expression's own type, if there is just one.
    pub point: Option<ExprId>,
}

impl Interval {
    /// The integers of type `ty` from the index `lo` to the index `hi`.
    pub fn between(ir: &Ir, ty: Type, lo: ExprId, hi: ExprId) -> Interval {
        let op = if ty == Type::I32 { Op::Narrow } else { Op::Cast };
        Interval { ends: Some((lo, hi)), nan: ir.bool(false), point: (lo == hi).then(|| ir.make(op, ty, &[lo])) }
    }

    /// Just the value of `e`.
    pub fn point(ir: &Ir, e: ExprId) -> Interval {
        if ir.ty(e).is_float() {
            return floats::point(ir.term(e));
        }
        let end = (ir.ty(e).is_index() || ir.range(e).magnitude() <= LARGEST).then(|| ir.cast(Type::INDEX, e));
        Interval { ends: end.map(|end| (end, end)), nan: ir.bool(false), point: Some(e) }
    }

    /// Every value of type `ty`; for an integer, every one in `range`.
    pub fn within(ir: &Ir, ty: Type, range: Range) -> Interval {
        if ty.is_float() {
            return floats::everything(ir, ty);
        }
        let ends = (range.magnitude() <= LARGEST).then(|| (ir.index(range.lo as i64), ir.index(range.hi as i64)));
        Interval { ends, nan: ir.bool(false), point: None }
    }

    /// The least interval that holds both.
    pub fn hull(self, ir: &Ir, other: Interval) -> Interval {
        Interval {
            ends: self.ends.zip(other.ends).map(|(a, b)| (ir.min(a.0, b.0), ir.max(a.1, b.1))),
            nan: ir.or(self.nan, other.nan),
            point: self.point.filter(|_| self.point == other.point),
        }
    }
}

/// What an analysis needs to know of the leaves of its expressions.
pub trait Scope {
    /// The values of `var`, or `None` if it stands for itself.
    fn var(&mut self, var: VarId) -> Option<Interval>;

    /// Whether [`Scope::load`] needs the intervals of the coordinates.
    fn load_needs_coordinates(&mut self, _array: ArrayId) -> bool {
        false
    }

    /// The values of an array's elements, or `None` if only their type limits them.
    fn load(&mut self, _array: ArrayId, _at: &[Interval]) -> Option<Interval> {
        None
    }

    /// Whether to take it that the integer operation `e` does not wrap, given its `operands` and the indices `ends`
    /// between which its exact results lie. A scope that says so must check it.
    fn assume_exact(&mut self, _e: ExprId, _operands: &[Interval], _ends: (ExprId, ExprId)) -> bool {
        false
    }
}

impl<F: FnMut(VarId) -> Option<Interval>> Scope for F {
    fn var(&mut self, var: VarId) -> Option<Interval> {
        self(var)
    }
}

/// The intervals of expressions in one scope. Each shared subexpression is analysed once.
pub struct Intervals<'a, S> {
    ir: &'a Ir,
    /// The scope.
    pub scope: S,
    known: ExprMap<Interval>,
}

impl<'a, S: Scope> Intervals<'a, S> {
    /// An analysis that has seen nothing yet.
    pub fn new(ir: &'a Ir, scope: S) -> Self {
        Intervals { ir, scope, known: ExprMap::default() }
    }

    /// The values that `root` can take.
    pub fn of(&mut self, root: ExprId) -> Interval {
        let mut stack: SmallVec<[(ExprId, bool); 16]> = smallvec::smallvec![(root, false)];
        while let Some((e, expanded)) = stack.pop() {
            if self.known.contains_key(&e) {
                continue;
            }
            let needed = self.needed_operands(e);
            if expanded || needed.is_empty() {
                let operands: SmallVec<[Interval; 3]> = needed.iter().map(|arg| self.known[arg]).collect();
                let interval = self.combine(e, &operands);
                self.known.insert(e, interval);
            } else {
                stack.push((e, true));
                stack.extend(needed.into_iter().map(|arg| (arg, false)));
            }
        }
        self.known[&root]
    }

    /// The least and greatest value of a coordinate, as indices.
    pub fn ends(&mut self, e: ExprId) -> (ExprId, ExprId) {
        let whole = Range::of(Type::I32);
        self.of(e).ends.unwrap_or_else(|| (self.ir.index(whole.lo as i64), self.ir.index(whole.hi as i64)))
    }

    fn needed_operands(&mut self, e: ExprId) -> Args {
        let ir = self.ir;
        match ir.op(e) {
            _ if self.stands_for_itself(e) => Args::new(),
            Op::Load(array) if !self.scope.load_needs_coordinates(array) => Args::new(),
            Op::Require(_) | Op::Print(_) => Args::from_slice(&[ir.arg(e, 1)]),
            _ => ir.args(e),
        }
    }

    /// Bounds are full of uniform indices, which can be long chains; they are not walked again.
    fn stands_for_itself(&self, e: ExprId) -> bool {
        self.ir.is_uniform(e) && self.ir.ty(e).is_index() && !self.ir.has(e, Flags::LIKELY)
    }

    /// `either`, or just `usual` where a `likely` condition, such as a boundary condition's, holds throughout.
    fn selected(&self, select: ExprId, usual: Interval, either: Interval) -> Interval {
        let ir = self.ir;
        let narrower = || {
            let [condition] = ir.operands(ir.arg(select, 0), Op::Likely).filter(|_| ir.ty(select).is_integer())?;
            let certain = |part: ExprId| {
                let [a, b] = ir.operands(part, Op::Le).filter(|&[a, _]| ir.ty(a).is_integer())?;
                Some(ir.le(self.known.get(&a)?.ends?.1, self.known.get(&b)?.ends?.0))
            };
            let always = ir.all(ir.flatten(condition, Op::And).into_iter().map(certain).collect::<Option<Args>>()?);
            let (usual, either) = (usual.ends?, either.ends?);
            Some(Interval::between(
                ir,
                ir.ty(select),
                ir.select(always, usual.0, either.0),
                ir.select(always, usual.1, either.1),
            ))
        };
        narrower().unwrap_or(either)
    }

    fn combine(&mut self, e: ExprId, operands: &[Interval]) -> Interval {
        let ir = self.ir;
        let (op, ty) = (ir.op(e), ir.ty(e));
        let anything = || Interval::within(ir, ty, ir.range(e));
        let declared = |interval| integers::within_declared_range(ir, e, interval);
        match op {
            _ if self.stands_for_itself(e) => return Interval::point(ir, e),
            Op::Const(_) => return Interval::point(ir, e),
            Op::Var(var) => return self.scope.var(var).map_or_else(|| Interval::point(ir, e), declared),
            Op::Load(array) => return self.scope.load(array, operands).map_or_else(anything, declared),
            Op::Likely | Op::Require(_) | Op::Print(_) => return operands[0],
            _ if !op.is_arithmetic() => return anything(),
            _ => {}
        }
        let exact = integers::unwrapped(ir, e, operands);
        if let Some(ends) = exact
            && (ty.is_index() || self.scope.assume_exact(e, operands, ends) || integers::cannot_wrap(ir, e, operands))
        {
            return Interval::between(ir, ty, ends.0, ends.1);
        }
        if let Some(points) = operands.iter().map(|operand| operand.point).collect::<Option<Args>>()
            && !floats::depends_on_nan_bits(ir, e, operands)
        {
            return Interval::point(ir, if op == Op::Promise { points[0] } else { ir.make(op, ty, &points) });
        }
        let interval = match op {
            Op::Select => Some(self.selected(e, operands[1], operands[1].hull(ir, operands[2]))),
            _ if ty.is_float() || ir.ty(ir.arg(e, 0)).is_float() => floats::combine(ir, e, operands),
            Op::Min | Op::Max if exact.is_none() => integers::clamped(ir, e, &self.known),
            _ => exact
                .and_then(|ends| integers::unless_wrapped(ir, ty, ends))
                .or_else(|| integers::limited(ir, e, operands)),
        };
        interval.filter(|interval| interval.ends.is_some()).unwrap_or_else(anything)
    }
}
