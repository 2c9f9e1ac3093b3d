//! The math library, written once in the IR so that it vectorizes and gives the same bits on every back end.
//!
//! The functions use no branches and no tables. `docs/math.md` gives their errors.

mod angle;
mod constants;
mod double_double;
mod erf;
mod exp;
mod fast;
mod float;
mod hyperbolic;
mod hypot;
mod inverse_trig;
mod log;
mod pow;
#[cfg(test)]
mod tests;
mod trig;

use crate::eval::Tape;
use crate::{ExprId, Ir, Range, Type};
use std::sync::OnceLock;

macro_rules! functions {
    ($($variant:ident $name:literal $arity:literal,)*) => {
        /// A function of the math library.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        pub enum MathFn {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl MathFn {
            /// Every function.
            pub const ALL: &[MathFn] = &[$(MathFn::$variant),*];

            /// The name that users call it by.
            pub fn name(self) -> &'static str {
                match self { $(MathFn::$variant => $name,)* }
            }

            /// How many operands it takes.
            pub fn arity(self) -> usize {
                match self { $(MathFn::$variant => $arity,)* }
            }
        }
    };
}

functions! {
    Exp "exp" 1, Log "log" 1, Pow "pow" 2,
    Sin "sin" 1, Cos "cos" 1, Tan "tan" 1, Asin "asin" 1, Acos "acos" 1, Atan "atan" 1, Atan2 "atan2" 2,
    Sinh "sinh" 1, Cosh "cosh" 1, Tanh "tanh" 1, Asinh "asinh" 1, Acosh "acosh" 1, Atanh "atanh" 1,
    Erf "erf" 1, Hypot "hypot" 2,
    FastExp "fast_exp" 1, FastLog "fast_log" 1, FastPow "fast_pow" 2, FastSin "fast_sin" 1, FastCos "fast_cos" 1,
    FastInverse "fast_inverse" 1, FastInverseSqrt "fast_inverse_sqrt" 1,
}

/// `function` of f32 or f64 operands, in plain arithmetic.
///
/// A select whose condition is marked [`Op::Likely`](crate::Op::Likely) has a costly second arm, which a back end may
/// skip when no lane needs it. On f64, a `fast_` form is the precise function.
pub fn expand(ir: &Ir, function: MathFn, args: &[ExprId]) -> ExprId {
    use MathFn::*;
    let (a, b) = (ir.term(args[0]), ir.term(args[function.arity() - 1]));
    let result = match function {
        FastExp if float::is_single(a) => fast::exp(a),
        FastLog if float::is_single(a) => fast::log(a),
        FastPow if float::is_single(a) => fast::pow(a, b),
        FastSin if float::is_single(a) => fast::sin(a),
        FastCos if float::is_single(a) => fast::cos(a),
        // The hardware's estimates differ from one processor to the next.
        FastInverse => a.like(1) / a,
        FastInverseSqrt => a.like(1) / float::sqrt(a),
        Exp | FastExp => exp::exp(a),
        Log | FastLog => log::log(a),
        Pow | FastPow => pow::pow(a, b),
        Sin | FastSin => trig::sin(a),
        Cos | FastCos => trig::cos(a),
        Tan => trig::tan(a),
        Asin => inverse_trig::asin(a),
        Acos => inverse_trig::acos(a),
        Atan => inverse_trig::atan(a),
        Atan2 => inverse_trig::atan2(a, b),
        Sinh => hyperbolic::sinh(a),
        Cosh => hyperbolic::cosh(a),
        Tanh => hyperbolic::tanh(a),
        Asinh => hyperbolic::asinh(a),
        Acosh => hyperbolic::acosh(a),
        Atanh => hyperbolic::atanh(a),
        Erf => erf::erf(a),
        Hypot => hypot::hypot(a, b),
    };
    result.id
}

/// The value of `function`, computed by the same steps as compiled code takes.
pub(crate) fn evaluate(function: MathFn, ty: Type, operands: [u64; 2], has_fma: bool) -> u64 {
    static TAPES: [[[OnceLock<Tape>; 2]; 2]; MathFn::ALL.len()] =
        [const { [const { [const { OnceLock::new() }; 2] }; 2] }; _];
    let tape = TAPES[function as usize][usize::from(ty.bits == 64)][usize::from(has_fma)].get_or_init(|| {
        let ir = Ir::new(has_fma);
        let args = ["a", "b"].map(|name| ir.var(ir.new_var(name, ty, Range::of(ty))));
        Tape::new(&ir, &[expand(&ir, function, &args[..function.arity()])])
    });
    tape.evaluate(|var| operands[var.index()])[0]
}
