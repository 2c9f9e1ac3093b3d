//! An array that owns its elements.

use crate::adapt::check_order;
use crate::memory::{Memory, out_of_memory};
use crate::view::check_coordinates;
use crate::{Dim, Dims, Element, ElementType, Error, Result, View, ViewMut};
use std::fmt;

const ALIGNMENT: usize = 64;

/// A dense array of any element type and rank, aligned to 64 bytes.
///
/// ```
/// use sylvite_runtime::Buffer;
///
/// let ramp = Buffer::from_fn(&[3, 2], |point| point[0] + 10 * point[1])?;
/// assert_eq!(ramp.get::<i32>(&[2, 1]), Some(12));
/// assert_eq!(ramp.view().flip(0)?.slice(1, 1)?.to_vec::<i32>()?, [12, 11, 10]);
/// # Ok::<(), sylvite_runtime::Error>(())
/// ```
pub struct Buffer {
    memory: Memory,
    element: ElementType,
    dims: Dims,
}

impl Buffer {
    /// A buffer of zeros, with x innermost. It is an error if the machine cannot hold it.
    pub fn zeros(element: ElementType, extents: &[i32]) -> Result<Self> {
        Self::with_order(element, extents, &Vec::from_iter(0..extents.len()))
    }

    /// A buffer of zeros whose axes lie in memory in `order`, innermost first: `[2, 0, 1]` is interleaved.
    pub fn with_order(element: ElementType, extents: &[i32], order: &[usize]) -> Result<Self> {
        check_order(order, extents.len())?;
        let mut dims: Dims = extents.iter().map(|&extent| Dim { min: 0, extent, stride: 0 }).collect();
        check_coordinates(&dims)?;
        let mut stride = 1_i64;
        for &axis in order {
            dims[axis].stride = stride;
            stride = stride.saturating_mul(i64::from(extents[axis].max(1)));
        }
        let bytes = extents.iter().fold(element.bytes() as u64, |bytes, &extent| bytes.saturating_mul(extent as u64));
        let memory = Memory::zeroed(bytes, ALIGNMENT)
            .ok_or_else(|| out_of_memory(&format!("a buffer of {element} with extents {extents:?}"), bytes))?;
        Ok(Self { memory, element, dims })
    }

    /// A buffer that holds `value(point)` at each point, called with x fastest.
    pub fn from_fn<T: Element>(extents: &[i32], mut value: impl FnMut(&[i32]) -> T) -> Result<Self> {
        let mut buffer = Self::zeros(T::TYPE, extents)?;
        let mut point = vec![0; extents.len()];
        for element in buffer.as_mut_slice()? {
            *element = value(&point);
            for (at, &extent) in point.iter_mut().zip(extents) {
                *at += 1;
                if *at < extent {
                    break;
                }
                *at = 0;
            }
        }
        Ok(buffer)
    }

    /// A buffer of these elements, which are listed with x fastest.
    pub fn from_vec<T: Element>(extents: &[i32], elements: Vec<T>) -> Result<Self> {
        let mut buffer = Self::zeros(T::TYPE, extents)?;
        let slice = buffer.as_mut_slice()?;
        if slice.len() != elements.len() {
            let (wanted, given) = (slice.len(), elements.len());
            return Err(Error::new(format!("extents {extents:?} hold {wanted} elements, but {given} were given")));
        }
        slice.copy_from_slice(&elements);
        Ok(buffer)
    }

    /// The same elements, with each axis renumbered to start at its entry in `mins`.
    pub fn with_mins(mut self, mins: &[i32]) -> Result<Self> {
        if mins.len() != self.dims.len() {
            return Err(Error::new(format!("{} minimums were given for {} axes", mins.len(), self.dims.len())));
        }
        self.dims.iter_mut().zip(mins).for_each(|(dim, &min)| dim.min = min);
        check_coordinates(&self.dims)?;
        Ok(self)
    }

    /// The type of the elements.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// The axes, x first.
    pub fn dims(&self) -> &[Dim] {
        &self.dims
    }

    /// The elements, to read.
    pub fn view(&self) -> View<'_> {
        // SAFETY: `dims` reaches exactly the initialized memory that the view borrows.
        unsafe { View::from_raw(self.memory.as_ptr(), self.element, &self.dims) }.expect("a buffer's axes are valid")
    }

    /// The elements, to write.
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        // SAFETY: `dims` reaches exactly the initialized memory that the view borrows exclusively.
        unsafe { ViewMut::from_raw(self.memory.as_mut_ptr(), self.element, &self.dims) }
            .expect("a buffer's axes are valid")
    }

    /// The element at `point`; `None` outside the buffer or if `T` is not its type.
    pub fn get<T: Element>(&self, point: &[i32]) -> Option<T> {
        self.view().get(point)
    }

    /// The elements, x fastest whatever the layout. It is an error if `T` is not their type.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.view().to_vec()
    }

    /// The elements as they lie in memory. It is an error if `T` is not their type.
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        let len = self.len_as::<T>()?;
        // SAFETY: the memory is aligned, and holds zeros or values that were written as `T`.
        Ok(unsafe { std::slice::from_raw_parts(self.memory.as_ptr().cast(), len) })
    }

    /// The elements as they lie in memory, to write. It is an error if `T` is not their type.
    pub fn as_mut_slice<T: Element>(&mut self) -> Result<&mut [T]> {
        let len = self.len_as::<T>()?;
        // SAFETY: as in `as_slice`, and the borrow is exclusive.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.memory.as_mut_ptr().cast(), len) })
    }

    /// The bytes of the elements as they lie in memory.
    pub fn as_bytes(&self) -> &[u8] {
        &self.memory
    }

    /// The bytes of the elements as they lie in memory, to write. It is an error for `bool`, which must stay 0 or 1.
    pub fn as_mut_bytes(&mut self) -> Result<&mut [u8]> {
        if self.element == ElementType::Bool {
            return Err(Error::new("a buffer of bool cannot be written as bytes"));
        }
        Ok(&mut self.memory)
    }

    fn len_as<T: Element>(&self) -> Result<usize> {
        if T::TYPE != self.element {
            return Err(Error::new(format!("a buffer of {} cannot be read as {}", self.element, T::TYPE)));
        }
        Ok(self.memory.len() / size_of::<T>())
    }
}

impl Clone for Buffer {
    /// # Panics
    /// If the machine cannot hold the copy.
    fn clone(&self) -> Self {
        let bytes = self.memory.len() as u64;
        let mut memory =
            Memory::zeroed(bytes, ALIGNMENT).unwrap_or_else(|| panic!("{}", out_of_memory("a buffer's copy", bytes)));
        memory.copy_from_slice(&self.memory);
        Self { memory, element: self.element, dims: self.dims.clone() }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer").field("element", &self.element).field("dims", &self.dims).finish_non_exhaustive()
    }
}
