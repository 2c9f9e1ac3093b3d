//! What the printer writes, and that it parses back.

use crate::graph::round_trip;
use sylvite_lang::front::{Draft, Expr, Func, Input, Param, RDom, Var, ops, sum};
use sylvite_lang::{Scalar, text};
use sylvite_runtime::ElementType;

#[track_caller]
fn check(source: &str, expected: &str) {
    let printed = round_trip(&text::parse(source, "test.syl").and_then(|draft| draft.snapshot()).unwrap());
    assert!(printed == expected, "printed as\n{printed}");
}

#[track_caller]
fn unchanged(source: &str) {
    check(source, source);
}

#[test]
fn every_statement() {
    unchanged(include_str!("../data/statements.syl"));
}

#[test]
fn every_directive() {
    unchanged(include_str!("../data/directives.syl"));
}

#[test]
fn sugar_is_expanded_where_the_graph_does_not_keep_it() {
    let source = include_str!("../data/unsharp.syl");
    let blend = "soft(x, y, c) * (1.0 - amount) + f32(image(x, y, c)) * amount";
    let expected = source.replace("lerp(soft(x, y, c), f32(image(x, y, c)), amount)", blend).replace("/ 9", "/ 9.0");
    check(source, &expected.replace("                       # optional", ""));
}

/// Checks how `expr` is printed, where `a`, `b` and `c` have the type `element`.
#[track_caller]
fn check_expr(element: &str, expr: &str, expected: &str) {
    let start = format!("param a: {element}\nparam b: {element}\nparam c: {element}\n\noutput f() = ");
    check(&format!("{start}{expr}"), &format!("{start}{expected}\n"));
}

#[track_caller]
fn same_exprs(element: &str, exprs: &[&str]) {
    exprs.iter().for_each(|expr| check_expr(element, expr, expr));
}

#[test]
fn brackets_only_where_needed() {
    check_expr("i32", "((a * b) + (c)) - (a / (-b))", "a * b + c - a / -b");
    same_exprs("i32", &["a - (b - c)", "(a + b) * c", "a * (b / c)", "-(a + b)", "!(a | b) & c", "(a < b) == (b < c)"]);
    same_exprs(
        "i32",
        &["a != b || a > 0 && b <= c", "(a == b || a < c) && b >= 1", "clamp(a, 0, b)", "max(a, min(b, c))"],
    );
}

#[test]
fn literals_are_plain_where_they_take_the_right_type() {
    check_expr("u8", "a + u8(1)", "a + 1");
    check_expr("f64", "select(a < f64(1), f64(0.1), b)", "select(a < 1.0, 0.1, b)");
    same_exprs(
        "u8",
        &["u8(1)", "u8(1) + 2", "u8(1) << a", "1 << 2", "0 - 1", "select(a > 0, i64(1), -2)", "exp(f64(1.0))"],
    );
}

#[test]
fn multiply_adds() {
    for element in ["f32", "f64"] {
        same_exprs(element, &["a * b + c", "a * b - c", "c - a * b", "a * b - 1.0", "c - 2.0 * b", "a * b + a * c"]);
        same_exprs(element, &["a * b - a * c", "-a * b + a * c", "a + b + a * b - b * c", "-(a * b) + c"]);
        check_expr(element, "mul_add(a, b, c)", "a * b + c");
        check_expr(element, "strict_float(a * b) + c", "strict_float(a * b + c)");
        check_expr(
            element,
            "strict_float(a * b * c + a * c + b * c) * 2",
            "strict_float(a * b * c + a * c + b * c) * 2.0",
        );
        check_expr(element, "strict_float(mul_add(a, b, c) * a) - b", "strict_float(mul_add(a, b, c) * a - b)");
        check_expr(element, "strict_float(a + b)", "a + b");
    }
}

#[test]
fn float_constants() {
    same_exprs("u8", &["-0.0", "inf", "-inf", "nan", "1e-45", "3.4028235e38", "f64(5e-324)", "f16(0.1)", "bf16(0.1)"]);
    same_exprs("u8", &["f16(65504.0)", "f64(nan)", "from_bits(f32, 0xffc00000)", "from_bits(f16, 0x7c01)"]);
    // Its shortest digits as an f32 round to its neighbour by way of f64.
    check_expr("u8", "from_bits(f32, 0x15ae43fd)", "7.0385307e-26");
}

#[test]
fn every_half_precision_constant() {
    for (element, first) in
        [ElementType::F16, ElementType::BF16].into_iter().flat_map(|e| (0..64).map(move |k| (e, k << 10)))
    {
        let values: Vec<Expr> = (first..first + 1024).map(|word| Scalar::from_word(element, word).into()).collect();
        let printed = round_trip(&Draft::new(vec![Func::new("f", (), values)]).snapshot().unwrap());
        assert!(printed.lines().all(|line| line.len() <= 120));
    }
}

#[test]
fn what_is_shared_and_not_small_gets_a_name() {
    unchanged("output f(x) = (x * 3 + 1) * (x * 3 + 1)\n");
    unchanged("param t1: i32\n\nlet t2 = (x * 3 + t1) * (x - 2) / (x + 4)\ng(x) = t2 * t2\noutput f(x) = g(x) + t2\n");
    unchanged("let t1 = print(x)\noutput f(x) = t1 + t1\n");
}

#[test]
fn a_long_statement_is_broken_after_its_outermost_operators() {
    let terms = |y: &str| format!("image(x - 1, {y}) * 2 + image(x, {y}) * 4 + image(x + 1, {y}) * 2");
    let (above, middle, below) = (terms("y - 1"), terms("y"), terms("y + 1"));
    check(
        &format!("input image: u8[x, y]\noutput f(x, y) = {above} + {middle} + {below}"),
        &format!(
            "input image: u8[x, y]\n\noutput f(x, y) = {above} + image(x - 1, y) * 2 +\n    \
             image(x, y) * 4 + image(x + 1, y) * 2 + {below}\n"
        ),
    );
}

#[test]
fn a_function_that_is_nearly_a_boundary_condition_is_written_out() {
    let start = "input a: u8[x]\n\noutput f";
    check(&format!("{start}(x) = a(clamp(likely(x), 2, 2 + (5 - 1)))"), &format!("{start} = repeat_edge(a, (2, 5))\n"));
    unchanged(&format!("{start}(x) = a(clamp(likely(x), 2, 3 + (5 - 1)))\n"));
    unchanged(&format!("{start}(y) = a(clamp(likely(y), 2, 2 + (5 - 1)))\n"));
}

#[test]
fn names_from_rust() {
    let (x, r) = (Var::new("x"), RDom::new("r", [(0, 3)]));
    let (image, shift) = (Input::<u8, 1>::new("größe 1"), Param::<i32>::new("x"));
    let first = Func::new("min", x, sum(image.repeat_edge().at(x + &r + &shift)));
    let second = Func::new("min", Var::new("for"), ops::min(first.at(0), 1));
    assert_eq!(
        round_trip(&Draft::new(vec![Func::new("a.b`\n", (), second.at(1))]).snapshot().unwrap()),
        "input `größe 1`: u8[x]\nparam x: i32\n\n\
         repeat_edge = repeat_edge(`größe 1`)\n\
         `sum`(x) = u8(0)\n\
         domain r = (0, 3)\n\
         `sum`(x) += repeat_edge(x + r.x + param(x))\n\
         `min`(x) = `sum`(x)\n\
         min_2(`for`) = min(`min`(0), 1)\n\
         output `a.b\\`\\n`() = min_2(1)\n"
    );
}
