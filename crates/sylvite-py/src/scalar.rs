//! Converts element types and single numbers.

use crate::buffer_protocol;
use crate::error::{expected, refusal};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt};
use pyo3::{IntoPyObjectExt, intern};
use sylvite::{ElementType, Scalar};
use sylvite_ir::Type;

/// An element type, which Python knows as a `Type`.
#[derive(Clone, Copy)]
pub struct Element(pub ElementType);

impl FromPyObject<'_, '_> for Element {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Element> {
        let name = object.getattr(intern!(object.py(), "_element")).map_err(|_| expected("a Type", &object))?;
        let name: Option<&str> = name.extract()?;
        let found = ElementType::ALL.iter().find(|element| Some(element.name()) == name);
        found.map(|&element| Element(element)).ok_or_else(|| refusal(format!("no value can have the type {}", *object)))
    }
}

impl<'py> IntoPyObject<'py> for Element {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        static TYPES: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        TYPES.import(py, "sylvite._types", "ELEMENTS")?.get_item(self.0.name())
    }
}

/// The exact value of a Python number, or of an array with no axes, which a NumPy scalar is.
pub fn number(object: &Bound<'_, PyAny>) -> PyResult<Option<Scalar>> {
    Ok(if let Ok(float) = object.cast::<PyFloat>() {
        Some(float.value().into())
    } else if let Ok(truth) = object.cast::<PyBool>() {
        Some(truth.is_true().into())
    } else if object.is_instance_of::<PyInt>() {
        let whole = object.extract::<i64>().map(Scalar::from).or_else(|_| object.extract::<u64>().map(Scalar::from));
        Some(whole.or_else(|_| object.extract::<f64>().map(Scalar::from))?)
    } else {
        buffer_protocol::scalar(object)
    })
}

/// A number as an `element`, which must be able to hold it. A whole float counts as an integer.
pub fn number_as(object: &Bound<'_, PyAny>, element: ElementType) -> PyResult<Scalar> {
    let value = number(object)?.ok_or_else(|| expected("a number", object))?;
    let whole = || value.get::<f64>().filter(|float| *float == (*float as i64) as f64).map(|float| float as i64);
    let held = value.convert(element).or_else(|| Scalar::from(whole()?).convert(element));
    held.ok_or_else(|| refusal(format!("{element} cannot hold {value}")))
}

pub fn to_python(py: Python<'_>, value: Scalar) -> PyResult<Py<PyAny>> {
    match Type::from(value.element()) {
        ty if ty.is_bool() => (value.word() != 0).into_py_any(py),
        ty if ty.is_float() => value.convert(ElementType::F64).and_then(Scalar::get::<f64>).into_py_any(py),
        ty => ty.integer(value.word()).into_py_any(py),
    }
}
