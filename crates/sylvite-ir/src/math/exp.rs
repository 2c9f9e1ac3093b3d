//! The exponential. Its argument is split as `k ln(2) + r`; a polynomial gives exp(r), and `k` becomes an exponent.

use super::constants::{EXP, LN_2_PARTS};
use super::float::{
    Whole, bias, by_width, fraction_bits, from_bits, held, is_single, scaled_polynomial, subtract_multiple,
};
use crate::Term;
use std::f64::consts::{LN_2, LOG2_E};

pub(super) fn exp(x: Term<'_>) -> Term<'_> {
    let x = within_reach(x);
    if !is_single(x) {
        return scaled_exp(x, None, 0);
    }
    // The square root of every result is a normal number, so one product gives subnormals and overflow alike.
    let k = Whole::nearest(x, LOG2_E / 2.0, bias(x));
    let root = exp_near_zero(subtract_multiple(x, k.value, 2.0, LN_2_PARTS[0]), 0.5, EXP[0]) * k.power_of_two();
    root * root
}

/// `x`, held to a range just outside which its exponential is 0 or infinite anyway.
pub(super) fn within_reach(x: Term<'_>) -> Term<'_> {
    held(x, -reach(x), reach(x))
}

/// The limit that [`within_reach`] sets on the magnitude.
pub(super) fn reach(x: Term<'_>) -> f64 {
    by_width(x, [110.0, 750.0])
}

/// `exp(x + correction) * 2^shift`, for an `x` within reach and a tiny `correction`.
pub(super) fn scaled_exp<'a>(x: Term<'a>, correction: Option<Term<'a>>, shift: i64) -> Term<'a> {
    let k = Whole::nearest(x, LOG2_E, 2 * bias(x) + shift);
    let r = subtract_multiple(x, k.value, 1.0, by_width(x, LN_2_PARTS));
    let r = correction.map_or(r, |correction| r + correction);
    // 2^k need not be a normal number, but its two halves are.
    let first = (k.bits >> 1) << fraction_bits(x);
    let second = (k.bits << fraction_bits(x)) - first;
    exp_near_zero(r, 1.0, by_width(x, EXP)) * from_bits(first) * from_bits(second)
}

/// `2^x` where that is a normal number, as precise as `series`, which is one of [`EXP`].
pub(super) fn normal_exp2<'a>(x: Term<'a>, series: &[f64]) -> Term<'a> {
    let k = Whole::nearest(x, 1.0, bias(x));
    exp_near_zero(x - k.value, LN_2, series) * k.power_of_two()
}

/// `exp(r * unit)`, where that product is within ln(2) / 2 of zero.
pub(super) fn exp_near_zero<'a>(r: Term<'a>, unit: f64, series: &[f64]) -> Term<'a> {
    scaled_polynomial(r, unit, 1.0, &[&[1.0, 1.0], series].concat())
}
