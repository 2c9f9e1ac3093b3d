//! Intervals of floating-point operations. Rounding never reverses an order, so an end is rounded as the value is.

use super::{Interval, LARGEST};
use crate::math::MathFn;
use crate::{ExprId, Ir, Op, Term, Type};

/// A float interval, ready for operators.
#[derive(Clone, Copy)]
struct Span<'a> {
    lo: Term<'a>,
    hi: Term<'a>,
    nan: Term<'a>,
}

impl<'a> Span<'a> {
    fn of(ir: &'a Ir, interval: Interval) -> Option<Self> {
        interval.ends.map(|(lo, hi)| Span { lo: ir.term(lo), hi: ir.term(hi), nan: ir.term(interval.nan) })
    }

    fn interval(self) -> Interval {
        Interval { ends: Some((self.lo.id, self.hi.id)), nan: self.nan.id, point: None }
    }

    fn map(self, f: impl Fn(Term<'a>) -> Term<'a>) -> Self {
        Span { lo: f(self.lo), hi: f(self.hi), nan: self.nan }
    }

    fn has_zero(self) -> Term<'a> {
        self.lo.le(0) & self.hi.ge(0)
    }

    fn has_infinity(self) -> Term<'a> {
        self.lo.eq(f64::NEG_INFINITY) | self.hi.eq(f64::INFINITY)
    }

    fn is_unlimited(self) -> bool {
        let ir = self.lo.ir;
        ir.as_float(self.lo.id) == Some(f64::NEG_INFINITY) && ir.as_float(self.hi.id) == Some(f64::INFINITY)
    }

    /// Gives up if an operation may be invalid, such as infinity less infinity: the ends could then be NaN.
    fn unless(self, invalid: Term<'a>) -> Self {
        let (lo, hi) = (self.lo.like(f64::NEG_INFINITY), self.hi.like(f64::INFINITY));
        Span { lo: invalid.select(lo, self.lo), hi: invalid.select(hi, self.hi), nan: self.nan | invalid }
    }

    /// The hull of `f` at the corners, for an `f` that is monotonic in each operand.
    fn corners(self, other: Self, f: impl Fn(Term<'a>, Term<'a>) -> (Term<'a>, Term<'a>)) -> Self {
        let all = [f(self.lo, other.lo), f(self.lo, other.hi), f(self.hi, other.lo), f(self.hi, other.hi)];
        Span {
            lo: all[0].0.min(all[1].0).min(all[2].0.min(all[3].0)),
            hi: all[0].1.max(all[1].1).max(all[2].1.max(all[3].1)),
            nan: self.nan | other.nan,
        }
    }

    fn negated(self) -> Self {
        Span { lo: -self.hi, hi: -self.lo, nan: self.nan }
    }

    fn sum(self, other: Self) -> Self {
        let invalid = (self.hi + other.lo).is_nan() | (self.lo + other.hi).is_nan();
        Span { lo: self.lo + other.lo, hi: self.hi + other.hi, nan: self.nan | other.nan }.unless(invalid)
    }

    fn product_is_invalid(self, other: Self) -> Term<'a> {
        (self.has_zero() & other.has_infinity()) | (self.has_infinity() & other.has_zero())
    }

    fn product(self, other: Self) -> Self {
        self.corners(other, |a, b| (a * b, a * b)).unless(self.product_is_invalid(other))
    }
}

pub(super) fn everything(ir: &Ir, ty: Type) -> Interval {
    let ends = (ir.float(ty, f64::NEG_INFINITY), ir.float(ty, f64::INFINITY));
    Interval { ends: Some(ends), nan: ir.bool(true), point: None }
}

pub(super) fn point(value: Term<'_>) -> Interval {
    let span = Span { lo: value, hi: value, nan: value.is_nan() };
    Interval { point: Some(value.id), ..span.unless(span.nan).interval() }
}

/// Whether `e` can be a signalling NaN, which `min` and `max` may pass on as a quiet one. Arithmetic counts,
/// because the simplifier can drop it, as in `x * 1`.
fn may_signal(ir: &Ir, e: ExprId) -> bool {
    !matches!(ir.op(e), Op::Min | Op::Max)
}

/// Whether `e` can tell one NaN from another, so that computing it twice need not give one value.
pub(super) fn depends_on_nan_bits(ir: &Ir, e: ExprId, operands: &[Interval]) -> bool {
    let may_be_nan = |position: usize| ir.as_bool(operands[position].nan) != Some(false);
    match ir.op(e) {
        Op::Reinterpret => may_be_nan(0),
        Op::Min | Op::Max => (0..2).any(|position| may_be_nan(position) && may_signal(ir, ir.arg(e, position))),
        _ => false,
    }
}

/// The interval of an operation that takes or gives a float.
pub(super) fn combine(ir: &Ir, e: ExprId, operands: &[Interval]) -> Option<Interval> {
    let (op, ty) = (ir.op(e), ir.ty(e));
    let span = |position: usize| Span::of(ir, operands[position]);
    let a = span(0)?;
    let result = match op {
        Op::Cast if ty.is_float() => a.map(|end| end.cast(ty)),
        Op::Cast if ty.is_integer() => {
            let whole = a.map(|end| end.cast(ty));
            if ir.range(whole.lo.id).hull(ir.range(whole.hi.id)).magnitude() > LARGEST {
                return None;
            }
            let Span { lo, hi, nan } = whole.map(|end| end.cast(Type::INDEX));
            return Some(Interval::between(ir, ty, nan.select(lo.min(0), lo).id, nan.select(hi.max(0), hi).id));
        }
        Op::Floor | Op::Ceil | Op::Round | Op::Trunc => a.map(|end| end.unary(op)),
        Op::Neg => a.negated(),
        Op::Abs => Span { lo: a.lo.max(-a.hi).max(0), hi: a.hi.max(-a.lo).unary(Op::Abs), nan: a.nan },
        Op::Sqrt => Span { nan: a.nan | a.lo.lt(0), ..a.map(|end| end.max(-0.0).unary(op)) },
        Op::Min | Op::Max => {
            let flip = |span| if op == Op::Max { Span::negated(span) } else { span };
            let (a, b) = (flip(a), flip(span(1)?));
            let hi = a.nan.select(b.hi, a.hi.min(b.hi)).max(b.nan.select(a.hi, a.hi.min(b.hi)));
            let signals =
                |position, span: Span<'_>| span.nan.ir.and(span.nan.id, ir.bool(may_signal(ir, ir.arg(e, position))));
            flip(Span { lo: a.lo.min(b.lo), hi, nan: (a.nan & b.nan) | signals(0, a) | signals(1, b) })
        }
        Op::Math(function) => return math(function, a).map(Span::interval),
        Op::Add | Op::Sub | Op::Mul | Op::Div | Op::MulAdd => {
            let b = span(1)?;
            if (0..operands.len()).any(|position| span(position).is_none_or(Span::is_unlimited)) {
                return None;
            }
            match op {
                Op::Add => a.sum(b),
                Op::Sub => a.sum(b.negated()),
                Op::Mul => a.product(b),
                Op::Div => {
                    a.corners(b, |a, b| (a / b, a / b)).unless(b.has_zero() | (a.has_infinity() & b.has_infinity()))
                }
                _ => {
                    let c = span(2)?;
                    let invalid = a.product_is_invalid(b) | (c.has_infinity() & a.product(b).has_infinity());
                    let fused = a.corners(b, |a, b| (a.mul_add(b, c.lo), a.mul_add(b, c.hi)));
                    Span { nan: fused.nan | c.nan, ..fused }.unless(invalid)
                }
            }
        }
        _ => return None,
    };
    Some(result.interval())
}

fn math(function: MathFn, a: Span<'_>) -> Option<Span<'_>> {
    let fixed = |lo: f64, hi: f64, nan| Span { lo: a.lo.like(lo), hi: a.lo.like(hi), nan };
    // An approximation is not exactly monotonic, so its ends move outward by more than its error.
    let rising = |a: Span<'_>| {
        let widen = |end: Term<'_>, direction: f64| {
            let value = end.unary(Op::Math(function));
            let largest = if end.ty().bits == 32 { f32::MAX.into() } else { f64::MAX };
            let slack = value.unary(Op::Abs).min(largest).mul_add(1e-5, 1e-37);
            (value + slack * direction).id
        };
        (widen(a.lo, -1.0), widen(a.hi, 1.0))
    };
    let ir = a.lo.ir;
    let between = |(lo, hi), nan| Span { lo: ir.term(lo), hi: ir.term(hi), nan };
    Some(match function {
        MathFn::Sin | MathFn::Cos => fixed(-1.0, 1.0, a.nan | a.has_infinity()),
        MathFn::Tanh | MathFn::Erf => fixed(-1.0, 1.0, a.nan),
        MathFn::Atan => fixed(-1.571, 1.571, a.nan),
        MathFn::Asin => fixed(-1.571, 1.571, a.nan | a.lo.lt(-1) | a.hi.gt(1)),
        MathFn::Acos => fixed(0.0, 3.1417, a.nan | a.lo.lt(-1) | a.hi.gt(1)),
        MathFn::Exp => between(rising(a), a.nan).map(|end| end.max(0)),
        MathFn::Log => between(rising(a.map(|end| end.max(0))), a.nan | a.lo.lt(0)),
        _ => return None,
    })
}
