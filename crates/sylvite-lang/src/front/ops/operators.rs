//! Rust's operators on expressions, variables and parameters.

use super::{binary, negate, not};
use crate::front::{AnyParam, Expr, Param, RDom, RVar, Var};
use std::ops;
use sylvite_ir::Op;

macro_rules! operators {
    (@each $generics:tt $left:ty, $right:ty) => {
        operators!(@one $generics $left, $right, Add add Add);
        operators!(@one $generics $left, $right, Sub sub Sub);
        operators!(@one $generics $left, $right, Mul mul Mul);
        operators!(@one $generics $left, $right, Div div Div);
        operators!(@one $generics $left, $right, Rem rem Mod);
        operators!(@one $generics $left, $right, BitAnd bitand And);
        operators!(@one $generics $left, $right, BitOr bitor Or);
        operators!(@one $generics $left, $right, BitXor bitxor Xor);
        operators!(@one $generics $left, $right, Shl shl Shl);
        operators!(@one $generics $left, $right, Shr shr Shr);
    };
    (@one [$($generics:tt)*] $left:ty, $right:ty, $trait:ident $method:ident $op:ident) => {
        impl<$($generics)*> ops::$trait<$right> for $left {
            type Output = Expr;

            #[track_caller]
            fn $method(self, other: $right) -> Expr {
                binary(Op::$op, self.into(), other.into())
            }
        }
    };
    ($([$($generic:ident)?] $operand:ty,)*) => {$(
        operators!(@each [R: Into<Expr>, $($generic)?] $operand, R);
        operators!(@each [$($generic)?] i32, $operand);
        operators!(@each [$($generic)?] f64, $operand);

        impl<$($generic)?> ops::Neg for $operand {
            type Output = Expr;

            #[track_caller]
            fn neg(self) -> Expr {
                negate(self.into())
            }
        }

        impl<$($generic)?> ops::Not for $operand {
            type Output = Expr;

            #[track_caller]
            fn not(self) -> Expr {
                not(self)
            }
        }
    )*};
}

operators! { [] Expr, [] &Expr, [] Var, [] RVar, [] &RVar, [] &RDom, [] &AnyParam, [T] &Param<T>, }

/// Adds in order, starting from the first term. No terms give 0.
impl std::iter::Sum for Expr {
    fn sum<I: Iterator<Item = Expr>>(terms: I) -> Expr {
        terms.reduce(|sum, term| sum + term).unwrap_or_else(|| Expr::from(0))
    }
}

// Rust's comparison operators can only give a bool, so these are methods.
macro_rules! comparisons {
    (@one $name:ident $symbol:literal |$a:ident, $b:ident| $body:expr) => {
        #[doc = concat!("`self ", $symbol, " other`")]
        #[track_caller]
        pub fn $name(&self, other: impl Into<Expr>) -> Expr {
            let ($a, $b) = (Expr::from(self), other.into());
            $body
        }
    };
    ($($operand:ty),*) => {$(
        impl $operand {
            comparisons!(@one eq "==" |a, b| binary(Op::Eq, a, b));
            comparisons!(@one ne "!=" |a, b| not(binary(Op::Eq, a, b)));
            comparisons!(@one lt "<" |a, b| binary(Op::Lt, a, b));
            comparisons!(@one le "<=" |a, b| binary(Op::Le, a, b));
            comparisons!(@one gt ">" |a, b| binary(Op::Lt, b, a));
            comparisons!(@one ge ">=" |a, b| binary(Op::Le, b, a));
        }
    )*};
}

comparisons!(Expr, Var, RVar, AnyParam);
