//! Removes conversions that change nothing.

use crate::{ExprId, Ir, Op, Type};

pub(super) fn simplify(ir: &Ir, op: Op, to: Type, a: ExprId) -> Option<ExprId> {
    let from = ir.ty(a);
    if from == to {
        return Some(a);
    }
    let inner_op = ir.op(a);
    if op == Op::Reinterpret && to.is_integer() && from.is_integer() {
        return Some(ir.cast(to, a));
    }
    if !matches!(inner_op, Op::Cast | Op::Narrow | Op::Reinterpret) {
        return None;
    }
    let inner = ir.arg(a, 0);
    let source = ir.ty(inner);
    match (op, inner_op) {
        (Op::Reinterpret, Op::Reinterpret) => Some(ir.make(op, to, &[inner])),
        (Op::Cast, Op::Narrow) if to.is_index() => Some(inner),
        (Op::Cast | Op::Narrow, Op::Cast) => {
            let range = ir.range(inner);
            let first_is_exact = match (source.is_float(), from.is_float()) {
                (false, false) => range.fits(from),
                (false, true) => from.bits >= 32 && range.magnitude() <= 1 << if from.bits == 32 { 24 } else { 53 },
                (true, true) => source.bits < from.bits,
                (true, false) => false,
            };
            let integers = source.is_integer() && from.is_integer() && to.is_integer();
            // From a float the second cast saturates, where from an integer it would wrap.
            let same_ending = source.is_float() || !from.is_float() || to.is_float() || range.fits(to);
            ((first_is_exact && same_ending) || (integers && to.bits <= from.bits && !to.is_index()))
                .then(|| ir.cast(to, inner))
        }
        _ => None,
    }
}
