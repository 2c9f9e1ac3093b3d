//! The statements of an algorithm.

use super::boundary;
use super::constants::constant;
use super::layout::Line;
use super::names::source_name;
use super::phrase::{Operand, Phrase, Piece, phrase};
use super::spelling::Speller;
use crate::front::RDom;
use crate::text::quote;
use crate::text::syntax::Operator;
use crate::{Algorithm, Definition, Function, Parameter, ReductionVar, Scalar, ScalarDecl};
use sylvite_ir::{Ir, Op};

pub(super) fn lines(speller: &Speller, algorithm: &Algorithm) -> Vec<Line> {
    let Algorithm { signature, funcs, outputs, fast_math, .. } = algorithm;
    let mut phrases: Vec<Phrase> = signature.parameters.iter().map(|p| declaration(p).into()).collect();
    phrases.extend(fast_math.then(|| "fast_math".into()));
    if !phrases.is_empty() {
        phrases.push(Phrase::default());
    }
    let (outputs_in_order, mut last_domain) = (outputs.is_sorted(), Vec::new());
    for (id, func) in funcs.iter().enumerate() {
        let keyword = if outputs_in_order && outputs.binary_search(&id).is_ok() { "output " } else { "" };
        phrases.push(match boundary::recognize(speller, signature, func) {
            Some(call) => phrase![keyword, source_name(&func.name), " = ", call],
            None => phrase![keyword, first_definition(speller, func)],
        });
        for update in &func.stages[1..] {
            let domain: Vec<_> = update.domain.iter().map(|axis| (axis.var, axis.min, axis.extent)).collect();
            if !domain.is_empty() && domain != last_domain {
                phrases.push(domain_declaration(&speller.ir, &update.domain));
                last_domain = domain;
            }
            phrases.push(phrase![assignment(speller, func, update), points(&speller.ir, update)]);
        }
    }
    if !outputs_in_order {
        phrases.push(phrase!["output ", Phrase::list(outputs.iter().map(|&id| source_name(&funcs[id].name)))]);
    }
    phrases.into_iter().map(Line::from).collect()
}

fn declaration(parameter: &Parameter) -> String {
    match parameter {
        Parameter::Buffer(decl) => {
            let axes: Vec<_> = decl.axes.iter().map(|axis| quote::name(&axis.name)).collect();
            format!("input {}: {}[{}]", source_name(&decl.name), decl.element, axes.join(", "))
        }
        Parameter::Scalar(ScalarDecl { name, element, default, limits, .. }) => {
            let text = |value: Scalar| constant(value.element().into(), value.word(), true);
            let default = default.map(|value| format!(" = {}", text(value))).unwrap_or_default();
            let limits = match limits.map(|limit| limit.map(text)) {
                [None, None] => String::new(),
                [Some(least), None] => format!(" in {least}.."),
                [least, Some(greatest)] => format!(" in {}..={greatest}", least.unwrap_or_default()),
            };
            format!("param {}: {element}{default}{limits}", quote::name(name))
        }
    }
}

fn first_definition(speller: &Speller, func: &Function) -> Phrase {
    let left = Phrase::call(&source_name(&func.name), func.stages[0].at.iter().copied());
    let Some(external) = &func.external else {
        return phrase![left, " = ", Phrase::tuple(func.stages[0].values.clone())];
    };
    let types = func.arrays.iter().map(|&array| speller.ir.array_info(array).ty.to_string()).collect();
    let reads = external.footprint.iter().chain(&external.scalars).copied();
    phrase!["extern ", left, ": ", Phrase::tuple(types), " = ", Phrase::call(&quote::name(external.code.name()), reads)]
}

fn assignment(speller: &Speller, func: &Function, update: &Definition) -> Phrase {
    let ir = &speller.ir;
    let own = func.arrays.iter().map(|&array| ir.raw(Op::Load(array), ir.array_info(array).ty, &update.at));
    let parts: Option<Vec<_>> = own.zip(&update.values).map(|(own, &value)| speller.combination(own, value)).collect();
    let (symbol, values) = match parts.filter(|parts| parts.iter().all(|part| part.0 == parts[0].0)) {
        Some(parts) => (Operator::Plain(parts[0].0).symbol(), parts.into_iter().map(|part| part.1).collect()),
        None => ("", update.values.clone()),
    };
    let left = Phrase::call(&source_name(&func.name), update.at.iter().copied());
    phrase![left, format!(" {symbol}= "), Phrase::tuple(values.into_iter().map(Operand::adapting).collect())]
}

/// The `for` and `where` of an update.
fn points(ir: &Ir, update: &Definition) -> Phrase {
    let mut phrase = Phrase::default();
    if !update.domain.is_empty() {
        let used = ir.free_vars(&[&update.at[..], &update.values, &update.predicates].concat());
        if !update.domain.iter().any(|axis| used.contains(&axis.var)) {
            phrase = phrase![" for ", quote::name(&domain_name(ir, &update.domain))];
        }
    }
    if !update.predicates.is_empty() {
        phrase = phrase![phrase, " ", Piece::Break(0), "where ", Phrase::list(update.predicates.iter().copied())];
    }
    phrase
}

/// A snapshot keeps only the names of the variables, which usually start with the domain's.
fn domain_name(ir: &Ir, domain: &[ReductionVar]) -> String {
    ir.var_info(domain[0].var).name.strip_suffix(".x").unwrap_or("r").to_owned()
}

fn domain_declaration(ir: &Ir, domain: &[ReductionVar]) -> Phrase {
    let name = domain_name(ir, domain);
    let axes = domain.iter().enumerate().map(|(position, axis)| {
        let own = ir.var_info(axis.var).name;
        let label = if own == RDom::axis_name(&name, position) { String::new() } else { quote::name(&own) + ": " };
        phrase![label, Phrase::call("", [axis.min, axis.extent])]
    });
    phrase!["domain ", quote::name(&name), " = ", Phrase::list(axes)]
}
