//! Intervals of integer operations.

use super::{Interval, LARGEST};
use crate::{ExprId, ExprMap, Ir, Op, Range, Term, Type};

type Ends = (ExprId, ExprId);

/// Constant limits on the results of `e` before they wrap.
fn unwrapped_range(ir: &Ir, e: ExprId, operands: &[Interval]) -> Option<Range> {
    let range = |position: usize| {
        let declared = ir.range(ir.arg(e, position));
        operands[position].ends.map_or(declared, |(lo, hi)| ir.range(lo).hull(ir.range(hi)).clamp(declared))
    };
    match operands.len() {
        1 if matches!(ir.op(e), Op::Cast | Op::Reinterpret) => Some(range(0)),
        2 => Range::unwrapped(ir.op(e), range(0), range(1)),
        _ => None,
    }
}

pub(super) fn cannot_wrap(ir: &Ir, e: ExprId, operands: &[Interval]) -> bool {
    ir.op(e) == Op::Narrow || unwrapped_range(ir, e, operands).is_some_and(|range| range.fits(ir.ty(e)))
}

/// The least and greatest result of `e` before it wraps, for the operations that take their extremes at the ends.
pub(super) fn unwrapped(ir: &Ir, e: ExprId, operands: &[Interval]) -> Option<Ends> {
    let (op, ty) = (ir.op(e), ir.ty(e));
    if !ty.is_integer() || ir.ty(ir.arg(e, 0)).is_float() {
        return None;
    }
    let terms = |position: usize| operands[position].ends.map(|(lo, hi)| (ir.term(lo), ir.term(hi)));
    let (lo, hi) = terms(0)?;
    let (lo, hi) = match op {
        Op::Cast | Op::Narrow | Op::Reinterpret => (lo, hi),
        Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Min | Op::Max | Op::Shl | Op::Shr => {
            // The product of two 32-bit values fits an index; wider operands must be known to be small.
            let fits_index = |range: Range| range.magnitude() <= if ty.bits == 64 { LARGEST } else { 1 << 62 };
            if !ty.is_index() && !unwrapped_range(ir, e, operands).is_some_and(fits_index) {
                return None;
            }
            binary(op, (lo, hi), terms(1)?)?
        }
        _ => return None,
    };
    Some((lo.id, hi.id))
}

fn binary<'a>(op: Op, a: (Term<'a>, Term<'a>), b: (Term<'a>, Term<'a>)) -> Option<(Term<'a>, Term<'a>)> {
    let ir = a.0.ir;
    let corners = |op: Op, a: (Term<'a>, Term<'a>), b: (Term<'a>, Term<'a>)| {
        let at = |a: Term<'a>, b: Term<'a>| ir.term(ir.binary(op, a.id, b.id));
        if b.0.id == b.1.id && ir.range(b.0.id).lo >= 0 {
            return (at(a.0, b.0), at(a.1, b.0));
        }
        if b.0.id == b.1.id && ir.range(b.0.id).hi <= 0 {
            return (at(a.1, b.0), at(a.0, b.0));
        }
        let all = [at(a.0, b.0), at(a.0, b.1), at(a.1, b.0), at(a.1, b.1)];
        (all[0].min(all[1]).min(all[2].min(all[3])), all[0].max(all[1]).max(all[2].max(all[3])))
    };
    Some(match op {
        Op::Add => (a.0 + b.0, a.1 + b.1),
        Op::Sub => (a.0 - b.1, a.1 - b.0),
        Op::Min => (a.0.min(b.0), a.1.min(b.1)),
        Op::Max => (a.0.max(b.0), a.1.max(b.1)),
        Op::Mul if a.0.id == a.1.id => corners(op, b, a),
        Op::Mul => corners(op, a, b),
        Op::Div if b.0.id == b.1.id => corners(op, a, b),
        Op::Div => {
            let ((lo, hi), largest) = (corners(op, a, b), a.1.max(-a.0));
            let one_sign = b.0.gt(0) | b.1.lt(0);
            let (least, greatest) = (b.0.ge(0).select(a.0.min(0), -largest), b.0.ge(0).select(a.1.max(0), largest));
            (one_sign.select(lo, least), one_sign.select(hi, greatest))
        }
        _ => {
            let power = |amount: Term<'a>| {
                let wide = ir.number(Type::I64, 1);
                (ir.term(wide) << amount.min(62).cast(Type::U64)).cast(Type::INDEX)
            };
            corners(if op == Op::Shl { Op::Mul } else { Op::Div }, a, (power(b.0), power(b.1)))
        }
    })
}

/// `ends` if they are in the range of `ty`, and otherwise that whole range.
pub(super) fn unless_wrapped(ir: &Ir, ty: Type, (lo, hi): Ends) -> Option<Interval> {
    let (least, greatest) = Interval::within(ir, ty, Range::of(ty)).ends?;
    let fits = ir.and(ir.le(least, lo), ir.le(hi, greatest));
    Some(Interval::between(ir, ty, ir.select(fits, lo, least), ir.select(fits, hi, greatest)))
}

/// The part of a leaf's `interval` that is within its declared range.
pub(super) fn within_declared_range(ir: &Ir, leaf: ExprId, interval: Interval) -> Interval {
    let (ty, range) = (ir.ty(leaf), ir.range(leaf));
    if ty.is_index() || range == Range::of(ty) || interval.point.is_some() {
        return interval;
    }
    match (interval.ends, Interval::within(ir, ty, range).ends) {
        (Some((lo, hi)), Some((least, greatest))) => Interval::between(ir, ty, ir.max(lo, least), ir.min(hi, greatest)),
        _ => interval,
    }
}

/// The interval of a `min` or `max` that finishes clamping a 64-bit value, which itself has no ends.
pub(super) fn clamped(ir: &Ir, e: ExprId, known: &ExprMap<Interval>) -> Option<Interval> {
    let (op, ty) = (ir.op(e), ir.ty(e));
    let (least, greatest) = Interval::within(ir, ty, ir.range(e)).ends?;
    // A `max` sets a lower limit and a `min` an upper one, whatever their other operand is.
    let limit = |setter: Op| {
        let own = |e: ExprId| known[&e].ends.map(|(lo, hi)| if setter == Op::Max { lo } else { hi });
        let of = |operand| own(operand).or_else(|| ir.operands::<2>(operand, setter)?.into_iter().find_map(own));
        match (of(ir.arg(e, 0)), of(ir.arg(e, 1))) {
            (Some(a), Some(b)) => Some(ir.binary(op, a, b)),
            (a, b) => a.or(b).filter(|_| op == setter),
        }
    };
    Some(Interval::between(ir, ty, limit(Op::Max).unwrap_or(least), limit(Op::Min).unwrap_or(greatest)))
}

/// The intervals of the operations that limit their result, and so never wrap.
pub(super) fn limited(ir: &Ir, e: ExprId, operands: &[Interval]) -> Option<Interval> {
    let ty = ir.ty(e);
    let terms = |position: usize| operands[position].ends.map(|(lo, hi)| (ir.term(lo), ir.term(hi)));
    let zero = ir.term(ir.index(0));
    let (lo, hi) = match ir.op(e) {
        Op::Mod => {
            let (lo, hi) = terms(1)?;
            let greatest = (hi.max(-lo) - 1).max(0);
            // A numerator that is never negative is a limit too.
            let numerator = ir.range(ir.arg(e, 0));
            (
                zero,
                if numerator.lo >= 0 && numerator.hi <= LARGEST { greatest.min(numerator.hi as i64) } else { greatest },
            )
        }
        Op::And if ty.is_integer() => {
            let (least, greatest) = Interval::within(ir, ty, ir.range(e)).ends?;
            let cap = |position| terms(position).map_or(ir.term(greatest), |(lo, hi)| lo.ge(0).select(hi, greatest));
            let natural = |position| terms(position).map_or(ir.term(ir.bool(false)), |(lo, _)| lo.ge(0));
            ((natural(0) | natural(1)).select(zero, least), cap(0).min(cap(1)))
        }
        Op::Abs => {
            let (lo, hi) = terms(0)?;
            (lo.max(-hi).max(0), hi.max(-lo))
        }
        op @ (Op::SaturatingAdd | Op::SaturatingSub) => {
            let (least, greatest) = Interval::within(ir, ty, Range::of(ty)).ends?;
            let (lo, hi) = binary(if op == Op::SaturatingAdd { Op::Add } else { Op::Sub }, terms(0)?, terms(1)?)?;
            (lo.min(greatest).max(least), hi.min(greatest).max(least))
        }
        Op::Promise => match terms(0) {
            Some((lo, hi)) => (lo.max(terms(1)?.0), hi.min(terms(2)?.1)),
            None => (terms(1)?.0, terms(2)?.1),
        },
        _ => return None,
    };
    Some(Interval::between(ir, ty, lo.id, hi.id))
}
