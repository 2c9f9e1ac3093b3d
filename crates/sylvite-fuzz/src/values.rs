//! The numbers in buffers and literals. None is a signalling NaN.

use crate::dice::Dice;
use sylvite::ElementType;
use sylvite_ir::eval::{float_value, float_word};
use sylvite_ir::{Range, Type};

const SPECIAL_FLOATS: [f64; 20] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    2.5,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
    -234.7,
    65504.0,
    2147483648.0,
    -2147483904.0,
    18446744073709551616.0,
    f32::MAX as f64,
    f64::MAX,
    1e-7,
    1e-40,
    1e-310,
    // Rounds to the wrong f16 by way of f32.
    1.0 + 1.0 / 2048.0 + 1.0 / 1099511627776.0,
];

/// The bits of a value at which operations tend to go wrong.
pub(crate) fn extreme(dice: &Dice, ty: Type) -> u64 {
    if ty.is_float() {
        return float_word(ty, dice.pick(&SPECIAL_FLOATS));
    }
    let Range { lo, hi } = Range::of(ty);
    let near = dice.pick(&[0, 0, lo, hi, hi / 2, ty.bits.into(), 1 << dice.below(ty.bits.into())]);
    ty.wrap(near + dice.pick(&[0, 0, 1, -1]))
}

/// The bits of a value that is unlikely to absorb those that it is combined with.
pub(crate) fn ordinary(dice: &Dice, ty: Type) -> u64 {
    if ty.is_float() {
        float_word(ty, f64::from(dice.within(-9_000_000..=9_000_000)) / 1e6)
    } else if dice.percent(25) {
        ty.wrap(dice.within(-9..=40).into())
    } else {
        ty.wrap(dice.word().into())
    }
}

/// One element of an argument. It depends on its point and not on its buffer's size, so that it survives shrinking.
pub(crate) fn noise(data: u64, name: &str, point: &[i32], element: ElementType) -> u64 {
    let parts = name.bytes().map(i32::from).chain(point.iter().copied());
    let dice = Dice::new(parts.fold(data, |hash, part| Dice::new(hash ^ part as u64).word()));
    // A NaN spreads, so most calls have none.
    let extremes = if data.is_multiple_of(3) { 12 } else { 0 };
    if dice.percent(extremes) { extreme(&dice, element.into()) } else { ordinary(&dice, element.into()) }
}

/// Whether two results agree. Any NaN equals any NaN.
pub(crate) fn same(element: ElementType, a: u64, b: u64) -> bool {
    let ty = Type::from(element);
    a == b || (ty.is_float() && float_value(ty, a).is_nan() && float_value(ty, b).is_nan())
}
