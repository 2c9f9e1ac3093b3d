//! Carries demand from consumers to producers, one function at a time.

use super::footprint::{Touch, VarSpans, axis_bit};
use super::{Footprints, Region};
use crate::graph::{FuncId, Graph};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::rc::Rc;
use sylvite_ir::{ExprId, Ir};

/// The regions of one function at one place in the loop nest.
#[derive(Clone, Debug)]
pub(crate) struct Coverage {
    /// What its consumers read.
    pub required: Region,
    /// What each stage computes: the required region, and what later stages read.
    pub stages: Vec<Region>,
    /// What needs storage: all that is computed, and what updates write.
    pub storage: Region,
}

pub(crate) type Coverages = FxHashMap<FuncId, Rc<Coverage>>;

/// What the consumers seen so far read of a function.
#[derive(Default)]
struct Demand {
    /// One hull for each condition under which any points are read.
    parts: SmallVec<[Region; 1]>,
    irregular: u64,
}

/// A function whose consumers have all been seen.
pub(crate) struct Ready {
    pub func: FuncId,
    pub required: Region,
    /// Whether data or an operation without an exact interval decides where it is read.
    pub irregular: bool,
}

/// One pass from consumers to producers. The caller takes each function that is [`Inference::ready`], and has it
/// [`Inference::cover`]ed if its own producers matter.
pub(crate) struct Inference<'a> {
    footprints: &'a Footprints,
    /// The regions at the enclosing place. What is found here stays inside them.
    outer: &'a Coverages,
    /// By position in the realization order.
    pending: BTreeMap<usize, Demand>,
    /// For messages: a stage that reads each function, and where.
    pub readers: Option<Vec<(FuncId, usize, FuncId, Region)>>,
    /// While this is set, all that is read counts as irregular.
    pub all_irregular: bool,
}

fn confine(ir: &Ir, region: &mut Region, irregular: u64, outer: &Region) {
    if irregular != 0 {
        let axes = region.spans.iter_mut().zip(&outer.spans).enumerate();
        axes.filter(|(axis, _)| irregular & axis_bit(*axis) != 0)
            .for_each(|(_, (span, &outer))| *span = span.clamped(ir, outer));
        region.live = ir.and(region.live, outer.live);
    }
}

impl<'a> Inference<'a> {
    pub fn new(footprints: &'a Footprints, outer: &'a Coverages) -> Self {
        Inference { footprints, outer, pending: BTreeMap::new(), readers: None, all_irregular: false }
    }

    /// Says that `region` of a function is needed.
    pub fn demand(&mut self, graph: &Graph, ir: &Ir, func: FuncId, region: Region, irregular: u64) {
        let demand = self.pending.entry(graph.position[func]).or_default();
        demand.irregular |= irregular;
        match demand.parts.iter_mut().find(|part| part.live == region.live) {
            Some(part) => *part = part.hull(ir, &region),
            None => demand.parts.push(region),
        }
    }

    /// Adds what a stage reads of other functions while its variables are in `vars`. Returns what it reads and
    /// writes of its own function, in that order.
    pub fn run_stage(
        &mut self,
        graph: &Graph,
        ir: &Ir,
        func: FuncId,
        stage: usize,
        vars: VarSpans,
        live: ExprId,
    ) -> Vec<Touch> {
        let (own, others) =
            self.footprints.of(graph, ir, func, stage, vars, live).into_iter().partition(|touch| touch.func == func);
        for Touch { func: callee, region, irregular } in others {
            if let Some(readers) = self.readers.as_mut().filter(|_| graph.funcs[callee].is_input()) {
                readers.push((func, stage, callee, region.clone()));
            }
            self.demand(graph, ir, callee, region, if self.all_irregular { u64::MAX } else { irregular });
        }
        own
    }

    /// The last function in the realization order that is in demand.
    pub fn ready(&mut self, graph: &Graph, ir: &Ir) -> Option<Ready> {
        let (position, demand) = self.pending.pop_last()?;
        let func = graph.order[position];
        let mut required = demand.parts.into_iter().reduce(|a, b| a.hull(ir, &b))?;
        if let Some(outer) = self.outer.get(&func) {
            confine(ir, &mut required, demand.irregular, &outer.required);
        }
        Some(Ready { func, required, irregular: demand.irregular != 0 })
    }

    /// Works out what each stage must compute to give `required`, and adds what those stages read.
    pub fn cover(&mut self, graph: &Graph, ir: &Ir, func: FuncId, required: Region) -> Coverage {
        let mut coverage = Coverage::of(required);
        (0..graph.funcs[func].stages.len())
            .rev()
            .for_each(|stage| self.cover_stage(graph, ir, func, stage, &mut coverage));
        coverage
    }

    /// One step of [`Inference::cover`]. The stages go from last to first.
    pub fn cover_stage(&mut self, graph: &Graph, ir: &Ir, func: FuncId, stage: usize, coverage: &mut Coverage) {
        let region = coverage.stages[0].clone();
        let live = ir.and(region.live, self.footprints.domain_is_live(ir, &graph.funcs[func].stages[stage]));
        let vars = Footprints::var_spans(graph, ir, func, stage, &region);
        let mut own = self.run_stage(graph, ir, func, stage, vars, live);
        let Some(written) = own.pop() else { return };
        let outer = self.outer.get(&func).filter(|outer| outer.stages.len() == graph.funcs[func].stages.len());
        let widen = |region: &Region, touch: &Touch, outer: Option<&Region>| {
            let mut wider = region.hull(ir, &touch.region);
            outer.inspect(|outer| confine(ir, &mut wider, touch.irregular, outer));
            // An update touches nothing unless its region is live, and stays within it along its pure axes.
            let pure = (0..region.spans.len()).filter(|&axis| graph.funcs[func].axis_is_pure(ir, stage, axis));
            pure.for_each(|axis| wider.spans[axis] = region.spans[axis]);
            Region { live: region.live, ..wider }
        };
        let earlier =
            own.iter().fold(region, |region, read| widen(&region, read, outer.map(|outer| &outer.stages[stage - 1])));
        coverage.storage = widen(&coverage.storage, &written, outer.map(|outer| &outer.storage)).hull(ir, &earlier);
        coverage.stages.insert(0, earlier);
    }
}

impl Coverage {
    /// What its last stage computes. Where a window slides, that is not all that is required.
    pub fn computed(&self) -> &Region {
        self.stages.last().expect("there is a stage")
    }

    /// The coverage of a function without updates.
    pub fn of(required: Region) -> Coverage {
        Coverage { stages: vec![required.clone()], storage: required.clone(), required }
    }
}
