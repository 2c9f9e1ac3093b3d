//! Choosing between values, and blending them.

use crate::front::typing::{self, convert};
use crate::front::{Expr, Exprs};
use sylvite_ir::{Op, Range, Type};
use sylvite_runtime::{Error, Result};

/// `then` where `condition` holds, and `otherwise` elsewhere. Inputs must cover what both read.
#[track_caller]
pub fn select(condition: impl Into<Expr>, then: impl Into<Expr>, otherwise: impl Into<Expr>) -> Expr {
    Expr::checked([condition.into(), then.into(), otherwise.into()], |[condition, then, otherwise]| {
        let [then, otherwise] = typing::same_type("the arms of `select`", [then, otherwise])?;
        Ok(Expr::op(Op::Select, then.ty(), [typing::condition("`select`", condition)?, then, otherwise]))
    })
}

/// The value of the first case whose condition holds, or `otherwise`. Literals take the type of the other values.
#[track_caller]
pub fn select_first(cases: Vec<(Expr, Expr)>, otherwise: Expr) -> Expr {
    let (conditions, mut values): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    values.push(otherwise);
    let adapted = typing::adapt_all(&mut values);
    let mut result = Expr::or_mistake(adapted.map(|()| values[conditions.len()].clone()));
    for (condition, value) in conditions.into_iter().zip(values).rev() {
        result = select(condition, value, result);
    }
    result
}

/// The value at position `index`, or the last one if there is no such position.
#[track_caller]
pub fn mux(index: impl Into<Expr>, values: impl Exprs) -> Expr {
    let (index, mut values) = (Expr::or_mistake(typing::integer("`mux`", index.into())), values.into_list());
    let Some(last) = values.pop().filter(|_| index.check().is_ok()) else {
        return Expr::checked([index], |_| Err(Error::new("`mux` needs at least one value")));
    };
    let positions = 0..=Range::of(index.ty()).hi;
    select_first(
        positions.zip(values).map(|(position, value)| (index.eq(Expr::integer(position)), value)).collect(),
        last,
    )
}

/// Marks the usual outcome of the `min`, `max`, `clamp` or `select` around it, so that loops get a fast copy in
/// which it is taken for granted.
#[track_caller]
pub fn likely(a: impl Into<Expr>) -> Expr {
    Expr::or_mistake(typing::settle(a.into()).map(|a| Expr::op(Op::Likely, a.ty(), [a])))
}

/// `a`, which the compiler may take to be between `lo` and `hi`.
///
/// # Safety
/// It must be, at every point that is computed. Otherwise memory outside the buffers may be read or written.
#[track_caller]
pub unsafe fn unsafe_promise_clamped(a: impl Into<Expr>, lo: impl Into<Expr>, hi: impl Into<Expr>) -> Expr {
    Expr::checked([a.into(), lo.into(), hi.into()], |[a, lo, hi]| {
        let a = typing::settle(a)?;
        let limit = |e| typing::widen_to("a limit of `unsafe_promise_clamped`", e, a.ty());
        Ok(Expr::op(Op::Promise, a.ty(), [a.clone(), limit(lo)?, limit(hi)?]))
    })
}

/// Blends from `zero` to `one` as `weight` goes from 0 to 1; an unsigned weight goes from 0 to its type's maximum.
/// Between integers, the weight is first scaled down to their width, and the result is rounded to the nearest.
#[track_caller]
pub fn lerp(zero: impl Into<Expr>, one: impl Into<Expr>, weight: impl Into<Expr>) -> Expr {
    Expr::checked([zero.into(), one.into(), weight.into()], |[zero, one, weight]| {
        let [zero, one] = typing::same_type("the ends of `lerp`", [zero, one])?;
        let (ty, weight_type) = (zero.ty(), weight.ty());
        if !weight_type.is_float() && weight_type.is_signed() {
            return Err(Error::new(format!(
                "the weight of `lerp` has type {weight_type}, but must be a float or unsigned"
            )));
        }
        if !ty.is_float() {
            return integer_lerp(zero, one, weight);
        }
        // A true division makes a full weight exactly 1, and an f16 cannot hold every full weight.
        let working = if ty.is_half() { Type::F32 } else { ty };
        let full = Expr::integer(Range::of(weight_type).hi);
        let weight = convert(if weight_type.is_float() { weight } else { convert(weight, working) / full }, ty);
        Ok(zero * (1 - &weight) + one * weight)
    })
}

fn integer_lerp(zero: Expr, one: Expr, weight: Expr) -> Result<Expr> {
    let ty = zero.ty();
    if ty.bits == 64 {
        return Err(Error::new("`lerp` does not take 64-bit integers").help("cast them to f64"));
    }
    let fraction = ty.unsigned().with_bits(ty.bits.max(8));
    let weight = match weight.ty() {
        given if given.is_float() && ty.is_bool() => return Ok(select(weight.gt(0.5), one, zero)),
        given if given.is_float() => {
            let working = if ty.bits == 32 || given == Type::F64 { Type::F64 } else { Type::F32 };
            convert(convert(weight, working) * Range::of(fraction).hi as f64, fraction)
        }
        given if given.bits > fraction.bits => {
            convert(weight / Expr::integer(Range::of(given).hi / Range::of(fraction).hi), fraction)
        }
        _ => weight,
    };
    let full = Expr::integer(Range::of(weight.ty()).hi);
    let half = Expr::integer(Range::of(weight.ty()).hi / 2);
    let wide = fraction.with_bits(2 * fraction.bits);
    // Flipping the sign bit maps signed values onto unsigned ones in the same order.
    let bias = Expr::integer(-Range::of(ty).lo);
    let unsigned = |e| convert(if ty.is_signed() { convert(e, fraction) ^ &bias } else { e }, wide);
    let weight = convert(weight, wide);
    let blend = (unsigned(zero) * (&full - &weight) + unsigned(one) * weight + half) / full;
    Ok(convert(if ty.is_signed() { blend ^ &bias } else { blend }, ty))
}
