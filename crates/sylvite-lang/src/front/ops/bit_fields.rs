//! Taking values apart into bits, and putting them together.

use crate::front::ops::reinterpret;
use crate::front::typing::{self, convert};
use crate::front::{Expr, Exprs};
use sylvite_ir::{Kind, Type};
use sylvite_runtime::{ElementType, Error, Result};

/// The unsigned integer that has the bits of a `ty`.
fn unsigned(ty: Type) -> Result<Type> {
    if ty.is_bool() { Err(Error::new("a bool has no bit fields").help("cast it to u8")) } else { Ok(ty.unsigned()) }
}

/// The bits of `a` from position `lowest` up, as a `to`. Bits outside `a` are 0.
#[track_caller]
pub fn extract_bits(to: ElementType, a: impl Into<Expr>, lowest: impl Into<Expr>) -> Expr {
    Expr::checked([a.into(), lowest.into()], |[a, lowest]| {
        let a = typing::settle(a)?;
        let (from, field) = (unsigned(a.ty())?, unsigned(to.into())?);
        let bits = convert(reinterpret(from.element(), a), from.with_bits(from.bits.max(field.bits)));
        Ok(reinterpret(to, convert(bits >> lowest, field)))
    })
}

/// The bits of `parts` side by side, the first lowest. They have one type, and the result is its wider form.
#[track_caller]
pub fn concat_bits(parts: impl Exprs) -> Expr {
    Expr::or_mistake(concatenated(parts.into_list()))
}

#[track_caller]
fn concatenated(mut parts: Vec<Expr>) -> Result<Expr> {
    typing::adapt_all(&mut parts)?;
    let ty = parts.first().map_or(Type::I32, Expr::ty);
    let (narrow, bits) = (unsigned(ty)?, usize::from(ty.bits) * parts.len());
    if !matches!(bits, 8 | 16 | 32 | 64) || parts.iter().any(|part| part.ty() != ty) {
        return Err(Error::new("`concat_bits` needs values of one type that have 8, 16, 32 or 64 bits in all"));
    }
    let wide = narrow.with_bits(bits as u8);
    let mut whole = convert(reinterpret(narrow.element(), &parts[0]), wide);
    for (position, part) in parts.iter().enumerate().skip(1) {
        whole = whole | convert(reinterpret(narrow.element(), part), wide) << (position as i32 * i32::from(ty.bits));
    }
    let kind = if ty.is_float() && parts.len() > 1 { Kind::Float } else { ty.kind };
    Ok(reinterpret(wide.with_kind(kind).element(), whole))
}
