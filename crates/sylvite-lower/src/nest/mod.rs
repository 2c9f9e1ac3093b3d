//! Builds the loop nest: each function's loops, with its producers' loops placed inside them.
//!
//! The builder works from the outside in. At each place where something is computed or stored it infers the regions
//! needed there, decides which windows slide and fold, and builds the producers before the rest of the body.

mod assignment;
mod counters;
mod entry;
mod host;
mod site;
mod stages;
mod stepped;
mod storage;
mod tracked;
mod window;

use crate::bounds::{AsWritten, Coverage, Coverages, Footprints, VarSpans};
use crate::graph::{Func, FuncId, Graph};
use crate::schedule::{Placement, Site, StageId};
use crate::{HostSite, LARGE_OUTPUT, Program, Report};
use rustc_hash::FxHashMap;
use sylvite_ir::{ExprId, ExprMap, Flags, Ir, LoopKind, Op, Target, VarId};
use sylvite_runtime::Result;

/// A loop whose body is being built.
#[derive(Clone, Copy)]
struct OpenLoop {
    var: VarId,
    extent: ExprId,
    kind: LoopKind,
}

/// A stage that is running at some place, with the spans that its variables have there.
#[derive(Clone)]
struct Running {
    stage: StageId,
    vars: VarSpans,
    live: ExprId,
}

struct Nester<'a> {
    ir: &'a Ir,
    graph: &'a Graph,
    placement: &'a Placement,
    footprints: &'a Footprints,
    target: Target,
    sites: &'a mut Vec<HostSite>,
    report: &'a mut Report,
    /// For each output whose first axis is contiguous, a bool that says whether it is too large to stay in the cache.
    large_outputs: FxHashMap<FuncId, ExprId>,
    /// The regions at the nearest enclosing place at which each function's were inferred.
    outer: Coverages,
    /// Outermost first.
    open: Vec<OpenLoop>,
    /// The first and last value of each loop variable so far, open or not.
    loop_ranges: FxHashMap<VarId, (ExprId, ExprId)>,
    stored: FxHashMap<FuncId, storage::Stored>,
    hoisted: FxHashMap<FuncId, storage::Hoisted>,
    simplified: ExprMap<ExprId>,
    inlined: ExprMap<ExprId>,
    /// How many inlined reductions enclose the code that is being built.
    inline_depth: usize,
    /// Whether anything prints or is traced, which would show a point that is computed twice.
    is_observed: bool,
    /// How many statements unrolling will add.
    copies: usize,
    /// The size of the arena past which inlining is refused.
    size_limit: usize,
}

/// Inlining may make this many expressions, beyond a multiple of those written.
const INLINING_BUDGET: usize = 1 << 20;

pub(crate) fn build(graph: &Graph, placement: &Placement, as_written: AsWritten, program: &mut Program) -> Result<()> {
    let AsWritten { mut footprints, coverages: mut outer, gathered } = as_written;
    footprints.forget();
    for (id, func) in graph.funcs.iter().enumerate() {
        let Some(original) = func.copy_of else { continue };
        func.arrays
            .iter()
            .zip(&graph.funcs[original].arrays)
            .for_each(|(&copy, &array)| footprints.values.alias(copy, array));
        if let Some(theirs) = outer.get(&original).filter(|_| !outer.contains_key(&id)).cloned() {
            outer.insert(id, if func.is_pure() { Coverage::of(theirs.required.clone()).into() } else { theirs });
        }
    }
    entry::check(graph, placement, &outer, &gathered, program)?;
    let outputs =
        graph.outputs.iter().filter_map(|&id| Some((id, program.output_region(graph.funcs[id].output?)))).collect();
    let large_outputs =
        graph.outputs.iter().filter_map(|&id| Some((id, is_large(program, graph.funcs[id].output?)?))).collect();
    let mut nester = Nester {
        large_outputs,
        ir: &program.ir,
        graph,
        placement,
        footprints: &footprints,
        target: program.variant.target,
        sites: &mut program.sites,
        report: &mut program.report,
        outer,
        open: Vec::new(),
        loop_ranges: FxHashMap::default(),
        stored: FxHashMap::default(),
        hoisted: FxHashMap::default(),
        simplified: ExprMap::default(),
        inlined: ExprMap::default(),
        inline_depth: 0,
        is_observed: graph.order.iter().any(|&id| is_observed(&program.ir, &graph.funcs[id])),
        copies: 0,
        size_limit: 8 * program.ir.size() + INLINING_BUDGET,
    };
    let root = site::Request { names: vec![Site::Root], running: Vec::new(), outputs, prefetches: Vec::new() };
    program.body = nester.site(root, |_| Ok(Vec::new()))?.body;
    Ok(())
}

fn is_observed(ir: &Ir, func: &Func) -> bool {
    let prints = |stage| {
        ir.post_order(&func.exprs(stage), |e| ir.has(e, Flags::EFFECT))
            .iter()
            .any(|&e| matches!(ir.op(e), Op::Print(_)))
    };
    !func.schedule.trace.is_empty() || (0..func.stages.len()).any(prints)
}

fn is_large(program: &Program, buffer: usize) -> Option<ExprId> {
    let (ir, decl) = (&program.ir, &program.signature.outputs[buffer]);
    (ir.as_int(program.shape(decl.axes.first()?.stride)) == Some(1)
        && program.variant.large_outputs
        && program.variant.target.is_x86())
    .then_some(())?;
    let extents = decl.axes.iter().map(|axis| ir.term(program.shape(axis.extent)).cast(sylvite_ir::Type::F64));
    Some(extents.reduce(|size, extent| size * extent)?.ge((LARGE_OUTPUT / decl.element.bytes()) as f64).id)
}
