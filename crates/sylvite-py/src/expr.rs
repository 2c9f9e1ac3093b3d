//! Expressions and variables.

use crate::error::{OrRaise, refusal};
use crate::operand::{Operand, Value, expr, no_truth_value};
use crate::scalar::{Element, number};
use pyo3::prelude::*;
use pyo3::types::PyFloat;
use sylvite::{ElementType, Expr, Var};

/// A value that may depend on coordinates, parameters, inputs and functions.
#[pyclass(frozen, extends = Operand, name = "Expr", module = "sylvite")]
pub struct PyExpr;

/// A number with the type that it has when it stands alone.
fn constant(object: &Bound<'_, PyAny>) -> PyResult<Expr> {
    let (e, Some(exact)) = (expr(object)?, number(object)?) else { return expr(object) };
    Ok(match exact.element() {
        ElementType::F64 if !object.is_exact_instance_of::<PyFloat>() => exact.into(),
        ElementType::I64 | ElementType::U64 if exact.convert(ElementType::I32).is_none() => exact.into(),
        _ => e.to_scalar(e.element()).or_raise()?.into(),
    })
}

#[pymethods]
impl PyExpr {
    #[new]
    #[pyo3(signature = (value = None, /))]
    fn new(value: Option<&Bound<'_, PyAny>>) -> PyResult<PyClassInitializer<Self>> {
        let value = value.map(constant).transpose()?.map_or(Value::Missing, Value::Expr);
        Ok(PyClassInitializer::from(Operand(value)).add_subclass(PyExpr))
    }

    /// The type of its value.
    fn r#type(this: &Bound<'_, Self>) -> PyResult<Element> {
        Ok(Element(this.as_super().get().0.expr()?.element()))
    }

    /// False only for `Expr()`.
    fn defined(this: &Bound<'_, Self>) -> bool {
        !matches!(this.as_super().get().0, Value::Missing)
    }

    fn __bool__(&self) -> PyResult<bool> {
        Err(no_truth_value())
    }

    fn __repr__(this: &Bound<'_, Self>) -> String {
        match &this.as_super().get().0 {
            Value::Expr(e) => format!("<sylvite.Expr of type {}: {e}>", e.element()),
            _ => "<sylvite.Expr, undefined>".to_owned(),
        }
    }
}

/// A coordinate, or the name of a loop. Two variables of one name are the same variable.
#[pyclass(frozen, extends = Operand, name = "Var", module = "sylvite")]
pub struct PyVar(pub Var);

impl PyVar {
    fn init(var: Var) -> PyClassInitializer<Self> {
        Operand::base(var.into()).add_subclass(PyVar(var))
    }

    pub fn wrap(py: Python<'_>, var: Var) -> PyResult<Py<Self>> {
        Py::new(py, Self::init(var))
    }
}

#[pymethods]
impl PyVar {
    #[new]
    #[pyo3(signature = (name = None))]
    fn new(name: Option<&str>) -> PyResult<PyClassInitializer<Self>> {
        if name == Some("") {
            return Err(refusal("a variable's name cannot be empty"));
        }
        Ok(Self::init(name.map_or_else(Var::fresh, Var::new)))
    }

    /// Its name.
    fn name(&self) -> String {
        self.0.name().to_string()
    }

    /// Whether both are the same variable.
    fn same_as(&self, other: &PyVar) -> bool {
        self.0 == other.0
    }

    /// Whether it is one of `_0`, `_1` and so on.
    fn is_implicit(&self) -> bool {
        self.0.implicit_axis().is_some()
    }

    /// The number of an implicit variable, and -1 for any other.
    fn implicit_index(&self) -> i128 {
        self.0.implicit_axis().map_or(-1, |axis| axis as i128)
    }

    /// Whether it is `_`.
    fn is_placeholder(&self) -> bool {
        self.0 == Var::placeholder()
    }

    /// The implicit variable with this number.
    #[staticmethod]
    fn implicit(py: Python<'_>, index: usize) -> PyResult<Py<Self>> {
        Self::wrap(py, Var::implicit(index))
    }

    /// Halide's name for a loop outside all others. A stage has no such loop unless a directive makes one of this name.
    #[staticmethod]
    fn outermost(py: Python<'_>) -> PyResult<Py<Self>> {
        Self::wrap(py, Var::new("__outermost"))
    }

    fn __str__(&self) -> String {
        self.name()
    }

    fn __repr__(&self) -> String {
        format!("<sylvite.Var '{}'>", self.name())
    }
}
