//! Random tests that bounds hold, and exact bounds for the shapes that bounds inference makes.

use crate::random::{Random, describe, evaluate_exactly, seeds};
use crate::{Ir, Range, Term, Type, print_expr};

/// A simplified expression of `vars`, in the operations that the prover looks into.
fn random_index<'a>(random: &mut Random<'_>, vars: &[Term<'a>], depth: u32) -> Term<'a> {
    let number = if random.one_in(12) { random.integer(Range::of(Type::I32)) as i64 } else { random.rng.i64(-9..=9) };
    if depth == 0 || random.one_in(6) {
        return if random.one_in(5) { vars[0].like(number) } else { random.pick(vars) + number };
    }
    let choice = random.rng.u32(..12);
    let mut operand = || random_index(random, vars, depth - 1);
    match choice {
        0 => operand() + operand(),
        1 | 2 => operand() - operand(),
        3 => operand() * number,
        4 | 5 => operand() / number.abs(),
        6 => operand() % number,
        7 | 8 => operand().min(operand()),
        9 | 10 => operand().max(operand()),
        _ => operand().le(operand()).select(operand(), operand()),
    }
}

#[test]
fn bounds_and_proofs_hold() {
    let (mut proofs, mut improved) = (0, 0);
    for seed in seeds(5000) {
        let ir = Ir::new(true);
        let mut random = Random::new(&ir, seed, Vec::new());
        let vars: Vec<_> = (0..=seed % 3).map(|_| ir.term(random.var(Type::INDEX))).collect();
        let a = random_index(&mut random, &vars, 3);
        // Bounds inference mostly compares an expression with a shifted copy of itself.
        let shifted = ir.substitute(a.id, random.vars[0], (vars[0] + random.rng.i64(-9..=9)).id);
        let b = if random.one_in(2) { ir.term(shifted) } else { random_index(&mut random, &vars, 3) };
        let difference = (a - b).id;
        if [a.id, b.id].iter().any(|&e| ir.range(e).magnitude() > 1 << 60) {
            continue;
        }
        let bounds = Range::new(ir.lower_bound(difference), ir.upper_bound(difference));
        let proved = ir.proves_le(a.id, b.id);
        proofs += usize::from(proved && ir.range(difference).hi > 0);
        improved += usize::from(bounds != ir.range(difference));
        let nodes = ir.post_order(&[a.id, b.id], |_| true);
        for values in (0..24).map(|_| random.values()) {
            let Some(results) = evaluate_exactly(&ir, &nodes, &values) else { continue };
            let value = Type::INDEX.integer(results[&a.id]) - Type::INDEX.integer(results[&b.id]);
            assert!(
                bounds.contains(value) && (!proved || value <= 0),
                "{} is {value}, against {bounds:?} and {proved}\n{}",
                print_expr(&ir, difference),
                describe(&ir, &values)
            );
        }
    }
    assert!(proofs > 100 && improved > 500, "{proofs} proofs and {improved} bounds went beyond ranges");
}

fn coordinates(ir: &Ir) -> [Term<'_>; 3] {
    ["x", "lo", "hi"].map(|name| ir.term(ir.var(ir.new_var(name, Type::INDEX, Range::of(Type::I32)))))
}

fn bounds(e: Term<'_>) -> (i128, i128) {
    (e.ir.lower_bound(e.id), e.ir.upper_bound(e.id))
}

#[test]
fn a_tile_cut_short_is_no_larger_than_a_whole_one() {
    let ir = Ir::new(true);
    let [x, lo, hi] = coordinates(&ir);
    assert_eq!(bounds((x + 7).min(hi) - x).1, 7);
    assert_eq!(bounds((x * 8 + lo + 7).min(hi) - (x * 8 + lo).min(hi - 7)), (7, 7));
    assert_eq!(bounds(((x + 7).min(hi) + 1) / 2 - (x - 1) / 2).1, 5);
    assert!(ir.proves_le((x + 7).min(hi).id, (x + 7).max(lo).id));
    assert!(!ir.proves_le((x + 7).min(hi).id, (x + 6).id));
}

#[test]
fn halving_keeps_a_footprint_small() {
    let ir = Ir::new(true);
    let [x, ..] = coordinates(&ir);
    assert_eq!(bounds((x + 1) / 2 - (x - 1) / 2), (1, 1));
    assert_eq!(bounds((x + 7) / 2 - x / 2), (3, 4));
    assert_eq!(bounds(x - x / 8 * 8), (0, 7));
    let (mut first, mut last) = (x, x + 63);
    let mut footprints: Vec<_> = (0..4096).map(|x: i128| (x, x + 63)).collect();
    for _ in 0..12 {
        (first, last) = (first / 2 - 1, (last + 1) / 2);
        footprints.iter_mut().for_each(|ends| *ends = ((ends.0 >> 1) - 1, (ends.1 + 1) >> 1));
        assert_eq!(Some(bounds(last - first).1), footprints.iter().map(|(first, last)| last - first).max());
    }
}

#[test]
fn clamping_does_not_widen_a_footprint() {
    let ir = Ir::new(true);
    let [x, lo, hi] = coordinates(&ir);
    let clamp = |e: Term<'_>| ir.term(ir.clamp(e.id, lo.id, hi.id));
    assert_eq!(bounds(clamp(x + 1) - clamp(x - 1)), (0, 2));
    assert_eq!(bounds(clamp((x + 7).min(hi) + 1) - clamp(x - 1)).1, 9);
    assert_eq!(bounds(clamp(clamp(x + 1) + 1) - clamp(clamp(x - 1) - 1)), (0, 4));
    assert_eq!(bounds(clamp(x + 4) / 2 - clamp(x) / 2), (0, 2));
    assert_eq!(bounds(clamp((x + 4) / 2) - clamp(x / 2 - 1)), (0, 3));
    assert!(ir.proves_le(clamp(x - 1).id, clamp(x + 1).id));
}
