//! The checks at entry that come from the schedule.

use crate::bounds::{Coverages, Span};
use crate::graph::{Func, FuncId, Graph};
use crate::schedule::Placement;
use crate::{Failure, Program, Template};
use rustc_hash::FxHashSet;
use sylvite_ir::Type;
use sylvite_runtime::{Error, Result};

pub(super) fn check(
    graph: &Graph,
    placement: &Placement,
    regions: &Coverages,
    gathered: &FxHashSet<FuncId>,
    program: &mut Program,
) -> Result<()> {
    for &id in &graph.order {
        let (func, Some(coverage)) = (&graph.funcs[id], regions.get(&id)) else { continue };
        if !func.is_input() && func.output.is_none() {
            check_bounds(func, coverage, program);
            check_storable(func, placement.places[id].compute.is_some(), coverage, program)?;
        }
        if !program.variant.careful && gathered.contains(&func.copy_of.unwrap_or(id)) {
            assume_compact(func, placement.places[id].compute.is_some(), coverage, program);
        }
    }
    Ok(())
}

fn check_bounds(func: &Func, coverage: &crate::bounds::Coverage, program: &mut Program) {
    for ((name, axis), &needed) in func.axes.iter().zip(&func.schedule.axes).zip(&coverage.required.spans) {
        let Some(given) = axis.bound.as_ref().filter(|_| !func.schedule.is_staged_output) else { continue };
        let ((Some(min), extent), ir) = (given.value, &program.ir) else { continue };
        let bound = Span::sized(ir, min, extent);
        let pieces = [
            &format!("`{}` is needed at {name} in ", func.name),
            "..=",
            &format!(", but `bound` keeps {name} in "),
            "..=",
            "",
        ];
        let template = Template::new(pieces, &given.location).help("widen the bound, or drop it");
        let holds = ir.or(ir.not(coverage.required.live), bound.contains(ir, needed));
        program.check(holds, Failure::Refusal(template, vec![needed.lo, needed.hi, bound.lo, bound.hi]));
    }
}

/// An axis that has storage must have fewer than 2^31 coordinates. An inlined function stores only what its
/// updates scatter to.
fn check_storable(func: &Func, stored: bool, coverage: &crate::bounds::Coverage, program: &mut Program) -> Result<()> {
    for (axis, (name, &span)) in func.axes.iter().zip(&coverage.storage.spans).enumerate() {
        let ir = &program.ir;
        let scattered = (0..func.stages.len()).any(|stage| !func.axis_is_pure(ir, stage, axis))
            && span != coverage.required.spans[axis];
        if !stored && !scattered {
            continue;
        }
        let holds = ir.or(ir.not(coverage.storage.live), ir.le(span.extent(ir), ir.index(i32::MAX.into())));
        let text = format!("`{}` cannot be stored: it is used at an {name} that has no bounds", func.name);
        let help = "clamp the coordinate that it is read or updated at";
        if ir.as_bool(holds) == Some(false) {
            return Err(Error::new(text).at(&func.location).help(help));
        }
        program.check(holds, Failure::Refusal(Template::new([&text], &func.location).help(help), Vec::new()));
    }
    Ok(())
}

/// Gathers are twice as fast with 32-bit offsets, which reach all of any array but a huge one.
fn assume_compact(func: &Func, stored: bool, coverage: &crate::bounds::Coverage, program: &mut Program) {
    let signature = program.signature.clone();
    let ir = &program.ir;
    let real = |e| ir.term(e).cast(Type::F64);
    let one = real(ir.index(1));
    let reach = if let Some(decl) = signature.buffers().find(|decl| func.arrays.contains(&decl.array)) {
        if func.arrays.len() > 1 {
            return;
        }
        let steps = decl
            .axes
            .iter()
            .map(|axis| real(program.shape(axis.extent)) * real(program.shape(axis.stride)).unary(sylvite_ir::Op::Abs));
        steps.fold(one, |sum, step| sum + step)
    } else if stored && func.schedule.storage_is_plain() {
        // Flattening pads each row by less than this.
        const PADDING: i64 = 128;
        let padded = func.schedule.storage_order.iter().enumerate().map(|(place, &axis)| {
            real(ir.offset(coverage.storage.spans[axis].extent(ir), if place == 0 { PADDING } else { 0 }))
        });
        padded.fold(one, |size, extent| size * extent)
    } else {
        return;
    };
    let holds = reach.lt(f64::from(i32::MAX)).id;
    if ir.as_bool(holds) != Some(false) {
        program.check(holds, Failure::Assumption);
        program.compact.extend(&func.arrays);
    }
}
