//! Constant limits on integer and bool expressions, worked out once for each node as it is made.

use crate::{ExprId, Ir, Op, Type};

/// The integers from `lo` to `hi`, both included. A bool counts as 0 or 1, and a float as its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    /// The least value.
    pub lo: i128,
    /// The greatest value.
    pub hi: i128,
}

impl Range {
    /// From `lo` to `hi`.
    pub fn new(lo: impl Into<i128>, hi: impl Into<i128>) -> Range {
        Range { lo: lo.into(), hi: hi.into() }
    }

    /// Every value of a type.
    pub fn of(ty: Type) -> Range {
        let count = 1i128 << ty.bits;
        if ty.is_signed() { Range::new(-count / 2, count / 2 - 1) } else { Range::new(0, count - 1) }
    }

    /// Whether every value is also in `other`.
    pub fn within(self, other: Range) -> bool {
        other.lo <= self.lo && self.hi <= other.hi
    }

    /// Whether `ty` can hold every value.
    pub fn fits(self, ty: Type) -> bool {
        self.within(Range::of(ty))
    }

    /// Whether `value` is in the range.
    pub fn contains(self, value: i128) -> bool {
        self.lo <= value && value <= self.hi
    }

    /// The least range that holds both.
    pub fn hull(self, other: Range) -> Range {
        Range::new(self.lo.min(other.lo), self.hi.max(other.hi))
    }

    /// Each end moved into `limits`.
    pub fn clamp(self, limits: Range) -> Range {
        Range::new(self.lo.clamp(limits.lo, limits.hi), self.hi.clamp(limits.lo, limits.hi))
    }

    /// The greatest magnitude.
    pub fn magnitude(self) -> i128 {
        self.lo.abs().max(self.hi.abs())
    }

    fn corners(self, other: Range, f: impl Fn(i128, i128) -> i128) -> Range {
        let [a, b, c, d] = [f(self.lo, other.lo), f(self.lo, other.hi), f(self.hi, other.lo), f(self.hi, other.hi)];
        Range::new(a.min(b).min(c).min(d), a.max(b).max(c).max(d))
    }

    /// The results of an integer operation before they wrap, if it has a rule.
    pub fn unwrapped(op: Op, a: Range, b: Range) -> Option<Range> {
        let ones = |range: Range| (range.hi as u128 + 1).next_power_of_two() as i128 - 1;
        Some(match op {
            Op::Add | Op::SaturatingAdd => Range::new(a.lo + b.lo, a.hi + b.hi),
            Op::Sub | Op::SaturatingSub => Range::new(a.lo - b.hi, a.hi - b.lo),
            Op::Mul => a.corners(b, i128::saturating_mul),
            Op::Div if !b.contains(0) => a.corners(b, i128::div_euclid),
            Op::Div if b.lo == 0 => Range::new(a.lo.min(0), a.hi.max(0)),
            Op::Div => Range::new(-a.magnitude(), a.magnitude()),
            Op::Mod if a.lo >= 0 => Range::new(0, a.hi.min(b.magnitude() - 1).max(0)),
            Op::Mod => Range::new(0, (b.magnitude() - 1).max(0)),
            Op::Min => Range::new(a.lo.min(b.lo), a.hi.min(b.hi)),
            Op::Max => Range::new(a.lo.max(b.lo), a.hi.max(b.hi)),
            Op::And if a.lo >= 0 && b.lo >= 0 => Range::new(0, a.hi.min(b.hi)),
            Op::And if a.lo >= 0 || b.lo >= 0 => Range::new(0, if a.lo >= 0 { a.hi } else { b.hi }),
            Op::Or | Op::Xor if a.lo >= 0 && b.lo >= 0 => Range::new(0, ones(a.hull(b))),
            Op::Shl if b.hi < 63 => a.corners(b, |value, amount| value << amount),
            Op::Shr => a.corners(b, |value, amount| value >> amount.min(127)),
            _ => return None,
        })
    }
}

/// The range of a node, from the ranges of its operands.
pub(crate) fn of_node(ir: &Ir, op: Op, ty: Type, args: &[ExprId]) -> Range {
    let whole = Range::of(ty);
    if ty.is_float() {
        return whole;
    }
    let arg = |position: usize| ir.range(args[position]);
    let decided = |always: bool, never: bool| Range::new(always, !never);
    let range = match op {
        Op::Const(word) => Range::new(ty.integer(word), ty.integer(word)),
        Op::Var(var) => ir.var_info(var).range,
        Op::Load(array) | Op::LoadVector(array) | Op::Gather(array) => ir.array_info(array).range,
        Op::Iota => Range::new(0, ty.lanes - 1),
        Op::Undef | Op::FirstLanes | Op::PairProducts | Op::Address(_) | Op::Reduce(_) => whole,
        _ if ir.ty(args[0]).is_float() => whole,
        Op::Reinterpret if ir.ty(args[0]).lanes != ty.lanes => whole,
        Op::Cast if ty.is_bool() => decided(!arg(0).contains(0), arg(0) == Range::new(0, 0)),
        Op::Cast | Op::Reinterpret | Op::Likely | Op::Broadcast | Op::Promise => arg(0),
        Op::Narrow => arg(0).clamp(whole),
        Op::Require(_) | Op::Print(_) => arg(1),
        Op::Select => arg(1).hull(arg(2)),
        Op::Shuffle(_) | Op::Permute => arg(0).hull(arg(1)),
        Op::Eq => decided(false, arg(0).hi < arg(1).lo || arg(1).hi < arg(0).lo),
        Op::Lt => decided(arg(0).hi < arg(1).lo, arg(0).lo >= arg(1).hi),
        Op::Le => decided(arg(0).hi <= arg(1).lo, arg(0).lo > arg(1).hi),
        Op::Not => Range::new(whole.lo + whole.hi - arg(0).hi, whole.lo + whole.hi - arg(0).lo),
        Op::Abs if arg(0).contains(0) => Range::new(0, arg(0).magnitude()),
        Op::Abs => Range::new(arg(0).lo.abs().min(arg(0).hi.abs()), arg(0).magnitude()),
        Op::Popcount | Op::LeadingZeros | Op::TrailingZeros => Range::new(0, ty.bits),
        _ => match Range::unwrapped(op, arg(0), arg(1)) {
            Some(range) if ty.is_index() || matches!(op, Op::SaturatingAdd | Op::SaturatingSub) => range.clamp(whole),
            Some(range) => range,
            None => whole,
        },
    };
    if range.within(whole) { range } else { whole }
}
