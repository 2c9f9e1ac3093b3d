//! Scalar parameters.

use crate::error::OrRaise;
use crate::lock;
use crate::operand::{Operand, Term};
use crate::scalar::{Element, number_as, to_python};
use crate::setting::Setting;
use pyo3::prelude::*;
use sylvite::{AnyParam, Expr};

/// The part of `Param` that holds the parameter.
#[pyclass(frozen, subclass, extends = Operand, name = "Param", module = "sylvite._native")]
pub struct PyParam(pub AnyParam);

impl PyParam {
    pub fn init(param: AnyParam) -> PyClassInitializer<Self> {
        Operand::base(Expr::from(&param)).add_subclass(PyParam(param))
    }
}

#[pymethods]
impl PyParam {
    /// A new parameter of a type, or another handle for one that exists.
    #[new]
    #[pyo3(signature = (source, name = ""))]
    fn new(source: &Bound<'_, PyAny>, name: &str) -> PyResult<PyClassInitializer<Self>> {
        Ok(Self::init(match source.cast::<PyParam>() {
            Ok(other) => other.get().0.clone(),
            Err(_) => AnyParam::new(name, source.extract::<Element>()?.0),
        }))
    }

    /// Its name.
    fn name(&self) -> &str {
        self.0.name()
    }

    /// Its type.
    fn r#type(&self) -> Element {
        Element(self.0.element())
    }

    /// Gives it the value that `realize` passes.
    fn set(&self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        *lock(&Setting::of(&(&self.0).into()).scalar) = Some(number_as(value, self.0.element())?);
        Ok(())
    }

    fn _get(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        to_python(py, Setting::of(&(&self.0).into()).scalar_for(&self.0)?)
    }

    fn _limit(&self, greatest: bool) -> Option<Term> {
        self.0.limits()[usize::from(greatest)].map(|limit| Term(limit.into()))
    }

    fn _set_limit(&self, greatest: bool, limit: Option<Term>) -> PyResult<()> {
        let mut limits = self.0.limits();
        limits[usize::from(greatest)] =
            limit.map(|limit| limit.0.to_scalar(self.0.element())).transpose().or_raise()?;
        self.0.set_limits(limits).or_raise()
    }
}
