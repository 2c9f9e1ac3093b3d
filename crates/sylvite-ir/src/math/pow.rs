//! Powers, as `exp(y log(x))`. The product magnifies the logarithm's error, so that needs extra digits.

use super::constants::{ATANH, ATANH_TAIL, EXP, LN_2_PARTS, LOG2};
use super::double_double::DoubleDouble;
use super::exp::{exp_near_zero, normal_exp2, reach, scaled_exp, within_reach};
use super::float::{Whole, abs, fraction_bits, from_bits, held, is_single, polynomial, times_sign_of, to_bits};
use super::log::{Split, log_near_one};
use crate::{Op, Term, Type};
use std::f64::consts::{LN_2, LOG2_E};

/// Up to this power, which covers gamma curves, the digits of an f32 are enough for the logarithm.
const SMALL_POWER: f64 = 4.0;

/// A small power of anything between this and its inverse is a normal f32.
const MODERATE_BASE: f64 = (1u64 << 31) as f64;

pub(super) fn pow<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let magnitude = if is_single(x) { through_f64(abs(x), y) } else { through_double_double(abs(x), y) };
    let general = with_special_cases(x, y, magnitude);
    if !is_single(x) || !x.ir.has_fma {
        return general;
    }
    let [least, greatest] = [1.0 / MODERATE_BASE, MODERATE_BASE].map(|limit| to_bits(x.like(limit)));
    let is_moderate = (to_bits(x) - least).lt(greatest - least);
    // Black pixels are too common to leave to the general path.
    let vanishes = to_bits(x).eq(0) & y.gt(0);
    let common = (is_moderate | vanishes) & abs(y).le(SMALL_POWER);
    common.unary(Op::Likely).select(vanishes.select(x, small_power(x, y)), general)
}

/// Gives `magnitude`, which is `|x|^y`, its sign, and settles the cases in which the logarithm has no answer.
fn with_special_cases<'a>(x: Term<'a>, y: Term<'a>, magnitude: Term<'a>) -> Term<'a> {
    let is_whole = |value: Term<'a>| value.unary(Op::Trunc).eq(value);
    let signed = (is_whole(y) & !is_whole(y * 0.5)).select(times_sign_of(x, magnitude), magnitude);
    let is_complex = x.lt(0) & x.gt(f64::NEG_INFINITY) & !is_whole(y);
    let is_one = y.eq(0) | abs(y).eq(f64::INFINITY).select(abs(x), x).eq(1);
    is_one.select(x.like(1), is_complex.select(x.like(f64::NAN), signed))
}

/// For a moderate f32 base and a small power. It counts on fused multiply-add.
fn small_power<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let Split { exponent, significand } = Split::normal(x);
    let f = significand - 1;
    let fraction = polynomial(f, LOG2) * f;
    let k = Whole::nearest((exponent + fraction) * y, 1.0, 0);
    let r = y.mul_add(fraction, y.mul_add(exponent, -k.value));
    from_bits(to_bits(exp_near_zero(r, LN_2, EXP[0])) + (k.bits << fraction_bits(x)))
}

fn through_f64<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let Split { exponent, significand } = Split::new(x);
    let [f, exponent, y] = [significand - 1, exponent, y].map(|value| value.cast(Type::F64));
    let log2 = log_near_one(f, ATANH[0]).mul_add(LOG2_E, exponent);
    normal_exp2(held(y * log2, -200.0, 200.0), EXP[0]).cast(Type::F32)
}

fn through_double_double<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let log = precise_log(x);
    let product = DoubleDouble::product(y, log.hi).plus_small(y * log.lo);
    // Out of reach, the low part can be huge or NaN.
    let correction = abs(product.hi).lt(reach(x)).select(product.lo, 0);
    scaled_exp(within_reach(product.hi), Some(correction), 0)
}

/// The logarithm to about 64 bits, from `log(1 + f) = 2 atanh(s)` with `s = f / (2 + f)`.
fn precise_log(x: Term<'_>) -> DoubleDouble<'_> {
    /// What the f64 nearest to 1/3 falls short by.
    const THIRD_SHORTFALL: f64 = f64::EPSILON / 12.0;

    let Split { exponent, significand } = Split::new(x);
    let f = significand - 1;
    let divisor = DoubleDouble::sum(x.like(2), f);
    let quotient = f / divisor.hi;
    let back = DoubleDouble::product(quotient, divisor.hi);
    let s = DoubleDouble { hi: quotient, lo: (-quotient).mul_add(divisor.lo, f - back.hi - back.lo) / divisor.hi };

    let square = s.times(s);
    let tail = polynomial(square.hi, ATANH_TAIL) * square.hi;
    let series = DoubleDouble::sum(x.like(1.0 / 3.0), tail).plus_small(x.like(THIRD_SHORTFALL));
    let atanh = s.times(square.times(series).plus_large(x.like(1)));
    let near_one = DoubleDouble { hi: atanh.hi * 2, lo: atanh.lo * 2 };
    near_one.plus_large(exponent * LN_2_PARTS[1][0]).plus_small(exponent * LN_2_PARTS[1][1])
}
