//! Lets a call be written with plain Rust values.

use crate::{Arg, AsView, AsViewMut, Result, Scalar, View, ViewMut, bf16, f16};
use smallvec::SmallVec;

/// One argument of a call: a reference to an array, or a number or bool.
pub trait IntoArg<'a> {
    /// The argument.
    fn into_arg(self) -> Result<Arg<'a>>;
}

/// One output of a call: an exclusive reference to an array.
pub trait IntoOutput<'a> {
    /// The output.
    fn into_output(self) -> Result<ViewMut<'a>>;
}

/// The arguments of a call, in the order of [`crate::Signature::parameters`]: a tuple, or a vector of one type.
pub trait Args<'a> {
    /// The arguments.
    fn into_args(self) -> Result<SmallVec<[Arg<'a>; 4]>>;
}

/// The outputs of a call: one, a tuple, or a vector of one type.
pub trait Outputs<'a> {
    /// The outputs.
    fn into_outputs(self) -> Result<SmallVec<[ViewMut<'a>; 2]>>;
}

impl<'a, T: AsView + ?Sized> IntoArg<'a> for &'a T {
    fn into_arg(self) -> Result<Arg<'a>> {
        self.as_view().map(Arg::Buffer)
    }
}

impl<'a> IntoArg<'a> for View<'a> {
    fn into_arg(self) -> Result<Arg<'a>> {
        Ok(Arg::Buffer(self))
    }
}

impl<'a> IntoArg<'a> for Arg<'a> {
    fn into_arg(self) -> Result<Arg<'a>> {
        Ok(self)
    }
}

macro_rules! scalars {
    ($($ty:ty),*) => {$(
        impl<'a> IntoArg<'a> for $ty {
            fn into_arg(self) -> Result<Arg<'a>> {
                Ok(Arg::Scalar(self.into()))
            }
        }
    )*};
}

scalars!(bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, Scalar);

impl<'a, T: AsViewMut + ?Sized> IntoOutput<'a> for &'a mut T {
    fn into_output(self) -> Result<ViewMut<'a>> {
        self.as_view_mut()
    }
}

impl<'a> IntoOutput<'a> for ViewMut<'a> {
    fn into_output(self) -> Result<ViewMut<'a>> {
        Ok(self)
    }
}

impl<'a, T: IntoOutput<'a>> Outputs<'a> for T {
    fn into_outputs(self) -> Result<SmallVec<[ViewMut<'a>; 2]>> {
        (self,).into_outputs()
    }
}

macro_rules! lists {
    ($list:ident $all:ident $item:ident $one:ident $result:ty: $(($($part:ident),*))*) => {
        impl<'a, T: $item<'a>> $list<'a> for Vec<T> {
            fn $all(self) -> Result<$result> {
                self.into_iter().map($item::$one).collect()
            }
        }

        $(impl<'a, $($part: $item<'a>),*> $list<'a> for ($($part,)*) {
            #[allow(non_snake_case)]
            fn $all(self) -> Result<$result> {
                let ($($part,)*) = self;
                Ok(SmallVec::from_iter([$($part.$one()?),*]))
            }
        })*
    };
}

lists!(Args into_args IntoArg into_arg SmallVec<[Arg<'a>; 4]>: () (A) (A, B) (A, B, C) (A, B, C, D) (A, B, C, D, E)
    (A, B, C, D, E, F) (A, B, C, D, E, F, G) (A, B, C, D, E, F, G, H));
lists!(Outputs into_outputs IntoOutput into_output SmallVec<[ViewMut<'a>; 2]>: (A) (A, B) (A, B, C) (A, B, C, D));
