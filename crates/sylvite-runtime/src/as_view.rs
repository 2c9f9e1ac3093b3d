//! The array types that a pipeline can be called with.

use crate::{Buffer, Dim, Element, Error, Result, View, ViewMut};

/// An array that a pipeline can read.
pub trait AsView {
    /// The elements, without copying them. It fails if an axis has 2³¹ coordinates or more.
    fn as_view(&self) -> Result<View<'_>>;
}

/// An array that a pipeline can write.
pub trait AsViewMut {
    /// The elements, without copying them. It fails if an axis has 2³¹ coordinates or more.
    fn as_view_mut(&mut self) -> Result<ViewMut<'_>>;
}

fn dim(extent: usize, stride: i64) -> Result<Dim> {
    let too_long = |_| Error::new(format!("an axis of {extent} elements is too long: the limit is {}", i32::MAX));
    Ok(Dim { min: 0, extent: i32::try_from(extent).map_err(too_long)?, stride })
}

impl<A: AsView + ?Sized> AsView for &A {
    fn as_view(&self) -> Result<View<'_>> {
        A::as_view(self)
    }
}

impl<A: AsView + ?Sized> AsView for &mut A {
    fn as_view(&self) -> Result<View<'_>> {
        A::as_view(self)
    }
}

impl<A: AsViewMut + ?Sized> AsViewMut for &mut A {
    fn as_view_mut(&mut self) -> Result<ViewMut<'_>> {
        A::as_view_mut(self)
    }
}

impl AsView for View<'_> {
    fn as_view(&self) -> Result<View<'_>> {
        Ok(self.clone())
    }
}

impl AsView for ViewMut<'_> {
    fn as_view(&self) -> Result<View<'_>> {
        Ok(self.view())
    }
}

impl AsViewMut for ViewMut<'_> {
    fn as_view_mut(&mut self) -> Result<ViewMut<'_>> {
        Ok(self.reborrow())
    }
}

impl AsView for Buffer {
    fn as_view(&self) -> Result<View<'_>> {
        Ok(self.view())
    }
}

impl AsViewMut for Buffer {
    fn as_view_mut(&mut self) -> Result<ViewMut<'_>> {
        Ok(self.view_mut())
    }
}

macro_rules! one_axis {
    ($([$($generics:tt)*] $array:ty;)*) => {$(
        impl<$($generics)*> AsView for $array {
            fn as_view(&self) -> Result<View<'_>> {
                View::from_slice(self, 0, &[dim(self.len(), 1)?])
            }
        }

        impl<$($generics)*> AsViewMut for $array {
            fn as_view_mut(&mut self) -> Result<ViewMut<'_>> {
                let dims = [dim(self.len(), 1)?];
                ViewMut::from_slice(self, 0, &dims)
            }
        }
    )*};
}

one_axis! {
    [T: Element] [T];
    [T: Element, const N: usize] [T; N];
    [T: Element] Vec<T>;
}

#[cfg(feature = "ndarray")]
mod for_ndarray {
    use super::*;
    use crate::Dims;
    use ndarray::{ArrayBase, Data, DataMut, Dimension};

    fn dims(shape: &[usize], strides: &[isize]) -> Result<Dims> {
        std::iter::zip(shape, strides).rev().map(|(&extent, &stride)| dim(extent, stride as i64)).collect()
    }

    /// x is the last axis of the array.
    impl<T: Element, S: Data<Elem = T>, D: Dimension> AsView for ArrayBase<S, D> {
        fn as_view(&self) -> Result<View<'_>> {
            // SAFETY: these are the array's own elements, and the view borrows it.
            unsafe { View::from_raw(self.as_ptr().cast(), T::TYPE, &dims(self.shape(), self.strides())?) }
        }
    }

    /// x is the last axis of the array.
    impl<T: Element, S: DataMut<Elem = T>, D: Dimension> AsViewMut for ArrayBase<S, D> {
        fn as_view_mut(&mut self) -> Result<ViewMut<'_>> {
            // This comes first because it copies a shared array, which may change the strides.
            let data = self.as_mut_ptr();
            // SAFETY: these are the array's own elements, and the view borrows it exclusively.
            unsafe { ViewMut::from_raw(data.cast(), T::TYPE, &dims(self.shape(), self.strides())?) }
        }
    }
}

#[cfg(feature = "image")]
mod for_image {
    use super::*;
    use crate::Dims;
    use image::{ImageBuffer, Pixel};
    use std::ops::{Deref, DerefMut};

    fn dims<P: Pixel>((width, height): (u32, u32)) -> Result<Dims> {
        let channels = i64::from(P::CHANNEL_COUNT);
        let axes = [(width as usize, channels), (height as usize, channels * i64::from(width)), (channels as usize, 1)];
        let rank = if channels == 1 { 2 } else { 3 };
        axes[..rank].iter().map(|&(extent, stride)| dim(extent, stride)).collect()
    }

    /// The axes are x, y and c, or x and y for a grey image.
    impl<P: Pixel<Subpixel: Element>, C: Deref<Target = [P::Subpixel]>> AsView for ImageBuffer<P, C> {
        fn as_view(&self) -> Result<View<'_>> {
            View::from_slice(self, 0, &dims::<P>(self.dimensions())?)
        }
    }

    /// The axes are x, y and c, or x and y for a grey image.
    impl<P: Pixel<Subpixel: Element>, C: DerefMut<Target = [P::Subpixel]>> AsViewMut for ImageBuffer<P, C> {
        fn as_view_mut(&mut self) -> Result<ViewMut<'_>> {
            let dims = dims::<P>(self.dimensions())?;
            ViewMut::from_slice(self, 0, &dims)
        }
    }
}
