//! Checks the constraints on buffers at entry, and then takes them for granted, with what the variant knows.

use crate::bounds::AsWritten;
use crate::graph::Graph;
use crate::{Failure, Program, Template};
use sylvite_ir::{ExprId, ExprMap, Ir, Type, VarId};
use sylvite_lang::schedule::{Action, Field};
use sylvite_lang::{BufferDecl, Directive};
use sylvite_runtime::{Error, Result};

pub(crate) fn apply(graph: &mut Graph, program: &mut Program) -> Result<()> {
    let signature = program.signature.clone();
    let mut constraints = Vec::new();
    for directive in &graph.directives {
        let buffers = || signature.buffers().filter(|decl| decl.name == directive.func.name);
        match &directive.action {
            Action::Constrain { value, axis, field, equals } => match buffers().nth(*value) {
                Some(decl) => {
                    constraints.push(Constraint { directive, decl, axis: *axis, field: *field, equals: *equals })
                }
                // A function can be the output of one pipeline and inside another.
                None if buffers().next().is_none() && graph.by_name.contains_key(&directive.func.name) => {}
                None => {
                    return Err(
                        Error::new(format!("`{}` has no buffer {value}", directive.func.name)).at(&directive.location)
                    );
                }
            },
            Action::Bound { var, min, extent } => {
                let Some(decl) = signature.outputs.iter().find(|decl| decl.name == directive.func.name) else {
                    continue;
                };
                let Some(axis) = decl.axes.iter().position(|axis| axis.name == *var) else { continue };
                constraints.extend(min.map(|equals| Constraint { directive, decl, axis, field: Field::Min, equals }));
                constraints.push(Constraint { directive, decl, axis, field: Field::Extent, equals: *extent });
            }
            _ => {}
        }
    }
    constraints.iter().try_for_each(|constraint| constraint.assume(program))?;
    // The plain comparison gives the clearer message, but an excused stride can make the code use another value.
    let plain: Vec<_> = constraints.iter().map(|constraint| constraint.equals).map(program.ir.simplifier()).collect();
    let used: Vec<_> = constraints.iter().map(|constraint| constraint.wanted(program)).collect();
    constraints
        .iter()
        .cycle()
        .zip([plain, used].concat())
        .for_each(|(constraint, wanted)| constraint.check(program, wanted));
    check_tuple_shapes(program);
    let ir = &program.ir;
    let (mut replace, mut simplify) = (replacement(ir, &program.facts), ir.simplifier());
    graph.map_definitions(&mut replace);
    for directive in &mut graph.directives {
        *directive = directive.map(|&e| Ok(simplify(replace(e))), |func| Ok(func.clone()))?;
    }
    Ok(())
}

/// Takes for granted what the variant knows. This comes after the checks at entry and the schedule are settled, so that
/// every variant accepts the same calls.
pub(crate) fn specialize(graph: &mut Graph, as_written: &mut AsWritten, program: &mut Program) {
    let ir = &program.ir;
    let constant = |&(var, word): &(VarId, u64)| (ir.var(var), ir.constant(ir.var_info(var).ty, word));
    let mut known: ExprMap<ExprId> = program.variant.known.iter().map(constant).collect();
    if known.is_empty() {
        return;
    }
    known.retain(|var, _| !program.facts.contains_key(var));
    known.iter().for_each(|(&var, &value)| learn(ir, &mut program.facts, var, value));
    let mut simplified = |root| ir.map(root, &mut known, |_| true, |_, _| None);
    for coverage in as_written.coverages.values_mut().map(std::rc::Rc::make_mut) {
        let regions = [&mut coverage.required, &mut coverage.storage].into_iter().chain(&mut coverage.stages);
        regions.for_each(|region| *region = region.map(&mut simplified));
    }
    graph.map_definitions(simplified);
}

/// Replaces variables without simplifying, so that the algorithm stays as it was written.
fn replacement<'a>(ir: &'a Ir, facts: &ExprMap<ExprId>) -> impl FnMut(ExprId) -> ExprId + use<'a> {
    let (mut done, any) = (facts.clone(), !facts.is_empty());
    move |root| ir.map(root, &mut done, |_| any, |e, args| Some(ir.raw(ir.op(e), ir.ty(e), args)))
}

fn learn(ir: &Ir, facts: &mut ExprMap<ExprId>, var: ExprId, value: ExprId) {
    let (mut replace, mut simplify) = (replacement(ir, &ExprMap::from_iter([(var, value)])), ir.simplifier());
    facts.values_mut().for_each(|earlier| *earlier = simplify(replace(*earlier)));
    facts.insert(var, value);
}

/// Says that one number of a buffer's shape equals an expression.
struct Constraint<'a> {
    directive: &'a Directive<ExprId>,
    decl: &'a BufferDecl,
    axis: usize,
    field: Field,
    equals: ExprId,
}

impl Constraint<'_> {
    fn var(&self, ir: &Ir) -> ExprId {
        let shape = &self.decl.axes[self.axis];
        ir.var([shape.min, shape.extent, shape.stride][self.field as usize])
    }

    /// The value that is asked for, given what is taken for granted so far.
    fn wanted(&self, program: &Program) -> ExprId {
        program.ir.simplifier()(replacement(&program.ir, &program.facts)(self.equals))
    }

    fn assume(&self, program: &mut Program) -> Result<()> {
        let (ir, name) = (&program.ir, &self.decl.name);
        if self.axis >= self.decl.axes.len() {
            return Err(Error::new(format!("`{name}` has no axis {}", self.axis)).at(&self.directive.location));
        } else if !ir.ty(self.equals).is_integer() {
            return Err(Error::new(format!("a constraint on `{name}` must be an integer")).at(&self.directive.location));
        }
        let (var, wanted) = (self.var(ir), self.wanted(program));
        if !program.facts.contains_key(&var) && !ir.post_order(&[wanted], |_| true).contains(&var) {
            learn(ir, &mut program.facts, var, ir.cast(ir.ty(var), wanted));
        }
        Ok(())
    }

    fn check(&self, program: &mut Program, wanted: ExprId) {
        let (ir, shape) = (&program.ir, &self.decl.axes[self.axis]);
        let [actual, wanted] = [self.var(ir), wanted].map(|e| ir.cast(Type::INDEX, e));
        // No address depends on the stride of an axis with one coordinate.
        let excused =
            ir.and(ir.bool(self.field == Field::Stride), ir.le(ir.var(shape.extent), ir.number(Type::I32, 1)));
        let noun = ["first coordinate", "extent", "stride"][self.field as usize];
        let opening = format!("the {noun} of `{}` along {} is ", self.decl.name, shape.name);
        let template = Template::new([&opening, ", but is constrained to be ", ""], &self.directive.location);
        let refusal =
            Failure::Refusal(template.help("pass an array that fits, or drop the constraint"), vec![actual, wanted]);
        program.check(ir.or(excused, ir.eq(actual, wanted)), refusal);
    }
}

/// The values of a tuple are computed together, so their buffers must cover the same box.
fn check_tuple_shapes(program: &mut Program) {
    let signature = program.signature.clone();
    for pair in signature.outputs.windows(2).filter(|pair| pair[0].name == pair[1].name) {
        let ir = &program.ir;
        let same = |a, b| ir.eq(ir.var(a), ir.var(b));
        let axes = pair[0].axes.iter().zip(&pair[1].axes);
        let holds = ir.all(axes.flat_map(|(a, b)| [same(a.min, b.min), same(a.extent, b.extent)]));
        let text = format!("the buffers for the values of `{}` have different shapes", pair[0].name);
        program.check(holds, Failure::Refusal(Template::new([&text], &pair[0].location), Vec::new()));
    }
}
