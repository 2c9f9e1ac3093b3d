//! The functions that text can call without defining them.

use crate::front::{Expr, Reduction, ops};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;
use sylvite_ir::math::MathFn;
use sylvite_runtime::ElementType;

/// A built-in function, by the arguments that it takes.
#[derive(Clone, Copy)]
pub(super) enum Builtin {
    One(fn(Expr) -> Expr),
    Two(fn(Expr, Expr) -> Expr),
    Three(fn(Expr, Expr, Expr) -> Expr),
    /// Takes two values or more.
    Many(fn(Vec<Expr>) -> Expr),
    /// Takes a type and a value.
    Typed(fn(ElementType, Expr) -> Expr),
    /// Takes a condition, a value, a message, and values for its gaps.
    Reporting(fn(Expr, Expr, &str, Vec<Expr>) -> Expr),
    /// Takes a seed, which is 0 if it is left out.
    Random(fn(Expr) -> Expr),
    Cast(ElementType),
    Math(MathFn),
    Reduce(Reduction),
    Select,
    Undef,
    FromBits,
    Param,
    Promise,
}

macro_rules! of_ops {
    ($($shape:ident: $($name:ident)*;)*) => { [$($((stringify!($name), Builtin::$shape(ops::$name)),)*)*] };
}

pub(super) static BUILTINS: LazyLock<FxHashMap<&'static str, Builtin>> = LazyLock::new(|| {
    let mut all = FxHashMap::default();
    all.extend(ElementType::ALL.iter().map(|&element| (element.name(), Builtin::Cast(element))));
    all.extend(MathFn::ALL.iter().map(|&function| (function.name(), Builtin::Math(function))));
    all.extend(Reduction::ALL.map(|reduction| (reduction.name(), Builtin::Reduce(reduction))));
    // A few of these replace the library's own, because the front end has further rules for them.
    all.extend(of_ops! {
        One: abs popcount count_leading_zeros count_trailing_zeros likely print strict_float
            sqrt floor ceil round trunc fract is_nan is_inf is_finite;
        Two: pow fast_pow hypot absd widening_add widening_sub widening_mul widening_shift_left widening_shift_right
            widen_right_add widen_right_sub widen_right_mul saturating_add saturating_sub
            halving_add rounding_halving_add halving_sub rounding_shift_right rounding_shift_left
            div_round_to_zero mod_round_to_zero;
        Three: clamp lerp mul_add mul_shift_right rounding_mul_shift_right;
        Typed: cast saturating_cast reinterpret;
        Reporting: require print_when;
        Random: random_uint random_int random_float;
    });
    all.extend([
        ("min", Builtin::Many(ops::min_of)),
        ("max", Builtin::Many(ops::max_of)),
        ("mux", Builtin::Many(|mut args| ops::mux(args.remove(0), args))),
        ("select", Builtin::Select),
        ("undef", Builtin::Undef),
        ("from_bits", Builtin::FromBits),
        ("param", Builtin::Param),
        ("unsafe_promise_clamped", Builtin::Promise),
    ]);
    all
});
