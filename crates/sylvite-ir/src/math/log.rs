//! The logarithm. Its argument is split as `2^exponent * (1 + f)`, with `1 + f` from sqrt(1/2) to sqrt(2).

use super::constants::{ATANH, LOG};
use super::float::{bias, by_width, fraction_bits, from_bits, is_single, polynomial, scaled_polynomial, to_bits};
use crate::{Term, Type};
use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

/// A positive number as `2^exponent * significand`.
#[derive(Clone, Copy)]
pub(super) struct Split<'a> {
    /// A whole number, as a float.
    pub exponent: Term<'a>,
    /// From sqrt(1/2) to sqrt(2), whatever was split.
    pub significand: Term<'a>,
}

impl<'a> Split<'a> {
    /// For a positive, normal `x`.
    pub fn normal(x: Term<'a>) -> Self {
        Self::of_bits(x, to_bits(x) - to_bits(x.like(FRAC_1_SQRT_2)))
    }

    /// For any `x` that is not negative. Zero, infinity and NaN have their logarithm as their exponent.
    pub fn new(x: Term<'a>) -> Self {
        let (least, digits) = (to_bits(x.like(FRAC_1_SQRT_2)), fraction_bits(x));
        let is_subnormal = x.lt(by_width(x, [f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE]));
        let scaled = is_subnormal.select(x * (1 << digits), x);
        let split = Self::of_bits(x, to_bits(scaled) - is_subnormal.select(least + (digits << digits), least));
        let exponent = x.eq(0).select(x.like(f64::NEG_INFINITY), x.lt(f64::INFINITY).select(split.exponent, x));
        Split { exponent, ..split }
    }

    /// `above_least` is how far the bits of `x` are above those of the least significand.
    fn of_bits(x: Term<'a>, above_least: Term<'a>) -> Self {
        let digits = fraction_bits(x);
        let significand = from_bits((above_least & ((1 << digits) - 1)) + to_bits(x.like(FRAC_1_SQRT_2)));
        let exponent = if is_single(x) {
            (above_least.cast(Type::I32) >> digits).cast(x.ty())
        } else {
            // Few targets can shift or convert a signed 64-bit lane, so it is placed in the last bits of a float.
            let zero = x.like((1 << digits) + 2 * (bias(x) + 1));
            from_bits((above_least >> digits) ^ to_bits(zero)) - zero
        };
        Split { exponent, significand }
    }
}

pub(super) fn log(x: Term<'_>) -> Term<'_> {
    let Split { exponent, significand } = Split::new(x);
    let f = significand - 1;
    let value = if is_single(x) {
        polynomial(f, LOG).mul_add(f * f, exponent.mul_add(LN_2, f))
    } else {
        exponent.mul_add(LN_2, log_near_one(f, ATANH[1]))
    };
    x.lt(0).select(x.like(f64::NAN), value)
}

/// `log(1 + u) + doublings * ln(2)`, for a `u` that is not negative.
pub(super) fn log_one_plus<'a>(u: Term<'a>, doublings: Term<'a>) -> Term<'a> {
    let Split { exponent, significand } = Split::normal(u + 1);
    // The sum has lost digits of `u`, so it only chooses the power of two.
    let scale = significand / (u + 1);
    let near_one = log_near_one(u.mul_add(scale, scale - 1), by_width(u, ATANH));
    u.lt(f64::INFINITY).select((exponent + doublings).mul_add(LN_2, near_one), u)
}

/// `log(1 + f)` for a significand `1 + f`, as precise as `series`, which is one of [`ATANH`].
pub(super) fn log_near_one<'a>(f: Term<'a>, series: &[f64]) -> Term<'a> {
    // It is 2 atanh(s), whose first term 2s equals f - s f. The error of `s` then reaches only a small correction.
    let s = f / (f + 2);
    s.mul_add(scaled_polynomial(s * s, 1.0, 2.0, series).mul_add(s * s, -f), f)
}
