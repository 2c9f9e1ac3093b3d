//! Copies the front end's handles into an arena: gives out unique names, and fuses multiply-adds.

use super::expr::Form;
use super::func::{Assignment, Body};
use super::input::Shaped;
use super::journal::check_operand;
use super::{Argument, Expr, Func, typing};
use crate::schedule::{Action, Directive, Field, FuncRef, Level, Name};
use crate::unique_names::UniqueNames;
use crate::{
    Axis, BufferDecl, Definition, ExternalFn, ExternalStage, Function, Parameter, ReductionVar, ScalarDecl, Signature,
};
use rustc_hash::{FxHashMap, FxHashSet};
use sylvite_ir::{Args, ArrayId, ExprId, Ir, MessageId, Op, Range, Type, VarId};
use sylvite_runtime::{ElementType, Error, Location, Result};

pub(super) struct Importer<'a> {
    ir: Ir,
    signature: Signature,
    externals: &'a [ExternalFn],
    claims: UniqueNames,
    /// These are all by the id of a handle.
    names: FxHashMap<u64, Name>,
    arrays: FxHashMap<u64, Vec<ArrayId>>,
    parameters: FxHashMap<u64, usize>,
    first_output: FxHashMap<u64, usize>,
    coordinates: FxHashMap<Name, VarId>,
    /// Whether every expression counts as inside `strict_float`.
    pub strict_float: bool,
}

/// The definition that an expression is part of.
#[derive(Default)]
struct Context {
    arrays: Vec<ArrayId>,
    domain: Vec<ExprId>,
    /// The variables that tell its points apart.
    counters: Vec<ExprId>,
    /// Tells its random numbers from those of all other definitions.
    stream: u32,
    /// These two are by node. A node that is met both inside and outside `strict_float` is still one call.
    draws: FxHashMap<usize, u32>,
    messages: FxHashMap<usize, MessageId>,
    /// By node, and by whether it is under `strict_float`.
    done: FxHashMap<(usize, bool), ExprId>,
}

impl<'a> Importer<'a> {
    pub fn new(arguments: &[Argument], outputs: &[Func], funcs: &[(Func, Body)], externals: &'a [ExternalFn]) -> Self {
        let mut importer = Importer {
            ir: Ir::default(),
            signature: Signature { parameters: Vec::new(), outputs: Vec::new(), var_count: 0 },
            externals,
            claims: Default::default(),
            names: Default::default(),
            arrays: Default::default(),
            parameters: Default::default(),
            first_output: Default::default(),
            coordinates: Default::default(),
            strict_float: false,
        };
        arguments.iter().for_each(|argument| importer.declare_argument(argument));
        for func in outputs.iter().chain(funcs.iter().map(|(func, _)| func)) {
            importer.declare_function(func);
        }
        for func in outputs {
            importer.first_output.insert(func.id(), importer.signature.outputs.len());
            let (name, axes) =
                (importer.names[&func.id()].clone(), func.vars().iter().map(|var| var.name()).collect::<Vec<_>>());
            let location = func.body().stages[0].location.clone();
            for (array, element) in importer.arrays[&func.id()].clone().into_iter().zip(func.types()) {
                let decl = importer.buffer(name.clone(), element, array, &axes, &location);
                importer.signature.outputs.push(decl);
            }
        }
        importer
    }

    pub fn finish(self) -> (Ir, Signature) {
        (self.ir, self.signature)
    }

    fn claim(&mut self, id: u64, wanted: &str) -> Name {
        let name = self.claims.claim(wanted);
        self.names.insert(id, name.clone());
        name
    }

    fn argument_var(&mut self, name: String, ty: Type, range: Range) -> VarId {
        self.signature.var_count += 1;
        self.ir.new_argument(name, ty, range)
    }

    fn buffer(
        &mut self,
        name: Name,
        element: ElementType,
        array: ArrayId,
        axes: &[Name],
        location: &Location,
    ) -> BufferDecl {
        let owner = self.ir.array_info(array).name;
        let axis = |axis: &Name| Axis {
            name: axis.clone(),
            min: self.argument_var(format!("{owner}.{axis}.min"), Type::I32, Range::of(Type::I32)),
            extent: self.argument_var(format!("{owner}.{axis}.extent"), Type::I32, Range::new(0, i32::MAX)),
            stride: self.argument_var(format!("{owner}.{axis}.stride"), Type::INDEX, Range::of(Type::INDEX)),
        };
        BufferDecl { name, element, array, axes: axes.iter().map(axis).collect(), location: location.clone() }
    }

    fn declare_argument(&mut self, argument: &Argument) {
        let name = self.claim(argument.id(), argument.name());
        let parameter = match argument {
            Argument::Input(input) => {
                let array = self.ir.new_array(name.clone(), input.element().into(), true);
                self.arrays.insert(argument.id(), vec![array]);
                Parameter::Buffer(self.buffer(name, input.element(), array, &input.decl.axes, &input.decl.location))
            }
            Argument::Param(param) => {
                let (element, limits) = (param.element(), param.limits());
                let (ty, whole) = (Type::from(element), Range::of(element.into()));
                let [lo, hi] =
                    limits.map(|limit| limit.filter(|_| !ty.is_float()).map(|value| ty.integer(value.word())));
                let range = Range::new(lo.unwrap_or(whole.lo), hi.unwrap_or(whole.hi));
                let var = self.argument_var(name.to_string(), ty, if range.lo <= range.hi { range } else { whole });
                let location = param.0.location.clone();
                Parameter::Scalar(ScalarDecl { name, element, var, default: param.default(), limits, location })
            }
        };
        self.parameters.insert(argument.id(), self.signature.parameters.len());
        self.signature.parameters.push(parameter);
    }

    fn declare_function(&mut self, func: &Func) {
        if self.arrays.contains_key(&func.id()) {
            return;
        }
        let (name, types) = (self.claim(func.id(), func.name()), func.types());
        let array = |(value, &element): (usize, &ElementType)| {
            let name = if types.len() == 1 { name.clone() } else { format!("{name}.{value}").into() };
            self.ir.new_array(name, element.into(), false)
        };
        self.arrays.insert(func.id(), types.iter().enumerate().map(array).collect());
    }

    fn coordinate(&mut self, name: Name) -> VarId {
        let ir = &self.ir;
        *self
            .coordinates
            .entry(name)
            .or_insert_with_key(|name| ir.new_var(name.clone(), Type::I32, Range::of(Type::I32)))
    }

    pub fn function(&mut self, func: &Func, body: &Body) -> Result<Function> {
        let (name, arrays) = (self.names[&func.id()].clone(), self.arrays[&func.id()].clone());
        let vars: Vec<VarId> = body.vars.iter().map(|var| self.coordinate(var.name())).collect();
        let hashed_name = name.bytes().fold(0, |hash, byte| scramble_word(hash ^ u32::from(byte)));
        let blame = |stage: &Assignment, error: Error| error.context(format_args!("in `{name}`")).at(&stage.location);
        let mut stages = Vec::new();
        for (index, assignment) in (0..).zip(&body.stages) {
            let stream = scramble_word(scramble_word(hashed_name) ^ index);
            let context = Context { arrays: arrays.clone(), stream, ..Context::default() };
            stages.push(self.definition(assignment, &vars, context).map_err(|error| blame(assignment, error))?);
        }
        let mut external = None;
        if let Some(declared) = &body.external {
            let given = self.externals.iter().rfind(|code| code.name() == declared.code.name());
            let code = given.unwrap_or(&declared.code).clone();
            let mut context = Context::default();
            let mut import = |roots| self.exprs(roots, &mut context).map_err(|error| blame(&body.stages[0], error));
            external = Some(ExternalStage {
                code,
                footprint: import(&declared.footprint)?,
                scalars: import(&declared.scalars)?,
            });
        }
        Ok(Function { name, vars, arrays, stages, external })
    }

    fn definition(&mut self, assignment: &Assignment, vars: &[VarId], mut context: Context) -> Result<Definition> {
        let mut domain = Vec::new();
        for axis in &assignment.domain {
            let (min, extent) = (self.expr(&axis.min, &mut context)?, self.expr(&axis.extent, &mut context)?);
            domain.push(ReductionVar { var: self.coordinate(axis.name.clone()), min, extent });
        }
        context.domain = domain.iter().map(|axis| self.ir.var(axis.var)).collect();
        let is_own = |var: VarId, at: &Expr| at.as_var().is_some_and(|at| at.name() == self.ir.var_info(var).name);
        let pure = vars.iter().zip(&assignment.at).filter(|&(&var, at)| is_own(var, at));
        context.counters = pure.map(|(&var, _)| self.ir.var(var)).chain(context.domain.iter().copied()).collect();
        let mut predicates = self.exprs(&assignment.predicates, &mut context)?;
        predicates.sort_by_key(|&predicate| self.ir.has(predicate, sylvite_ir::Flags::LOAD));
        let (at, values) = (self.exprs(&assignment.at, &mut context)?, self.exprs(&assignment.values, &mut context)?);
        Ok(Definition { at, values, domain, predicates, location: assignment.location.clone() })
    }

    /// Directives about consumers that are not in this pipeline are left out where that changes nothing.
    pub fn directives(&mut self, directives: &[Directive]) -> Result<Vec<Directive<ExprId>>> {
        let (mut imported, mut absent) = (Vec::new(), FxHashSet::default());
        let derived: FxHashSet<_> = directives.iter().filter_map(|d| d.action.derived()).map(|func| func.id).collect();
        for directive in directives {
            let mut directive = directive.clone();
            let known = |func: &FuncRef| {
                func.id.is_none_or(|id| self.names.contains_key(&id))
                    || (derived.contains(&func.id) && !absent.contains(&func.id))
            };
            let mut applies = !absent.contains(&directive.func.id);
            match &mut directive.action {
                Action::Wrap { consumers, .. } if !consumers.is_empty() => {
                    consumers.retain(known);
                    applies &= !consumers.is_empty();
                }
                // An output is computed once for the whole call, wherever other pipelines compute it.
                Action::Compute(level) | Action::Store(level) | Action::HoistStorage(level)
                    if directive.func.id.is_some_and(|id| self.first_output.contains_key(&id)) =>
                {
                    applies &= !matches!(level.resolved(), Ok(Level::At { func, .. }) if !known(&func));
                }
                _ => {}
            }
            match directive.action.derived() {
                Some(FuncRef { id: id @ Some(_), .. }) if !applies => drop(absent.insert(*id)),
                Some(FuncRef { id: Some(id), name }) => drop(self.claim(*id, name)),
                _ => {}
            }
            imported.extend(applies.then_some(directive));
        }
        let imported = imported.iter().map(|directive| self.directive(directive)).collect::<Result<_>>()?;
        Ok(without_repeats(imported))
    }

    fn directive(&mut self, directive: &Directive) -> Result<Directive<ExprId>> {
        directive.check_place()?;
        let named = directive.map(
            |e| typing::settle(e.clone()),
            |func| {
                let Some(id) = func.id else { return Ok(func.clone()) };
                let missing = || {
                    Error::new(format!(
                        "`{}` is scheduled in terms of `{}`, which is not part of this pipeline",
                        directive.func.name, func.name
                    ))
                };
                Ok(FuncRef { name: self.names.get(&id).ok_or_else(missing)?.clone(), id: None })
            },
        )?;
        let import = |e: &Expr| check_operand(e).and_then(|()| self.expr(e, &mut Context::default()));
        named.map(import, |func| Ok(func.clone()))
    }

    fn exprs(&mut self, roots: &[Expr], context: &mut Context) -> Result<Vec<ExprId>> {
        roots.iter().map(|root| self.expr(root, context)).collect()
    }

    fn expr(&mut self, root: &Expr, context: &mut Context) -> Result<ExprId> {
        let mut stack = vec![(root, self.strict_float, false)];
        while let Some((e, strict, expanded)) = stack.pop() {
            let inside = strict || matches!(e.form(), Form::Strict);
            if context.done.contains_key(&(e.key(), strict)) {
                continue;
            } else if expanded || e.args().is_empty() {
                let args: Args = e.args().iter().map(|arg| context.done[&(arg.key(), inside)]).collect();
                let fused = if strict { None } else { self.fused(e, &args) };
                let id = fused.map_or_else(|| self.node(e, &args, context), Ok)?;
                context.done.insert((e.key(), strict), id);
            } else {
                stack.push((e, strict, true));
                stack.extend(e.args().iter().rev().map(|arg| (arg, inside, false)));
            }
        }
        Ok(context.done[&(root.key(), self.strict_float)])
    }

    /// A sum or difference with a product as a direct operand, as one operation.
    fn fused(&self, e: &Expr, args: &[ExprId]) -> Option<ExprId> {
        let (ir, ty) = (&self.ir, e.ty());
        let Form::Op(op @ (Op::Add | Op::Sub)) = *e.form() else { return None };
        let product = e.args().iter().position(|arg| matches!(arg.form(), Form::Op(Op::Mul)));
        let product = product.filter(|_| ty.is_float() && !ty.is_half())?;
        let mut operands = [ir.arg(args[product], 0), ir.arg(args[product], 1), args[1 - product]];
        if op == Op::Sub {
            let negated = &mut operands[if product == 0 { 2 } else { 0 }];
            *negated = match ir.as_word(*negated) {
                Some(word) => ir.constant(ty, word ^ 1 << (ty.bits - 1)),
                None => ir.raw(Op::Neg, ty, &[*negated]),
            };
        }
        Some(ir.raw(Op::MulAdd, ty, &operands))
    }

    fn node(&mut self, e: &Expr, args: &[ExprId], context: &mut Context) -> Result<ExprId> {
        let op = match e.form() {
            Form::Op(op) => *op,
            Form::Integer(_) | Form::Real(_) => return self.node(&typing::settle(e.clone())?, args, context),
            Form::Var(var) => Op::Var(self.coordinate(var.name())),
            Form::DomainAxis(axis) => return Ok(context.domain[*axis]),
            Form::RVar(..) => unreachable!("a definition binds its reduction variables"),
            Form::Param(param) => match self.parameter(param.0.id, param.name())? {
                Parameter::Scalar(decl) if decl.element == param.element() => Op::Var(decl.var),
                _ => {
                    return Err(Error::new(format!(
                        "`{}` is not a parameter of type {}",
                        param.name(),
                        param.element()
                    )));
                }
            },
            Form::Shape(shaped, axis, field) => return self.shape(shaped, *axis, *field),
            Form::Read(input) => Op::Load(self.arrays[&input.decl.id][0]),
            Form::Call(func, value) => Op::Load(self.arrays[&func.id()][*value]),
            Form::OwnValue(value) => Op::Load(context.arrays[*value]),
            Form::Strict => return Ok(args[0]),
            Form::Random => return Ok(self.random(e, args[0], context)),
            Form::Require(message) | Form::Print(message) => {
                let id = *context.messages.entry(e.key()).or_insert_with(|| self.ir.new_message((**message).clone()));
                if matches!(e.form(), Form::Require(_)) { Op::Require(id) } else { Op::Print(id) }
            }
            Form::Mistake(error) => return Err(error.clone()),
        };
        Ok(self.ir.raw(op, e.ty(), args))
    }

    /// A schedule that was kept apart from the pipeline has handles of its own, which are matched by name.
    fn parameter(&self, id: u64, name: &str) -> Result<&Parameter> {
        let all = &self.signature.parameters;
        let found = self.parameters.get(&id).map(|&at| &all[at]).or_else(|| all.iter().find(|p| p.name() == name));
        found.ok_or_else(|| Error::new(format!("`{name}` is not an argument of this pipeline")))
    }

    fn shape(&self, shaped: &Shaped, axis: usize, field: Field) -> Result<ExprId> {
        let (name, decl) = match shaped {
            Shaped::Input(input) => match self.parameter(input.decl.id, input.name())? {
                Parameter::Buffer(decl) => (input.name(), Some(decl)),
                Parameter::Scalar(_) => (input.name(), None),
            },
            Shaped::Output(func, value) => {
                let name = func.id.and_then(|id| self.names.get(&id)).unwrap_or(&func.name);
                (&*func.name, self.signature.outputs.iter().filter(|decl| decl.name == *name).nth(*value))
            }
        };
        let missing = || Error::new(format!("`{name}` is not an input or output with an axis {axis}"));
        let axis = decl.and_then(|decl| decl.axes.get(axis)).ok_or_else(missing)?;
        Ok(match field {
            Field::Min => self.ir.var(axis.min),
            Field::Extent => self.ir.var(axis.extent),
            Field::Stride => self.ir.raw(Op::Cast, Type::I32, &[self.ir.var(axis.stride)]),
        })
    }

    /// A hash of the point, so that no order of evaluation can change it.
    fn random(&self, call: &Expr, seed: ExprId, context: &mut Context) -> ExprId {
        let (ir, calls) = (&self.ir, context.draws.len() as u32);
        let stream = scramble_word(context.stream ^ *context.draws.entry(call.key()).or_insert(calls));
        let word = |value: u32| ir.number(Type::U32, value);
        let binary = |op, a, b| ir.raw(op, Type::U32, &[a, b]);
        let unsigned = |&counter: &ExprId| match ir.as_word(counter) {
            Some(word) => ir.constant(Type::U32, word),
            None => ir.raw(Op::Cast, Type::U32, &[counter]),
        };
        let counters = [&seed].into_iter().chain(context.counters.iter().rev()).map(unsigned);
        counters.fold(word(stream), |hash, counter| {
            SCRAMBLE.iter().fold(binary(Op::Xor, hash, counter), |hash, &(factor, shift)| {
                let product = binary(Op::Mul, hash, word(factor));
                binary(Op::Xor, product, binary(Op::Shr, product, word(shift)))
            })
        })
    }
}

/// To specialize on a condition a second time only names that specialization again, and a saved schedule repeats
/// the facts of its pipeline.
fn without_repeats(mut directives: Vec<Directive<ExprId>>) -> Vec<Directive<ExprId>> {
    let mut declared = FxHashSet::default();
    directives.retain(|Directive { func, stage, specialization, action, .. }| {
        !matches!(action, Action::Specialize) || declared.insert((func.name.clone(), *stage, specialization.clone()))
    });
    // The last of equal facts stays, because a later estimate replaces an earlier one.
    let mut stated = FxHashSet::default();
    directives.reverse();
    directives.retain(|Directive { func, action, .. }| {
        !action.is_fact() || stated.insert((func.name.clone(), format!("{action:?}")))
    });
    directives.reverse();
    directives
}

/// Rounds of multiplying and folding the high bits down. The factors are the fractions of the golden ratio and of
/// the square roots of 2 and 3, which are odd.
const SCRAMBLE: [(u32, u32); 3] = [(0x9e37_79b9, 16), (0x6a09_e667, 14), (0xbb67_ae85, 16)];

fn scramble_word(word: u32) -> u32 {
    SCRAMBLE.iter().fold(word.wrapping_add(1), |hash, &(factor, shift)| {
        let product = hash.wrapping_mul(factor);
        product ^ (product >> shift)
    })
}
