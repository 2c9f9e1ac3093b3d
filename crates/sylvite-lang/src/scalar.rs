//! A single value of any element type.

use std::fmt;
use sylvite_ir::{Range, Type, constant_text, eval};
use sylvite_runtime::{Element, ElementType};

/// A number or bool, with its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    element: ElementType,
    word: u64,
}

impl Scalar {
    /// The value that has the low bits of `word`.
    pub fn from_word(element: ElementType, word: u64) -> Scalar {
        Scalar { element, word: Type::from(element).wrap(word.into()) }
    }

    /// Its type.
    pub fn element(self) -> ElementType {
        self.element
    }

    /// Its bits, extended with zeros.
    pub fn word(self) -> u64 {
        self.word
    }

    /// The value, if `T` is its type.
    pub fn get<T: Element>(self) -> Option<T> {
        (T::TYPE == self.element).then(|| T::from_word(self.word))
    }

    /// The same number as another type: any number rounds to a float, and an integer must fit an integer type.
    pub fn convert(self, element: ElementType) -> Option<Scalar> {
        if element == self.element {
            return Some(self);
        }
        let (from, to) = (Type::from(self.element), Type::from(element));
        let fits = to.is_float() || (!from.is_float() && Range::of(to).contains(from.integer(self.word)));
        fits.then(|| Scalar { element, word: eval::cast(to, from, self.word) })
    }
}

impl<T: Element> From<T> for Scalar {
    fn from(value: T) -> Scalar {
        Scalar { element: T::TYPE, word: value.to_word() }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&constant_text(self.element.into(), self.word))
    }
}
