//! Types, literals, and the values of the basic operations.

use crate::run::{check_value as check, snapshot};
use sylvite_lang::interpret;
use sylvite_runtime::{Buffer, ElementType};

#[test]
fn promotion() {
    check("u8(200) + u8(100)", "44: u8");
    check("u8(200) + u16(100)", "300: u16");
    check("u8(200) + i8(1)", "-55: i8");
    check("u32(1) + i8(-2)", "-1: i32");
    check("i64(3) * f16(0.5)", "1.5: f16");
    check("f32(1) + f64(1)", "2.0: f64");
    check("f16(1) + bf16(1)", "2.0: bf16");
    check("bf16(1) + f16(1)", "2.0: f16");
    check("true + u8(1)", "2: u8");
    check("true + true", "false: bool");
    check("false < true", "true: bool");
    check("min(u8(200), i16(-1), 5)", "-1: i16");
}

#[test]
fn literals() {
    check("7", "7: i32");
    check("0.1", "0.1: f32");
    check("-2147483648", "-2147483648: i32");
    check("2147483648", "the literal 2147483648 does not fit i32");
    check("u8(1) + 255", "0: u8");
    check("u8(1) + 256", "the literal 256 does not fit u8");
    check("u8(1) == -1", "the literal -1 does not fit u8");
    check("u64(0) + 0xffff_ffff_ffff_ffff", "18446744073709551615: u64");
    check("f64(1) * 0.1", "0.1: f64");
    check("f64(1) * f32(0.1)", "0.10000000149011612: f64");
    check("u8(3) * 0.5", "1.5: f32");
    check("1 / 2.0", "0.5: f32");
    check("f16(1) / 4", "0.25: f16");
    check("select(true, 1, 2.0)", "1.0: f32");
    check("select(false, 1, false, 2, u8(3))", "3: u8");
}

#[test]
fn casts() {
    check("u8(300)", "44: u8");
    check("u8(-1)", "255: u8");
    check("cast(u8, 300.0)", "255: u8");
    check("i8(f64(-234.7) * 1)", "-128: i8");
    check("i8(i32(f64(-234.7) * 1))", "22: i8");
    check("i32(-2.9)", "-2: i32");
    check("i32(nan * 1.0)", "0: i32");
    check("u64(inf)", "18446744073709551615: u64");
    check("bool(256 * 1)", "true: bool");
    check("bool(-0.0)", "false: bool");
    check("bool(nan)", "true: bool");
    check("reinterpret(u16, f16(f64(1) + 0.00048828125 + 9.094947017729282e-13))", "15361: u16");
    check("reinterpret(i32, -0.0)", "-2147483648: i32");
    check("reinterpret(u32, f32(from_bits(f32, 0x7f800001)))", "2139095041: u32");
}

#[test]
fn integers_wrap() {
    check("2147483647 + 1 > 2147483647", "false: bool");
    check("i8(-128) / -1", "-128: i8");
    check("-u8(1)", "255: u8");
    check("i64(1) << 63", "-9223372036854775808: i64");
    check("abs(i8(-128))", "128: u8");
}

#[test]
fn division_is_euclidean() {
    for (a, b, quotient, remainder) in [(-7, 2, -4, 1), (7, -2, -3, 1), (-7, -2, 4, 1), (7, 0, 0, 0)] {
        check(&format!("{a} / {b}"), &format!("{quotient}: i32"));
        check(&format!("{a} % {b}"), &format!("{remainder}: i32"));
    }
    check("-7.5 % 2", "0.5: f32");
    check("bf16(7) % 4", "3.0: bf16");
    check("f64(-236) / 0.0", "-inf: f64");
}

#[test]
fn shifts() {
    check("u8(255) << 8", "0: u8");
    check("i8(-2) >> 1000", "-1: i8");
    check("i8(-2) >> u8(200) + 0", "-1: i8");
    check("u8(8) << -2", "2: u8");
    check("u8(8) >> i8(-2) + 0", "32: u8");
    check("u8(8) << i8(-128) + 0", "0: u8");
    check("u8(255) << i32(4)", "4080: u32");
    check("1 << u8(9)", "512: i32");
    check("u32(0xffffffff) << u32(0) - u32(0xfffffffc)", "4294967280: u32");
}

#[test]
fn bits() {
    check("u8(12) & u16(10) | 1 ^ u16(3)", "10: u16");
    check("!u8(1)", "254: u8");
    check("!true || false && true", "false: bool");
    check("popcount(i8(-1))", "8: i8");
    check("count_leading_zeros(u16(0))", "16: u16");
    check("count_trailing_zeros(u64(8))", "3: u64");
}

#[test]
fn floats() {
    check("nan != nan", "true: bool");
    check("nan >= 0.0", "false: bool");
    check("min(nan, 1.0)", "1.0: f32");
    check("max(1.0, nan)", "1.0: f32");
    check("min(0.0, -0.0)", "-0.0: f32");
    check("max(-0.0, 0.0)", "0.0: f32");
    check("-(0.0 * 1.0)", "-0.0: f32");
    check("round(2.5)", "2.0: f32");
    check("floor(-0.5) + ceil(0.5) * 4 + trunc(-2.5) * 16", "-29.0: f32");
    check("fract(-1.25)", "-0.25: f32");
    check("sqrt(u8(16))", "4.0: f32");
    check("sqrt(bf16(16))", "4.0: f32");
    check("is_nan(nan) && is_inf(-inf) && !is_finite(nan) && is_finite(f16(1))", "true: bool");
}

#[test]
fn choices() {
    check("clamp(u8(9), 2, 5)", "5: u8");
    check("clamp(0, 5, 2)", "5: i32");
    check("clamp(7, u8(0), u8(3) + 1)", "4: u8");
    check("clamp(i32(7), 0.0, 1.0)", "1: i32");
    check("mux(1, 10, 20, 30)", "20: i32");
    check("mux(-1, 10, 20, 30)", "30: i32");
    check("mux(3, u8(10), 20, 30)", "30: u8");
    check("select(false, (1, 2.0), (3, 4.0))[1]", "4.0: f32");
    check("likely(u8(3))", "3: u8");
}

#[test]
fn a_constant_power_is_multiplied_out() {
    check("pow(u8(3), 6)", "217: u8");
    check("pow(f64(2), -2)", "0.25: f64");
    check("pow(nan, 0)", "1.0: f32");
    check("fast_pow(3.0, 2)", "9.0: f32");
}

#[test]
fn library_functions_take_the_type_of_their_first_typed_operand() {
    let types = [
        ("exp(u8(1))", ElementType::F32),
        ("log(f16(1))", ElementType::F16),
        ("pow(f32(2), f64(2))", ElementType::F32),
        ("pow(2, f64(2))", ElementType::F64),
        ("hypot(f32(2), f64(2))", ElementType::F64),
    ];
    for (expr, element) in types {
        let algorithm = snapshot(&format!("output f() = {expr}")).unwrap().algorithm;
        assert_eq!(algorithm.signature.outputs[0].element, element, "{expr}");
    }
}

#[test]
fn library_functions_are_evaluated() {
    check("abs(exp(f64(1)) - 2.718281828459045) < 1e-15 && abs(pow(2, 0.5) - sqrt(2)) < 1e-6", "true: bool");
    check("exp(inf) == inf && is_nan(log(-1)) && fast_exp(-1000) == 0", "true: bool");
    check("hypot(f16(3), 4)", "5.0: f16");
}

/// Whether the product of `a` with itself in `body` keeps its last bit, which only a fused one can.
#[track_caller]
fn fuses(body: &str, has_fma: bool) -> bool {
    let lets = "let a = 1.000244140625\nlet square = 1.00048828125\nlet product = a * a\ndomain r = (0, 1)";
    let algorithm = snapshot(&format!("{lets}\n{body}\noutput f")).unwrap().algorithm;
    let mut output = Buffer::zeros(ElementType::F32, &[]).unwrap();
    interpret(&algorithm, has_fma, &[], &mut [output.view_mut()], &|_| {}).unwrap();
    let residue = output.get::<f32>(&[]).unwrap().abs();
    assert!(residue == 0.0 || residue == 0.5f32.powi(24), "{body} gives {residue}");
    residue != 0.0
}

#[test]
fn a_product_that_is_a_direct_operand_is_fused() {
    for body in [
        "f() = a * a - square",
        "f() = square - a * a",
        "f() = -square + a * a",
        "f() = product - square + 0 * product",
        "f() = a * a - square * 1.0",
        "f() = -square\nf() += a * a",
        "f() = square\nf() -= a * a",
        "domain s = (0, 2)\nf() = sum(select(s == 0, -square, a) * select(s == 0, 1.0, a))",
        "f() = strict_float(mul_add(a, a, -square))",
    ] {
        assert!(fuses(body, true), "{body}");
        assert!(!fuses(body, false), "{body}");
    }
}

#[test]
fn other_products_are_rounded() {
    for body in [
        "f() = square * 1.0 - a * a",
        "f() = strict_float(a * a - square)",
        "f() = strict_float(a * a) - square",
        "f() = strict_float(abs(product - square))",
        "f() = -(a * a) + square",
        "f() = absd(a * a, square)",
        "g() = a * a\nf() = g() - square",
    ] {
        assert!(!fuses(body, true), "{body}");
    }
}

#[test]
fn half_precision_is_never_fused() {
    check("f16(1.03125) * 1.015625 - 1.046875", "0.0: f16");
}
