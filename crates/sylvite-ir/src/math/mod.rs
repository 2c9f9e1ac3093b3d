//! The math library, written once in the IR so that it vectorizes and gives the same bits on every back end.

use crate::eval::Tape;
use crate::{ExprId, Ir, Range, Type};
use std::sync::OnceLock;

macro_rules! functions {
    ($($variant:ident $name:literal $arity:literal,)*) => {
        /// A function of the math library.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

/// `function` of scalar f32 or f64 operands, in plain arithmetic.
pub fn expand(ir: &Ir, function: MathFn, args: &[ExprId]) -> ExprId {
    let _ = ir;
    unreachable!("{function:?} of {args:?}")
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
