//! How C code sees a buffer. The layout is that of Halide's `halide_buffer_t`, so code written for one takes the other.

use crate::{Dim, ElementType, Error, Result, View, ViewMut};
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;

/// The type of a [`CBuffer`]'s elements.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CType {
    /// 0 for a signed integer, 1 for an unsigned one or a bool, 2 for an IEEE float and 4 for `bf16`.
    pub code: u8,
    /// The width. It is 1 for a bool, which takes a byte all the same.
    pub bits: u8,
    /// Always 1.
    pub lanes: u16,
}

/// One axis of a [`CBuffer`].
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CDim {
    /// The first coordinate.
    pub min: i32,
    /// How many coordinates there are.
    pub extent: i32,
    /// The distance between neighbours, in elements.
    pub stride: i32,
    /// Reserved, and 0.
    pub flags: u32,
}

/// An array, described for C.
#[repr(C)]
#[derive(Debug)]
pub struct CBuffer {
    /// The handle of a copy on a device, or 0.
    pub device: u64,
    /// What manages that copy, or null.
    pub device_interface: *const c_void,
    /// The address of the element at the minimum of every axis.
    pub host: *mut u8,
    /// Bit 0 says that the host's copy is the newer, and bit 1 that the device's is.
    pub flags: u64,
    /// The type of the elements.
    pub element: CType,
    /// How many axes there are.
    pub dimensions: i32,
    /// The axes, x first.
    pub dim: *mut CDim,
    /// Unused.
    pub padding: *mut c_void,
}

/// A [`CBuffer`] that describes a view, and the axes that it points to.
#[derive(Debug)]
pub struct CView<'a> {
    buffer: CBuffer,
    dims: Vec<CDim>,
    borrow: PhantomData<View<'a>>,
}

impl<'a> CView<'a> {
    /// Describes elements that C code may read. It is an error if a stride does not fit i32.
    pub fn reading(view: &View<'a>) -> Result<Self> {
        let buffer = CBuffer {
            device: 0,
            device_interface: ptr::null(),
            host: view.data,
            flags: 0,
            element: view.element().into(),
            dimensions: view.dims().len() as i32,
            dim: ptr::null_mut(),
            padding: ptr::null_mut(),
        };
        let dims = view.dims().iter().map(|&dim| dim.try_into()).collect::<Result<_>>()?;
        Ok(Self { buffer, dims, borrow: PhantomData })
    }

    /// Describes elements that C code may read and write. It is an error if a stride does not fit i32.
    pub fn writing(view: &'a mut ViewMut<'_>) -> Result<Self> {
        Self::reading(&view.0)
    }

    /// The description, which is valid until `self` is next used or moved.
    pub fn as_mut_ptr(&mut self) -> *mut CBuffer {
        self.buffer.dim = self.dims.as_mut_ptr();
        &raw mut self.buffer
    }
}

impl From<ElementType> for CType {
    fn from(element: ElementType) -> CType {
        use ElementType::*;
        let code = match element {
            I8 | I16 | I32 | I64 => 0,
            Bool | U8 | U16 | U32 | U64 => 1,
            F16 | F32 | F64 => 2,
            BF16 => 4,
        };
        CType { code, bits: if element == Bool { 1 } else { 8 * element.bytes() as u8 }, lanes: 1 }
    }
}

impl TryFrom<Dim> for CDim {
    type Error = Error;

    fn try_from(Dim { min, extent, stride }: Dim) -> Result<CDim> {
        match i32::try_from(stride) {
            Ok(stride) => Ok(CDim { min, extent, stride, flags: 0 }),
            // No address depends on the stride of an axis with one coordinate.
            Err(_) if extent <= 1 => Ok(CDim { min, extent, stride: 0, flags: 0 }),
            Err(_) => Err(Error::new(format!("a stride of {stride} does not fit the 32 bits that a C buffer has"))
                .help("work on a smaller part at a time")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_pointer_width = "64")]
    fn fields_are_where_c_expects_them() {
        use std::mem::offset_of;
        assert_eq!([size_of::<CType>(), size_of::<CDim>(), size_of::<CBuffer>()], [4, 16, 56]);
        assert_eq!([offset_of!(CBuffer, host), offset_of!(CBuffer, element), offset_of!(CBuffer, dim)], [16, 32, 40]);
    }

    #[test]
    fn a_stride_that_matters_must_fit() {
        let with_extent = |extent| CDim::try_from(Dim { min: 0, extent, stride: 1 << 31 });
        assert!(with_extent(1).is_ok() && with_extent(2).is_err());
    }
}
