//! Each function against correctly rounded f64 results, with and without fused multiply-add.

use super::MathFn::{self, *};
use super::{evaluate, expand};
use crate::eval::{float_value, float_word};
use crate::random::{is_nan, quiet_bit, same, seeds};
use crate::{ExprId, Ir, Op, Range, Type};
use fastrand::Rng;
use std::f64::consts::FRAC_PI_2;

/// A type, and whether its multiply-add is fused.
type Mode = (Type, bool);

const MODES: [Mode; 4] = [(Type::F32, true), (Type::F32, false), (Type::F64, true), (Type::F64, false)];

/// Arguments with the greatest errors that long sweeps found, and angles that come closest to a right one.
const HARD_CASES: &[(MathFn, f64, f64)] = &[
    (Exp, -10.405937194824219, 0.0),
    (Exp, -10.397676467895508, 0.0),
    (Log, 0.9394415616989136, 0.0),
    (Log, 0.9394245743751526, 0.0),
    (Pow, 46318.0703125, -3.936906576156616),
    (Sin, 368080748544.0, 0.0),
    (Sin, 1.0592716723714688e23, 0.0),
    (Cos, 1.0057832016060043e35, 0.0),
    (Cos, 1.9186013483364526e25, 0.0),
    (Tan, 29771.30078125, 0.0),
    (Tan, 2.2456934274156675e36, 0.0),
    (Tanh, 0.06202325597405434, 0.0),
    (Tanh, 0.06242450699210167, 0.0),
    (Cos, 7.729178919452902e28, 0.0),
    (Tan, 7.729178919452902e28, 0.0),
    (Sin, 1.0638745296653083e256, 0.0),
    (Cos, 5.319372648326541e255, 0.0),
    (Tan, 5.319372648326541e255, 0.0),
];

fn precise_functions() -> impl Iterator<Item = MathFn> {
    MathFn::ALL.iter().copied().filter(|function| !function.name().starts_with("fast_"))
}

fn reference(function: MathFn, [a, b]: [f64; 2]) -> f64 {
    match function {
        Exp | FastExp => pxfm::f_exp(a),
        Log | FastLog => pxfm::f_log(a),
        Pow | FastPow => pxfm::f_pow(a, b),
        Sin | FastSin => pxfm::f_sin(a),
        Cos | FastCos => pxfm::f_cos(a),
        Tan => pxfm::f_tan(a),
        Asin => pxfm::f_asin(a),
        Acos => pxfm::f_acos(a),
        Atan => pxfm::f_atan(a),
        Atan2 => pxfm::f_atan2(a, b),
        Sinh => pxfm::f_sinh(a),
        Cosh => pxfm::f_cosh(a),
        Tanh => pxfm::f_tanh(a),
        Asinh => pxfm::f_asinh(a),
        Acosh => pxfm::f_acosh(a),
        Atanh => pxfm::f_atanh(a),
        Erf => pxfm::f_erf(a),
        Hypot => pxfm::f_hypot(a, b),
        FastInverse => 1.0 / a,
        FastInverseSqrt => 1.0 / a.sqrt(),
    }
}

fn rounded(ty: Type, value: f64) -> f64 {
    float_value(ty, float_word(ty, value))
}

fn value(function: MathFn, (ty, has_fma): Mode, args: [f64; 2]) -> f64 {
    float_value(ty, evaluate(function, ty, args.map(|arg| float_word(ty, arg)), has_fma))
}

/// How far `actual` is from `expected`, in units in the last place of `ty`. Overflow counts as one step.
fn ulps(ty: Type, actual: f64, expected: f64) -> f64 {
    if actual.is_nan() || expected.is_nan() {
        return if actual.is_nan() == expected.is_nan() { 0.0 } else { f64::INFINITY };
    }
    if ty == Type::F64 {
        let place = |value: f64| i128::from(value.abs().to_bits()) * value.signum() as i128;
        return place(actual).abs_diff(place(expected)) as f64;
    }
    let [actual, expected] = [actual, expected].map(|value| value.clamp(-(2f64.powi(128)), 2f64.powi(128)));
    let binade = f64::from_bits(expected.to_bits() & f64::INFINITY.to_bits()).clamp(2f64.powi(-126), 2f64.powi(127));
    (actual - expected).abs() / (binade * f64::from(f32::EPSILON))
}

/// An f64 reference is itself up to half a unit out, so 3 from it is within 4 of the truth.
fn tolerance(ty: Type) -> f64 {
    if ty == Type::F64 { 3.0 } else { 4.0 }
}

/// The magnitude at which the exponential underflows.
fn exp_limit(ty: Type) -> f64 {
    if ty == Type::F64 { 746.0 } else { 105.0 }
}

/// Any value, or one from a range in which some function is delicate.
fn random_argument(rng: &mut Rng, ty: Type) -> f64 {
    let signed = 2.0 * rng.f64() - 1.0;
    match rng.u32(..10) {
        0 | 1 => float_value(ty, ty.wrap(rng.i128(..))),
        2 => float_value(ty, rng.u64(..4 * quiet_bit(ty)) >> rng.u32(..20)),
        3 => signed * 1.1,
        4 => signed * 7.0,
        5 => signed * exp_limit(ty),
        6 => 1.0 + signed * 2f64.powi(-rng.i32(0..i32::from(ty.bits) - 10)),
        7 => signed * 2f64.powi(rng.i32(-40..70)),
        8 => (rng.i64(..) >> rng.u32(30..64)) as f64 * FRAC_PI_2,
        _ => 1.25 + 0.75 * signed,
    }
}

fn random_arguments(rng: &mut Rng, function: MathFn, ty: Type) -> [f64; 2] {
    let (a, signed) = (rounded(ty, random_argument(rng, ty)), 2.0 * rng.f64() - 1.0);
    let b = match (function, rng.u32(..4)) {
        (Pow, 0) => signed * exp_limit(ty) / a.abs().ln(),
        (Pow, 1) => signed * 4.5,
        (Pow, 2) => (signed * 30.0).round(),
        (_, 0 | 1) => a * signed * 2.0,
        _ => random_argument(rng, ty),
    };
    [a, b]
}

/// Run with `--nocapture`, this prints the errors that `docs/math.md` lists.
#[test]
fn errors_are_within_four_ulp() {
    for function in precise_functions() {
        let greatest = MODES.map(|mode @ (ty, _)| {
            let mut rng = Rng::with_seed(function as u64);
            let hard = HARD_CASES.iter().filter(|case| case.0 == function).map(|&(_, a, b)| [a, b]);
            let error = |args: [f64; 2]| {
                let args = args.map(|arg| rounded(ty, arg));
                let (actual, expected) = (value(function, mode, args), reference(function, args));
                let error = ulps(ty, actual, expected);
                assert!(error <= tolerance(ty), "{function:?}{args:?} in {mode:?} is {actual:e}, not {expected:e}");
                error
            };
            hard.chain(seeds(10_000).map(|_| random_arguments(&mut rng, function, ty))).map(error).fold(0.0, f64::max)
        });
        println!("{:6} {greatest:.2?}", function.name());
    }
}

fn special_values(ty: Type) -> Vec<f64> {
    let infinity = float_word(ty, f64::INFINITY);
    let extremes = [1, 2 * quiet_bit(ty), infinity - 1].map(|word| float_value(ty, word));
    let last_odd = (4 * quiet_bit(ty) - 1) as f64;
    let plain = [0.0, 0.5, 1.0, 2.0, 2.5, 3.0, 5.0, 1000.0, last_odd, last_odd + 1.0, f64::INFINITY, f64::NAN];
    plain.into_iter().chain(extremes).flat_map(|value| [value, -value]).collect()
}

#[test]
fn special_values_are_exact() {
    for (function, mode @ (ty, _)) in precise_functions().flat_map(|function| MODES.map(|mode| (function, mode))) {
        let values = special_values(ty);
        for args in values.iter().flat_map(|&a| values.iter().map(move |&b| [a, b])) {
            let (actual, expected) = (value(function, mode, args), reference(function, args));
            let is_special = |value: f64| !value.is_finite() || value == 0.0 || value.abs() == 1.0;
            let is_right = if is_special(expected) || args[..function.arity()].iter().all(|&arg| arg == 0.0) {
                same(ty, float_word(ty, actual), float_word(ty, expected))
            } else {
                ulps(ty, actual, expected) <= tolerance(ty) && actual.signum() == expected.signum()
            };
            assert!(is_right, "{function:?}{args:?} in {mode:?} is {actual:e}, not {expected:e}");
        }
    }
}

#[test]
fn results_near_overflow_and_underflow_are_right() {
    for (function, mode @ (ty, _)) in [Exp, Sinh, Cosh].into_iter().flat_map(|f| MODES.map(|mode| (f, mode))) {
        let [least, normal, most] = [1, 2 * quiet_bit(ty), float_word(ty, f64::INFINITY) - 1];
        let edges = [least, normal, most].map(|word| float_value(ty, word).ln());
        for edge in edges.into_iter().flat_map(|edge| [edge - 2f64.ln(), edge, edge + 2f64.ln()]) {
            for x in (0..16).map(|step| float_value(ty, float_word(ty, edge) + step - 8)) {
                let (actual, expected) = (value(function, mode, [x, 0.0]), reference(function, [x, 0.0]));
                assert!(ulps(ty, actual, expected) <= tolerance(ty), "{function:?}({x}) in {mode:?} is {actual:e}");
                assert_eq!(actual.is_finite(), rounded(ty, expected).is_finite(), "{function:?}({x}) in {mode:?}");
            }
        }
    }
}

#[test]
fn no_result_depends_on_which_nan_it_was_given() {
    for (&function, (ty, has_fma)) in MathFn::ALL.iter().flat_map(|function| MODES.map(|mode| (function, mode))) {
        let infinity = float_word(ty, f64::INFINITY);
        let nans = [1, quiet_bit(ty), 2 * quiet_bit(ty) - 1].map(|payload| infinity | payload);
        let nans: Vec<u64> = nans.into_iter().flat_map(|nan| [nan, nan | (1 << (ty.bits - 1))]).collect();
        for other in special_values(ty).into_iter().map(|value| float_word(ty, value)) {
            for position in 0..function.arity() {
                let at = |nan| evaluate(function, ty, if position == 0 { [nan, other] } else { [other, nan] }, has_fma);
                assert!(nans.iter().all(|&nan| same(ty, at(nan), at(nans[0]))), "{function:?} of {ty}");
                assert!(is_nan(ty, at(nans[0])) || matches!(function, Pow | FastPow | Hypot), "{function:?} of {ty}");
            }
        }
    }
}

/// Interval analysis counts on these limits.
#[test]
fn bounded_functions_keep_their_bounds() {
    for mode @ (ty, _) in MODES {
        // These take in every f32 remainder that has a sine within 12 ULP of 1.
        let near_peak = (0..20_000).map(|step| float_value(ty, float_word(ty, FRAC_PI_2) + step - 10_000));
        for r in near_peak {
            let ir = Ir::new(mode.1);
            let sine = super::trig::sin_near_zero(ir.term(ir.float(ty, r)));
            assert!(ir.as_float(sine.id).unwrap() <= 1.0, "{r} in {mode:?}");
        }
        assert_eq!(value(Sin, mode, [FRAC_PI_2, 0.0]), 1.0, "{mode:?}");
        for x in (0..4000).map(|step| f64::from(step) / 128.0) {
            assert!([Tanh, Erf].iter().all(|&function| value(function, mode, [x, 0.0]) <= 1.0), "{x} in {mode:?}");
            assert!(value(Exp, mode, [-30.0 * x, 0.0]).is_sign_positive(), "{x} in {mode:?}");
        }
    }
}

/// Run with `--nocapture`, this prints the greatest share of each stated error that is used.
#[test]
fn fast_forms_are_within_their_stated_errors() {
    type Draw = fn(&mut Rng) -> [f64; 2];
    type Limit = fn([f64; 2], f64) -> f64;
    fn positive(rng: &mut Rng) -> f64 {
        if rng.bool() { 0.5 + 1.5 * rng.f64() } else { (250.0 * rng.f64() - 125.0).exp2() }
    }
    fn power(rng: &mut Rng) -> [f64; 2] {
        let base = positive(rng);
        [base, (2.0 * rng.f64() - 1.0) * (86.0 / base.ln().abs()).min(2f64.powi(rng.i32(0..10)))]
    }
    let angle: Draw = |rng| [(2.0 * rng.f64() - 1.0) * 10f64.powi(rng.i32(0..5)), 0.0];
    let wave_limit: Limit = |[x, _], _| 2.5e-7 + 9e-8 * x.abs();
    let forms: [(MathFn, Draw, Limit); 7] = [
        (FastExp, |rng| [-86.9 + 175.6 * rng.f64(), 0.0], |_, exact| 8e-6 * exact),
        (FastLog, |rng| [positive(rng), 0.0], |_, exact| 1.5e-6 * exact.abs()),
        (FastPow, power, |_, exact| (3.5e-6 + 1.5e-6 * exact.ln().abs()) * exact),
        (FastSin, angle, wave_limit),
        (FastCos, angle, wave_limit),
        (FastInverse, |rng| [positive(rng), 0.0], |_, exact| 6e-8 * exact),
        (FastInverseSqrt, |rng| [positive(rng), 0.0], |_, exact| 1.2e-7 * exact),
    ];
    for (function, draw, limit) in forms {
        let greatest = [true, false].map(|has_fma| {
            let mut rng = Rng::with_seed(0);
            let share = |_| {
                let args = draw(&mut rng).map(|arg| rounded(Type::F32, arg));
                let (actual, exact) = (value(function, (Type::F32, has_fma), args), reference(function, args));
                assert!((actual - exact).abs() <= limit(args, exact), "{function:?}{args:?} is {actual}, not {exact}");
                (actual - exact).abs() / limit(args, exact)
            };
            seeds(10_000).map(share).fold(0.0, f64::max)
        });
        println!("{:17} {greatest:.2?}", function.name());
    }
}

#[test]
fn fast_forms_saturate() {
    let infinity = f64::INFINITY;
    for has_fma in [false, true] {
        let at = |function, a, b| value(function, (Type::F32, has_fma), [a, b]);
        assert_eq!([-infinity, -1e30, -87.1, 0.0].map(|x| at(FastExp, x, 0.0)), [0.0, 0.0, 0.0, 1.0]);
        assert_eq!([88.73, 1e30, infinity].map(|x| at(FastExp, x, 0.0)), [infinity; 3]);
        assert_eq!([-1.0, 0.0, 1.0].map(|x| at(FastLog, x, 0.0)), [-infinity, -infinity, 0.0]);
        assert_eq!([-2.0, 0.0, 0.01, 2.2].map(|y| at(FastPow, 0.0, y)), [infinity, 1.0, 0.0, 0.0]);
        assert_eq!([at(FastPow, 1.0, 7.0), at(FastPow, 2.0, 10.0), at(FastPow, 9.0, 99.0)], [1.0, 1024.0, infinity]);
        assert_eq!([at(FastSin, 0.0, 0.0), at(FastCos, 0.0, 0.0)], [0.0, 1.0]);
    }
}

fn expansion(ir: &Ir, function: MathFn, ty: Type) -> ExprId {
    let args = ["a", "b"].map(|name| ir.var(ir.new_var(name, ty, Range::of(ty))));
    expand(ir, function, &args[..function.arity()])
}

#[test]
fn expansions_use_only_operations_that_are_cheap_in_vectors() {
    for (&function, (ty, has_fma)) in MathFn::ALL.iter().flat_map(|function| MODES.map(|mode| (function, mode))) {
        let ir = Ir::new(has_fma);
        for e in ir.post_order(&[expansion(&ir, function, ty)], |_| true) {
            let is_cheap = match ir.op(e) {
                Op::Const(_) | Op::Var(_) => true,
                Op::Math(_) => false,
                Op::Min | Op::Max => ir.ty(e).is_integer(),
                Op::Cast => ir.ty(e).is_float() || !ir.ty(ir.arg(e, 0)).is_float(),
                op => op.is_arithmetic(),
            };
            assert!(is_cheap && !ir.ty(e).is_index(), "{function:?} of {ty} has {:?} of {}", ir.op(e), ir.ty(e));
        }
    }
}

#[test]
fn the_common_path_of_the_most_used_functions_is_short() {
    let budgets = [(Exp, 17), (Log, 25), (Pow, 40), (Sin, 15), (Cos, 17), (Tanh, 19), (FastExp, 14), (FastLog, 17)];
    for (function, budget) in budgets {
        let ir = Ir::new(true);
        let (mut pending, mut needed) = (vec![expansion(&ir, function, Type::F32)], Vec::new());
        while let Some(e) = pending.pop() {
            let args = ir.args(e);
            match ir.op(e) {
                Op::Select if ir.op(args[0]) == Op::Likely => pending.extend([ir.arg(args[0], 0), args[1]]),
                _ if needed.contains(&e) => {}
                _ => {
                    needed.push(e);
                    pending.extend(args);
                }
            }
        }
        let is_free = |e| match ir.op(e) {
            Op::Cast => ir.ty(e).is_integer(),
            op => matches!(op, Op::Const(_) | Op::Var(_) | Op::Reinterpret),
        };
        let count = needed.into_iter().filter(|&e| !is_free(e)).count();
        assert!(count <= budget, "{function:?} takes {count} operations");
    }
}
