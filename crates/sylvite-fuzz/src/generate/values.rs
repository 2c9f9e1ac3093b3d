//! Random expressions, as text in which every operation has its own brackets.

use crate::dice::Dice;
use crate::values::{extreme, ordinary};
use sylvite::ElementType;
use sylvite_ir::math::MathFn;
use sylvite_ir::{Kind, Range, Type, constant_text, eval};

/// An expression and its type.
pub(super) type Value = (String, Type);

/// Makes expressions out of some values.
pub(super) struct Mixer<'a> {
    pub dice: &'a Dice,
    pub leaves: Vec<Value>,
}

/// Any type, the usual ones more often.
pub(super) fn any_type(dice: &Dice) -> Type {
    let usual = [Type::I32, Type::I32, Type::U8, Type::U16, Type::I16, Type::U32, Type::F32];
    if dice.percent(50) { dice.pick(&usual) } else { dice.pick(ElementType::ALL).into() }
}

pub(super) fn any_integer(dice: &Dice) -> Type {
    Type::new(dice.pick(&[Kind::Int, Kind::UInt]), dice.pick(&[8, 16, 32, 64]))
}

pub(super) fn constant(dice: &Dice, ty: Type) -> String {
    let word = if dice.percent(if ty.is_float() { 15 } else { 40 }) { extreme(dice, ty) } else { ordinary(dice, ty) };
    match ty {
        Type::BOOL => constant_text(ty, word),
        _ if ty.is_float() => format!("{ty}({:?})", eval::float_value(ty, word)).to_lowercase(),
        _ => format!("{ty}({})", constant_text(ty, word)),
    }
}

/// A conversion that usually keeps different values different.
pub(super) fn convert(dice: &Dice, (text, from): &Value, to: Type) -> String {
    match to {
        _ if *from == to => text.clone(),
        _ if dice.percent(15) || from.is_bool() => format!("{to}({text})"),
        Type::BOOL if from.is_float() => format!("({text} > 0.5)"),
        Type::BOOL => format!("(({text} % 3) == 1)"),
        _ if to.is_float() && from.is_integer() && from.bits > 8 => format!("{to}(i8({text}))"),
        _ if to.is_integer() && from.is_float() => format!("{to}(i32(({text} * 16)))"),
        _ => format!("{to}({text})"),
    }
}

impl Mixer<'_> {
    /// A value that depends on every one of `parts`.
    pub fn blend(&self, parts: &[Value], ty: Type, exotic_percent: usize) -> String {
        let dice = self.dice;
        let mut terms: Vec<String> = parts.iter().map(|part| convert(dice, part, ty)).collect();
        if terms.is_empty() || dice.percent(exotic_percent) {
            terms.push(self.expression(ty, dice.pick(&[1, 1, 2, 2, 3])));
        }
        let join = |a: String, b: String| match ty {
            Type::BOOL => format!("({a} {} {b})", dice.pick(&["^", "!=", "=="])),
            _ if dice.percent(35) && ty.is_float() => format!("(({a} * {}) + {b})", dice.pick(&[0.5, -0.3, 1.1])),
            _ if dice.percent(35) && ty.is_integer() => format!("(({a} * {}) + {b})", dice.pick(&[3, 5, 7, 31])),
            _ if dice.percent(15) && ty.is_integer() => format!("({a} ^ {b})"),
            _ => format!("({a} {} {b})", dice.pick(&["+", "+", "-"])),
        };
        terms.into_iter().reduce(join).expect("there is a term")
    }

    /// Any expression of this type.
    pub fn expression(&self, ty: Type, depth: usize) -> String {
        let dice = self.dice;
        let Some(depth) = depth.checked_sub(1) else {
            return dice.any(&self.leaves).map_or_else(|| constant(dice, ty), |leaf| convert(dice, leaf, ty));
        };
        let (a, b) = (|| self.expression(ty, depth), || self.operand(ty, depth));
        match dice.below(24) {
            0 | 1 => format!("select({}, {}, {})", self.expression(Type::BOOL, depth.max(1)), a(), b()),
            2 => format!("mux(({} % 4), {}, {}, {})", self.expression(any_integer(dice), 0), a(), b(), b()),
            3 | 4 => format!("{ty}({})", self.expression(any_type(dice), depth)),
            5 => format!("{}({}, {})", dice.pick(&["min", "max"]), a(), b()),
            _ if ty.is_bool() => self.condition(depth),
            6 => format!("saturating_cast({ty}, {})", self.expression(any_type(dice), depth)),
            7 => format!("clamp({}, {}, {})", a(), b(), b()),
            8 => format!("(-{})", a()),
            9 => format!("{ty}(absd({}, {}))", a(), b()),
            10 => format!("{ty}(abs({}))", a()),
            11..=14 => format!("({} {} {})", a(), dice.pick(&["+", "-", "*", "*", "/", "%"]), b()),
            // Most functions of a bf16 give an f32.
            _ if ty == Type::BF16 => format!("bf16({})", self.float(ty, depth)),
            _ if ty.is_float() => self.float(ty, depth),
            _ => self.integer(ty, depth),
        }
    }

    /// Often a constant, since those have the most rewrites.
    fn operand(&self, ty: Type, depth: usize) -> String {
        match self.dice.below(5) {
            0 => constant(self.dice, ty),
            1 => format!("{ty}({})", self.dice.pick(&[0, 1, 2, 3, 4, 5, 7, 8, 10, 16, 127])),
            _ => self.expression(ty, self.dice.below(depth + 1)),
        }
    }

    fn condition(&self, depth: usize) -> String {
        let dice = self.dice;
        let own_type = dice.any(&self.leaves).map(|leaf| leaf.1).filter(|_| dice.percent(70));
        let (ty, inner) = (own_type.unwrap_or_else(|| any_type(dice)), || self.expression(Type::BOOL, depth));
        match dice.below(10) {
            0 | 1 => format!("({} {} {})", inner(), dice.pick(&["&&", "||", "^", "+"]), inner()),
            2 => format!("(!{})", inner()),
            3 if ty.is_float() => {
                format!("{}({})", dice.pick(&["is_nan", "is_inf", "is_finite"]), self.expression(ty, depth))
            }
            _ => {
                let comparison = dice.pick(&["<", "<", "<=", ">", ">=", "==", "!="]);
                format!("({} {comparison} {})", self.expression(ty, depth), self.operand(ty, depth))
            }
        }
    }

    fn shift_amount(&self, ty: Type, depth: usize) -> String {
        let (dice, bits) = (self.dice, i32::from(ty.bits));
        let like = ty.with_kind(dice.pick(&[Kind::Int, Kind::UInt]));
        match dice.below(6) {
            0..=2 => dice.within(-1..=bits).to_string(),
            3 => format!("(0 - {})", self.expression(like, depth)),
            _ => format!("(({} % {}) - 2)", self.expression(like, depth), bits + 4),
        }
    }

    fn integer(&self, ty: Type, depth: usize) -> String {
        let dice = self.dice;
        let (a, b) = (|| self.expression(ty, depth), || self.operand(ty, depth));
        let (amount, narrow) = (|| self.shift_amount(ty, depth), ty.with_bits(ty.bits / 2));
        match dice.below(16) {
            0 | 1 => format!("({} {} {})", a(), dice.pick(&["<<", ">>"]), amount()),
            2 => format!("{}({}, {})", dice.pick(&["rounding_shift_right", "rounding_shift_left"]), a(), amount()),
            3 => format!("{}({})", dice.pick(&["popcount", "count_leading_zeros", "count_trailing_zeros"]), a()),
            4 => format!("(!{})", a()),
            5 | 6 if ty.bits > 8 => {
                let name = dice.pick(&["widening_add", "widening_sub", "widening_mul"]);
                format!("{ty}({name}({}, {}))", self.expression(narrow, depth), self.operand(narrow, depth))
            }
            7 if ty.bits > 8 => {
                format!(
                    "widen_right_{}({}, {})",
                    dice.pick(&["add", "sub", "mul"]),
                    a(),
                    self.expression(narrow, depth)
                )
            }
            8 if ty.bits < 64 => {
                let name = dice.pick(&["mul_shift_right", "rounding_mul_shift_right"]);
                format!("{name}({}, {}, {})", a(), b(), dice.pick(&[ty.bits, ty.bits - 1, 3]))
            }
            9 if ty.bits < 64 => format!("lerp({}, {}, {})", a(), b(), self.expression(Type::U8, depth)),
            10 if ty.bits > 8 => {
                // A NaN's bits may differ, and `max` drops it.
                let float = ty.with_kind(Kind::Float);
                format!("reinterpret({ty}, max({}, -inf))", self.expression(float, depth))
            }
            11 => format!("({} {} {})", a(), dice.pick(&["&", "|", "^"]), b()),
            12 if dice.percent(40) => format!("{ty}(random_uint({}))", dice.pick(&["0", "n"])),
            12 => format!("{}({}, {})", dice.pick(&["div_round_to_zero", "mod_round_to_zero"]), a(), b()),
            _ => {
                let names = ["saturating_add", "saturating_sub", "halving_add", "rounding_halving_add", "halving_sub"];
                format!("{}({}, {})", dice.pick(&names), a(), b())
            }
        }
    }

    fn float(&self, ty: Type, depth: usize) -> String {
        let dice = self.dice;
        let (a, b) = (|| self.expression(ty, depth), || self.operand(ty, depth));
        match dice.below(12) {
            0 | 1 => match dice.pick(MathFn::ALL) {
                function if function.arity() == 2 => {
                    format!("{}({}, {})", function.name(), a(), self.expression(ty, 0))
                }
                function => format!("{}({})", function.name(), a()),
            },
            2 => format!("{}({}, {}, {})", dice.pick(&["lerp", "mul_add"]), a(), b(), b()),
            3 => format!("strict_float((({} * {}) + {}))", a(), b(), a()),
            4 => format!("sqrt(abs({}))", a()),
            5 => format!("pow({}, {})", a(), dice.within(-2..=3)),
            6 => {
                // With the exponent's top bit clear, it is no NaN.
                let mask = Range::of(ty.unsigned()).hi ^ (1 << (ty.bits - 2));
                format!("reinterpret({ty}, ({} & {mask}))", self.expression(ty.unsigned(), depth))
            }
            7 if dice.percent(40) => format!("{ty}(random_float(n))"),
            _ => format!("{}({})", dice.pick(&["floor", "ceil", "round", "trunc", "fract"]), a()),
        }
    }
}
