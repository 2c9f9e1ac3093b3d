//! Schedules and calls that are refused, and what the errors say.

use crate::support::{assert_mentions, assert_refused, blank, parse};
use sylvite::ElementType;

#[test]
fn a_missing_boundary_condition_names_the_read() {
    let kernel =
        parse("input image: u8[x, y]\nrows(x, y) = image(x - 1, y)\noutput out(x, y) = rows(x, y)").compile().unwrap();
    let image = blank(ElementType::U8, &[1920, 4], false);
    let error = kernel.run((&image,), &mut image.clone()).unwrap_err();
    let expected = "error: `rows` reads `image` at x = -1, but `image` covers x in 0..=1919\n  --> test.syl:2\n\
        help: give it a boundary condition, such as repeat_edge(image), or shrink the output";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn a_constraint_is_checked_against_the_value_that_the_code_uses() {
    for order in [[0, 1], [1, 0]] {
        let facts = order.map(|fact| ["a.y.set_stride(100000000)", "out.y.set_stride(a.y.stride)"][fact]).join("\n");
        let kernel = parse(&format!("input a: u8[x, y]\noutput out(x, y) = a(x, 0)\nschedule {{\n{facts}\n}}"))
            .compile()
            .unwrap();
        let error = kernel.run((&blank(ElementType::U8, &[8, 1], false),), &mut blank(ElementType::U8, &[8, 4], false));
        assert_mentions(&error.unwrap_err(), &["the stride of `out` along y is 8, but is constrained to be 100000000"]);
    }
}

#[test]
fn storage_must_enclose_the_computation_in_every_stage() {
    let text = "f(x, y) = x + y\noutput out(x, y) = f(x, y)\nout(x, y) += f(x, y + 1)\nschedule {\n\
        out.update(0).reorder(y, x)\nf.store_at(out, y).compute_at(out, x)\n}";
    assert_refused(&parse(text), &["`f` cannot take store_at(out, y)", "store_root(), store_at(out, x)"]);
}

#[test]
fn one_ring_buffer_cannot_feed_another() {
    let ring = "compute_at(out, y).hoist_storage_root().async().ring_buffer(2)";
    let algorithm = "input a: u8[x]\nf(x) = a(x)\ng(x) = f(x)\noutput out(x, y) = g(x)";
    let text = format!("{algorithm}\nschedule {{\nf.{ring}\ng.{ring}\n}}");
    assert_refused(&parse(&text), &["`f` cannot have a ring buffer here"]);
}

#[test]
fn every_arm_of_a_select_counts() {
    let kernel = parse("input a: u8[x]\noutput out(x) = select(true, a(x), a(x + 100))").compile().unwrap();
    assert_mentions(&kernel.run((&[0u8; 8],), &mut [0u8; 8]).unwrap_err(), &["reads `a` at x = 107"]);
}

#[test]
fn coordinates_must_be_bounded_and_must_not_wrap() {
    assert_refused(
        &parse("input a: u8[x]\ninput at: i32[x]\noutput out(x) = a(at(x))"),
        &["`out` reads `a` at an x that has no bounds", "clamp"],
    );
    let kernel = parse("f(x) = x\noutput out(x) = f(x * 1000000000)").compile().unwrap();
    kernel.run((), &mut [0; 3]).unwrap();
    assert_mentions(
        &kernel.run((), &mut [0; 4]).unwrap_err(),
        &["a coordinate in `out` could reach 3000000000", "test.syl:2"],
    );
}

#[test]
fn illegal_schedules_say_why() {
    let algorithm = "f(x, y) = x + y
        g(x, y) = f(x, y) + f(x, y + 1)
        scan(x, y) = f32(g(x, y))
        domain r = (1, 9), (0, 3)
        scan(r.x, y) = scan(r.x - 1, y) * 0.5
        scan(x, y) += f32(r.x * r.y)
        output out(x, y) = scan(x, y) + f(x, y)";
    for (schedule, parts) in [
        (
            "g.compute_root()\nf.compute_at(g, y)",
            &["`f` cannot take compute_at(g, y)", "the legal places are compute_root()"][..],
        ),
        (
            "g.compute_at(out, z)",
            &[
                "there is no such loop",
                "the legal places are compute_root(), compute_at(out, y), compute_at(out, x), compute_at(scan, y)",
            ],
        ),
        (
            "f.store_at(out, x).compute_at(out, y)",
            &["`f` cannot take store_at(out, x)", "store_root(), store_at(out, y)"],
        ),
        ("out.compute_at(g, x)", &["it is an output"]),
        ("out.parallel(y)\nf.store_root().compute_at(out, y)", &["`f` is stored outside the loop `out.y`", "race"]),
        ("out.parallel(y)\nf.hoist_storage_root().compute_at(out, y)", &["`f` cannot be hoisted", "race"]),
        (
            "scan.compute_root().update(0).parallel(r.x)",
            &["the loop `r.x` of update 0 of `scan` cannot be parallel", "race"],
        ),
        (
            "scan.compute_root().update(0).atomic().vectorize(r.x, 4)",
            &["is `atomic`, but its result depends on the order"],
        ),
        ("scan.update(1).reorder(r.y, r.x)", &["rounding depends on it"]),
        ("f.vectorize(x, 8)", &["`f` is inlined, so `vectorize` has nothing to apply to"]),
        ("f.trace_loads()", &["`f` is inlined, so `trace` has nothing to apply to"]),
        ("out.unroll(x)", &["the loop `x` of `out` cannot be unrolled", "no constant bound"]),
        ("out.split(z, a, b, 2)", &["in `split` on `out`: there is no loop `z`", "x, y"]),
        ("out.split(x, y, b, 2)", &["there is already a loop `y`"]),
        ("out.split(x, a, b, 0)", &["at least 1"]),
        ("out.fold_storage(y, 2)", &["`out` is an output"]),
        ("f.compute_root()\ng.compute_root().compute_with(f, y)", &["one of them needs the other's values"]),
        ("f.compute_at(out, y).ring_buffer(2)", &["`f` cannot have a ring buffer here"]),
        ("f.store_root().compute_at(out, y).fold_storage(y, 1)", &["`f` needs 2 coordinates along y at once"]),
    ] {
        assert_refused(
            &parse(&format!("{algorithm}\nschedule {{\n{schedule}\n}}")),
            &[parts, &["--> test.syl:"]].concat(),
        );
    }
}
