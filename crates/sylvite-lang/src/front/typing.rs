//! The typing rules: what type a literal takes, and what two operands are promoted to.

use super::Expr;
use super::expr::Form;
use sylvite_ir::{Kind, Op, Range, Type, eval};
use sylvite_runtime::{Error, Result};

pub(super) fn is_literal(e: &Expr) -> bool {
    matches!(e.form(), Form::Integer(_) | Form::Real(_))
}

pub(super) fn constant(ty: Type, value: i128) -> Expr {
    let word = if ty.is_float() { eval::float_word(ty, value as f64) } else { ty.wrap(value) };
    Expr::op(Op::Const(word), ty, [])
}

/// An explicit cast, which always succeeds. A constant stays a constant.
pub(super) fn convert(e: Expr, to: Type) -> Expr {
    let (from, word) = match *e.form() {
        Form::Integer(value) if !Range::of(Type::I64).contains(value) && !Range::of(Type::U64).contains(value) => {
            return constant(to, if to.is_bool() { 1 } else { value });
        }
        Form::Integer(value) => (if value < 0 { Type::I64 } else { Type::U64 }, value as u64),
        Form::Real(value) => (Type::F64, value.to_bits()),
        _ if e.ty() == to => return e,
        Form::Op(Op::Const(word)) => (e.ty(), word),
        _ => return Expr::op(Op::Cast, to, [e]),
    };
    Expr::op(Op::Const(eval::cast(to, from, word)), to, [])
}

/// Gives a literal the type `to`, if its value allows. Other expressions are left as they are.
pub(super) fn adapt(e: Expr, to: Type) -> Result<Expr> {
    match *e.form() {
        Form::Integer(value) if !to.is_float() && !Range::of(to).contains(value) => {
            Err(Error::new(format!("the literal {value} does not fit {to}"))
                .help("cast it, or cast the operand beside it to a wider type"))
        }
        Form::Integer(_) => Ok(convert(e, to)),
        Form::Real(_) => Ok(convert(e, if to.is_float() { to } else { Type::F32 })),
        _ => Ok(e),
    }
}

/// Gives a literal that stands alone its own type.
pub(super) fn settle(e: Expr) -> Result<Expr> {
    let ty = e.ty();
    e.check().and_then(|()| adapt(e, ty))
}

/// Gives the literals among `operands` the type of the others.
pub(super) fn adapt_all(operands: &mut [Expr]) -> Result<()> {
    operands.iter().try_for_each(Expr::check)?;
    let typed = operands.iter().find(|e| !is_literal(e)).or_else(|| operands.iter().find(|e| e.ty().is_float()));
    let ty = typed.map_or(Type::I32, Expr::ty);
    operands.iter_mut().try_for_each(|e| adapt(e.clone(), ty).map(|adapted| *e = adapted))
}

/// The type that arithmetic on two types is done in.
pub(super) fn promoted(a: Type, b: Type) -> Type {
    match (a.is_float(), b.is_float()) {
        (true, true) if a.bits > b.bits => a,
        (true, false) => a,
        (_, true) => b,
        _ if a == b => a,
        _ => Type::new(if a.is_signed() || b.is_signed() { Kind::Int } else { Kind::UInt }, a.bits.max(b.bits)),
    }
}

/// Both operands in the type that they promote to.
pub(super) fn promote(mut operands: [Expr; 2]) -> Result<[Expr; 2]> {
    adapt_all(&mut operands)?;
    let ty = promoted(operands[0].ty(), operands[1].ty());
    Ok(operands.map(|e| convert(e, ty)))
}

/// The operands of `what`, which must have one type once their literals are adapted.
pub(super) fn same_type<const N: usize>(what: &str, mut operands: [Expr; N]) -> Result<[Expr; N]> {
    adapt_all(&mut operands)?;
    match operands.iter().find(|e| e.ty() != operands[0].ty()) {
        Some(other) => Err(Error::new(format!("{what} have different types, {} and {}", operands[0].ty(), other.ty()))
            .help("cast one of them")),
        None => Ok(operands),
    }
}

/// `e` as type `to`, if that changes no value. `what` names it in the error.
pub(super) fn widen_to(what: &str, e: Expr, to: Type) -> Result<Expr> {
    e.check()?;
    let e = match *e.form() {
        Form::Real(value) if to.is_integer() && value.fract() == 0.0 => adapt(Expr::integer(value as i128), to)?,
        _ => adapt(e, to)?,
    };
    let from = e.ty();
    let exact = match (from.is_float(), to.is_float()) {
        (false, false) => Range::of(from).fits(to) || e.as_integer().is_some_and(|value| Range::of(to).contains(value)),
        (true, true) => from == to || from.bits < to.bits,
        (false, true) => from.bits < to.bits || e.as_integer().is_some(),
        (true, false) => false,
    };
    if exact {
        return Ok(convert(e, to));
    }
    Err(Error::new(format!("{what} has type {from}, but must be {to}")).help(format!("cast it to {to}")))
}

pub(super) fn condition(what: &str, e: Expr) -> Result<Expr> {
    e.check()?;
    if e.ty().is_bool() {
        return Ok(e);
    }
    Err(Error::new(format!("the condition of {what} has type {}, but must be bool", e.ty())).help("compare it with 0"))
}

pub(super) fn integer(what: &str, e: Expr) -> Result<Expr> {
    let e = settle(e)?;
    if e.ty().is_integer() {
        return Ok(e);
    }
    Err(Error::new(format!("{what} needs an integer, but was given {}", e.ty())).help("cast it to an integer type"))
}

/// `e` if it is an IEEE float, and otherwise `e` as an f32.
pub(super) fn float(e: Expr) -> Expr {
    let ty = if e.ty().kind == Kind::Float { e.ty() } else { Type::F32 };
    convert(e, ty)
}

/// The coordinates at which `name`, which has `rank` axes, is read or written.
pub(super) fn coordinates(name: &str, rank: usize, at: Vec<Expr>) -> Result<Vec<Expr>> {
    at.iter().try_for_each(Expr::check)?;
    if at.len() != rank {
        return Err(Error::new(format!("`{name}` has {rank} axes, but is given {} coordinates", at.len())));
    }
    let coordinate = |(axis, e): (usize, Expr)| match e.ty() == Type::I32 && !is_literal(&e) {
        true => Ok(e),
        false => widen_to(&format!("coordinate {axis} of `{name}`"), e, Type::I32),
    };
    at.into_iter().enumerate().map(coordinate).collect()
}
