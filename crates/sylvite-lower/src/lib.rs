//! Turns a Sylvite algorithm and its schedule into loops. This file is the list of passes.

mod bounds;
pub mod check;
mod constraints;
mod effects;
mod flatten;
mod graph;
mod halves;
mod legalize;
mod lifetimes;
mod nest;
mod observe;
mod partition;
mod program;
mod schedule;
mod speed;
mod tidy;
mod trace;
mod unroll;
mod vectorize;

pub use bounds::{Needs, needs};
pub use observe::debug_level;
pub use program::{Check, Failure, HostSite, LARGE_OUTPUT, Program, Report, Template, Variant, ViewSpec};

use graph::Graph;
use observe::Observer;
use sylvite_lang::Snapshot;
use sylvite_runtime::Result;

/// The loops that compute a pipeline, still scalar and with coordinates for indices.
pub fn lower_to_loops(snapshot: &Snapshot, variant: &Variant) -> Result<Program> {
    let mut observer = Observer::new();
    let mut program = Program::new(snapshot, variant);
    let mut graph = Graph::new(snapshot);

    // What a call must provide follows from the algorithm alone, so it is settled before the schedule is read.
    constraints::apply(&mut graph, &mut program)?;
    effects::skip_undefined(&mut graph, &program.ir);
    effects::carry_failures(&mut graph, &mut program);
    let mut as_written = bounds::require(&mut graph, &mut program)?;
    observer.graph("requirements", &graph, &program);

    schedule::apply(&mut graph, &program.ir, variant.careful)?;
    let placement = schedule::place(&mut graph, &program.ir)?;
    if variant.careful {
        schedule::relax(&mut graph);
    }
    constraints::specialize(&mut graph, &mut as_written, &mut program);
    schedule::widen_vectors(&mut graph, &placement, &program.ir, variant.target);
    observer.graph("schedule", &graph, &program);

    nest::build(&graph, &placement, as_written, &mut program)?;
    observer.loops("loop nests", &program);
    observer.run("tidy", &mut program, tidy::tidy)?;
    observer.run("trace", &mut program, |program| trace::insert(&graph, program))?;
    observer.run("lifetimes", &mut program, lifetimes::shorten)?;
    Ok(program)
}

/// Those loops partitioned, unrolled and rewritten, but still scalar. This is the last form that can be checked.
fn lower_to_scalars(snapshot: &Snapshot, variant: &Variant) -> Result<Program> {
    let mut program = lower_to_loops(snapshot, variant)?;
    let mut observer = Observer::new();
    observer.run("small jobs", &mut program, speed::keep_small_jobs_local)?;
    observer.run("partition", &mut program, partition::partition)?;
    observer.run("unroll", &mut program, unroll::unroll)?;
    observer.run("tidy", &mut program, tidy::tidy)?;
    observer.run("forward", &mut program, speed::forward_accumulators)?;
    observer.run("factor sums", &mut program, speed::factor_sums)?;
    observer.run("balance", &mut program, speed::balance_extremes)?;
    observer.run("narrow", &mut program, speed::narrow_integers)?;
    Ok(program)
}

/// The pipeline as a code generator takes it.
pub fn lower(snapshot: &Snapshot, variant: &Variant) -> Result<Program> {
    let mut program = lower_to_scalars(snapshot, variant)?;
    let mut observer = Observer::new();
    observer.run("flatten", &mut program, flatten::flatten)?;
    observer.run("transpose", &mut program, speed::transpose_loads)?;
    observer.run("expand floats", &mut program, legalize::expand_floats)?;
    observer.run("vectorize", &mut program, vectorize::vectorize)?;
    observer.run("interleave", &mut program, vectorize::interleave)?;
    observer.run("carry taps", &mut program, speed::carry_taps)?;
    observer.run("deinterleave", &mut program, vectorize::deinterleave)?;
    observer.run("merge gathers", &mut program, speed::merge_gathers)?;
    observer.run("pair products", &mut program, speed::pair_products)?;
    observer.run("legalize", &mut program, legalize::legalize)?;
    Ok(program)
}
