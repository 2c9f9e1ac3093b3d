//! Kinds of fault that compilers like this one have had. Each test holds the right value.

use crate::support::{Traced, array, assert_refused, grid, line, parse, realize, vars};
use sylvite::{Arg, Buffer, ElementType, Func, Pipeline, RDom, Tail};

fn pointwise(ty: &str, body: &str, lanes: i32) -> Pipeline {
    parse(&format!("input a: {ty}[x]\noutput out(x) = {body}\nschedule {{ out.vectorize(x, {lanes}) }}"))
}

#[test]
fn the_simplifier_makes_no_overflow() {
    let input = line([1_000_000_005; 16]);
    for lanes in [1, 16] {
        assert_eq!(
            realize::<i32>(&pointwise("i32", "max((a(x) - 500000000) * 4, 7)", lanes), &[array(&input)], &[16]),
            [2_000_000_020; 16]
        );
    }
}

#[test]
fn narrowing_casts_are_the_same_at_every_width() {
    let input = line([-234.7; 32]);
    for lanes in [1, 4, 8, 16, 32] {
        for (body, expected) in [("i8(i32(a(x)))", 22), ("i8(a(x))", -128), ("i8(-234.7)", -128)] {
            assert_eq!(
                realize::<i8>(&pointwise("f64", body, lanes), &[array(&input)], &[32]),
                [expected; 32],
                "{body}"
            );
        }
    }
}

#[test]
fn float_division_by_zero_is_infinite() {
    let (n, z) = (line([-236.0; 8]), line([0.0; 8]));
    for divisor in ["z(x)", "0.0"] {
        let pipeline = parse(&format!("input n: f64[x]\ninput z: f64[x]\noutput out(x) = n(x) / {divisor}"));
        assert_eq!(realize::<f64>(&pipeline, &[array(&n), array(&z)], &[8]), [f64::NEG_INFINITY; 8]);
    }
}

#[test]
fn every_small_division_is_euclidean() {
    let (n, d) = (line(i8::MIN..=i8::MAX), line(0..=u8::MAX));
    for schedule in ["", "schedule { out.vectorize(x, 32) }"] {
        let pipeline = parse(&format!("input n: i8[x]\ninput d: u8[x]\noutput out(x, y) = n(x) / d(y)\n{schedule}"));
        let expected = grid(256, 256, |x, y| if y == 0 { 0 } else { ((x - 128) as i8).wrapping_div_euclid(y as i8) });
        assert_eq!(realize::<i8>(&pipeline, &[array(&n), array(&d)], &[256, 256]), expected);
    }
}

#[test]
fn f64_to_f16_is_rounded_once() {
    let input = line([1.0 + 2f64.powi(-11) + 2f64.powi(-40); 9]);
    for lanes in [1, 8] {
        assert_eq!(
            realize::<u16>(&pointwise("f64", "reinterpret(u16, f16(a(x)))", lanes), &[array(&input)], &[9]),
            [0x3c01; 9]
        );
    }
}

#[test]
fn a_negated_unsigned_amount_shifts_the_same_way() {
    let amounts = line((0..31u32).map(u32::wrapping_neg));
    for lanes in [1, 8] {
        let shifted = |op| {
            realize::<u32>(
                &pointwise("u32", &format!("u32(4294967295) {op} (0 - a(x))"), lanes),
                &[array(&amounts)],
                &[31],
            )
        };
        assert_eq!(shifted("<<"), grid(31, 1, |x, _| u32::MAX << x));
        assert_eq!(shifted(">>"), grid(31, 1, |x, _| u32::MAX >> x));
    }
}

#[test]
fn a_reduction_loop_keeps_its_own_range() {
    let (r, h) = (RDom::new("r", [(2, 5)]), Func::undefined("h"));
    h.add(&r, 1);
    assert_eq!(realize::<i32>(&Pipeline::new(&h), &[], &[10]), [0, 0, 1, 1, 1, 1, 1, 0, 0, 0]);
    assert_eq!(realize::<i32>(&Pipeline::new(&h), &[], &[4]), [0, 0, 1, 1]);

    let ([x, ..], r, h) = (vars(), RDom::new("r", [(0, 16), (0, 8)]), Func::undefined("h"));
    let (f, g) = (Func::new("f", x, 1), Func::new("g", x, 1));
    h.add(r.x(), f.at(r.x() + r.y()) * g.at(r.y()));
    f.compute_root();
    g.compute_root();
    h.update(0).atomic().vectorize_whole(r.x());
    assert_eq!(realize::<i32>(&Pipeline::new(&h), &[], &[16]), [8; 16]);
}

#[test]
fn a_window_warms_up_with_the_right_rows() {
    let pipeline = parse(
        "input image: u8[x, y]
         a = repeat_edge(image)
         b(x, y) = 2 * (a(x + 1, y + 1) + a(x - 1, y - 1))
         output out(x, y) = a(x + 1, y + 1) + a(x - 1, y - 1) + b(x + 1, y + 1) + b(x - 1, y - 1)
         schedule {
             out.bound(x, 0, 1).bound(y, 0, 1).split(y, yo, yi, 1, round_up)
             a.store_at(out, yo).compute_at(out, x)
             b.store_root().compute_at(out, x)
         }",
    );
    let image = Buffer::from_fn(&[8, 8], |at| (1 + at[0] + 8 * at[1]) as u8).unwrap();
    assert_eq!(realize::<u8>(&pipeline, &[array(&image)], &[1, 1]), [55]);
}

#[test]
fn windows_of_different_speeds_slide_together() {
    let slide = ["a", "b", "c", "d"].map(|name| format!("{name}.store_root().compute_at(out, y)\n")).concat();
    let pipeline = parse(&format!(
        "input image: u8[x, y]
         a = repeat_edge(image)
         b(x, y) = a(x / 2 + 2, y / 2 + 1) + a(x / 2, y / 2 + 2) + a(2 * x, 2 * y) + a(2 * x - 1, 2 * y)
         c(x, y) = a(x + 1, y + 2) + a(x + 1, y + 1) + b(x / 2 - 2, y / 2 - 1) + b(x / 2, y / 2 - 2)
         d(x, y) = b(x - 1, y + 2) + b(x + 1, y - 1) + b(x / 2, y / 2) + b(x / 2 - 1, y / 2 - 2)
         output out(x, y) = d(2 * x + 1, 2 * y) + d(2 * x - 2, 2 * y + 2) + c(x / 2, y / 2) + c(x / 2 + 1, y / 2 + 1)
         schedule {{\n{slide}}}"
    ));
    let image =
        Buffer::from_fn(&[32, 32], |at| (at[0] * at[0] + 3 * at[1] * at[1] + 7 * at[0] + 11 * at[1]) as u8).unwrap();
    let out = realize::<u8>(&pipeline, &[array(&image)], &[32, 32]);
    assert_eq!((&out[..4], &out[32..36], out[1023]), (&[2, 98, 102, 176][..], &[230, 70, 74, 148][..], 42));
    assert_eq!(out.iter().map(|&value| u32::from(value)).sum::<u32>(), 134_464);
}

#[test]
fn a_window_that_never_moves_needs_no_more_input() {
    let pipeline = parse(
        "input a: i32[x]
         f(x) = a(x)
         g(x) = f(x)
         output out(x, y) = f(x) + g(x)
         schedule {
             f.store_root().compute_at(out, y).vectorize(x, 128, shift_inwards)
             g.store_root().compute_at(out, y).vectorize(x, 128, shift_inwards)
         }",
    );
    assert_eq!(realize::<i32>(&pipeline, &[array(&line(0..1024))], &[1024, 16]), grid(1024, 16, |x, _| 2 * x));
}

#[test]
fn a_fold_follows_its_axis_when_storage_is_reordered() {
    let with = |schedule| {
        parse(&format!("f(x, y) = x + 10 * y\noutput out(x, y) = f(x, y - 1) + f(x, y + 1)\nschedule {{ {schedule} }}"))
    };
    let folded =
        with("f.store_root().compute_at(out, y).reorder_storage(y, x).fold_storage(y, 3).trace_realizations()");
    let mut out = Buffer::zeros(ElementType::I32, &[20, 20]).unwrap();
    assert_eq!(Traced::of("f", &folded, &[], &mut out).allocations, [[20, 3]]);
    assert_eq!(out.to_vec::<i32>().unwrap(), grid(20, 20, |x, y| 2 * x + 20 * y));
    assert_refused(&with("f.compute_root().fold_storage(y, 4)"), &["`f` cannot be folded by 4 along y", "test.syl:3"]);
}

#[test]
fn fused_loops_refuse_an_async_member() {
    for asynchronous in ["p.async()", "p.async()\nq.async()"] {
        let pipeline = parse(&format!(
            "p(x, y) = x + y
             q(x, y) = 3 * x + 2 * y
             output out(x, y) = p(x, y - 1) + p(x, y + 1) + q(x, y - 1) + q(x, y + 1)
             schedule {{
                 out.bound(x, 0, 16).bound(y, 0, 16)
                 p.compute_root()
                 q.compute_root().compute_with(p, y)
                 {asynchronous}
             }}"
        ));
        assert_refused(&pipeline, &["`q` cannot be computed with `p`", "async"]);
    }
}

#[test]
fn an_inner_split_may_be_wider_than_the_outer() {
    let schedule = "out.split(x, xo, xi, 2, guard_with_if).split(xi, a, b, 4, predicate_loads).reorder(xo, a, b)";
    let pipeline = parse(&format!("f(x) = x\noutput out(x) = f(x)\nschedule {{ {schedule} }}"));
    assert_eq!(realize::<i32>(&pipeline, &[], &[16]), grid(16, 1, |x, _| x));
}

#[test]
fn tails_accept_every_size_and_stay_inside_the_buffer() {
    let [x, y, ..] = vars();
    let f = Func::new("f", (x, y), 1);
    f.set((0, y), 0).vectorize(y, 8).update(0).vectorize(y, 8);
    assert_eq!(realize::<i32>(&Pipeline::new(&f), &[], &[10, 10]), grid(10, 10, |x, _| x.min(1)));

    for tail in [Tail::Auto, Tail::RoundUp, Tail::ShiftInwards, Tail::RoundUpAndBlend, Tail::PredicateStores] {
        let (f, mut padded) = (Func::new("f", x, x), line([-1; 16]));
        f.vectorize(x, (8, tail));
        Pipeline::new(&f).compile().unwrap().run((), padded.view_mut().crop(0, 4, 5).unwrap()).unwrap();
        assert_eq!(padded.to_vec::<i32>().unwrap(), grid(16, 1, |x, _| if (4..9).contains(&x) { x } else { -1 }));
    }
}

#[test]
fn an_overwrite_is_not_factored() {
    let ([x, .., u], r) = (vars(), RDom::new("r", [(0, 10)]));
    let (f, g) = (Func::new("f", x, x), Func::new("g", x, 4));
    g.set(&r, 17 * f.at(&r) + 8).bound(x, 0, 20);
    f.compute_root();
    g.update(0).rfactor([(&r, u)]).compute_root();
    assert_refused(&Pipeline::new(&g), &["`rfactor` on update 0 of `g`", "identity"]);
}

#[test]
fn an_atomic_update_respects_a_masked_tail() {
    let ([x, ..], r, input) = (vars(), RDom::new("r", [(0, 20)]), sylvite::Input::<f32, 1>::new("input"));
    let f = Func::new("f", x, 0.0);
    f.add(x, input.at(&r) + x).update(0).atomic().vectorize(x, (8, Tail::GuardWithIf)).parallel(&r);
    let values = line((0..20u8).map(f32::from));
    assert_eq!(realize::<f32>(&Pipeline::new(&f), &[array(&values)], &[13]), grid(13, 1, |x, _| (190 + 20 * x) as f32));
}

#[test]
fn a_bool_specialization_takes_the_right_branch() {
    for conditions in [&["p == false", "p == true"][..], &["p == false"], &["p == true"]] {
        let schedule: String = conditions.iter().map(|condition| format!("out.specialize({condition})\n")).collect();
        let kernel =
            parse(&format!("param p: bool\noutput out(x) = select(p == true, 11, 22)\nschedule {{\n{schedule}}}"))
                .compile()
                .unwrap();
        for (p, expected) in [(true, 11), (false, 22)] {
            let mut out = [0];
            kernel.run((p,), &mut out).unwrap();
            assert_eq!(out, [expected]);
        }
    }
}

#[test]
fn special_values_survive() {
    let input = line([f32::INFINITY, f32::NAN]);
    for lanes in [1, 8] {
        for body in ["exp(a(x))", "log(a(x))"] {
            let classified = format!("select(is_nan({body}), 2, {body} == a(0), 1, 0)");
            assert_eq!(realize::<i32>(&pointwise("f32", &classified, lanes), &[array(&input)], &[2]), [1, 2]);
        }
        assert_eq!(realize::<bool>(&pointwise("f32", "a(x) != a(x)", lanes), &[array(&input)], &[2]), [false, true]);
        assert_eq!(
            realize::<bool>(&pointwise("i32", "a(x) + 1 > a(x)", lanes), &[array(&line([i32::MAX, 0]))], &[2]),
            [false, true]
        );
    }
    let of_parameter = parse("param v: i32\noutput out(x) = v + x + 1 > v");
    assert_eq!(realize::<bool>(&of_parameter, &[Arg::Scalar(i32::MAX.into())], &[1]), [false]);
}

#[test]
fn a_producers_new_schedule_takes_effect() {
    let [x, ..] = vars();
    let f = Func::new("f", x, x);
    let (pipeline, mut out) = (Pipeline::new(&Func::new("g", x, f.at(x) + f.at(x + 1))), line([0; 4]));
    assert!(Traced::of("f", &pipeline, &[], &mut out).stores.is_empty());
    f.compute_root().trace(sylvite::Trace::Stores);
    assert_eq!(Traced::of("f", &pipeline, &[], &mut out).stores.len(), 5);
}

#[test]
fn an_empty_output_needs_no_input() {
    let pipeline = parse("input a: u8[x, y]\nedge = repeat_edge(a)\noutput out(x, y) = edge(x - 1, y)");
    assert_eq!(realize::<u8>(&pipeline, &[array(&Buffer::zeros(ElementType::U8, &[0, 0]).unwrap())], &[0, 3]), []);
}
