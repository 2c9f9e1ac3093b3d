//! Python's buffer protocol, both ways.
//!
//! It joined the stable ABI in 3.11, unchanged from 3.10. PyO3 therefore leaves it out of a build for 3.10, and it is
//! declared here.

use crate::array::{Array, foreign_dim};
use crate::buffer::PyBuffer;
use crate::error::{OrRaise, exception, refusal};
use pyo3::exceptions::PyBufferError;
use pyo3::ffi;
use pyo3::prelude::*;
use std::cell::UnsafeCell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::Arc;
use sylvite::{ElementType, Error, Scalar};
use sylvite_runtime::Dims;

#[repr(C)]
struct RawView {
    buf: *mut c_void,
    obj: *mut ffi::PyObject,
    len: isize,
    itemsize: isize,
    readonly: c_int,
    ndim: c_int,
    format: *const c_char,
    shape: *const isize,
    strides: *const isize,
    suboffsets: *const isize,
    internal: *mut c_void,
}

unsafe extern "C" {
    fn PyObject_CheckBuffer(object: *mut ffi::PyObject) -> c_int;
    fn PyObject_GetBuffer(object: *mut ffi::PyObject, view: *mut RawView, flags: c_int) -> c_int;
    fn PyBuffer_Release(view: *mut RawView);
    fn PyBuffer_IsContiguous(view: *const RawView, order: c_char) -> c_int;
}

const WRITABLE: c_int = 0x1;
const FORMAT: c_int = 0x4;
const SHAPE: c_int = 0x8;
const STRIDES: c_int = 0x10;
const CONTIGUITY: [(c_int, u8); 3] = [(0x20, b'C'), (0x40, b'F'), (0x80, b'A')];
const GET_BUFFER_SLOT: c_int = 1;
const RELEASE_BUFFER_SLOT: c_int = 2;

/// The codes of Python's `struct` module.
const FORMATS: [(&CStr, ElementType); 12] = {
    use ElementType::*;
    [
        (c"B", U8),
        (c"f", F32),
        (c"H", U16),
        (c"i", I32),
        (c"d", F64),
        (c"h", I16),
        (c"I", U32),
        (c"b", I8),
        (c"l", I64),
        (c"L", U64),
        (c"e", F16),
        (c"?", Bool),
    ]
};

/// Memory that an object has lent. It stays where it was made, because a view may point into itself.
struct Loan(UnsafeCell<RawView>);

// SAFETY: once filled, the view is only read until it is released, and that attaches to the interpreter.
unsafe impl Send for Loan {}
// SAFETY: as above.
unsafe impl Sync for Loan {}

impl Drop for Loan {
    fn drop(&mut self) {
        // SAFETY: the view was filled by `PyObject_GetBuffer`, or has no object, which releasing allows.
        Python::try_attach(|_| unsafe { PyBuffer_Release(self.0.get()) });
    }
}

pub fn is_offered(object: &Bound<'_, PyAny>) -> bool {
    // SAFETY: the object is alive and the thread attached.
    unsafe { PyObject_CheckBuffer(object.as_ptr()) != 0 }
}

fn element(format: &CStr, size: isize) -> PyResult<ElementType> {
    let code = match (format.to_bytes(), size) {
        ([code] | [b'@' | b'=' | b'<', code], _) => match (code, size) {
            (b'q' | b'n', _) => b'l',
            (b'Q' | b'N', _) => b'L',
            (b'l', 4) => b'i',
            (b'L', 4) => b'I',
            _ => *code,
        },
        _ => 0,
    };
    let found = FORMATS.iter().find(|(known, element)| known.to_bytes() == [code] && element.bytes() as isize == size);
    found.map(|entry| entry.1).ok_or_else(|| {
        let error = Error::new(format!("an array whose elements have the format {format:?} cannot be used"));
        exception(error.help("convert it to bool, integers or floats, in this machine's byte order"))
    })
}

pub fn borrow(object: &Bound<'_, PyAny>) -> PyResult<Array> {
    // SAFETY: a view is plain data, and zeros are one with no object.
    let loan = Arc::new(Loan(UnsafeCell::new(unsafe { std::mem::zeroed() })));
    // SAFETY: the thread is attached and the view is ours to fill.
    if unsafe { PyObject_GetBuffer(object.as_ptr(), loan.0.get(), FORMAT | SHAPE | STRIDES) } != 0 {
        return Err(PyErr::fetch(object.py()));
    }
    // SAFETY: the view is filled, and nothing writes it until it is released.
    let view = unsafe { &*loan.0.get() };
    // SAFETY: the format is a C string, or null for bytes.
    let format = if view.format.is_null() { c"B" } else { unsafe { CStr::from_ptr(view.format) } };
    let element = element(format, view.itemsize)?;
    let (mut dims, mut dense) = (Dims::new(), view.itemsize);
    for axis in (0..view.ndim as usize).rev() {
        // SAFETY: both have an entry for each axis. Some exporters give no strides for a dense array.
        let (extent, stride) =
            unsafe { (*view.shape.add(axis), if view.strides.is_null() { dense } else { *view.strides.add(axis) }) };
        if stride % view.itemsize != 0 && extent > 1 {
            return Err(exception(Error::new("an array's strides are not whole elements").help("copy it")));
        }
        dims.push(foreign_dim(extent as i64, (stride / view.itemsize) as i64)?);
        dense = dense.saturating_mul(extent);
    }
    dims.reverse();
    // SAFETY: the protocol keeps this memory in place until the loan is released.
    unsafe { Array::foreign(view.buf.cast(), element, dims, view.readonly == 0, loan.clone()) }.or_raise()
}

/// The element of an array that has no axes.
pub fn scalar(object: &Bound<'_, PyAny>) -> Option<Scalar> {
    let array = is_offered(object).then(|| borrow(object).ok())??;
    array.view().word(&[]).map(|word| Scalar::from_word(array.element(), word))
}

/// What an exported view points to.
struct Export {
    shape: Vec<isize>,
    strides: Vec<isize>,
    _array: Array,
}

fn describe(object: &Bound<'_, PyAny>, flags: c_int) -> PyResult<RawView> {
    let (array, dims) = object.cast::<PyBuffer>()?.get().exported();
    let element = array.element();
    let format = FORMATS.iter().find(|entry| entry.1 == element);
    let format = format.ok_or_else(|| refusal(format!("the buffer protocol has no {element}; use DLPack")))?.0;
    if flags & WRITABLE != 0 && !array.is_writable() {
        return Err(PyBufferError::new_err("the Buffer is read-only"));
    }
    let size = element.bytes() as isize;
    let shape: Vec<_> = dims.iter().map(|dim| dim.extent as isize).collect();
    let strides: Vec<_> = dims.iter().map(|dim| (dim.stride as isize).wrapping_mul(size)).collect();
    let mut view = RawView {
        buf: array.view().data().cast_mut().cast(),
        obj: std::ptr::null_mut(),
        len: shape.iter().fold(size, |len, &extent| len.saturating_mul(extent)),
        itemsize: size,
        readonly: (!array.is_writable()).into(),
        ndim: dims.len() as c_int,
        format: if flags & FORMAT != 0 { format.as_ptr() } else { std::ptr::null() },
        shape: shape.as_ptr(),
        strides: strides.as_ptr(),
        suboffsets: std::ptr::null(),
        internal: std::ptr::null_mut(),
    };
    // A consumer that takes no strides reads the memory as one dense block.
    let asked = CONTIGUITY.iter().filter(|(flag, _)| flags & flag != 0).map(|entry| entry.1);
    let mut orders = asked.chain((flags & STRIDES == 0).then_some(b'C'));
    // SAFETY: the view is complete.
    if orders.any(|order| unsafe { PyBuffer_IsContiguous(&view, order as c_char) } == 0) {
        return Err(PyBufferError::new_err("the Buffer is not contiguous"));
    }
    let export = Box::new(Export { shape, strides, _array: array });
    view.shape = if flags & SHAPE != 0 { export.shape.as_ptr() } else { std::ptr::null() };
    view.strides = if flags & STRIDES != 0 { export.strides.as_ptr() } else { std::ptr::null() };
    view.ndim = if flags & SHAPE != 0 { view.ndim } else { 1 };
    (view.obj, view.internal) = (object.clone().into_ptr(), Box::into_raw(export).cast());
    Ok(view)
}

unsafe extern "C" fn get_buffer(object: *mut ffi::PyObject, view: *mut RawView, flags: c_int) -> c_int {
    // SAFETY: Python passes a live object, and a view to fill.
    Python::attach(|py| unsafe {
        match describe(&Bound::from_borrowed_ptr(py, object), flags) {
            Ok(described) => view.write(described),
            Err(error) => {
                (*view).obj = std::ptr::null_mut();
                error.restore(py);
                return -1;
            }
        }
        0
    })
}

unsafe extern "C" fn release_buffer(_: *mut ffi::PyObject, view: *mut RawView) {
    // SAFETY: Python passes, once, a view that `get_buffer` filled.
    drop(unsafe { Box::from_raw((*view).internal.cast::<Export>()) });
}

/// A base class with no fields, which gives the protocol to a class that also extends [`PyBuffer`].
pub fn exporter(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    let mut slots = [
        ffi::PyType_Slot { slot: GET_BUFFER_SLOT, pfunc: get_buffer as *mut c_void },
        ffi::PyType_Slot { slot: RELEASE_BUFFER_SLOT, pfunc: release_buffer as *mut c_void },
        ffi::PyType_Slot::default(),
    ];
    let mut spec = ffi::PyType_Spec {
        name: c"sylvite._native.Exporter".as_ptr(),
        flags: (ffi::Py_TPFLAGS_DEFAULT | ffi::Py_TPFLAGS_BASETYPE) as _,
        slots: slots.as_mut_ptr(),
        basicsize: 0,
        itemsize: 0,
    };
    // SAFETY: the slots end with zeros and have the signatures of their numbers, and the name is static.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyType_FromSpec(&mut spec)) }
}
