//! One place in the loop nest: the functions that are allocated and computed there, around the rest of its body.

use super::host::Prefetching;
use super::window::{EarlyStart, Windows};
use super::{Nester, Running};
use crate::bounds::{Coverage, Coverages, Inference, Ready, Region};
use crate::graph::FuncId;
use crate::schedule::Site;
use sylvite_ir::{Block, Loop, LoopKind, Op, Partition, Range, Stmt, Type, all_exprs, map_exprs};
use sylvite_runtime::Result;

/// A place, and what is needed there.
pub(super) struct Request {
    /// A loop that stages share has a name in each.
    pub names: Vec<Site>,
    pub running: Vec<Running>,
    pub outputs: Vec<(FuncId, Region)>,
    pub prefetches: Vec<Prefetching>,
}

pub(super) struct Built {
    pub body: Block,
    /// If the loop must start early to fill windows, the variable that replaces its own.
    pub early_start: Option<EarlyStart>,
}

/// The statements that compute one group of functions.
struct Producer {
    first: FuncId,
    body: Block,
}

impl Request {
    pub fn is(&self, site: &Option<Site>) -> bool {
        site.as_ref().is_some_and(|site| self.names.iter().any(|name| site.means(name)))
    }
}

impl Nester<'_> {
    /// The regions of all that `running` needs and that is computed inside this place, or read from there.
    /// `computed` turns the region that is required of such a function into the one to compute.
    pub(super) fn infer(
        &self,
        request: &Request,
        running: &[Running],
        mut computed: impl FnMut(Ready, &mut Inference) -> Region,
    ) -> Coverages {
        let (graph, ir) = (self.graph, self.ir);
        let mut inference = Inference::new(self.footprints, &self.outer);
        for Running { stage, vars, live } in running {
            inference.run_stage(graph, ir, stage.0, stage.1, vars.clone(), *live);
        }
        request.outputs.iter().for_each(|(id, region)| inference.demand(graph, ir, *id, region.clone(), 0));
        let mut coverages = Coverages::default();
        while let Some(mut ready) = inference.ready(graph, ir) {
            let (id, func) = (ready.func, &graph.funcs[ready.func]);
            if func.is_input() || !self.placement.places[id].is_within(&request.names) {
                coverages.extend((!request.prefetches.is_empty()).then(|| (id, Coverage::of(ready.required).into())));
                continue;
            }
            for (span, axis) in ready.required.spans.iter_mut().zip(&func.schedule.axes) {
                if let Some((Some(_), extent)) =
                    axis.bound.as_ref().map(|given| given.value).filter(|_| !func.schedule.is_staged_output)
                {
                    *span = span.limited(ir, extent);
                }
            }
            let (required, region) = (ready.required.clone(), computed(ready, &mut inference));
            coverages.insert(id, Coverage { required, ..inference.cover(graph, ir, id, region) }.into());
        }
        coverages
    }

    pub(super) fn site(&mut self, request: Request, rest: impl FnOnce(&mut Self) -> Result<Block>) -> Result<Built> {
        let (ir, graph, placement) = (self.ir, self.graph, self.placement);
        let mut required = self.infer(&request, &request.running, |ready, _| ready.required);
        let prefetches = self.prefetch(&request, &required)?;
        required.retain(|&id, _| !graph.funcs[id].is_input() && placement.places[id].is_within(&request.names));
        let mut reached: Vec<FuncId> = required.keys().copied().collect();
        reached.sort_by_key(|&id| graph.position[id]);
        let those = |site: fn(&crate::schedule::Place) -> &Option<Site>| -> Vec<FuncId> {
            reached.iter().copied().filter(|&id| request.is(site(&placement.places[id]))).collect()
        };
        let (computed, mut stored, hoisted) =
            (those(|place| &place.compute), those(|place| &place.store), those(|place| &place.hoist));
        stored.retain(|&id| graph.funcs[id].output.is_none());
        hoisted.iter().for_each(|&id| self.begin_hoisting(id));
        stored.iter().for_each(|&id| self.begin_storage(id));

        let Windows { regions, early_start, mut before, leaders, moved_in } =
            self.slide(&request, &computed, &required)?;
        let regions = regions.unwrap_or(required);
        let shadowed: Vec<_> =
            regions.iter().map(|(&id, coverage)| (id, self.outer.insert(id, coverage.clone()))).collect();
        let mut producers = Vec::new();
        for &id in &computed {
            self.check_extents(id, &regions[&id], &mut before)?;
        }
        let mut groups: Vec<_> = computed.iter().map(|id| placement.fusion.leaders[id]).collect();
        groups.dedup();
        for first in groups {
            producers.push(Producer { first, body: self.produce(&placement.fusion.groups[&first], &regions)? });
        }
        let mut consumer = [prefetches, rest(self)?].concat();
        if let Some(start) = early_start {
            consumer = vec![Stmt::when(ir.le(ir.index(0), ir.var(start.var)), consumer)];
        }
        for (id, earlier) in shadowed {
            _ = if let Some(coverage) = earlier { self.outer.insert(id, coverage) } else { self.outer.remove(&id) };
        }

        let (mut allocations, mut frees) = (Block::new(), Block::new());
        for &id in stored.iter().chain(&moved_in) {
            let leader = leaders.iter().find(|leader| leader.func == id);
            match leader.and_then(|leader| leader.ring.as_ref()) {
                Some(ring) => self.place_in_ring(
                    id,
                    ring,
                    &mut producers.iter_mut().find(|p| p.first == id).expect("it is computed here").body,
                    &mut allocations,
                )?,
                None => {
                    self.end_storage(id, &regions[&id].storage, moved_in.contains(&id), &mut allocations, &mut frees)?
                }
            }
        }
        let mut body = allocations;
        body.extend(self.sequence(producers, consumer, |id| leaders.iter().any(|leader| leader.func == id)));
        body.extend(frees);
        for &id in &hoisted {
            body = self.end_hoisting(id, &regions[&id].storage, body)?;
        }
        body.splice(0..0, before);
        if let (Some(start), Some(open)) = (early_start, self.open.last()) {
            map_exprs(&mut body, ir.substitution([(open.var, ir.var(start.var))]));
        }
        Ok(Built { body, early_start })
    }

    /// Runs the producers and then their consumer. An async producer runs beside what follows it and does not read
    /// it; one that `leads` by an iteration runs beside all that follows.
    fn sequence(&mut self, producers: Vec<Producer>, consumer: Block, leads: impl Fn(FuncId) -> bool) -> Block {
        let (ir, graph) = (self.ir, self.graph);
        // Last first.
        let mut later = vec![consumer];
        for Producer { first, body } in producers.into_iter().rev() {
            let func = &graph.funcs[first];
            let reads =
                |block: &Block| ir.loads(&all_exprs(block)).iter().any(|&load| graph.callee(ir, load) == Some(first));
            let beside = match func.schedule.asynchronous {
                None => 0,
                Some(_) if leads(first) => later.len(),
                Some(_) => later.iter().rev().take_while(|block| !block.is_empty() && !reads(block)).count(),
            };
            let others: Block = later.drain(later.len() - beside..).rev().flatten().collect();
            later.push(if beside == 0 { body } else { vec![self.fork(&func.name, body, others)] });
        }
        later.into_iter().rev().flatten().collect()
    }

    fn fork(&mut self, name: &str, then: Block, otherwise: Block) -> Stmt {
        let ir = self.ir;
        self.report.forks += 1;
        let var = ir.new_var(format!("{name}.fork"), Type::INDEX, Range::new(0, 1));
        let body = vec![Stmt::If { condition: ir.binary(Op::Eq, ir.var(var), ir.index(0)), then, otherwise }];
        Stmt::For(Loop {
            var,
            min: ir.index(0),
            extent: ir.index(2),
            kind: LoopKind::Parallel,
            partition: Partition::Never,
            body,
        })
    }
}
