//! Arithmetic, comparison, bit operations and casts.

use crate::front::expr::Form;
use crate::front::ops::select;
use crate::front::typing::{self, convert};
use crate::front::{Expr, Exprs};
use sylvite_ir::{Op, Type};
use sylvite_runtime::{Element, ElementType, Error, Result};

/// An operation of two operands, under the typing rules.
#[track_caller]
pub fn binary(op: Op, a: Expr, b: Expr) -> Expr {
    Expr::checked([a, b], |operands| match op {
        Op::Shl | Op::Shr => shift(op, operands),
        Op::And | Op::Or | Op::Xor => bitwise(op, operands),
        Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Mod | Op::Min | Op::Max | Op::Eq | Op::Lt | Op::Le => {
            typing::promote(operands).map(|operands| arithmetic(op, operands))
        }
        _ => Err(Error::new(format!("{op:?} is not an operator"))),
    })
}

fn arithmetic(op: Op, [a, b]: [Expr; 2]) -> Expr {
    let ty = a.ty();
    match op {
        Op::Eq => Expr::op(op, Type::BOOL, [a, b]),
        // A bool is a one-bit unsigned integer.
        _ if ty.is_bool() => {
            let wide = arithmetic(op, [a, b].map(|e| convert(e, Type::U8)));
            if op.is_comparison() { wide } else { convert(wide & 1, ty) }
        }
        Op::Lt | Op::Le => Expr::op(op, Type::BOOL, [a, b]),
        Op::Mod if ty.is_float() => &a - &b * convert(super::floor(&a / &b), ty),
        _ => Expr::op(op, ty, [a, b]),
    }
}

fn bitwise(op: Op, mut operands: [Expr; 2]) -> Result<Expr> {
    typing::adapt_all(&mut operands)?;
    let (a, b) = (operands[0].ty(), operands[1].ty());
    if a.is_float() || b.is_float() || a.is_signed() != b.is_signed() {
        return Err(Error::new(format!(
            "a bit operation needs two signed or two unsigned integers, but has {a} and {b}"
        ))
        .help("cast one of them"));
    }
    let operands = typing::promote(operands)?;
    Ok(Expr::op(op, operands[0].ty(), operands))
}

/// The left operand of a shift, made as wide as `amount` unless that is a literal.
pub(super) fn shifted(a: Expr, amount: &Expr) -> Result<Expr> {
    let (a, counted) = (typing::integer("a shift", a)?, typing::integer("a shift", amount.clone())?);
    let ty = if typing::is_literal(amount) { a.ty() } else { a.ty().with_bits(a.ty().bits.max(counted.ty().bits)) };
    Ok(convert(a, ty))
}

fn shift(op: Op, [a, amount]: [Expr; 2]) -> Result<Expr> {
    let a = shifted(a, &amount)?;
    let reverse = if op == Op::Shl { Op::Shr } else { Op::Shl };
    let ty = a.ty();
    let by = |op, amount| Expr::op(op, ty, [a.clone(), convert(amount, ty.unsigned())]);
    Ok(match amount.as_integer() {
        Some(known) => by(if known < 0 { reverse } else { op }, Expr::integer(known.abs().min(ty.bits.into()))),
        None if amount.ty().is_signed() => select(amount.lt(0), by(reverse, abs(&amount)), by(op, amount)),
        None => by(op, amount),
    })
}

/// `-a`. A literal stays a literal.
#[track_caller]
pub fn negate(a: Expr) -> Expr {
    match *a.form() {
        Form::Integer(value) => Expr::integer(value.wrapping_neg()),
        Form::Real(value) => Expr::real(-value),
        Form::Op(Op::Const(word)) if a.ty().is_float() => {
            Expr::op(Op::Const(word ^ 1 << (a.ty().bits - 1)), a.ty(), [])
        }
        _ if a.ty().is_float() => Expr::op(Op::Neg, a.ty(), [a]),
        _ => 0 - a,
    }
}

/// Logical not of a bool, or bitwise not of an integer.
#[track_caller]
pub fn not(a: impl Into<Expr>) -> Expr {
    Expr::checked([a.into()], |[a]| {
        let a = if a.ty().is_bool() { a } else { typing::integer("`!`", a)? };
        Ok(Expr::op(Op::Not, a.ty(), [a]))
    })
}

/// The lesser value. On floats it ignores a NaN, and -0 is below +0.
#[track_caller]
pub fn min(a: impl Into<Expr>, b: impl Into<Expr>) -> Expr {
    binary(Op::Min, a.into(), b.into())
}

/// The greater value. On floats it ignores a NaN, and -0 is below +0.
#[track_caller]
pub fn max(a: impl Into<Expr>, b: impl Into<Expr>) -> Expr {
    binary(Op::Max, a.into(), b.into())
}

/// The least of several values.
#[track_caller]
pub fn min_of(values: impl Exprs) -> Expr {
    fold(Op::Min, values.into_list())
}

/// The greatest of several values.
#[track_caller]
pub fn max_of(values: impl Exprs) -> Expr {
    fold(Op::Max, values.into_list())
}

#[track_caller]
fn fold(op: Op, values: Vec<Expr>) -> Expr {
    let mut values = values.into_iter();
    let mut result =
        Expr::or_mistake(values.next().ok_or_else(|| Error::new("`min` and `max` need at least one value")));
    for value in values {
        result = binary(op, result, value);
    }
    result
}

/// `max(min(a, hi), lo)`, in the type of `a`.
#[track_caller]
pub fn clamp(a: impl Into<Expr>, lo: impl Into<Expr>, hi: impl Into<Expr>) -> Expr {
    Expr::checked([a.into(), lo.into(), hi.into()], |mut operands| {
        if typing::is_literal(&operands[0]) {
            typing::adapt_all(&mut operands)?;
        }
        let [a, lo, hi] = operands;
        let limit = |e| typing::widen_to("a limit of `clamp`", e, a.ty());
        Ok(max(min(&a, limit(hi)?), limit(lo)?))
    })
}

/// The magnitude. That of a signed integer is unsigned, so it always fits.
#[track_caller]
pub fn abs(a: impl Into<Expr>) -> Expr {
    Expr::checked([a.into()], |[a]| {
        let a = typing::settle(a)?;
        Ok(match a.ty() {
            ty if ty.is_float() => Expr::op(Op::Abs, ty, [a]),
            ty if ty.is_signed() => Expr::op(Op::Abs, ty.unsigned(), [a]),
            _ => a,
        })
    })
}

/// Converts to another type. Integers wrap; floats go toward zero and saturate, with NaN giving 0.
pub fn cast(to: ElementType, a: impl Into<Expr>) -> Expr {
    convert(a.into(), to.into())
}

/// The same bits as another type of the same width.
#[track_caller]
pub fn reinterpret(to: ElementType, a: impl Into<Expr>) -> Expr {
    Expr::checked([a.into()], |[a]| match (typing::settle(a)?, Type::from(to)) {
        (a, to) if a.ty() == to => Ok(a),
        (a, to) if a.ty().bits == to.bits => Ok(Expr::op(Op::Reinterpret, to, [a])),
        (a, to) => Err(Error::new(format!("{} cannot be reinterpreted as {to}, which has another width", a.ty()))),
    })
}

macro_rules! bit_counts {
    ($($(#[$doc:meta])* $name:ident $op:ident,)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(a: impl Into<Expr>) -> Expr {
            let a = typing::integer(concat!("`", stringify!($name), "`"), a.into());
            Expr::or_mistake(a.map(|a| Expr::op(Op::$op, a.ty(), [a])))
        }
    )*};
}

bit_counts! {
    /// How many bits of an integer are set.
    popcount Popcount,
    /// How many of an integer's highest bits are clear.
    count_leading_zeros LeadingZeros,
    /// How many of an integer's lowest bits are clear.
    count_trailing_zeros TrailingZeros,
}

impl Expr {
    /// [`cast`] to `T`.
    pub fn cast<T: Element>(&self) -> Expr {
        cast(T::TYPE, self)
    }

    /// [`reinterpret`] as `T`.
    #[track_caller]
    pub fn reinterpret<T: Element>(&self) -> Expr {
        reinterpret(T::TYPE, self)
    }
}

macro_rules! casts {
    ($($name:ident $element:ident,)*) => {$(
        #[doc = concat!("[`cast`] to ", stringify!($name), ".")]
        pub fn $name(a: impl Into<Expr>) -> Expr {
            cast(ElementType::$element, a)
        }
    )*};
}

casts! { i8 I8, i16 I16, i32 I32, i64 I64, u8 U8, u16 U16, u32 U32, u64 U64, f16 F16, bf16 BF16, f32 F32, f64 F64, }
