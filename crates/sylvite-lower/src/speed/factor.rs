//! Regroups integer sums, which wrap and so give the same bits in any order.
//!
//! Terms with equal weights share one multiplication. If the columns of a stencil are multiples of one another, each
//! is written as that multiple of the same sum, which [`super::carry`] then computes only once.

use super::each_vector_loop;
use crate::Program;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use sylvite_ir::{ExprId, ExprMap, Flags, Ir, Kind, Linear, Op, Type, VarId, all_exprs, map_exprs};
use sylvite_runtime::Result;

/// Shorter sums have nothing to gain.
const FEWEST_TERMS: usize = 4;

/// A value and its weight.
type Weighted = (ExprId, i64);

pub(crate) fn factor_sums(program: &mut Program) -> Result<()> {
    let ir = &program.ir;
    each_vector_loop(&mut program.body, |looped, _| {
        let (roots, mut uses) = (all_exprs(&looped.body), ExprMap::<u32>::default());
        let nodes = ir.post_order(&roots, |e| ir.has(e, Flags::LOAD));
        // A part of a sum that is used anywhere else stays whole.
        roots.iter().for_each(|&root| *uses.entry(root).or_default() += 2);
        for &e in &nodes {
            ir.args(e)
                .into_iter()
                .for_each(|arg| *uses.entry(arg).or_default() += if is_linear(ir, e) { 1 } else { 2 });
        }
        let (lane, mut done) = (looped.var, ExprMap::default());
        for sum in nodes.into_iter().filter(|&e| is_linear(ir, e) && uses[&e] > 1) {
            let mut terms = terms(ir, sum, |e| uses.get(&e) == Some(&1));
            if terms.len() >= FEWEST_TERMS {
                terms
                    .iter_mut()
                    .for_each(|term| term.0 = ir.map(term.0, &mut done, |e| ir.has(e, Flags::LOAD), |_, _| None));
                let regrouped =
                    by_columns(ir, lane, &terms).or_else(|| shares_weights(&terms).then(|| weighted_sum(ir, &terms)));
                done.extend(regrouped.map(|regrouped| (sum, regrouped)));
            }
        }
        if !done.is_empty() {
            map_exprs(&mut looped.body, |root| ir.map(root, &mut done, |e| ir.has(e, Flags::LOAD), |_, _| None));
        }
    });
    Ok(())
}

fn is_linear(ir: &Ir, e: ExprId) -> bool {
    let scales = || ir.as_word(ir.arg(e, 1)).is_some();
    matches!(ir.ty(e).kind, Kind::Int | Kind::UInt)
        && (matches!(ir.op(e), Op::Add | Op::Sub) || (ir.op(e) == Op::Mul && scales()))
}

/// The distinct terms of `sum`, looking through the nodes that are `private` to it.
fn terms(ir: &Ir, sum: ExprId, private: impl Fn(ExprId) -> bool) -> Vec<Weighted> {
    let signed = ir.ty(sum).with_kind(Kind::Int);
    let (mut pending, mut weights) = (vec![(sum, 1i64)], BTreeMap::<ExprId, i64>::new());
    while let Some((e, weight)) = pending.pop() {
        match (ir.op(e), &ir.args(e)[..]) {
            _ if !is_linear(ir, e) || (e != sum && !private(e)) => {
                let total = weights.entry(e).or_default();
                *total = signed.integer(signed.wrap(total.wrapping_add(weight).into())) as i64;
            }
            (Op::Mul, &[a, by]) => pending.push((a, weight.wrapping_mul(ir.as_word(by).unwrap_or(1) as i64))),
            (op, &[a, b]) => {
                pending.extend([(a, weight), (b, if op == Op::Sub { weight.wrapping_neg() } else { weight })])
            }
            _ => unreachable!("a sum has two operands"),
        }
    }
    weights.into_iter().filter(|term| term.1 != 0).collect()
}

fn shares_weights(terms: &[Weighted]) -> bool {
    let mut seen = rustc_hash::FxHashSet::default();
    !terms.iter().filter(|term| term.1.unsigned_abs() != 1).all(|term| seen.insert(term.1.unsigned_abs()))
}

/// The sum, with one multiplication for each distinct weight. The terms of one weight keep their order.
fn weighted_sum(ir: &Ir, terms: &[Weighted]) -> ExprId {
    let (ty, mut groups) = (ir.ty(terms[0].0), BTreeMap::<u64, Vec<Weighted>>::new());
    terms.iter().for_each(|&term| groups.entry(term.1.unsigned_abs()).or_default().push(term));
    let add = |sum, (e, sign): Weighted| ir.binary(if sign < 0 { Op::Sub } else { Op::Add }, sum, e);
    let signed_sum = |mut terms: Vec<Weighted>| {
        terms.sort_by_key(|term| term.1 < 0);
        terms.into_iter().fold(ir.number(ty, 0), add)
    };
    let group = |(weight, mut terms): (u64, Vec<Weighted>)| {
        let sign = if terms.iter().all(|term| term.1 < 0) { -1 } else { 1 };
        terms.iter_mut().for_each(|term| term.1 = term.1.signum() * sign);
        (ir.mul(signed_sum(terms), ir.number(ty, weight)), sign)
    };
    signed_sum(groups.into_iter().map(group).collect())
}

/// How far along the vectorized axis a term reads, if it reads consecutive elements.
fn column(ir: &Ir, lane: VarId, term: ExprId) -> Option<i64> {
    let along =
        |at: ExprId| Some(Linear::of(ir, at)).filter(|at| at.terms.contains(&(ir.var(lane), 1))).map(|at| at.constant);
    ir.loads(&[term])
        .into_iter()
        .flat_map(|load| ir.args(load))
        .filter(|&at| ir.ty(at) == Type::INDEX)
        .filter_map(along)
        .min()
}

/// The sum by columns, if several are multiples of one.
fn by_columns(ir: &Ir, lane: VarId, terms: &[Weighted]) -> Option<ExprId> {
    let mut columns = BTreeMap::<Option<i64>, Vec<(ExprId, Weighted)>>::new();
    for &term in terms {
        let offset = column(ir, lane, term.0);
        let row = offset.map_or(term.0, |offset| ir.substitute(term.0, lane, ir.offset(ir.var(lane), -offset)));
        columns.entry(offset).or_default().push((row, term));
    }
    let (mut shapes, mut parts) = (FxHashMap::<Vec<Weighted>, usize>::default(), Vec::new());
    for mut column in columns.into_values() {
        column.sort();
        let sum = Linear { terms: column.iter().map(|entry| entry.1).collect(), constant: 0 };
        let scale = i64::try_from(sum.common_factor()).ok()? * column[0].1.1.signum();
        let unit: Vec<Weighted> = sum.terms.iter().map(|&(e, weight)| (e, weight.wrapping_div(scale))).collect();
        *shapes.entry(column.iter().zip(&unit).map(|(entry, term)| (entry.0, term.1)).collect()).or_default() += 1;
        parts.push((unit, scale));
    }
    shapes.iter().any(|(shape, &count)| shape.len() > 1 && count > 1).then_some(())?;
    Some(weighted_sum(ir, &parts.iter().map(|(unit, scale)| (weighted_sum(ir, unit), *scale)).collect::<Vec<_>>()))
}
