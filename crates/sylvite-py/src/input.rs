//! Input arrays, and the axes of inputs and outputs.

use crate::buffer::PyBuffer;
use crate::error::{OrRaise, expected, refusal};
use crate::func::PyFunc;
use crate::lock;
use crate::operand::{Term, exprs};
use crate::scalar::Element;
use crate::setting::Setting;
use pyo3::prelude::*;
use sylvite::{AnyInput, Dimension, Expr, Source};
use sylvite_lang::front::MOST_AXES;
use sylvite_lang::schedule::Field;

pub fn read(input: &AnyInput, at: Vec<Expr>) -> Term {
    Term(input.at(Source::from(input).expand_placeholder(at)))
}

/// What a `Func`, an `ImageParam` or a `Buffer` is read through.
pub fn source(object: &Bound<'_, PyAny>) -> PyResult<Source> {
    if let Ok(func) = object.cast::<PyFunc>() {
        Ok((&func.get().func).into())
    } else if let Ok(input) = object.cast::<PyInput>() {
        Ok((&input.get().0).into())
    } else {
        let buffer = object.cast::<PyBuffer>().map_err(|_| expected("a Func, an ImageParam or a Buffer", object))?;
        Ok((&buffer.get().input()).into())
    }
}

/// The part of `ImageParam` that holds the input.
#[pyclass(frozen, subclass, name = "Input", module = "sylvite._native")]
pub struct PyInput(pub AnyInput);

#[pymethods]
impl PyInput {
    /// A new input of a type, or another handle for one that exists.
    #[new]
    #[pyo3(signature = (origin, rank = 0, name = ""))]
    fn new(origin: &Bound<'_, PyAny>, rank: i64, name: &str) -> PyResult<Self> {
        if let Ok(Source::Input(input)) = source(origin) {
            return Ok(PyInput(input));
        }
        let rank = usize::try_from(rank).ok().filter(|&rank| rank <= MOST_AXES);
        let rank = rank.ok_or_else(|| refusal(format!("`{name}` must have from 0 to {MOST_AXES} axes")))?;
        Ok(PyInput(AnyInput::new(name, origin.extract::<Element>()?.0, rank)))
    }

    /// Its name.
    fn name(&self) -> &str {
        self.0.name()
    }

    /// The type of its elements.
    fn r#type(&self) -> Element {
        Element(self.0.element())
    }

    /// How many axes it has.
    fn dimensions(&self) -> usize {
        self.0.rank()
    }

    fn __getitem__(&self, at: &Bound<'_, PyAny>) -> PyResult<Term> {
        Ok(read(&self.0, exprs(at)?))
    }

    fn _dim(&self, axis: usize) -> PyDimension {
        PyDimension(self.0.dim(axis))
    }

    fn _bind(&self, buffer: Option<&PyBuffer>) {
        Setting::of(&(&self.0).into()).set_array(buffer.map(PyBuffer::shared));
    }

    fn _bound(&self) -> Option<PyBuffer> {
        lock(&Setting::of(&(&self.0).into()).array).clone().map(PyBuffer::from)
    }
}

/// The part of `Dimension` that holds the axis.
#[pyclass(frozen, name = "Dimension", module = "sylvite._native")]
pub struct PyDimension(pub Dimension);

fn field(name: &str) -> PyResult<Field> {
    match name {
        "min" => Ok(Field::Min),
        "extent" => Ok(Field::Extent),
        "stride" => Ok(Field::Stride),
        _ => Err(sylvite::Error::new(format!("an axis has no `{name}`"))).or_raise(),
    }
}

#[pymethods]
impl PyDimension {
    fn get(&self, name: &str) -> PyResult<Term> {
        Ok(Term(self.0.field(field(name)?)))
    }

    fn constrain(&self, name: &str, equals: Term) -> PyResult<()> {
        self.0.constrain(field(name)?, equals.0);
        Ok(())
    }

    fn estimate(&self, min: Term, extent: Term) {
        self.0.set_estimate(min.0, extent.0);
    }
}
