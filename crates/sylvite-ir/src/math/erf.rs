//! The error function: a polynomial near zero, and 1 less the exponential of a polynomial beyond.

use super::constants::{ERF, EXP, LOG2_ERFC};
use super::exp::normal_exp2;
use super::float::{abs, at_most, by_width, polynomial, times_sign_of};
use crate::Term;

pub(super) fn erf(x: Term<'_>) -> Term<'_> {
    let near_zero = x.mul_add(polynomial(x * x, by_width(x, ERF)), x);
    // The result rounds to 1 before the limit.
    let beyond_one = at_most(abs(x) - 1, by_width(x, [3.0, 5.0]));
    let complement = normal_exp2(polynomial(beyond_one, by_width(x, LOG2_ERFC)), by_width(x, EXP));
    abs(x).lt(1).select(near_zero, times_sign_of(x, x.like(1) - complement))
}
