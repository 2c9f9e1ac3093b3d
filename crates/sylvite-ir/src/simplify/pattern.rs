//! The language that rewrite rules are written in: patterns, which match expressions and build them.

use crate::{ExprId, Ir, Kind, Op, Type};
use std::ops;

/// The shape of an expression.
#[derive(Clone, Copy, Debug)]
pub(super) enum Pattern {
    /// Any expression; the same one wherever the slot recurs.
    Any(usize),
    /// Any constant, likewise.
    Constant(usize),
    /// This number, in the type of what stands beside it. For floats, 0 is +0.
    Number(i64),
    Node(Op, &'static [Pattern]),
}

/// What each slot matched.
pub(super) type Bindings = [Option<ExprId>; 8];

/// The slots from here on stand for conditions, whatever the rule's type.
pub(super) const FIRST_CONDITION: usize = 6;

/// Says that `before` equals `after` whenever `when` holds and the plain slots have a type of one of `kinds`.
#[derive(Debug)]
pub(super) struct Rule {
    pub kinds: &'static [Kind],
    pub before: Pattern,
    pub after: Pattern,
    pub when: Option<Pattern>,
}

impl Rule {
    pub fn when(self, condition: Pattern) -> Rule {
        Rule { when: Some(condition), ..self }
    }

    /// The rewritten form of the operation on `args`, if the rule applies.
    pub fn apply(&self, ir: &Ir, ty: Type, args: &[ExprId]) -> Option<ExprId> {
        let Pattern::Node(op, operands) = self.before else { return None };
        let mut bindings = Bindings::default();
        if !match_operands(ir, op, operands, args, &mut bindings) {
            return None;
        }
        let subject = bindings[..FIRST_CONDITION].iter().flatten().next().map_or(ty, |&e| ir.ty(e));
        let build = |pattern: Pattern, ty| pattern.build(&bindings, ir, ty, &|op, ty, args| ir.make(op, ty, args));
        let holds = |condition| ir.as_bool(build(condition, ty.mask())) == Some(true);
        (self.kinds.contains(&subject.kind) && self.when.is_none_or(holds)).then(|| build(self.after, ty))
    }
}

fn match_operands(ir: &Ir, op: Op, patterns: &[Pattern], args: &[ExprId], bindings: &mut Bindings) -> bool {
    let before = *bindings;
    if patterns.iter().zip(args).all(|(pattern, &arg)| pattern.matches(ir, arg, bindings)) {
        return true;
    }
    *bindings = before;
    op.commutes() && patterns[0].matches(ir, args[1], bindings) && patterns[1].matches(ir, args[0], bindings)
}

impl Pattern {
    /// Rules are built once, so their patterns live as long as the program.
    pub fn node(op: Op, operands: &[Pattern]) -> Pattern {
        Pattern::Node(op, Vec::leak(operands.to_vec()))
    }

    fn matches(self, ir: &Ir, e: ExprId, bindings: &mut Bindings) -> bool {
        match self {
            Pattern::Constant(_) if ir.as_word(e).is_none() => false,
            Pattern::Any(slot) | Pattern::Constant(slot) => *bindings[slot].get_or_insert(e) == e,
            Pattern::Number(value) => ir.as_word(e).is_some() && e == ir.number(ir.ty(e), value),
            Pattern::Node(op, operands) => ir.op(e) == op && match_operands(ir, op, operands, &ir.args(e), bindings),
        }
    }

    /// The type that the bindings give this pattern, unless it is made of numbers alone.
    pub fn ty(self, ir: &Ir, bindings: &Bindings) -> Option<Type> {
        match self {
            Pattern::Any(slot) | Pattern::Constant(slot) => bindings[slot].map(|e| ir.ty(e)),
            Pattern::Number(_) => None,
            Pattern::Node(op, operands) => {
                let values = &operands[usize::from(op == Op::Select)..];
                let ty = values.iter().find_map(|operand| operand.ty(ir, bindings))?;
                Some(if op.is_comparison() { ty.mask() } else { ty })
            }
        }
    }

    /// The expression of type `ty` that has this shape, with each node made by `make`.
    pub fn build(self, bindings: &Bindings, ir: &Ir, ty: Type, make: &dyn Fn(Op, Type, &[ExprId]) -> ExprId) -> ExprId {
        match self {
            Pattern::Any(slot) | Pattern::Constant(slot) => {
                bindings[slot].expect("a rule binds the slots that it uses")
            }
            Pattern::Number(value) => ir.number(ty, value),
            Pattern::Node(op, operands) => {
                let operand_type = |position: usize| match op {
                    Op::Select if position == 0 => ty.mask(),
                    Op::Shl | Op::Shr if position == 1 => ty.unsigned(),
                    _ if op.is_comparison() => operands.iter().find_map(|o| o.ty(ir, bindings)).unwrap_or(ty),
                    _ => ty,
                };
                let build =
                    |(position, operand): (usize, &Pattern)| operand.build(bindings, ir, operand_type(position), make);
                make(op, ty, &operands.iter().enumerate().map(build).collect::<crate::Args>())
            }
        }
    }
}

impl From<i64> for Pattern {
    fn from(value: i64) -> Pattern {
        Pattern::Number(value)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        impl<T: Into<Pattern>> ops::$trait<T> for Pattern {
            type Output = Pattern;

            fn $method(self, other: T) -> Pattern {
                Pattern::node(Op::$op, &[self, other.into()])
            }
        }
    )*};
}

operators! {
    Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Rem rem Mod,
    BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl Shl, Shr shr Shr,
}

impl ops::Neg for Pattern {
    type Output = Pattern;

    fn neg(self) -> Pattern {
        Pattern::node(Op::Neg, &[self])
    }
}

impl ops::Not for Pattern {
    type Output = Pattern;

    fn not(self) -> Pattern {
        Pattern::node(Op::Not, &[self])
    }
}
