//! Schedules in text, inside a pipeline's file and saved apart from it.

use crate::graph::{dump, round_trip};
use crate::run::{check_error, snapshot};
use sylvite_lang::front::{Draft, Func, Input, Param, Var};
use sylvite_lang::text;

const PIPELINE: &str = "input a: u8[x, y]\ndomain r = (0, 4)\ng(x, y) = sum(a(x + r, y))\noutput f(x, y) = g(x, y)\n";

/// Checks how `directives` are printed, both from the pipeline's own file and from a saved schedule.
#[track_caller]
fn check(directives: &str, expected: &str) {
    let block = format!("schedule {{\n{directives}\n}}");
    let expected = format!("schedule {{\n    {}\n}}\n", expected.replace('\n', "\n    "));
    assert_eq!(text::print_schedule(&snapshot(&format!("{PIPELINE}{block}")).unwrap()), expected);
    let mut draft = text::parse(PIPELINE, "test.syl").unwrap();
    draft.schedule = Some(text::parse_schedule(&block, "saved.syl", &draft).unwrap());
    assert_eq!(text::print_schedule(&draft.snapshot().unwrap()), expected);
}

#[test]
fn shorthands() {
    check("f.tile((x, y), (xo, yo), (xi, yi), (4, 2), round_up)", "f.tile(x, y, xo, yo, xi, yi, 4, 2, round_up)");
    check(
        "f.never_partition(x, y).always_partition_all()",
        "f.partition(x, never).partition(y, never).partition_all(always)",
    );
    check("f.prefetch(a, y, y).align_bounds(x, 8)", "f.prefetch(a, y, y, 1).align_bounds(x, 8, 0)");
    check("g.compute_at(root)\ng.store_at(root)", "g.compute_root().store_root()");
    check("f.set_estimate(y, 0, 9)", "f.y.set_estimate(0, 9)");
    check(
        "a.dim(0).set_bounds(0, 8).y.set_stride(a.width)",
        "a.x.set_min(0).set_extent(8)\na.y.set_stride(a.x.extent)",
    );
    check("let n = 2 * 4\nsum.update().unroll(r.x, n)", "`sum`.update(0).unroll(r.x, 2 * 4)");
}

#[test]
fn derived_functions_need_no_name() {
    check(
        "g.in(f).compute_root()\na.in().compute_at(g.in(f), y)\ng_in_f.memoize()",
        "g_in_f = g.in(f)\ng_in_f.compute_root()\na_in = a.in()\na_in.compute_at(g_in_f, y)\ng_in_f.memoize()",
    );
    check(
        "sum.update().rfactor(r.x, u).compute_root()\nsum.update().rfactor().memoize()",
        "sum_intm = `sum`.update(0).rfactor(r.x, u)\nsum_intm.compute_root()\n\
         sum_intm_2 = `sum`.update(0).rfactor()\nsum_intm_2.memoize()",
    );
}

#[test]
fn a_specialization_is_declared_once() {
    check(
        "f.specialize(a.width > 8).unroll(x)\nf.unroll(y)\nf.specialize(a.width > 8).parallel(y)",
        "f.specialize(a.x.extent > 8).unroll(x)\nf.unroll(y)\nf.specialize(a.x.extent > 8).parallel(y)",
    );
}

#[test]
fn every_directive_can_be_saved_and_replaces_the_pipelines_own() {
    let mut draft = text::parse(include_str!("../data/directives.syl"), "test.syl").unwrap();
    let original = draft.snapshot().unwrap();
    let saved = text::parse_schedule(&text::print_schedule(&original), "saved.syl", &draft).unwrap();
    assert!(saved.0.iter().all(|directive| directive.func.id.is_none() && &*directive.location.file == "saved.syl"));
    assert_eq!(dump(&draft.snapshot().unwrap()), dump(&original));
    draft.schedule = Some(saved);
    assert_eq!(dump(&draft.snapshot().unwrap()), dump(&original));
}

#[test]
fn a_saved_schedule_uses_unique_names_and_keeps_the_pipelines_facts() {
    let build = || {
        let (x, image, lanes) = (Var::new("x"), Input::<u8, 1>::new("f"), Param::<i32>::new("lanes"));
        let inner = Func::new("f", x, image.at(x));
        let outer = Func::new("f", x, inner.at(x));
        outer.bound(x, 0, 8).vectorize(x, &lanes);
        Draft::new(vec![outer])
    };
    let saved = text::parse_schedule("schedule { f_3.compute_at(f_2, x).unroll(x, lanes) }", "saved.syl", &build());
    let printed = round_trip(&Draft { schedule: Some(saved.unwrap()), ..build() }.snapshot().unwrap());
    assert!(
        printed.ends_with("{\n    f_2.bound(x, 0, 8)\n    f_3.compute_at(f_2, x).unroll(x, lanes)\n}\n"),
        "{printed}"
    );
}

#[test]
fn a_saved_schedule_is_one_trusted_or_safe_block() {
    let draft = text::parse(PIPELINE, "test.syl").unwrap();
    let cause = |source| text::parse_schedule(source, "saved.syl", &draft).err().unwrap().message().to_owned();
    assert_eq!(cause(""), "a saved schedule must be one block, with nothing before it");
    assert_eq!(cause("h(x) = 0\nschedule {}"), "a saved schedule must be one block, with nothing before it");
    let race = "schedule { f.allow_race_conditions() }";
    assert_eq!(cause(race), "in `f`: `allow_race_conditions` is unsafe, and this text is not trusted");
    // SAFETY: the pipeline is never compiled.
    assert_eq!(unsafe { text::parse_schedule_trusted(race, "saved.syl", &draft) }.unwrap().0.len(), 1);
}

#[test]
fn errors() {
    let check = |directives: &str, expected| check_error(&format!("{PIPELINE}schedule {{ {directives} }}"), expected);
    check("f.vectorise(x, 4)", "in `f`: `vectorise` is not a directive @:5 / did you mean `vectorize`?");
    check(
        "f.unroll(x)\n.fuse(x, y)",
        "in `f`: `fuse` is given the wrong arguments @:6 / write it as fuse(inner, outer, fused)",
    );
    check("g.store_in(disk)", "in `g`: `disk` is not a kind of memory @:5 / use one of auto, heap, stack, register");
    check("g.compute_at(sun, x)", "in `g`: `sun` is not defined @:5 / did you mean `sum`?");
    check("f.unroll(3)", "in `f`: expected the name of a loop, such as x or r.x @:5");
    check("f.unroll(x, a(0, 0))", "in `f`: a directive may depend only on parameters and the shapes of buffers @:5");
    check(
        "a.compute_root()",
        "in `a`: `a` is an input, so it has no schedule @:5 / schedule a copy of it, which a.in() makes",
    );
    check(
        "g.update(0).compute_root()",
        "in `g`: `compute_root` is about the whole of `g`, not a stage or specialization @:5 \
         / write g.compute_root(...) on a line of its own",
    );
    check("w.memoize()\nw = g.in()", "in `w`: `w` is scheduled before the directive that makes it @:5");
    check("f = g.in()", "`f` is declared twice @:5 / give one of them another name");
    check(
        "w = g.in().memoize()",
        "in `g`: only what `in`, `clone_in` or `rfactor` makes can be given a name @:5 \
         / end the line there, and go on from the name on the next",
    );
    check("f.tile((x, y), (a, b, c), (1, 2))", "in `f`: the lists given to `tile` have different lengths @:5");
    check("f.x", "in `f`: expected a directive at the end of the line @:5 / a directive ends with `(...)`");
}
