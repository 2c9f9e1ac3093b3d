//! Refuses loop orders and parallel loops that could change what an update computes.

use super::{Loops, Reducer};
use crate::graph::{Func, FuncId, Graph};
use sylvite_ir::{ExprId, Ir, Linear, VarId};
use sylvite_lang::schedule::Run;
use sylvite_runtime::{Error, Result};

/// Whether iterations of an update that differ in the reduction variable `var` never touch the same element.
pub(super) fn is_independent(ir: &Ir, func: &Func, stage: usize, var: VarId) -> bool {
    let definition = &func.stages[stage];
    let mut own_reads = ir.loads(&func.exprs(stage));
    own_reads.retain(|&load| ir.op(load).array().is_some_and(|array| func.arrays.contains(&array)));
    let extent =
        |atom: ExprId| definition.domain.iter().find(|axis| ir.as_var(atom) == Some(axis.var)).map(|axis| axis.extent);
    definition.at.iter().enumerate().any(|(axis, &at)| {
        // Each variable must step further than all those with smaller steps can reach together, like digits.
        let mut terms = Linear::of(ir, at).extract(|atom| !ir.is_uniform(atom)).terms;
        terms.sort_by_key(|term| term.1.unsigned_abs());
        let mut reach = 0;
        let distinct = terms.iter().all(|&(atom, step)| {
            let (step, below) = (i128::from(step).abs(), reach);
            extent(atom).inspect(|&extent| reach += step * (ir.range(extent).hi.clamp(1, 1 << 32) - 1)).is_some()
                && step > below
        });
        distinct
            && terms.iter().any(|term| ir.as_var(term.0) == Some(var))
            && own_reads.iter().all(|&load| ir.arg(load, axis) == at)
    })
}

pub(super) fn check(graph: &Graph, ir: &Ir, id: FuncId, careful: bool) -> Result<()> {
    let func = &graph.funcs[id];
    for (stage, definition) in func.stages.iter().enumerate() {
        for loops in definition.loops.alternatives() {
            let name = if stage == 0 {
                format!("`{}`", func.name)
            } else {
                format!("update {} of `{}`", stage - 1, func.name)
            };
            check_loops(graph, ir, func, stage, loops, &name, careful)?;
            for prefetch in &loops.prefetches {
                let blame =
                    |error: Error| error.context(format_args!("in `prefetch` on {name}")).at(&prefetch.location);
                if loops.find(&prefetch.from).map_err(blame)? < loops.find(&prefetch.at).map_err(blame)? {
                    return Err(blame(Error::new(format!("the loop `{}` is inside `{}`", prefetch.from, prefetch.at))));
                }
            }
        }
    }
    Ok(())
}

fn check_loops(
    graph: &Graph,
    ir: &Ir,
    func: &Func,
    stage: usize,
    loops: &Loops,
    name: &str,
    careful: bool,
) -> Result<()> {
    let racing =
        loops.dims.iter().find(|dim| loops.ordered[dim.slot] && matches!(dim.run, Run::Parallel | Run::Vectorized));
    // The usual variant has shown that the order is free. The failures that the careful one carries would hide that.
    if loops.allow_races || (racing.is_none() && (careful || loops.keeps_order())) {
        return Ok(());
    }
    let reducer = Reducer::of(ir, func, stage).filter(|reducer| reducer.commutes);
    match (&loops.atomic, racing) {
        (Some(unchecked), _) if unchecked.value || reducer.is_some() => Ok(()),
        (Some(atomic), _) => {
            Err(Error::new(format!("{name} is `atomic`, but its result depends on the order of its iterations"))
                .at(&atomic.location)
                .help("`atomic` takes updates that only add, multiply, or take a minimum, maximum, and, or or xor"))
        }
        (None, Some(dim)) => {
            let how = if dim.run == Run::Parallel { "parallel" } else { "vectorized" };
            Err(Error::new(format!("the loop `{}` of {name} cannot be {how}: its iterations can touch the same element, so they would race", dim.name))
                .at(&dim.location)
                .help("use `rfactor` or `atomic` if the update is associative, or pick a loop over a pure variable"))
        }
        (None, None) if reducer.as_ref().is_some_and(|reducer| reducer.exact || graph.fast_math) => Ok(()),
        (None, None) => {
            let reason =
                if reducer.is_some() { "floating-point rounding depends on it" } else { "its result depends on it" };
            Err(Error::new(format!("the order of the reduction loops of {name} cannot change: {reason}"))
                .at(loops.reordered.as_ref().unwrap_or(&func.stages[stage].location))
                .help(
                    "keep the reduction loops in their order, or declare the domain's axes in the order that you want",
                ))
        }
    }
}
