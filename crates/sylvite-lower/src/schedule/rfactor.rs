//! Splits an associative update into partial results and a merge.

use super::{Loops, Reducer, Slot, Split};
use crate::bounds::Span;
use crate::graph::{FuncId, Graph, Stage, new_arrays};
use rustc_hash::FxHashMap;
use sylvite_ir::{ExprId, Ir, Op, Range, Type, VarId};
use sylvite_lang::ReductionVar;
use sylvite_lang::schedule::{Name, Run};
use sylvite_runtime::{Error, Result};

pub(super) fn apply(
    graph: &mut Graph,
    ir: &Ir,
    (id, index): (FuncId, usize),
    name: &Name,
    preserved: &[(Name, Name)],
) -> Result<()> {
    let func = graph.funcs[id].clone();
    let (stage, loops) = (&func.stages[index], &func.stages[index].loops);
    let reducer = Reducer::of(ir, &func, index).filter(|_| index > 0).ok_or_else(|| {
        Error::new("the update is not an associative reduction with an identity")
            .help("`rfactor` takes sums, products, minima, maxima, and, or, xor, argmin and argmax")
    })?;
    let kept = preserved_slots(&func.axes, loops, &reducer, preserved)?;
    if graph.by_name.contains_key(name) {
        return Err(Error::new(format!("there is already a function `{name}`")));
    }

    // Each reduction loop becomes a variable of its own.
    let new_var = |name: &Name| ir.new_var(name.clone(), Type::INDEX, Range::of(Type::I32));
    let ranges = slot_ranges(ir, stage);
    let axis =
        |slot: Slot, name: &Name| ReductionVar { var: new_var(name), min: ranges[&slot].0, extent: ranges[&slot].1 };
    let reducing = || loops.dims.iter().filter(|dim| loops.reduces[dim.slot]);
    let axes: FxHashMap<Slot, ReductionVar> = reducing().map(|dim| (dim.slot, axis(dim.slot, &dim.name))).collect();
    let coordinates: Vec<(Slot, VarId)> =
        kept.iter().zip(preserved).map(|(&slot, pair)| (slot, new_var(&pair.1))).collect();
    let var_of = |slot: Slot| coordinates.iter().find(|pair| pair.0 == slot).map_or(axes[&slot].var, |pair| pair.1);
    let counters = axes.iter().map(|(&slot, axis)| (slot, ir.sub(ir.var(var_of(slot)), axis.min))).collect();
    let (originals, mut predicates) = original_variables(ir, stage, &ranges, counters);
    let mut substitute = ir.substitution(originals);
    predicates.extend(stage.predicates.iter().map(|&predicate| substitute(predicate)));

    let axis_names = func.axes.iter().cloned().chain(preserved.iter().map(|pair| pair.1.clone())).collect();
    let part_id = graph.declare(name, &stage.location, axis_names, new_arrays(ir, name, &func.arrays));
    let part = &mut graph.funcs[part_id];
    part.vars = func.vars.iter().copied().chain(coordinates.iter().map(|pair| pair.1)).collect();
    part.failure_arrays = func.failure_arrays;
    let at: Vec<_> =
        stage.at.iter().map(|&e| substitute(e)).chain(coordinates.iter().map(|pair| ir.var(pair.1))).collect();
    let elements: Vec<_> = part.arrays.iter().map(|&array| ir.load(array, &at)).collect();
    let operands: Vec<_> = reducer.parts.iter().map(|part| substitute(part.operand)).collect();
    let domain_of = |preserved: bool| {
        reducing().filter(|dim| kept.contains(&dim.slot) == preserved).map(|dim| axes[&dim.slot]).collect()
    };
    let mut accumulate = Stage { at, predicates, domain: domain_of(false), overhangs: true, ..stage.clone() };
    accumulate.values = reducer.apply(ir, &elements, &operands);
    accumulate.loops = without_reduction_splits(loops, reducing().map(|dim| (dim.slot, var_of(dim.slot))));
    for (&slot, pair) in kept.iter().zip(preserved) {
        (accumulate.loops.reduces[slot], accumulate.loops.ordered[slot]) = (false, false);
        accumulate.loops.dims.iter_mut().filter(|dim| dim.slot == slot).for_each(|dim| dim.name = pair.1.clone());
    }
    resequence(&mut accumulate.loops);
    part.stages = vec![Stage::pure(ir, &part.vars, reducer.identities(ir), &stage.location), accumulate];
    part.stages[0].loops = Loops::new(ir, part, 0);

    let at: Vec<_> =
        func.vars.iter().copied().chain(kept.iter().map(|slot| axes[slot].var)).map(|var| ir.var(var)).collect();
    let partials: Vec<_> = part.arrays.iter().map(|&array| ir.load(array, &at)).collect();
    let values = reducer.apply(ir, &func.loads_at_vars(ir, &func.arrays), &partials);
    let mut merge = Stage { domain: domain_of(true), ..Stage::pure(ir, &func.vars, values, &stage.location) };
    merge.loops = without_reduction_splits(loops, kept.iter().map(|&slot| (slot, axes[&slot].var)));
    merge.loops.dims.retain(|dim| !loops.reduces[dim.slot] || kept.contains(&dim.slot));
    merge.loops.dims.iter_mut().filter(|dim| kept.contains(&dim.slot)).for_each(|dim| dim.run = Run::Serial);
    merge.loops.prefetches.clear();
    resequence(&mut merge.loops);
    for axis in (0..func.rank()).filter(|&axis| !func.axis_is_pure(ir, index, axis)) {
        merge.loops.add_root(ir, func.vars[axis], false, false, &stage.location);
    }
    graph.funcs[id].stages[index] = merge;
    Ok(())
}

fn preserved_slots(axes: &[Name], loops: &Loops, reducer: &Reducer, preserved: &[(Name, Name)]) -> Result<Vec<Slot>> {
    let mut kept = Vec::new();
    for (position, (rvar, var)) in preserved.iter().enumerate() {
        let slot = loops.dims[loops.find(rvar)?].slot;
        if !loops.reduces[slot] || kept.contains(&slot) {
            return Err(Error::new(format!("`{rvar}` is not a reduction loop, or is listed twice")));
        }
        if loops.find(var).is_ok() || axes.contains(var) || preserved[..position].iter().any(|pair| pair.1 == *var) {
            return Err(Error::new(format!("the name `{var}` is already in use")).help("use a new variable"));
        }
        kept.push(slot);
    }
    let mixes = |split: &Split| matches!(*split, Split::Fuse { inner, outer, .. } if loops.reduces[inner] != loops.reduces[outer]);
    if loops.splits.iter().any(mixes) || !loops.specializations.is_empty() || loops.fused_with.is_some() {
        return Err(Error::new(
            "the update is already specialized, fused with another, or has a pure loop fused with a reduction loop",
        )
        .help("use `rfactor` first"));
    }
    let reducing: Vec<_> =
        loops.dims.iter().filter(|dim| loops.ordered[dim.slot]).map(|dim| kept.contains(&dim.slot)).collect();
    let in_order = loops.keeps_order() && reducing.is_sorted();
    if !reducer.commutes && !in_order {
        return Err(Error::new(
            "the update is not commutative, so only its outermost reduction loops can be preserved",
        ));
    }
    Ok(kept)
}

/// The first value and extent of each reduction slot.
fn slot_ranges(ir: &Ir, stage: &Stage) -> FxHashMap<Slot, (ExprId, ExprId)> {
    let of_root = |&(slot, var): &(Slot, VarId)| {
        stage.domain.iter().find(|axis| axis.var == var).map(|axis| (slot, (axis.min, axis.extent)))
    };
    let mut ranges: FxHashMap<_, _> = stage.loops.roots.iter().filter_map(of_root).collect();
    let zero = ir.index(0);
    for split in &stage.loops.splits {
        match *split {
            Split::Split { old, outer, inner, factor, .. } if let Some(&(_, extent)) = ranges.get(&old) => {
                ranges.extend([(outer, (zero, ir.div_ceil(extent, factor))), (inner, (zero, factor))]);
            }
            Split::Fuse { inner, outer, fused } if ranges.contains_key(&inner) => {
                ranges.insert(fused, (zero, ir.mul(ir.max(ranges[&inner].1, zero), ir.max(ranges[&outer].1, zero))));
            }
            _ => {}
        }
    }
    ranges
}

/// The stage's reduction variables in terms of the `counters` of its loops, and the conditions that keep them in
/// their domain.
fn original_variables(
    ir: &Ir,
    stage: &Stage,
    ranges: &FxHashMap<Slot, (ExprId, ExprId)>,
    mut counters: FxHashMap<Slot, ExprId>,
) -> (Vec<(VarId, ExprId)>, Vec<ExprId>) {
    let mut guards = Vec::new();
    for split in stage.loops.splits.iter().rev() {
        match *split {
            Split::Split { old, outer, inner, factor, .. } if ranges.contains_key(&old) => {
                let value = ir.add(ir.mul(counters[&outer], factor), counters[&inner]);
                if ir.as_int(ir.rem(ranges[&old].1, factor)) != Some(0) {
                    guards.push(ir.binary(Op::Le, value, Span::sized(ir, ir.index(0), ranges[&old].1).hi));
                }
                counters.insert(old, value);
            }
            Split::Fuse { inner, outer, fused } if ranges.contains_key(&inner) => {
                let (value, extent) = (counters[&fused], ranges[&inner].1);
                counters.extend([(inner, ir.rem(value, extent)), (outer, ir.div(value, extent))]);
            }
            _ => {}
        }
    }
    let original = |&(slot, var): &(Slot, VarId)| Some((var, ir.add(ranges.get(&slot)?.0, counters[&slot])));
    (stage.loops.roots.iter().filter_map(original).collect(), guards)
}

/// The same loops, with `roots` in place of the reduction variables and their splits.
fn without_reduction_splits(loops: &Loops, roots: impl Iterator<Item = (Slot, VarId)>) -> Loops {
    let mut new = loops.clone();
    new.roots.retain(|root| !loops.reduces[root.0]);
    new.roots.extend(roots);
    new.splits.retain(|&(Split::Split { inner, .. } | Split::Fuse { inner, .. })| !loops.reduces[inner]);
    new
}

/// Takes the present order of the reduction loops as the one that defines the result.
fn resequence(loops: &mut Loops) {
    loops.ordered.clone_from(&loops.reduces);
    loops.sequence = Some(loops.dims.iter().map(|dim| dim.slot).filter(|&slot| loops.ordered[slot]).collect());
}
