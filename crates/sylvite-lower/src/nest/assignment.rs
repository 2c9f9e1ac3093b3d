//! The statements for one point of a stage: inlining, predicates, effects and the stores themselves.

use super::Nester;
use super::stages::Member;
use crate::HostSite;
use crate::bounds::{Inference, Region, Span};
use crate::graph::{FuncId, new_arrays, redirection};
use crate::program::host_call;
use crate::schedule::{DEEPEST_NEST, Loops, Reducer, StageId, too_deep};
use rustc_hash::FxHashMap;
use sylvite_ir::{Args, ArrayId, Block, Combine, ExprId, ExprMap, Flags, Op, Rewrite, Stmt, Store, StoreMode, Type};
use sylvite_lang::schedule::Run;
use sylvite_runtime::{Error, Result};

/// What must run before some expressions can be evaluated, and after.
#[derive(Default)]
struct Preamble {
    before: Block,
    after: Block,
    done: ExprMap<ExprId>,
    /// The arrays that hold each inlined reduction's values at a point.
    reductions: FxHashMap<(FuncId, Args), (Vec<ArrayId>, Args)>,
}

impl Preamble {
    fn around(self, body: impl IntoIterator<Item = Stmt>) -> Block {
        self.before.into_iter().chain(body).chain(self.after).collect()
    }
}

impl Nester<'_> {
    fn is_contended(loops: &Loops) -> bool {
        loops.atomic.is_some() && (loops.collides(Run::Parallel) || loops.collides(Run::Vectorized))
    }

    /// How each value of a contended update is folded in, if a store can do it for all.
    fn folding_stores(&self, (id, stage): StageId, loops: &Loops) -> Option<(Reducer, Vec<StoreMode>)> {
        let reducer = Self::is_contended(loops).then(|| Reducer::of(self.ir, &self.graph.funcs[id], stage))??;
        let mode = |(combine, ty): (Combine, Type)| match loops.collides(Run::Parallel) {
            _ if ty.is_half() || ty.is_bool() => None,
            false => Some(StoreMode::Accumulate(combine)),
            true => (combine == Combine::Add || (ty.is_integer() && combine != Combine::Mul))
                .then_some(StoreMode::Atomic(combine)),
        };
        let types = reducer.parts.iter().map(|part| self.ir.ty(part.operand));
        let modes = reducer.combines()?.into_iter().zip(types).map(mode).collect::<Option<_>>()?;
        Some((reducer, modes))
    }

    pub(super) fn needs_lock(&self, stage: StageId, loops: &Loops) -> bool {
        Self::is_contended(loops) && self.folding_stores(stage, loops).is_none()
    }

    pub(super) fn assignment(&mut self, member: &mut Member) -> Result<Block> {
        let (ir, graph, (id, index)) = (self.ir, self.graph, member.stage);
        let (func, stage) = (&graph.funcs[id], &graph.funcs[id].stages[index]);
        let (point, needed) = member.counters.point();
        let (mut substitute, mut redirect) = (ir.substitution(point), redirection(ir, &func.arrays, &member.arrays));
        let mut at_point = |nester: &mut Self, exprs: &[ExprId], preamble: &mut Preamble| {
            let mut prepare = |&e: &ExprId| {
                let own = if member.arrays == func.arrays { e } else { redirect(e) };
                let inlined = substitute(nester.simplify(own));
                let inlined = nester.inline(inlined, id)?;
                nester.extract(inlined, preamble)
            };
            exprs.iter().map(&mut prepare).collect::<Result<Args>>()
        };
        let mut tests = Vec::new();
        for &predicate in &stage.predicates {
            let mut preamble = Preamble::default();
            tests.push((at_point(self, &[predicate], &mut preamble)?[0], preamble));
        }
        let plain = member.streaming.map_or(StoreMode::Plain, StoreMode::Streaming);
        let (values, modes) = match self.folding_stores(member.stage, member.loops) {
            Some((reducer, modes)) => (reducer.parts.iter().map(|part| part.operand).collect(), modes),
            None => (stage.values.clone(), vec![plain; stage.values.len()]),
        };
        let mut preamble = Preamble::default();
        let [at, values, skips] = [&stage.at, &values, &stage.skips].map(|exprs| at_point(self, exprs, &mut preamble));
        let (mut at, mut values, mut skips) = (at?, values?, skips?);

        // Every value of a tuple is computed from what the function held before any of them is stored.
        let own_bits = member.arrays.iter().fold(0, |bits, array| bits | array.bit());
        for e in at.iter_mut().chain(&mut values).chain(&mut skips).filter(|_| index > 0 && member.arrays.len() > 1) {
            if ir.array_bits(*e) & own_bits != 0 {
                *e = self.keep(&func.name, *e, &mut preamble.before);
            }
        }
        let store = |(value, (&array, mode)): (usize, (&ArrayId, StoreMode))| {
            let store = Stmt::Store(Store { array, at: at.clone(), value: values[value], mode });
            skips.get(value).map_or(store.clone(), |&skip| Stmt::when(ir.not(skip), vec![store]))
        };
        let mut body = preamble.around(member.arrays.iter().zip(modes).enumerate().map(store));
        for (test, preamble) in tests.into_iter().rev() {
            body = preamble.around([Stmt::when(self.usually(test, !ir.has(test, Flags::LOAD)), body)]);
        }
        if let Some(lock) = member.lock {
            body = vec![Stmt::Locked { lock, body }];
        }
        Ok(if ir.as_bool(needed) == Some(true) { body } else { vec![Stmt::when(self.usually(needed, true), body)] })
    }

    /// A variable that holds the value that `e` has now.
    pub(super) fn keep(&self, name: &str, e: ExprId, block: &mut Block) -> ExprId {
        let var = self.ir.new_var(format!("{name}.kept"), self.ir.ty(e), self.ir.range(e));
        block.push(Stmt::Let { var, value: e });
        self.ir.var(var)
    }

    fn simplify(&mut self, root: ExprId) -> ExprId {
        let ir = self.ir;
        ir.rewrite(root, &mut self.simplified, |_| true, |e, args| Rewrite::Done(ir.make(ir.op(e), ir.ty(e), args)))
    }

    /// The inlined function that `e` calls.
    fn inlined_callee(&self, e: ExprId) -> Option<FuncId> {
        self.graph
            .callee(self.ir, e)
            .filter(|&id| self.placement.places[id].compute.is_none() && !self.graph.funcs[id].is_input())
    }

    /// Replaces calls to inlined pure functions by their definitions. Each distinct call is expanded once.
    fn inline(&mut self, root: ExprId, consumer: FuncId) -> Result<ExprId> {
        let (ir, graph, mut done) = (self.ir, self.graph, std::mem::take(&mut self.inlined));
        let mut exploding = None;
        let result = ir.rewrite(
            root,
            &mut done,
            |e| ir.has(e, Flags::LOAD),
            |e, args| {
                let call = ir.rebuild(e, args);
                let Some(id) = self.inlined_callee(e).filter(|&id| graph.funcs[id].is_pure()) else {
                    return Rewrite::Done(call);
                };
                if call != e {
                    return Rewrite::Again(call);
                }
                if ir.size() > self.size_limit {
                    exploding.get_or_insert(id);
                    return Rewrite::Done(call);
                }
                let func = &graph.funcs[id];
                let value = func.arrays.iter().take_while(|&&array| ir.op(e) != Op::Load(array)).count();
                let definition = self.simplify(func.stages[0].values[value]);
                Rewrite::Again(ir.substitution(func.vars.iter().copied().zip(args.iter().copied()))(definition))
            },
        );
        self.inlined = done;
        exploding.map_or(Ok(result), |id| Err(self.explosion(id, consumer)))
    }

    fn explosion(&self, id: FuncId, consumer: FuncId) -> Error {
        let (func, consumer) = (&self.graph.funcs[id], &self.graph.funcs[consumer]);
        Error::new(format!(
            "inlining the chain of functions from `{}` to `{}` makes too large an expression",
            func.name, consumer.name
        ))
        .at(&consumer.location)
        .help("store some of the functions between them, with compute_root or compute_at")
    }

    /// Moves what cannot stay in an expression to statements: inlined reductions, printing and failing.
    fn extract(&mut self, root: ExprId, preamble: &mut Preamble) -> Result<ExprId> {
        let (ir, mut done, mut outcome) = (self.ir, std::mem::take(&mut preamble.done), Ok(()));
        let result = ir.map(
            root,
            &mut done,
            |e| ir.has(e, Flags::LOAD) || ir.has(e, Flags::EFFECT),
            |e, args| match ir.op(e) {
                Op::Print(message) => {
                    let site = HostSite::Print(
                        ir.message(message),
                        args[2..].iter().map(|&arg| ir.ty(arg).element()).collect(),
                    );
                    preamble.before.push(Stmt::when(args[0], vec![host_call(self.sites, site, args[2..].to_vec())]));
                    Some(args[1])
                }
                Op::Require(_) => {
                    let site = self.graph.require_site.expect("a failure has its table of messages");
                    preamble
                        .before
                        .push(Stmt::when(ir.not(args[0]), vec![Stmt::Host { site, args: args[2..].to_vec() }]));
                    Some(args[1])
                }
                _ => {
                    let id = self.inlined_callee(e).filter(|_| outcome.is_ok())?;
                    let value =
                        self.graph.funcs[id].arrays.iter().take_while(|&&array| ir.op(e) != Op::Load(array)).count();
                    let computed =
                        self.reduce_inline(id, args, preamble).map(|(arrays, at)| ir.load(arrays[value], &at));
                    computed.map_err(|error| outcome = Err(error)).ok()
                }
            },
        );
        preamble.done = done;
        outcome.map(|()| result)
    }

    /// Computes an inlined function that has updates at one point. Returns its arrays, and where the point is.
    fn reduce_inline(&mut self, id: FuncId, at: &[ExprId], preamble: &mut Preamble) -> Result<(Vec<ArrayId>, Args)> {
        let (ir, func, key) = (self.ir, &self.graph.funcs[id], (id, Args::from_slice(at)));
        if let Some(known) = preamble.reductions.get(&key) {
            return Ok(known.clone());
        }
        if self.inline_depth >= DEEPEST_NEST {
            return Err(too_deep(func));
        }
        if ir.size() > self.size_limit {
            return Err(self.explosion(id, self.graph.outputs[0]));
        }
        // Regions hold no loads.
        let fixed =
            |&e: &ExprId| if ir.has(e, Flags::LOAD) { self.keep(&func.name, e, &mut preamble.before) } else { e };
        let at: Args = at.iter().map(fixed).collect();
        let point = Region::new(ir, at.iter().map(|&e| Span::point(e)));
        let coverage = Inference::new(self.footprints, &self.outer).cover(self.graph, ir, id, point);
        let arrays = new_arrays(ir, &func.name, &func.arrays);
        self.allocate_here(id, &arrays, &coverage.storage, &mut preamble.before, &mut preamble.after)?;
        preamble.before.push(self.produce_inline(id, &coverage, &arrays)?);
        preamble.reductions.insert(key, (arrays.clone(), at.clone()));
        Ok((arrays, at))
    }
}
