//! Arcsine, arccosine and arctangent, each folded by symmetry onto a short odd polynomial.

use super::constants::{ASIN, ATAN};
use super::float::{abs, by_width, odd_series, sign_bit, sqrt, times_sign_of};
use crate::Term;
use std::f64::consts::{FRAC_PI_2, PI};

/// Whether `|x|` is at most 1/2, and `asin(|x|)` if so, or else `acos(|x|) / 2`.
fn folded_asin(x: Term<'_>) -> (Term<'_>, Term<'_>) {
    let (is_small, half_gap) = (abs(x).le(0.5), abs(x).mul_add(-0.5, 0.5));
    let (sine, square) = (is_small.select(abs(x), sqrt(half_gap)), is_small.select(x * x, half_gap));
    (is_small, odd_series(sine, square, by_width(x, ASIN)))
}

pub(super) fn asin(x: Term<'_>) -> Term<'_> {
    let (is_small, angle) = folded_asin(x);
    times_sign_of(x, is_small.select(angle, angle.mul_add(-2, FRAC_PI_2)))
}

pub(super) fn acos(x: Term<'_>) -> Term<'_> {
    let (is_small, angle) = folded_asin(x);
    let angle = times_sign_of(x, angle);
    is_small.select(x.like(FRAC_PI_2) - angle, angle.mul_add(2, x.lt(0).select(x.like(PI), 0)))
}

/// The angle of a slope, given as a `ratio` from 0 to 1, which is its inverse if it `is_steep`.
fn first_quadrant<'a>(ratio: Term<'a>, is_steep: Term<'a>) -> Term<'a> {
    let angle = odd_series(ratio, ratio * ratio, by_width(ratio, ATAN));
    is_steep.select(angle.like(FRAC_PI_2) - angle, angle)
}

pub(super) fn atan(x: Term<'_>) -> Term<'_> {
    let is_steep = abs(x).gt(1);
    times_sign_of(x, first_quadrant(is_steep.select(x.like(1) / abs(x), abs(x)), is_steep))
}

pub(super) fn atan2<'a>(y: Term<'a>, x: Term<'a>) -> Term<'a> {
    let is_steep = abs(y).gt(abs(x));
    let (lesser, greater) = (is_steep.select(abs(x), abs(y)), is_steep.select(abs(y), abs(x)));
    // Two zeros count as a ratio of 0, and two infinities as one of 1.
    let ratio = lesser.eq(greater).select(lesser.eq(0).select(lesser, 1), lesser / greater);
    let angle = first_quadrant(ratio, is_steep);
    times_sign_of(y, sign_bit(x).eq(0).select(angle, x.like(PI) - angle))
}
