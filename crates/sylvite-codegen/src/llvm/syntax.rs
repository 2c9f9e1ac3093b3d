//! Types, constants and values as LLVM writes them. No name of the user's ever appears in the text.

use std::fmt;
use std::rc::Rc;
use sylvite_ir::Type;

/// The attributes of every function, and the metadata that instructions refer to.
pub(super) const FOOTER: &str = "attributes #0 = { nounwind \"probe-stack\"=\"inline-asm\" \"prefer-vector-width\"=\"512\" }\n\
    !0 = !{}\n!1 = !{i32 1}\n!2 = !{!\"branch_weights\", i32 1000, i32 1}\n";

/// Marks a load of memory that does not change during the call.
pub(super) const INVARIANT: &str = ", !invariant.load !0";
/// Marks a store that bypasses the cache.
pub(super) const STREAMING: &str = ", !nontemporal !1";
/// Marks a branch that nearly always goes to its first label.
pub(super) const USUALLY: &str = ", !prof !2";

/// A type. A 16-bit float is held as its bits.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ty {
    Of(Type),
    /// One address, or a vector of them.
    Pointer(u16),
    /// Real f16 lanes, on their way to or from another float type.
    Half(u16),
    Void,
}

pub(super) const POINTER: Ty = Ty::Pointer(1);

impl From<Type> for Ty {
    fn from(ty: Type) -> Ty {
        Ty::Of(ty)
    }
}

impl Ty {
    fn parts(self) -> (u16, &'static str, &'static str) {
        match self {
            Ty::Void => (1, "void", ""),
            Ty::Pointer(lanes) => (lanes, "ptr", "p0"),
            Ty::Half(lanes) => (lanes, "half", "f16"),
            Ty::Of(ty) => {
                let integer = |name| (name, name);
                let (name, suffix) = match ty.bits {
                    32 if ty.is_float() => ("float", "f32"),
                    64 if ty.is_float() => ("double", "f64"),
                    1 => integer("i1"),
                    8 => integer("i8"),
                    16 => integer("i16"),
                    32 => integer("i32"),
                    _ => integer("i64"),
                };
                (ty.lanes, name, suffix)
            }
        }
    }

    /// How it appears in the name of an overloaded intrinsic.
    pub fn suffix(self) -> String {
        match self.parts() {
            (1, _, suffix) => suffix.to_owned(),
            (lanes, _, suffix) => format!("v{lanes}{suffix}"),
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.parts() {
            (1, name, _) => f.write_str(name),
            (lanes, name, _) => write!(f, "<{lanes} x {name}>"),
        }
    }
}

/// A register or constant. It displays with its type, as most operands are written.
#[derive(Clone)]
pub(super) struct Value {
    pub name: Rc<str>,
    pub ty: Ty,
    /// How many scopes enclose its definition.
    pub depth: usize,
    /// Which scope that is, of all that have had this depth.
    pub scope: u32,
}

impl Value {
    /// A constant or an argument of the function.
    pub fn global(ty: impl Into<Ty>, name: impl Into<Rc<str>>) -> Value {
        Value { name: name.into(), ty: ty.into(), depth: 0, scope: 0 }
    }

    /// The constant with these bits in every lane.
    pub fn constant(ty: Type, word: u64) -> Value {
        let scalar = match ty.scalar() {
            Type::BOOL => (word != 0).to_string(),
            Type::F64 => format!("0x{word:016X}"),
            // An f32 is written as the f64 of the same value. Converting a NaN could change its bits.
            Type::F32 if f32::from_bits(word as u32).is_nan() => {
                format!("0x{:016X}", word >> 31 << 63 | 0x7ff << 52 | (word & 0x7f_ffff) << 29)
            }
            Type::F32 => format!("0x{:016X}", f64::from(f32::from_bits(word as u32)).to_bits()),
            _ => ty.with_kind(sylvite_ir::Kind::Int).integer(word).to_string(),
        };
        Value::global(ty, if ty.is_vector() { format!("splat ({} {scalar})", Ty::Of(ty.scalar())) } else { scalar })
    }

    pub fn number(ty: Type, value: i64) -> Value {
        Value::constant(ty, ty.wrap(value.into()))
    }

    /// A vector of integers.
    pub fn list(scalar: Type, values: impl IntoIterator<Item = usize>) -> Value {
        let items: Vec<_> = values.into_iter().map(|value| format!("{} {value}", Ty::Of(scalar))).collect();
        Value::global(scalar.with_lanes(items.len() as u16), format!("<{}>", items.join(", ")))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}
