//! Does integer arithmetic in fewer bits where that is exact, so that a vector takes fewer registers.

use super::each_vector_loop;
use crate::Program;
use sylvite_ir::{Args, ExprId, ExprMap, Flags, Ir, Kind, Op, Range, Type, all_exprs, map_exprs};
use sylvite_runtime::Result;

pub(crate) fn narrow_integers(program: &mut Program) -> Result<()> {
    let (ir, target) = (&program.ir, program.variant.target);
    each_vector_loop(&mut program.body, |looped, lanes| {
        // Narrower than one register gains nothing, and no target multiplies or shifts bytes.
        let floor = (8 * target.vector_bytes() as u32 / lanes).next_power_of_two().clamp(16, 64) as u8;
        let wanted = bits_wanted(ir, &all_exprs(&looped.body));
        let mut done = ExprMap::default();
        map_exprs(&mut looped.body, |root| {
            ir.map(
                root,
                &mut done,
                |e| ir.has(e, Flags::LOAD),
                |e, args| narrowed(ir, e, args, floor, wanted.get(&e).copied().unwrap_or(64)),
            )
        });
    });
    Ok(())
}

/// Whether the low bits of the result follow from the low bits of the operands.
fn keeps_low_bits(ir: &Ir, e: ExprId) -> bool {
    matches!(ir.op(e), Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Not | Op::Select)
        || (ir.op(e) == Op::Shl && ir.range(ir.arg(e, 1)).hi < 16)
}

fn wraps(ty: Type) -> bool {
    matches!(ty.kind, Kind::Int | Kind::UInt)
}

/// How many of its low bits each value's users look at.
fn bits_wanted(ir: &Ir, roots: &[ExprId]) -> ExprMap<u8> {
    let mut wanted: ExprMap<u8> = roots.iter().map(|&root| (root, 64)).collect();
    for e in ir.post_order(roots, |e| ir.has(e, Flags::LOAD)).into_iter().rev() {
        let passes_on = wraps(ir.ty(e)) && (keeps_low_bits(ir, e) || ir.op(e) == Op::Cast);
        let bits = if passes_on { wanted[&e].min(ir.ty(e).bits) } else { 64 };
        for (position, arg) in ir.args(e).into_iter().enumerate() {
            let entry = wanted.entry(arg).or_default();
            *entry = (*entry).max(if ir.op(e) == Op::Shl && position == 1 { 64 } else { bits });
        }
    }
    wanted
}

/// `e` computed in a narrower type. Where its users want only `wanted` bits, the rest may differ.
fn narrowed(ir: &Ir, e: ExprId, args: &[ExprId], floor: u8, wanted: u8) -> Option<ExprId> {
    let (op, skipped) = (ir.op(e), usize::from(ir.op(e) == Op::Select));
    let wide = ir.ty(*args.get(skipped)?);
    let modular = keeps_low_bits(ir, e);
    let exact = matches!(op, Op::Min | Op::Max | Op::Div | Op::Mod | Op::Shr | Op::Eq | Op::Lt | Op::Le);
    (wraps(wide) && (modular || exact)).then_some(())?;
    // Ranges come from the original, because an operand's unwanted bits may have changed.
    let range = ir.args(e).iter().filter(|_| exact).map(|&arg| ir.range(arg)).fold(ir.range(e), Range::hull);
    let floor = if matches!(op, Op::Div | Op::Mod) { 16 } else { floor };
    let types = [16, 32]
        .into_iter()
        .filter(|&bits| floor <= bits && bits < wide.bits)
        .flat_map(|bits| [Type::new(Kind::UInt, bits), Type::new(Kind::Int, bits)]);
    let ty = types.into_iter().find(|&ty| range.fits(ty) || (modular && wanted <= ty.bits))?;
    let operand = |(position, &arg): (usize, &ExprId)| match op {
        Op::Select if position == 0 => arg,
        Op::Shl | Op::Shr if position == 1 => ir.cast(ty.unsigned(), arg),
        _ => ir.cast(ty, arg),
    };
    let result = ir.make(
        op,
        if op.is_comparison() { Type::BOOL } else { ty },
        &args.iter().enumerate().map(operand).collect::<Args>(),
    );
    Some(ir.cast(ir.ty(e), result))
}
