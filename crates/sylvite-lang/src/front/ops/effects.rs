//! Expressions that do more than give a value: checks, printing, skipped stores and random numbers.

use crate::front::Expr;
use crate::front::expr::Form;
use crate::front::location::here;
use crate::front::typing::{self, convert};
use std::sync::Arc;
use sylvite_ir::{Message, Op, Type};
use sylvite_runtime::{ElementType, Error, Result};

/// The operands and message of `print` or `require`. Each `{}` in `text` takes a value; `{{` and `}}` are braces.
#[track_caller]
fn reporting(condition: Expr, value: Expr, text: &str, values: Vec<Expr>) -> Result<(Arc<Message>, Vec<Expr>)> {
    let (mut pieces, mut piece, mut rest) = (Vec::new(), String::new(), text);
    while let Some(next) = rest.chars().next() {
        let skipped = match rest.get(..2) {
            Some("{}") => {
                pieces.push(std::mem::take(&mut piece));
                2
            }
            doubled => {
                piece.push(next);
                if matches!(doubled, Some("{{" | "}}")) { 2 } else { next.len_utf8() }
            }
        };
        rest = &rest[skipped..];
    }
    if pieces.len() != values.len() {
        return Err(Error::new(format!(
            "the message has {} gaps, but {} values were given",
            pieces.len(),
            values.len()
        )));
    }
    pieces.push(piece);
    let operands = [typing::condition("`require` or `print_when`", condition)?, value].into_iter().chain(values);
    Ok((Arc::new(Message { pieces, location: here() }), operands.map(typing::settle).collect::<Result<_>>()?))
}

/// `value`. A call fails with `message` if any of its results depends on a point where `condition` is false.
/// Each `{}` in the message takes one of `values`.
#[track_caller]
pub fn require(
    condition: impl Into<Expr>,
    value: impl Into<Expr>,
    message: &str,
    values: impl crate::front::Exprs,
) -> Expr {
    let parts = reporting(condition.into(), value.into(), message, values.into_list());
    Expr::or_mistake(parts.map(|(message, args)| Expr::node(Form::Require(message), args[1].ty(), args)))
}

/// `value`. Each time it is computed while `condition` holds, `message` is printed with `values` in its `{}` gaps.
#[track_caller]
pub fn print_when(
    condition: impl Into<Expr>,
    value: impl Into<Expr>,
    message: &str,
    values: impl crate::front::Exprs,
) -> Expr {
    let parts = reporting(condition.into(), value.into(), message, values.into_list());
    Expr::or_mistake(parts.map(|(message, args)| Expr::node(Form::Print(message), args[1].ty(), args)))
}

/// `value`, which is printed each time it is computed.
#[track_caller]
pub fn print(value: impl Into<Expr>) -> Expr {
    let value = value.into();
    print_when(true, &value, "{}", &value)
}

/// A value that is not stored: the element keeps what it held. An output that starts as this is updated in place.
pub fn undef(element: ElementType) -> Expr {
    Expr::op(Op::Undef, element.into(), [])
}

/// A random u32 that depends only on `seed`, on the point, and on which call in which function this is.
#[track_caller]
pub fn random_uint(seed: impl Into<Expr>) -> Expr {
    let seed = typing::integer("a random seed", seed.into());
    Expr::or_mistake(seed.map(|seed| Expr::node(Form::Random, Type::U32, vec![convert(seed, Type::I32)])))
}

/// [`random_uint`] as an i32.
#[track_caller]
pub fn random_int(seed: impl Into<Expr>) -> Expr {
    convert(random_uint(seed), Type::I32)
}

/// [`random_uint`] as an f32 from 0 up to but not including 1.
#[track_caller]
pub fn random_float(seed: impl Into<Expr>) -> Expr {
    super::strict_float(convert(random_uint(seed) >> 8, Type::F32) * (1.0 / f64::from(1 << 24)))
}
