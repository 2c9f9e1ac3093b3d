//! `require`, `print` and `undef` in compiled code.

use crate::support::{assert_mentions, line, parse, realize, vars};
use std::sync::Mutex;
use sylvite::{ElementType, Func, Hooks, Pipeline, RDom, print_when, require, undef};

#[test]
fn a_requirement_fails_only_where_a_result_depends_on_it() {
    for stored in [false, true] {
        let [x, ..] = vars();
        let f = Func::new("f", x, require((x % 2).eq(0) & x.lt(20), x, "{} will not do", x));
        let out = Func::new("out", x, f.at(2 * x));
        if stored {
            f.compute_root().vectorize(x, 8);
            out.vectorize(x, 4);
        }
        let pipeline = Pipeline::new(&out);
        assert_eq!(realize::<i32>(&pipeline, &[], &[10])[9], 18);
        let error = pipeline.compile().unwrap().run((), &mut [0; 11]).unwrap_err();
        assert_mentions(&error, &["a requirement of `f` failed: 20 will not do", "effects.rs:"]);
    }
}

#[test]
fn a_requirement_on_a_parameter_costs_nothing_until_it_fails() {
    let kernel =
        parse("param n: i32\noutput out(x) = require(n > 0, x / n, \"n is {}\", n)\nschedule { out.vectorize(x, 8) }")
            .compile()
            .unwrap();
    kernel.run((2,), &mut [0; 16]).unwrap();
    assert!(kernel.report().vectorized > 0);
    assert_mentions(&kernel.run((-3,), &mut [0; 16]).unwrap_err(), &["n is -3", "test.syl:2"]);
}

#[test]
fn a_tail_prints_nothing_extra() {
    let ([x, ..], lines) = (vars(), Mutex::new(Vec::new()));
    let out = Func::new("out", x, print_when(x.gt(2), x, "at {}: {}", (x, x * 0.5)));
    out.vectorize(x, (4, sylvite::Tail::ShiftInwards));
    let print = |line: &str| lines.lock().unwrap().push(line.to_owned());
    Pipeline::new(&out)
        .compile()
        .unwrap()
        .call(&[], &mut [line([0; 5]).view_mut()], &Hooks { print: &print, ..Hooks::default() })
        .unwrap();
    assert_eq!(*lines.lock().unwrap(), ["at 3: 1.5", "at 4: 2.0"]);
}

#[test]
fn what_an_output_held_before_cannot_be_memoized() {
    let source = "output held(x) = undef(i32)\ng(x) = held(x) + 1\noutput out(x) = g(x)\nschedule { g.compute_root().memoize() }";
    crate::support::assert_refused(&parse(source), &["`g` cannot be memoized", "`held`"]);
}

#[test]
fn an_undef_output_is_updated_in_place() {
    let ([x, ..], r) = (vars(), RDom::new("r", [(1, 4)]));
    let sums = Func::new("sums", x, undef(ElementType::I32));
    sums.add(&r, sums.at(&r - 1));
    let (kernel, mut values) = (Pipeline::new(&sums).compile().unwrap(), [1, 2, 3, 4, 5, 6]);
    kernel.run((), &mut values).unwrap();
    assert_eq!(values, [1, 3, 6, 10, 15, 6]);
    assert_mentions(
        &kernel.run((), &mut values[..3]).unwrap_err(),
        &["`sums` is used at x in 0..=4, but its buffer covers x in 0..=2"],
    );
}
