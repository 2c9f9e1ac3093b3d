//! Reduction domains and their variables.

use crate::error::{OrRaise, expected};
use crate::expr::PyVar;
use crate::operand::{Operand, Term, Value};
use pyo3::exceptions::PyIndexError;
use pyo3::intern;
use pyo3::prelude::*;
use sylvite::{Expr, RDom, RVar};
use sylvite_lang::schedule::Name;

/// The part of `RDom` that holds the domain.
#[pyclass(frozen, subclass, extends = Operand, name = "RDom", module = "sylvite._native")]
pub struct PyRDom(pub RDom);

#[pymethods]
impl PyRDom {
    #[new]
    fn new(ranges: Vec<(Term, Term)>, name: &str) -> PyResult<PyClassInitializer<Self>> {
        let domain = RDom::new(name, ranges.into_iter().map(|(min, extent)| (min.0, extent.0)));
        domain.check().or_raise()?;
        Ok(PyClassInitializer::from(Operand(Value::Domain(domain.clone()))).add_subclass(PyRDom(domain)))
    }

    /// How many axes it has.
    fn dimensions(&self) -> usize {
        self.0.rank()
    }

    /// Whether both are the same domain.
    fn same_as(&self, other: &PyRDom) -> bool {
        self.0.is(&other.0)
    }

    /// Leaves out the points where `predicate` is false, in the updates that are defined from now on.
    fn r#where(&self, predicate: Term) -> PyResult<()> {
        self.0.where_(predicate.0).check().or_raise()
    }

    fn _axis(&self, py: Python<'_>, axis: usize) -> PyResult<Py<PyRVar>> {
        PyRVar::wrap(py, self.0.axis(axis))
    }

    fn __getitem__(&self, py: Python<'_>, axis: isize) -> PyResult<Py<PyRVar>> {
        let axis = usize::try_from(axis).ok().filter(|&axis| axis < self.0.rank());
        self._axis(py, axis.ok_or_else(|| PyIndexError::new_err("the domain has no such axis"))?)
    }

    fn __len__(&self) -> usize {
        self.0.rank()
    }

    fn __repr__(&self) -> String {
        let axes = (0..self.0.rank()).map(|axis| self.0.axis(axis));
        let ranges: Vec<_> = axes.map(|rvar| format!("({}, {})", rvar.min(), rvar.extent())).collect();
        format!("<sylvite.RDom '{}' [{}]>", self.0.name(), ranges.join(", "))
    }
}

/// One axis of a reduction domain, or just a name for a loop that is split from one.
#[pyclass(frozen, extends = Operand, name = "RVar", module = "sylvite")]
pub struct PyRVar {
    name: Name,
    axis: Option<RVar>,
}

impl PyRVar {
    pub fn wrap(py: Python<'_>, rvar: RVar) -> PyResult<Py<Self>> {
        Py::new(py, Self::init(rvar))
    }

    fn init(rvar: RVar) -> PyClassInitializer<Self> {
        Operand::base(Expr::from(&rvar)).add_subclass(PyRVar { name: rvar.name(), axis: Some(rvar) })
    }

    fn axis(&self) -> PyResult<&RVar> {
        self.axis.as_ref().ok_or_else(|| crate::error::refusal(format!("`{}` belongs to no domain", self.name)))
    }
}

#[pymethods]
impl PyRVar {
    #[new]
    #[pyo3(signature = (name = None))]
    fn new(name: Option<&Bound<'_, PyAny>>) -> PyResult<PyClassInitializer<Self>> {
        let name = match name {
            Some(domain) if domain.is_instance_of::<PyRDom>() => {
                let domain = &domain.cast::<PyRDom>()?.get().0;
                return Expr::from(domain).check().or_raise().map(|()| Self::init(domain.x()));
            }
            Some(name) => name.extract::<&str>()?.into(),
            None => sylvite::Var::fresh().name(),
        };
        Ok(PyClassInitializer::from(Operand(Value::Missing)).add_subclass(PyRVar { name, axis: None }))
    }

    /// Its name, such as `r.x`.
    fn name(&self) -> &str {
        &self.name
    }

    /// Its first value.
    fn min(&self) -> PyResult<Term> {
        Ok(Term(self.axis()?.min()))
    }

    /// How many values it takes.
    fn extent(&self) -> PyResult<Term> {
        Ok(Term(self.axis()?.extent()))
    }

    fn __repr__(&self) -> String {
        format!("<sylvite.RVar '{}'>", self.name)
    }
}

/// The loop that a `Var`, an `RVar`, a `VarOrRVar` or a domain of one axis names.
pub fn loop_name(object: &Bound<'_, PyAny>) -> PyResult<Name> {
    if let Ok(var) = object.cast::<PyVar>() {
        Ok(var.get().0.name())
    } else if let Ok(rvar) = object.cast::<PyRVar>() {
        Ok(rvar.get().name.clone())
    } else if let Ok(domain) = object.cast::<PyRDom>() {
        Expr::from(&domain.get().0).check().or_raise().map(|()| domain.get().0.x().name())
    } else {
        let name = object.getattr(intern!(object.py(), "_loop")).map_err(|_| expected("a Var or an RVar", object))?;
        Ok(name.extract::<&str>()?.into())
    }
}
