//! Constant bounds on index expressions whose parts are related, such as `min(x + 7, w) - x`.

use crate::{ExprId, Ir, Linear, Op};

/// How many sums one question may look at.
const BUDGET: u32 = 120;

/// Larger coefficients are not expanded further, so that scaling them cannot overflow.
const LARGEST_FACTOR: u64 = 1 << 28;

impl Ir {
    /// A constant that the index `e` never exceeds.
    pub fn upper_bound(&self, e: ExprId) -> i128 {
        upper_bound(self, &Linear::of(self, e), None, &mut { BUDGET })
    }

    /// A constant that the index `e` is never below.
    pub fn lower_bound(&self, e: ExprId) -> i128 {
        -upper_bound(self, &Linear::of(self, e).scaled(-1), None, &mut { BUDGET })
    }

    /// Whether the index `a` provably never exceeds `b`.
    pub fn proves_le(&self, a: ExprId, b: ExprId) -> bool {
        never_positive(self, &Linear::difference(self, a, b), BUDGET)
    }
}

pub(crate) fn never_positive(ir: &Ir, sum: &Linear, mut budget: u32) -> bool {
    upper_bound(ir, sum, Some(0), &mut budget) <= 0
}

/// How an atom's term is bounded by terms of its operands.
enum Expansion {
    /// By the worse of the two.
    Both(ExprId, ExprId),
    /// By whichever of the two is better.
    Either(ExprId, ExprId),
    /// A quotient, by its numerator.
    Quotient(ExprId, i64),
}

fn expansion(ir: &Ir, atom: ExprId, factor: i64) -> Option<Expansion> {
    let arg = |position| ir.arg(atom, position);
    Some(match ir.op(atom) {
        Op::Likely | Op::Promise => Expansion::Both(arg(0), arg(0)),
        Op::Select => Expansion::Both(arg(1), arg(2)),
        op @ (Op::Min | Op::Max) if (op == Op::Max) == (factor > 0) => Expansion::Both(arg(0), arg(1)),
        Op::Min | Op::Max => Expansion::Either(arg(0), arg(1)),
        Op::Div => Expansion::Quotient(arg(0), ir.as_int(arg(1)).filter(|&by| (1..1 << 20).contains(&by))?),
        _ => return None,
    })
}

/// Stops improving once the bound reaches `goal`, or is sure to miss it.
fn upper_bound(ir: &Ir, sum: &Linear, goal: Option<i128>, budget: &mut u32) -> i128 {
    let mut best = sum.range(ir).hi;
    let reached = |bound: i128| goal.is_some_and(|goal| bound <= goal);
    let small = |value: i64| value.unsigned_abs() < LARGEST_FACTOR;
    if reached(best) || *budget == 0 || !sum.terms.iter().all(|term| small(term.1)) || !small(sum.constant >> 12) {
        return best;
    }
    *budget -= 1;
    let with = |sum: &Linear, atom: ExprId, value: ExprId, factor: i64| {
        let mut sum = sum.clone();
        sum.take(atom);
        sum.add(ir, value, factor);
        sum
    };
    let expansions = || sum.terms.iter().rev().filter_map(|&(atom, k)| Some((atom, k, expansion(ir, atom, k)?)));

    // A case split loses nothing, so it goes before any step that has to choose.
    if let Some((atom, factor, Expansion::Both(a, b))) = expansions().find(|e| matches!(e.2, Expansion::Both(..))) {
        let first = upper_bound(ir, &with(sum, atom, a, factor), goal, budget);
        if a == b || first >= best || (goal.is_some() && !reached(first)) {
            return if a == b { best.min(first) } else { best };
        }
        return best.min(first.max(upper_bound(ir, &with(sum, atom, b, factor), goal, budget)));
    }
    for (atom, factor, expansion) in expansions() {
        match expansion {
            Expansion::Either(a, b) => {
                for value in [a, b] {
                    best = best.min(upper_bound(ir, &with(sum, atom, value, factor), goal, budget));
                }
            }
            Expansion::Quotient(numerator, by) => {
                let mut scaled = with(&sum.clone().scaled(by), atom, numerator, factor);
                scaled.constant = scaled.constant.wrapping_sub(factor.min(0) * (by - 1));
                let (by, goal) = (i128::from(by), goal.map(|goal| (goal + 1).saturating_mul(by.into()) - 1));
                // The order of quotients hardly matters, so no other is tried.
                return best.min(upper_bound(ir, &scaled, goal, budget).div_euclid(by));
            }
            Expansion::Both(..) => unreachable!("case splits are taken first"),
        }
        if reached(best) {
            break;
        }
    }
    best
}

#[cfg(test)]
mod tests;
