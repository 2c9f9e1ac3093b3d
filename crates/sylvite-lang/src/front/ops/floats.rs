//! Floating-point functions. An integer or bf16 operand is converted to f32.

use crate::front::Expr;
use crate::front::expr::Form;
use crate::front::ops::abs;
use crate::front::typing::{self, convert, float};
use sylvite_ir::math::MathFn;
use sylvite_ir::{Op, Type};
use sylvite_runtime::Error;

/// A function of the math library. Half-precision operands are computed in f32, as all `fast_` forms are.
#[track_caller]
pub fn math(function: MathFn, mut args: Vec<Expr>) -> Expr {
    let adapted = match args.len() == function.arity() {
        true => args.iter().try_for_each(Expr::check),
        false => Err(Error::new(format!("`{}` takes {} operands", function.name(), function.arity()))),
    };
    Expr::or_mistake(adapted.map(|()| {
        let typed = args.iter().find(|e| !typing::is_literal(e)).map_or(Type::F32, |e| float(e.clone()).ty());
        let fast = function.name().starts_with("fast_");
        let working = if fast || typed.is_half() { Type::F32 } else { typed };
        args.iter_mut().for_each(|e| *e = convert(e.clone(), working));
        convert(Expr::node(Form::Op(Op::Math(function)), working, args), typed)
    }))
}

macro_rules! library {
    ($($name:ident $function:ident ($($arg:ident),*) $doc:literal,)*) => {$(
        #[doc = $doc]
        #[track_caller]
        pub fn $name($($arg: impl Into<Expr>),*) -> Expr {
            math(MathFn::$function, vec![$($arg.into()),*])
        }
    )*};
}

library! {
    exp Exp(a) "e to the power `a`.",
    log Log(a) "The natural logarithm.",
    sin Sin(a) "The sine of an angle in radians.",
    cos Cos(a) "The cosine of an angle in radians.",
    tan Tan(a) "The tangent of an angle in radians.",
    asin Asin(a) "The inverse sine.",
    acos Acos(a) "The inverse cosine.",
    atan Atan(a) "The inverse tangent.",
    atan2 Atan2(y, x) "The angle of the point (`x`, `y`).",
    sinh Sinh(a) "The hyperbolic sine.",
    cosh Cosh(a) "The hyperbolic cosine.",
    tanh Tanh(a) "The hyperbolic tangent.",
    asinh Asinh(a) "The inverse hyperbolic sine.",
    acosh Acosh(a) "The inverse hyperbolic cosine.",
    atanh Atanh(a) "The inverse hyperbolic tangent.",
    erf Erf(a) "The error function.",
    fast_exp FastExp(a) "A cheaper, less exact [`exp`] that underflows to 0.",
    fast_log FastLog(a) "A cheaper, less exact [`log`].",
    fast_sin FastSin(a) "A cheaper, less exact [`sin`].",
    fast_cos FastCos(a) "A cheaper, less exact [`cos`].",
    fast_inverse FastInverse(a) "`1 / a` in f32.",
    fast_inverse_sqrt FastInverseSqrt(a) "`1 / sqrt(a)` in f32.",
}

/// The length of the vector (`a`, `b`).
#[track_caller]
pub fn hypot(a: impl Into<Expr>, b: impl Into<Expr>) -> Expr {
    Expr::checked([a.into(), b.into()], |both| Ok(math(MathFn::Hypot, typing::promote(both)?.into())))
}

/// A cheaper, less exact [`pow`] of a base that is not negative.
#[track_caller]
pub fn fast_pow(base: impl Into<Expr>, exponent: impl Into<Expr>) -> Expr {
    let (base, exponent) = (base.into(), exponent.into());
    if exponent.as_integer().is_some() { pow(base, exponent) } else { math(MathFn::FastPow, vec![base, exponent]) }
}

/// `base` to the power `exponent`. A constant integer exponent is multiplied out in the base's own type.
#[track_caller]
pub fn pow(base: impl Into<Expr>, exponent: impl Into<Expr>) -> Expr {
    let (base, exponent) = (base.into(), exponent.into());
    let Some(power) = exponent.as_integer() else { return math(MathFn::Pow, vec![base, exponent]) };
    let base = Expr::or_mistake(typing::settle(base));
    let mut result = None;
    for bit in (0..128 - power.unsigned_abs().leading_zeros()).rev() {
        let square = result.map(|half: Expr| &half * &half);
        let set = power.unsigned_abs() >> bit & 1 == 1;
        result = if set { Some(square.map_or(base.clone(), |square| square * &base)) } else { square };
    }
    let result = result.unwrap_or_else(|| Expr::checked([base], |[base]| Ok(typing::constant(base.ty(), 1))));
    if power < 0 { 1 / result } else { result }
}

macro_rules! exact {
    ($($name:ident $op:ident $doc:literal,)*) => {$(
        #[doc = $doc]
        pub fn $name(a: impl Into<Expr>) -> Expr {
            let a = float(a.into());
            Expr::op(Op::$op, a.ty(), [a])
        }
    )*};
}

exact! {
    sqrt Sqrt "The square root.",
    floor Floor "Rounds down to a whole number.",
    ceil Ceil "Rounds up to a whole number.",
    round Round "Rounds to the nearest whole number, ties to even.",
    trunc Trunc "Rounds toward zero.",
}

/// What is left after [`trunc`].
pub fn fract(a: impl Into<Expr>) -> Expr {
    let a = float(a.into());
    opaque(a.clone()) - trunc(a)
}

/// Whether a float is NaN.
pub fn is_nan(a: impl Into<Expr>) -> Expr {
    let a = float(a.into());
    a.ne(&a)
}

/// Whether a float is infinite.
pub fn is_inf(a: impl Into<Expr>) -> Expr {
    abs(float(a.into())).eq(f64::INFINITY)
}

/// Whether a float is neither infinite nor NaN.
pub fn is_finite(a: impl Into<Expr>) -> Expr {
    abs(float(a.into())).lt(f64::INFINITY)
}

/// `a * b + c` as one operation, even inside [`strict_float`].
#[track_caller]
pub fn mul_add(a: impl Into<Expr>, b: impl Into<Expr>, c: impl Into<Expr>) -> Expr {
    Expr::checked([a.into(), b.into(), c.into()], |operands| {
        let [a, b, c] = typing::same_type("the operands of `mul_add`", operands)?;
        let ty = a.ty();
        Ok(if ty.is_float() && !ty.is_half() { Expr::op(Op::MulAdd, ty, [a, b, c]) } else { a * b + c })
    })
}

/// `a`, with every product in it rounded before it is added.
#[track_caller]
pub fn strict_float(a: impl Into<Expr>) -> Expr {
    Expr::or_mistake(typing::settle(a.into()).map(|a| match a.form() {
        // A constant stays one, since casts, shifts and `pow` look for them.
        Form::Op(Op::Const(_)) => a,
        _ => Expr::node(Form::Strict, a.ty(), vec![a]),
    }))
}

/// `a`, which does not fuse into a sum if it is a product. Unlike [`strict_float`], it leaves the inside of `a` alone.
pub(super) fn opaque(a: Expr) -> Expr {
    if matches!(a.form(), Form::Op(Op::Mul)) { Expr::op(Op::Neg, a.ty(), [Expr::op(Op::Neg, a.ty(), [a])]) } else { a }
}
