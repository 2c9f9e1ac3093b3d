//! Index expressions as sums of multiples, which is the form that the simplifier keeps them in.

use crate::{ExprId, Ir, Op, Range, Type};
use smallvec::SmallVec;

/// A longer sum keeps its older part as one atom, so that building it stays linear in time.
const MOST_TERMS: usize = 24;

/// A product with a greater coefficient stays an atom, so that adding coefficients cannot overflow.
const LARGEST_COEFFICIENT: u64 = 1 << 56;

/// A constant that would take the sum's own past this stays an atom, so that the sum can still be negated.
const LARGEST_CONSTANT: u64 = 3 << 61;

/// `constant` plus each atom times its coefficient. An atom is an index expression that is not such a sum.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    /// Sorted by atom, with no zero coefficient.
    pub terms: SmallVec<[(ExprId, i64); 6]>,
    /// The constant part.
    pub constant: i64,
}

impl Linear {
    /// The index expression `e`, taken apart.
    pub fn of(ir: &Ir, e: ExprId) -> Linear {
        let mut sum = Linear::default();
        sum.add(ir, e, 1);
        sum
    }

    /// `a - b`
    pub fn difference(ir: &Ir, a: ExprId, b: ExprId) -> Linear {
        let mut sum = Linear::of(ir, a);
        sum.add(ir, b, -1);
        sum
    }

    /// Adds `factor * e`.
    pub fn add(&mut self, ir: &Ir, e: ExprId, factor: i64) {
        let mut pending: SmallVec<[(ExprId, i64); 8]> = smallvec::smallvec![(e, factor)];
        let mut splits = 0;
        while let Some((e, factor)) = pending.pop() {
            match ir.op(e) {
                Op::Const(word) if let Some(sum) = mul_add(word as i64, factor, self.constant, LARGEST_CONSTANT) => {
                    self.constant = sum;
                }
                Op::Add if splits < MOST_TERMS => {
                    splits += 1;
                    pending.extend([(ir.arg(e, 0), factor), (ir.arg(e, 1), factor)]);
                }
                // A sum that the simplifier has left inside a product is too large to multiply out.
                Op::Mul
                    if let Some(scale) = ir.as_int(ir.arg(e, 1))
                        && let Some(product) = mul_add(scale, factor, 0, LARGEST_COEFFICIENT) =>
                {
                    self.add_atom(ir.arg(e, 0), product);
                }
                _ => self.add_atom(e, factor),
            }
        }
    }

    /// Adds `factor * atom`.
    pub fn add_atom(&mut self, atom: ExprId, factor: i64) {
        match self.terms.binary_search_by_key(&atom, |term| term.0) {
            Ok(at) => match self.terms[at].1.wrapping_add(factor) {
                0 => drop(self.terms.remove(at)),
                sum => self.terms[at].1 = sum,
            },
            Err(at) if factor != 0 => self.terms.insert(at, (atom, factor)),
            Err(_) => {}
        }
    }

    /// Multiplies the whole sum.
    pub fn scaled(mut self, factor: i64) -> Linear {
        self.terms.retain(|term| {
            term.1 = term.1.wrapping_mul(factor);
            term.1 != 0
        });
        self.constant = self.constant.wrapping_mul(factor);
        self
    }

    /// Removes `atom`, and returns the coefficient that it had.
    pub fn take(&mut self, atom: ExprId) -> i64 {
        self.terms.iter().position(|term| term.0 == atom).map_or(0, |at| self.terms.remove(at).1)
    }

    /// Removes the terms whose atom `wanted` accepts, and returns their sum.
    pub fn extract(&mut self, mut wanted: impl FnMut(ExprId) -> bool) -> Linear {
        let (taken, kept) = self.terms.iter().copied().partition(|term| wanted(term.0));
        self.terms = kept;
        Linear { terms: taken, constant: 0 }
    }

    /// The value, if there are no terms.
    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// The greatest common divisor of the coefficients; 0 if there are none.
    pub fn common_factor(&self) -> u64 {
        self.terms.iter().fold(0, |factor, term| gcd(factor, term.1.unsigned_abs()))
    }

    /// Limits on the sum, from the ranges of its atoms.
    pub fn range(&self, ir: &Ir) -> Range {
        self.terms.iter().fold(Range::new(self.constant, self.constant), |sum, &(atom, factor)| {
            let range = ir.range(atom);
            let (a, b) = (range.lo * i128::from(factor), range.hi * i128::from(factor));
            Range::new(sum.lo.saturating_add(a.min(b)), sum.hi.saturating_add(a.max(b)))
        })
    }

    /// The sum as an expression: the terms in order, then the constant.
    pub fn build(&self, ir: &Ir) -> ExprId {
        let terms = self.terms.iter().map(|&(atom, factor)| match factor {
            1 => atom,
            _ => ir.raw(Op::Mul, Type::INDEX, &[atom, ir.index(factor)]),
        });
        let constant = (self.constant != 0 || self.terms.is_empty()).then(|| ir.index(self.constant));
        let sum = terms.chain(constant).reduce(|sum, term| ir.raw(Op::Add, Type::INDEX, &[sum, term]));
        sum.expect("a sum without terms has its constant")
    }
}

/// `a * b + c`, unless its magnitude exceeds `limit`.
fn mul_add(a: i64, b: i64, c: i64, limit: u64) -> Option<i64> {
    a.checked_mul(b)?.checked_add(c).filter(|result| result.unsigned_abs() <= limit)
}

pub(crate) fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
