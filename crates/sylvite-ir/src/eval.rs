//! The meaning of every operation, and a flat form of expressions to evaluate them from.
//!
//! A value is a `u64`: its bits, extended with zeros.

use crate::{ExprId, ExprMap, Ir, Kind, Op, Range, Type, math};
use half::{bf16, f16};
use smallvec::SmallVec;

/// The number that a float's bits stand for. Every float type converts to f64 exactly.
pub fn float_value(ty: Type, word: u64) -> f64 {
    match (ty.kind, ty.bits) {
        (Kind::BFloat, _) => bf16::from_bits(word as u16).to_f64(),
        (_, 16) => f16::from_bits(word as u16).to_f64(),
        (_, 32) => f64::from(f32::from_bits(word as u32)),
        _ => f64::from_bits(word),
    }
}

/// The bits of the float of type `ty` that is nearest to `value`.
pub fn float_word(ty: Type, value: f64) -> u64 {
    match (ty.kind, ty.bits) {
        (Kind::BFloat, _) => bf16::from_f32(round_to_odd(value)).to_bits().into(),
        (_, 16) => f16::from_f32(round_to_odd(value)).to_bits().into(),
        (_, 32) => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// Narrows so that a second rounding, to a shorter type, gives what one rounding would.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if value.is_nan() || f64::from(nearest) == value {
        return nearest;
    }
    let overshot = f64::from(nearest).abs() > value.abs();
    f32::from_bits((nearest.to_bits() - u32::from(overshot)) | 1)
}

/// Converts `word` from one type to another, as [`Op::Cast`] does.
pub fn cast(to: Type, from: Type, word: u64) -> u64 {
    if from.is_float() {
        let value = float_value(from, word);
        return match to.kind {
            Kind::Bool => u64::from(value != 0.0),
            Kind::Float | Kind::BFloat => float_word(to, value),
            _ => to.wrap((value as i128).clamp(Range::of(to).lo, Range::of(to).hi)),
        };
    }
    let value = from.integer(word);
    match (to.kind, to.bits) {
        (Kind::Bool, _) => u64::from(value != 0),
        (Kind::Float, 64) => (value as f64).to_bits(),
        // Past 53 bits, what f64 would drop is kept as one sticky bit, so that the value is rounded once.
        (Kind::Float | Kind::BFloat, _) if value.abs() >> 53 != 0 => {
            float_word(to, ((value | ((value & 0x7ff) + 0x7ff)) & !0x7ff) as f64)
        }
        (Kind::Float | Kind::BFloat, _) => float_word(to, value as f64),
        _ => to.wrap(value),
    }
}

/// Computes an arithmetic operation. `operand` is the type of its first operand; spare operands are ignored.
pub fn apply(op: Op, ty: Type, operand: Type, [a, b, c]: [u64; 3], has_fma: bool) -> u64 {
    match op {
        Op::Cast | Op::Narrow | Op::Truncate => cast(ty, operand, a),
        Op::Reinterpret | Op::Likely | Op::Promise => a,
        Op::Select => [c, b][usize::from(a != 0)],
        Op::Math(function) => math::evaluate(function, ty, [a, b], has_fma),
        _ if operand.is_float() => apply_to_floats(op, operand, [a, b, c], has_fma),
        _ => ty.wrap(apply_to_integers(op, operand, a, b)),
    }
}

fn apply_to_integers(op: Op, ty: Type, a_word: u64, b_word: u64) -> i128 {
    let (a, b, bits) = (ty.integer(a_word), ty.integer(b_word), u32::from(ty.bits));
    match op {
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a.wrapping_mul(b),
        Op::Div | Op::Mod if b == 0 => 0,
        Op::Div => a.div_euclid(b),
        Op::Mod => a.rem_euclid(b),
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        Op::Abs => a.abs(),
        Op::SaturatingAdd => (a + b).clamp(Range::of(ty).lo, Range::of(ty).hi),
        Op::SaturatingSub => (a - b).clamp(Range::of(ty).lo, Range::of(ty).hi),
        Op::Eq => (a == b).into(),
        Op::Lt => (a < b).into(),
        Op::Le => (a <= b).into(),
        Op::Not => !a,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << b_word.min(64),
        Op::Shr => a >> b_word.min(64),
        Op::Popcount => a_word.count_ones().into(),
        Op::LeadingZeros => (a_word.leading_zeros() + bits - 64).into(),
        Op::TrailingZeros => a_word.trailing_zeros().min(bits).into(),
        _ => unreachable!("{op:?} is not arithmetic on {ty}"),
    }
}

// An f64 has more than twice the digits of any shorter float, so computing in it and rounding again is exact for
// the five basic operations.
fn apply_to_floats(op: Op, ty: Type, words: [u64; 3], has_fma: bool) -> u64 {
    let [a, b, c] = words.map(|word| float_value(ty, word));
    let sign = 1 << (ty.bits - 1);
    let value = match op {
        Op::Neg => return words[0] ^ sign,
        Op::Abs => return words[0] & !sign,
        Op::Eq => return (a == b).into(),
        Op::Lt => return (a < b).into(),
        Op::Le => return (a <= b).into(),
        Op::Min | Op::Max if a.is_nan() => b,
        Op::Min | Op::Max if b.is_nan() => a,
        Op::Min => std::cmp::min_by(a, b, f64::total_cmp),
        Op::Max => std::cmp::max_by(a, b, f64::total_cmp),
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a * b,
        Op::Div => a / b,
        Op::MulAdd if !has_fma => float_value(ty, float_word(ty, a * b)) + c,
        Op::MulAdd if ty.bits == 32 => (a as f32).mul_add(b as f32, c as f32).into(),
        Op::MulAdd => a.mul_add(b, c),
        Op::Sqrt => a.sqrt(),
        Op::Floor => a.floor(),
        Op::Ceil => a.ceil(),
        Op::Round => a.round_ties_even(),
        Op::Trunc => a.trunc(),
        _ => unreachable!("{op:?} is not arithmetic on {ty}"),
    };
    float_word(ty, value)
}

/// One operation of a [`Tape`].
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Step {
    /// What it does.
    pub op: Op,
    /// The type of its result.
    pub ty: Type,
    operand: Type,
    /// The earlier steps whose results it takes.
    pub args: SmallVec<[u32; 4]>,
}

/// Scalar expressions as a list of steps, each shared subexpression once. It does not need the arena.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Tape {
    steps: Vec<Step>,
    roots: Vec<u32>,
    has_fma: bool,
}

impl Tape {
    /// The steps that compute `roots`.
    pub fn new(ir: &Ir, roots: &[ExprId]) -> Tape {
        let mut positions = ExprMap::default();
        let mut steps = Vec::new();
        for e in ir.post_order(roots, |_| true) {
            let (op, ty, args) = (ir.op(e), ir.ty(e), ir.args(e));
            let operand = args.first().map_or(ty, |&first| ir.ty(first));
            positions.insert(e, steps.len() as u32);
            steps.push(Step { op, ty, operand, args: args.iter().map(|arg| positions[arg]).collect() });
        }
        Tape { steps, roots: roots.iter().map(|root| positions[root]).collect(), has_fma: ir.has_fma }
    }

    /// The steps, in the order they run.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// For each root, the step that computes it.
    pub fn roots(&self) -> &[u32] {
        &self.roots
    }

    /// Runs every step, leaving its result in `results`, which must be as long as [`Tape::steps`].
    /// `leaf` computes the steps that are not arithmetic, from their position and their operands' values.
    #[inline]
    pub fn run<E>(
        &self,
        results: &mut [u64],
        mut leaf: impl FnMut(usize, &Step, &[u64]) -> Result<u64, E>,
    ) -> Result<(), E> {
        for (position, step) in self.steps.iter().enumerate() {
            results[position] = match step.op {
                Op::Const(word) => word,
                Op::Var(_) => leaf(position, step, &[])?,
                op if op.is_arithmetic() => {
                    let operands = [0, 1, 2].map(|k| step.args.get(k).map_or(0, |&arg| results[arg as usize]));
                    apply(op, step.ty, step.operand, operands, self.has_fma)
                }
                _ => {
                    let operands: SmallVec<[u64; 6]> = step.args.iter().map(|&arg| results[arg as usize]).collect();
                    leaf(position, step, &operands)?
                }
            };
        }
        Ok(())
    }

    /// The value of each root, for expressions whose only leaves are constants and the variables that `var` gives.
    pub fn evaluate(&self, mut var: impl FnMut(crate::VarId) -> u64) -> SmallVec<[u64; 16]> {
        let mut results: SmallVec<[u64; 128]> = SmallVec::from_elem(0, self.steps.len());
        let Ok(()) = self.run::<std::convert::Infallible>(&mut results, |_, step, _| match step.op {
            Op::Var(id) => Ok(var(id)),
            op => unreachable!("{op:?} needs more than the values of variables"),
        });
        self.roots.iter().map(|&root| results[root as usize]).collect()
    }
}
