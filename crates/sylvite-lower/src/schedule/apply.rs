//! Carries out the directives one by one.

use super::loops::{FusedWith, Prefetch, permute};
use super::{Given, Loops, Site, legality, rfactor, wrappers};
use crate::graph::{FuncId, Graph};
use sylvite_ir::{ExprId, Ir, Type};
use sylvite_lang::Directive;
use sylvite_lang::schedule::{Action, FuncRef, Level, Name, Run};
use sylvite_runtime::{Error, Result};

/// More specializations inside each other are refused.
const DEEPEST_SPECIALIZATION: usize = 16;

pub(crate) fn apply(graph: &mut Graph, ir: &Ir, careful: bool) -> Result<()> {
    for id in graph.order.clone() {
        for stage in 0..graph.funcs[id].stages.len() {
            graph.funcs[id].stages[stage].loops = Loops::new(ir, &graph.funcs[id], stage);
        }
    }
    let directives = std::mem::take(&mut graph.directives);
    // Where a function is computed can name one that a later directive makes.
    let (placing, shaping): (Vec<_>, Vec<_>) = directives.iter().partition(|directive| {
        matches!(directive.action, Action::Compute(_) | Action::Store(_) | Action::HoistStorage(_))
    });
    let mut wrapping = wrappers::Wrapping::default();
    for directive in shaping {
        blaming(directive, apply_one(graph, ir, &mut wrapping, directive))?;
    }
    for directive in placing {
        blaming(directive, set_level(graph, directive))?;
    }
    wrapping.connect(graph, ir, &directives)?;
    graph.sort(ir);
    graph.order.iter().try_for_each(|&id| legality::check(graph, ir, id, careful))
}

fn blaming(directive: &Directive<ExprId>, outcome: Result<()>) -> Result<()> {
    let stage = if directive.stage == 0 { String::new() } else { format!("update {} of ", directive.stage - 1) };
    let context = format!("in `{}` on {stage}`{}`", verb(&directive.action), directive.func.name);
    outcome.map_err(|error| error.context(context).at(&directive.location))
}

fn verb(action: &Action<ExprId>) -> &'static str {
    match action {
        Action::Split { .. } => "split",
        Action::Fuse { .. } => "fuse",
        Action::Rename { .. } => "rename",
        Action::Reorder(_) => "reorder",
        Action::Run { how: Run::Serial, .. } => "serial",
        Action::Run { how: Run::Parallel, .. } => "parallel",
        Action::Run { how: Run::Unrolled, .. } => "unroll",
        Action::Run { how: Run::Vectorized, .. } => "vectorize",
        Action::Partition { .. } => "partition",
        Action::Atomic { .. } => "atomic",
        Action::AllowRaceConditions(_) => "allow_race_conditions",
        Action::StreamStores => "stream_stores",
        Action::Specialize => "specialize",
        Action::SpecializeFail(_) => "specialize_fail",
        Action::ComputeWith { .. } => "compute_with",
        Action::Prefetch { .. } => "prefetch",
        Action::Rfactor { .. } => "rfactor",
        Action::Compute(_) => "compute_at",
        Action::Store(_) => "store_at",
        Action::HoistStorage(_) => "hoist_storage",
        Action::StoreIn(_) => "store_in",
        Action::FoldStorage { .. } => "fold_storage",
        Action::ReorderStorage(_) => "reorder_storage",
        Action::AlignStorage { .. } => "align_storage",
        Action::BoundStorage { .. } => "bound_storage",
        Action::AlignBounds { .. } => "align_bounds",
        Action::Async => "async",
        Action::RingBuffer(_) => "ring_buffer",
        Action::Memoize => "memoize",
        Action::Trace(_) => "trace",
        Action::Wrap { clone: false, .. } => "in",
        Action::Wrap { clone: true, .. } => "clone_in",
        Action::Bound { .. } => "bound",
        Action::Estimate { .. } => "set_estimate",
        Action::Constrain { .. } => "a constraint",
    }
}

pub(super) fn lookup(graph: &Graph, func: &FuncRef) -> Result<FuncId> {
    graph
        .by_name
        .get(&func.name)
        .copied()
        .ok_or_else(|| Error::new(format!("the pipeline has no function `{}`", func.name)))
}

fn index(ir: &Ir, e: ExprId) -> Result<ExprId> {
    match ir.ty(e) {
        ty if ty.is_integer() => Ok(ir.cast(Type::INDEX, ir.cast(Type::I32, e))),
        ty => Err(Error::new(format!("a size must be an integer, but this one has type {ty}"))),
    }
}

/// A run-time size below 1 counts as 1; a constant one is a mistake.
fn size(ir: &Ir, e: ExprId) -> Result<ExprId> {
    let e = index(ir, e)?;
    match ir.as_int(e) {
        Some(size) if size < 1 => Err(Error::new(format!("the size must be at least 1, but is {size}"))),
        _ => Ok(ir.max(e, ir.index(1))),
    }
}

fn constant_size(ir: &Ir, e: ExprId) -> Result<i64> {
    ir.as_int(size(ir, e)?).ok_or_else(|| Error::new("the size must be a constant"))
}

fn apply_one(
    graph: &mut Graph,
    ir: &Ir,
    wrapping: &mut wrappers::Wrapping,
    directive: &Directive<ExprId>,
) -> Result<()> {
    let id = lookup(graph, &directive.func)?;
    match &directive.action {
        Action::Estimate { .. } | Action::Constrain { .. } => Ok(()),
        Action::Wrap { wrapper, consumers, clone } => {
            let consumers = consumers.iter().map(|consumer| lookup(graph, consumer)).collect::<Result<_>>()?;
            wrapping.add(graph, ir, id, wrapper, consumers, *clone, &directive.location)
        }
        Action::Trace(what) => {
            graph.funcs[id].schedule.trace.push(Given { value: *what, location: directive.location.clone() });
            Ok(())
        }
        _ if graph.funcs[id].is_input() => {
            Err(Error::new("an input has no schedule").help("schedule a wrapper, made with `in`"))
        }
        _ if directive.stage >= graph.funcs[id].stages.len() => {
            Err(Error::new(format!("it has only {} updates", graph.funcs[id].stages.len() - 1)))
        }
        Action::Rfactor { .. } if !directive.specialization.is_empty() => {
            Err(Error::new("a specialization cannot be factored"))
        }
        Action::Rfactor { intermediate, preserved } => {
            rfactor::apply(graph, ir, (id, directive.stage), &intermediate.name, preserved)
        }
        _ if apply_to_storage(graph, ir, id, directive)? => Ok(()),
        _ => apply_to_loops(graph, ir, id, directive),
    }
}

fn set_level(graph: &mut Graph, directive: &Directive<ExprId>) -> Result<()> {
    let (Action::Compute(level) | Action::Store(level) | Action::HoistStorage(level)) = &directive.action else {
        return Ok(());
    };
    let mut site = match level {
        Level::Root => Some(Site::Root),
        Level::At { func, stage, var } => {
            Some(Site::Loop { func: lookup(graph, func)?, stage: *stage, var: var.clone() })
        }
        Level::Inline | Level::Late(_) => None,
    };
    if let Some(Site::Loop { func, var, .. }) = &mut site {
        let host = &mut graph.funcs[*func];
        host.stages.iter_mut().for_each(|stage| stage.loops.provide(var, &directive.location));
        let mut all = host.stages.iter().flat_map(|stage| stage.loops.alternatives());
        *var = all.find_map(|loops| Some(loops.dims[loops.find(var).ok()?].name.clone())).unwrap_or(var.clone());
    }
    let id = lookup(graph, &directive.func)?;
    if graph.funcs[id].is_input() {
        return Err(Error::new("an input has no schedule"));
    }
    let (schedule, location) = (&mut graph.funcs[id].schedule, directive.location.clone());
    match directive.action {
        Action::Compute(_) => schedule.compute = Some(Given { value: site, location }),
        Action::Store(_) => schedule.store = site.map(|value| Given { value, location }),
        _ => schedule.hoist = site.map(|value| Given { value, location }),
    }
    Ok(())
}

/// Returns whether the directive is about the function as a whole.
fn apply_to_storage(graph: &mut Graph, ir: &Ir, id: FuncId, directive: &Directive<ExprId>) -> Result<bool> {
    let func = &mut graph.funcs[id];
    let axis = |var: &Name| {
        let unknown = || {
            Error::new(format!("it has no coordinate `{var}`"))
                .help(format!("its coordinates are {}", func.axes.join(", ")))
        };
        func.axes.iter().position(|name| name == var).ok_or_else(unknown)
    };
    let (schedule, location) = (&mut func.schedule, directive.location.clone());
    let needs = Given { value: verb(&directive.action), location: location.clone() };
    match &directive.action {
        Action::Bound { var, min, extent } => {
            let value = (min.map(|min| index(ir, min)).transpose()?, index(ir, *extent)?);
            schedule.axes[axis(var)?].bound = Some(Given { value, location });
            return Ok(true);
        }
        Action::AlignBounds { var, modulus, remainder } => {
            schedule.axes[axis(var)?].aligned_loops =
                Some((size(ir, *modulus)?, remainder.map(|e| index(ir, e)).transpose()?));
            schedule.needs_loops.get_or_insert(needs);
            return Ok(true);
        }
        Action::StoreIn(memory) => schedule.memory = Some(Given { value: *memory, location }),
        Action::FoldStorage { var, factor } => {
            schedule.axes[axis(var)?].fold = Some(Given { value: size(ir, *factor)?, location })
        }
        Action::ReorderStorage(order) => {
            let place =
                |var| axis(var).map(|axis| schedule.storage_order.iter().take_while(|&&other| other != axis).count());
            let positions = order.iter().map(place).collect::<Result<Vec<_>>>()?;
            permute(&mut schedule.storage_order, &positions)?;
        }
        Action::AlignStorage { var, alignment } => {
            schedule.axes[axis(var)?].alignment = Some(constant_size(ir, *alignment)?)
        }
        Action::BoundStorage { var, extent } => {
            schedule.axes[axis(var)?].storage_extent = Some(Given { value: size(ir, *extent)?, location });
        }
        Action::Async => schedule.asynchronous = Some(location),
        Action::RingBuffer(copies) => schedule.ring = Some(Given { value: constant_size(ir, *copies)?, location }),
        Action::Memoize => schedule.memoize = Some(location),
        _ => return Ok(false),
    }
    schedule.needs_storage.get_or_insert(needs);
    Ok(true)
}

/// The loops of the specialization that `conditions` lead to, which is made if it is new.
fn specialized<'a>(ir: &Ir, mut loops: &'a mut Loops, conditions: &[ExprId]) -> Result<&'a mut Loops> {
    if conditions.len() > DEEPEST_SPECIALIZATION {
        return Err(Error::new(format!("specializations are nested more than {DEEPEST_SPECIALIZATION} deep")));
    }
    for &condition in conditions {
        if !ir.ty(condition).is_bool() {
            return Err(Error::new(format!("the condition has type {}, but must be bool", ir.ty(condition))));
        }
        let position = loops.specializations.iter().take_while(|known| known.0 != condition).count();
        if position == loops.specializations.len() {
            let copy = Loops { specializations: Vec::new(), otherwise_fail: None, ..loops.clone() };
            loops.specializations.push((condition, copy));
        }
        loops = &mut loops.specializations[position].1;
    }
    Ok(loops)
}

fn apply_to_loops(graph: &mut Graph, ir: &Ir, id: FuncId, directive: &Directive<ExprId>) -> Result<()> {
    let other = match &directive.action {
        Action::ComputeWith { other, .. } | Action::Prefetch { source: other, .. } => lookup(graph, other)?,
        _ => id,
    };
    if let Action::ComputeWith { stage, var, .. } = &directive.action {
        graph.funcs[other]
            .stages
            .get_mut(*stage)
            .into_iter()
            .for_each(|stage| stage.loops.provide(var, &directive.location));
    }
    let (func, location) = (&mut graph.funcs[id], directive.location.clone());
    if func.external.is_some() {
        return Err(Error::new("an external function has no loops"));
    }
    func.schedule.needs_loops.get_or_insert(Given { value: verb(&directive.action), location: location.clone() });
    let loops = specialized(ir, &mut func.stages[directive.stage].loops, &directive.specialization)?;
    match &directive.action {
        Action::Split { old: var, .. }
        | Action::Fuse { outer: var, .. }
        | Action::Rename { old: var, .. }
        | Action::Run { var, .. }
        | Action::ComputeWith { var, .. } => loops.provide(var, &location),
        Action::Reorder(order) => order.iter().for_each(|var| loops.provide(var, &location)),
        _ => {}
    }
    match &directive.action {
        Action::Split { old, outer, inner, factor, tail } => {
            _ = loops.split(old, outer.clone(), inner.clone(), size(ir, *factor)?, *tail)?
        }
        Action::Fuse { inner, outer, fused } => {
            loops.fuse(inner, outer, fused.clone())?;
            loops.reordered = Some(location);
        }
        Action::Rename { old, new } => loops.rename(old, new.clone())?,
        Action::Reorder(order) => {
            loops.reorder(order)?;
            loops.reordered = Some(location);
        }
        Action::Run { var, how, factor } => {
            let mut position = loops.find(var)?;
            if let Some((factor, tail)) = factor {
                let inner = format!("{var}.{}", loops.splits.len()).into();
                position = loops.split(var, loops.dims[position].name.clone(), inner, size(ir, *factor)?, *tail)?
                    + usize::from(*how == Run::Parallel);
            }
            (loops.dims[position].run, loops.dims[position].location) = (*how, location);
        }
        Action::Partition { var: Some(var), policy } => {
            let position = loops.find(var)?;
            loops.dims[position].partition = *policy;
        }
        Action::Partition { var: None, policy } => loops.dims.iter_mut().for_each(|dim| dim.partition = *policy),
        Action::Atomic { unchecked } => loops.atomic = Some(Given { value: *unchecked, location }),
        Action::AllowRaceConditions(_) => loops.allow_races = true,
        Action::StreamStores => loops.stream = true,
        Action::SpecializeFail(message) => loops.otherwise_fail = Some(Given { value: message.clone(), location }),
        Action::ComputeWith { stage, var, align, .. } => {
            loops.fused_with = Some(Given {
                value: FusedWith { func: other, stage: *stage, var: var.clone(), align: *align },
                location,
            });
        }
        Action::Prefetch { at, from, offset, .. } => {
            loops.prefetches.push(Prefetch {
                source: other,
                at: at.clone(),
                from: from.clone(),
                offset: index(ir, *offset)?,
                location,
            });
        }
        _ => {}
    }
    Ok(())
}
