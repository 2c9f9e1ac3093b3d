//! The length of a vector, scaled by a power of two so that its square neither overflows nor underflows.

use super::float::{abs, bias, fraction_bits, from_bits, sqrt, to_bits};
use crate::Term;

pub(super) fn hypot<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    // An exponent field whose last two bits are 01 is that of a normal number with a normal inverse.
    let coarse_exponent = |value: Term<'a>| to_bits(value) & ((2 * bias(x) - 2) << fraction_bits(x));
    let scale = coarse_exponent(x).max(coarse_exponent(y)) | (1 << fraction_bits(x));
    let inverse = from_bits(to_bits(x.like(1)) * 2 - scale);
    let (a, b) = (x * inverse, y * inverse);
    let length = sqrt(a.mul_add(a, b * b)) * from_bits(scale);
    // An infinite side wins even over a NaN.
    (abs(x).eq(f64::INFINITY) | abs(y).eq(f64::INFINITY)).select(x.like(f64::INFINITY), length)
}
