//! The free functions that build expressions.

use crate::domain::PyRDom;
use crate::error::{OrRaise, refusal};
use crate::func::PyFunc;
use crate::operand::{Operand, Term, expr, exprs, terms};
use crate::scalar::Element;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};
use sylvite::{ElementType, Expr, Reduction};
use sylvite_lang::front::ops;

macro_rules! functions {
    (
        plain { $($name:ident($($arg:ident),*) $doc:literal,)* }
        typed { $($typed:ident($($typed_arg:ident),*) $typed_doc:literal,)* }
        casts { $($cast:ident $element:ident,)* }
        saturating { $($saturating:ident $limits:ident,)* }
        others { $($other:ident,)* }
    ) => {
        $(#[doc = $doc] #[pyfunction] fn $name($($arg: Term),*) -> Term { Term(ops::$name($($arg.0),*)) })*

        $(#[doc = $typed_doc] #[pyfunction] fn $typed(r#type: Element, $($typed_arg: Term),*) -> Term {
            Term(ops::$typed(r#type.0, $($typed_arg.0),*))
        })*

        /// Their names are those of Rust's types.
        mod casts {
            use super::{ElementType, Term, ops, pyfunction};

            $(#[doc = concat!("`a` converted to ", stringify!($cast), ".")] #[pyfunction] pub fn $cast(a: Term) -> Term {
                Term(ops::cast(ElementType::$element, a.0))
            })*
        }

        $(#[doc = concat!("The ", stringify!($limits), " nearest to `a`.")] #[pyfunction] fn $saturating(a: Term) -> Term {
            Term(ops::saturating_cast(ElementType::$limits, a.0))
        })*

        pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
            $(module.add_function(wrap_pyfunction!($name, module)?)?;)*
            $(module.add_function(wrap_pyfunction!($typed, module)?)?;)*
            $(module.add_function(wrap_pyfunction!(casts::$cast, module)?)?;)*
            $(module.add_function(wrap_pyfunction!($saturating, module)?)?;)*
            $(module.add_function(wrap_pyfunction!($other, module)?)?;)*
            Ok(())
        }
    };
}

functions! {
    plain {
        abs(a) "The magnitude. That of a signed integer is unsigned.",
        absd(a, b) "The distance between `a` and `b`. That of integers is unsigned.",
        acos(a) "The inverse cosine.",
        acosh(a) "The inverse hyperbolic cosine.",
        asin(a) "The inverse sine.",
        asinh(a) "The inverse hyperbolic sine.",
        atan(a) "The inverse tangent.",
        atan2(y, x) "The angle of the point (`x`, `y`).",
        atanh(a) "The inverse hyperbolic tangent.",
        ceil(a) "Rounds up to a whole number.",
        clamp(a, lo, hi) "`max(min(a, hi), lo)`, in the type of `a`.",
        cos(a) "The cosine of an angle in radians.",
        cosh(a) "The hyperbolic cosine.",
        count_leading_zeros(a) "How many of an integer's highest bits are clear.",
        count_trailing_zeros(a) "How many of an integer's lowest bits are clear.",
        div_round_to_zero(a, b) "`a / b` rounded toward zero, as in C.",
        erf(a) "The error function.",
        exp(a) "e to the power `a`.",
        fast_cos(a) "A cheaper, less exact `cos`.",
        fast_exp(a) "A cheaper, less exact `exp` that underflows to 0.",
        fast_inverse(a) "`1 / a` in f32.",
        fast_inverse_sqrt(a) "`1 / sqrt(a)` in f32.",
        fast_log(a) "A cheaper, less exact `log`.",
        fast_pow(a, b) "A cheaper, less exact `pow` of a base that is not negative.",
        fast_sin(a) "A cheaper, less exact `sin`.",
        floor(a) "Rounds down to a whole number.",
        fract(a) "What is left after `trunc`.",
        halving_add(a, b) "`(a + b) / 2` rounded down, without overflow.",
        halving_sub(a, b) "`(a - b) / 2` rounded down, without overflow in the difference.",
        hypot(a, b) "The length of the vector (`a`, `b`).",
        is_finite(a) "Whether a float is neither infinite nor NaN.",
        is_inf(a) "Whether a float is infinite.",
        is_nan(a) "Whether a float is NaN.",
        lerp(zero, one, weight) "Blends from `zero` to `one` as `weight` goes from 0 to 1, or to its unsigned maximum.",
        likely(a) "Marks the usual outcome of the `min`, `max`, `clamp` or `select` around it.",
        log(a) "The natural logarithm.",
        mod_round_to_zero(a, b) "The remainder of `div_round_to_zero`, which has the sign of `a`.",
        mul_add(a, b, c) "`a * b + c` as one operation, even inside `strict_float`.",
        mul_shift_right(a, b, amount) "`(a * b) >> amount` without overflow in the product, held to the type's range.",
        popcount(a) "How many bits of an integer are set.",
        pow(base, exponent) "`base` to the power `exponent`.",
        round(a) "Rounds to the nearest whole number, ties to even.",
        rounding_halving_add(a, b) "`(a + b) / 2` rounded up, without overflow.",
        rounding_mul_shift_right(a, b, amount) "`mul_shift_right`, rounded to the nearest.",
        rounding_shift_left(a, amount) "`a << amount`; a negative amount is a `rounding_shift_right`.",
        rounding_shift_right(a, amount) "`a >> amount`, rounded to the nearest with halves going up.",
        saturating_add(a, b) "`a + b`, held to the type's range.",
        saturating_sub(a, b) "`a - b`, held to the type's range.",
        sin(a) "The sine of an angle in radians.",
        sinh(a) "The hyperbolic sine.",
        sqrt(a) "The square root.",
        strict_float(a) "`a`, with every product in it rounded before it is added.",
        tan(a) "The tangent of an angle in radians.",
        tanh(a) "The hyperbolic tangent.",
        trunc(a) "Rounds toward zero.",
        widen_right_add(a, b) "`a + b`, where `b` has half the width of `a`.",
        widen_right_mul(a, b) "`a * b`, where `b` has half the width of `a`.",
        widen_right_sub(a, b) "`a - b`, where `b` has half the width of `a`.",
        widening_add(a, b) "`a + b` at twice the width.",
        widening_mul(a, b) "`a * b` at twice the width.",
        widening_shift_left(a, amount) "`a << amount` at twice the width.",
        widening_shift_right(a, amount) "`a >> amount` at twice the width.",
        widening_sub(a, b) "`a - b` at twice the width, signed.",
    }
    typed {
        cast(a) "Converts to a type. Integers wrap; floats go toward zero and saturate, with NaN giving 0.",
        extract_bits(a, lowest) "The bits of `a` from position `lowest` up, as a value of a type.",
        reinterpret(a) "The same bits as another type of the same width.",
        saturating_cast(a) "Converts to the nearest value that a type can hold.",
        undef() "A value that is not stored: the element keeps what it held.",
    }
    casts { i8 I8, i16 I16, i32 I32, i64 I64, u8 U8, u16 U16, u32 U32, u64 U64, f16 F16, bf16 BF16, f32 F32, f64 F64, }
    saturating { i8_sat I8, i16_sat I16, i32_sat I32, i64_sat I64, u8_sat U8, u16_sat U16, u32_sat U32, u64_sat U64, }
    others {
        concat_bits, logical_not, max, min, mux, print_when, random_float, random_int, random_uint, reduce, require,
        select, tuple_of, promise_clamped,
    }
}

/// The opposite of a bool.
#[pyfunction]
fn logical_not(a: Term) -> Term {
    Term(ops::not(a.0))
}

/// The bits of `parts` side by side, the first lowest.
#[pyfunction]
fn concat_bits(parts: &Bound<'_, PyAny>) -> PyResult<Term> {
    Ok(Term(ops::concat_bits(exprs(parts)?)))
}

/// The least of the values. On floats it ignores a NaN.
#[pyfunction]
#[pyo3(signature = (*values))]
fn min(values: &Bound<'_, PyTuple>) -> PyResult<Term> {
    Ok(Term(ops::min_of(exprs(values)?)))
}

/// The greatest of the values. On floats it ignores a NaN.
#[pyfunction]
#[pyo3(signature = (*values))]
fn max(values: &Bound<'_, PyTuple>) -> PyResult<Term> {
    Ok(Term(ops::max_of(exprs(values)?)))
}

/// `a`, which the compiler may take to be between `lo` and `hi`.
///
/// This is unsafe: if it is not, memory outside the buffers may be read or written.
#[pyfunction(name = "unsafe_promise_clamped")]
fn promise_clamped(a: Term, lo: Term, hi: Term) -> Term {
    // SAFETY: the promise passes to the Python caller, as the name and the documentation say.
    Term(unsafe { ops::unsafe_promise_clamped(a.0, lo.0, hi.0) })
}

fn one_or_tuple(py: Python<'_>, mut values: Vec<Expr>, tuple: bool) -> PyResult<Py<PyAny>> {
    match values.len() {
        1 if !tuple => Term(values.remove(0)).into_py_any(py),
        _ => PyTuple::new(py, terms(values))?.into_py_any(py),
    }
}

/// `select(condition, value, ..., otherwise)`: the value after the first condition that holds. Values may be tuples.
#[pyfunction]
#[pyo3(signature = (*args))]
fn select(args: &Bound<'_, PyTuple>) -> PyResult<Py<PyAny>> {
    let mut tuples = args.iter().map(|arg| exprs(&arg)).collect::<PyResult<Vec<_>>>()?;
    let otherwise = tuples.pop().filter(|_| args.len() >= 3 && args.len() % 2 == 1);
    let otherwise =
        otherwise.ok_or_else(|| refusal("`select` takes pairs of condition and value, then a last value"))?;
    let mut tuples = tuples.into_iter();
    let cases: Vec<_> = std::iter::from_fn(|| tuples.next().zip(tuples.next())).collect();
    let tuple = args.get_item(1)?.is_instance_of::<PyTuple>();
    one_or_tuple(args.py(), ops::select_tuples(&cases, &otherwise).or_raise()?, tuple)
}

/// The value or tuple at position `index`, or the last one if there is no such position.
#[pyfunction]
fn mux(index: Term, values: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
    let tuples = match values.is_instance_of::<Operand>() {
        true => exprs(values)?.into_iter().map(|value| vec![value]).collect(),
        false => values.try_iter()?.map(|value| exprs(&value?)).collect::<PyResult<Vec<_>>>()?,
    };
    one_or_tuple(values.py(), ops::mux_tuples(&index.0, &tuples).or_raise()?, false)
}

/// The expressions that a sequence or a call holds.
#[pyfunction]
fn tuple_of(values: &Bound<'_, PyAny>) -> PyResult<Vec<Term>> {
    exprs(values).map(terms)
}

/// Strings and values, as a message with a space between each two.
fn message(parts: &Bound<'_, PyTuple>) -> PyResult<(String, Vec<Expr>)> {
    let (mut words, mut values) = (Vec::new(), Vec::new());
    for part in parts {
        if let Ok(text) = part.cast::<PyString>() {
            words.push(text.to_string_lossy().replace('{', "{{").replace('}', "}}"));
        } else {
            words.push("{}".to_owned());
            values.push(expr(&part)?);
        }
    }
    Ok((words.join(" "), values))
}

/// The first value among `parts`. Each time it is computed while `condition` holds, all of them are printed.
#[pyfunction]
#[pyo3(signature = (condition, *parts))]
fn print_when(condition: Term, parts: &Bound<'_, PyTuple>) -> PyResult<Term> {
    let (text, values) = message(parts)?;
    let first = values.first().ok_or_else(|| refusal("`print` needs a value to stand for"))?;
    Ok(Term(ops::print_when(condition.0, first, &text, &values)))
}

/// `value`. A call fails, with `parts` as its message, if a result depends on a point where `condition` is false.
#[pyfunction]
#[pyo3(signature = (condition, value, *parts))]
fn require(condition: Term, value: Term, parts: &Bound<'_, PyTuple>) -> PyResult<Term> {
    let (text, values) = message(parts)?;
    Ok(Term(ops::require(condition.0, value.0, &text, values)))
}

macro_rules! random {
    ($($name:ident $doc:literal,)*) => {$(
        #[doc = $doc]
        #[pyfunction]
        #[pyo3(signature = (seed = None))]
        fn $name(seed: Option<Term>) -> Term {
            Term(ops::$name(seed.map_or(Expr::integer(0), |seed| seed.0)))
        }
    )*};
}

random! {
    random_float "A random f32 from 0 up to 1, which depends only on the seed, the point and the place of the call.",
    random_int "A random i32, which depends only on the seed, the point and the place of the call.",
    random_uint "A random u32, which depends only on the seed, the point and the place of the call.",
}

/// The reduction called `kind` of `value`, which the undefined function `func` is made to compute.
#[pyfunction]
fn reduce(kind: &str, func: &PyFunc, domain: Option<&PyRDom>, value: Term) -> PyResult<Vec<Term>> {
    let reduction = Reduction::ALL.into_iter().find(|reduction| reduction.name() == kind);
    let reduction = reduction.ok_or_else(|| refusal(format!("`{kind}` is not a reduction")))?;
    reduction.build(&func.func, domain.map(|domain| &domain.0), value.0).or_raise().map(terms)
}
