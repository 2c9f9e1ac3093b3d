//! Rewrites operations whose meaning no instruction has in terms of ones that do.
//!
//! What is left: integer division only of unsigned values, or of an index by a power of two; floating-point `min`
//! and `max` only where one instruction does them; no math functions; no accumulating stores; and no arithmetic on 16-bit floats.
//! Expressions of the arguments alone are left as they are, because they are evaluated before the code runs.

use crate::{Program, halves};
use sylvite_ir::{
    ExprMap, Interval, Intervals, Ir, Op, Range, Rewrite, Scope, Stmt, StoreMode, Target, Term, Type, VarId, map_exprs,
    math, visit_mut,
};
use sylvite_runtime::Result;

/// The part that works on scalars, so that what it makes is vectorized like the rest.
pub(crate) fn expand_floats(program: &mut Program) -> Result<()> {
    let (ir, target, mut done) = (&program.ir, program.variant.target, ExprMap::default());
    let mut intervals = Intervals::new(ir, Anything(ir));
    map_exprs(&mut program.body, |root| {
        ir.map(
            root,
            &mut done,
            |e| !ir.is_uniform(e),
            |e, args| match ir.op(e) {
                Op::Math(function) => Some(math::expand(ir, function, args)),
                Op::Cast if ir.ty(e).is_integer() && ir.ty(args[0]).is_float() && !ir.ty(args[0]).is_half() => {
                    (target.is_x86() || ir.ty(e).bits < 32)
                        .then(|| saturate(ir.term(args[0]), intervals.of(ir.arg(e, 0)), ir.ty(e)).id)
                }
                _ => None,
            },
        )
    });
    Ok(())
}

/// A scope in which intervals have constant ends.
struct Anything<'a>(&'a Ir);

impl Scope for Anything<'_> {
    fn var(&mut self, var: VarId) -> Option<Interval> {
        let info = self.0.var_info(var);
        Some(Interval::within(self.0, info.ty, info.range))
    }
}

/// A saturating conversion, with only the checks that the interval of `value` leaves necessary.
fn saturate(value: Term<'_>, interval: Interval, to: Type) -> Term<'_> {
    let (ir, range) = (value.ir, Range::of(to));
    let (lo, above) = (range.lo as f64, (range.hi + 1) as f64);
    let ends = interval.ends.map_or((None, None), |(lo, hi)| (ir.as_float(lo), ir.as_float(hi)));
    let (low, high, nan) = (
        ends.0.is_none_or(|end| end < lo),
        ends.1.is_none_or(|end| end >= above),
        ir.as_bool(interval.nan) != Some(false),
    );
    let truncate = |value: Term<'_>, ty| ir.term(ir.make(Op::Truncate, ty, &[value.id]));
    let unless = |needed: bool, ok: Term<'_>, kept: Term<'_>, otherwise: i128| {
        ir.term(if needed { ir.select(ok.id, kept.id, ir.number(ir.ty(kept.id), otherwise)) } else { kept.id })
    };
    // Where the float type holds both limits exactly, clamping first is two plain instructions.
    if to.bits <= value.ty().bits / 2 {
        let value = unless(nan && range.lo < 0, value.eq(value), value, 0);
        let value = unless(low || (nan && range.lo == 0), value.gt(lo), value, range.lo);
        let value = unless(high, value.lt(range.hi as f64), value, range.hi);
        return truncate(value, if to == Type::U32 { to } else { Type::I32 }).cast(to);
    }
    let whole = unless(high, !value.ge(above), truncate(value, to), range.hi);
    let whole = unless(low || (nan && range.lo == 0), value.ge(lo), whole, range.lo);
    unless(nan && range.lo < 0, value.eq(value), whole, 0)
}

pub(crate) fn legalize(program: &mut Program) -> Result<()> {
    let (ir, target, mut done) = (&program.ir, program.variant.target, ExprMap::default());
    visit_mut(&mut program.body, &mut |stmt| {
        if let Stmt::Store(store) = stmt
            && let StoreMode::Accumulate(combine) = store.mode
        {
            (store.value, store.mode) =
                (ir.binary(combine.op(), ir.load(store.array, &store.at), store.value), StoreMode::Plain);
        }
    });
    let needs_code =
        |e| !ir.is_uniform(e) || ir.ty(e).is_vector() || ir.args(e).iter().any(|&arg| ir.ty(arg).is_vector());
    map_exprs(&mut program.body, |root| {
        ir.rewrite(root, &mut done, needs_code, |e, args| {
            let (op, ty) = (ir.op(e), ir.ty(e));
            let operand = |position: usize| ir.term(args[position]);
            if let Some(widened) = halves::widen(ir, target, op, ty, args) {
                return Rewrite::Again(widened);
            }
            Rewrite::Done(match op {
                Op::Div | Op::Mod if ty.is_integer() => divide(op, operand(0), operand(1)).id,
                Op::Min | Op::Max if ty.is_float() => float_extreme(target, op, operand(0), operand(1)).id,
                // The simplifier could undo what was done to the operands.
                _ => ir.raw(op, ty, args),
            })
        })
    });
    Ok(())
}

/// Euclidean division from unsigned division.
fn divide<'a>(op: Op, a: Term<'a>, b: Term<'a>) -> Term<'a> {
    let (ir, ty) = (a.ir, a.ty());
    if let Some(by) = ir.as_int(b.id).filter(|&by| by > 0 && by & (by - 1) == 0) {
        return match op {
            _ if ty.is_index() => ir.term(ir.raw(op, ty, &[a.id, b.id])),
            Op::Div => a >> i64::from(by.trailing_zeros()),
            _ => a & (by - 1),
        };
    }
    let signed = if ty.is_index() { Type::I64 } else { ty };
    let (a, b) = (a.cast(signed), b.cast(signed));
    let sign = if ir.range(a.id).lo < 0 { a >> i64::from(ty.bits - 1) } else { a.like(0) };
    let magnitude = if ir.range(b.id).lo < 0 { b.lt(0).select(-b, b) } else { b };
    let quotient = unsigned_quotient((a ^ sign).cast(ty.unsigned()), magnitude.cast(ty.unsigned())).cast(signed) ^ sign;
    let result = if op == Op::Div { b.lt(0).select(-quotient, quotient) } else { a - quotient * magnitude };
    b.eq(0).select(result.like(0), result).cast(ty)
}

/// No target divides vectors of integers, but a float with twice the bits gives the same quotient.
fn unsigned_quotient<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    let (ir, ty) = (a.ir, a.ty());
    if !ty.is_vector() || ty.bits == 64 || ir.as_word(b.id).is_some() {
        return a / b;
    }
    let (float, whole) = if ty.bits < 32 { (Type::F32, Type::I32) } else { (Type::F64, Type::U32) };
    ir.term(ir.make(Op::Truncate, whole.with_lanes(ty.lanes), &[(a.cast(float) / b.cast(float)).id])).cast(ty)
}

fn float_extreme<'a>(target: Target, op: Op, a: Term<'a>, b: Term<'a>) -> Term<'a> {
    let (ir, ty) = (a.ir, a.ty());
    let wins = |a: Term<'a>, b: Term<'a>| if op == Op::Min { a.lt(b) } else { b.lt(a) };
    let native = || ir.term(ir.raw(op, ty, &[a.id, b.id]));
    match ir.as_float(b.id) {
        _ if !target.is_x86() => native(),
        // A tie between zeros must go to -0 in `min` and to +0 in `max`.
        Some(limit) if !limit.is_nan() && (limit != 0.0 || limit.is_sign_negative() == (op == Op::Min)) => {
            wins(a, b).select(a, b)
        }
        _ if target.has_avx512() && ty.lanes.is_power_of_two() && ty.bytes() * usize::from(ty.lanes) >= 16 => native(),
        _ => {
            let [own, best] = [a, wins(a, b).select(a, b)].map(|e| e.reinterpret(ty.unsigned()));
            let signed = if op == Op::Min { best | a.eq(b).select(own, 0) } else { best & a.eq(b).select(own, -1) };
            b.is_nan().select(a, signed.reinterpret(ty))
        }
    }
}
