//! Lowering's own copy of the algorithm, which passes change and hang schedules on.

use crate::schedule::{FuncSchedule, Loops};
use rustc_hash::{FxHashMap, FxHashSet};
use std::fmt::Write;
use std::sync::Arc;
use sylvite_ir::{ArrayId, ExprId, Ir, Op, VarId, print_expr};
use sylvite_lang::{Directive, ExternalStage, ReductionVar, Snapshot};
use sylvite_runtime::Location;

/// A position in [`Graph::funcs`].
pub(crate) type FuncId = usize;

pub(crate) struct Graph {
    /// Functions and inputs. One that `order` lacks is not used.
    pub funcs: Vec<Func>,
    /// Producers before their consumers.
    pub order: Vec<FuncId>,
    /// Each function's place in `order`.
    pub position: Vec<usize>,
    /// The function that each array is a value of.
    pub owners: FxHashMap<ArrayId, FuncId>,
    pub by_name: FxHashMap<Arc<str>, FuncId>,
    pub outputs: Vec<FuncId>,
    pub directives: Vec<Directive<ExprId>>,
    pub fast_math: bool,
    /// The host site that reports a failed `require`.
    pub require_site: Option<u32>,
}

#[derive(Clone)]
pub(crate) struct Func {
    pub name: Arc<str>,
    pub location: Location,
    pub axes: Vec<Arc<str>>,
    /// i32 variables at first, and indices once the requirements are known. An input has none.
    pub vars: Vec<VarId>,
    pub arrays: Vec<ArrayId>,
    /// How many of the last arrays carry a failed `require`, and not a value of the user's.
    pub failure_arrays: usize,
    /// An input has none.
    pub stages: Vec<Stage>,
    pub external: Option<ExternalStage>,
    /// For an output, the position of its first buffer among the signature's outputs.
    pub output: Option<usize>,
    /// The function of the algorithm as written whose values it has, if that is not itself.
    pub copy_of: Option<FuncId>,
    pub schedule: FuncSchedule,
}

#[derive(Clone)]
pub(crate) struct Stage {
    pub at: Vec<ExprId>,
    pub values: Vec<ExprId>,
    /// For each value, a bool that says when it is `undef`. Empty if none ever is.
    pub skips: Vec<ExprId>,
    pub domain: Vec<ReductionVar>,
    pub predicates: Vec<ExprId>,
    pub location: Location,
    /// Whether its predicates leave out points that the algorithm as written does not have, as after `rfactor`.
    pub overhangs: bool,
    pub loops: Loops,
}

impl Stage {
    /// The pure definition of `values` at `vars`.
    pub fn pure(ir: &Ir, vars: &[VarId], values: Vec<ExprId>, location: &Location) -> Stage {
        Stage {
            at: vars.iter().map(|&var| ir.var(var)).collect(),
            values,
            skips: Vec::new(),
            domain: Vec::new(),
            predicates: Vec::new(),
            location: location.clone(),
            overhangs: false,
            loops: Loops::default(),
        }
    }
}

impl Func {
    pub fn is_input(&self) -> bool {
        self.stages.is_empty()
    }

    /// Whether it is one expression, which can stand in for a call.
    pub fn is_pure(&self) -> bool {
        self.stages.len() == 1 && self.external.is_none()
    }

    pub fn rank(&self) -> usize {
        self.axes.len()
    }

    /// Whether `stage` takes every value along `axis`.
    pub fn axis_is_pure(&self, ir: &Ir, stage: usize, axis: usize) -> bool {
        ir.as_var(self.stages[stage].at[axis]) == Some(self.vars[axis])
    }

    /// Every expression that `stage` evaluates for a point.
    pub fn exprs(&self, stage: usize) -> Vec<ExprId> {
        let Stage { at, values, skips, predicates, .. } = &self.stages[stage];
        let external = self.external.iter().flat_map(|external| external.footprint.iter().chain(&external.scalars));
        predicates.iter().chain(at).chain(values).chain(skips).chain(external).copied().collect()
    }

    /// Replaces each expression of `stage`, the limits of its domain too.
    pub fn map_stage(&mut self, stage: usize, mut f: impl FnMut(ExprId) -> ExprId) {
        let Stage { at, values, skips, domain, predicates, .. } = &mut self.stages[stage];
        let limits = domain.iter_mut().flat_map(|axis| [&mut axis.min, &mut axis.extent]);
        let external =
            self.external.iter_mut().flat_map(|external| external.footprint.iter_mut().chain(&mut external.scalars));
        limits.chain(predicates).chain(at).chain(values).chain(skips).chain(external).for_each(|e| *e = f(*e));
    }

    /// Makes every stage load from other arrays.
    pub fn redirect(&mut self, ir: &Ir, from: &[ArrayId], to: &[ArrayId]) {
        let mut redirect = redirection(ir, from, to);
        (0..self.stages.len()).for_each(|stage| self.map_stage(stage, &mut redirect));
    }

    /// Its value at its own coordinates, from each of `arrays`.
    pub fn loads_at_vars(&self, ir: &Ir, arrays: &[ArrayId]) -> Vec<ExprId> {
        let at: Vec<_> = self.vars.iter().map(|&var| ir.var(var)).collect();
        arrays.iter().map(|&array| ir.load(array, &at)).collect()
    }
}

/// A function that makes expressions load from `to` in place of `from`, and changes nothing else.
pub(crate) fn redirection(ir: &Ir, from: &[ArrayId], to: &[ArrayId]) -> impl FnMut(ExprId) -> ExprId {
    let mut done = Default::default();
    move |root| {
        ir.map(
            root,
            &mut done,
            |e| ir.has(e, sylvite_ir::Flags::LOAD),
            |e, args| {
                let value = from.iter().position(|&array| ir.op(e) == Op::Load(array));
                Some(ir.raw(value.map_or(ir.op(e), |value| Op::Load(to[value])), ir.ty(e), args))
            },
        )
    }
}

/// Writable arrays of the same types as `like`.
pub(crate) fn new_arrays(ir: &Ir, name: &str, like: &[ArrayId]) -> Vec<ArrayId> {
    let name = |value| if like.len() == 1 { name.to_owned() } else { format!("{name}.{value}") };
    like.iter().enumerate().map(|(value, &array)| ir.new_array(name(value), ir.array_info(array).ty, false)).collect()
}

impl Graph {
    pub fn new(snapshot: &Snapshot) -> Graph {
        let algorithm = &snapshot.algorithm;
        let mut graph = Graph {
            funcs: Vec::new(),
            order: Vec::new(),
            position: Vec::new(),
            owners: FxHashMap::default(),
            by_name: FxHashMap::default(),
            outputs: algorithm.outputs.clone(),
            directives: snapshot.schedule.clone(),
            fast_math: algorithm.fast_math,
            require_site: None,
        };
        for function in &algorithm.funcs {
            let stage = |definition: &sylvite_lang::Definition| Stage {
                at: definition.at.clone(),
                domain: definition.domain.clone(),
                predicates: definition.predicates.clone(),
                ..Stage::pure(&algorithm.ir, &[], definition.values.clone(), &definition.location)
            };
            let axes = function.vars.iter().map(|&var| algorithm.ir.var_info(var).name).collect();
            let id = graph.declare(&function.name, function.location(), axes, function.arrays.clone());
            let func = &mut graph.funcs[id];
            (func.vars, func.external) = (function.vars.clone(), function.external.clone());
            func.stages = function.stages.iter().map(stage).collect();
        }
        for input in algorithm.signature.inputs() {
            graph.declare(
                &input.name,
                &input.location,
                input.axes.iter().map(|axis| axis.name.clone()).collect(),
                vec![input.array],
            );
        }
        let mut buffer = 0;
        for &output in &algorithm.outputs {
            graph.funcs[output].output = Some(buffer);
            buffer += graph.funcs[output].arrays.len();
        }
        graph.sort(&algorithm.ir);
        graph
    }

    /// Adds a function that has no definition yet. Directives find the first function of each name.
    pub fn declare(
        &mut self,
        name: &Arc<str>,
        location: &Location,
        axes: Vec<Arc<str>>,
        arrays: Vec<ArrayId>,
    ) -> FuncId {
        let id = self.funcs.len();
        self.by_name.entry(name.clone()).or_insert(id);
        self.owners.extend(arrays.iter().map(|&array| (array, id)));
        self.funcs.push(Func {
            name: name.clone(),
            location: location.clone(),
            schedule: FuncSchedule::new(axes.len()),
            axes,
            vars: Vec::new(),
            arrays,
            failure_arrays: 0,
            stages: Vec::new(),
            external: None,
            output: None,
            copy_of: None,
        });
        id
    }

    /// Adds a function that fills `arrays` with the first values of `source`.
    pub fn add_copy(
        &mut self,
        ir: &Ir,
        name: &Arc<str>,
        source: FuncId,
        vars: Vec<VarId>,
        arrays: Vec<ArrayId>,
    ) -> FuncId {
        let Func { location, axes, arrays: from, copy_of, .. } = self.funcs[source].clone();
        let id = self.declare(name, &location, axes, arrays);
        let copy = &mut self.funcs[id];
        (copy.vars, copy.copy_of) = (vars, copy_of.or(Some(source)));
        copy.stages = vec![Stage::pure(ir, &copy.vars, copy.loads_at_vars(ir, &from[..copy.arrays.len()]), &location)];
        id
    }

    pub fn map_definitions(&mut self, mut f: impl FnMut(ExprId) -> ExprId) {
        for func in &mut self.funcs {
            (0..func.stages.len()).for_each(|stage| func.map_stage(stage, &mut f));
        }
    }

    /// The function or input that a load reads.
    pub fn callee(&self, ir: &Ir, load: ExprId) -> Option<FuncId> {
        self.owners.get(&ir.op(load).array()?).copied()
    }

    /// The other functions and inputs that `stage` reads, in order of first use.
    pub fn stage_callees(&self, ir: &Ir, id: FuncId, stage: usize) -> Vec<FuncId> {
        let mut seen = FxHashSet::from_iter([id]);
        let loads = ir.loads(&self.funcs[id].exprs(stage));
        loads.into_iter().filter_map(|load| self.callee(ir, load)).filter(|&callee| seen.insert(callee)).collect()
    }

    /// The same for all its stages; one may appear once for each.
    pub fn callees(&self, ir: &Ir, id: FuncId) -> Vec<FuncId> {
        (0..self.funcs[id].stages.len()).flat_map(|stage| self.stage_callees(ir, id, stage)).collect()
    }

    /// Works out the realization order of what the outputs reach.
    pub fn sort(&mut self, ir: &Ir) {
        let order = post_order(&self.outputs, |id| self.callees(ir, id));
        self.set_order(order);
    }

    pub fn set_order(&mut self, order: Vec<FuncId>) {
        self.position = vec![usize::MAX; self.funcs.len()];
        order.iter().enumerate().for_each(|(position, &id)| self.position[id] = position);
        self.order = order;
    }

    pub fn is_used(&self, id: FuncId) -> bool {
        self.position[id] != usize::MAX
    }

    /// The definitions, for a person to read.
    pub fn describe(&self, ir: &Ir) -> String {
        let mut text = String::new();
        for func in self.order.iter().map(|&id| &self.funcs[id]) {
            for stage in &func.stages {
                let at: Vec<_> = stage.at.iter().map(|&e| print_expr(ir, e)).collect();
                let _ = writeln!(text, "{}({}){}:", func.name, at.join(", "), stage.loops.describe());
                for line in
                    stage.values.iter().map(|&value| print_expr(ir, value)).collect::<Vec<_>>().join("\n").lines()
                {
                    let _ = writeln!(text, "  {line}");
                }
            }
        }
        text
    }
}

/// What `roots` reach, each after its own `successors` unless they form a cycle.
pub(crate) fn post_order(roots: &[usize], mut successors: impl FnMut(usize) -> Vec<usize>) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
    let mut stack: Vec<_> = roots.iter().rev().map(|&root| (root, false)).collect();
    while let Some((node, expanded)) = stack.pop() {
        if expanded {
            order.push(node);
        } else if seen.insert(node) {
            stack.push((node, true));
            stack.extend(successors(node).into_iter().rev().map(|next| (next, false)));
        }
    }
    order
}
