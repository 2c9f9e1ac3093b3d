//! The `fast_` forms, for f32: shorter polynomials, and no care for subnormals or huge angles.
//!
//! Each gives a NaN for a NaN, since any other result would depend on which NaN a back end had made.

use super::angle::{Grid, Reduced};
use super::constants::{FAST_EXP2, FAST_LOG};
use super::float::{Whole, bias, held, polynomial, scaled_polynomial};
use super::log::Split;
use super::trig::{alternating, sin_near_zero};
use crate::Term;
use std::f64::consts::{LN_2, LOG2_E, PI};

pub(super) fn exp(x: Term<'_>) -> Term<'_> {
    exp2_of_multiple(x, LOG2_E)
}

/// `2^(x * factor)`
fn exp2_of_multiple(x: Term<'_>, factor: f64) -> Term<'_> {
    // The power is half of 2^k, so that it is 0 at the lower limit and infinite only at the upper one.
    let x = held(x, -126.0 / factor, 129.0 / factor);
    let k = Whole::nearest(x, factor, bias(x) - 1);
    let r = x.mul_add(factor, -k.value);
    scaled_polynomial(r, 1.0, 2.0, FAST_EXP2).mul_add(r, 2) * k.power_of_two()
}

pub(super) fn log(x: Term<'_>) -> Term<'_> {
    let Split { exponent, significand } = Split::normal(x);
    let f = significand - 1;
    let value = polynomial(f, FAST_LOG).mul_add(f, exponent * LN_2);
    x.gt(0).select(value, x - f64::INFINITY)
}

pub(super) fn pow<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let Split { exponent, significand } = Split::normal(x);
    let f = significand - 1;
    let log2 = scaled_polynomial(f, 1.0, LOG2_E, FAST_LOG).mul_add(f, exponent);
    // A finite stand-in for the logarithm of zero makes 0^0 come out as 1.
    exp2_of_multiple(x.gt(0).select(log2, x - f64::from(f32::MAX)) * y, 1.0)
}

pub(super) fn sin(x: Term<'_>) -> Term<'_> {
    wave(x, Grid::ZerosOfSine)
}

pub(super) fn cos(x: Term<'_>) -> Term<'_> {
    wave(x, Grid::ZerosOfCosine)
}

fn wave(x: Term<'_>, zeros: Grid) -> Term<'_> {
    let k = zeros.nearest(x);
    sin_near_zero(alternating(Reduced { remainder: k.value.mul_add(-PI, x), count: k.bits }))
}
