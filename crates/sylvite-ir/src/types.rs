//! The types of expressions.

use std::fmt;
use sylvite_runtime::ElementType;

/// How the bits of a value are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Kind {
    /// True or false.
    Bool,
    /// A signed integer that wraps.
    Int,
    /// An unsigned integer that wraps.
    UInt,
    /// An IEEE 754 number.
    Float,
    /// The upper half of an f32.
    BFloat,
    /// The compiler's own 64-bit integer. Checks at entry keep it from overflowing, so it is reasoned about as exact.
    Index,
}

/// The type of an expression. Only vectorized code has more than one lane.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Type {
    /// How the bits are read.
    pub kind: Kind,
    /// The width of one lane.
    pub bits: u8,
    /// The number of lanes.
    pub lanes: u16,
}

macro_rules! element_types {
    ($($name:ident $element:ident $kind:ident $bits:literal,)*) => {
        impl Type {
            $(
                #[doc = concat!("The type of [`ElementType::", stringify!($element), "`].")]
                pub const $name: Type = Type::new(Kind::$kind, $bits);
            )*

            /// The type of one lane in a buffer. An index is stored as an i64.
            pub fn element(self) -> ElementType {
                match self.scalar() {
                    $(Type::$name => ElementType::$element,)*
                    _ => ElementType::I64,
                }
            }
        }

        impl From<ElementType> for Type {
            fn from(element: ElementType) -> Type {
                match element { $(ElementType::$element => Type::$name,)* }
            }
        }
    };
}

element_types! {
    BOOL Bool Bool 1,
    I8 I8 Int 8, I16 I16 Int 16, I32 I32 Int 32, I64 I64 Int 64,
    U8 U8 UInt 8, U16 U16 UInt 16, U32 U32 UInt 32, U64 U64 UInt 64,
    F16 F16 Float 16, BF16 BF16 BFloat 16, F32 F32 Float 32, F64 F64 Float 64,
}

impl Type {
    /// The exact integer type of coordinates and addresses.
    pub const INDEX: Type = Type::new(Kind::Index, 64);

    /// A scalar type.
    pub const fn new(kind: Kind, bits: u8) -> Type {
        Type { kind, bits, lanes: 1 }
    }

    /// The type of one lane.
    pub const fn scalar(self) -> Type {
        self.with_lanes(1)
    }

    /// The same type with another number of lanes.
    pub const fn with_lanes(self, lanes: u16) -> Type {
        Type { lanes, ..self }
    }

    /// The same type at another width.
    pub const fn with_bits(self, bits: u8) -> Type {
        Type { bits, ..self }
    }

    /// The same width, read another way.
    pub const fn with_kind(self, kind: Kind) -> Type {
        Type { kind, ..self }
    }

    /// The unsigned integer of the same width.
    pub const fn unsigned(self) -> Type {
        self.with_kind(Kind::UInt)
    }

    /// The type of a comparison of two such values.
    pub const fn mask(self) -> Type {
        Type::BOOL.with_lanes(self.lanes)
    }

    /// Whether this is any floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self.kind, Kind::Float | Kind::BFloat)
    }

    /// Whether this is f16 or bf16.
    pub const fn is_half(self) -> bool {
        self.is_float() && self.bits == 16
    }

    /// Whether this is an integer type; bool is not one.
    pub const fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Int | Kind::UInt | Kind::Index)
    }

    /// Whether this is an integer type with negative values.
    pub const fn is_signed(self) -> bool {
        matches!(self.kind, Kind::Int | Kind::Index)
    }

    /// Whether this is bool.
    pub const fn is_bool(self) -> bool {
        matches!(self.kind, Kind::Bool)
    }

    /// Whether this is the exact index type.
    pub const fn is_index(self) -> bool {
        matches!(self.kind, Kind::Index)
    }

    /// Whether there is more than one lane.
    pub const fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// The size of one lane in memory.
    pub const fn bytes(self) -> usize {
        self.bits.div_ceil(8) as usize
    }

    /// Keeps the low bits of `value` that one lane has room for.
    pub const fn wrap(self, value: i128) -> u64 {
        value as u64 & (u64::MAX >> (64 - self.bits))
    }

    /// The integer that `word` stands for.
    pub const fn integer(self, word: u64) -> i128 {
        let spare = 64 - self.bits;
        if self.is_signed() { ((word << spare) as i64 >> spare) as i128 } else { word as i128 }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_index() { "index" } else { self.element().name() })?;
        if self.is_vector() { write!(f, "x{}", self.lanes) } else { Ok(()) }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
