//! Lets one item, a tuple, an array, a slice or a vector stand wherever a list is wanted.

use super::{Expr, RDom, RVar, Var};
use crate::schedule::Name;

/// The name of a loop, made from a [`Var`], an [`RVar`], a one-axis [`RDom`] or a string.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopName(pub Name);

macro_rules! loop_names {
    ($($from:ty: $name:expr,)*) => {$(
        impl From<$from> for LoopName {
            fn from(value: $from) -> LoopName {
                let name: fn($from) -> Name = $name;
                LoopName(name(value))
            }
        }
    )*};
}

loop_names! {
    Var: |var| var.name(),
    &Var: |var| var.name(),
    RVar: |rvar| rvar.name(),
    &RVar: |rvar| rvar.name(),
    &RDom: |domain| domain.x().name(),
    &str: |name| name.into(),
    &LoopName: |name| name.0.clone(),
}

macro_rules! tuples {
    ($list:ident $item:ident: $(($($part:ident),*))*) => {$(
        impl<$($part: Into<$item>),*> $list for ($($part,)*) {
            #[allow(non_snake_case)]
            fn into_list(self) -> Vec<$item> {
                let ($($part,)*) = self;
                vec![$($part.into()),*]
            }
        }
    )*};
}

macro_rules! lists {
    ($($list:ident $item:ident,)*) => {$(
        #[doc = concat!("One [`", stringify!($item), "`], or a tuple, array, slice or vector of them.")]
        pub trait $list {
            /// The items, in order.
            fn into_list(self) -> Vec<$item>;
        }

        impl<T: Into<$item>> $list for T {
            fn into_list(self) -> Vec<$item> {
                vec![self.into()]
            }
        }

        impl<T: Into<$item>> $list for Vec<T> {
            fn into_list(self) -> Vec<$item> {
                self.into_iter().map(Into::into).collect()
            }
        }

        impl<T: Into<$item>, const N: usize> $list for [T; N] {
            fn into_list(self) -> Vec<$item> {
                Vec::from(self).into_list()
            }
        }

        impl<T: Into<$item> + Clone> $list for &[T] {
            fn into_list(self) -> Vec<$item> {
                self.to_vec().into_list()
            }
        }

        impl<T: Into<$item> + Clone> $list for &Vec<T> {
            fn into_list(self) -> Vec<$item> {
                self.clone().into_list()
            }
        }

        tuples!($list $item: () (A) (A, B) (A, B, C) (A, B, C, D) (A, B, C, D, E) (A, B, C, D, E, F)
            (A, B, C, D, E, F, G) (A, B, C, D, E, F, G, H));
    )*};
}

lists! { Exprs Expr, Vars Var, LoopNames LoopName, }
