//! The table of rewrite rules. The same table drives the simplifier and the random test of every rule.
//!
//! Each rule makes an expression smaller, so rewriting ends. A condition must simplify to true, which it can do
//! from the ranges of its operands. Commutative operations match either way round.

use super::pattern::{FIRST_CONDITION, Pattern, Rule};
use crate::{ExprId, Ir, Kind, Op, Type};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

const ANY: &[Kind] = &[Kind::Bool, Kind::Int, Kind::UInt, Kind::Index, Kind::Float, Kind::BFloat];
const NUMBERS: &[Kind] = &[Kind::Int, Kind::UInt, Kind::Index, Kind::Float, Kind::BFloat];
const INTEGERS: &[Kind] = &[Kind::Int, Kind::UInt, Kind::Index];
const WRAPPING: &[Kind] = &[Kind::Int, Kind::UInt];
const SIGNED: &[Kind] = &[Kind::Int];
const UNSIGNED: &[Kind] = &[Kind::UInt];
const BITS: &[Kind] = &[Kind::Bool, Kind::Int, Kind::UInt];
const FLOATS: &[Kind] = &[Kind::Float, Kind::BFloat];
const BOOL: &[Kind] = &[Kind::Bool];

macro_rules! functions {
    ($($name:ident $op:ident ($($arg:ident),*),)*) => {$(
        fn $name($($arg: impl Into<Pattern>),*) -> Pattern {
            Pattern::node(Op::$op, &[$($arg.into()),*])
        }
    )*};
}

functions! {
    min Min(a, b), max Max(a, b), eq Eq(a, b), lt Lt(a, b), le Le(a, b),
    select Select(a, b, c), mul_add MulAdd(a, b, c), abs Abs(a), likely Likely(a),
}

fn rule(kinds: &'static [Kind], before: Pattern, after: impl Into<Pattern>) -> Rule {
    Rule { kinds, before, after: after.into(), when: None }
}

#[allow(clippy::eq_op, clippy::erasing_op, clippy::identity_op, clippy::modulo_one, reason = "they are patterns")]
pub(super) fn table() -> Vec<Rule> {
    let [x, y, z] = [0, 1, 2].map(Pattern::Any);
    let [c0, c1] = [3, 4].map(Pattern::Constant);
    let [p, q] = [FIRST_CONDITION, FIRST_CONDITION + 1].map(Pattern::Any);
    let (zero, one) = (Pattern::Number(0), Pattern::Number(1));
    vec![
        rule(WRAPPING, x + 0, x),
        rule(WRAPPING, (x + c0) + c1, x + (c0 + c1)),
        rule(WRAPPING, (c0 - x) + c1, (c0 + c1) - x),
        rule(WRAPPING, (x - y) + y, x),
        rule(WRAPPING, (zero - x) + y, y - x),
        rule(WRAPPING, x - x, 0),
        // An unsigned difference would become a sum that wraps, which has no useful range.
        rule(SIGNED, x - c0, x + (zero - c0)),
        rule(UNSIGNED, x - 0, x),
        rule(WRAPPING, (x + y) - x, y),
        rule(WRAPPING, (x + y) - y, x),
        rule(WRAPPING, x - (x - y), y),
        rule(WRAPPING, x - (zero - y), x + y),
        rule(WRAPPING, x * 0, 0),
        rule(NUMBERS, x * 1, x),
        rule(WRAPPING, (x * c0) * c1, x * (c0 * c1)),
        rule(NUMBERS, x / 1, x),
        rule(INTEGERS, x / 0, 0),
        rule(INTEGERS, x % 0, 0),
        rule(INTEGERS, x % x, 0),
        rule(WRAPPING, x % c0, x).when(le(0, x) & lt(x, c0)),
        //
        rule(FLOATS, x - 0, x),
        rule(FLOATS, x + -y, x - y),
        rule(FLOATS, x - -y, x + y),
        rule(FLOATS, -x * c0, x * -c0),
        rule(FLOATS, -x * -y, x * y),
        rule(FLOATS, -(-x), x),
        rule(FLOATS, abs(-x), abs(x)),
        rule(FLOATS, abs(abs(x)), abs(x)),
        rule(FLOATS, mul_add(x, 1, y), x + y),
        rule(FLOATS, mul_add(-x, c0, y), mul_add(x, -c0, y)),
        // Not for floats: interval analysis counts on each `min` and `max` to quiet a signalling NaN.
        rule(INTEGERS, min(x, x), x),
        rule(INTEGERS, max(x, x), x),
        rule(WRAPPING, min(x, y), x).when(le(x, y)),
        rule(WRAPPING, min(x, y), y).when(le(y, x)),
        rule(WRAPPING, max(x, y), y).when(le(x, y)),
        rule(WRAPPING, max(x, y), x).when(le(y, x)),
        rule(INTEGERS, min(min(x, c0), c1), min(x, min(c0, c1))),
        rule(INTEGERS, max(max(x, c0), c1), max(x, max(c0, c1))),
        rule(INTEGERS, min(x, min(x, y)), min(x, y)),
        rule(INTEGERS, max(x, max(x, y)), max(x, y)),
        rule(INTEGERS, min(x, max(x, y)), x),
        rule(INTEGERS, max(x, min(x, y)), x),
        rule(INTEGERS, min(max(x, z), max(y, z)), max(min(x, y), z)),
        rule(INTEGERS, min(max(z, x), max(y, z)), max(min(x, y), z)),
        rule(INTEGERS, max(min(x, z), min(y, z)), min(max(x, y), z)),
        rule(INTEGERS, max(min(z, x), min(y, z)), min(max(x, y), z)),
        //
        rule(BITS, eq(x, x), 1),
        rule(WRAPPING, le(x, x), 1),
        rule(NUMBERS, lt(x, x), 0),
        rule(BOOL, eq(x, 1), x),
        rule(BOOL, eq(x, 0), !x),
        rule(WRAPPING, eq(x + c0, c1), eq(x, c1 - c0)),
        //
        rule(BITS, !!x, x),
        rule(WRAPPING, !lt(x, y), le(y, x)),
        rule(WRAPPING, !le(x, y), lt(y, x)),
        rule(BITS, x & x, x),
        rule(BITS, x | x, x),
        rule(BITS, x ^ x, 0),
        rule(BITS, x & 0, 0),
        rule(BITS, x & -1, x),
        rule(BITS, x | 0, x),
        rule(BITS, x | -1, -1),
        rule(BITS, x ^ 0, x),
        rule(BITS, x ^ -1, !x),
        rule(BITS, x & !x, 0),
        rule(BITS, x | !x, -1),
        rule(BITS, x & (x & y), x & y),
        rule(BITS, x | (x | y), x | y),
        rule(BITS, x & (x | y), x),
        rule(BITS, x | (x & y), x),
        rule(BITS, (x & c0) & c1, x & (c0 & c1)),
        rule(INTEGERS, le(x, c0) & le(x, c1), le(x, min(c0, c1))),
        rule(WRAPPING, x << 0, x),
        rule(WRAPPING, x >> 0, x),
        //
        rule(ANY, select(one, x, y), x),
        rule(ANY, select(zero, x, y), y),
        rule(ANY, select(p, x, x), x),
        rule(ANY, select(!p, x, y), select(p, y, x)),
        rule(ANY, select(p, select(p, x, y), z), select(p, x, z)),
        rule(ANY, select(p, x, select(p, y, z)), select(p, x, z)),
        rule(ANY, select(p, x, select(q, x, y)), select(p | q, x, y)),
        rule(BOOL, select(p, x, 0), p & x),
        rule(BOOL, select(p, 1, x), p | x),
        rule(BOOL, select(p, 0, x), !p & x),
        rule(BOOL, select(p, x, 1), !p | x),
        rule(ANY, likely(likely(x)), likely(x)),
    ]
}

static BY_ROOT: LazyLock<FxHashMap<Op, Vec<Rule>>> = LazyLock::new(|| {
    let mut by_root = FxHashMap::<Op, Vec<Rule>>::default();
    for rule in table() {
        let Pattern::Node(op, _) = rule.before else { unreachable!("a rule rewrites an operation") };
        by_root.entry(op).or_default().push(rule);
    }
    by_root
});

/// Applies the first rule that fits.
pub(super) fn apply(ir: &Ir, op: Op, ty: Type, args: &[ExprId]) -> Option<ExprId> {
    BY_ROOT.get(&op)?.iter().find_map(|rule| rule.apply(ir, ty, args))
}
