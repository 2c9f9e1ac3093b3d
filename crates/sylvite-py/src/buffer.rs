//! Buffers: arrays with coordinates, which Python can index and expressions can read.

use crate::array::{Array, AxisOrder, Named, SharedArray};
use crate::error::{OrRaise, refusal};
use crate::input::read;
use crate::operand::{Operand, exprs};
use crate::scalar::{Element, number_as, to_python};
use crate::setting::Setting;
use crate::{dlpack, lock};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyTuple};
use std::sync::{Arc, Mutex};
use sylvite::{AnyInput, Dim, Result, Scalar, View};
use sylvite_runtime::{Dims, overlaps};

/// The part of `Buffer` that holds the array.
#[pyclass(frozen, subclass, name = "Buffer", module = "sylvite._native")]
pub struct PyBuffer {
    shared: SharedArray,
    /// What expressions read it through. That holds `shared`, so it cannot live there.
    input: Mutex<Option<AnyInput>>,
}

impl From<SharedArray> for PyBuffer {
    fn from(shared: SharedArray) -> PyBuffer {
        PyBuffer { shared, input: Mutex::default() }
    }
}

impl PyBuffer {
    fn holding(array: Array, order: AxisOrder) -> PyBuffer {
        Arc::new(Mutex::new(Named { array, name: String::new(), order })).into()
    }

    pub fn shared(&self) -> SharedArray {
        self.shared.clone()
    }

    pub fn array(&self) -> Array {
        lock(&self.shared).array.clone()
    }

    /// The array, and its axes as Python sees them.
    pub fn exported(&self) -> (Array, Dims) {
        let Named { array, order, .. } = &*lock(&self.shared);
        (array.clone(), order.listed(array.dims().len()).iter().map(|&axis| array.dims()[axis]).collect())
    }

    /// The input that stands for this buffer in expressions.
    pub fn input(&self) -> AnyInput {
        let (array, name) = (self.array(), self.name());
        if let Some(input) = lock(&self.input).clone().filter(|input| input.rank() == array.dims().len()) {
            return input;
        }
        let input = AnyInput::new(if name.is_empty() { "buffer" } else { &name }, array.element(), array.dims().len());
        let argument = (&input).into();
        Setting::of(&argument).set_array(Some(self.shared()));
        Setting::of(&argument).embed();
        *lock(&self.input) = Some(input.clone());
        input
    }

    fn adapt(&self, adapt: impl for<'a> FnOnce(View<'a>) -> Result<View<'a>>) -> PyResult<()> {
        let adapted = self.array().adapted(adapt).or_raise()?;
        lock(&self.shared).array = adapted;
        Ok(())
    }

    /// The coordinates in `at`, unless any is an expression.
    fn point(at: &Bound<'_, PyAny>) -> PyResult<Option<Vec<i32>>> {
        let several = at.is_instance_of::<PyTuple>() || at.is_instance_of::<PyList>();
        let items: Vec<Bound<'_, PyAny>> = if several { at.extract()? } else { vec![at.clone()] };
        if items.iter().any(|item| item.is_instance_of::<Operand>()) {
            return Ok(None);
        }
        items.iter().map(|item| item.extract()).collect::<PyResult<_>>().map(Some)
    }
}

/// A copy with x innermost.
fn dense(array: &Array) -> PyResult<sylvite::Buffer> {
    array.view().to_buffer(&Vec::from_iter(0..array.dims().len())).or_raise()
}

fn outside(array: &Array, point: &[i32]) -> PyErr {
    let ranges: Vec<_> = array.dims().iter().map(|dim| i64::from(dim.min)..=dim.max()).collect();
    PyIndexError::new_err(format!("{point:?} is not a point of a Buffer that covers {ranges:?}"))
}

fn check_rank(order: &AxisOrder, rank: usize) -> PyResult<()> {
    match order.rank() {
        Some(named) if named != rank => Err(refusal(format!("{named} axes are named, but the array has {rank}"))),
        _ => Ok(()),
    }
}

#[pymethods]
impl PyBuffer {
    /// Another handle for the same buffer.
    #[new]
    fn new(other: &PyBuffer) -> PyBuffer {
        PyBuffer { shared: other.shared(), input: Mutex::new(lock(&other.input).clone()) }
    }

    #[staticmethod]
    fn _borrow(object: &Bound<'_, PyAny>, reverse: bool, axes: Option<&str>) -> PyResult<PyBuffer> {
        let (array, order) = (Array::borrow(object)?, AxisOrder::named(axes)?);
        check_rank(&order, array.dims().len())?;
        let listed = if reverse || axes.is_some() { order.clone() } else { AxisOrder::unchanged(array.dims().len()) };
        Ok(Self::holding(array.ordered(&listed), order))
    }

    /// Zeros that lie in memory in the order `storage`, innermost first, or else densely as Python will see them.
    #[staticmethod]
    fn _zeros(element: Element, extents: Vec<i32>, storage: Option<Vec<usize>>, axes: Option<&str>) -> PyResult<Self> {
        let order = AxisOrder::named(axes)?;
        check_rank(&order, extents.len())?;
        let storage = storage.unwrap_or_else(|| order.listed(extents.len()).into_iter().rev().collect());
        Ok(Self::holding(sylvite::Buffer::with_order(element.0, &extents, &storage).or_raise()?.into(), order))
    }

    /// The buffer whose elements, x fastest, are `bytes`.
    #[staticmethod]
    fn _from_bytes(element: Element, extents: Vec<i32>, bytes: &[u8], axes: Option<&str>) -> PyResult<Self> {
        let mut buffer = sylvite::Buffer::zeros(element.0, &extents).or_raise()?;
        if buffer.as_bytes().len() != bytes.len() {
            return Err(refusal(format!("{} bytes do not fill the extents {extents:?}", bytes.len())));
        }
        match buffer.as_mut_slice::<bool>() {
            Ok(truths) => truths.iter_mut().zip(bytes).for_each(|(truth, &byte)| *truth = byte != 0),
            Err(_) => buffer.as_mut_bytes().or_raise()?.copy_from_slice(bytes),
        }
        Ok(Self::holding(buffer.into(), AxisOrder::named(axes)?))
    }

    fn _bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, dense(&self.array())?.as_bytes()))
    }

    fn _axes(&self) -> Option<String> {
        let (array, order) = (self.array(), lock(&self.shared).order.clone());
        order.names().filter(|names| names.len() == array.dims().len())
    }

    /// The same elements, with axes that can change apart from this buffer's.
    fn _alias(&self) -> PyBuffer {
        let order = lock(&self.shared).order.clone();
        Self::holding(self.array(), order)
    }

    /// Its name.
    fn name(&self) -> String {
        lock(&self.shared).name.clone()
    }

    /// Gives it the name that messages call it by.
    fn set_name(&self, name: String) {
        lock(&self.shared).name = name;
    }

    /// Whether both are handles for one buffer.
    fn same_as(&self, other: &PyBuffer) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
    }

    /// The type of its elements.
    fn r#type(&self) -> Element {
        Element(self.array().element())
    }

    /// The first coordinate, the extent and the stride of each axis.
    fn _dims(&self) -> Vec<(i32, i32, i64)> {
        self.array().dims().iter().map(|dim| (dim.min, dim.extent, dim.stride)).collect()
    }

    fn _crop(&self, axis: usize, min: i32, extent: i32) -> PyResult<()> {
        self.adapt(|view| view.crop(axis, min, extent))
    }

    fn _move_to(&self, axis: usize, min: i32) -> PyResult<()> {
        self.adapt(|view| view.translate(axis, min))
    }

    fn _permute(&self, order: Vec<usize>) -> PyResult<()> {
        self.adapt(|view| view.permute(&order))
    }

    fn _slice(&self, axis: usize, at: i32) -> PyResult<()> {
        self.adapt(|view| view.slice(axis, at))
    }

    fn _embed(&self, axis: usize, at: i32) -> PyResult<()> {
        self.adapt(|view| view.embed(axis, at))
    }

    /// Sets every element to the one at the same coordinates in `source`.
    fn _copy_from(&self, source: &PyBuffer) -> PyResult<()> {
        let (own, mut source) = (self.array(), source.array());
        if overlaps(&own.view(), &source.view()) {
            source = dense(&source)?.into();
        }
        own.view_mut().and_then(|mut view| view.copy_from(&source.view())).or_raise()
    }

    /// Sets every element to `value`.
    fn fill(&self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let array = self.array();
        let mut one = sylvite::Buffer::zeros(array.element(), &[]).or_raise()?;
        one.view_mut().set_word(&[], number_as(value, array.element())?.word());
        let everywhere: Dims = array.dims().iter().map(|&dim| Dim { stride: 0, ..dim }).collect();
        // SAFETY: with strides of 0, every coordinate is the one element of `one`.
        let source = unsafe { View::from_raw(one.view().data(), one.element(), &everywhere) };
        source.and_then(|source| array.view_mut()?.copy_from(&source)).or_raise()
    }

    /// Whether every element has the bits of `value`.
    fn all_equal(&self, value: &Bound<'_, PyAny>) -> PyResult<bool> {
        let array = self.array();
        let (view, word) = (array.view(), number_as(value, array.element())?.word());
        Ok(view.points().all(|point| view.word(&point) == Some(word)))
    }

    fn __getitem__(&self, at: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        let Some(point) = Self::point(at)? else { return read(&self.input(), exprs(at)?).into_py_any(at.py()) };
        let array = self.array();
        let word = array.view().word(&point).ok_or_else(|| outside(&array, &point))?;
        to_python(at.py(), Scalar::from_word(array.element(), word))
    }

    fn __setitem__(&self, at: &Bound<'_, PyAny>, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let point = Self::point(at)?.ok_or_else(|| refusal("a Buffer is set at integers; define a Func for more"))?;
        let array = self.array();
        let word = number_as(value, array.element())?.word();
        array.view_mut().or_raise()?.set_word(&point, word).ok_or_else(|| outside(&array, &point))
    }

    fn _dlpack<'py>(&self, py: Python<'py>, versioned: bool) -> PyResult<Bound<'py, PyAny>> {
        let (array, dims) = self.exported();
        dlpack::export(py, array, &dims, versioned)
    }

    fn __dlpack_device__(&self) -> (i32, i32) {
        dlpack::HOST
    }
}
