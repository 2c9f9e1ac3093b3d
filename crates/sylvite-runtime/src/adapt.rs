//! Views of views: each adaptor changes only the axes, and reaches no element that the original did not.

use crate::view::check_coordinates;
use crate::{Dim, Error, Result, View, ViewMut};

/// Checks that `order` lists each of `rank` axes once.
pub(crate) fn check_order(order: &[usize], rank: usize) -> Result<()> {
    if order.len() != rank || !(0..rank).all(|axis| order.contains(&axis)) {
        return Err(Error::new(format!("the order {order:?} does not list each of {rank} axes once")));
    }
    Ok(())
}

impl View<'_> {
    fn raw(&mut self) -> &mut Self {
        self
    }

    fn dim(&self, axis: usize) -> Result<Dim> {
        let rank = self.dims.len();
        self.dims.get(axis).copied().ok_or_else(|| Error::new(format!("a buffer of {rank} axes has no axis {axis}")))
    }

    /// Moves the origin along an axis. It wraps because an empty view's strides may be anything.
    fn advance(&mut self, dim: Dim, steps: i64) {
        let bytes = steps.wrapping_mul(dim.stride).wrapping_mul(self.element().bytes() as i64);
        self.data = self.data.wrapping_offset(bytes as isize);
    }
}

impl<'a> ViewMut<'a> {
    fn raw(&mut self) -> &mut View<'a> {
        &mut self.0
    }
}

macro_rules! adaptors {
    ($($view:ident),*) => {$(
        impl $view<'_> {
            /// Keeps `extent` coordinates of `axis`, from `min`. Elements keep their coordinates.
            pub fn crop(mut self, axis: usize, min: i32, extent: i32) -> Result<Self> {
                let view = self.raw();
                let old = view.dim(axis)?;
                let new = Dim { min, extent, ..old };
                check_coordinates(&[new])?;
                if extent > 0 && (min < old.min || new.max() > old.max()) {
                    return Err(Error::new(format!(
                        "axis {axis} covers {}..={}, which does not include {min}..={}",
                        old.min,
                        old.max(),
                        new.max()
                    )));
                }
                view.advance(old, i64::from(min) - i64::from(old.min));
                view.dims[axis] = new;
                Ok(self)
            }

            /// Renumbers `axis` to start at `min`.
            pub fn translate(mut self, axis: usize, min: i32) -> Result<Self> {
                let view = self.raw();
                view.dims[axis] = Dim { min, ..view.dim(axis)? };
                check_coordinates(&view.dims)?;
                Ok(self)
            }

            /// Reorders the axes: the new axis `i` is the old axis `order[i]`.
            pub fn permute(mut self, order: &[usize]) -> Result<Self> {
                let view = self.raw();
                check_order(order, view.dims.len())?;
                view.dims = order.iter().map(|&axis| view.dims[axis]).collect();
                Ok(self)
            }

            /// Reverses `axis`, which keeps its range of coordinates.
            pub fn flip(mut self, axis: usize) -> Result<Self> {
                let view = self.raw();
                let dim = view.dim(axis)?;
                view.advance(dim, i64::from(dim.extent) - 1);
                view.dims[axis].stride = dim.stride.wrapping_neg();
                Ok(self)
            }

            /// Removes `axis`, keeping the elements whose coordinate along it is `at`.
            pub fn slice(self, axis: usize, at: i32) -> Result<Self> {
                let mut cropped = self.crop(axis, at, 1)?;
                cropped.raw().dims.remove(axis);
                Ok(cropped)
            }

            /// Undoes [`slice`](Self::slice): inserts an axis at position `axis`, whose one coordinate is `at`.
            pub fn embed(mut self, axis: usize, at: i32) -> Result<Self> {
                let view = self.raw();
                if let Some(previous) = axis.checked_sub(1) {
                    view.dim(previous)?;
                }
                view.dims.insert(axis, Dim { min: at, extent: 1, stride: 0 });
                Ok(self)
            }
        }
    )*};
}

adaptors!(View, ViewMut);
