//! The fixed-point operations and `lerp`, against plain arithmetic on i128.

use crate::run::{check_value, realize, scalars, snapshot};
use sylvite_ir::{Range, Type};
use sylvite_runtime::Buffer;

const NARROW: [Type; 6] = [Type::U8, Type::I8, Type::U16, Type::I16, Type::U32, Type::I32];
const ALL: [Type; 8] = [Type::U8, Type::I8, Type::U16, Type::I16, Type::U32, Type::I32, Type::U64, Type::I64];

/// Every value of an 8-bit type; of a wider one, the extremes, small numbers and some others.
fn samples(ty: Type) -> Vec<i128> {
    let Range { lo, hi } = Range::of(ty);
    if ty.bits == 8 {
        return (lo..=hi).collect();
    }
    let mut random = fastrand::Rng::with_seed(ty.bits.into());
    let special = [lo, lo + 1, hi / 2, hi / 2 + 1, hi - 1, hi, -65, -17, -3, -1, 0, 1, 2, 7, 15, 16, 31, 32, 63, 64];
    special.into_iter().filter(|value| (lo..=hi).contains(value)).chain((0..12).map(|_| random.i128(lo..=hi))).collect()
}

/// Checks `expr` of `a` and `b`, whose result has the type `result` and wraps to it.
#[track_caller]
fn check(expr: &str, types: [Type; 2], result: Type, expected: impl Fn(i128, i128) -> i128) {
    let [left, right] = types.map(samples);
    let buffer = |ty: Type, values: &[i128]| {
        let mut buffer = Buffer::zeros(ty.element(), &[values.len() as i32]).unwrap();
        (0..).zip(values).for_each(|(at, &value)| buffer.view_mut().set_word(&[at], ty.wrap(value)).unwrap());
        buffer
    };
    let [a, b] = types;
    let source = format!("input p: {a}[x]\ninput q: {b}[x]\nlet a, b = (p(x), q(y))\noutput f(x, y) = {expr}");
    let extents = [left.len() as i32, right.len() as i32];
    let outputs = realize(&snapshot(&source).unwrap(), &[&buffer(a, &left), &buffer(b, &right)], &extents).unwrap();
    assert_eq!(outputs[0].element(), result.element(), "{expr} of {types:?}");
    let pairs = right.iter().flat_map(|&b| left.iter().map(move |&a| (a, b)));
    for ((a, b), found) in pairs.zip(scalars(&outputs[0])) {
        let wanted = result.integer(result.wrap(expected(a, b)));
        assert_eq!(result.integer(found.word()), wanted, "{expr} of {a} and {b} as {types:?}");
    }
}

fn wide(ty: Type) -> Type {
    ty.with_bits(2 * ty.bits)
}

fn signed(ty: Type) -> Type {
    ty.with_kind(Type::I8.kind)
}

fn saturate(ty: Type, value: i128) -> i128 {
    value.clamp(Range::of(ty).lo, Range::of(ty).hi)
}

/// `a / 2^amount` rounded down, but for high bits that no type keeps.
fn shift_right(a: i128, amount: i128) -> i128 {
    if amount >= 0 { a >> amount.min(100) } else { a << (-amount).min(100) }
}

fn round_right(a: i128, amount: i128) -> i128 {
    if amount > 0 { (a + (1 << (amount.min(100) - 1))) >> amount.min(100) } else { shift_right(a, amount) }
}

#[test]
fn widening() {
    for ty in NARROW {
        check("widening_add(a, b)", [ty; 2], wide(ty), |a, b| a + b);
        check("widening_sub(a, b)", [ty; 2], signed(wide(ty)), |a, b| a - b);
        check("widening_mul(a, b)", [ty; 2], wide(ty), |a, b| a * b);
        check("widening_mul(a, b)", [ty.unsigned(), signed(ty)], signed(wide(ty)), |a, b| a * b);
        check("widening_shift_left(a, b)", [ty, signed(ty)], wide(ty), |a, b| shift_right(a, -b));
        check("widening_shift_right(a, b)", [ty, signed(ty)], wide(ty), shift_right);
        check("widen_right_add(a, b)", [wide(ty), ty], wide(ty), |a, b| a + b);
        check("widen_right_sub(a, b)", [wide(ty), ty], wide(ty), |a, b| a - b);
        check("widen_right_mul(a, b)", [wide(ty), ty], wide(ty), |a, b| a * b);
    }
    check_value("widening_add(u8(200), i8(1))", "-55: i16");
    check_value("widening_mul(f16(300), f16(300))", "90000.0: f32");
}

#[test]
fn saturating() {
    for ty in ALL {
        check("saturating_add(a, b)", [ty; 2], ty, |a, b| saturate(ty, a + b));
        check("saturating_sub(a, b)", [ty; 2], ty, |a, b| saturate(ty, a - b));
        for to in ALL.into_iter().chain([Type::BOOL]) {
            check(&format!("saturating_cast({to}, a)"), [ty, Type::U16], to, |a, _| saturate(to, a));
        }
    }
    check_value("saturating_cast(u8, 300.5)", "255: u8");
    check_value("saturating_cast(bool, -2.0)", "false: bool");
}

#[test]
fn halving() {
    for ty in ALL {
        check("halving_add(a, b)", [ty; 2], ty, |a, b| (a + b) >> 1);
        check("rounding_halving_add(a, b)", [ty; 2], ty, |a, b| (a + b + 1) >> 1);
        check("halving_sub(a, b)", [ty; 2], ty, |a, b| (a - b) >> 1);
        check("absd(a, b)", [ty; 2], ty.unsigned(), |a, b| (a - b).abs());
    }
}

#[test]
fn shifting() {
    for ty in ALL {
        for amount in [signed(ty), ty.unsigned()] {
            check("a >> b", [ty, amount], ty, shift_right);
            check("a << b", [ty, amount], ty, |a, b| shift_right(a, -b));
            check("rounding_shift_right(a, b)", [ty, amount], ty, round_right);
            check("rounding_shift_left(a, b)", [ty, amount], ty, |a, b| round_right(a, -b));
        }
        for by in [-100, -9, -1, 0, 1, 3, 7, 8, 9, 64, 65, 100] {
            check(&format!("rounding_shift_right(a, {by})"), [ty, Type::U16], ty, |a, _| round_right(a, by));
            check(&format!("rounding_shift_left(a, {by})"), [ty, Type::U16], ty, |a, _| round_right(a, -by));
        }
    }
    check_value("rounding_shift_left(u8(255), u16(4))", "4080: u16");
}

#[test]
fn shifted_products() {
    for ty in NARROW {
        let bits = i128::from(ty.bits);
        for by in [0, 1, bits - 1, bits, 2 * bits] {
            let (plain, rounded) = (|a, b| shift_right(a * b, by), |a, b| round_right(a * b, by));
            check(&format!("mul_shift_right(a, b, {by})"), [ty; 2], ty, |a, b| saturate(ty, plain(a, b)));
            let computed = format!("rounding_mul_shift_right(a, b, u8({by}) + 0)");
            check(&computed, [ty; 2], ty, |a, b| saturate(ty, rounded(a, b)));
        }
    }
}

#[test]
fn dividing() {
    for ty in ALL {
        check("a / b", [ty; 2], ty, |a, b| a.checked_div_euclid(b).unwrap_or(0));
        check("a % b", [ty; 2], ty, |a, b| a.checked_rem_euclid(b).unwrap_or(0));
        check("div_round_to_zero(a, b)", [ty; 2], ty, |a, b| a.checked_div(b).unwrap_or(0));
        check("mod_round_to_zero(a, b)", [ty; 2], ty, |a, b| a.checked_rem(b).unwrap_or(0));
    }
}

#[test]
fn integer_lerp_rounds_to_the_nearest() {
    for ty in NARROW {
        let (weight, Range { lo, hi }) = (ty.unsigned(), Range::of(ty));
        let full = hi - lo;
        for one in [lo, 77, hi] {
            let nearest = |a: i128, b: i128| (2 * (a * (full - b) + one * b) + full).div_euclid(2 * full);
            check(&format!("lerp(a, {one}, b)"), [ty, weight], ty, nearest);
        }
    }
}

#[test]
fn lerp_scales_its_weight() {
    check_value("lerp(u8(0), u8(255), 0.5)", "127: u8");
    check_value("lerp(u8(10), u8(20), 7.0)", "20: u8");
    check_value("lerp(u8(1), u8(255), u16(65534))", "254: u8");
    check_value("lerp(u16(0), u16(65535), u8(1))", "257: u16");
    check_value("lerp(-100, 100, 1.0)", "100: i32");
    check_value("lerp(true, false, 0.501)", "false: bool");
    check_value("lerp(2.0, 4.0, 1.5)", "5.0: f32");
    check_value("lerp(0.5, 0.0, u8(255))", "0.0: f32");
    check_value("lerp(f16(1), f16(3), u16(65535))", "3.0: f16");
}
