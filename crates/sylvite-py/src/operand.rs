//! The base class of all that can stand in an expression, with Python's operators.

#![allow(unsafe_op_in_unsafe_fn, reason = "PyO3 expands to this inside a macro of ours")]

use crate::error::{OrRaise, expected, refusal};
use crate::expr::PyExpr;
use crate::scalar::number;
use pyo3::IntoPyObjectExt;
use pyo3::basic::CompareOp;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyList, PyTuple};
use sylvite::{Error, Expr, Func, RDom, Source};
use sylvite_ir::Op;
use sylvite_lang::front::ops;

pub enum Value {
    /// What `Expr()` holds.
    Missing,
    Expr(Expr),
    Domain(RDom),
    /// `f[at]`. The function may yet be undefined, or have several values.
    Call(Func, Vec<Expr>),
    /// `f[at] op values` where `f[at]` is not one value. Python computes it for `f[at] += values`, then assigns it.
    Update(Update),
}

pub struct Update {
    pub func: Func,
    pub at: Vec<Expr>,
    pub op: Op,
    pub values: Vec<Expr>,
}

/// Anything that can stand in an expression.
#[pyclass(frozen, subclass, module = "sylvite._native")]
pub struct Operand(pub Value);

pub fn checked(e: Expr) -> PyResult<Expr> {
    e.check().or_raise().map(|()| e)
}

impl Value {
    pub fn expr(&self) -> PyResult<Expr> {
        checked(match self {
            Value::Missing => return Err(refusal("an undefined Expr is used")),
            Value::Expr(e) => e.clone(),
            Value::Domain(domain) => domain.into(),
            Value::Call(func, at) | Value::Update(Update { func, at, .. }) => {
                let own = func.at(Source::from(func).expand_placeholder(at.clone()));
                if let Value::Update(_) = self {
                    own.check().or_raise()?;
                    return Err(refusal(format!("`{}` is used before it is defined", func.name())));
                }
                own
            }
        })
    }

    pub fn tuple(&self) -> PyResult<Vec<Expr>> {
        let Value::Call(func, at) = self else { return Ok(vec![self.expr()?]) };
        func.tuple_at(Source::from(func).expand_placeholder(at.clone())).into_iter().map(checked).collect()
    }
}

/// The expression that an operand or a number stands for; `None` for any other object.
///
/// NumPy's int64 and float64 are what it makes of Python's own numbers, so they are literals too.
pub fn try_expr(object: &Bound<'_, PyAny>) -> PyResult<Option<Expr>> {
    if let Ok(operand) = object.cast::<Operand>() {
        return operand.get().0.expr().map(Some);
    }
    if let Ok(float) = object.cast::<PyFloat>() {
        return Ok(Some(Expr::real(float.value())));
    }
    if object.is_exact_instance_of::<PyInt>() {
        let whole = object.extract::<i64>().map(i128::from).or_else(|_| object.extract::<i128>());
        return whole.map(|whole| Some(Expr::integer(whole))).map_err(|_| refusal("the literal fits no integer type"));
    }
    let small = |value: sylvite::Scalar| value.get::<i64>().and_then(|whole| i32::try_from(whole).ok());
    Ok(number(object)?.map(|value| small(value).map_or_else(|| value.into(), Expr::from)))
}

pub fn expr(object: &Bound<'_, PyAny>) -> PyResult<Expr> {
    try_expr(object)?.ok_or_else(|| expected("an Expr or a number", object))
}

/// One expression, or the items of a tuple or list, or the values of a call.
pub fn exprs(object: &Bound<'_, PyAny>) -> PyResult<Vec<Expr>> {
    if let Ok(tuple) = object.cast::<PyTuple>() {
        tuple.iter().map(|item| expr(&item)).collect()
    } else if let Ok(list) = object.cast::<PyList>() {
        list.iter().map(|item| expr(&item)).collect()
    } else if let Ok(operand) = object.cast::<Operand>() {
        operand.get().0.tuple()
    } else {
        Ok(vec![expr(object)?])
    }
}

/// An expression as an argument or result.
pub struct Term(pub Expr);

impl FromPyObject<'_, '_> for Term {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Term> {
        expr(&object).map(Term)
    }
}

// A mistake is raised here, so Python never holds a poisoned expression.
impl<'py> IntoPyObject<'py> for Term {
    type Target = PyExpr;
    type Output = Bound<'py, PyExpr>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Bound::new(py, Operand::base(checked(self.0)?).add_subclass(PyExpr))
    }
}

pub fn terms(values: Vec<Expr>) -> Vec<Term> {
    values.into_iter().map(Term).collect()
}

type Any<'py> = Bound<'py, PyAny>;
type Outcome = PyResult<Py<PyAny>>;

impl Operand {
    pub fn base(e: Expr) -> PyClassInitializer<Operand> {
        Operand(Value::Expr(e)).into()
    }

    fn with(&self, other: &Any, combine: impl FnOnce(Expr, Expr) -> Expr) -> Outcome {
        match try_expr(other)? {
            Some(second) => Term(combine(self.0.expr()?, second)).into_py_any(other.py()),
            None => Ok(other.py().NotImplemented()),
        }
    }

    fn forward(&self, op: Op, other: &Any) -> Outcome {
        self.with(other, |own, other| ops::binary(op, own, other))
    }

    fn reflected(&self, op: Op, other: &Any) -> Outcome {
        self.with(other, |own, other| ops::binary(op, other, own))
    }

    /// An operator that may be half of an update such as `f[x] += 1`.
    fn updating(&self, op: Op, other: &Any) -> Outcome {
        match &self.0 {
            Value::Call(func, at) if func.types().len() != 1 => {
                let update = Update { func: func.clone(), at: at.clone(), op, values: exprs(other)? };
                Operand(Value::Update(update)).into_py_any(other.py())
            }
            _ => self.forward(op, other),
        }
    }
}

fn floored(quotient: Expr) -> Expr {
    if sylvite_ir::Type::from(quotient.element()).is_float() { ops::floor(quotient) } else { quotient }
}

macro_rules! operators {
    ($($forward:ident $reflected:ident $how:ident $op:ident,)*) => {
        #[pymethods]
        impl Operand {
            $(
                fn $forward(&self, other: &Bound<'_, PyAny>) -> Outcome {
                    self.$how(Op::$op, other)
                }

                fn $reflected(&self, other: &Bound<'_, PyAny>) -> Outcome {
                    self.reflected(Op::$op, other)
                }
            )*

            fn __floordiv__(&self, other: &Bound<'_, PyAny>) -> Outcome {
                self.with(other, |own, other| floored(own / other))
            }

            fn __rfloordiv__(&self, other: &Bound<'_, PyAny>) -> Outcome {
                self.with(other, |own, other| floored(other / own))
            }

            fn __pow__(&self, other: &Bound<'_, PyAny>, modulus: Option<&Bound<'_, PyAny>>) -> Outcome {
                if modulus.is_some() { Ok(other.py().NotImplemented()) } else { self.with(other, ops::pow) }
            }

            fn __rpow__(&self, other: &Bound<'_, PyAny>, _modulus: Option<&Bound<'_, PyAny>>) -> Outcome {
                self.with(other, |own, other| ops::pow(other, own))
            }

            fn __richcmp__(&self, other: &Bound<'_, PyAny>, op: CompareOp) -> Outcome {
                self.with(other, |own, other| match op {
                    CompareOp::Lt => own.lt(other),
                    CompareOp::Le => own.le(other),
                    CompareOp::Eq => own.eq(other),
                    CompareOp::Ne => own.ne(other),
                    CompareOp::Gt => own.gt(other),
                    CompareOp::Ge => own.ge(other),
                })
            }

            fn __neg__(&self) -> PyResult<Term> {
                Ok(Term(ops::negate(self.0.expr()?)))
            }

            fn __invert__(&self) -> PyResult<Term> {
                Ok(Term(ops::not(self.0.expr()?)))
            }

            /// The opposite of a bool.
            fn logical_not(&self) -> PyResult<Term> {
                self.__invert__()
            }

            /// Makes a NumPy scalar on the left of an operator leave the work to this class.
            #[classattr]
            fn __array_ufunc__() -> Option<bool> {
                None
            }
        }
    };
}

operators! {
    __add__ __radd__ updating Add,
    __sub__ __rsub__ updating Sub,
    __mul__ __rmul__ updating Mul,
    __truediv__ __rtruediv__ updating Div,
    __mod__ __rmod__ forward Mod,
    __and__ __rand__ forward And,
    __or__ __ror__ forward Or,
    __xor__ __rxor__ forward Xor,
    __lshift__ __rlshift__ forward Shl,
    __rshift__ __rrshift__ forward Shr,
}

/// The error of asking Python's `if`, `and` or `or` about a value that exists only when the pipeline runs.
pub fn no_truth_value() -> PyErr {
    let error = Error::new("an Expr has no truth value while the pipeline is being defined");
    PyValueError::new_err(error.help("use select(...), and `&`, `|` and `~` in place of and, or and not").to_string())
}
