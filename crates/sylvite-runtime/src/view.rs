//! Arrays of any element type, rank and strides: borrowed ([`View`], [`ViewMut`]).

use crate::{Element, ElementType, Error, Result};
use smallvec::SmallVec;
use std::marker::PhantomData;

/// One axis of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dim {
    /// The first coordinate.
    pub min: i32,
    /// How many coordinates there are.
    pub extent: i32,
    /// The distance between neighbours, in elements.
    pub stride: i64,
}

impl Dim {
    /// The last coordinate, which is below `min` if the axis is empty.
    pub fn max(&self) -> i64 {
        i64::from(self.min) + i64::from(self.extent) - 1
    }
}

/// The axes of a buffer, x first.
pub type Dims = SmallVec<[Dim; 4]>;

pub(crate) fn check_coordinates(dims: &[Dim]) -> Result<()> {
    if dims.iter().any(|dim| dim.extent < 0 || dim.max() > i64::from(i32::MAX)) {
        return Err(Error::new("a buffer's extents cannot be negative, and its coordinates must fit i32"));
    }
    Ok(())
}

/// Checks that every element that `dims` reaches from `offset` lies in a slice of `len` elements.
fn check_reach(len: usize, offset: usize, dims: &[Dim]) -> Result<()> {
    if dims.iter().any(|dim| dim.extent <= 0) {
        return Ok(());
    }
    let spans = dims.iter().map(|dim| i128::from(dim.extent - 1) * i128::from(dim.stride));
    let first = offset as i128 + spans.clone().map(|span| span.min(0)).sum::<i128>();
    let last = offset as i128 + spans.map(|span| span.max(0)).sum::<i128>();
    if first < 0 || last >= len as i128 {
        return Err(Error::new(format!("a view reaches elements {first}..={last} of a slice that has {len}")));
    }
    Ok(())
}

/// A read-only view of an array.
#[derive(Clone, Debug)]
pub struct View<'a> {
    pub(crate) data: *mut u8,
    element: ElementType,
    pub(crate) dims: Dims,
    borrow: PhantomData<&'a [u8]>,
}

/// A writable view of an array.
#[derive(Debug)]
pub struct ViewMut<'a>(pub(crate) View<'a>);

// SAFETY: a view is a shared borrow of plain data, and only a `ViewMut`, which is exclusive, writes through it.
unsafe impl Send for View<'_> {}
// SAFETY: as above.
unsafe impl Sync for View<'_> {}

impl<'a> View<'a> {
    /// Views foreign memory. `data` is the address of the element at the minimum of every axis.
    ///
    /// # Safety
    /// Every element that `dims` reaches must lie in one allocation, and be initialized and unchanged for `'a`.
    pub unsafe fn from_raw(data: *const u8, element: ElementType, dims: &[Dim]) -> Result<Self> {
        check_coordinates(dims)?;
        let view = Self { data: data.cast_mut(), element, dims: Dims::from_slice(dims), borrow: PhantomData };
        if !view.is_empty() && (data.is_null() || !data.addr().is_multiple_of(element.bytes())) {
            return Err(Error::new(format!("a buffer of {element} is not at an aligned address")).help("copy it"));
        }
        Ok(view)
    }

    /// Views part of a slice. `offset` is the index of the element at the minimum of every axis.
    pub fn from_slice<T: Element>(elements: &'a [T], offset: usize, dims: &[Dim]) -> Result<Self> {
        check_reach(elements.len(), offset, dims)?;
        // SAFETY: all that `dims` reaches is in the slice, which is borrowed for `'a`.
        unsafe { Self::from_raw(elements.as_ptr().wrapping_add(offset).cast(), T::TYPE, dims) }
    }

    /// The address of the element at the minimum of every axis.
    pub fn data(&self) -> *const u8 {
        self.data
    }

    /// The type of the elements.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// The axes, x first.
    pub fn dims(&self) -> &[Dim] {
        &self.dims
    }

    /// How many coordinates each axis has.
    pub fn extents(&self) -> SmallVec<[i32; 4]> {
        self.dims.iter().map(|dim| dim.extent).collect()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.dims.iter().any(|dim| dim.extent == 0)
    }

    fn address(&self, point: &[i32]) -> Option<*mut u8> {
        let mut offset = 0;
        for (dim, &at) in self.dims.iter().zip(point) {
            let step = i64::from(at) - i64::from(dim.min);
            (0..i64::from(dim.extent)).contains(&step).then_some(())?;
            offset += step * dim.stride;
        }
        (point.len() == self.dims.len())
            .then(|| self.data.wrapping_offset(offset as isize * self.element.bytes() as isize))
    }

    /// The bits of the element at `point`, extended with zeros; `None` outside the buffer.
    pub fn word(&self, point: &[i32]) -> Option<u64> {
        let address = self.address(point)?;
        // SAFETY: `address` is that of an aligned element of this view.
        Some(unsafe {
            match self.element.bytes() {
                1 if self.element == ElementType::Bool => u64::from(address.read() != 0),
                1 => u64::from(address.read()),
                2 => u64::from(address.cast::<u16>().read()),
                4 => u64::from(address.cast::<u32>().read()),
                _ => address.cast::<u64>().read(),
            }
        })
    }

    /// The element at `point`; `None` outside the buffer or if `T` is not its type.
    pub fn get<T: Element>(&self, point: &[i32]) -> Option<T> {
        self.word(point).filter(|_| T::TYPE == self.element).map(T::from_word)
    }

    /// Every coordinate, x fastest.
    pub fn points(&self) -> impl Iterator<Item = SmallVec<[i32; 4]>> + use<> {
        let dims = self.dims.clone();
        let first = (!self.is_empty()).then(|| dims.iter().map(|dim| dim.min).collect::<SmallVec<[i32; 4]>>());
        std::iter::successors(first, move |point| {
            let mut next = point.clone();
            for (at, dim) in next.iter_mut().zip(&dims) {
                if i64::from(*at) < dim.max() {
                    *at += 1;
                    return Some(next);
                }
                *at = dim.min;
            }
            None
        })
    }
}

impl<'a> ViewMut<'a> {
    /// Views foreign memory for writing.
    ///
    /// # Safety
    /// As [`View::from_raw`], and nothing else may touch those elements while the view lives.
    pub unsafe fn from_raw(data: *mut u8, element: ElementType, dims: &[Dim]) -> Result<Self> {
        // SAFETY: the caller promises more than `View::from_raw` asks.
        unsafe { View::from_raw(data, element, dims) }.map(Self)
    }

    /// Views part of a slice for writing. `offset` is the index of the element at the minimum of every axis.
    pub fn from_slice<T: Element>(elements: &'a mut [T], offset: usize, dims: &[Dim]) -> Result<Self> {
        check_reach(elements.len(), offset, dims)?;
        // SAFETY: all that `dims` reaches is in the slice, which is borrowed exclusively for `'a`.
        unsafe { Self::from_raw(elements.as_mut_ptr().wrapping_add(offset).cast(), T::TYPE, dims) }
    }

    /// The type of the elements.
    pub fn element(&self) -> ElementType {
        self.0.element
    }

    /// The axes, x first.
    pub fn dims(&self) -> &[Dim] {
        &self.0.dims
    }

    /// The same elements for a shorter time, so that an adaptor can consume the result and leave `self`.
    pub fn reborrow(&mut self) -> ViewMut<'_> {
        ViewMut(self.0.clone())
    }

    /// The address of the element at the minimum of every axis.
    pub fn data_mut(&mut self) -> *mut u8 {
        self.0.data
    }

    /// Sets the element at `point` to the low bits of `word`; `None` outside the buffer.
    pub fn set_word(&mut self, point: &[i32], word: u64) -> Option<()> {
        let address = self.0.address(point)?;
        // SAFETY: `address` is that of an aligned element of this exclusive view, and a bool stays 0 or 1.
        unsafe {
            match self.0.element.bytes() {
                1 if self.0.element == ElementType::Bool => address.write(u8::from(word != 0)),
                1 => address.write(word as u8),
                2 => address.cast::<u16>().write(word as u16),
                4 => address.cast::<u32>().write(word as u32),
                _ => address.cast::<u64>().write(word),
            }
        }
        Some(())
    }
}

impl ViewMut<'_> {
    /// The same elements, to read.
    pub fn view(&self) -> View<'_> {
        self.0.clone()
    }
}
