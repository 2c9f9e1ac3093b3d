//! Copying between views of any layouts.

use crate::{Buffer, Dim, Element, Error, Result, View, ViewMut};
use smallvec::SmallVec;

/// One loop of a copy, with its strides in elements.
#[derive(Clone, Copy)]
struct Axis {
    extent: isize,
    from: isize,
    to: isize,
}

/// An innermost loop shorter than this, such as one over colour channels, costs more than it copies.
const SHORT_LOOP: isize = 8;

impl ViewMut<'_> {
    /// Sets every element to the one at the same coordinates in `source`, which must cover them all.
    pub fn copy_from(&mut self, source: &View) -> Result<()> {
        let describe = |view: &View| format!("{} with {} axes", view.element(), view.dims().len());
        if source.element() != self.element() || source.dims().len() != self.dims().len() {
            return Err(Error::new(format!("cannot copy {} into {}", describe(source), describe(&self.0))));
        }
        if self.0.is_empty() {
            return Ok(());
        }
        let mut source = source.clone();
        for (axis, dim) in self.dims().iter().enumerate() {
            source = source.crop(axis, dim.min, dim.extent).map_err(|error| error.context("in a copy's source"))?;
        }
        let axes = loop_nest(source.dims(), self.dims());
        let (from, to) = (source.data(), self.data_mut());
        // SAFETY: `axes` visits exactly the elements of both views, and an exclusive view shares none with another.
        unsafe {
            match self.element().bytes() {
                1 => copy::<u8>(from, to, &axes),
                2 => copy::<u16>(from.cast(), to.cast(), &axes),
                4 => copy::<u32>(from.cast(), to.cast(), &axes),
                _ => copy::<u64>(from.cast(), to.cast(), &axes),
            }
        }
        Ok(())
    }
}

impl View<'_> {
    /// A dense copy with the same coordinates, whose axes lie in memory in `order`, innermost first.
    pub fn to_buffer(&self, order: &[usize]) -> Result<Buffer> {
        let mins: SmallVec<[i32; 4]> = self.dims().iter().map(|dim| dim.min).collect();
        let mut buffer = Buffer::with_order(self.element(), &self.extents(), order)?.with_mins(&mins)?;
        buffer.view_mut().copy_from(self)?;
        Ok(buffer)
    }

    /// The elements, x fastest whatever the layout. It is an error if `T` is not their type.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        Ok(self.to_buffer(&Vec::from_iter(0..self.dims().len()))?.as_slice()?.to_vec())
    }
}

/// The loops of a copy, innermost first, in the destination's order and fused where both sides are contiguous.
fn loop_nest(from: &[Dim], to: &[Dim]) -> SmallVec<[Axis; 4]> {
    let mut axes: SmallVec<[Axis; 4]> = std::iter::zip(from, to)
        .filter(|(_, to)| to.extent > 1)
        .map(|(from, to)| Axis { extent: to.extent as isize, from: from.stride as isize, to: to.stride as isize })
        .collect();
    axes.sort_by_key(|axis| axis.to.abs());
    axes.dedup_by(|outer, inner| {
        let contiguous = outer.from == inner.from * inner.extent && outer.to == inner.to * inner.extent;
        let fused = inner.extent.checked_mul(outer.extent).filter(|_| contiguous);
        fused.map(|extent| inner.extent = extent).is_some()
    });
    if axes.len() > 1 && axes[0].extent < SHORT_LOOP {
        axes.swap(0, 1);
    }
    axes
}

/// # Safety
/// What `axes` reaches from `from` must be readable, and what it reaches from `to` writable and distinct from that.
unsafe fn copy<T: Copy>(from: *const T, to: *mut T, axes: &[Axis]) {
    // SAFETY: every offset is one that `axes` reaches.
    unsafe {
        match axes {
            [] => to.write(from.read()),
            [Axis { extent, from: 1, to: 1 }] => to.copy_from_nonoverlapping(from, *extent as usize),
            [axis] => (0..axis.extent).for_each(|i| to.offset(i * axis.to).write(from.offset(i * axis.from).read())),
            [inner @ .., axis] => {
                (0..axis.extent).for_each(|i| copy(from.offset(i * axis.from), to.offset(i * axis.to), inner));
            }
        }
    }
}
