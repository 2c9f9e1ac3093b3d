//! DLPack, both ways, for memory on the host.

use crate::array::{Array, foreign_dim};
use crate::error::{OrRaise, refusal};
use pyo3::exceptions::{PyBufferError, PyTypeError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;
use std::ffi::{CStr, c_void};
use std::sync::Arc;
use sylvite::{Dim, ElementType};
use sylvite_ir::{Kind, Type};
use sylvite_runtime::Dims;

pub const HOST: (i32, i32) = (1, 0);
const PINNED_HOST: i32 = 3;
const READ_ONLY: u64 = 1;
const COPIED: u64 = 2;

#[repr(C)]
struct Tensor {
    data: *mut u8,
    device: [i32; 2],
    ndim: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// The form from before version 1, which cannot say that it is read-only.
#[repr(C)]
struct Legacy {
    tensor: Tensor,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Legacy)>,
}

#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Versioned)>,
    flags: u64,
    tensor: Tensor,
}

/// A tensor with the means to free it, in a capsule that is renamed once it is taken.
trait Managed: Sized + 'static {
    const FRESH: &CStr;
    const TAKEN: &CStr;
    fn new(tensor: Tensor, context: *mut c_void, flags: u64) -> Self;
    /// The tensor and its flags, if its version is known.
    fn contents(&self) -> Option<(&Tensor, u64)>;
    fn disposal(&self) -> (*mut c_void, Option<unsafe extern "C" fn(*mut Self)>);
}

impl Managed for Legacy {
    const FRESH: &CStr = c"dltensor";
    const TAKEN: &CStr = c"used_dltensor";

    fn new(tensor: Tensor, context: *mut c_void, _: u64) -> Self {
        Legacy { tensor, context, deleter: Some(delete_export) }
    }

    fn contents(&self) -> Option<(&Tensor, u64)> {
        Some((&self.tensor, 0))
    }

    fn disposal(&self) -> (*mut c_void, Option<unsafe extern "C" fn(*mut Self)>) {
        (self.context, self.deleter)
    }
}

impl Managed for Versioned {
    const FRESH: &CStr = c"dltensor_versioned";
    const TAKEN: &CStr = c"used_dltensor_versioned";

    fn new(tensor: Tensor, context: *mut c_void, flags: u64) -> Self {
        Versioned { version: [1, 0], context, deleter: Some(delete_export), flags, tensor }
    }

    fn contents(&self) -> Option<(&Tensor, u64)> {
        (self.version[0] == 1).then_some((&self.tensor, self.flags))
    }

    fn disposal(&self) -> (*mut c_void, Option<unsafe extern "C" fn(*mut Self)>) {
        (self.context, self.deleter)
    }
}

/// A tensor that is ours to free.
struct Owned<M: Managed>(*mut M);

// SAFETY: DLPack lets any thread call a deleter, and nothing else changes the tensor.
unsafe impl<M: Managed> Send for Owned<M> {}
// SAFETY: as above.
unsafe impl<M: Managed> Sync for Owned<M> {}

impl<M: Managed> Drop for Owned<M> {
    fn drop(&mut self) {
        // SAFETY: the tensor is alive until its deleter runs, which happens only here.
        Python::try_attach(|_| unsafe { (*self.0).disposal().1.map(|delete| delete(self.0)) });
    }
}

fn type_code(element: ElementType) -> (u8, u8) {
    let code = match Type::from(element).kind {
        Kind::Int | Kind::Index => 0,
        Kind::UInt => 1,
        Kind::Float => 2,
        Kind::BFloat => 4,
        Kind::Bool => 6,
    };
    (code, 8 * element.bytes() as u8)
}

/// Takes the tensor out of a capsule, if that holds a fresh one of this form.
fn take<M: Managed>(capsule: &Bound<'_, PyAny>) -> Option<Owned<M>> {
    let capsule = capsule.as_ptr();
    // SAFETY: the object is alive and the thread attached. The new name, which is static, passes the ownership.
    unsafe {
        (ffi::PyCapsule_IsValid(capsule, M::FRESH.as_ptr()) != 0).then(|| {
            let managed = ffi::PyCapsule_GetPointer(capsule, M::FRESH.as_ptr());
            ffi::PyCapsule_SetName(capsule, M::TAKEN.as_ptr());
            Owned(managed.cast())
        })
    }
}

fn array<M: Managed>(owned: Owned<M>) -> PyResult<Array> {
    // SAFETY: the tensor lives until `owned` is dropped.
    let (tensor, flags) = unsafe { &*owned.0 }.contents().ok_or_else(|| refusal("the DLPack version is not known"))?;
    if ![HOST.0, PINNED_HOST].contains(&tensor.device[0]) {
        return Err(refusal("the array is on a device; copy it to the host"));
    }
    let element = ElementType::ALL.iter().find(|&&ty| type_code(ty) == (tensor.code, tensor.bits) && tensor.lanes == 1);
    let element = *element.ok_or_else(|| refusal("the array's elements are not bool, integers or floats"))?;
    let (mut dims, mut dense) = (Dims::new(), 1_i64);
    for axis in (0..tensor.ndim.max(0) as usize).rev() {
        // SAFETY: both have an entry for each axis, except that a dense tensor may have no strides.
        let (extent, stride) = unsafe {
            (*tensor.shape.add(axis), if tensor.strides.is_null() { dense } else { *tensor.strides.add(axis) })
        };
        dims.insert(0, foreign_dim(extent, stride)?);
        dense = dense.saturating_mul(extent);
    }
    let data = tensor.data.wrapping_add(tensor.byte_offset as usize);
    // SAFETY: the tensor's memory stays until its deleter runs. Writing to a copy would be lost, so that is refused.
    unsafe { Array::foreign(data, element, dims, flags & (READ_ONLY | COPIED) == 0, Arc::new(owned)) }.or_raise()
}

pub fn borrow(object: &Bound<'_, PyAny>) -> PyResult<Array> {
    let py = object.py();
    let capsule = match object.call_method("__dlpack__", (), Some(&[("max_version", (1, 0))].into_py_dict(py)?)) {
        Err(error) if error.is_instance_of::<PyTypeError>(py) => object.call_method0("__dlpack__")?,
        result => result?,
    };
    let taken = take::<Versioned>(&capsule).map(array).or_else(|| take::<Legacy>(&capsule).map(array));
    taken.unwrap_or_else(|| Err(refusal("`__dlpack__` did not give a fresh DLPack capsule")))
}

/// What an exported tensor points to.
struct Export {
    shape: Vec<i64>,
    strides: Vec<i64>,
    array: Array,
}

unsafe extern "C" fn delete_export<M: Managed>(managed: *mut M) {
    // SAFETY: `capsule` made both boxes, and a deleter runs once.
    unsafe { drop(Box::from_raw(Box::from_raw(managed).disposal().0.cast::<Export>())) };
}

unsafe extern "C" fn delete_unless_taken<M: Managed>(capsule: *mut ffi::PyObject) {
    // SAFETY: Python passes a capsule that `capsule` made, which owns its tensor while it has its first name.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, M::FRESH.as_ptr()) != 0 {
            delete_export::<M>(ffi::PyCapsule_GetPointer(capsule, M::FRESH.as_ptr()).cast());
        }
    }
}

fn capsule<'py, M: Managed>(py: Python<'py>, export: Box<Export>) -> PyResult<Bound<'py, PyAny>> {
    let (code, bits) = type_code(export.array.element());
    let tensor = Tensor {
        data: export.array.view().data().cast_mut(),
        device: HOST.into(),
        ndim: export.shape.len() as i32,
        code,
        bits,
        lanes: 1,
        shape: export.shape.as_ptr(),
        strides: export.strides.as_ptr(),
        byte_offset: 0,
    };
    let flags = if export.array.is_writable() { 0 } else { READ_ONLY };
    let managed = Box::into_raw(Box::new(M::new(tensor, Box::into_raw(export).cast(), flags)));
    // SAFETY: the name is static, and the destructor is the one for this form.
    unsafe {
        let capsule = ffi::PyCapsule_New(managed.cast(), M::FRESH.as_ptr(), Some(delete_unless_taken::<M>));
        Bound::from_owned_ptr_or_err(py, capsule)
    }
}

/// A capsule for `array`, whose axes Python sees as `dims`.
pub fn export<'py>(py: Python<'py>, array: Array, dims: &[Dim], versioned: bool) -> PyResult<Bound<'py, PyAny>> {
    if !versioned && !array.is_writable() {
        return Err(PyBufferError::new_err("a read-only Buffer needs DLPack 1.0"));
    }
    let (shape, strides) = dims.iter().map(|dim| (i64::from(dim.extent), dim.stride)).unzip();
    let export = Box::new(Export { shape, strides, array });
    if versioned { capsule::<Versioned>(py, export) } else { capsule::<Legacy>(py, export) }
}
