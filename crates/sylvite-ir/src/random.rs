//! Random values and expressions for the testers, with an evaluator that knows what the IR assumes.

use crate::math::MathFn;
use crate::{ExprId, ExprMap, Ir, Op, Range, Type, VarId, eval};
use fastrand::Rng;
use rustc_hash::FxHashMap;
use sylvite_runtime::ElementType;

/// The value of each variable.
pub(crate) type Values = FxHashMap<VarId, u64>;

/// The seeds of a tester: `count` of them, times `SYLVITE_TEST_EFFORT` if that is set.
pub(crate) fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("SYLVITE_TEST_EFFORT").map_or(1, |text| text.parse().expect("a whole number"))
}

/// Every scalar type that a user can name.
pub(crate) fn user_types() -> Vec<Type> {
    ElementType::ALL.iter().map(|&element| element.into()).collect()
}

/// Every scalar type.
pub(crate) fn all_types() -> Vec<Type> {
    [user_types(), vec![Type::INDEX]].concat()
}

pub(crate) fn is_nan(ty: Type, word: u64) -> bool {
    ty.is_float() && eval::float_value(ty, word).is_nan()
}

/// Whether two values have the same bits, or are both NaN.
pub(crate) fn same(ty: Type, a: u64, b: u64) -> bool {
    a == b || (is_nan(ty, a) && is_nan(ty, b))
}

/// The bit that tells a quiet NaN from a signalling one.
pub(crate) fn quiet_bit(ty: Type) -> u64 {
    1 << (eval::float_word(ty, f64::INFINITY).trailing_zeros() - 1)
}

/// A generator that favours small and extreme values, and repeats subexpressions so that rules match.
pub(crate) struct Random<'a> {
    ir: &'a Ir,
    pub rng: Rng,
    types: Vec<Type>,
    /// Every variable made so far.
    pub vars: Vec<VarId>,
    made: Vec<ExprId>,
}

impl<'a> Random<'a> {
    /// A generator of expressions whose parts have the given `types`.
    pub fn new(ir: &'a Ir, seed: u64, types: Vec<Type>) -> Self {
        Random { ir, rng: Rng::with_seed(seed), types, vars: Vec::new(), made: Vec::new() }
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    pub fn any_type(&mut self) -> Type {
        self.types[self.rng.usize(..self.types.len())]
    }

    /// An integer in `range`.
    pub fn integer(&mut self, range: Range) -> i128 {
        let value = match self.rng.u32(..8) {
            0 => range.lo + self.pick(&[0, 0, 1, 2]),
            1 => range.hi - self.pick(&[0, 0, 1, 2]),
            2 => self.rng.i128(-1..=2),
            3 | 4 => self.rng.i128(-9..=33),
            5 => (self.pick(&[-1, 1]) << self.rng.u32(..64)) + self.rng.i128(-1..=1),
            _ => self.rng.i128(range.lo..=range.hi),
        };
        if range.contains(value) { value } else { self.rng.i128(range.lo..=range.hi) }
    }

    fn float(&mut self, ty: Type) -> u64 {
        let infinity = eval::float_word(ty, f64::INFINITY);
        let magnitude = match self.rng.u32(..8) {
            0 => self.pick(&[0, 0, 1, infinity - 1, infinity, infinity, infinity + 1, infinity | quiet_bit(ty)]),
            1 => ty.wrap(self.rng.i128(..)),
            2 => eval::float_word(ty, 2f64.powi(self.rng.i32(0..66))) + self.rng.u64(..3) - 1,
            3 | 4 => eval::float_word(ty, self.pick(&[0.0, 0.5, 1.0, 1.0, 2.0, 2.5, 255.0])),
            _ => eval::float_word(ty, self.rng.f64() * self.pick(&[1.0, 10.0, 800.0])),
        };
        magnitude ^ (u64::from(self.one_in(3)) << (ty.bits - 1))
    }

    /// A value of type `ty`, in `range` unless it is a float.
    pub fn word(&mut self, ty: Type, range: Range) -> u64 {
        if ty.is_float() { self.float(ty) } else { ty.wrap(self.integer(range)) }
    }

    /// The values that a variable of type `ty` may be declared to take.
    fn range(&mut self, ty: Type) -> Range {
        let whole = Range::of(if ty.is_index() { Type::I32 } else { ty });
        if ty.is_float() || self.one_in(3) {
            return whole;
        }
        let a = self.integer(whole);
        let b = if self.one_in(3) { (a + self.rng.i128(0..9)).min(whole.hi) } else { self.integer(whole) };
        Range::new(a.min(b), a.max(b))
    }

    pub fn constant(&mut self, ty: Type) -> ExprId {
        let range = Range::of(if ty.is_index() && !self.one_in(8) { Type::I32 } else { ty });
        self.ir.constant(ty, self.word(ty, range))
    }

    /// A new variable.
    pub fn var(&mut self, ty: Type) -> ExprId {
        let var = self.ir.new_var(format!("v{}", self.vars.len()), ty, self.range(ty));
        self.vars.push(var);
        self.ir.var(var)
    }

    /// A value for each variable.
    pub fn values(&mut self) -> Values {
        let infos: Vec<_> = self.vars.iter().map(|&var| (var, self.ir.var_info(var))).collect();
        infos.into_iter().map(|(var, info)| (var, self.word(info.ty, info.range))).collect()
    }

    /// An expression that has not been simplified.
    pub fn expr(&mut self, ty: Type, depth: u32) -> ExprId {
        let earlier: Vec<ExprId> = self.made.iter().copied().filter(|&e| self.ir.ty(e) == ty).collect();
        if !earlier.is_empty() && self.one_in(if depth == 0 { 2 } else { 6 }) {
            return self.pick(&earlier);
        }
        let e = match depth {
            0 if self.one_in(2) => return self.constant(ty),
            0 => self.var(ty),
            _ => {
                let (op, operand_types) = self.operation(ty);
                let operand = |ty| {
                    let depth = if self.one_in(3) { 0 } else { depth - 1 };
                    self.expr(ty, depth)
                };
                let operands: Vec<_> = operand_types.into_iter().map(operand).collect();
                self.ir.raw(op, ty, &operands)
            }
        };
        self.made.push(e);
        e
    }

    /// An operation that gives a `ty`, and the types of its operands.
    fn operation(&mut self, ty: Type) -> (Op, Vec<Type>) {
        use Op::*;
        let other = self.any_type();
        let signed = ty.with_kind(crate::Kind::Int);
        let (op, arity) = match self.rng.u32(..20) {
            0..3 => return (Cast, vec![other]),
            3 if other.bits == ty.bits => return (Reinterpret, vec![other]),
            3 if ty == Type::I32 && self.types.contains(&Type::INDEX) => return (Narrow, vec![Type::INDEX]),
            3 if ty == ty.unsigned() => return (Abs, vec![signed]),
            4 => return (Select, vec![Type::BOOL, ty, ty]),
            5 if self.one_in(3) => self.pick(&[(Likely, 1), (Likely, 1), (Promise, 3)]),
            6..14 if ty.is_bool() => return (self.pick(&[Eq, Lt, Le]), vec![other; 2]),
            _ if ty.is_bool() => self.pick(&[(And, 2), (Or, 2), (Xor, 2), (Not, 1)]),
            6..15 => (self.pick(&[Add, Add, Sub, Mul, Div, Min, Max]), 2),
            15 if ty.is_float() && !ty.is_half() => (MulAdd, 3),
            16 if ty.is_float() && !ty.is_half() => {
                let function = self.pick(MathFn::ALL);
                (Math(function), function.arity())
            }
            _ if ty.is_float() => (self.pick(&[Neg, Neg, Abs, Sqrt, Floor, Ceil, Round, Trunc]), 1),
            15 => return (self.pick(&[Shl, Shr]), vec![ty, ty.unsigned()]),
            16 => (self.pick(&[Not, Not, Popcount, LeadingZeros, TrailingZeros]), 1),
            _ => (self.pick(&[Mod, Mod, And, And, Or, Xor, SaturatingAdd, SaturatingSub]), 2),
        };
        (op, vec![ty; arity])
    }
}

/// The value of each of `nodes`, which are in post-order. `None` if `values` break an assumption of the IR: an index
/// overflows, a narrowed value does not fit, or a promise is false. `perturb` may replace each result.
pub(crate) fn evaluate(
    ir: &Ir,
    nodes: &[ExprId],
    values: &Values,
    mut perturb: impl FnMut(ExprId, [u64; 3], u64) -> Option<u64>,
) -> Option<ExprMap<u64>> {
    let mut results = ExprMap::default();
    for &e in nodes {
        let (op, ty, args) = (ir.op(e), ir.ty(e), ir.args(e));
        let words = [0, 1, 2].map(|k| args.get(k).map_or(0, |arg| results[arg]));
        let word = match op {
            Op::Const(word) => word,
            Op::Var(var) => values[&var],
            _ if !keeps_assumptions(ir, e, words) => return None,
            _ => eval::apply(op, ty, ir.ty(args[0]), words, ir.has_fma),
        };
        results.insert(e, perturb(e, words, word)?);
    }
    Some(results)
}

/// [`evaluate`], with no result replaced.
pub(crate) fn evaluate_exactly(ir: &Ir, nodes: &[ExprId], values: &Values) -> Option<ExprMap<u64>> {
    evaluate(ir, nodes, values, |_, _, word| Some(word))
}

fn keeps_assumptions(ir: &Ir, e: ExprId, [a, b, c]: [u64; 3]) -> bool {
    let (op, ty, from) = (ir.op(e), ir.ty(e), ir.ty(ir.arg(e, 0)));
    let only = |position, word| {
        let value = ir.ty(ir.arg(e, position)).integer(word);
        Range::new(value, value)
    };
    let at_most = |a, b| eval::apply(Op::Le, Type::BOOL, from, [a, b, 0], false) == 1;
    match op {
        Op::Narrow => only(0, a).fits(ty),
        Op::Promise => at_most(b, a) && at_most(a, c),
        Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Shl if ty.is_index() => {
            Range::unwrapped(op, only(0, a), only(1, b)).is_some_and(|exact| exact.fits(ty))
        }
        _ => true,
    }
}

/// The variables with their declared ranges and their values, for a failure's message.
pub(crate) fn describe(ir: &Ir, values: &Values) -> String {
    let line = |(&var, &word): (&VarId, &u64)| {
        let crate::VarInfo { name, ty, range, .. } = ir.var_info(var);
        format!("{name}: {ty} = {} ({word:#x}), from {} to {}\n", crate::constant_text(ty, word), range.lo, range.hi)
    };
    values.iter().map(line).collect()
}
