//! Memory that Python or Sylvite owns, seen as an array.

use crate::error::{OrRaise, expected, refusal};
use crate::{buffer_protocol, dlpack};
use pyo3::prelude::*;
use smallvec::SmallVec;
use std::any::Any;
use std::sync::{Arc, Mutex};
use sylvite::{Dim, ElementType, Error, Result, View, ViewMut};
use sylvite_runtime::Dims;

/// An array, and what keeps its memory alive. Every element that its axes reach lies in that memory.
#[derive(Clone)]
pub struct Array {
    data: *mut u8,
    element: ElementType,
    dims: Dims,
    writable: bool,
    owner: Arc<dyn Any + Send + Sync>,
}

// SAFETY: the pointer is to plain data that `owner` keeps alive, and `claims` keeps calls from racing on it.
unsafe impl Send for Array {}
// SAFETY: as above.
unsafe impl Sync for Array {}

/// What the handles of one `Buffer` share.
pub struct Named {
    pub array: Array,
    pub name: String,
    pub order: AxisOrder,
}

pub type SharedArray = Arc<Mutex<Named>>;

impl Array {
    /// # Safety
    /// Every element that `dims` reaches from `data` must be readable, and writable if so stated, while `owner` lives.
    pub unsafe fn foreign(
        data: *mut u8,
        element: ElementType,
        dims: Dims,
        writable: bool,
        owner: Arc<dyn Any + Send + Sync>,
    ) -> Result<Array> {
        // SAFETY: the caller promises what a view needs.
        unsafe { View::from_raw(data, element, &dims) }?;
        Ok(Array { data, element, dims, writable, owner })
    }

    /// The memory of any object that offers it, by the buffer protocol or DLPack, with its axes as it lists them.
    pub fn borrow(object: &Bound<'_, PyAny>) -> PyResult<Array> {
        match buffer_protocol::borrow(object) {
            Ok(array) => Ok(array),
            Err(_) if object.hasattr("__dlpack__")? && !buffer_protocol::is_offered(object) => dlpack::borrow(object),
            Err(_) if !buffer_protocol::is_offered(object) => Err(expected("an array or a Buffer", object)),
            Err(error) => Err(error),
        }
    }

    pub fn element(&self) -> ElementType {
        self.element
    }

    pub fn dims(&self) -> &[Dim] {
        &self.dims
    }

    pub fn is_writable(&self) -> bool {
        self.writable
    }

    pub fn view(&self) -> View<'_> {
        // SAFETY: the memory lives as long as `self`. A Python thread that writes it meanwhile changes only values.
        unsafe { View::from_raw(self.data, self.element, &self.dims) }.expect("an array's axes are valid")
    }

    /// The elements, to write. Whoever does so must see to it that it reads none of them through another view.
    pub fn view_mut(&self) -> Result<ViewMut<'_>> {
        if !self.writable {
            return Err(Error::new("the array is read-only, so it cannot be written"));
        }
        // SAFETY: as in `view`; calls check that their outputs share no element with their other arrays.
        unsafe { ViewMut::from_raw(self.data, self.element, &self.dims) }
    }

    /// The same memory through one of the adaptors of [`View`].
    pub fn adapted(&self, adapt: impl for<'a> FnOnce(View<'a>) -> Result<View<'a>>) -> Result<Array> {
        let view = adapt(self.view())?;
        let (data, dims) = (view.data().cast_mut(), Dims::from_slice(view.dims()));
        Ok(Array { data, dims, owner: self.owner.clone(), ..*self })
    }

    /// Turns axes as Python lists them into x, y and so on.
    pub fn ordered(mut self, order: &AxisOrder) -> Array {
        let listed = self.dims.clone();
        for (dim, axis) in listed.iter().zip(order.listed(listed.len())) {
            self.dims[axis] = *dim;
        }
        self
    }
}

impl From<sylvite::Buffer> for Array {
    fn from(mut buffer: sylvite::Buffer) -> Array {
        let (data, element, dims) = (buffer.view_mut().data_mut(), buffer.element(), Dims::from_slice(buffer.dims()));
        Array { data, element, dims, writable: true, owner: Arc::new(buffer) }
    }
}

/// One axis of a foreign array, whose stride is in elements.
pub fn foreign_dim(extent: i64, stride: i64) -> PyResult<Dim> {
    let extent =
        i32::try_from(extent).map_err(|_| refusal(format!("an array's extent of {extent} does not fit i32")))?;
    Ok(Dim { min: 0, extent, stride })
}

/// Which of a pipeline's axes each axis of a Python array is. By default they are listed last first.
#[derive(Clone, Default)]
pub struct AxisOrder(Option<SmallVec<[usize; 4]>>);

impl AxisOrder {
    /// The letters that name axes, in the order of a pipeline's coordinates.
    const LETTERS: &str = "xyzwctn";

    pub fn named(names: Option<&str>) -> PyResult<AxisOrder> {
        let Some(names) = names else { return Ok(AxisOrder(None)) };
        let used: Vec<char> = Self::LETTERS.chars().filter(|&letter| names.contains(letter)).collect();
        let axes = names.chars().map(|name| used.iter().position(|&letter| letter == name));
        let axes = axes.collect::<Option<SmallVec<_>>>().filter(|axes| axes.len() == used.len());
        let error = || {
            Error::new(format!("`{names}` does not name axes"))
                .help(format!("give each axis a different letter of `{}`", Self::LETTERS))
        };
        axes.map(|axes| AxisOrder(Some(axes))).ok_or_else(error).or_raise()
    }

    /// Names that give this order.
    pub fn names(&self) -> Option<String> {
        self.0.as_ref()?.iter().map(|&axis| Self::LETTERS.chars().nth(axis)).collect()
    }

    pub fn unchanged(rank: usize) -> AxisOrder {
        AxisOrder(Some((0..rank).collect()))
    }

    pub fn rank(&self) -> Option<usize> {
        self.0.as_ref().map(SmallVec::len)
    }

    /// The pipeline's axis for each of Python's. An order for another rank does not apply.
    pub fn listed(&self, rank: usize) -> SmallVec<[usize; 4]> {
        self.0.clone().filter(|axes| axes.len() == rank).unwrap_or_else(|| (0..rank).rev().collect())
    }
}
