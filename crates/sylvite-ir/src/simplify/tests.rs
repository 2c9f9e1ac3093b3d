//! Random tests of every rule, and of the simplifier and the ranges on whole expressions.

use super::pattern::{Bindings, FIRST_CONDITION, Pattern, Rule};
use super::{index, rules};
use crate::random::{Random, all_types, describe, evaluate, evaluate_exactly, is_nan, same, seeds};
use crate::{ExprId, Ir, Op, Range, Type, print_expr};

/// The greatest index that a program is taken to compute, leaving room for its sums to be regrouped.
const LARGEST_INDEX: i128 = 1 << 34;

/// Checks, on random values, that `after` has the bits of `before`, and that every node is within its range.
/// Returns how many of the values were ones that the IR allows.
fn check_equal(ir: &Ir, random: &mut Random<'_>, before: ExprId, after: ExprId) -> usize {
    let [written, simplified] = [before, after].map(|root| ir.post_order(&[root], |_| true));
    let defined = |e: ExprId, [operand, ..]: [u64; 3], word: u64| {
        let reads_a_nan = ir.op(e) == Op::Reinterpret && is_nan(ir.ty(ir.arg(e, 0)), operand);
        let huge = ir.ty(e).is_index() && ir.as_word(e).is_none() && ir.ty(e).integer(word).abs() > LARGEST_INDEX;
        (!reads_a_nan && !huge).then_some(word)
    };
    let check = |_: &usize| {
        let values = random.values();
        let Some(expected) = evaluate(ir, &written, &values, defined) else { return false };
        let context =
            || format!("{}\nbecame\n{}\n{}", print_expr(ir, before), print_expr(ir, after), describe(ir, &values));
        let Some(actual) = evaluate_exactly(ir, &simplified, &values) else { panic!("overflow: {}", context()) };
        assert!(same(ir.ty(before), expected[&before], actual[&after]), "{}: {}", ir.ty(before), context());
        for (&e, &word) in expected.iter().chain(&actual) {
            assert!(ir.range(e).contains(ir.ty(e).integer(word)), "range of {}: {}", print_expr(ir, e), context());
        }
        true
    };
    assert_eq!(ir.ty(before), ir.ty(after), "{}", print_expr(ir, before));
    (0..12).filter(check).count()
}

/// The left side of `rule` with random variables and constants of type `ty`, each node made by `make`.
fn instance(
    ir: &Ir,
    random: &mut Random<'_>,
    rule: &Rule,
    ty: Type,
    make: &dyn Fn(Op, Type, &[ExprId]) -> ExprId,
) -> ExprId {
    let (mut bindings, mut pending) = (Bindings::default(), vec![rule.before]);
    while let Some(pattern) = pending.pop() {
        match pattern {
            Pattern::Any(slot) => {
                bindings[slot] = Some(random.var(if slot < FIRST_CONDITION { ty } else { ty.mask() }))
            }
            Pattern::Constant(slot) => bindings[slot] = Some(random.constant(ty)),
            Pattern::Number(_) => {}
            Pattern::Node(_, operands) => pending.extend(operands),
        }
        // The simplifier orders operands by their age.
        random.rng.shuffle(&mut pending);
    }
    rule.before.build(&bindings, ir, rule.before.ty(ir, &bindings).expect("a rule has a slot"), make)
}

fn types_of(rule: &Rule) -> Vec<Type> {
    all_types().into_iter().filter(|ty| rule.kinds.contains(&ty.kind)).collect()
}

#[test]
fn every_rule_fires_and_keeps_the_bits_for_every_type() {
    for rule in rules::table() {
        for (ty, has_fma) in types_of(&rule).into_iter().flat_map(|ty| [(ty, false), (ty, true)]) {
            let mut checked = 0;
            for seed in seeds(if rule.when.is_some() { 200 } else { 16 }) {
                let ir = Ir::new(has_fma);
                let mut random = Random::new(&ir, seed, Vec::new());
                let ty = ty.with_lanes(random.pick(&[1, 1, 4]));
                let before = instance(&ir, &mut random, &rule, ty, &|op, ty, args| ir.raw(op, ty, args));
                if let Some(after) = rule.apply(&ir, ir.ty(before), &ir.args(before)) {
                    checked += check_equal(&ir, &mut random, before, after);
                }
            }
            assert!(checked > 0, "never fired on {ty}: {rule:?}");
        }
    }
}

#[test]
fn no_rule_is_hidden_by_other_steps() {
    let table = rules::table();
    for (position, rule) in table.iter().enumerate() {
        let is_reached = |seed| {
            let ir = Ir::new(true);
            let mut random = Random::new(&ir, seed, types_of(rule));
            let ty = random.any_type();
            let e = instance(&ir, &mut random, rule, ty, &|op, ty, args| ir.raw(op, ty, args));
            let (op, args): (Op, Vec<_>) = (ir.op(e), ir.args(e).into_iter().map(ir.simplifier()).collect());
            let fires = |rule: &Rule| {
                matches!(rule.before, Pattern::Node(root, _) if root == op)
                    && rule.apply(&ir, ir.ty(e), &args).is_some()
            };
            index::simplify(&ir, op, &args).is_none() && table.iter().position(fires) == Some(position)
        };
        assert!((0..1000).any(is_reached), "{rule:?}");
    }
}

/// Simplifies random expressions whose parts have the types that `types` picks.
fn check_expressions(count: u64, types: impl Fn(&mut fastrand::Rng) -> Vec<Type>) {
    let mut checked = 0;
    for seed in seeds(count) {
        let ir = Ir::new(seed % 2 == 0);
        let mut random = Random::new(&ir, seed, types(&mut fastrand::Rng::with_seed(!seed)));
        let (ty, depth) = (random.any_type(), random.rng.u32(1..6));
        let before = random.expr(ty, depth);
        checked += check_equal(&ir, &mut random, before, ir.simplifier()(before));
    }
    assert!(checked as u64 > 6 * count, "only {checked} values were allowed");
}

#[test]
fn expressions_of_all_types_keep_their_bits() {
    check_expressions(8000, |_| all_types());
}

#[test]
fn expressions_of_two_types_keep_their_bits() {
    check_expressions(12000, |rng| rng.choose_multiple(all_types(), 2));
}

#[test]
fn index_expressions_keep_their_value() {
    check_expressions(12000, |_| vec![Type::INDEX, Type::INDEX, Type::INDEX, Type::BOOL]);
}

#[test]
fn every_chain_of_two_casts_keeps_the_bits() {
    let types = all_types();
    let pairs = types.iter().flat_map(|&from| types.iter().map(move |&middle| (from, middle)));
    for (from, middle) in pairs {
        for (&to, seed) in types.iter().flat_map(|to| seeds(8).map(move |seed| (to, seed))) {
            let ir = Ir::new(true);
            let mut random = Random::new(&ir, seed, Vec::new());
            let before = ir.raw(Op::Cast, to, &[ir.raw(Op::Cast, middle, &[random.var(from)])]);
            check_equal(&ir, &mut random, before, ir.simplifier()(before));
        }
    }
}

#[test]
fn reinterpreting_across_lanes_is_not_taken_for_a_cast() {
    let ir = Ir::new(true);
    let bytes = Type::U8.with_lanes(4);
    let packed = ir.make(Op::Reinterpret, Type::U32, &[ir.var(ir.new_var("v", bytes, Range::new(0, 9)))]);
    assert_eq!((ir.op(packed), ir.range(packed)), (Op::Reinterpret, Range::of(Type::U32)));
    let constant = ir.make(Op::Reinterpret, Type::U32, &[ir.number(bytes, 1)]);
    assert_ne!(ir.as_int(constant), Some(1));
}

#[test]
fn equal_index_sums_are_the_same_expression() {
    let ir = Ir::new(true);
    let [x, y] = ["x", "y"].map(|name| ir.term(ir.var(ir.new_var(name, Type::INDEX, Range::of(Type::I32)))));
    assert_eq!(((x + 1) * 4 + y - 4).id, (y + x * 4).id);
    assert_eq!(((x * 8 + y) / 4).id, (x * 2 + y / 4).id);
    assert_eq!((x / 2 / 2).id, (x / 4).id);
    assert_eq!(((x * 8 + 11) % 8).id, ir.index(3));
    assert_eq!((x + 1).le(y).id, x.lt(y).id);
}

#[test]
fn large_index_constants_do_not_overflow_when_regrouped() {
    let ir = Ir::new(true);
    let x = ir.term(ir.var(ir.new_var("x", Type::INDEX, Range::of(Type::I32))));
    assert_eq!([x.min(i64::MAX).id, x.max(i64::MIN).id], [x.id; 2]);
    assert!(!ir.proves_le(x.id, ir.index(i64::MIN)));
    assert_eq!(ir.mul(ir.index(1 << 40), ir.index(1 << 40)), ir.index(i64::MAX));
    let scaled = (x - 1000) * (1 << 30) * (1 << 30);
    let at = |value| ir.as_bool(ir.substitute(scaled.le(5).id, ir.as_var(x.id).unwrap(), ir.index(value)));
    assert_eq!([at(999), at(1000), at(1001)], [Some(true), Some(true), Some(false)]);
}

#[test]
fn wrapping_and_ieee_results_are_not_assumed_away() {
    let ir = Ir::new(true);
    let [v, f] = [Type::I32, Type::F32].map(|ty| ir.term(ir.var(ir.new_var("v", ty, Range::of(ty)))));
    for kept in [(v + 1).gt(v), (v * 4 / 4).eq(v), f.eq(f), f - f, f * f.like(0)] {
        assert_eq!(ir.as_word(kept.id), None, "{}", print_expr(&ir, kept.id));
    }
    assert_ne!((f + 0).id, f.id);
}
