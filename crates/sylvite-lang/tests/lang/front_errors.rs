//! What the front end refuses, and how it says so.

use crate::run::{cause, check_error, check_value};
use std::sync::{Arc, Mutex};
use sylvite_ir::Op;
use sylvite_ir::math::MathFn;
use sylvite_lang::ExternalFn;
use sylvite_lang::front::{AnyInput, Argument, Draft, Expr, Func, Input, Param, RDom, Var, ops, sum};
use sylvite_lang::schedule::{Action, Level};
use sylvite_runtime::ElementType;

#[test]
fn operands_of_the_wrong_type() {
    for (expr, expected) in [
        ("select(1, 2, 3)", "the condition of `select` has type i32, but must be bool"),
        ("select(true, u8(1), i8(1))", "the arms of `select` have different types, u8 and i8"),
        ("select(true, (1, 2), 3)", "the arms of `select` have 2 and 1 values"),
        ("u8(1) & i8(1)", "a bit operation needs two signed or two unsigned integers, but has u8 and i8"),
        ("1.0 ^ 1.0", "a bit operation needs two signed or two unsigned integers, but has f32 and f32"),
        ("1 && true", "`&&` needs bools, but was given i32"),
        ("1.0 << 1", "a shift needs an integer, but was given f32"),
        ("rounding_shift_right(1, 1.0)", "a shift needs an integer, but was given f32"),
        ("!1.0", "`!` needs an integer, but was given f32"),
        ("popcount(true)", "`popcount` needs an integer, but was given bool"),
        ("mux(0.5, 1, 2)", "`mux` needs an integer, but was given f32"),
        ("random_int(0.5)", "a random seed needs an integer, but was given f32"),
        ("halving_add(1.0, 1)", "a fixed-point operation needs an integer, but was given f32"),
        ("clamp(u8(1), 0, 1 + 1)", "a limit of `clamp` has type i32, but must be u8"),
        ("reinterpret(u8, 1)", "i32 cannot be reinterpreted as u8, which has another width"),
        ("lerp(u8(1), u16(1), 0.5)", "the ends of `lerp` have different types, u8 and u16"),
        ("lerp(1.0, 2.0, 1)", "the weight of `lerp` has type i32, but must be a float or unsigned"),
        ("lerp(i64(1), 2, 0.5)", "`lerp` does not take 64-bit integers"),
        ("mul_add(f32(1), f64(1), 1)", "the operands of `mul_add` have different types, f32 and f64"),
        ("mul_shift_right(u64(1), 1, 1)", "u64 has no wider type"),
        ("widen_right_add(u16(1), u16(1) + 1)", "the right operand has type u16, but must be u8"),
        ("require(1, 2)", "the condition of `require` or `print_when` has type i32, but must be bool"),
        ("require(true, 2, \"{} {}\", 3)", "the message has 2 gaps, but 1 values were given"),
        ("sum(1)", "`sum` needs a value that uses a reduction variable"),
    ] {
        check_value(expr, expected);
    }
}

#[test]
fn calls() {
    check_error("g(x) = x\nf(x) = g(x, x)", "in `f`: `g` has 1 axes, but is given 2 coordinates @:2");
    check_error(
        "g(x) = x\nf(x) = g(x * 0.5)",
        "in `f`: coordinate 0 of `g` has type f32, but must be i32 @:2 / cast it to i32",
    );
    check_error(
        "g(x) = x\nf(x) = g(u32(x))",
        "in `f`: coordinate 0 of `g` has type u32, but must be i32 @:2 / cast it to i32",
    );
    check_error(
        "g(x) = (x, x)\nf(x) = g(x) + 1",
        "in `f`: `g` has 2 values, but is used as one @:2 / pick one of them, as in f(x)[0]",
    );
    check_error("g(x) = (x, x)\nf(x) = g(x)[2]", "in `f`: there is no value 2 among 2 @:2 / the first value is [0]");
}

#[test]
fn first_definitions() {
    let distinct = "in `f`: the first definition must be given at distinct variables @:1 \
        / define it everywhere first, and then update it at these coordinates";
    check_error("f(x, x) = 0", distinct);
    check_error("f(0) = 0", distinct);
    check_error(
        "g(y) = 0\nf(x) = y",
        "in `f`: `y` is used, but is not one of its coordinates @:2 / add `y` to the left side",
    );
    check_error(
        "domain r = (0, 2)\nf(x) = r",
        "in `f`: the first definition uses the reduction variable `r.x` @:2 \
         / wrap the value in sum(...), or use the variable in an update",
    );
    check_error(
        "f(x) = 0 where x > 0",
        "in `f`: the first definition cannot have a domain or a condition @:1 \
         / define it everywhere first, and then update it",
    );
    check_error("f(x) = ()", "in `f`: a function needs from 1 to 1024 values, but has 0 @:1");
    let many = (0..65).map(|axis| format!("v{axis}")).collect::<Vec<_>>().join(", ");
    check_error(&format!("f({many}) = 0"), "in `f`: `f` has 65 axes, but the limit is 64 @:1");
}

#[test]
fn updates() {
    check_error(
        "f(x) = u8(0)\nf(x) += x",
        "in `f`: its type is u8, but the update has type i32 @:2 \
         / cast the update to u8, or give the first definition the type i32",
    );
    check_error("f(x) = 0\nf(x) = (1, 2)", "in `f`: it has 1 values, but the update gives 2 @:2");
    check_error(
        "f(x) = 0\nf(x + 1) = 1",
        "in `f`: the update uses `x`, but does not have it alone in its own place on the left @:2 \
         / use a reduction variable to run over those coordinates in order",
    );
    check_error(
        "f(x) = 0\nf(x) = f(x - 1)",
        "in `f`: the update reads `f` at another `x` than it writes @:2 \
         / use a reduction variable in place of `x`, so that the order is defined",
    );
    check_error(
        "f(x) = 0\ng(x) = f(x)\nf(x) = 1",
        "in `f`: it cannot be updated, because `g` already uses it @:3 / move the update before the definition of `g`",
    );
    check_error(
        "f(x) = 0\ng(x) = f(x)\nh(x) = g(x)\nf(x) = h(x)",
        "in `f`: the update makes a cycle: it uses `h`, which uses `g`, which uses `f` @:4 \
         / compute both in one function with a tuple, or give the later value a function of its own",
    );
}

#[test]
fn domains() {
    check_error(
        "domain r = (0, 2)\ndomain s = (0, 2)\nf(r) += s",
        "in `f`: two reduction domains are used at once, `r` and `s` @:3 / make one domain with the axes of both",
    );
    check_error(
        "input a: i32[]\ndomain r = (0, a())",
        "in `r`: the limits of `r.x` may depend only on parameters and the shapes of buffers @:2 \
         / give it its largest range, and leave points out with `where`",
    );
    check_error("domain r = (0, 2.5)", "in `r`: a limit of `r.x` has type f32, but must be i32 @:1 / cast it to i32");
    check_error("domain r = i: (0, 2), i: (0, 2)", "in `r`: `r` has two axes called `i` @:1");
    check_error(
        "domain r = (0, 2), (0, 2)\nf(x) += r",
        "in `f`: `r` has 2 axes, so it is not one value @:2 / name an axis, such as x",
    );
    check_error(
        "domain r = (0, 2)\ndomain s = (0, 2)\n  where r > 0",
        "in `s`: a condition of `s` uses a variable of another domain @:3",
    );
    check_error(
        "f(x) += 1 where 1",
        "in `f`: the condition of `where` has type i32, but must be bool @:1 / compare it with 0",
    );
    check_error(
        "f(x) = 0\ndomain r = x: (0, 2)\nf(0) += 1 for r",
        "in `f`: `x` names both a variable and a reduction variable @:3 / rename one of them",
    );
}

#[test]
fn boundaries_shapes_and_external_stages() {
    let start = "input a: u8[x]\n";
    let check = |source: &str, expected| check_error(&format!("{start}{source}"), expected);
    check(
        "f = constant_exterior(a, 0.5)",
        "in `f`: the exterior value has type f32, but must be u8 @:2 / cast it to u8",
    );
    check("f = constant_exterior(a, (1, 2))", "in `f`: it has 1 values, but 2 are given for the exterior @:2");
    check("f = repeat_edge(a, (0, 1), (0, 1))", "in `f`: `a` has 1 axes, but is given 2 coordinates @:2");
    check("f(x) = 0\nf = repeat_edge(a)", "in `f`: it is already defined @:3");
    check("f(x) = a.height", "in `f`: `a` has 1 axes, so it has no axis 1 @:2");
    check("g(x) = 0\noutput f(x) = g.width", "in `f`: `g` is not an input or output with an axis 0 @:3");
    let data = "in `f`: what an external function reads may not depend on data @:2 \
        / list calls whose coordinates use its variables and parameters, and scalars that use parameters";
    check("extern f(x): u8 = code(a(a(x)))", data);
    check("extern f(x): u8 = code(undef(u8))", data);
    check(
        "extern f(x): u8 = code()\nf(0) = 1",
        "in `f`: a function that is external, or that a directive made, cannot be updated @:3",
    );
}

#[test]
fn a_mistake_in_rust_points_at_its_line_and_travels_to_the_snapshot() {
    let x = Var::new("x");
    let (wrong, line) = (ops::u8(x) + 256, line!());
    let first = Func::new("first", x, wrong * 2);
    let error = Draft::new(vec![Func::new("second", x, first.at(x) + 1)]).snapshot().err().unwrap();
    assert_eq!(error.message(), "in `first`: the literal 256 does not fit u8");
    assert_eq!(error.location().unwrap().to_string(), format!("{}:{line}", file!()));
}

#[test]
fn expressions_that_only_rust_can_write() {
    let (x, r) = (Var::new("x"), RDom::new("r", [(0, 2)]));
    let check = |e: Expr, expected: &str| assert_eq!(e.check().unwrap_err().message(), expected);
    check(Func::undefined("g").at(x), "`g` is used before it is defined");
    check(Func::new("g", x, (1, 2)).at(x), "`g` has 2 values, but is used as one");
    check(r.y().into(), "`r` has 1 axes, so it has no axis 1");
    check(ops::min_of(()), "`min` and `max` need at least one value");
    check(ops::mux(x, ()), "`mux` needs at least one value");
    check(ops::binary(Op::Sqrt, 1.into(), 2.into()), "Sqrt is not an operator");
    check(ops::math(MathFn::Exp, Vec::new()), "`exp` takes 1 operands");
    let total = Func::undefined("total");
    total.add(x, &r);
    check(
        total.update(0).rfactor([(&r, Var::new("u"))]).at((x, x)),
        "`total_intm` is a part of `total`, and cannot be called",
    );
    check(sum(x), "`sum` needs a value that uses a reduction variable");
    let error = total.try_set_external(x, &[ElementType::U8], (), ExternalFn::unbound("code")).unwrap_err();
    assert_eq!(error.message(), "in `total`: it is already defined");
    let error = Param::<u8>::new("p").set_default((-1).into()).unwrap_err();
    assert_eq!(error.message(), "`p` has type u8, which cannot hold -1");
}

#[test]
fn a_refused_update_leaves_the_function_as_it_was() {
    let (x, f) = (Var::new("x"), Func::undefined("f"));
    assert!(f.try_combine(x + 1, Op::Add, 1).is_err());
    assert!(!f.is_defined() && f.try_set(x, 1.0).is_ok() && f.check().is_ok());
}

#[test]
fn outputs_and_arguments() {
    let (x, a) = (Var::new("x"), Input::<u8, 1>::new("a"));
    let f = Func::new("f", x, a.at(x));
    assert_eq!(cause(&Draft::default()), "the pipeline has no output");
    assert_eq!(cause(&Draft::new(vec![Func::undefined("g")])), "the output `g` has no definition");
    assert_eq!(cause(&Draft::new(vec![f.clone(), f.clone()])), "the output `f` is listed twice");
    assert_eq!(
        cause(&Draft::new(vec![f.in_(&[])])),
        "the output `f_in` was made by a directive, so it exists only inside another pipeline"
    );
    let listing =
        |arguments: Vec<Argument>| cause(&Draft { arguments: Some(arguments), ..Draft::new(vec![f.clone()]) });
    assert_eq!(listing(Vec::new()), "the pipeline uses `a`, which is not among its arguments");
    assert_eq!(listing(vec![(&a).into(), (&a).into()]), "`a` is listed twice among the arguments");
    let huge = AnyInput::new("huge", ElementType::U8, 65);
    assert_eq!(listing(vec![(&a).into(), (&huge).into()]), "`huge` has 65 axes, but the limit is 64");
}

#[test]
fn directives() {
    let x = Var::new("x");
    let check = |schedule: &dyn Fn(&Func), expected: &str| {
        let g = Func::new("g", x, x);
        schedule(&g);
        assert_eq!(cause(&Draft::new(vec![Func::new("f", x, g.at(x))])), expected);
    };
    check(&|g| _ = g.vectorize(x, g.at(0)), "a directive may depend only on parameters and the shapes of buffers");
    check(&|g| _ = g.tile((x, "y"), x, "xi", [8]), "the lists given to `tile` have different lengths");
    check(
        &|g| _ = g.compute_at(&Func::new("h", x, x), x),
        "`g` is scheduled in terms of `h`, which is not part of this pipeline",
    );
    check(
        &|g| _ = g.update(0).record(Action::Memoize),
        "a directive about the whole of `g` is given for an update or specialization",
    );
    check(&|g| _ = g.record(Action::Specialize), "a specialization of `g` has no condition");
    check(
        &|g| _ = (0..100).fold(g.specialize(true), |stage, _| stage.specialize(true)),
        "the specializations of `g` are nested more than 100 deep",
    );
    let cell = Arc::new(Mutex::new(None));
    check(&|g| _ = g.record(Action::Compute(Level::Late(cell.clone()))), "a loop level was never set");
    *cell.lock().unwrap() = Some(Level::Late(cell.clone()));
    check(&|g| _ = g.record(Action::Compute(Level::Late(cell.clone()))), "a loop level is set to itself");
}
