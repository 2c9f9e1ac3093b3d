//! Sine, cosine and tangent: an odd polynomial of the reduced angle.

use super::angle::{Grid, Reduced, reduce};
use super::constants::{FUSED_SIN, SIN, TAN};
use super::float::{by_width, from_bits, held, is_single, odd_series, to_bits};
use crate::Term;

pub(super) fn sin(x: Term<'_>) -> Term<'_> {
    wave(x, Grid::ZerosOfSine)
}

pub(super) fn cos(x: Term<'_>) -> Term<'_> {
    wave(x, Grid::ZerosOfCosine)
}

fn wave(x: Term<'_>, zeros: Grid) -> Term<'_> {
    sin_near_zero(reduce(x, zeros, alternating))
}

/// The sine of an angle up to a right one. It never exceeds 1.
pub(super) fn sin_near_zero(r: Term<'_>) -> Term<'_> {
    if is_single(r) {
        // A test tries every f32 near the peak. There are too many f64 values for that, so they are clamped.
        return odd_series(r, r * r, if r.ir.has_fma { FUSED_SIN } else { SIN[0] });
    }
    held(odd_series(r, r * r, SIN[1]), -1.0, 1.0)
}

/// The remainder, negated after an odd number of half turns.
pub(super) fn alternating(Reduced { remainder, count }: Reduced<'_>) -> Term<'_> {
    from_bits(to_bits(remainder) ^ (count << i64::from(count.ty().bits - 1)))
}

pub(super) fn tan(x: Term<'_>) -> Term<'_> {
    reduce(x, Grid::RightAngles, |Reduced { remainder, count }| {
        let value = odd_series(remainder, remainder * remainder, by_width(x, TAN));
        (count & 1).eq(0).select(value, x.like(-1) / value)
    })
}
