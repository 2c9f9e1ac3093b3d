//! Very long and very deep pipelines on an ordinary test thread, and that dropping frees everything.

use crate::graph::round_trip;
use crate::run::{check, check_error, outcome};
use std::fmt::Write;
use std::sync::Arc;
use sylvite_lang::front::{Draft, Expr, Func, Input, RDom, Var, ops, with_location};
use sylvite_lang::{ExternalFn, text};
use sylvite_runtime::{ElementType, Location};

/// The text of `f(x) = value`, once it is seen to round-trip and to give `expected`.
fn check_built(value: Expr, expected: &str) -> String {
    let snapshot = Draft::new(vec![Func::new("f", Var::new("x"), value)]).snapshot().unwrap();
    let printed = round_trip(&snapshot);
    assert_eq!(outcome(Ok(snapshot), &[], &[2]), expected);
    printed
}

#[test]
fn an_expression_of_100_000_operations() {
    let x = Expr::from(Var::new("x"));
    check_built((0..100_000).fold(x.clone(), |sum, _| sum + 1), "100000 100001");
    check_built((0..100_000).fold(x.clone(), |rest, _| 1 - rest), "0 1");
    check_built((0..50_000).fold(ops::f32(&x), |e, _| ops::strict_float(-(e * 1.0 - 0.0))), "0.0 1.0");
}

#[test]
fn text_is_linear_in_the_graph() {
    let doubled = (0..1000).fold(Expr::from(Var::new("x")), |e, _| ops::max(&e, &e));
    assert!(check_built(doubled, "0 1").len() < 50 * 1000);
}

#[test]
fn a_chain_of_20_000_functions() {
    let x = Var::new("x");
    let last = (0..20_000).fold(Func::new("step", x, x), |before, _| {
        before.compute_root();
        Func::new("step", x, before.at(x) + 1)
    });
    check_built(last.at(x), "20000 20001");
}

#[test]
fn long_text() {
    check(&format!("output f(x) = x{}", " + x * 1".repeat(50_000)), 2, "0 50001");
    check(&format!("output f(x) = 0\nf(x) = f(x){}", " + x".repeat(100_000)), 2, "0 100000");
    let mut chain = "f0(x) = x\n".to_owned();
    (1..=2000).for_each(|k| writeln!(chain, "f{k}(x) = f{}(x) + 1", k - 1).unwrap());
    check(&format!("{chain}output f2000\nschedule {{ f1{} }}", ".unroll(x)".repeat(50_000)), 1, "2000");
    check(&format!("output f(x) = require(true, x, \"{}\")", "a\\n".repeat(500_000)), 1, "0");
}

#[test]
fn a_long_chain_of_wrappers() {
    let source = format!("g(x) = x\noutput f(x) = g(x)\nschedule {{\nw0 = g.in()\n{}}}", {
        (1..20_000).fold(String::new(), |lines, k| lines + &format!("w{k} = w{}.in()\n", k - 1))
    });
    assert_eq!(text::parse(&source, "test.syl").unwrap().snapshot().unwrap().schedule.len(), 20_000);
}

#[test]
fn nesting_up_to_the_limit() {
    let depth = text::DEEPEST_NESTING;
    // Each level climbs through every precedence, which takes the most stack.
    let level = "i32(false || true && 1 == 0 | 0 ^ 1 & 1 << 0 + 0 * ";
    check(&format!("output f(x) = {}x{}", level.repeat(depth), ")".repeat(depth)), 1, "1");
    for opening in ["(", "-", "!", "f(", "a.b("] {
        check_error(
            &format!("f(x) = {}", opening.repeat(1_000_000)),
            "in `f`: the expression is nested more than 100 deep @:1 / give its inner parts names with `let`",
        );
    }
}

#[test]
fn chains_that_nest_are_limited() {
    let source = |link: &str, count| format!("param p: bool\noutput f(x) = x\nschedule {{ f{} }}", link.repeat(count));
    check(&source(".specialize(p)", 100).replace("bool", "bool = true"), 1, "0");
    for link in [".specialize(p)", ".in()"] {
        let expected = "in `f`: the chain has more than 100 of `specialize`, `in`, `clone_in` and `rfactor` @:3";
        check_error(&source(link, 50_000), expected);
    }
    check_error(&source(".rfactor(r, u)", 64), "in `f`: `rfactor` would make a function of more than 64 axes @:3");
}

#[test]
fn nothing_outlives_its_handles() {
    // Every handle, definition and directive that is made here holds a location with this file.
    let file: Arc<str> = "tracked".into();
    with_location(Location::new(file.clone(), 1), || {
        let (x, a, b) = (Var::new("x"), Input::<i32, 1>::new("a"), Input::<i32, 1>::new("b"));
        a.dim(0).set_extent(b.width()).set_estimate(0, a.width()).set_min(a.at(0));
        b.dim(0).set_extent(a.width());
        a.in_(&[]).vectorize(x, a.width()).specialize(b.width().gt(0));
        let (f, r) = (Func::new("f", x, a.at(x)), RDom::new("r", [(0, a.width())]));
        r.where_(f.at(&r).gt(r.x()));
        f.set(&r, f.at(&r - 1) + f.in_(&[]).at(0));
        f.update(0).rfactor([(&r, x)]).compute_at(&f, x);
        let g = Func::external("g", x, &[ElementType::I32], f.at(x), ExternalFn::unbound("code"));
        f.compute_at(&g, x).compute_with(&g, x).prefetch(&a, x, x, g.output_dim(0).extent());
        f.specialize(g.at(0).gt(0));
        f.set(x, g.at(x));
        assert!(f.check().is_err() && Arc::strong_count(&file) > 10);
    });
    assert_eq!(Arc::strong_count(&file), 1);
}
