//! Each directive gives the interpreter's answer, and has the effect that it names.

use crate::support::{array, assert_mentions, blank, grid, line, noise, parse, realize, vars};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use sylvite::{Arg, ElementType, ExternalFn, Func, Input, Param, Pipeline, RDom, Report, argmin};

const STENCILS: &str = "input image: i32[x, y]
    param n: i32 = 3
    edge = mirror_image(image)
    f(x, y) = edge(x - 1, y) * 3 + edge(x + 1, y + 1)
    g(x, y) = edge(x, y - 2) ^ x
    output out(x, y) = f(x, y - 1) + f(x + n, y + 1) + g(x / 2, y) - g(x, y + 1)";

#[track_caller]
fn check(schedule: &str) -> Report {
    let pipeline = parse(&format!("{STENCILS}\nschedule {{\n{}\n}}", schedule.replace("; ", "\n")));
    let image = noise(blank(ElementType::I32, &[23, 11], false), 2);
    assert_eq!(realize::<i32>(&pipeline, &[array(&image)], &[37, 13]).len(), 37 * 13);
    pipeline.compile().unwrap().report()
}

#[test]
fn loops_can_be_reshaped() {
    check("out.tile(x, y, xo, yo, xi, yi, 8, 4).fuse(xo, yo, t).parallel(t).unroll(yi); f.compute_at(out, t)");
    check(
        "out.split(x, xo, xi, n).split(y, yo, yi, n - 9).reorder(xo, yi, xi).rename(yo, strip); g.compute_at(out, xi)",
    );
    check(
        "out.fuse(x, y, all).split(all, a, b, 7, shift_inwards); f.compute_at(out, a).align_bounds(x, 4, 1).unroll(x, 4)",
    );
    assert!(check("out.tile(x, y, xi, yi, 16, 2).vectorize(xi).vectorize(yi); f.compute_at(out, xi)").vectorized > 0);
}

#[test]
fn every_stage_has_an_outermost_loop() {
    check("f.compute_at(out, __outermost); g.compute_root().split(__outermost, a, b, 1).parallel(a)");
    assert_eq!(check("f.compute_root(); g.compute_root().compute_with(f, __outermost)").fused_loops, 1);
}

#[test]
fn storage_can_be_reshaped() {
    check("f.compute_root().reorder_storage(y, x).align_storage(y, 5).store_in(heap).stream_stores().vectorize(y, 4)");
    check(
        "out.split(x, xo, xi, 8); f.compute_at(out, xo).hoist_storage_root(); g.compute_at(out, y).bound_storage(y, 2)",
    );
    check("f.compute_at(out, x).bound_extent(y, 3).unroll(y).store_in(stack); out.prefetch(image, y, y, 2)");
}

#[test]
fn independent_functions_share_loops() {
    for align in ["align_start", "align_end", "no_align"] {
        assert_eq!(check(&format!("f.compute_root(); g.compute_root().compute_with(f, x, {align})")).fused_loops, 2);
    }
    let schedule = "f.store_root().compute_at(out, y).vectorize(x, 8); g.store_root().compute_at(out, y).vectorize(x, 8).compute_with(f, x)";
    assert_eq!(check(schedule).stepped_windows, 2);
}

#[test]
fn wrappers_and_clones_stand_in() {
    check(
        "w = image.in(); w.compute_root().vectorize(x, 4); copy = edge.clone_in(f); copy.compute_at(out, y); v = g.in(out); v.compute_root()",
    );
}

#[test]
fn async_producers_run_beside_other_work() {
    assert_eq!(check("f.compute_root().async(); g.compute_root()").forks, 1);
    assert_eq!(check("f.compute_at(out, y).hoist_storage_root().ring_buffer(2).async()").forks, 1);
    assert_eq!(check("f.store_root().compute_at(out, y).async()").forks, 1);
}

#[test]
fn partitioning_can_be_turned_off() {
    assert!(check("out.vectorize(x, 8)").partitions > 0);
    assert_eq!(check("out.vectorize(x, 8).partition_all(never)").partitions, 0);
    assert!(check("out.partition(y, always)").partitions > 0);
}

#[test]
fn assertions_refuse_the_calls_that_break_them() {
    let image = blank(ElementType::I32, &[4, 4], false);
    for (schedule, complaint) in [
        ("out.bound(y, 0, 5)", "the extent of `out` along y is 6, but is constrained to be 5"),
        ("f.compute_root().bound(y, 0, 100)", "`f` is needed at y in -1..=6, but `bound` keeps y in 0..=99"),
        (
            "f.compute_root().bound_storage(x, 8)",
            "`f` needs 9 coordinates along x at once, but `bound_storage` allows 8",
        ),
        (
            "f.store_root().compute_at(out, x).fold_storage(x, 2)",
            "`f` needs 4 coordinates along x at once, but `fold_storage` allows 2",
        ),
        ("image.y.set_stride(7)", "the stride of `image` along y is 4, but is constrained to be 7"),
        ("out.specialize(n == 4)\nout.specialize_fail(\"n must be 4\")", "n must be 4"),
    ] {
        let kernel = parse(&format!("{STENCILS}\nschedule {{ {schedule} }}")).compile().unwrap();
        assert_mentions(
            &kernel.run((&image,), &mut blank(ElementType::I32, &[6, 6], false)).unwrap_err(),
            &[complaint, "test.syl:"],
        );
    }
}

#[test]
fn a_histogram_can_be_atomic_or_factored() {
    let image = noise(blank(ElementType::U8, &[67, 19], false), 3);
    let mut expected = vec![0; 256];
    image.to_vec::<u8>().unwrap().into_iter().for_each(|value| expected[usize::from(value)] += 1);
    for schedule in 0..3 {
        let ([x, .., u], input) = (vars(), Input::<u8, 2>::new("image"));
        let (r, counts) = (RDom::new("r", [(0, input.width()), (0, input.height())]), Func::new("counts", x, 0));
        let update = counts.add(input.at((r.x(), r.y())), 1).update(0);
        match schedule {
            0 => _ = update.atomic().parallel(r.y()),
            1 => _ = update.reorder((r.y(), r.x())),
            _ => _ = update.split(r.y(), "band", "row", 4).rfactor([("band", u)]).compute_root().update(0).parallel(u),
        }
        assert_eq!(realize::<i32>(&Pipeline::new(&counts), &[array(&image)], &[256]), expected);
    }
}

#[test]
fn a_domain_with_one_axis_names_its_loop() {
    let algorithm = "domain r = (0, 6)\nf(x) = x * x\noutput out(x) = 0\nout(x) += f(x + r)";
    let pipeline = parse(&format!("{algorithm}\nschedule {{\nout.update(0).unroll(r, 2)\nf.compute_at(out, r)\n}}"));
    assert_eq!(realize::<i32>(&pipeline, &[], &[2]), [55, 91]);
}

#[test]
fn a_reduction_can_fill_a_vector() {
    let (input, values) = (Input::<i16, 1>::new("input"), line((0..1000).map(|at| (at * 37 % 101 - 50) as i16)));
    let (r, total) = (RDom::new("r", [(0, input.width())]), Func::new("total", (), 0));
    total.add((), input.at(&r).cast::<i32>() * input.at(&r)).update(0).atomic().vectorize(&r, 16);
    let pipeline = Pipeline::new(&total);
    assert_eq!(
        realize::<i32>(&pipeline, &[array(&values)], &[]),
        [(0..1000).map(|at| (at * 37 % 101 - 50i32).pow(2)).sum()]
    );
    assert!(pipeline.compile().unwrap().report().vectorized > 0);
}

#[test]
fn a_factored_argmin_still_finds_the_first() {
    let ([.., u], input, best) = (vars(), Input::<u8, 1>::new("input"), Func::undefined("best"));
    let r = RDom::new("r", [(0, 50)]);
    let found = sylvite::Reduction::Argmin.build(&best, None, input.at(&r)).unwrap();
    best.compute_root()
        .update(0)
        .split(&r, "part", "within", 8)
        .rfactor([("part", u)])
        .compute_root()
        .update(0)
        .parallel(u);
    let both = Func::new("both", (), &found[0] * 100 + &argmin(input.at(&r))[0]);
    assert_eq!(
        realize::<i32>(&Pipeline::new(&both), &[array(&line((0..50).map(|at| (20 - at % 17) as u8)))], &[]),
        [1616]
    );
}

#[test]
fn a_memoized_function_runs_once_for_each_parameter_value() {
    let ([x, ..], scale, calls) = (vars(), Param::<i32>::new("scale"), Arc::new(AtomicUsize::new(0)));
    let counter = calls.clone();
    let code = ExternalFn::new("table", move |call| {
        counter.fetch_add(1, Ordering::Relaxed);
        let factor = call.scalars[0].get::<i32>().unwrap();
        call.outputs[0].view().points().for_each(|at| _ = call.outputs[0].set_word(&at, (at[0] * factor) as u64));
        Ok(())
    });
    let table = Func::external("table", x, &[ElementType::I32], &scale, code);
    table.compute_root().memoize();
    let kernel = Pipeline::new(&Func::new("out", x, table.at(x + 1))).compile().unwrap();
    for (scale, calls_so_far) in [(2, 1), (2, 1), (5, 2), (2, 2)] {
        let mut out = [0; 3];
        kernel.run((scale,), &mut out).unwrap();
        assert_eq!((out, calls.load(Ordering::Relaxed)), ([scale, 2 * scale, 3 * scale], calls_so_far));
    }
}

#[test]
fn an_external_stage_gets_its_footprint_wherever_it_is_computed() {
    let code = ExternalFn::new("difference", |call| {
        for at in call.outputs[0].view().points() {
            let read = |dy| call.inputs[0].get::<i32>(&[at[0], at[1] + dy]).unwrap();
            call.outputs[0].set_word(&at, (read(1) - read(-1)) as u64);
        }
        Ok(())
    });
    for schedule in 0..3 {
        let [x, y, ..] = vars();
        let f = Func::new("f", (x, y), x + y * y);
        let slope =
            Func::external("slope", (x, y), &[ElementType::I32], (f.at((x, y - 1)), f.at((x, y + 1))), code.clone());
        let out = Func::new("out", (x, y), slope.at((x, y)) + slope.at((x, y + 1)));
        match schedule {
            0 => {}
            1 => _ = (out.parallel(y), slope.compute_at(&out, y)),
            _ => _ = (slope.store_root().compute_at(&out, y), f.store_root().compute_at(&out, y)),
        }
        assert_eq!(realize::<i32>(&Pipeline::new(&out), &[], &[5, 6]), grid(5, 6, |_, y| 8 * y + 4));
    }
}

#[test]
fn a_saved_schedule_applies_by_name() {
    let scheduled = parse(&format!("{STENCILS}\nschedule {{ f.store_root().compute_at(out, y).vectorize(x, 8) }}"));
    let plain = parse(STENCILS);
    let restored =
        plain.clone().with_schedule(plain.parse_schedule(&scheduled.schedule_text().unwrap(), "saved.syl").unwrap());
    assert_eq!(restored.compile().unwrap().report(), scheduled.compile().unwrap().report());
    let image = noise(blank(ElementType::I32, &[9, 9], false), 4);
    let args = [array(&image), Arg::Scalar((-2).into())];
    assert_eq!(realize::<i32>(&restored, &args, &[9, 9]), realize::<i32>(&plain, &args, &[9, 9]));
}
