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
    for directive in &graph.directives {
        let buffers = || signature.buffers().filter(|decl| decl.name == directive.func.name);
        match &directive.action {
            Action::Constrain { value, axis, field, equals } => match buffers().nth(*value) {
                Some(decl) => constrain(program, directive, decl, *axis, *field, *equals)?,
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
                min.map_or(Ok(()), |min| constrain(program, directive, decl, axis, Field::Min, min))?;
                constrain(program, directive, decl, axis, Field::Extent, *extent)?;
            }
            _ => {}
        }
    }
    check_tuple_shapes(program);
    let ir = &program.ir;
    substitute(graph, ir, replacement(ir, &program.facts))
}

/// Takes for granted what the variant knows. This comes after the checks at entry are settled, so that every variant
/// accepts the same calls.
pub(crate) fn specialize(graph: &mut Graph, as_written: &mut AsWritten, program: &mut Program) -> Result<()> {
    let ir = &program.ir;
    let constant = |&(var, word): &(VarId, u64)| (ir.var(var), ir.constant(ir.var_info(var).ty, word));
    let mut known: ExprMap<ExprId> = program.variant.known.iter().map(constant).collect();
    if known.is_empty() {
        return Ok(());
    }
    known.retain(|var, _| !program.facts.contains_key(var));
    known.iter().for_each(|(&var, &value)| learn(ir, &mut program.facts, var, value));
    let mut simplified = |root| ir.map(root, &mut known, |_| true, |_, _| None);
    for coverage in as_written.coverages.values_mut().map(std::rc::Rc::make_mut) {
        let regions = [&mut coverage.required, &mut coverage.storage].into_iter().chain(&mut coverage.stages);
        regions.for_each(|region| *region = region.map(&mut simplified));
    }
    substitute(graph, ir, simplified)
}

fn substitute(graph: &mut Graph, ir: &Ir, mut replace: impl FnMut(ExprId) -> ExprId) -> Result<()> {
    for func in &mut graph.funcs {
        (0..func.stages.len()).for_each(|stage| func.map_stage(stage, &mut replace));
    }
    let mut simplify = ir.simplifier();
    for directive in &mut graph.directives {
        *directive = directive.map(|&e| Ok(simplify(replace(e))), |func| Ok(func.clone()))?;
    }
    Ok(())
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

fn constrain(
    program: &mut Program,
    directive: &Directive<ExprId>,
    decl: &BufferDecl,
    axis: usize,
    field: Field,
    equals: ExprId,
) -> Result<()> {
    let ir = &program.ir;
    let refuse = |message: String| Error::new(message).at(&directive.location);
    let shape = decl.axes.get(axis).ok_or_else(|| refuse(format!("`{}` has no axis {axis}", decl.name)))?;
    if !ir.ty(equals).is_integer() {
        return Err(refuse(format!("a constraint on `{}` must be an integer", decl.name)));
    }
    let (var, noun) = match field {
        Field::Min => (ir.var(shape.min), "first coordinate"),
        Field::Extent => (ir.var(shape.extent), "extent"),
        Field::Stride => (ir.var(shape.stride), "stride"),
    };
    let [actual, wanted] = [var, ir.simplifier()(equals)].map(|e| ir.cast(Type::INDEX, e));
    // No address depends on the stride of an axis with one coordinate.
    let excused = ir.and(ir.bool(field == Field::Stride), ir.le(ir.var(shape.extent), ir.number(Type::I32, 1)));
    let holds = ir.or(excused, ir.eq(actual, wanted));
    let value = ir.cast(ir.ty(var), ir.simplifier()(replacement(ir, &program.facts)(equals)));
    if !program.facts.contains_key(&var) && !ir.post_order(&[value], |_| true).contains(&var) {
        learn(ir, &mut program.facts, var, value);
    }
    let opening = format!("the {noun} of `{}` along {} is ", decl.name, shape.name);
    let template = Template::new([&opening, ", but is constrained to be ", ""], &directive.location);
    program.check(
        holds,
        Failure::Refusal(template.help("pass an array that fits, or drop the constraint"), vec![actual, wanted]),
    );
    Ok(())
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
