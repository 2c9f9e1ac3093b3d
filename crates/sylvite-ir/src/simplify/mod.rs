//! The simplifier. It works on one new node whose operands are already simple, so building is simplifying.
//!
//! Every step keeps the exact bits of the result, wrapping and rounding included.

mod casts;
mod index;
mod pattern;
mod rules;
#[cfg(test)]
mod tests;

use crate::{Args, ExprId, ExprMap, Flags, Ir, Op, Range, Rewrite, Type, eval};

impl Ir {
    /// The simplest known form of an operation on simplified operands.
    pub fn make(&self, op: Op, ty: Type, args: &[ExprId]) -> ExprId {
        let regroups_lanes = op == Op::Reinterpret && self.ty(args[0]).lanes != ty.lanes;
        if op.is_arithmetic() && !regroups_lanes {
            return self.make_arithmetic(op, ty, args);
        }
        match (op, args.first().and_then(|&first| self.as_word(first))) {
            (Op::Broadcast, Some(word)) => self.constant(ty, word),
            (Op::Var(_), _) => self.folded_by_range(self.raw(op, ty, args)),
            _ => self.raw(op, ty, args),
        }
    }

    /// A function that simplifies whole expressions.
    pub fn simplifier(&self) -> impl FnMut(ExprId) -> ExprId {
        let mut done = ExprMap::default();
        move |root| {
            self.rewrite(root, &mut done, |_| true, |e, args| Rewrite::Done(self.make(self.op(e), self.ty(e), args)))
        }
    }

    fn make_arithmetic(&self, op: Op, ty: Type, args: &[ExprId]) -> ExprId {
        if args.iter().all(|&arg| self.as_word(arg).is_some()) {
            // A size that overflows saturates, so that the check on it refuses it; wrapped, it could pass.
            if ty.is_index()
                && matches!(op, Op::Add | Op::Sub | Op::Mul)
                && let Some(exact) = Range::unwrapped(op, self.range(args[0]), self.range(args[1]))
            {
                return self.number(ty, exact.clamp(Range::of(ty)).lo);
            }
            let words = [0, 1, 2].map(|k| args.get(k).and_then(|&arg| self.as_word(arg)).unwrap_or(0));
            return self.constant(ty, eval::apply(op, ty, self.ty(args[0]), words, self.has_fma));
        }
        let mut args = Args::from_slice(args);
        // Constants go right, and other operands in the order they were made, so that `a + b` is `b + a`.
        let order = |e: ExprId| (self.as_word(e).is_some(), e);
        if (op.commutes() || op == Op::MulAdd) && order(args[0]) > order(args[1]) {
            args.swap(0, 1);
        }
        let simpler = match op {
            Op::Cast | Op::Narrow | Op::Reinterpret => casts::simplify(self, op, ty, args[0]),
            _ => index::simplify(self, op, &args).or_else(|| rules::apply(self, op, ty, &args)),
        };
        self.folded_by_range(simpler.unwrap_or_else(|| self.raw(op, ty, &args)))
    }

    fn folded_by_range(&self, e: ExprId) -> ExprId {
        let range = self.range(e);
        if range.lo == range.hi && !self.has(e, Flags::EFFECT) { self.number(self.ty(e), range.lo) } else { e }
    }
}
