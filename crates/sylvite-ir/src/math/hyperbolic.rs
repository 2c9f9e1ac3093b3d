//! The hyperbolic functions and their inverses, from the exponential and the logarithm.

use super::constants::{EXP, SINH};
use super::exp::{reach, scaled_exp};
use super::float::{Whole, abs, at_most, bias, by_width, odd_series, scaled_polynomial, sqrt, times_sign_of};
use super::log::log_one_plus;
use crate::Term;
use std::f64::consts::{LN_2, LOG2_E};

/// `exp(|x|) / 2` and `exp(-|x|) / 2`. The first is finite for a little longer than the exponential is.
fn half_exponentials(x: Term<'_>) -> (Term<'_>, Term<'_>) {
    let rising = scaled_exp(at_most(abs(x), reach(x)), None, -1);
    (rising, x.like(0.25) / rising)
}

pub(super) fn sinh(x: Term<'_>) -> Term<'_> {
    let (rising, falling) = half_exponentials(x);
    abs(x).lt(1).select(odd_series(x, x * x, by_width(x, SINH)), times_sign_of(x, rising - falling))
}

pub(super) fn cosh(x: Term<'_>) -> Term<'_> {
    let (rising, falling) = half_exponentials(x);
    rising + falling
}

/// `g / (g + 1)` with `g = (exp(2 |x|) - 1) / 2`, which cannot exceed 1.
pub(super) fn tanh(x: Term<'_>) -> Term<'_> {
    let magnitude = at_most(abs(x), 20.0);
    let k = Whole::nearest(magnitude, 2.0 * LOG2_E, bias(x));
    // One part of ln(2) is enough: the larger `k` is, the less the result depends on `r`.
    let r = k.value.mul_add(-LN_2 / 2.0, magnitude);
    let near_zero = scaled_polynomial(r, 2.0, 2.0, by_width(x, EXP)).mul_add(r * r, r);
    let growth = k.power_of_two().mul_add(near_zero, k.power_of_two().mul_add(0.5, -0.5));
    times_sign_of(x, growth / (growth + 1))
}

/// `log(1 + excess)`, where `excess` is about twice `magnitude` once that is large, and may then have overflowed.
fn log_of_sum<'a>(magnitude: Term<'a>, excess: Term<'a>) -> Term<'a> {
    let is_large = magnitude.gt(1 << 60);
    log_one_plus(is_large.select(magnitude, excess), is_large.select(magnitude.like(1), 0))
}

pub(super) fn asinh(x: Term<'_>) -> Term<'_> {
    let root_less_one = x * x / (sqrt(x.mul_add(x, 1)) + 1);
    times_sign_of(x, log_of_sum(abs(x), abs(x) + root_less_one))
}

pub(super) fn acosh(x: Term<'_>) -> Term<'_> {
    let gap = x - 1;
    x.lt(1).select(x.like(f64::NAN), log_of_sum(x, gap + sqrt(gap.mul_add(gap, gap + gap))))
}

pub(super) fn atanh(x: Term<'_>) -> Term<'_> {
    let (twice, gap) = (abs(x) * 2, x.like(1) - abs(x));
    let magnitude = log_one_plus(twice.mul_add(abs(x) / gap, twice), x.like(0)) * 0.5;
    gap.lt(0).select(x.like(f64::NAN), times_sign_of(x, magnitude))
}
