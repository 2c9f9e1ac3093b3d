//! What sliding windows compute, and how much they store.

use crate::support::{Traced, assert_same, parse};
use sylvite::{Arg, Buffer, ElementType};

/// Runs `definitions` at 20x32 with `f` traced, and checks the result.
#[track_caller]
fn trace(definitions: &str, schedule: &str, args: &[Arg]) -> Traced {
    let pipeline = parse(&format!("{definitions}\nschedule {{\n{schedule}\nf.trace_stores().trace_realizations()\n}}"));
    let mut out = Buffer::zeros(ElementType::I32, &[20, 32]).unwrap();
    let (mut expected, traced) = (out.clone(), Traced::of("f", &pipeline, args, &mut out));
    pipeline.interpret(args.to_vec(), &mut expected).unwrap();
    assert_same(&out, &expected, schedule);
    traced
}

#[track_caller]
fn assert_each_once(traced: &Traced, rows: usize, stored_rows: i64) {
    assert_eq!((traced.stores.len(), traced.distinct_stores()), (20 * rows, 20 * rows));
    assert_eq!(traced.allocations, [[20, stored_rows]]);
}

const F: &str = "f(x, y) = x * x + 7 * y * y";
const ROWS: &str = "f.store_root().compute_at(out, y)";

fn stencil() -> String {
    format!("{F}\noutput out(x, y) = f(x, y - 1) + f(x, y) + f(x, y + 1)")
}

#[test]
fn a_three_row_stencil_computes_each_value_once_in_three_rows() {
    assert_each_once(&trace(&stencil(), ROWS, &[]), 34, 3);
    assert_each_once(
        &trace(&stencil(), "out.vectorize(x, 8)\nf.store_root().compute_at(out, y).vectorize(x, 8)", &[]),
        34,
        3,
    );
}

#[test]
fn each_parallel_strip_has_its_own_window() {
    let traced =
        trace(&stencil(), "out.split(y, strip, y, 8).parallel(strip)\nf.store_at(out, strip).compute_at(out, y)", &[]);
    assert_eq!((traced.stores.len(), traced.distinct_stores()), (4 * 20 * 10, 20 * 34));
    assert_eq!(traced.allocations, [[20, 3]; 4]);
}

#[test]
fn a_window_carries_on_from_one_serial_strip_to_the_next() {
    assert_each_once(&trace(&stencil(), &format!("out.split(y, strip, y, 5)\n{ROWS}"), &[]), 34, 3);
}

#[test]
fn a_chain_stores_only_one_stencil_of_each_stage() {
    let chain = format!(
        "{F}\ng(x, y) = f(x, y - 1) + f(x, y + 1)\nh(x, y) = g(x, y - 2) + g(x, y + 2)\noutput out(x, y) = h(x, y - 1) - h(x, y + 1)"
    );
    assert_each_once(&trace(&chain, &["f", "g", "h"].map(|name| ROWS.replacen('f', name, 1)).join("\n"), &[]), 40, 3);
}

#[test]
fn windows_follow_resampling_and_reversal() {
    let with = |body| trace(&format!("{F}\noutput out(x, y) = {body}"), ROWS, &[]);
    assert_each_once(&with("f(x, 2 * y - 1) + f(x, 2 * y + 2)"), 66, 4);
    assert_each_once(&with("f(x, y / 2) + f(x, y / 2 + 1)"), 17, 2);
    assert_each_once(&with("f(x, 5 - y) + f(x, 7 - y)"), 34, 3);
    assert_each_once(&with("f(x, clamp(y - 1, 0, 9)) + f(x, clamp(y + 1, 0, 9))"), 10, 3);
}

#[test]
fn a_window_can_have_a_run_time_size() {
    let traced =
        trace(&format!("param n: i32\n{F}\noutput out(x, y) = f(x, y) + f(x, y + n)"), ROWS, &[Arg::Scalar(6.into())]);
    assert_eq!((traced.stores.len(), traced.distinct_stores()), (20 * 38, 20 * 38));
}

#[test]
fn an_async_window_has_room_for_the_next_row() {
    assert_each_once(&trace(&stencil(), &format!("{ROWS}.async()"), &[]), 34, 4);
}

#[test]
fn without_an_outer_store_nothing_is_reused() {
    let traced = trace(&stencil(), "f.compute_at(out, y)", &[]);
    assert_eq!((traced.stores.len(), traced.allocations.len()), (20 * 3 * 32, 32));
}
