//! Updates, reductions, tuples, outputs and parameters.

use crate::run::{check, outcome, row, snapshot};
use sylvite_lang::front::{Draft, Func, RDom, Var, argmax, sum};
use sylvite_lang::{Arg, Scalar, interpret};
use sylvite_runtime::{Buffer, ElementType};

#[test]
fn updates_run_in_order() {
    check("output f(x) = x\nf(2) = f(3) * 10\nf(x) += 1\nf(x) *= 2\nf(0) -= 5\nf(1) /= 4", 4, "-3 1 62 8");
}

#[test]
fn an_undefined_function_starts_at_the_identity() {
    check("domain r = (2, 5)\noutput f(r) += 1", 10, "0 0 1 1 1 1 1 0 0 0");
    check("domain r = (1, 4)\noutput f(x) *= r + x", 2, "24 120");
    check("param k: i32 = 1\noutput f(k) -= 0.5", 2, "0.0 -0.5");
}

#[test]
fn scans() {
    check("domain r = (1, 4)\noutput f(x) = x + 1\nf(r) += f(r - 1)", 6, "1 3 6 10 15 6");
    check("domain r = (0, 3)\noutput f(x) = x\nf(2 - r) += f(3 - r)", 4, "6 6 5 3");
    check("domain r = (1, 3)\ng(x, y) = x\ng(x, r) = g(x, r - 1) * 2\noutput f(x) = g(x, 3)", 3, "0 8 16");
}

#[test]
fn a_domain_runs_with_x_innermost() {
    check("domain r = (1, 2), (3, 2)\noutput f(x) = 0\nf(0) = f(0) * 100 + r.y * 10 + r.x", 1, "31324142");
    check("domain r = i: (1, 2), j: (0, 2)\noutput f(x) = 0\nf(j) += i", 3, "3 3 0");
    check("domain r = (0, 1), (0, 1), (0, 1), (0, 1), (2, 3)\noutput f(x) = sum(r.4) + r.4.min * r.4.extent", 1, "15");
}

#[test]
fn a_histogram() {
    let source = "input a: u8[x]\ndomain r = (a.x.min, a.width)\noutput f(a(r)) += u16(1)";
    assert_eq!(outcome(snapshot(source), &[&row::<u8>(&[3, 0, 3, 200, 3, 1])], &[4]), "1 1 0 3");
}

#[test]
fn an_empty_domain_does_nothing() {
    check("domain r = (0, 0)\ndomain s = (5, -3), (0, 2)\noutput f(x) = 7\nf(x) = r\nf(x) = s.y", 1, "7");
}

#[test]
fn a_domain_may_not_pass_the_greatest_coordinate() {
    let expected = "error: a reduction domain runs past the greatest i32\n  --> test.syl:2";
    check("domain r = (2147483647, 2)\noutput f(x) += r", 1, expected);
}

#[test]
fn a_domain_that_is_not_mentioned() {
    check("domain r = (0, 5)\noutput f(x) = x\nf(x) *= 2 for r", 3, "0 32 64");
    check("domain r = (0, 5)\noutput f(x) = sum(r, x)", 3, "0 5 10");
}

#[test]
fn conditions() {
    check("domain r = (0, 4), (0, 4) where r.x < r.y\noutput f(r.y) += 1", 4, "0 1 2 3");
    check(
        "domain r = (0, 9)\noutput f(x) += r where r < x, r % 2 == 1\nf(x) += 100 * r where r == 1",
        5,
        "100 100 101 101 104",
    );
    check("domain r = (0, 9)\noutput f(x) = x + 1\nf(x) *= 2 for r where f(x) < 10", 3, "16 16 12");
    check("output f(x) = x\nf(x) = 0 where x % 2 == 1", 4, "0 0 2 0");
    check("domain r = (0, 9) where r <= x\noutput f(x) = sum(r)", 4, "0 1 3 6");
}

#[test]
fn a_condition_without_loads_guards_the_others() {
    let source = "input a: i32[x]\ndomain r = (0, 9)\noutput f(x) += a(r) where a(r) > 1, r < a.width";
    assert_eq!(outcome(snapshot(source), &[&row(&[1, 2, 3])], &[1]), "5");
}

#[test]
fn inline_reductions() {
    let start = "domain r = (1, 3)\noutput f(x) = ";
    check(&format!("{start}(sum(r + x), product(r + x), minimum(r - x), maximum(u8(r)))"), 2, "6 9 | 6 24 | 1 0 | 3 3");
    check("domain r = (0, 0)\noutput f(x) = (minimum(f32(r)), maximum(i8(r)))", 1, "inf | -128");
    check("domain r = (1, 3)\ndomain s = (0, 2)\noutput f(x) = sum(r, product(s, r + s + x))", 2, "20 38");
    check("domain r = (0, 3)\ndomain s = (0, 2)\noutput f(r) += sum(s, r * r + s)", 4, "1 3 9 0");
}

#[test]
fn floats_are_added_in_the_order_written() {
    check("domain r = (0, 3)\noutput f(x) = sum(mux(r, 1e8, 1.0, -1e8))", 1, "0.0");
}

#[test]
fn argmin_and_argmax_find_the_first() {
    check("domain r = (0, 9)\noutput f(x) = argmin(abs(r % 4 - x))", 5, "0 1 2 3 3 | 0 0 0 0 1");
    check(
        "domain r = (0, 3), (0, 3)\nlet i, j, most = argmax(min(r.x + 2 * r.y, 4))\noutput f(x) = (i, j, most)",
        1,
        "2 | 1 | 4",
    );
}

#[test]
fn the_values_of_a_tuple_are_written_together() {
    check("domain r = (0, 10)\noutput f(x) = (0, 1)\nf(x) = (f(x)[1], f(x)[0] + f(x)[1]) for r", 1, "55 | 89");
    check("g(x) = (x, 0.5)\noutput f(x) = g(x + 1)\nf(x) += (1, 2)", 2, "2 3 | 2.5 2.5");
}

#[test]
fn several_outputs_in_the_order_listed() {
    check("output a(x) = x\noutput b(x) = a(x + 1) * 2", 2, "0 1 | 2 4");
    check("a(x) = x\nb(x) = a(x + 1) * 2\noutput b, a", 2, "2 4 | 0 1");
}

#[test]
fn shapes() {
    let source = "input a: u8[i, j, k]\nlast(x) = f.x.max\n\
        output f(x) = mux(x, a.width, a.height, a.channels, a.j.min, a.dim(1).max, a.k.stride, last(0))";
    let input = Buffer::zeros(ElementType::U8, &[2, 3, 4]).unwrap().with_mins(&[0, 5, 0]).unwrap();
    assert_eq!(outcome(snapshot(source), &[&input], &[7]), "2 3 4 5 7 6 6");
}

#[test]
fn parameters() {
    let algorithm = snapshot("param n: u8 in 1..=9\nparam k: f64 = 0.1\noutput f() = n * k").unwrap().algorithm;
    let call = |args: &[Scalar]| {
        let mut output = Buffer::zeros(ElementType::F64, &[]).unwrap();
        let args: Vec<_> = args.iter().map(|&value| Arg::Scalar(value)).collect();
        let outcome = interpret(&algorithm, true, &args, &mut [output.view_mut()], &|_| {});
        outcome.map_or_else(|error| error.message().to_owned(), |()| output.get::<f64>(&[]).unwrap().to_string())
    };
    assert_eq!(call(&[2.into()]), "0.2");
    assert_eq!(call(&[2.into(), 4.into()]), "8");
    assert_eq!(call(&[]), "no value was given for `n`");
    assert_eq!(call(&[0.into()]), "`n` is 0, but must be at least 1");
    assert_eq!(call(&[10.into()]), "`n` is 10, but must be at most 9");
    assert_eq!(call(&[300.into()]), "`n` has type u8, which cannot hold 300");
    assert_eq!(call(&[1.into(); 3]), "the pipeline takes 2 arguments, but 3 were given");
}

#[test]
fn arrays_must_match_their_declarations() {
    let cause = |inputs: &[&Buffer]| outcome(snapshot("input a: u8[x]\noutput f(x) = a(x)"), inputs, &[1]);
    assert!(cause(&[]).starts_with("error: no array was given for `a`\n  --> test.syl:1"));
    assert!(cause(&[&row(&[1i8])]).starts_with("error: `a` holds u8, but the array given holds i8"));
    let square = Buffer::zeros(ElementType::U8, &[1, 1]).unwrap();
    assert!(cause(&[&square]).starts_with("error: `a` has 1 axes, but the array given has 2"));
}

#[test]
fn the_same_from_rust() {
    let (x, r) = (Var::new("x"), RDom::new("r", [(0, 5)]));
    let counts = Func::undefined("counts");
    counts.add(&r / 2, 1);
    r.where_(r.x().ne(2));
    let f = Func::new("f", x, (sum(counts.at(&r) * x), &argmax(&r * (4 - &r))[0]));
    assert_eq!(outcome(Draft::new(vec![f]).snapshot(), &[], &[3]), "0 4 8 | 1 1 1");
}
