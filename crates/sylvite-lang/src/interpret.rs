//! The reference interpreter, which defines a pipeline's answer.
//!
//! It uses no schedule, no simplifier and no bounds inference: it computes each point when it is asked for, and
//! remembers it.

use crate::{
    Algorithm, Arg, BufferDecl, ExternalCall, ExternalFn, FuncId, Function, Scalar, Words, failed_requirement,
    fill_message,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::Arc;
use sylvite_ir::eval::{Step, Tape};
use sylvite_ir::{ArrayId, ExprId, Ir, Message, MessageId, Op, VarId};
use sylvite_runtime::{Buffer, ElementType, Error, Location, Result, View, ViewMut};

type Point = SmallVec<[i32; 4]>;

/// A function's values at one point, and the failed `require` that they depend on.
#[derive(Clone, Default)]
struct Values {
    words: SmallVec<[u64; 2]>,
    /// The values that `undef` left as the stage before had them. They are looked up only if the point is read.
    kept: SmallVec<[u16; 2]>,
    fault: Option<Arc<Error>>,
}

/// The values of coordinates and reduction variables.
type Bindings = SmallVec<[(VarId, i32); 8]>;

/// Fills `outputs` as the algorithm says. `has_fma` is whether the target rounds a multiply-add once, and `print`
/// gets each printed line.
pub fn interpret(
    algorithm: &Algorithm,
    has_fma: bool,
    args: &[Arg<'_>],
    outputs: &mut [ViewMut<'_>],
    print: &(dyn Fn(&str) + Sync),
) -> Result<()> {
    let words = algorithm.signature.bind(args, outputs)?;
    let mut ir = algorithm.ir.clone();
    ir.has_fma = has_fma;
    let funcs: Vec<Plan> = algorithm.funcs.iter().map(|func| Plan::new(&ir, func)).collect();
    let mut arrays = FxHashMap::default();
    for (id, func) in algorithm.funcs.iter().enumerate() {
        arrays.extend(func.arrays.iter().enumerate().map(|(value, &array)| (array, Origin::Func(id, value))));
    }
    let views = args.iter().filter_map(|arg| if let Arg::Buffer(view) = arg { Some(view) } else { None });
    for (decl, view) in algorithm.signature.inputs().zip(views) {
        arrays.insert(decl.array, Origin::Input(decl, view));
    }
    let mut targets = FxHashMap::default();
    let mut rest = outputs;
    for &id in &algorithm.outputs {
        targets.insert(id, rest.split_off_mut(..funcs[id].types.len()).expect("the signature counts the outputs"));
    }

    // Calls nest as deeply as the pipeline is long.
    const FRAME: usize = 16 << 10;
    let stack = (1 << 20) + FRAME * funcs.iter().map(|func| func.stages.len()).sum::<usize>();
    let memory = funcs.iter().map(|func| vec![Memory::default(); func.stages.len()]).collect();
    let mut interpreter = Interpreter { funcs: &funcs, arrays: &arrays, words, targets, memory, print };
    let order = &algorithm.outputs;
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(stack).spawn_scoped(scope, || interpreter.fill(order));
        let thread = thread.map_err(|error| Error::new(format!("the interpreter could not start: {error}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

enum Origin<'a> {
    Input(&'a BufferDecl, &'a View<'a>),
    Func(FuncId, usize),
}

/// A function, made ready to run without the arena.
struct Plan {
    name: Arc<str>,
    vars: Vec<VarId>,
    types: Vec<ElementType>,
    stages: Vec<StagePlan>,
    messages: FxHashMap<MessageId, Message>,
    external: Option<ExternalPlan>,
}

struct StagePlan {
    pure: Vec<bool>,
    domain: Vec<(VarId, Tape)>,
    predicates: Vec<Tape>,
    /// The coordinates written, then the values.
    assignment: Tape,
    location: Location,
}

struct ExternalPlan {
    code: ExternalFn,
    /// Each array, with the coordinates of each of its loads.
    sources: Vec<(ArrayId, ElementType, Vec<Tape>)>,
    scalars: Tape,
}

impl Plan {
    fn new(ir: &Ir, func: &Function) -> Plan {
        let stage = |(index, stage): (usize, &crate::Definition)| StagePlan {
            pure: (0..func.vars.len()).map(|axis| func.is_pure(ir, index, axis)).collect(),
            domain: stage.domain.iter().map(|axis| (axis.var, Tape::new(ir, &[axis.min, axis.extent]))).collect(),
            predicates: stage.predicates.iter().map(|&predicate| Tape::new(ir, &[predicate])).collect(),
            assignment: Tape::new(ir, &[&stage.at[..], &stage.values].concat()),
            location: stage.location.clone(),
        };
        let exprs: Vec<ExprId> = (0..func.stages.len()).flat_map(|stage| func.exprs(stage)).collect();
        let messages = ir.post_order(&exprs, |_| true).into_iter().filter_map(|e| match ir.op(e) {
            Op::Require(message) | Op::Print(message) => Some((message, ir.message(message))),
            _ => None,
        });
        let external = func.external.as_ref().map(|external| {
            let source = |array| {
                let loads = external.footprint.iter().filter(|&&load| ir.op(load) == Op::Load(array));
                (array, ir.array_info(array).ty.element(), loads.map(|&load| Tape::new(ir, &ir.args(load))).collect())
            };
            let sources = external.sources(ir).into_iter().map(source).collect();
            ExternalPlan { code: external.code.clone(), sources, scalars: Tape::new(ir, &external.scalars) }
        });
        Plan {
            name: func.name.clone(),
            vars: func.vars.clone(),
            types: func.arrays.iter().map(|&array| ir.array_info(array).ty.element()).collect(),
            stages: func.stages.iter().enumerate().map(stage).collect(),
            messages: messages.collect(),
            external,
        }
    }
}

/// What one stage has written so far.
#[derive(Clone, Default)]
struct Memory {
    written: FxHashMap<Point, Values>,
    /// The values of its pure coordinates for which it has run, or is running.
    started: rustc_hash::FxHashSet<Point>,
}

/// The results of one tape: `None` for a root that is `undef`.
struct Outcome {
    roots: SmallVec<[Option<u64>; 8]>,
    fault: Option<Arc<Error>>,
}

struct Interpreter<'a, 'o> {
    funcs: &'a [Plan],
    arrays: &'a FxHashMap<ArrayId, Origin<'a>>,
    words: Words,
    targets: FxHashMap<FuncId, &'a mut [ViewMut<'o>]>,
    memory: Vec<Vec<Memory>>,
    print: &'a (dyn Fn(&str) + Sync),
}

impl Interpreter<'_, '_> {
    /// Nothing is written until all is computed, because `undef` reads what an output held before.
    fn fill(&mut self, outputs: &[FuncId]) -> Result<()> {
        let mut results = Vec::new();
        for &func in outputs {
            for value in 0..self.funcs[func].types.len() {
                for point in self.targets[&func][value].view().points() {
                    let values = self.after(func, self.funcs[func].stages.len() - 1, &point)?;
                    values.fault.map_or(Ok(()), |fault| Err(Error::clone(&fault)))?;
                    results.push(values.words[value]);
                }
            }
        }
        let mut results = results.into_iter();
        for func in outputs {
            for target in self.targets.get_mut(func).into_iter().flat_map(|targets| targets.iter_mut()) {
                target.view().points().zip(&mut results).for_each(|(point, word)| _ = target.set_word(&point, word));
            }
        }
        Ok(())
    }

    /// The values of `func` at `point` once `stage` has run. While that stage runs, what it has written so far.
    fn after(&mut self, func: FuncId, stage: usize, point: &[i32]) -> Result<Values> {
        let plan = &self.funcs[func];
        let pure = &plan.stages[stage].pure;
        let memory = &mut self.memory[func][stage];
        if let Some(values) = memory.written.get(point).filter(|values| values.kept.is_empty()) {
            return Ok(values.clone());
        }
        let slice = point.iter().zip(pure).map(|(&at, &pure)| if pure { at } else { 0 });
        if (stage == 0 && !memory.written.contains_key(point)) || (stage > 0 && memory.started.insert(slice.collect()))
        {
            let pure_vars = plan.vars.iter().copied().zip(point.iter().copied()).zip(pure).filter(|(_, pure)| **pure);
            let bindings = pure_vars.map(|(binding, _)| binding).collect();
            match &plan.external {
                Some(external) => self.run_external(func, external, &bindings)?,
                None => self.run_stage(func, stage, bindings)?,
            }
        }
        let Some(mut values) = self.memory[func][stage].written.get(point).cloned() else {
            return self.before(func, stage, point);
        };
        for value in std::mem::take(&mut values.kept).into_iter().map(usize::from) {
            values.words[value] = self.before(func, stage, point)?.words[value];
        }
        Ok(values)
    }

    fn before(&mut self, func: FuncId, stage: usize, point: &[i32]) -> Result<Values> {
        if stage > 0 {
            return self.after(func, stage - 1, point);
        }
        let held = |value: usize| self.targets.get(&func).and_then(|targets| targets[value].view().word(point));
        Ok(Values {
            words: (0..self.funcs[func].types.len()).map(|value| held(value).unwrap_or(0)).collect(),
            ..Values::default()
        })
    }

    /// Runs a stage over its whole domain, for one value of each pure coordinate.
    fn run_stage(&mut self, func: FuncId, stage: usize, mut bindings: Bindings) -> Result<()> {
        let plan = &self.funcs[func].stages[stage];
        let first = bindings.len();
        let mut limits = SmallVec::<[(i32, i32); 4]>::new();
        for (var, tape) in &plan.domain {
            let words = tape.evaluate(|var| self.words[var.index()]);
            let (min, extent) = (words[0] as i32, words[1] as i32);
            if extent <= 0 {
                return Ok(());
            }
            let too_long = || Error::new("a reduction domain runs past the greatest i32").at(&plan.location);
            limits.push((min, min.checked_add(extent - 1).ok_or_else(too_long)?));
            bindings.push((*var, min));
        }
        loop {
            self.run_point(func, stage, &bindings)?;
            let Some(axis) = (0..limits.len()).find(|&axis| bindings[first + axis].1 < limits[axis].1) else {
                return Ok(());
            };
            bindings[first + axis].1 += 1;
            (0..axis).for_each(|inner| bindings[first + inner].1 = limits[inner].0);
        }
    }

    fn run_point(&mut self, func: FuncId, stage: usize, bindings: &Bindings) -> Result<()> {
        let plan = &self.funcs[func].stages[stage];
        let mut fault = None;
        for predicate in &plan.predicates {
            let outcome = self.evaluate(func, stage, predicate, bindings)?;
            if outcome.roots[0].unwrap_or(0) == 0 {
                return Ok(());
            }
            fault = fault.or(outcome.fault);
        }
        let outcome = self.evaluate(func, stage, &plan.assignment, bindings)?;
        let (at, new) = outcome.roots.split_at(plan.pure.len());
        let Some(point) = at.iter().map(|at| at.map(|word| word as i32)).collect::<Option<Point>>() else {
            return Ok(());
        };
        let untouched =
            || Values { words: SmallVec::from_elem(0, new.len()), kept: (0..new.len() as u16).collect(), fault: None };
        let values = self.memory[func][stage].written.entry(point).or_insert_with(untouched);
        values.words.iter_mut().zip(new).for_each(|(word, new)| *word = new.unwrap_or(*word));
        values.kept.retain(|value| new[usize::from(*value)].is_none());
        values.fault = fault.or(outcome.fault);
        Ok(())
    }

    fn run_external(&mut self, func: FuncId, external: &ExternalPlan, bindings: &Bindings) -> Result<()> {
        let (mut inputs, mut fault) = (Vec::new(), None);
        for (array, element, loads) in &external.sources {
            let mut corners = Vec::new();
            for load in loads {
                corners.push(
                    self.evaluate(func, 0, load, bindings)?
                        .roots
                        .iter()
                        .flatten()
                        .map(|&at| at as i32)
                        .collect::<Point>(),
                );
            }
            let along = |axis: usize| corners.iter().map(move |corner| corner[axis]);
            let mins: Point = (0..corners[0].len()).filter_map(|axis| along(axis).min()).collect();
            let extents: Point = (0..mins.len())
                .filter_map(|axis| Some(along(axis).max()?.wrapping_sub(mins[axis]).wrapping_add(1)))
                .collect();
            let mut buffer = Buffer::zeros(*element, &extents)?.with_mins(&mins)?;
            for point in buffer.view().points() {
                buffer.view_mut().set_word(&point, self.load(func, 0, *array, &point, &mut fault)?);
            }
            inputs.push(buffer);
        }
        let point: Point = bindings.iter().map(|binding| binding.1).collect();
        let one_point = |&element: &ElementType| Buffer::zeros(element, &vec![1; point.len()])?.with_mins(&point);
        let mut outputs = self.funcs[func].types.iter().map(one_point).collect::<Result<Vec<_>>>()?;
        let tape = &external.scalars;
        let types = tape.roots().iter().map(|&root| tape.steps()[root as usize].ty.element());
        let words = tape.evaluate(|var| self.words[var.index()]);
        let scalars: Vec<Scalar> = types.zip(words).map(|(element, word)| Scalar::from_word(element, word)).collect();
        external.code.call(ExternalCall {
            inputs: &inputs.iter().map(Buffer::view).collect::<Vec<_>>(),
            scalars: &scalars,
            outputs: &mut outputs.iter_mut().map(Buffer::view_mut).collect::<Vec<_>>(),
        })?;
        let words = outputs.iter().filter_map(|output| output.view().word(&point)).collect();
        self.memory[func][0].written.insert(point, Values { words, fault, ..Values::default() });
        Ok(())
    }

    fn load(
        &mut self,
        func: FuncId,
        stage: usize,
        array: ArrayId,
        point: &[i32],
        fault: &mut Option<Arc<Error>>,
    ) -> Result<u64> {
        match self.arrays[&array] {
            Origin::Input(decl, view) => view.word(point).ok_or_else(|| {
                let plan = &self.funcs[func];
                read_outside(&plan.name, decl, view, point).at(&plan.stages[stage].location)
            }),
            Origin::Func(callee, value) => {
                let last = if callee == func { stage } else { self.funcs[callee].stages.len() - 1 };
                let values = self.after(callee, last, point)?;
                *fault = fault.take().or(values.fault);
                Ok(values.words[value])
            }
        }
    }

    fn evaluate(&mut self, func: FuncId, stage: usize, tape: &Tape, bindings: &Bindings) -> Result<Outcome> {
        let plan = &self.funcs[func];
        let (mut results, mut fault, mut has_undef) = (vec![0; tape.steps().len()], None, false);
        let shown = |step: &Step, operands: &[u64]| -> Vec<Scalar> {
            let types = step.args.iter().map(|&arg| tape.steps()[arg as usize].ty.element());
            types.zip(operands).skip(2).map(|(element, &word)| Scalar::from_word(element, word)).collect()
        };
        tape.run(&mut results, |_, step, operands| match step.op {
            Op::Var(var) => Ok(match bindings.iter().find(|binding| binding.0 == var) {
                Some(&(_, value)) => value.cast_unsigned().into(),
                None => self.words[var.index()],
            }),
            Op::Load(array) => {
                self.load(func, stage, array, &operands.iter().map(|&at| at as i32).collect::<Point>(), &mut fault)
            }
            Op::Require(message) => {
                if operands[0] == 0 && fault.is_none() {
                    fault =
                        Some(Arc::new(failed_requirement(&plan.name, &plan.messages[&message], shown(step, operands))));
                }
                Ok(operands[1])
            }
            Op::Print(message) => {
                if operands[0] != 0 {
                    (self.print)(&fill_message(&plan.messages[&message], shown(step, operands)));
                }
                Ok(operands[1])
            }
            Op::Undef => {
                has_undef = true;
                Ok(0)
            }
            op => unreachable!("an algorithm has no {op:?}"),
        })?;
        let undefined = if has_undef { undefined_steps(tape, &results) } else { Vec::new() };
        let root = |&root: &u32| (undefined.get(root as usize) != Some(&true)).then(|| results[root as usize]);
        Ok(Outcome { roots: tape.roots().iter().map(root).collect(), fault })
    }
}

fn read_outside(reader: &str, input: &BufferDecl, view: &View<'_>, point: &[i32]) -> Error {
    let mut axes = input.axes.iter().zip(view.dims()).zip(point);
    let ((axis, dim), at) =
        axes.find(|&((_, dim), &at)| at < dim.min || i64::from(at) > dim.max()).expect("the point is outside");
    let (name, axis, covered) = (&input.name, &axis.name, format!("{}..={}", dim.min, dim.max()));
    Error::new(format!("`{reader}` reads `{name}` at {axis} = {at}, but `{name}` covers {axis} in {covered}"))
        .help(format!("give it a boundary condition, such as repeat_edge({name}), or shrink the output"))
}

/// Whatever is computed from `undef` is undefined too, but a `select` depends only on the arm that it takes.
fn undefined_steps(tape: &Tape, results: &[u64]) -> Vec<bool> {
    let mut undefined: Vec<bool> = Vec::new();
    for step in tape.steps() {
        let arg = |position: usize| undefined[step.args[position] as usize];
        undefined.push(match step.op {
            Op::Undef => true,
            Op::Select => arg(0) || arg(if results[step.args[0] as usize] != 0 { 1 } else { 2 }),
            _ => (0..step.args.len()).any(arg),
        });
    }
    undefined
}
