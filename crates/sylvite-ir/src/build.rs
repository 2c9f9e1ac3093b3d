//! Short names for building and inspecting common expressions. Everything built here is simplified.

use crate::{ArrayId, ExprId, Ir, Op, Type, VarId, eval};

macro_rules! binary {
    ($($name:ident $op:ident,)*) => {$(
        #[doc = concat!("[`Op::", stringify!($op), "`]")]
        pub fn $name(&self, a: ExprId, b: ExprId) -> ExprId {
            self.binary(Op::$op, a, b)
        }
    )*};
}

impl Ir {
    /// The constant with these bits.
    pub fn constant(&self, ty: Type, word: u64) -> ExprId {
        self.raw(Op::Const(word), ty, &[])
    }

    /// A whole number as a constant of any type, wrapped or rounded to fit.
    pub fn number(&self, ty: Type, value: impl Into<i128>) -> ExprId {
        let value = value.into();
        if ty.is_float() { self.float(ty, value as f64) } else { self.constant(ty, ty.wrap(value)) }
    }

    /// The float constant nearest to `value`.
    pub fn float(&self, ty: Type, value: f64) -> ExprId {
        self.constant(ty, eval::float_word(ty, value))
    }

    /// An index constant.
    pub fn index(&self, value: i64) -> ExprId {
        self.constant(Type::INDEX, value as u64)
    }

    /// A bool constant.
    pub fn bool(&self, value: bool) -> ExprId {
        self.constant(Type::BOOL, value.into())
    }

    /// The value of a variable.
    pub fn var(&self, var: VarId) -> ExprId {
        self.raw(Op::Var(var), self.var_info(var).ty, &[])
    }

    /// An element of an array.
    pub fn load(&self, array: ArrayId, at: &[ExprId]) -> ExprId {
        self.raw(Op::Load(array), self.array_info(array).ty, at)
    }

    /// An operation whose result has its operand's type.
    pub fn unary(&self, op: Op, a: ExprId) -> ExprId {
        self.make(op, self.ty(a), &[a])
    }

    /// A comparison, or an operation whose result has its first operand's type.
    pub fn binary(&self, op: Op, a: ExprId, b: ExprId) -> ExprId {
        let ty = self.ty(a);
        self.make(op, if op.is_comparison() { ty.mask() } else { ty }, &[a, b])
    }

    binary! {
        add Add, sub Sub, mul Mul, div Div, rem Mod, min Min, max Max, eq Eq, lt Lt, le Le, and And, or Or,
    }

    /// [`Op::Not`]
    pub fn not(&self, a: ExprId) -> ExprId {
        self.unary(Op::Not, a)
    }

    /// `a` plus a constant.
    pub fn offset(&self, a: ExprId, by: i64) -> ExprId {
        self.add(a, self.number(self.ty(a), by))
    }

    /// `a / b` rounded up, for a positive `b`.
    pub fn div_ceil(&self, a: ExprId, b: ExprId) -> ExprId {
        self.div(self.add(a, self.offset(b, -1)), b)
    }

    /// `max(min(a, hi), lo)`
    pub fn clamp(&self, a: ExprId, lo: ExprId, hi: ExprId) -> ExprId {
        self.max(self.min(a, hi), lo)
    }

    /// [`Op::Select`]
    pub fn select(&self, condition: ExprId, then: ExprId, otherwise: ExprId) -> ExprId {
        self.make(Op::Select, self.ty(then), &[condition, then, otherwise])
    }

    /// Converts each lane of `a` to the scalar type of `to`.
    pub fn cast(&self, to: Type, a: ExprId) -> ExprId {
        self.make(Op::Cast, to.with_lanes(self.ty(a).lanes), &[a])
    }

    /// Whether every scalar condition holds.
    pub fn all(&self, conditions: impl IntoIterator<Item = ExprId>) -> ExprId {
        conditions.into_iter().fold(self.bool(true), |all, next| self.and(all, next))
    }

    /// The bits of `e`, if it is a constant.
    pub fn as_word(&self, e: ExprId) -> Option<u64> {
        if let Op::Const(word) = self.op(e) { Some(word) } else { None }
    }

    /// The value of `e`, if it is an integer or bool constant that fits an i64.
    pub fn as_int(&self, e: ExprId) -> Option<i64> {
        let (word, ty) = (self.as_word(e)?, self.ty(e));
        if ty.is_float() { None } else { ty.integer(word).try_into().ok() }
    }

    /// The value of `e`, if it is a float constant.
    pub fn as_float(&self, e: ExprId) -> Option<f64> {
        let (word, ty) = (self.as_word(e)?, self.ty(e));
        ty.is_float().then(|| eval::float_value(ty, word))
    }

    /// The value of the bool `e`, if it is a constant.
    pub fn as_bool(&self, e: ExprId) -> Option<bool> {
        self.as_word(e).map(|word| word != 0)
    }

    /// The variable that `e` is, if it is one.
    pub fn as_var(&self, e: ExprId) -> Option<VarId> {
        if let Op::Var(var) = self.op(e) { Some(var) } else { None }
    }
}
