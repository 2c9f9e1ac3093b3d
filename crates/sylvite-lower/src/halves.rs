//! Arithmetic on f16 and bf16, done in f32. That has enough digits for a second rounding to change nothing.

use sylvite_ir::{Args, ExprId, Ir, Isa, Kind, Op, Target, Term, Type};

/// The same operation without arithmetic on 16-bit floats, if it has any. Only moves, and conversions between f16
/// and wider types on a target that has those, are left.
pub(crate) fn widen(ir: &Ir, target: Target, op: Op, ty: Type, args: &[ExprId]) -> Option<ExprId> {
    let a = ir.term(*args.first()?);
    let native = |half: Type| half.kind == Kind::Float && target.isa != Isa::Sse4;
    let to_single = |half: Term<'_>| if native(half.ty()) { half.cast(Type::F32).id } else { unpack(half).id };
    let to_half = |single: Term<'_>| if native(ty) { ir.raw(Op::Cast, ty, &[single.id]) } else { pack(single, ty).id };
    let bits = || a.reinterpret(Type::U16);
    Some(match op {
        Op::Cast if a.ty().is_half() && ty.is_half() => to_half(ir.term(to_single(a))),
        Op::Cast if a.ty().is_half() && !native(a.ty()) => ir.cast(ty, to_single(a)),
        Op::Cast if ty.is_half() && a.ty().scalar() == Type::F32 => (!native(ty)).then(|| to_half(a))?,
        Op::Cast if ty.is_half() => to_half(round_to_odd(a)),
        _ if !a.ty().is_half() || !op.is_arithmetic() || matches!(op, Op::Cast | Op::Reinterpret) => return None,
        Op::Neg => (bits() ^ 0x8000).reinterpret(ty).id,
        Op::Abs => (bits() & 0x7fff).reinterpret(ty).id,
        _ => {
            let singles: Args = args.iter().map(|&arg| to_single(ir.term(arg))).collect();
            let result = ir.make(op, if op.is_comparison() { ty } else { Type::F32.with_lanes(ty.lanes) }, &singles);
            if op.is_comparison() { result } else { to_half(ir.term(result)) }
        }
    })
}

/// An integer or f64 as an f32 whose last bit says whether anything was lost, so that rounding it again is exact.
fn round_to_odd(value: Term<'_>) -> Term<'_> {
    let exact = if value.ty().is_integer() && value.ty().bits == 64 {
        let large = value.cast(Type::F64).unary(Op::Abs).ge(2f64.powi(53));
        large.select((value | ((value & 0x7ff) + 0x7ff)) & !0x7ff, value).cast(Type::F64)
    } else {
        value.cast(Type::F64)
    };
    let nearest = exact.cast(Type::F32);
    let (back, bits) = (nearest.cast(Type::F64), nearest.reinterpret(Type::U32));
    let odd = back.unary(Op::Abs).gt(exact.unary(Op::Abs)).select(bits - 1, bits) | 1;
    (back.eq(exact) | exact.is_nan()).select(bits, odd).reinterpret(Type::F32)
}

/// The distance between the exponent biases of f32 and f16.
const REBIAS: i32 = 127 - 15;

fn unpack(half: Term<'_>) -> Term<'_> {
    let bits = half.reinterpret(Type::U16).cast(Type::U32);
    if half.ty().kind == Kind::BFloat {
        return (bits << 16).reinterpret(Type::F32);
    }
    // Scaling moves the exponent, and normalizes a subnormal as well.
    let shifted = (bits & 0x7fff) << 13;
    let finite = (shifted.reinterpret(Type::F32) * 2f64.powi(REBIAS)).reinterpret(Type::U32);
    let magnitude = (bits & 0x7c00).eq(0x7c00).select(shifted | 0x7f80_0000, finite);
    (magnitude | (bits & 0x8000) << 16).reinterpret(Type::F32)
}

fn pack(single: Term<'_>, ty: Type) -> Term<'_> {
    let bits = single.reinterpret(Type::U32);
    let rounded = |bits: Term<'_>, dropped: i64| {
        single.ir.term(((bits + ((1 << (dropped - 1)) - 1) + (bits >> dropped & 1)) >> dropped).id)
    };
    let packed = if ty.kind == Kind::BFloat {
        single.is_nan().select(bits.like(0x7fc0), rounded(bits, 16))
    } else {
        let magnitude = single.unary(Op::Abs);
        // Adding a half leaves the digits of a subnormal f16 at the bottom of the sum, rounded.
        let subnormal = (magnitude + 0.5).reinterpret(Type::U32) - i64::from(0.5f32.to_bits());
        let normal = rounded((bits & 0x7fff_ffff) - (i64::from(REBIAS) << 23), 13).min(0x7c00);
        let unsigned =
            single.is_nan().select(bits.like(0x7e00), magnitude.lt(2f64.powi(-14)).select(subnormal, normal));
        unsigned | (bits >> 16 & 0x8000)
    };
    packed.cast(Type::U16).reinterpret(ty)
}
