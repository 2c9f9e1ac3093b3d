//! Recognizes a function that is exactly a boundary condition.
//!
//! The front end expands each kind with parameters for its limits, and the result is matched against the function.

use super::names::source_name;
use super::phrase::{Operand, Phrase};
use super::spelling::Speller;
use crate::front::{AnyParam, Boundary, Draft, Expr, Func, Source, Var, ops};
use crate::{Algorithm, Function, Parameter, Signature};
use sylvite_ir::{ArrayId, ExprId, ExprMap, Ir, Op};
use sylvite_runtime::ElementType;

/// The call that defines `func`, such as `repeat_edge(image)`.
pub(super) fn recognize(speller: &Speller, signature: &Signature, func: &Function) -> Option<Phrase> {
    let (ir, names, values) = (&speller.ir, &speller.names, &func.stages[0].values);
    let load = |&value: &ExprId| ir.operands(value, Op::Select).map_or(value, |[_, inside, _]| inside);
    let arrays = values.iter().map(|value| ir.op(load(value)).array()).collect::<Option<Vec<_>>>()?;
    let (source, position) = &names.arrays[arrays.first()?];
    let whole = |(value, array)| names.arrays[array] == (source.clone(), position.map(|_| value));
    let is_whole = arrays.iter().enumerate().all(whole) && names.value_counts[source] == arrays.len();
    let at = ir.args(load(&values[0]));
    let bounded: Vec<bool> = at.iter().map(|&coordinate| ir.op(coordinate) == Op::Max).collect();
    if !is_whole || names.axes[source] != names.axes[&func.name] || !bounded.contains(&true) {
        return None;
    }
    Boundary::kinds().into_iter().find_map(|kind| {
        let template = template(&kind, ir, func, &bounded)?;
        let mut limits = unify(&template, ir, func, &arrays)?;
        let outside = limits.split_off(2 * bounded.iter().filter(|&&bounded| bounded).count());
        let mut args = vec![Phrase::from(source_name(source))];
        if !outside.is_empty() {
            args.push(Phrase::tuple(outside.into_iter().map(Operand::adapting).collect()));
        }
        let input = signature.inputs().find(|decl| decl.array == arrays[0]);
        let shape = input.into_iter().flat_map(|decl| &decl.axes).flat_map(|axis| [axis.min, axis.extent]);
        if !shape.map(Some).eq(limits.iter().map(|&limit| ir.as_var(limit))) {
            let (mut limits, last) = (limits.into_iter(), bounded.iter().rposition(|&bounded| bounded)?);
            let range = |&bounded: &bool| Phrase::call("", limits.by_ref().take(if bounded { 2 } else { 0 }));
            args.extend(bounded[..=last].iter().map(range));
        }
        Some(Phrase::call(kind.name(), args))
    })
}

/// An algorithm of two functions: a source shaped like `func`, and `kind` applied to it. Its parameters are the
/// limits of the `bounded` axes, and then any exterior values.
fn template(kind: &Boundary, ir: &Ir, func: &Function, bounded: &[bool]) -> Option<Algorithm> {
    let unknown = |element| Expr::from(&AnyParam::new("unknown", element));
    let types = || func.arrays.iter().map(|&array| ir.array_info(array).ty.element());
    let vars: Vec<Var> = (0..bounded.len()).map(Var::implicit).collect();
    let source = Source::Func(Func::new("source", vars, types().map(ops::undef).collect::<Vec<_>>()));
    let limits = |&bounded: &bool| bounded.then(|| (unknown(ElementType::I32), unknown(ElementType::I32)));
    let bounds: Vec<_> = bounded.iter().map(limits).collect();
    let mut kind = kind.clone();
    if let Boundary::ConstantExterior(outside) = &mut kind {
        outside.extend(types().map(unknown));
    }
    Draft::new(vec![kind.apply("bounded", &source, &bounds)]).snapshot().ok().map(|snapshot| snapshot.algorithm)
}

/// The values of the template's parameters that make it `func`, with `arrays` as its source.
fn unify(template: &Algorithm, ir: &Ir, func: &Function, arrays: &[ArrayId]) -> Option<Vec<ExprId>> {
    let (pattern, source, bounded) = (&template.ir, &template.funcs[0], &template.funcs[1]);
    let mut matched: ExprMap<ExprId> =
        bounded.vars.iter().zip(&func.vars).map(|(&theirs, &ours)| (pattern.var(theirs), ir.var(ours))).collect();
    let mut pending: Vec<_> = bounded.stages[0].values.iter().copied().zip(func.stages[0].values.clone()).collect();
    while let Some((wanted, e)) = pending.pop() {
        let op = match (matched.insert(wanted, e), pattern.op(wanted)) {
            (Some(earlier), _) if earlier != e => return None,
            (Some(_), _) | (None, Op::Var(_)) => continue,
            (None, Op::Load(array)) => Op::Load(arrays[source.arrays.iter().position(|&own| own == array)?]),
            (None, op) => op,
        };
        if ir.op(e) != op || ir.ty(e) != pattern.ty(wanted) {
            return None;
        }
        pending.extend(pattern.args(wanted).into_iter().zip(ir.args(e)));
    }
    let value = |parameter: &Parameter| match parameter {
        Parameter::Scalar(decl) => matched.get(&pattern.var(decl.var)).copied(),
        Parameter::Buffer(_) => None,
    };
    template.signature.parameters.iter().map(value).collect()
}
