//! The meaning of operations at the edges of their types.

use sylvite_ir::eval::{apply, cast, float_value, float_word};
use sylvite_ir::{Op, Type};

fn from_f64(to: Type, value: f64) -> u64 {
    cast(to, Type::F64, value.to_bits())
}

fn on_integers(op: Op, ty: Type, a: i128, b: i128) -> i128 {
    ty.integer(apply(op, ty, ty, [ty.wrap(a), ty.wrap(b), 0], false))
}

fn on_floats(op: Op, ty: Type, operands: [f64; 3], has_fma: bool) -> f64 {
    float_value(ty, apply(op, ty, ty, operands.map(|value| float_word(ty, value)), has_fma))
}

#[test]
fn f64_to_f16_rounds_once() {
    assert_eq!(from_f64(Type::F16, 1.0 + 2f64.powi(-11) + 2f64.powi(-40)), 0x3c01);
}

#[test]
fn every_midpoint_between_halves_rounds_to_even_and_its_neighbours_to_nearest() {
    for ty in [Type::F16, Type::BF16] {
        let infinity = float_word(ty, f64::INFINITY);
        for below in 0..infinity {
            let step = below.min(infinity - 2);
            let midpoint = float_value(ty, below) + (float_value(ty, step + 1) - float_value(ty, step)) / 2.0;
            let rounded = [midpoint.next_down(), midpoint, midpoint.next_up(), -midpoint.next_up()];
            let expected = [below, below + below % 2, below + 1, (below + 1) | 0x8000];
            assert_eq!(rounded.map(|value| from_f64(ty, value)), expected, "{ty} {midpoint:e}");
        }
        assert_eq!([f64::MAX, f64::MIN_POSITIVE].map(|value| from_f64(ty, value)), [infinity, 0]);
    }
}

#[test]
fn wide_integers_round_once() {
    for shift in 0..40 {
        for nudge in -1..=1 {
            let value = (0x100_0001_i128 << shift) + nudge;
            assert_eq!(cast(Type::F32, Type::U64, value as u64), u64::from((value as f32).to_bits()));
            let negative = Type::I64.wrap(-value / 2);
            assert_eq!(cast(Type::F32, Type::I64, negative), u64::from((negative as i64 as f32).to_bits()));
        }
    }
    assert_eq!(float_value(Type::BF16, cast(Type::BF16, Type::U64, (0x101 << 54) + 1)), (0x102_u64 << 54) as f64);
    assert_eq!(float_value(Type::F16, cast(Type::F16, Type::I32, 65520)), f64::INFINITY);
}

#[test]
fn floats_saturate_where_integers_wrap() {
    assert_eq!(Type::I8.integer(cast(Type::I8, Type::I32, from_f64(Type::I32, -234.7))), 22);
    assert_eq!(Type::I8.integer(from_f64(Type::I8, -234.7)), -128);
    for value in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.9, 255.9, 256.0, 2f64.powi(31), 2f64.powi(63), 2e19] {
        assert_eq!(from_f64(Type::U8, value), u64::from(value as u8));
        assert_eq!(from_f64(Type::I32, value), u64::from(value as i32 as u32));
        assert_eq!(from_f64(Type::I64, value), value as i64 as u64);
        assert_eq!(from_f64(Type::U64, value), value as u64);
    }
}

#[test]
fn anything_but_zero_is_true() {
    assert_eq!([0.0, -0.0, 0.25, f64::NAN].map(|value| from_f64(Type::BOOL, value)), [0, 0, 1, 1]);
    assert_eq!([0, 2, 256].map(|word| cast(Type::BOOL, Type::I32, word)), [0, 1, 1]);
}

#[test]
fn integer_division_is_euclidean_and_total() {
    let divide = |a, b| [Op::Div, Op::Mod].map(|op| on_integers(op, Type::I8, a, b));
    assert_eq!([divide(-7, 2), divide(-7, -2), divide(7, -2)], [[-4, 1], [4, 1], [-3, 1]]);
    assert_eq!([divide(-7, 0), divide(-128, 1), divide(-128, -1)], [[0, 0], [-128, 0], [-128, 0]]);
}

#[test]
fn shifts_by_the_width_or_more_give_zero_or_the_sign() {
    for amount in [64, 65, u64::MAX.into()] {
        assert_eq!(on_integers(Op::Shl, Type::U64, -1, amount), 0);
        assert_eq!(on_integers(Op::Shr, Type::U64, -1, amount), 0);
        assert_eq!(on_integers(Op::Shr, Type::I64, -5, amount), -1);
    }
}

#[test]
fn counts_and_saturation_use_the_width_of_the_type() {
    let counts = |a| [Op::Popcount, Op::LeadingZeros, Op::TrailingZeros].map(|op| on_integers(op, Type::I16, a, 0));
    assert_eq!([counts(0), counts(-2), counts(24)], [[0, 16, 16], [15, 0, 1], [2, 11, 3]]);
    assert_eq!(on_integers(Op::SaturatingAdd, Type::I8, 100, 100), 127);
    assert_eq!(on_integers(Op::SaturatingSub, Type::U64, 1, 2), 0);
}

#[test]
fn min_and_max_ignore_nan_and_order_zeros() {
    let both = |a, b| [Op::Min, Op::Max].map(|op| on_floats(op, Type::F32, [a, b, 0.0], false).to_bits());
    assert_eq!([both(f64::NAN, 2.0), both(2.0, f64::NAN)], [[2f64.to_bits(); 2]; 2]);
    assert_eq!([both(0.0, -0.0), both(-0.0, 0.0)], [[(-0f64).to_bits(), 0]; 2]);
}

#[test]
fn float_division_by_zero_is_infinite() {
    assert_eq!(on_floats(Op::Div, Type::F64, [-236.0, 0.0, 0.0], false), f64::NEG_INFINITY);
}

#[test]
fn mul_add_rounds_once_only_with_fma() {
    for (ty, epsilon) in [(Type::F32, f32::EPSILON.into()), (Type::F64, f64::EPSILON)] {
        let operands = [1.0 + epsilon, 1.0 - epsilon, -1.0];
        assert_eq!(
            [true, false].map(|has_fma| on_floats(Op::MulAdd, ty, operands, has_fma)),
            [-epsilon * epsilon, 0.0]
        );
    }
}
