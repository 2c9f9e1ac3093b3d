//! Integer operations that widen, saturate, halve or round.

use super::arithmetic::shifted;
use crate::front::Expr;
use crate::front::ops::{abs, max, min, select};
use crate::front::typing::{self, constant, convert};
use sylvite_ir::{Kind, Op, Range, Type};
use sylvite_runtime::{Element, ElementType, Error, Result};

fn widen(e: Expr) -> Result<Expr> {
    match e.ty() {
        ty if ty.bits == 64 || ty.is_bool() => Err(Error::new(format!("{ty} has no wider type"))),
        ty if ty.is_float() => Ok(convert(e, Type::new(Kind::Float, 2 * ty.bits))),
        ty => Ok(convert(e, ty.with_bits(2 * ty.bits))),
    }
}

fn integers(operands: [Expr; 2]) -> Result<[Expr; 2]> {
    let [a, b] = typing::promote(operands)?;
    Ok([typing::integer("a fixed-point operation", a)?, b])
}

fn signed(e: Expr) -> Expr {
    let ty = if e.ty().is_float() { e.ty() } else { e.ty().with_kind(Kind::Int) };
    convert(e, ty)
}

/// Both operands at twice the width. One may be signed and the other not.
fn widened(mut operands: [Expr; 2]) -> Result<[Expr; 2]> {
    typing::adapt_all(&mut operands)?;
    let [a, b] = operands.map(widen);
    typing::promote([a?, b?])
}

/// The narrow right operand of a `widen_right_` operation, at the width of the left.
fn widened_right(a: &Expr, b: Expr) -> Result<Expr> {
    let narrow = a.ty().with_bits((a.ty().bits / 2).max(8));
    Ok(convert(widen(typing::widen_to("the right operand", b, narrow)?)?, a.ty()))
}

/// `a >> amount`, plus the last bit shifted out. It cannot overflow.
fn shift_right_rounding(a: Expr, amount: Expr) -> Result<Expr> {
    let a = shifted(a, &amount)?;
    let plain = &a >> &amount;
    Ok(match amount.as_integer() {
        Some(known) if known <= 0 => plain,
        Some(known) => plain + ((a >> Expr::integer((known - 1).min(64))) & 1),
        None => plain + select(amount.gt(0), (&a >> (&amount - 1)) & 1, 0),
    })
}

fn shifted_product(factors: [Expr; 2], amount: Expr, rounding: bool) -> Result<Expr> {
    let [a, b] = integers(factors)?;
    let (element, product) = (a.element(), widening_mul(a, b));
    let shifted = if rounding { shift_right_rounding(product, amount)? } else { product >> amount };
    Ok(saturating_cast(element, shifted))
}

macro_rules! operations {
    ($($(#[$doc:meta])* fn $name:ident($($arg:ident),*) $body:block)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name($($arg: impl Into<Expr>),*) -> Expr {
            Expr::checked([$($arg.into()),*], |[$($arg),*]| $body)
        }
    )*};
}

operations! {
    /// `a + b` at twice the width.
    fn widening_add(a, b) { widened(typing::promote([a, b])?).map(|[a, b]| a + b) }
    /// `a - b` at twice the width, signed.
    fn widening_sub(a, b) { widened(typing::promote([a, b])?).map(|[a, b]| signed(a) - signed(b)) }
    /// `a * b` at twice the width.
    fn widening_mul(a, b) { widened([a, b]).map(|[a, b]| a * b) }
    /// `a << amount` at twice the width.
    fn widening_shift_left(a, amount) { Ok(widen(shifted(a, &amount)?)? << amount) }
    /// `a >> amount` at twice the width.
    fn widening_shift_right(a, amount) { Ok(widen(shifted(a, &amount)?)? >> amount) }
    /// `a + b`, where `b` has half the width of `a`.
    fn widen_right_add(a, b) { Ok(&a + widened_right(&a, b)?) }
    /// `a - b`, where `b` has half the width of `a`.
    fn widen_right_sub(a, b) { Ok(&a - widened_right(&a, b)?) }
    /// `a * b`, where `b` has half the width of `a`.
    fn widen_right_mul(a, b) { Ok(&a * widened_right(&a, b)?) }
    /// `a + b`, held to the type's range.
    fn saturating_add(a, b) { integers([a, b]).map(|both| Expr::op(Op::SaturatingAdd, both[0].ty(), both)) }
    /// `a - b`, held to the type's range.
    fn saturating_sub(a, b) { integers([a, b]).map(|both| Expr::op(Op::SaturatingSub, both[0].ty(), both)) }
    /// `(a + b) / 2` rounded down, without overflow.
    fn halving_add(a, b) { integers([a, b]).map(|[a, b]| (&a & &b) + ((a ^ b) >> 1)) }
    /// `(a + b) / 2` rounded up, without overflow.
    fn rounding_halving_add(a, b) { integers([a, b]).map(|[a, b]| (&a | &b) - ((a ^ b) >> 1)) }
    /// `(a - b) / 2` rounded down, without overflow in the difference.
    fn halving_sub(a, b) { integers([a, b]).map(|[a, b]| ((&a ^ &b) >> 1) - (!a & b)) }
    /// `a >> amount`, rounded to the nearest with halves going up.
    fn rounding_shift_right(a, amount) { shift_right_rounding(a, amount) }
    /// `a << amount`; a negative amount is a [`rounding_shift_right`].
    fn rounding_shift_left(a, amount) {
        let a = shifted(a, &amount)?;
        match amount.as_integer() {
            Some(known) if known < 0 => shift_right_rounding(a, Expr::integer(known.max(-65).abs())),
            None if amount.ty().is_signed() => {
                Ok(select(amount.lt(0), shift_right_rounding(a.clone(), abs(&amount))?, a << amount))
            }
            _ => Ok(a << amount),
        }
    }
    /// `(a * b) >> amount` without overflow in the product, held to the type's range.
    fn mul_shift_right(a, b, amount) { shifted_product([a, b], amount, false) }
    /// [`mul_shift_right`], rounded to the nearest.
    fn rounding_mul_shift_right(a, b, amount) { shifted_product([a, b], amount, true) }
    /// The distance between `a` and `b`. That of integers is unsigned, so it always fits.
    fn absd(a, b) {
        let [a, b] = typing::promote([a, b])?;
        let ty = a.ty();
        if ty.is_float() {
            return Ok(abs(super::opaque(a) - super::opaque(b)));
        }
        Ok(convert(max(&a, &b) - min(a, b), if ty.is_bool() { ty } else { ty.unsigned() }))
    }
    /// `a / b` rounded toward zero, as in C.
    fn div_round_to_zero(a, b) {
        let [a, b] = integers([a, b])?;
        let quotient = convert(abs(&a) / abs(&b), a.ty());
        Ok(select(a.lt(0).eq(b.lt(0)), &quotient, -&quotient))
    }
    /// The remainder of [`div_round_to_zero`], which has the sign of `a`.
    fn mod_round_to_zero(a, b) {
        let [a, b] = integers([a, b])?;
        let remainder = convert(abs(&a) % abs(b), a.ty());
        Ok(select(a.lt(0), -&remainder, &remainder))
    }
}

/// Converts as [`super::cast`] does, but an integer that does not fit gives the type's least or greatest value.
#[track_caller]
pub fn saturating_cast(to: ElementType, a: impl Into<Expr>) -> Expr {
    Expr::checked([a.into()], |[a]| {
        let (mut a, to) = (typing::settle(a)?, Type::from(to));
        let from = a.ty();
        if from.is_float() && to.is_bool() {
            return Ok(a.ge(1));
        }
        if !from.is_float() && !to.is_float() {
            let (held, wanted) = (Range::of(from), Range::of(to));
            if held.hi > wanted.hi {
                a = min(a, constant(from, wanted.hi));
            }
            if held.lo < wanted.lo {
                a = max(a, constant(from, wanted.lo));
            }
        }
        Ok(convert(a, to))
    })
}

impl Expr {
    /// [`saturating_cast`] to `T`.
    #[track_caller]
    pub fn saturating_cast<T: Element>(&self) -> Expr {
        saturating_cast(T::TYPE, self)
    }
}
