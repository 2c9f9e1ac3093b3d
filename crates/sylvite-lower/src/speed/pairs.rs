//! Adds 32-bit products of 16-bit values two at a time, which x86 does in one instruction.

use crate::Program;
use crate::vectorize::shuffle;
use sylvite_ir::{ExprId, ExprMap, Ir, Op, Type, all_exprs, map_exprs};
use sylvite_runtime::Result;

pub(crate) fn pair_products(program: &mut Program) -> Result<()> {
    let ir = &program.ir;
    let is_sum = |e| {
        ir.op(e) == Op::Add
            && ir.ty(e).bits == 32
            && ir.ty(e).is_integer()
            && ir.ty(e).lanes >= 4
            && ir.ty(e).lanes.is_power_of_two()
    };
    let nodes = ir.post_order(&all_exprs(&program.body), |e| program.variant.target.is_x86() && ir.ty(e).is_vector());
    let mut uses = ExprMap::<u32>::default();
    for &e in &nodes {
        ir.args(e).into_iter().for_each(|arg| *uses.entry(arg).or_default() += if is_sum(e) { 1 } else { 2 });
    }
    let mut done = ExprMap::default();
    for sum in nodes.into_iter().filter(|&e| is_sum(e) && uses.get(&e) != Some(&1)) {
        let mut terms = super::chain_terms(ir, sum, &uses);
        if terms.iter().filter(|&&term| factors(ir, term).is_some()).count() < 2 {
            continue;
        }
        terms.iter_mut().for_each(|term| *term = ir.map(*term, &mut done, |e| ir.ty(e).is_vector(), |_, _| None));
        let (products, mut rest): (Vec<_>, Vec<_>) = terms.into_iter().partition(|&term| factors(ir, term).is_some());
        rest.extend(
            products.chunks(2).map(|two| two.get(1).and_then(|&second| pair(ir, two[0], second)).unwrap_or(two[0])),
        );
        done.extend(rest.into_iter().reduce(|a, b| ir.add(a, b)).map(|paired| (sum, paired)));
    }
    if !done.is_empty() {
        map_exprs(&mut program.body, |root| ir.map(root, &mut done, |e| ir.ty(e).is_vector(), |_, _| None));
    }
    Ok(())
}

/// The operands of a product as i16, if they are that narrow already or the same in every lane.
fn factors(ir: &Ir, product: ExprId) -> Option<[ExprId; 2]> {
    let narrow = |e: ExprId| {
        let cheap = matches!(ir.op(e), Op::Const(_) | Op::Broadcast)
            || (ir.op(e) == Op::Cast && ir.ty(ir.arg(e, 0)).bits <= 16);
        (cheap && ir.range(e).fits(Type::I16)).then(|| ir.cast(Type::I16, e))
    };
    let [a, b] = ir.operands(product, Op::Mul)?;
    let is_weight = |e| matches!(ir.op(e), Op::Const(_) | Op::Broadcast);
    // Weights go with weights, so that mixing them is done once.
    if is_weight(a) { Some([narrow(b)?, narrow(a)?]) } else { Some([narrow(a)?, narrow(b)?]) }
}

fn pair(ir: &Ir, first: ExprId, second: ExprId) -> Option<ExprId> {
    let (ty, [a, b], [c, d]) = (ir.ty(first), factors(ir, first)?, factors(ir, second)?);
    let count = usize::from(ty.lanes);
    let mixed = |even, odd| shuffle(ir, even, odd, (0..2 * count).map(|lane| lane / 2 + lane % 2 * count));
    Some(ir.cast(ty, ir.raw(Op::PairProducts, Type::I32.with_lanes(ty.lanes), &[mixed(a, c), mixed(b, d)])))
}
