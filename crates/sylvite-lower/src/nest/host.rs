//! Statements that hand memory to something outside the pipeline: foreign code, the memo cache and the prefetcher.

use super::Nester;
use super::site::Request;
use super::stages::Member;
use crate::bounds::{Coverages, Footprints, Region};
use crate::graph::{FuncId, post_order};
use crate::program::host_call;
use crate::schedule::Prefetch;
use crate::{HostSite, ViewSpec};
use sylvite_ir::{Args, ArrayId, Block, ExprId, Op, Range, Stmt, Type};
use sylvite_runtime::{Error, Result};

const CACHE_LINE: i64 = 64;

/// A prefetch, and how many loops outside this one its `from` loop is.
pub(super) struct Prefetching(Prefetch, usize);

impl Nester<'_> {
    fn address(&self, array: ArrayId, at: &[ExprId]) -> ExprId {
        self.ir.raw(Op::Address(array), Type::U64, at)
    }

    /// Adds the words that describe `region` of `array`.
    fn view(&self, array: ArrayId, region: &Region, words: &mut Vec<ExprId>) -> ViewSpec {
        let (ir, first): (_, Args) = (self.ir, region.spans.iter().map(|span| span.lo).collect());
        words.extend(region.spans.iter().flat_map(|span| [span.lo, span.extent(ir)]));
        words.push(self.address(array, &first));
        for axis in 0..first.len() {
            let mut next = first.clone();
            next[axis] = ir.offset(next[axis], 1);
            words.push(self.address(array, &next));
        }
        ViewSpec { element: ir.array_info(array).ty.element(), rank: first.len() }
    }

    pub(super) fn call_external(&mut self, id: FuncId, region: &Region) -> Stmt {
        let (ir, graph, mut words) = (self.ir, self.graph, Vec::new());
        let external = graph.funcs[id].external.as_ref().expect("it is external");
        let reads = self.footprints.of(graph, ir, id, 0, Footprints::var_spans(graph, ir, id, 0, region), region.live);
        let mut input = |array: ArrayId| {
            let source = graph.owners[&array];
            let mut read =
                reads.iter().find(|touch| touch.func == source).expect("the footprint reads it").region.clone();
            // An interval that is not exact could reach past what was computed.
            if let Some(held) = self.outer.get(&source).filter(|_| reads.iter().any(|touch| touch.irregular != 0)) {
                read.spans
                    .iter_mut()
                    .zip(&held.required.spans)
                    .for_each(|(span, &held)| *span = span.clamped(ir, held));
            }
            self.view(array, &read, &mut words)
        };
        let inputs = external.sources(ir).into_iter().map(&mut input).collect();
        let outputs = graph.funcs[id].arrays.iter().map(|&array| self.view(array, region, &mut words)).collect();
        words.extend(external.scalars.iter().copied().map(ir.simplifier()));
        let scalars = external.scalars.iter().map(|&e| ir.ty(e).element()).collect();
        Stmt::when(
            region.live,
            vec![host_call(
                self.sites,
                HostSite::External { code: external.code.clone(), inputs, outputs, scalars },
                words,
            )],
        )
    }

    /// `produce`, skipped if the function is memoized and the cache holds this region for these arguments.
    pub(super) fn memoized(&mut self, id: FuncId, region: &Region, produce: Block) -> Result<Block> {
        let (ir, graph, func) = (self.ir, self.graph, &self.graph.funcs[id]);
        let Some(location) = &func.schedule.memoize else { return Ok(produce) };
        let upstream: Vec<_> =
            post_order(&[id], |id| graph.callees(ir, id)).into_iter().map(|id| &graph.funcs[id]).collect();
        let refusal = |reason: String| Error::new(format!("`{}` cannot be memoized: {reason}", func.name)).at(location);
        if let Some(input) =
            upstream.iter().find(|func| func.is_input() || (func.output.is_some() && !func.stages[0].skips.is_empty()))
        {
            let reason = format!("it reads the caller's `{}`, whose contents can change between calls", input.name);
            return Err(refusal(reason).help("memoize only functions of parameters and coordinates"));
        }
        if func.schedule.axes.iter().any(|axis| axis.fold.is_some()) {
            return Err(refusal("its storage is folded".to_owned()));
        }
        let mut exprs = Vec::new();
        for func in upstream {
            for (index, stage) in func.stages.iter().enumerate() {
                exprs.extend(
                    func.exprs(index).into_iter().chain(stage.domain.iter().flat_map(|axis| [axis.min, axis.extent])),
                );
            }
        }
        let mut words = Vec::new();
        let views: Vec<_> = func.arrays.iter().map(|&array| self.view(array, region, &mut words)).collect();
        let arguments =
            ir.post_order(&exprs, |_| true).into_iter().filter(|&e| ir.as_var(e).is_some() && ir.is_uniform(e));
        let described = words.len();
        words.extend(arguments);
        let (cache, key, hit) =
            (id, words.len() - described, ir.new_array(format!("{}.hit", func.name), Type::I32, false));
        let (zero, first) = (ir.number(Type::I32, 0), [ir.index(0)]);
        let asked = [&words[..], &[self.address(hit, &first)]].concat();
        let recall = host_call(self.sites, HostSite::Recall { cache, views: views.clone(), key }, asked);
        let remember = host_call(self.sites, HostSite::Remember { cache, views, key }, words);
        let miss = Stmt::when(ir.eq(ir.load(hit, &first), zero), [produce, vec![remember]].concat());
        Ok(vec![Stmt::when(region.live, self.with_cells(hit, &[zero], vec![recall, miss]))])
    }

    /// The prefetches that a stage makes in its loop `at`.
    pub(super) fn prefetches(&self, member: &Member, at: &str) -> Vec<Prefetching> {
        let position = |name: &str| member.loops.find(name).unwrap_or(0);
        let here = member.loops.prefetches.iter().filter(|prefetch| position(&prefetch.at) == position(at));
        here.map(|prefetch| Prefetching(prefetch.clone(), position(&prefetch.from) - position(at))).collect()
    }

    /// Touches each cache line that a later iteration will read.
    pub(super) fn prefetch(&self, request: &Request, regions: &Coverages) -> Result<Block> {
        let (ir, mut block) = (self.ir, Block::new());
        for Prefetching(prefetch, outward) in &request.prefetches {
            let (source, place) = (&self.graph.funcs[prefetch.source], &self.placement.places[prefetch.source]);
            // A place that several stages share does not record this stage's other loops, so storage is asked too.
            let has_storage = source.output.is_some() || self.stored.contains_key(&prefetch.source);
            let is_outside = source.is_input() || has_storage && !place.is_within(&request.names);
            let Some(coverage) = regions.get(&prefetch.source).filter(|_| is_outside) else {
                return Err(Error::new(format!(
                    "`{}` cannot be prefetched at `{}`: it must be read inside that loop and computed outside it",
                    source.name, prefetch.at
                ))
                .at(&prefetch.location));
            };
            let from = self.open[self.open.len() - 1 - outward].var;
            let region = coverage.required.map(ir.substitution([(from, ir.add(ir.var(from), prefetch.offset))]));
            for &array in &source.arrays {
                let step = |axis| {
                    if source.schedule.storage_order[0] == axis {
                        CACHE_LINE / ir.array_info(array).ty.bytes() as i64
                    } else {
                        1
                    }
                };
                let vars: Vec<_> = source
                    .axes
                    .iter()
                    .map(|axis| {
                        ir.new_var(format!("{}.{axis}.ahead", source.name), Type::INDEX, Range::new(0, u32::MAX))
                    })
                    .collect();
                let at: Args = (0..vars.len())
                    .map(|axis| ir.add(region.spans[axis].lo, ir.mul(ir.var(vars[axis]), ir.index(step(axis)))))
                    .collect();
                let touch = source.schedule.storage_order.iter().fold(
                    Stmt::Prefetch(self.address(array, &at)),
                    |body, &axis| {
                        // What lies ahead may be outside every region, so the extent is this iteration's.
                        let lines = ir.div_ceil(coverage.required.spans[axis].extent(ir), ir.index(step(axis)));
                        Stmt::serial(vars[axis], ir.index(0), lines, vec![body])
                    },
                );
                block.push(Stmt::when(coverage.required.live, vec![touch]));
            }
        }
        Ok(block)
    }
}
