//! Steps that the math functions share, for f32 and f64 alike.

use crate::{Op, Term};

/// The first choice if `x` is an f32, and the second if it is an f64.
pub(super) fn by_width<T>(x: Term<'_>, [single, double]: [T; 2]) -> T {
    if is_single(x) { single } else { double }
}

pub(super) fn is_single(x: Term<'_>) -> bool {
    x.ty().bits == 32
}

/// How many bits lie below the exponent.
pub(super) fn fraction_bits(x: Term<'_>) -> i64 {
    by_width(x, [23, 52])
}

/// The exponent field of 1.
pub(super) fn bias(x: Term<'_>) -> i64 {
    by_width(x, [127, 1023])
}

pub(super) fn to_bits(x: Term<'_>) -> Term<'_> {
    x.reinterpret(x.ty().unsigned())
}

pub(super) fn from_bits(bits: Term<'_>) -> Term<'_> {
    bits.reinterpret(bits.ty().with_kind(crate::Kind::Float))
}

pub(super) fn abs(x: Term<'_>) -> Term<'_> {
    x.unary(Op::Abs)
}

pub(super) fn sqrt(x: Term<'_>) -> Term<'_> {
    x.unary(Op::Sqrt)
}

/// The sign bit of `x`, in place.
pub(super) fn sign_bit(x: Term<'_>) -> Term<'_> {
    to_bits(x) & to_bits(x.like(-0.0))
}

/// `value`, negated if the sign bit of `x` is set.
pub(super) fn times_sign_of<'a>(x: Term<'a>, value: Term<'a>) -> Term<'a> {
    from_bits(to_bits(value) ^ sign_bit(x))
}

/// Unlike `min`, this keeps a NaN, and is one instruction on every x86.
pub(super) fn at_most(x: Term<'_>, limit: f64) -> Term<'_> {
    x.gt(limit).select(x.like(limit), x)
}

/// `x` held between two limits. A NaN is kept.
pub(super) fn held(x: Term<'_>, lo: f64, hi: f64) -> Term<'_> {
    let x = at_most(x, hi);
    x.lt(lo).select(x.like(lo), x)
}

/// Horner's rule. The coefficients start with the constant term.
pub(super) fn polynomial<'a>(x: Term<'a>, coefficients: &[f64]) -> Term<'a> {
    let terms = coefficients.iter().rev().map(|&coefficient| x.like(coefficient));
    terms.reduce(|sum, term| sum.mul_add(x, term)).expect("a polynomial has a term")
}

/// `factor * P(unit * x)`, with both constants folded into the coefficients of P.
pub(super) fn scaled_polynomial<'a>(x: Term<'a>, unit: f64, factor: f64, coefficients: &[f64]) -> Term<'a> {
    // Not `powi`, whose last bit varies between platforms.
    let scales = std::iter::successors(Some(factor), |scale| Some(scale * unit));
    polynomial(x, &coefficients.iter().zip(scales).map(|(coefficient, scale)| coefficient * scale).collect::<Vec<_>>())
}

/// `x + x^3 P(square)`, where `square` is that of `x`.
pub(super) fn odd_series<'a>(x: Term<'a>, square: Term<'a>, coefficients: &[f64]) -> Term<'a> {
    // Adding +0 costs nothing beside a product, and lets a zero `x` keep its sign.
    x.mul_add(polynomial(square, coefficients).mul_add(square, 0), x)
}

/// A whole number, held both as a float and in the low bits of an integer.
#[derive(Clone, Copy)]
pub(super) struct Whole<'a> {
    pub value: Term<'a>,
    /// The low bits are those of the value plus the offset that it was made with.
    pub bits: Term<'a>,
}

impl<'a> Whole<'a> {
    /// The whole number nearest to `x * factor`, which must be far below the first float that has no fraction.
    pub fn nearest(x: Term<'a>, factor: f64, offset: i64) -> Self {
        // The last bit of this number is worth 1, so adding it rounds.
        let shifter = (3 << (fraction_bits(x) - 1)) + offset;
        let shifted = x.mul_add(factor, shifter);
        Whole { value: shifted - shifter, bits: to_bits(shifted) }
    }

    /// The float whose exponent field is the value plus the offset.
    pub fn power_of_two(self) -> Term<'a> {
        from_bits(self.bits << fraction_bits(self.value))
    }
}

/// `x - count * unit * (the sum of parts)`, a part at a time, so that what cancels does so exactly.
pub(super) fn subtract_multiple<'a>(x: Term<'a>, count: Term<'a>, unit: f64, parts: &[f64]) -> Term<'a> {
    parts.iter().fold(x, |rest, part| count.mul_add(-unit * part, rest))
}
