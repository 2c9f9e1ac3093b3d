//! The types that a buffer's elements and a pipeline's parameters can have.

use half::{bf16, f16};
use std::fmt;

/// A Rust type that pipelines can read and write.
///
/// The trait is sealed: generated code relies on each type's size and layout.
pub trait Element: sealed::Sealed + Copy + Default + PartialEq + fmt::Debug + Send + Sync + 'static {
    /// The same type as a value.
    const TYPE: ElementType;
    /// The value's bits, extended with zeros.
    fn to_word(self) -> u64;
    /// The value that has the low bits of `word`.
    fn from_word(word: u64) -> Self;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! elements {
    ($($variant:ident $rust:ident $to_word:expr, $from_word:expr;)*) => {
        /// The type of a buffer's elements.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        pub enum ElementType {
            $(#[doc = concat!("`", stringify!($rust), "`")] $variant,)*
        }

        impl ElementType {
            /// Every element type.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name that Rust and `.syl` give the type.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => stringify!($rust),)* }
            }

            /// The size of one element in memory.
            pub const fn bytes(self) -> usize {
                match self { $(Self::$variant => size_of::<$rust>(),)* }
            }
        }

        $(
            impl sealed::Sealed for $rust {}

            impl Element for $rust {
                const TYPE: ElementType = ElementType::$variant;

                fn to_word(self) -> u64 {
                    u64::from(($to_word)(self))
                }

                fn from_word(word: u64) -> Self {
                    ($from_word)(word as _)
                }
            }
        )*
    };
}

elements! {
    Bool bool u8::from, |byte: u8| byte != 0;
    I8 i8 i8::cast_unsigned, u8::cast_signed;
    I16 i16 i16::cast_unsigned, u16::cast_signed;
    I32 i32 i32::cast_unsigned, u32::cast_signed;
    I64 i64 i64::cast_unsigned, u64::cast_signed;
    U8 u8 std::convert::identity::<u8>, std::convert::identity::<u8>;
    U16 u16 std::convert::identity::<u16>, std::convert::identity::<u16>;
    U32 u32 std::convert::identity::<u32>, std::convert::identity::<u32>;
    U64 u64 std::convert::identity::<u64>, std::convert::identity::<u64>;
    F16 f16 f16::to_bits, f16::from_bits;
    BF16 bf16 bf16::to_bits, bf16::from_bits;
    F32 f32 f32::to_bits, f32::from_bits;
    F64 f64 f64::to_bits, f64::from_bits;
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
