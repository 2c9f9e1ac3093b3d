//! Canonical forms for exact index arithmetic, in which equal sums are the same expression.
//!
//! A sum is a [`Linear`]; a comparison is `terms <= constant` or `terms == constant`.

use crate::linear::gcd;
use crate::prove::never_positive;
use crate::{Args, ExprId, Ir, Linear, Op, Type};

/// The effort spent on ordering two operands of `min` or `max`. Most such questions have no answer.
const PROOF_BUDGET: u32 = 12;

/// A `min` or `max` of more operands than this is not searched for redundant ones.
const MOST_OPERANDS: usize = 6;

/// A sum is not multiplied out to greater coefficients: its terms could overflow where their total does not.
const LARGEST_FACTOR: u64 = 1 << 28;

/// A greater constant stands for no limit at all. Moving it across a comparison could overflow.
const LARGEST_CONSTANT: u64 = 1 << 61;

pub(super) fn simplify(ir: &Ir, op: Op, args: &[ExprId]) -> Option<ExprId> {
    if op == Op::Not {
        let [a, b] = ir.operands(args[0], Op::Le).filter(|&[a, _]| ir.ty(a) == Type::INDEX)?;
        return Some(ir.lt(b, a));
    }
    let &[a, b] = args else { return None };
    let is_huge = |e| ir.as_int(e).is_some_and(|value| value.unsigned_abs() > LARGEST_CONSTANT);
    if ir.ty(a) != Type::INDEX || (!matches!(op, Op::Min | Op::Max) && (is_huge(a) || is_huge(b))) {
        return None;
    }
    let positive_divisor = || ir.as_int(b).filter(|&by| by > 0);
    Some(match op {
        Op::Add | Op::Sub => {
            let mut sum = Linear::of(ir, a);
            sum.add(ir, b, if op == Op::Add { 1 } else { -1 });
            sum.build(ir)
        }
        Op::Mul => product(ir, Linear::of(ir, a), ir.as_int(b)?)?,
        Op::Div => quotient(ir, Linear::of(ir, a), positive_divisor()?),
        Op::Mod => remainder(ir, Linear::of(ir, a), positive_divisor()?),
        Op::Lt => at_most_zero(ir, Linear::difference(ir, ir.offset(a, 1), b)),
        Op::Le => at_most_zero(ir, Linear::difference(ir, a, b)),
        Op::Eq => equals_zero(ir, Linear::difference(ir, a, b)),
        Op::Min | Op::Max => extremum(ir, op, a, b)?,
        _ => return None,
    })
}

fn product(ir: &Ir, sum: Linear, by: i64) -> Option<ExprId> {
    let stays_within = |value: i64, limit| value.saturating_mul(by).unsigned_abs() <= limit;
    let is_one_term = sum.terms.len() == 1 && sum.constant == 0;
    let largest = if is_one_term { LARGEST_CONSTANT } else { LARGEST_FACTOR };
    let fits =
        sum.terms.iter().all(|term| stays_within(term.1, largest)) && stays_within(sum.constant, LARGEST_CONSTANT);
    (fits || by.unsigned_abs() == 1).then(|| sum.scaled(by).build(ir))
}

/// Splits `sum` into `by * whole + rest`, leaving in `rest` the terms that `by` does not divide.
fn split_multiples(mut sum: Linear, by: i64) -> (Linear, Linear) {
    let mut whole = Linear { constant: sum.constant.div_euclid(by), ..Linear::default() };
    whole.terms.extend(sum.terms.iter().filter(|term| term.1 % by == 0).map(|&(atom, factor)| (atom, factor / by)));
    sum.terms.retain(|term| term.1 % by != 0);
    sum.constant = sum.constant.rem_euclid(by);
    (whole, sum)
}

/// The quotient of `sum` by `by`, if all its values have the same.
fn constant_quotient(ir: &Ir, sum: &Linear, by: i64) -> Option<i64> {
    let range = sum.range(ir);
    let [lo, hi] = [range.lo, range.hi].map(|end| end.div_euclid(by.into()));
    if lo == hi { lo.try_into().ok() } else { None }
}

/// Divides the coefficients by `factor`, which they share, and the constant too, rounding down.
fn divide_through(mut sum: Linear, factor: i64) -> Linear {
    sum.terms.iter_mut().for_each(|term| term.1 /= factor);
    sum.constant = sum.constant.div_euclid(factor);
    sum
}

fn quotient(ir: &Ir, sum: Linear, by: i64) -> ExprId {
    let (mut whole, rest) = split_multiples(sum, by);
    let shared = gcd(rest.common_factor(), by as u64) as i64;
    let nested = || {
        let &[(atom, 1)] = &rest.terms[..] else { return None };
        let [numerator, inner] = ir.operands(atom, Op::Div)?;
        let inner = ir.as_int(inner).filter(|&inner| inner > 0 && inner.saturating_mul(by) < 1 << 32)?;
        Some(quotient(ir, Linear::of(ir, ir.offset(numerator, rest.constant * inner)), inner * by))
    };
    let part = match constant_quotient(ir, &rest, by) {
        Some(value) => ir.index(value),
        None if shared > 1 => quotient(ir, divide_through(rest, shared), by / shared),
        None => nested().unwrap_or_else(|| ir.raw(Op::Div, Type::INDEX, &[rest.build(ir), ir.index(by)])),
    };
    whole.add(ir, part, 1);
    whole.build(ir)
}

fn remainder(ir: &Ir, sum: Linear, by: i64) -> ExprId {
    let (_, mut rest) = split_multiples(sum, by);
    match constant_quotient(ir, &rest, by) {
        Some(value) => {
            rest.constant = rest.constant.wrapping_sub(value.wrapping_mul(by));
            rest.build(ir)
        }
        None => ir.raw(Op::Mod, Type::INDEX, &[rest.build(ir), ir.index(by)]),
    }
}

fn at_most_zero(ir: &Ir, mut sum: Linear) -> ExprId {
    let mut negated = sum.clone().scaled(-1);
    negated.constant = negated.constant.wrapping_add(1);
    if never_positive(ir, &sum, PROOF_BUDGET) {
        return ir.bool(true);
    }
    if never_positive(ir, &negated, PROOF_BUDGET) {
        return ir.bool(false);
    }
    let factor = i64::try_from(sum.common_factor()).unwrap_or(1);
    let limit = std::mem::take(&mut sum.constant).wrapping_neg().div_euclid(factor);
    ir.raw(Op::Le, Type::BOOL, &[divide_through(sum, factor).build(ir), ir.index(limit)])
}

fn equals_zero(ir: &Ir, mut sum: Linear) -> ExprId {
    let Some(&(_, leading)) = sum.terms.last() else { return ir.bool(sum.constant == 0) };
    let factor = i64::try_from(sum.common_factor()).unwrap_or(1);
    if sum.constant % factor != 0 {
        return ir.bool(false);
    }
    sum = divide_through(sum, factor).scaled(leading.signum());
    let value = std::mem::take(&mut sum.constant).wrapping_neg();
    ir.raw(Op::Eq, Type::BOOL, &[sum.build(ir), ir.index(value)])
}

/// Drops the operands of a nest of `min` or `max` that can never win; `None` if there is none.
fn extremum(ir: &Ir, op: Op, a: ExprId, b: ExprId) -> Option<ExprId> {
    let beats = |winner: ExprId, loser: ExprId| {
        let (low, high) = if op == Op::Min { (winner, loser) } else { (loser, winner) };
        never_positive(ir, &Linear::difference(ir, low, high), PROOF_BUDGET)
    };
    let operands = |mut e: ExprId| {
        let mut list = Args::new();
        while let Some([left, right]) = ir.operands(e, op).filter(|_| list.len() < MOST_OPERANDS) {
            let (nested, leaf) = if ir.op(right) == op { (right, left) } else { (left, right) };
            list.push(leaf);
            e = nested;
        }
        list.push(e);
        list
    };
    let (mut left, mut right) = (operands(a), operands(b));
    let count = left.len() + right.len();
    right.retain(|&mut loser| !left.iter().any(|&winner| beats(winner, loser)));
    left.retain(|&mut loser| !right.iter().any(|&winner| beats(winner, loser)));
    left.extend(right);
    if left.len() == count {
        return None;
    }
    left.sort_by_key(|&e| (ir.as_word(e).is_some(), e));
    left.into_iter().reduce(|kept, next| ir.raw(op, Type::INDEX, &[kept, next]))
}
