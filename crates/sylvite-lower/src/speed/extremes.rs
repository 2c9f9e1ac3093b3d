//! Long chains of `min` or `max`, which give the same bits in any order.

use super::{chain_terms, each_vector_loop};
use crate::Program;
use sylvite_ir::{ExprId, ExprMap, Flags, Ir, Op, Term, all_exprs, map_exprs};
use sylvite_runtime::Result;

/// Each link of a chain waits for the one before, so this many short chains run side by side.
const CHAINS: usize = 4;

pub(crate) fn balance_extremes(program: &mut Program) -> Result<()> {
    let (ir, target) = (&program.ir, program.variant.target);
    each_vector_loop(&mut program.body, |looped, _| {
        let nodes = ir.post_order(&all_exprs(&looped.body), |e| ir.has(e, Flags::LOAD));
        let mut uses = ExprMap::<u32>::default();
        for &e in &nodes {
            ir.args(e)
                .into_iter()
                .for_each(|arg| *uses.entry(arg).or_default() += if ir.op(arg) == ir.op(e) { 1 } else { 2 });
        }
        let mut done = ExprMap::default();
        for e in nodes
            .into_iter()
            .filter(|&e| matches!(ir.op(e), Op::Min | Op::Max) && !ir.ty(e).is_index() && uses.get(&e) != Some(&1))
        {
            let (op, mut terms) = (ir.op(e), chain_terms(ir, e, &uses));
            if terms.len() >= 2 * CHAINS {
                terms
                    .iter_mut()
                    .for_each(|term| *term = ir.map(*term, &mut done, |e| ir.has(e, Flags::LOAD), |_, _| None));
                let exact = balanced(&terms, |chain| chain[1..].iter().fold(chain[0], |a, &b| ir.binary(op, a, b)));
                let is_costly = ir.ty(e).is_float() && target.is_x86() && !target.has_avx512();
                done.insert(e, if is_costly { by_comparisons(ir, op, &terms, exact) } else { exact });
            }
        }
        if !done.is_empty() {
            map_exprs(&mut looped.body, |root| ir.map(root, &mut done, |e| ir.has(e, Flags::LOAD), |_, _| None));
        }
    });
    Ok(())
}

fn balanced(terms: &[ExprId], join: impl Fn(&[ExprId]) -> ExprId) -> ExprId {
    join(&terms.chunks(terms.len().div_ceil(CHAINS)).map(&join).collect::<Vec<_>>())
}

/// Plain comparisons take one instruction each. They get only the sign of a zero wrong, and a chain of NaNs.
fn by_comparisons(ir: &Ir, op: Op, terms: &[ExprId], exact: ExprId) -> ExprId {
    let loser = ir.term(ir.float(ir.ty(exact), if op == Op::Min { f64::INFINITY } else { f64::NEG_INFINITY }));
    let wins = |a: Term<'_>, b: Term<'_>| if op == Op::Min { a.lt(b.id).id } else { b.lt(a.id).id };
    let join = |chain: &[ExprId]| {
        chain.iter().fold(loser.id, |best, &term| ir.select(wins(ir.term(term), ir.term(best)), term, best))
    };
    let quick = ir.term(balanced(terms, join));
    (!quick.eq(0) & wins(quick, loser)).unary(Op::Likely).select(quick, exact).id
}
