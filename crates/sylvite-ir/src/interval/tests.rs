//! Random tests that every value lies in its interval, and exact results for typical coordinates.

use super::{Interval, Intervals, Scope};
use crate::eval::{float_value, float_word};
use crate::math::MathFn;
use crate::random::{
    Random, Values, all_types, describe, evaluate, evaluate_exactly, is_nan, quiet_bit, same, seeds, user_types,
};
use crate::{ExprId, ExprMap, Ir, Op, Range, Term, Type, VarId, constant_text, print_expr};
use rustc_hash::FxHashMap;

/// Intervals for some variables. If `checks` is present, it assumes that i32 arithmetic is exact, and keeps the
/// conditions under which that is so.
struct TestScope<'a> {
    ir: &'a Ir,
    vars: FxHashMap<VarId, Interval>,
    checks: Option<Vec<ExprId>>,
}

impl Scope for TestScope<'_> {
    fn var(&mut self, var: VarId) -> Option<Interval> {
        self.vars.get(&var).copied()
    }

    fn assume_exact(&mut self, e: ExprId, _: &[Interval], (lo, hi): (ExprId, ExprId)) -> bool {
        let Some(checks) = self.checks.as_mut().filter(|_| self.ir.ty(e) == Type::I32) else { return false };
        checks.push((self.ir.term(lo).ge(i64::from(i32::MIN)) & self.ir.term(hi).le(i64::from(i32::MAX))).id);
        true
    }
}

/// Random ends for a variable of type `ty`, in order, of the type that an interval's ends have.
fn random_ends(random: &mut Random<'_>, ty: Type, range: Range) -> [u64; 2] {
    if !ty.is_float() {
        // A scope's interval need not be as tight as the variable's declared range.
        let wider = if ty.bits < 64 && random.one_in(4) { Range::of(ty) } else { range };
        let inside = random.integer(range);
        let ends = [Range::new(wider.lo, inside), Range::new(inside, wider.hi)];
        return ends.map(|range| Type::INDEX.wrap(if random.one_in(4) { inside } else { random.integer(range) }));
    }
    let mut ends = [(); 2].map(|()| random.word(ty, range)).map(|word| if is_nan(ty, word) { 0 } else { word });
    ends.sort_by(|&a, &b| float_value(ty, a).total_cmp(&float_value(ty, b)));
    ends
}

/// An interval for `var` whose ends are constants, or arguments whose values go in `values`.
fn random_interval(ir: &Ir, random: &mut Random<'_>, var: VarId, values: &mut Values) -> Interval {
    let info = ir.var_info(var);
    if !info.ty.is_float() && info.range.magnitude() > super::LARGEST {
        return Interval::within(ir, info.ty, info.range);
    }
    let (ends, nan) = (random_ends(random, info.ty, info.range), info.ty.is_float() && random.one_in(3));
    let mut leaf = |name: &str, ty: Type, range: Range, word: u64| {
        if random.one_in(3) {
            return ir.constant(ty, word);
        }
        let argument = ir.new_argument(format!("{}_{name}", info.name), ty, range);
        values.insert(argument, word);
        ir.var(argument)
    };
    let end_type = if info.ty.is_float() { info.ty } else { Type::INDEX };
    let limits = match info.ty.bits {
        _ if info.ty.is_index() => Range::of(Type::I32),
        64 => info.range,
        _ => Range::of(info.ty),
    };
    let (lo, hi) = (leaf("lo", end_type, limits, ends[0]), leaf("hi", end_type, limits, ends[1]));
    if info.ty.is_float() {
        Interval { ends: Some((lo, hi)), nan: leaf("nan", Type::BOOL, Range::new(0, 1), nan.into()), point: None }
    } else {
        Interval::between(ir, info.ty, lo, hi)
    }
}

/// A value of `var` in its `interval`, whose parts have the values `known`.
fn random_member(ir: &Ir, random: &mut Random<'_>, var: VarId, interval: Interval, known: &ExprMap<u64>) -> u64 {
    let crate::VarInfo { ty, range, .. } = ir.var_info(var);
    let Some((lo, hi)) = interval.ends.map(|(lo, hi)| (known[&lo], known[&hi])) else { return random.word(ty, range) };
    if !ty.is_float() {
        return random.word(ty, Range::new(lo as i64, hi as i64).clamp(range));
    }
    let (least, greatest) = (float_value(ty, lo), float_value(ty, hi));
    let mixed = float_word(ty, least + (greatest - least) * random.rng.f64());
    let (any, nan) = (random.word(ty, range), float_word(ty, f64::INFINITY) + 1);
    let word =
        random.pick(&[any, any, mixed, mixed, lo, hi, lo ^ 1, hi ^ 1, 0, 1 << (ty.bits - 1), nan, nan | quiet_bit(ty)]);
    let allowed =
        if is_nan(ty, word) { known[&interval.nan] == 1 } else { (least..=greatest).contains(&float_value(ty, word)) };
    if allowed { word } else { random.pick(&[lo, hi]) }
}

fn parts(interval: Interval) -> impl Iterator<Item = ExprId> {
    interval.ends.into_iter().flat_map(|(lo, hi)| [lo, hi]).chain([interval.nan]).chain(interval.point)
}

fn holds(ty: Type, interval: Interval, known: &ExprMap<u64>, word: u64) -> bool {
    let within = |(lo, hi): (ExprId, ExprId)| match [known[&lo], known[&hi]] {
        ends if !ty.is_float() => Range::new(ends[0] as i64, ends[1] as i64).contains(ty.integer(word)),
        ends if is_nan(ty, word) => known[&interval.nan] == 1 && !ends.iter().any(|&end| is_nan(ty, end)),
        [lo, hi] => (float_value(ty, lo)..=float_value(ty, hi)).contains(&float_value(ty, word)),
    };
    interval.ends.is_none_or(within) && interval.point.is_none_or(|point| same(ty, known[&point], word))
}

/// What a back end may give where the evaluator gives `word`: any NaN for a NaN, and a quiet NaN for the `min` or
/// `max` of a signalling one.
fn on_some_back_end(ir: &Ir, rng: &mut fastrand::Rng, e: ExprId, [a, b, _]: [u64; 3], word: u64) -> u64 {
    let ty = ir.ty(e);
    let signals = |word| is_nan(ty, word) && word & quiet_bit(ty) == 0;
    match ir.op(e) {
        Op::Min | Op::Max if is_nan(ty, word) || ((signals(a) || signals(b)) && rng.bool()) => float_word(ty, f64::NAN),
        Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Cast if is_nan(ty, word) => {
            float_word(ty, f64::INFINITY) | rng.u64(1..2 * quiet_bit(ty))
        }
        _ => word,
    }
}

/// Checks the interval of every node of one random expression. Returns how many sets of values the IR allowed.
fn check_expression(seed: u64, types: Vec<Type>) -> usize {
    let ir = Ir::new(seed.is_multiple_of(2));
    let has_indices = types.contains(&Type::INDEX);
    let mut random = Random::new(&ir, seed, types);
    let (ty, depth) = (random.any_type(), random.rng.u32(1..6));
    let written = random.expr(ty, depth);
    let nodes = ir.post_order(&[written], |_| true);

    if nodes.iter().any(|&e| ir.ty(e).is_index() && ir.range(e).magnitude() > 1 << 40) {
        return 0;
    }

    let mut values = random.values();
    let mut vars = FxHashMap::default();
    for var in random.vars.clone() {
        if !random.one_in(4) {
            vars.insert(var, random_interval(&ir, &mut random, var, &mut values));
        }
    }
    let checks = random.one_in(3).then(Vec::new);
    let mut intervals = Intervals::new(&ir, TestScope { ir: &ir, vars: vars.clone(), checks });
    let found: Vec<Interval> = nodes.iter().map(|&e| intervals.of(e)).collect();

    // Each check is made before the bounds that count on it are computed.
    let evaluated = |roots: &[ExprId]| evaluate_exactly(&ir, &ir.post_order(roots, |_| true), &values);
    let context = |e, values: &Values| format!("seed {seed}: {}\n{}", print_expr(&ir, e), describe(&ir, values));
    let has_promise = ir.has(written, crate::Flags::PROMISE);
    for &check in intervals.scope.checks.iter().flatten() {
        match evaluated(&[check]) {
            Some(known) if known[&check] == 1 => {}
            Some(_) => return 0,
            None if has_indices || has_promise => return 0,
            None => panic!("a check overflows: {}\n{}", print_expr(&ir, check), context(written, &values)),
        }
    }
    let roots: Vec<ExprId> = found.iter().chain(vars.values()).copied().flat_map(parts).collect();
    let Some(known) = evaluated(&roots) else {
        assert!(has_indices || has_promise, "an end overflows: {}", context(written, &values));
        return 0;
    };

    let check = |_: &usize| {
        for (&var, &interval) in &vars {
            values.insert(var, random_member(&ir, &mut random, var, interval, &known));
        }
        let perturb = |e, operands, word| Some(on_some_back_end(&ir, &mut random.rng, e, operands, word));
        let Some(results) = evaluate(&ir, &nodes, &values, perturb) else { return false };
        for (&e, &interval) in nodes.iter().zip(&found) {
            let text =
                |e: ExprId, words: &ExprMap<u64>| format!("{}: {}", constant_text(ir.ty(e), words[&e]), ir.ty(e));
            assert!(
                holds(ir.ty(e), interval, &known, results[&e]),
                "{} is outside {:?}, {}",
                text(e, &results),
                parts(interval).map(|part| text(part, &known)).collect::<Vec<_>>(),
                context(e, &values)
            );
        }
        true
    };
    (0..12).filter(check).count()
}

fn check_expressions(count: u64, types: impl Fn(&mut fastrand::Rng) -> Vec<Type>) {
    let checked: usize =
        seeds(count).map(|seed| check_expression(seed, types(&mut fastrand::Rng::with_seed(!seed)))).sum();
    assert!(checked as u64 > 6 * count, "only {checked} values were allowed");
}

#[test]
fn values_of_all_types_lie_in_their_intervals() {
    check_expressions(5000, |_| all_types());
}

#[test]
fn values_of_two_types_lie_in_their_intervals() {
    check_expressions(8000, |rng| rng.choose_multiple(user_types(), 2));
}

#[test]
fn coordinates_lie_in_their_intervals() {
    check_expressions(6000, |rng| vec![Type::I32, rng.choice([Type::I32, Type::F32, Type::INDEX]).unwrap()]);
}

#[test]
fn math_functions_stay_in_their_intervals_between_close_ends() {
    for (function, ty) in MathFn::ALL.iter().flat_map(|&function| [(function, Type::F32), (function, Type::F64)]) {
        for has_fma in [false, true] {
            let ir = Ir::new(has_fma);
            let [x, lo, hi] = ["x", "lo", "hi"].map(|name| ir.new_var(name, ty, Range::of(ty)));
            let e = ir.raw(Op::Math(function), ty, &vec![ir.var(x); function.arity()]);
            let given = Interval { ends: Some((ir.var(lo), ir.var(hi))), nan: ir.bool(false), point: None };
            let interval = Intervals::new(&ir, |_| Some(given)).of(e);
            let nodes = ir.post_order(&parts(interval).chain([e]).collect::<Vec<_>>(), |_| true);
            let mut random = Random::new(&ir, 0, Vec::new());
            for _ in seeds(300) {
                // An approximation is least monotonic from one float to the next.
                let middle = random.word(ty, Range::of(ty));
                let mut words = [middle.saturating_sub(1), middle, ty.wrap(i128::from(middle) + 1)];
                if !words.iter().any(|&word| is_nan(ty, word)) {
                    words.sort_by(|&a, &b| float_value(ty, a).total_cmp(&float_value(ty, b)));
                    let values = [lo, x, hi].into_iter().zip(words).collect();
                    let known = evaluate_exactly(&ir, &nodes, &values).unwrap();
                    assert!(holds(ty, interval, &known, known[&e]), "{function:?}\n{}", describe(&ir, &values));
                }
            }
        }
    }
}

/// Builds expressions of data, of parameters, and of variables with run-time ends, and evaluates their intervals.
struct Example<'a> {
    ir: &'a Ir,
    vars: FxHashMap<VarId, Interval>,
    values: Values,
}

impl<'a> Example<'a> {
    fn new(ir: &'a Ir) -> Self {
        Example { ir, vars: FxHashMap::default(), values: Values::default() }
    }

    fn data(&self, ty: Type) -> Term<'a> {
        self.ir.term(self.ir.load(self.ir.new_array("data", ty, true), &[]))
    }

    fn parameter(&mut self, ty: Type, value: i64) -> Term<'a> {
        let var = self.ir.new_argument("parameter", ty, Range::of(if ty.is_index() { Type::I32 } else { ty }));
        self.values.insert(var, self.ir.as_word(self.ir.number(ty, value)).unwrap());
        self.ir.term(self.ir.var(var))
    }

    fn between(&mut self, ty: Type, lo: i64, hi: i64) -> Term<'a> {
        let [lo, hi] = [lo, hi].map(|end| self.parameter(Type::INDEX, end).id);
        let var = self.ir.new_var("x", ty, Range::of(ty));
        self.vars.insert(var, Interval::between(self.ir, ty, lo, hi));
        self.ir.term(self.ir.var(var))
    }

    fn ends(&self, e: Term<'_>) -> (i64, i64) {
        let (lo, hi) = Intervals::new(self.ir, |var| self.vars.get(&var).copied()).ends(e.id);
        let known = evaluate_exactly(self.ir, &self.ir.post_order(&[lo, hi], |_| true), &self.values).unwrap();
        (known[&lo] as i64, known[&hi] as i64)
    }
}

const ANY_I32: (i64, i64) = (i32::MIN as i64, i32::MAX as i64);

#[test]
fn floats_that_choose_a_bin_have_tight_intervals() {
    let ir = Ir::new(true);
    let mut example = Example::new(&ir);
    let (v, bins, x) = (example.data(Type::F32), example.parameter(Type::F32, 10), example.between(Type::I32, 3, 99));
    let unit = v.min(1).max(0);
    assert_eq!(example.ends((unit * bins + 0.5).cast(Type::I32)), (0, 10));
    assert_eq!(example.ends(unit.mul_add(bins, 0.5).cast(Type::I32)), (0, 10));
    assert_eq!(example.ends((unit * 255).cast(Type::I64).cast(Type::I32)), (0, 255));
    assert_eq!(example.ends((example.data(Type::U8).cast(Type::F32) / 255 * bins).cast(Type::I32)), (0, 10));
    assert_eq!(example.ends(((x.cast(Type::F32) + 0.5) / bins - 0.5).unary(Op::Floor).cast(Type::I32)), (-1, 9));
    assert_eq!(example.ends(v.min(9).max(2).cast(Type::I32)), (2, 9));
    assert_eq!(example.ends(v.cast(Type::I32)), ANY_I32);
}

#[test]
fn a_possible_nan_adds_zero() {
    let ir = Ir::new(true);
    let example = Example::new(&ir);
    assert_eq!(example.ends((example.data(Type::F32).unary(Op::Abs) + 5).cast(Type::U8)), (0, 255));
    assert_eq!(example.ends((example.data(Type::I8).cast(Type::F32).unary(Op::Abs) + 5).cast(Type::U8)), (5, 133));
}

#[test]
fn clamps_limit_any_data() {
    let ir = Ir::new(true);
    let mut example = Example::new(&ir);
    let top = example.parameter(Type::I32, 41);
    assert_eq!(example.ends(example.data(Type::F32).cast(Type::I32).min(top).max(0)), (0, 41));
    assert_eq!(example.ends((example.data(Type::I32) * example.data(Type::I32)).min(top).max(0)), (0, 41));
    let (wide, wide_top) = (example.data(Type::I64), top.cast(Type::I64));
    assert_eq!(example.ends(wide.min(wide_top).max(0).cast(Type::I32)), (0, 41));
    assert_eq!(example.ends(wide.max(0).min(wide_top).cast(Type::I32)), (0, 41));
    assert_eq!(example.ends((wide % wide_top).cast(Type::I32)), (0, 40));
    assert_eq!(example.ends(example.data(Type::U64).min(top.cast(Type::U32).cast(Type::U64)).cast(Type::I32)), (0, 41));
}

#[test]
fn integer_arithmetic_has_tight_intervals() {
    let ir = Ir::new(true);
    let mut example = Example::new(&ir);
    let (x, by) = (example.between(Type::I32, -5, 21), example.parameter(Type::I32, -2));
    assert_eq!(example.ends(x / 2), (-3, 10));
    assert_eq!(example.ends(x >> 2), (-2, 5));
    assert_eq!(example.ends(x % 8), (0, 7));
    assert_eq!(example.ends(x & 15), (0, 15));
    assert_eq!(example.ends(x * 2 + 1), (-9, 43));
    assert_eq!(example.ends(x * by), (-42, 10));
    assert_eq!(example.ends(x / by), (-10, 3));
    assert_eq!(example.ends(x.lt(0).select(x - 1, 30)), (-6, 30));
}

#[test]
fn arithmetic_that_may_wrap_has_its_whole_type() {
    let ir = Ir::new(true);
    let mut example = Example::new(&ir);
    let (byte, small) = (example.data(Type::U8), example.between(Type::U8, 10, 100));
    assert_eq!(example.ends(byte + 1), (0, 255));
    assert_eq!(example.ends(byte / 2 + 1), (1, 128));
    assert_eq!(example.ends(byte.cast(Type::I32) + 1), (1, 256));
    assert_eq!(example.ends(small * 2 - 20), (0, 180));
    assert_eq!(example.ends(small * 3), (0, 255));
    assert_eq!(example.ends(small - 11), (0, 255));
    let last = example.between(Type::I32, 0, ANY_I32.1);
    assert_eq!(example.ends(last + 1), ANY_I32);
}
