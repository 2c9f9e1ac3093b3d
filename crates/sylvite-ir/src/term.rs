//! An expression together with its arena, so that formulas can be written with operators.

use crate::{ExprId, Ir, Op, Type};
use std::ops;

/// An expression that knows its arena. A number beside it takes its type; results are simplified.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    /// The arena.
    pub ir: &'a Ir,
    /// The expression.
    pub id: ExprId,
}

/// What can stand beside a [`Term`]: another one, an id or a number.
pub trait Operand {
    /// The expression, of type `ty` if it is a number.
    fn to_expr(self, ir: &Ir, ty: Type) -> ExprId;
}

impl Operand for Term<'_> {
    fn to_expr(self, _: &Ir, _: Type) -> ExprId {
        self.id
    }
}

impl Operand for ExprId {
    fn to_expr(self, _: &Ir, _: Type) -> ExprId {
        self
    }
}

impl Operand for i64 {
    fn to_expr(self, ir: &Ir, ty: Type) -> ExprId {
        ir.number(ty, self)
    }
}

impl Operand for f64 {
    fn to_expr(self, ir: &Ir, ty: Type) -> ExprId {
        ir.float(ty, self)
    }
}

impl Ir {
    /// `id`, ready for operators.
    pub fn term(&self, id: ExprId) -> Term<'_> {
        Term { ir: self, id }
    }
}

macro_rules! methods {
    ($($name:ident $op:ident,)*) => {$(
        #[doc = concat!("[`Op::", stringify!($op), "`]")]
        pub fn $name(self, other: impl Operand) -> Self {
            self.binary(Op::$op, self.like(other))
        }
    )*};
}

impl Term<'_> {
    /// Its type.
    pub fn ty(self) -> Type {
        self.ir.ty(self.id)
    }

    /// `value`, with this term's type if it is a number.
    pub fn like(self, value: impl Operand) -> Self {
        self.ir.term(value.to_expr(self.ir, self.ty()))
    }

    /// An operation whose result has this term's type.
    pub fn unary(self, op: Op) -> Self {
        self.ir.term(self.ir.unary(op, self.id))
    }

    fn binary(self, op: Op, other: Self) -> Self {
        self.ir.term(self.ir.binary(op, self.id, other.id))
    }

    methods! { min Min, max Max, eq Eq, lt Lt, le Le, }

    /// `self > other`
    pub fn gt(self, other: impl Operand) -> Self {
        self.like(other).lt(self)
    }

    /// `self >= other`
    pub fn ge(self, other: impl Operand) -> Self {
        self.like(other).le(self)
    }

    /// Whether a float is NaN.
    pub fn is_nan(self) -> Self {
        !self.eq(self)
    }

    /// `self * factor + addend`, as [`Op::MulAdd`].
    pub fn mul_add(self, factor: impl Operand, addend: impl Operand) -> Self {
        self.ir.term(self.ir.make(Op::MulAdd, self.ty(), &[self.id, self.like(factor).id, self.like(addend).id]))
    }

    /// `then` where this condition holds, and `otherwise` elsewhere.
    pub fn select(self, then: Self, otherwise: impl Operand) -> Self {
        self.ir.term(self.ir.select(self.id, then.id, then.like(otherwise).id))
    }

    /// [`Op::Cast`]
    pub fn cast(self, to: Type) -> Self {
        self.ir.term(self.ir.cast(to, self.id))
    }

    /// [`Op::Reinterpret`]
    pub fn reinterpret(self, to: Type) -> Self {
        self.ir.term(self.ir.make(Op::Reinterpret, to.with_lanes(self.ty().lanes), &[self.id]))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident $operand_type:expr,)*) => {$(
        impl<T: Operand> ops::$trait<T> for Term<'_> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                let ty = $operand_type(self.ty());
                self.binary(Op::$op, self.ir.term(other.to_expr(self.ir, ty)))
            }
        }
    )*};
}

operators! {
    Add add Add Type::from, Sub sub Sub Type::from, Mul mul Mul Type::from, Div div Div Type::from,
    Rem rem Mod Type::from, BitAnd bitand And Type::from, BitOr bitor Or Type::from, BitXor bitxor Xor Type::from,
    Shl shl Shl Type::unsigned, Shr shr Shr Type::unsigned,
}

impl ops::Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.ty().is_float() { self.unary(Op::Neg) } else { self.like(0) - self }
    }
}

impl ops::Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Op::Not)
    }
}
