//! How each expression node is written, so that the front end builds that very node from it.

use super::names::{Names, source_name};
use super::phrase::{Operand, Phrase, Piece, phrase};
use crate::Snapshot;
use crate::text::quote;
use crate::text::syntax::{COMPARISON, Operator, PREFIX};
use rustc_hash::FxHashSet;
use sylvite_ir::{ExprId, Ir, MessageId, Op, Type};

pub(super) struct Speller {
    /// A copy, to which the products inside multiply-adds are added.
    pub ir: Ir,
    pub names: Names,
    /// The nodes that some `strict_float` will be written around.
    under_strict: FxHashSet<ExprId>,
}

/// A node that is not a constant.
pub(super) struct Spelling {
    pub phrase: Phrase,
    /// How tightly its outermost operator binds.
    pub precedence: u8,
}

impl From<Phrase> for Spelling {
    fn from(phrase: Phrase) -> Spelling {
        Spelling { phrase, precedence: PREFIX }
    }
}

/// Whether `e` is a sum that would be fused unless it were inside `strict_float`.
pub(super) fn needs_strict(ir: &Ir, e: ExprId) -> bool {
    matches!(ir.op(e), Op::Add | Op::Sub)
        && matches!(ir.ty(e), Type::F32 | Type::F64)
        && ir.args(e).iter().any(|&arg| ir.op(arg) == Op::Mul)
}

impl Speller {
    pub fn new(Snapshot { algorithm, schedule }: &Snapshot) -> Speller {
        let (ir, mut roots) = (algorithm.ir.clone(), Vec::new());
        for func in &algorithm.funcs {
            roots.extend((0..func.stages.len()).flat_map(|stage| func.exprs(stage)));
            roots.extend(func.stages.iter().flat_map(|stage| &stage.domain).flat_map(|axis| [axis.min, axis.extent]));
        }
        for mut directive in schedule.iter().cloned() {
            roots.extend(directive.operands_mut().into_iter().map(|e| *e));
        }
        let mut strict = ir.post_order(&roots, |_| true);
        strict.retain(|&e| needs_strict(&ir, e));
        let under_strict = ir.post_order(&strict, |_| true).into_iter().collect();
        Speller { ir, names: Names::new(algorithm), under_strict }
    }

    fn is_constant(&self, e: ExprId) -> bool {
        self.ir.as_word(e).is_some()
    }

    /// Operands of one type. If all are constants, the first has to show that type.
    fn alike<const N: usize>(&self, operands: [ExprId; N]) -> [Operand; N] {
        let mut alike = operands.map(Operand::adapting);
        alike[0].adapts = !operands.iter().all(|&e| self.is_constant(e));
        alike
    }

    fn infix(&self, operator: Operator, operands: [ExprId; 2]) -> Spelling {
        let ([mut a, mut b], precedence) = (self.alike(operands), operator.precedence());
        (a.precedence, b.precedence) = (precedence + u8::from(precedence == COMPARISON), precedence + 1);
        a.adapts &= !matches!(operator, Operator::Plain(Op::Shl | Op::Shr));
        Spelling { phrase: phrase![a, format!(" {} ", operator.symbol()), Piece::Break(precedence), b], precedence }
    }

    pub fn spell(&self, e: ExprId) -> Spelling {
        let ir = &self.ir;
        let (ty, args) = (ir.ty(e), ir.args(e));
        let prefix = |symbol, a| phrase![symbol, Operand { precedence: PREFIX, ..Operand::alone(a) }].into();
        match (ir.op(e), &args[..]) {
            (Op::Var(var), _) => Phrase::from(&*self.names.vars[&var]).into(),
            // A stride is an index, which text sees only as an i32.
            (Op::Cast, &[stride]) if ir.ty(stride).is_index() => self.spell(stride),
            (Op::Neg, &[a]) => prefix("-", a),
            (Op::Sub, &[zero, a]) if ty.is_integer() && ir.as_word(zero) == Some(0) && !self.is_constant(a) => {
                prefix("-", a)
            }
            (Op::Not, &[a]) => match ir.operands(a, Op::Eq) {
                Some(operands) => self.infix(Operator::NotEqual, operands),
                None => prefix("!", a),
            },
            (op @ (Op::Lt | Op::Le), &[a, b]) if self.is_constant(a) && !self.is_constant(b) => {
                self.infix(if op == Op::Lt { Operator::Greater } else { Operator::AtLeast }, [b, a])
            }
            (Op::And, &[a, b]) if ty.is_bool() => self.infix(Operator::Both, [a, b]),
            (Op::Or, &[a, b]) if ty.is_bool() => self.infix(Operator::Either, [a, b]),
            (
                op @ (Op::Add
                | Op::Sub
                | Op::Mul
                | Op::Div
                | Op::Mod
                | Op::Eq
                | Op::Lt
                | Op::Le
                | Op::And
                | Op::Or
                | Op::Xor
                | Op::Shl
                | Op::Shr),
                &[a, b],
            ) => self.infix(Operator::Plain(op), [a, b]),
            (Op::MulAdd, &[a, b, c]) if !self.under_strict.contains(&e) => self.multiply_add(a, b, c),
            _ => self.call(e).into(),
        }
    }

    fn call(&self, e: ExprId) -> Phrase {
        let ir = &self.ir;
        let (ty, args) = (ir.ty(e), ir.args(e));
        match (ir.op(e), &args[..]) {
            (Op::Load(array), at) => {
                let (name, position) = &self.names.arrays[&array];
                let pick = position.map(|position| format!("[{position}]")).unwrap_or_default();
                phrase![Phrase::call(&source_name(name), at.iter().copied()), pick]
            }
            (Op::Cast, &[a]) => Phrase::call(&ty.to_string(), [a]),
            (Op::Reinterpret, &[a]) => Phrase::call("reinterpret", [ty.to_string().into(), Phrase::from(a)]),
            (Op::Undef, _) => format!("undef({ty})").into(),
            (Op::Select, &[condition, a, b]) => {
                Phrase::call("select", [Operand::alone(condition)].into_iter().chain(self.alike([a, b])))
            }
            (Op::Max, &[inner, lo]) if let Some([a, hi]) = ir.operands(inner, Op::Min) => {
                Phrase::call("clamp", self.alike([a, lo, hi]))
            }
            (Op::Promise, &[a, lo, hi]) => Phrase::call(
                "unsafe_promise_clamped",
                [Operand::alone(a), Operand::adapting(lo), Operand::adapting(hi)],
            ),
            (Op::Require(message), _) => self.reporting("require", message, &args),
            (Op::Print(message), &[always, a, shown])
                if ir.as_bool(always) == Some(true) && a == shown && ir.message(message).pieces == ["", ""] =>
            {
                Phrase::call("print", [a])
            }
            (Op::Print(message), _) => self.reporting("print_when", message, &args),
            (op, &[a]) => Phrase::call(function_name(op), [a]),
            (op, &[a, b]) => Phrase::call(function_name(op), self.alike([a, b])),
            (Op::MulAdd, &[a, b, c]) => Phrase::call("mul_add", self.alike([a, b, c])),
            (op, _) => unreachable!("an algorithm has no {op:?}"),
        }
    }

    fn reporting(&self, name: &str, message: MessageId, args: &[ExprId]) -> Phrase {
        let escape = |piece: &String| piece.replace('{', "{{").replace('}', "}}");
        let text = self.ir.message(message).pieces.iter().map(escape).collect::<Vec<_>>().join("{}");
        let mut phrases: Vec<Phrase> = args.iter().map(|&arg| arg.into()).collect();
        if !text.is_empty() {
            phrases.insert(2, quote::quoted(&text, '"').into());
        }
        Phrase::call(name, phrases)
    }

    /// What `e` is the negative of, if a subtraction would have made it from that.
    fn negated(&self, e: ExprId) -> Option<ExprId> {
        match self.ir.as_float(e) {
            Some(value) => (value < 0.0).then(|| self.ir.float(self.ir.ty(e), -value)),
            None => self.ir.operands(e, Op::Neg).map(|[a]| a),
        }
    }

    /// The product in `a * b + c`, and whether to add it to `c` or subtract it.
    fn signed_product(&self, a: ExprId, b: ExprId) -> (Op, ExprId) {
        let (op, a) = self.negated(a).map_or((Op::Add, a), |positive| (Op::Sub, positive));
        (op, self.ir.raw(Op::Mul, self.ir.ty(a), &[a, b]))
    }

    fn multiply_add(&self, a: ExprId, b: ExprId, c: ExprId) -> Spelling {
        let (op, product) = self.signed_product(a, b);
        // Of two products the left one is fused, so a product cannot go first. A running sum reads best there.
        let addend_first = match self.ir.op(c) {
            Op::Mul => false,
            Op::Add | Op::Sub | Op::MulAdd => true,
            _ => op == Op::Sub,
        };
        if addend_first {
            return self.infix(Operator::Plain(op), [c, product]);
        }
        let (op, c) = self.negated(c).map_or((Op::Add, c), |positive| (Op::Sub, positive));
        self.infix(Operator::Plain(op), [self.ir.raw(Op::Mul, self.ir.ty(a), &[a, b]), c])
    }

    /// The operator and right side with which `+=` or its like would make `value` from `own`.
    pub fn combination(&self, own: ExprId, value: ExprId) -> Option<(Op, ExprId)> {
        match (self.ir.op(value), &self.ir.args(value)[..]) {
            _ if needs_strict(&self.ir, value) => None,
            (op @ (Op::Add | Op::Sub | Op::Mul | Op::Div), &[left, right]) if left == own => Some((op, right)),
            (Op::MulAdd, &[a, b, c]) if c == own => Some(self.signed_product(a, b)),
            _ => None,
        }
    }
}

fn function_name(op: Op) -> &'static str {
    match op {
        Op::Min => "min",
        Op::Max => "max",
        Op::Abs => "abs",
        Op::SaturatingAdd => "saturating_add",
        Op::SaturatingSub => "saturating_sub",
        Op::Popcount => "popcount",
        Op::LeadingZeros => "count_leading_zeros",
        Op::TrailingZeros => "count_trailing_zeros",
        Op::Sqrt => "sqrt",
        Op::Floor => "floor",
        Op::Ceil => "ceil",
        Op::Round => "round",
        Op::Trunc => "trunc",
        Op::Likely => "likely",
        Op::Math(function) => function.name(),
        _ => unreachable!("an algorithm has no {op:?}"),
    }
}
