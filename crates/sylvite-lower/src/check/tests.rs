//! Each fault is planted in a program that passes without it.

use super::*;
use crate::lower_to_loops;
use std::cell::RefCell;
use sylvite_ir::{Combine, Ir, LoopKind, Range, Stmt, StoreMode, Type, visit_mut};
use sylvite_lang::{ExternalFn, text};
use sylvite_runtime::{Buffer, ElementType};

const STENCIL: &str = "f(x, y) = x + 10 * y\noutput out(x, y) = f(x, y - 1) + f(x, y + 1)";
const TOTAL: &str = "f(x) = 0\ndomain r = (0, 8)\nf(x) += x + r.x\noutput out(x, y) = f(x) + y";

fn snapshot(algorithm: &str, schedule: &str) -> Snapshot {
    text::parse(&format!("{algorithm}\nschedule {{\n{schedule}\n}}"), "test.syl").unwrap().snapshot().unwrap()
}

fn lowered(snapshot: &Snapshot) -> Program {
    lower_to_loops(snapshot, &Variant::new(Target::host())).unwrap()
}

fn output() -> Buffer {
    Buffer::zeros(ElementType::I32, &[6, 5]).unwrap()
}

/// Runs a pipeline in both directions, and compares it with the reference interpreter.
fn passes(snapshot: &Snapshot) -> Statistics {
    let mut expected = output();
    sylvite_lang::interpret(&snapshot.algorithm, false, &[], &mut [expected.view_mut()], &|_| {}).unwrap();
    let [forward, backward] = [false, true].map(|backward| {
        let (mut actual, options) = (output(), Options { backward, ..Options::default() });
        let statistics = pipeline(snapshot, Target::host(), &[], &mut [actual.view_mut()], &options).unwrap();
        assert_eq!(actual.to_vec::<i32>(), expected.to_vec());
        statistics
    });
    assert_eq!(forward["out"], backward["out"]);
    forward
}

/// The fault that is trapped once `doctor` has seen every statement.
fn fault(algorithm: &str, schedule: &str, mut doctor: impl FnMut(&Ir, &mut Stmt)) -> Fault {
    let snapshot = snapshot(algorithm, schedule);
    passes(&snapshot);
    let mut program = lowered(&snapshot);
    visit_mut(&mut program.body, &mut |stmt| doctor(&program.ir, stmt));
    match run(&program, &[], &mut [output().view_mut()], &Options::default()) {
        Err(Stop::Trap(fault, _)) => fault,
        other => panic!("nothing was trapped: {other:?}"),
    }
}

fn change_loop(name: &str, change: impl Fn(&Ir, &mut sylvite_ir::Loop)) -> impl FnMut(&Ir, &mut Stmt) {
    move |ir, stmt| match stmt {
        Stmt::For(each) if *ir.var_info(each.var).name == *name => change(ir, each),
        _ => {}
    }
}

fn shorten_rows(ir: &Ir, stmt: &mut Stmt) {
    if let Stmt::Allocate(allocation) = stmt {
        allocation.dims[1].extent = ir.offset(allocation.dims[1].extent, -1);
    }
}

#[test]
fn statistics_show_reuse_and_folding() {
    let counts = |schedule| passes(&snapshot(STENCIL, schedule)).remove("f").unwrap();
    let expect = |stores, allocations| ArrayStatistics { stores, points: 6 * 7, allocations };
    assert_eq!(counts("f.compute_root()"), expect(6 * 7, vec![vec![6, 7]]));
    assert_eq!(counts("f.compute_at(out, y)"), expect(6 * 3 * 5, vec![vec![6, 3]; 5]));
    assert_eq!(counts("f.compute_at(out, y).store_root().reorder_storage(y, x)"), expect(6 * 7, vec![vec![6, 3]]));
}

#[test]
fn storage_that_is_too_small_is_out_of_bounds() {
    assert_eq!(fault(STENCIL, "f.compute_root()", shorten_rows), Fault::OutOfBounds);
}

#[test]
fn a_loop_that_runs_past_the_output_is_out_of_bounds() {
    let longer = change_loop("out.x", |ir, each| each.extent = ir.offset(each.extent, 1));
    assert_eq!(fault(STENCIL, "f.compute_inline()", longer), Fault::OutOfBounds);
}

#[test]
fn a_read_outside_an_input_is_refused_or_trapped() {
    let mut program = lowered(&snapshot("input a: i32[x, y]\noutput out(x, y) = a(x + 1, y)", "out.serial(x)"));
    let input = output();
    let call =
        |program: &Program| run(program, &[Arg::Buffer(input.view())], &mut [output().view_mut()], &Options::default());
    assert!(matches!(call(&program), Err(Stop::Failed(error)) if error.message().contains("reads `a` at x = 6")));
    program.checks.clear();
    assert!(matches!(call(&program), Err(Stop::Trap(Fault::OutOfBounds, _))));
}

#[test]
fn a_producer_that_stops_early_leaves_cells_unwritten() {
    let shorter = change_loop("f.y", |ir, each| each.extent = ir.offset(each.extent, -1));
    assert_eq!(fault(STENCIL, "f.compute_root()", shorter), Fault::Unwritten);
}

#[test]
fn a_fold_that_is_too_small_overwrites() {
    assert_eq!(fault(STENCIL, "f.compute_at(out, y).store_root()", shorten_rows), Fault::Overwritten);
}

#[test]
fn hoisted_storage_does_not_keep_points_across_origins() {
    let first_row_only = |ir: &Ir, stmt: &mut Stmt| {
        let Stmt::For(each) = stmt else { return };
        for inner in each.body.iter_mut().filter(|inner| matches!(inner, Stmt::Produce { .. })) {
            if *ir.var_info(each.var).name == *"out.y" {
                *inner = Stmt::when(ir.eq(ir.var(each.var), ir.index(0)), vec![inner.clone()]);
            }
        }
    };
    assert_eq!(fault(STENCIL, "f.compute_at(out, y).hoist_storage_root()", first_row_only), Fault::Overwritten);
}

#[test]
fn iterations_that_share_storage_race() {
    let parallel = || change_loop("out.y", |_, each| each.kind = LoopKind::Parallel);
    assert_eq!(fault(STENCIL, "f.compute_at(out, y).hoist_storage_root()", parallel()), Fault::Race);
    let vectorized = change_loop("f.r.x", |_, each| each.kind = LoopKind::Vectorized(8));
    assert_eq!(fault(TOTAL, "f.compute_root()", vectorized), Fault::Race);
}

#[test]
fn a_fork_races_if_its_window_has_no_spare_row() {
    assert_eq!(fault(STENCIL, "f.compute_at(out, y).store_root().async()", shorten_rows), Fault::Race);
}

#[test]
fn only_atomic_stores_and_locks_excuse_threads() {
    let accumulate = |_: &Ir, stmt: &mut Stmt| match stmt {
        Stmt::Store(store) if store.mode == StoreMode::Atomic(Combine::Add) => {
            store.mode = StoreMode::Accumulate(Combine::Add)
        }
        _ => {}
    };
    let (parallel, product) = ("f.compute_root().update(0).atomic().parallel(r.x)", TOTAL.replace("+=", "*="));
    assert_eq!(fault(TOTAL, parallel, accumulate), Fault::Race);
    let unlock = |_: &Ir, stmt: &mut Stmt| {
        if let Stmt::Locked { body, .. } = stmt {
            *stmt = Stmt::Produce { name: "unlocked".into(), body: std::mem::take(body) };
        }
    };
    assert_eq!(fault(&product, parallel, unlock), Fault::Race);
    assert_eq!(passes(&snapshot(TOTAL, "f.compute_root().update(0).atomic().vectorize(r.x)"))["f"].stores, 6 * 9);
}

#[test]
fn variables_and_vector_loops_must_keep_to_their_ranges() {
    let bind = |ir: &Ir, each: &mut sylvite_ir::Loop| {
        let var = ir.new_var("small", Type::INDEX, Range::new(0, 3));
        each.body.push(Stmt::Let { var, value: ir.var(each.var) });
    };
    assert_eq!(fault(STENCIL, "f.compute_root()", change_loop("out.y", bind)), Fault::OutOfRange);
    let early = change_loop("out.y", |ir, each| each.min = ir.index(-1));
    assert_eq!(fault(STENCIL, "f.compute_root()", early), Fault::OutOfRange);
    let narrow = change_loop("out.x", |_, each| each.kind = LoopKind::Vectorized(4));
    assert_eq!(fault(STENCIL, "f.compute_root()", narrow), Fault::OutOfRange);
}

#[test]
fn a_broken_assumption_leads_to_the_careful_variant() {
    let scan = snapshot("output out(x, y) = x\ndomain r = (0, 9)\nout(r.x, y) += out(r.x - 1, y)", "out.serial(x)");
    assert_eq!(run(&lowered(&scan), &[], &mut [output().view_mut()], &Options::default()), Err(Stop::NeedsCare));
    assert!(passes(&scan)["out"].points > 6 * 5);
}

#[test]
fn failures_prints_and_the_step_limit_reach_the_caller() {
    let algorithm = r#"output out(x, y) = require(y < 2, print_when(x == 1, x, "row {}", y), "y is {}", y)"#;
    let (program, lines) = (lowered(&snapshot(algorithm, "out.serial(x)")), RefCell::new(Vec::new()));
    let options = Options { print: &|line| lines.borrow_mut().push(line.to_owned()), ..Options::default() };
    let outcome = run(&program, &[], &mut [output().view_mut()], &options);
    assert!(matches!(outcome, Err(Stop::Failed(error)) if error.message().ends_with("y is 2")));
    assert_eq!(*lines.borrow(), ["row 0", "row 1"]);
    let hurried = Options { most_steps: 10, ..options };
    assert_eq!(run(&program, &[], &mut [output().view_mut()], &hurried), Err(Stop::TooLong));
}

#[test]
fn external_and_memoized_stages_run() {
    let source = "f(x, y) = x + 10 * y\nextern g(x, y): i32 = below(f(x, y + 1))\noutput out(x, y) = g(x, y)
        schedule { f.compute_root().memoize() }";
    let mut draft = text::parse(source, "test.syl").unwrap();
    draft.externals.push(ExternalFn::new("below", |call| {
        let points = call.outputs[0].view().points();
        points.for_each(|at| _ = call.outputs[0].set_word(&at, call.inputs[0].word(&[at[0], at[1] + 1]).unwrap()));
        Ok(())
    }));
    let statistics = passes(&draft.snapshot().unwrap());
    assert_eq!([statistics["f"].stores, statistics["g"].stores], [30, 30]);
}
