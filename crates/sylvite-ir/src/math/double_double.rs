//! Arithmetic on pairs of f64 values, for the few steps that need more digits than one has.

use super::float::{from_bits, to_bits};
use crate::Term;

/// The sum of `hi` and the far smaller `lo`.
#[derive(Clone, Copy)]
pub(super) struct DoubleDouble<'a> {
    pub hi: Term<'a>,
    pub lo: Term<'a>,
}

impl<'a> DoubleDouble<'a> {
    /// `large + small`, exactly. `large` must be zero or the greater in magnitude.
    pub fn sum(large: Term<'a>, small: Term<'a>) -> Self {
        let hi = large + small;
        DoubleDouble { hi, lo: large - hi + small }
    }

    /// `a * b`, exactly or to within 2^-100 of it.
    pub fn product(a: Term<'a>, b: Term<'a>) -> Self {
        let hi = a * b;
        if a.ir.has_fma {
            return DoubleDouble { hi, lo: a.mul_add(b, -hi) };
        }
        let [(a_top, a_rest), (b_top, b_rest)] = [a, b].map(|x| {
            let top = from_bits(to_bits(x) & (-1 << 27));
            (top, x - top)
        });
        DoubleDouble { hi, lo: a_top * b_top - hi + a_top * b_rest + a_rest * b_top + a_rest * b_rest }
    }

    /// Adds something that is far smaller than `hi`.
    pub fn plus_small(self, small: Term<'a>) -> Self {
        DoubleDouble { lo: self.lo + small, ..self }
    }

    /// Adds `large`, which must be zero or the greater in magnitude.
    pub fn plus_large(self, large: Term<'a>) -> Self {
        Self::sum(large, self.hi).plus_small(self.lo)
    }

    pub fn times(self, other: Self) -> Self {
        let DoubleDouble { hi, lo } = Self::product(self.hi, other.hi);
        DoubleDouble { hi, lo: self.hi.mul_add(other.lo, self.lo.mul_add(other.hi, lo)) }
    }
}
