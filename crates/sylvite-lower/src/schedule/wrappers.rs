//! `in` and `clone_in`: functions that stand between a producer and some of its consumers.

use super::Loops;
use crate::graph::{FuncId, Graph, new_arrays};
use rustc_hash::FxHashSet;
use sylvite_ir::{ExprId, Ir, Range, Type};
use sylvite_lang::Directive;
use sylvite_lang::schedule::FuncRef;
use sylvite_runtime::{Error, Location, Result};

struct Wrapper {
    id: FuncId,
    source: FuncId,
    /// None means all that have no wrapper of their own.
    consumers: Vec<FuncId>,
    clone: bool,
    location: Location,
}

/// The wrappers made so far. Calls are redirected only at the end, when every consumer exists.
#[derive(Default)]
pub(super) struct Wrapping(Vec<Wrapper>);

impl Wrapping {
    #[allow(clippy::too_many_arguments)]
    pub fn add(
        &mut self,
        graph: &mut Graph,
        ir: &Ir,
        source: FuncId,
        name: &FuncRef,
        consumers: Vec<FuncId>,
        clone: bool,
        location: &Location,
    ) -> Result<()> {
        let (original, name) = (graph.funcs[source].clone(), &name.name);
        if graph.by_name.contains_key(name) {
            return Err(Error::new(format!("there is already a function `{name}`")));
        }
        if clone && (original.is_input() || consumers.is_empty()) {
            return Err(Error::new("a clone needs a function to copy and at least one consumer"));
        }
        let shares = |other: &Wrapper| {
            other.consumers == consumers || other.consumers.iter().any(|consumer| consumers.contains(consumer))
        };
        if self.0.iter().any(|other| other.source == source && shares(other)) {
            return Err(Error::new("one of those consumers already has a wrapper or clone of it"));
        }
        let arrays = new_arrays(ir, name, &original.arrays);
        let vars =
            original.axes.iter().map(|axis| ir.new_var(axis.clone(), Type::INDEX, Range::of(Type::I32))).collect();
        let id = graph.add_copy(ir, name, source, vars, arrays.clone());
        let copy = &mut graph.funcs[id];
        (copy.location, copy.failure_arrays) = (location.clone(), original.failure_arrays);
        if clone {
            (copy.vars, copy.stages, copy.external, copy.schedule) =
                (original.vars, original.stages, original.external, original.schedule);
            copy.schedule.is_staged_output = false;
            copy.redirect(ir, &original.arrays, &arrays);
        } else {
            copy.stages[0].loops = Loops::new(ir, copy, 0);
        }
        self.0.push(Wrapper { id, source, consumers, clone, location: location.clone() });
        Ok(())
    }

    /// Points each consumer at its wrapper.
    pub fn connect(self, graph: &mut Graph, ir: &Ir, directives: &[Directive<ExprId>]) -> Result<()> {
        for wrapper in self.0.iter().filter(|wrapper| wrapper.clone) {
            inherit_levels(graph, wrapper, directives);
        }
        let (named, global): (Vec<_>, Vec<_>) = self.0.iter().partition(|wrapper| !wrapper.consumers.is_empty());
        // A consumer can name a wrapper that it reaches only once another one is connected, as in `f.in().in(g)`.
        let (direct, chained): (Vec<_>, Vec<_>) =
            named.into_iter().partition(|wrapper| graph.funcs[wrapper.source].copy_of.is_none());
        for wrapper in direct.into_iter().chain(global).chain(chained) {
            let (from, to) = (graph.funcs[wrapper.source].arrays.clone(), graph.funcs[wrapper.id].arrays.clone());
            for consumer in callers(graph, ir, wrapper, &self.0)? {
                graph.funcs[consumer].redirect(ir, &from, &to);
            }
        }
        Ok(())
    }
}

/// A clone is computed where its original was when it was made, unless it is placed itself.
fn inherit_levels(graph: &mut Graph, wrapper: &Wrapper, directives: &[Directive<ExprId>]) {
    let (name, original) = (&graph.funcs[wrapper.id].name, &graph.funcs[wrapper.source]);
    let made =
        directives.iter().position(|directive| directive.action.derived().is_some_and(|func| func.name == *name));
    let earlier = |location: &Location| {
        directives[..made.unwrap_or(0)].iter().any(|d| d.location == *location && d.func.name == original.name)
    };
    let compute = original.schedule.compute.clone().filter(|given| earlier(&given.location));
    let store = original.schedule.store.clone().filter(|given| earlier(&given.location));
    let schedule = &mut graph.funcs[wrapper.id].schedule;
    if schedule.compute.is_none() {
        (schedule.compute, schedule.store) = (compute, schedule.store.take().or(store));
    }
}

/// The functions whose calls go to the wrapper: those named, or the nearest of their producers that call the source.
fn callers(graph: &Graph, ir: &Ir, wrapper: &Wrapper, all: &[Wrapper]) -> Result<Vec<FuncId>> {
    let calls_source = |id: FuncId| graph.callees(ir, id).contains(&wrapper.source);
    if wrapper.consumers.is_empty() {
        let wraps_source = |id: FuncId| all.iter().any(|other| other.id == id && other.source == wrapper.source);
        let is_copy_out = |id: FuncId| graph.funcs[id].output.is_some() && graph.funcs[id].copy_of.is_some();
        return Ok((0..graph.funcs.len())
            .filter(|&id| !wraps_source(id) && !is_copy_out(id) && calls_source(id))
            .collect());
    }
    let mut found = Vec::new();
    for &consumer in &wrapper.consumers {
        let (mut pending, mut seen, before) = (vec![consumer], FxHashSet::from_iter([wrapper.id]), found.len());
        let mut reaches_wrapper = false;
        while let Some(id) = pending.pop() {
            reaches_wrapper |= id == wrapper.id;
            match seen.insert(id) {
                true if calls_source(id) => found.push(id),
                true => pending.extend(graph.callees(ir, id)),
                false => {}
            }
        }
        if found.len() == before && !reaches_wrapper && graph.position.get(consumer) != Some(&usize::MAX) {
            let (consumer, source) = (&graph.funcs[consumer].name, &graph.funcs[wrapper.source].name);
            return Err(Error::new(format!("`{source}` is wrapped for `{consumer}`, which does not use it"))
                .at(&wrapper.location));
        }
    }
    Ok(found)
}
