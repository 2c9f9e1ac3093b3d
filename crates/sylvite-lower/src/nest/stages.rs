//! The loops of a function's stages, shared where `compute_with` says so.

use super::counters::Counters;
use super::site::Request;
use super::{Nester, OpenLoop, Running};
use crate::bounds::{Coverage, Coverages, Region, Span};
use crate::graph::FuncId;
use crate::program::host_call;
use crate::schedule::{DEEPEST_NEST, Group, Loops, Site, StageId, too_deep};
use crate::{HostSite, Template};
use sylvite_ir::{ArrayId, Block, ExprId, ExprMap, Loop, LoopKind, Op, Range, Stmt, Type, map_exprs};
use sylvite_lang::schedule::{Align, Name, Run};
use sylvite_runtime::{Error, Result};

/// The most lanes of a vectorized loop, and the most copies of an unrolled one.
const MOST_LANES: i128 = 1024;
const MOST_COPIES: i128 = 4096;

/// The most statements that unrolling may add to a pipeline.
const MOST_STATEMENTS: usize = 1 << 15;

/// A stage whose loops are being built.
#[derive(Clone)]
pub(super) struct Member<'a> {
    pub stage: StageId,
    pub loops: &'a Loops,
    pub counters: Counters<'a>,
    /// Where its values go.
    pub arrays: Vec<ArrayId>,
    /// Guards the threads that update one element, if no atomic store can.
    pub lock: Option<ArrayId>,
    /// A bool that says when its stores bypass the cache.
    pub streaming: Option<ExprId>,
    /// Whether it has work in this iteration of the loops that it shares.
    live: ExprId,
}

impl<'a> Nester<'a> {
    /// Computes those functions of a group that have a region here.
    pub(super) fn produce(&mut self, group: &Group, regions: &Coverages) -> Result<Block> {
        let (graph, mut body) = (self.graph, Block::new());
        for nest in &group.nests {
            let stages: Vec<_> = nest.iter().copied().filter(|stage| regions.contains_key(&stage.0)).collect();
            match stages[..] {
                [] => {}
                [(id, _)] if graph.funcs[id].external.is_some() => {
                    body.push(self.call_external(id, regions[&id].computed()))
                }
                [(id, stage)] => {
                    body.extend(self.stage((id, stage), &regions[&id].stages[stage], &graph.funcs[id].arrays)?)
                }
                _ => {
                    let member = |&(id, stage): &StageId| {
                        self.member(
                            (id, stage),
                            &graph.funcs[id].stages[stage].loops,
                            &regions[&id].stages[stage],
                            &graph.funcs[id].arrays,
                        )
                    };
                    body.extend(self.locked_loops(stages.iter().map(member).collect())?);
                }
            }
        }
        for &id in group.funcs.iter().rev().filter(|id| regions.contains_key(id)) {
            body = self.memoized(
                id,
                &regions[&id].required,
                vec![Stmt::Produce { name: graph.funcs[id].name.clone(), body }],
            )?;
        }
        Ok(body)
    }

    /// Computes an inlined function that has updates, into arrays of its own.
    pub(super) fn produce_inline(&mut self, id: FuncId, coverage: &Coverage, arrays: &[ArrayId]) -> Result<Stmt> {
        self.inline_depth += 1;
        let stages = coverage.stages.iter().enumerate().map(|(stage, region)| self.stage((id, stage), region, arrays));
        let body = stages.collect::<Result<Vec<_>>>()?.concat();
        self.inline_depth -= 1;
        Ok(Stmt::Produce { name: self.graph.funcs[id].name.clone(), body })
    }

    fn stage(&mut self, stage: StageId, region: &Region, arrays: &[ArrayId]) -> Result<Block> {
        self.specialized(stage, &self.graph.funcs[stage.0].stages[stage.1].loops, region, arrays)
    }

    /// The loops of one stage, with a branch for each specialization.
    fn specialized(&mut self, stage: StageId, loops: &'a Loops, region: &Region, arrays: &[ArrayId]) -> Result<Block> {
        let ir = self.ir;
        let mut block = match &loops.otherwise_fail {
            None => self.locked_loops(vec![self.member(stage, loops, region, arrays)])?,
            Some(given) => {
                let text = format!(
                    "`{}` has no specialization for this call: {}",
                    self.graph.funcs[stage.0].name, given.value
                );
                let failure = host_call(
                    self.sites,
                    HostSite::Fail(Template::new([&text], &given.location), Vec::new()),
                    Vec::new(),
                );
                vec![Stmt::when(region.live, vec![failure])]
            }
        };
        for (condition, special) in loops.specializations.iter().rev() {
            let mut assume = self.assuming(*condition, true);
            let mut then = self.specialized(stage, special, &region.map(&mut assume), arrays)?;
            map_exprs(&mut then, assume);
            map_exprs(&mut block, self.assuming(*condition, false));
            block = vec![Stmt::If { condition: ir.simplifier()(*condition), then, otherwise: block }];
        }
        Ok(block)
    }

    /// A function that simplifies expressions, given the value of a condition on the arguments.
    fn assuming(&self, condition: ExprId, holds: bool) -> impl FnMut(ExprId) -> ExprId + use<'a> {
        let (ir, mut known) = (self.ir, ExprMap::default());
        for fact in if holds { ir.flatten(condition, Op::And) } else { ir.flatten(condition, Op::Or) } {
            let (fact, holds) = ir.operands(fact, Op::Not).map_or((fact, holds), |[negated]| (negated, !holds));
            known.extend(ir.as_word(fact).is_none().then_some((fact, ir.bool(holds))));
            // Equal floats can differ in the sign of zero.
            let equal =
                ir.operands(fact, Op::Eq).filter(|&[a, b]| holds && !ir.ty(a).is_float() && ir.as_word(b).is_some());
            known.extend(equal.map(|[a, b]| (a, b)));
        }
        move |root| ir.map(root, &mut known, |_| true, |_, _| None)
    }

    fn member(&self, stage: StageId, loops: &'a Loops, region: &Region, arrays: &[ArrayId]) -> Member<'a> {
        let (ir, func) = (self.ir, &self.graph.funcs[stage.0]);
        let definition = &func.stages[stage.1];
        let followed = func.stages.get(1).is_some_and(|update| update.loops.fused_with.is_some());
        let repeatable = stage.1 == 0 && !followed && !self.is_observed;
        let bounded = |(span, axis): (&Span, &crate::schedule::AxisSchedule)| match &axis.bound {
            Some(given) if stage.1 + 1 == func.stages.len() && !func.schedule.is_staged_output => {
                span.limited(ir, given.value.1)
            }
            _ => *span,
        };
        let region =
            Region { spans: region.spans.iter().zip(&func.schedule.axes).map(bounded).collect(), live: region.live };
        let large = self.large_outputs.get(&stage.0).copied().filter(|_| func.is_pure() && definition.skips.is_empty());
        let mut counters = Counters::new(ir, func, stage.1, loops, &region, repeatable, self.target);
        let streaming = if loops.stream { Some(ir.bool(true)) } else { large };
        let shared = self.placement.fusion.groups[&self.placement.fusion.leaders[&stage.0]].funcs.len() > 1;
        let has_site = |name: &Name| self.placement.busy.contains(&(stage.0, name.clone()));
        let aligned = streaming
            .filter(|_| repeatable && !shared && func.output.is_some())
            .filter(|&when| counters.align_vectors(func, when, has_site));
        Member {
            stage,
            loops,
            counters,
            streaming: if loops.stream { streaming } else { aligned },
            arrays: arrays.to_vec(),
            lock: self.needs_lock(stage, loops).then(|| ir.new_array(format!("{}.lock", func.name), Type::I32, false)),
            live: ir.and(region.live, self.footprints.domain_is_live(ir, definition)),
        }
    }

    fn locked_loops(&mut self, members: Vec<Member<'a>>) -> Result<Block> {
        let locks: Vec<_> = members.iter().filter_map(|member| member.lock).collect();
        let body = self.loops(members, 0)?;
        Ok(locks.into_iter().fold(body, |body, lock| self.with_cells(lock, &[self.ir.number(Type::I32, 0)], body)))
    }

    /// The loops from `depth` inward of stages that share all those outside.
    fn loops(&mut self, mut members: Vec<Member<'a>>, depth: usize) -> Result<Block> {
        let (ir, mut block) = (self.ir, Block::new());
        while let Some(first) = members.first().map(|member| member.stage) {
            let shares = |member: &mut Member| {
                member.stage == first || self.placement.fusion.shared_depth(first, member.stage) > depth
            };
            let mut sharing: Vec<_> = members.extract_if(.., shares).collect();
            let live = sharing.iter().fold(ir.bool(false), |any, member| ir.or(any, member.live));
            sharing.iter_mut().filter(|member| member.live == live).for_each(|member| member.live = ir.bool(true));
            let body = match sharing[0].counters.next() {
                _ if ir.as_bool(live) == Some(false) => continue,
                Some(position) => self.one_loop(sharing, position, depth)?,
                None => {
                    self.count_copies(first.0)?;
                    self.assignment(&mut sharing[0])?
                }
            };
            block.extend(if ir.as_bool(live).is_some() {
                body
            } else {
                vec![Stmt::when(self.usually(live, depth > 0), body)]
            });
        }
        Ok(block)
    }

    /// Counts the statements that unrolling will make of one assignment.
    fn count_copies(&mut self, id: FuncId) -> Result<()> {
        let copies = |open: &OpenLoop| if let LoopKind::Unrolled(copies) = open.kind { copies as usize } else { 1 };
        self.copies = self.copies.saturating_add(self.open.iter().map(copies).fold(1, usize::saturating_mul) - 1);
        if self.copies <= MOST_STATEMENTS {
            return Ok(());
        }
        let func = &self.graph.funcs[id];
        Err(Error::new(format!(
            "unrolling the loops around `{}` makes more than {MOST_STATEMENTS} statements",
            func.name
        ))
        .at(&func.location)
        .help("unroll less"))
    }

    pub(super) fn usually(&self, condition: ExprId, usually: bool) -> ExprId {
        if usually { self.ir.unary(Op::Likely, condition) } else { condition }
    }

    /// The next loop of `members`, which is at `position` among the first one's.
    fn one_loop(&mut self, mut members: Vec<Member<'a>>, position: usize, depth: usize) -> Result<Block> {
        let (ir, graph, (id, stage), loops) = (self.ir, self.graph, members[0].stage, members[0].loops);
        let (func, dim) = (&graph.funcs[id], &loops.dims[position]);
        if self.open.len() + self.inline_depth >= DEEPEST_NEST {
            return Err(too_deep(func));
        }
        let skew = members[0].counters.skew_before_next();
        let (extent, spans) = self.align(&mut members);
        let most = ir.upper_bound(extent).clamp(1, 1 << 62);
        let var = ir.new_var(format!("{}.{}", func.name, dim.name), Type::INDEX, Range::new(0, most - 1));
        let counter = ir.make(Op::Var(var), Type::INDEX, &[]);
        for (member, span) in members.iter_mut().zip(spans) {
            member.counters.bind(ir.sub(counter, span.lo));
            if span != Span::sized(ir, ir.index(0), extent) {
                member.live = ir.and(member.live, span.contains(ir, Span::point(counter)));
            }
        }
        self.report.fused_loops += usize::from(members.len() > 1);
        let mut kind = self.loop_kind(&members[0], position, most)?;
        let mut names = vec![Site::Loop { func: id, stage: Some(stage), var: dim.name.clone() }];
        names.extend(
            self.placement
                .fusion
                .aliases(graph, (id, stage), depth)
                .into_iter()
                .filter(|_| self.shares_loops(&members[0])),
        );
        let prefetches: Vec<_> = members.iter().flat_map(|member| self.prefetches(member, &dim.name)).collect();
        let busy = |site: &Site| matches!(site, Site::Loop { func, var, .. } if self.placement.busy.contains(&(*func, var.clone())));

        if kind == LoopKind::Serial
            && !names.iter().any(busy)
            && members.len() == 1
            && self.is_worth_unrolling(&members[0], position, extent)
        {
            kind = LoopKind::Unrolled(most as u32);
        }
        self.open.push(OpenLoop { var, extent, kind });
        self.loop_ranges.insert(var, (ir.index(0), ir.offset(extent, -1)));
        let (var, early, body) = if prefetches.is_empty() && !names.iter().any(busy) {
            (var, 0, self.loops(members, depth + 1)?)
        } else {
            let running = |member: &mut Member| Running {
                stage: member.stage,
                vars: member.counters.var_spans(),
                live: member.live,
            };
            let request =
                Request { names, running: members.iter_mut().map(running).collect(), outputs: Vec::new(), prefetches };
            let built = self.site(request, |nester| nester.loops(members, depth + 1))?;
            let (var, early) = built.early_start.map_or((var, 0), |start| (start.var, start.iterations));
            (var, early, built.body)
        };
        self.open.pop();
        let (min, extent) = (ir.index(-early), ir.offset(extent, early));
        Ok(skew
            .into_iter()
            .chain([Stmt::For(Loop { var, min, extent, kind, partition: dim.partition, body })])
            .collect())
    }

    /// Whether a serial loop is the innermost of a short, simple reduction inside a vector.
    fn is_worth_unrolling(&self, member: &Member, position: usize, extent: ExprId) -> bool {
        const MOST_OPERATIONS: usize = 96;
        let (ir, (id, stage)) = (self.ir, member.stage);
        let in_vector = self.open.iter().any(|open| matches!(open.kind, LoopKind::Vectorized(_)));
        let copies = ir
            .as_int(extent)
            .filter(|&copies| in_vector && position == 0 && copies <= 16 && self.copies < MOST_STATEMENTS / 16);
        let stored =
            |callee: FuncId| self.placement.places[callee].compute.is_some() || self.graph.funcs[callee].is_input();
        let size = ir.post_order(&self.graph.funcs[id].stages[stage].values, |e| !ir.ty(e).is_index()).len();
        copies.is_some_and(|copies| copies as usize * size <= MOST_OPERATIONS)
            && self.graph.stage_callees(ir, id, stage).into_iter().all(stored)
    }

    /// A specialization has loops of its own, which nothing is fused with.
    fn shares_loops(&self, member: &Member) -> bool {
        self.graph.funcs[member.stage.0].stages[member.stage.1].loops.specializations.is_empty()
    }

    /// The extent of the next shared loop, and the iterations of it that each member takes.
    fn align(&self, members: &mut [Member]) -> (ExprId, Vec<Span>) {
        let ir = self.ir;
        // A member that has no work may have extents that mean nothing.
        let extents: Vec<_> =
            members.iter_mut().map(|m| ir.select(m.live, m.counters.next_extent(), ir.index(0))).collect();
        let longest = extents.iter().copied().reduce(|a, b| ir.max(a, b)).expect("a loop has a member");
        let align =
            members.iter().find_map(|member| self.placement.fusion.links.get(&member.stage)).map(|link| link.align);
        let starts = members.iter().map(|member| member.counters.next_start()).collect::<Option<Vec<_>>>();
        let shifts = match (align, starts) {
            (Some(Align::End), _) => extents.iter().map(|&extent| ir.sub(longest, extent)).collect(),
            (Some(Align::None), Some(starts)) if members.iter().all(|member| ir.as_bool(member.live).is_some()) => {
                let first = starts.iter().fold(starts[0], |first, &start| ir.min(first, start));
                starts.iter().map(|&start| ir.sub(start, first)).collect()
            }
            _ => vec![ir.index(0); members.len()],
        };
        let spans: Vec<_> =
            shifts.into_iter().zip(extents).map(|(shift, extent)| Span::sized(ir, shift, extent)).collect();
        (spans.iter().fold(longest, |extent, span| ir.max(extent, ir.offset(span.hi, 1))), spans)
    }

    fn loop_kind(&self, member: &Member, position: usize, most: i128) -> Result<LoopKind> {
        let dim = &member.loops.dims[position];
        let bounded = |limit: i128, verb: &str| {
            (most <= limit).then_some(most as u32).ok_or_else(|| {
                let size = if most >= 1 << 30 {
                    "has no constant bound".to_owned()
                } else {
                    format!("can reach {most}, and the limit is {limit}")
                };
                Error::new(format!(
                    "the loop `{}` of `{}` cannot be {verb}: its extent {size}",
                    dim.name, self.graph.funcs[member.stage.0].name
                ))
                .at(&dim.location)
                .help("give a constant factor, or fix the extent with `bound`")
            })
        };
        // Of vectorized loops inside each other, one takes the lanes and the rest become copies.
        let other_vector = self.open.iter().any(|open| matches!(open.kind, LoopKind::Vectorized(_)))
            || member.loops.dims[..position].iter().any(|inner| inner.run == Run::Vectorized);
        Ok(match dim.run {
            Run::Serial => LoopKind::Serial,
            Run::Parallel => LoopKind::Parallel,
            // The usual variant has vouched for the schedule, and only the careful one's bounds are looser.
            _ if self.footprints.careful && (most > MOST_LANES || self.copies > MOST_STATEMENTS / 16) => {
                LoopKind::Serial
            }
            Run::Unrolled => LoopKind::Unrolled(bounded(MOST_COPIES, "unrolled")?),
            Run::Vectorized if other_vector || most == 1 => LoopKind::Unrolled(bounded(MOST_LANES, "vectorized")?),
            Run::Vectorized => LoopKind::Vectorized(bounded(MOST_LANES, "vectorized")?),
        })
    }
}
