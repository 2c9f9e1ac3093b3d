//! Reduces an angle by a multiple of pi or of half of it, keeping its relative precision however much cancels.

use super::constants::{PI_PARTS, SHORT_PI_PARTS, TURNS_PER_RADIAN};
use super::double_double::DoubleDouble;
use super::float::{Whole, abs, bias, by_width, fraction_bits, is_single, subtract_multiple, times_sign_of, to_bits};
use crate::{Op, Term, Type};
use std::f64::consts::FRAC_1_PI;

/// The angles that a reduction measures from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Grid {
    /// `k pi`
    ZerosOfSine,
    /// `(k - 1/2) pi`
    ZerosOfCosine,
    /// `k pi / 2`
    RightAngles,
}

impl Grid {
    /// The distance between two points, over pi.
    fn spacing(self) -> f64 {
        if self == Grid::RightAngles { 0.5 } else { 1.0 }
    }

    /// The point nearest to `x`, in units of the spacing. Its low bits are those of `k`.
    pub fn nearest(self, x: Term<'_>) -> Whole<'_> {
        if self != Grid::ZerosOfCosine {
            return Whole::nearest(x, FRAC_1_PI / self.spacing(), 0);
        }
        let k = Whole::nearest(x.mul_add(FRAC_1_PI, 0.5), 1.0, 0);
        Whole { value: k.value - 0.5, ..k }
    }
}

/// An angle, as the `k`th point of a grid plus a remainder.
#[derive(Clone, Copy)]
pub(super) struct Reduced<'a> {
    pub remainder: Term<'a>,
    /// An unsigned integer as wide as the angle, whose lowest bit is that of `k`.
    pub count: Term<'a>,
}

/// What `finish` makes of the reduced angle. Infinity has a NaN as its remainder.
pub(super) fn reduce<'a>(x: Term<'a>, grid: Grid, finish: impl Fn(Reduced<'a>) -> Term<'a>) -> Term<'a> {
    let limit = by_width(x, [1 << 16, if x.ir.has_fma { 1 << 30 } else { 1 << 19 }]);
    abs(x).lt(limit).unary(Op::Likely).select(finish(moderate(x, grid)), finish(huge(x, grid)))
}

/// Cody and Waite's reduction.
fn moderate(x: Term<'_>, grid: Grid) -> Reduced<'_> {
    let k = grid.nearest(x);
    let remainder = if x.ir.has_fma {
        subtract_multiple(x, k.value, grid.spacing(), by_width(x, PI_PARTS))
    } else {
        let [wide, count] = [x, k.value].map(|value| value.cast(Type::F64));
        subtract_multiple(wide, count, grid.spacing(), by_width(x, SHORT_PI_PARTS)).cast(x.ty())
    };
    Reduced { remainder, count: k.bits }
}

/// Payne and Hanek's reduction, in fixed point.
fn huge(x: Term<'_>, grid: Grid) -> Reduced<'_> {
    let (turns, finer) = fraction_of_turn(x);
    let spacing_bits = if grid == Grid::RightAngles { 62 } else { 63 };
    let turns = if grid == Grid::ZerosOfCosine { turns + (1 << 62) } else { turns };
    let count = (turns + (1 << (spacing_bits - 1))) >> spacing_bits;
    let radians = to_radians((turns - (count << spacing_bits)).cast(Type::I64), finer).cast(x.ty());
    // Only the magnitude was reduced, which is enough for the cosine.
    let radians = if grid == Grid::ZerosOfCosine { radians } else { times_sign_of(x, radians) };
    Reduced { remainder: x.mul_add(0, radians), count: count.cast(x.ty().unsigned()) }
}

/// The first 64 bits of the fraction of `|x| / (2 pi)`, and for an f64 the next 64.
fn fraction_of_turn(x: Term<'_>) -> (Term<'_>, Option<Term<'_>>) {
    let (bits, digits) = (to_bits(abs(x)), fraction_bits(x));
    let significand = ((bits & ((1 << digits) - 1)) | (1 << digits)).cast(Type::U64);
    // The digits before this one, times `x`, make whole turns.
    let first_digit = ((bits >> digits) - (bias(x) + digits - 64)).cast(Type::U64);
    if is_single(x) {
        let [first, second] = digits_from(first_digit, 3);
        return (significand * first + ((significand * (second >> 32)) >> 32), None);
    }
    let [first, second, third] = digits_from(first_digit, 17);
    let finer = significand * second + high_product(significand, third);
    let carry = finer.lt(significand * second).cast(Type::U64);
    (significand * first + high_product(significand, second) + carry, Some(finer))
}

/// `N` words of [`TURNS_PER_RADIAN`] from the bit at `position`, which lies in one of its first `starts` words.
fn digits_from<const N: usize>(position: Term<'_>, starts: usize) -> [Term<'_>; N] {
    let mut words: Vec<_> = TURNS_PER_RADIAN[..starts + N].iter().map(|&word| position.like(word as i64)).collect();
    // A barrel shifter stands in for a table: each bit of the position moves the words along, or does not.
    for distance in (0..=(starts - 1).ilog2()).rev().map(|bit| 1 << bit) {
        let stays = (position & (64 * distance as i64)).eq(0);
        let choose = |at: usize| words.get(at + distance).map_or(words[at], |&moved| stays.select(words[at], moved));
        words = (0..N + distance).map(choose).collect();
    }
    let shift = position & 63;
    std::array::from_fn(|at| (words[at] << shift) | (words[at + 1] >> (shift.like(64) - shift)))
}

/// The upper half of the 128-bit product.
fn high_product<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    const LOW: i64 = 0xffff_ffff;
    let first = (a & LOW) * (b >> 32) + (((a & LOW) * (b & LOW)) >> 32);
    let second = (a >> 32) * (b & LOW) + (first & LOW);
    (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32)
}

/// As an f64, an angle of `turns / 2^64 + finer / 2^128` turns, which is at most a quarter of one.
fn to_radians<'a>(turns: Term<'a>, finer: Option<Term<'a>>) -> Term<'a> {
    let [unit, unit_rest] = [0, 1].map(|part| PI_PARTS[1][part] / (1u64 << 63) as f64);
    let Some(finer) = finer else { return turns.cast(Type::F64) * unit };
    // The top 53 bits convert exactly. They are rounded to nearest, so that the rest cannot cancel them.
    let top = (turns + (1 << 8)) & (-1 << 9);
    let rest = (((turns - top) << 54) | (finer >> 10).cast(Type::I64)).cast(Type::F64);
    let top = top.cast(Type::F64);
    let DoubleDouble { hi, lo } = DoubleDouble::product(top, top.like(unit));
    hi + rest.mul_add(unit / (1u64 << 54) as f64, top.mul_add(unit_rest, lo))
}
