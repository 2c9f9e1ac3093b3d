//! Whether views share memory.
//!
//! Two views meet where a sum of bounded multiples of their strides equals the distance between them. That is
//! NP-hard in general, but strides that come from slicing one array nest, which leaves a search few choices.

use crate::{Dim, View};
use smallvec::SmallVec;

/// How many choices a search may try before it gives up and reports an overlap.
const SEARCH_BUDGET: u32 = 1 << 20;

/// Whether the views share a byte of any element. Interleaved channels and alternate rows do not.
///
/// The answer is exact, except that strides tangled enough to need over a million steps count as overlapping.
pub fn overlaps(a: &View, b: &View) -> bool {
    if a.is_empty() || b.is_empty() {
        return false;
    }
    let ((a_start, a_end), (b_start, b_end)) = (byte_range(a), byte_range(b));
    if a_end <= b_start || b_end <= a_start {
        return false;
    }
    // Elements are aligned, so they start and end on multiples of the smaller one's size.
    let unit = a.element().bytes().min(b.element().bytes());
    let mut terms = Terms::new();
    for view in [a, b] {
        let size = (view.element().bytes() / unit) as i64;
        terms.push(Term { step: 1, most: size - 1 });
        terms.extend(axis_terms(view.dims()).map(|term| Term { step: term.step * size, ..term }));
    }
    // Walk up from the bottom of `a` and down from the top of `b`, until the two meet.
    has_sum(terms, ((b_end - a_start) / unit) as i64 - 1)
}

/// Whether two points of the view are the same element. It is as exact as [`overlaps`].
pub fn overlaps_itself(view: &View) -> bool {
    if view.is_empty() {
        return false;
    }
    let mut axes: Terms = axis_terms(view.dims()).collect();
    axes.sort_unstable_by_key(|term| term.step);
    let mut inner_reach = 0;
    // Take each axis as the outermost along which the two points differ: the inner ones must undo its steps.
    for (index, axis) in axes.iter().enumerate() {
        if axis.step <= inner_reach {
            let mut terms: Terms = axes[..index].iter().map(|term| Term { most: 2 * term.most, ..*term }).collect();
            terms.push(Term { most: axis.most - 1, ..*axis });
            if has_sum(terms, inner_reach - axis.step) {
                return true;
            }
        }
        inner_reach += axis.step * axis.most;
    }
    false
}

/// The first address of a view that is not empty, and the one after its last.
fn byte_range(view: &View) -> (usize, usize) {
    let (mut below, mut above) = (0, 1);
    for dim in view.dims() {
        let span = i64::from(dim.extent - 1) * dim.stride;
        below += span.min(0);
        above += span.max(0);
    }
    let address =
        |offset: i64| view.data().addr().wrapping_add_signed(offset as isize * view.element().bytes() as isize);
    (address(below), address(above))
}

/// The values `step * n`, for `n` in `0..=most`.
#[derive(Clone, Copy)]
struct Term {
    step: i64,
    most: i64,
}

type Terms = SmallVec<[Term; 10]>;

fn axis_terms(dims: &[Dim]) -> impl Iterator<Item = Term> {
    dims.iter().filter(|dim| dim.extent > 1).map(|dim| Term { step: dim.stride.abs(), most: i64::from(dim.extent - 1) })
}

/// A term, and what is known of the sums of all the smaller ones.
struct Level {
    term: Term,
    inner_reach: i64,
    /// Divides every sum of this term and the smaller ones.
    divisor: i64,
    /// Only every `period`th multiple of the step leaves a rest that the smaller terms' divisor divides.
    period: i64,
    /// The inverse of `step / divisor`, modulo `period`.
    inverse: i64,
}

/// Whether one value of each term can add up to `target`.
fn has_sum(mut terms: Terms, target: i64) -> bool {
    terms.retain(|term| term.step > 0 && term.most > 0);
    terms.sort_unstable_by_key(|term| term.step);
    // A term that carries on from a smaller one without a gap makes one longer term with it.
    terms.dedup_by(|outer, inner| {
        let ratio = outer.step / inner.step;
        let seamless = outer.step % inner.step == 0 && ratio <= inner.most + 1;
        if seamless {
            inner.most += ratio * outer.most;
        }
        seamless
    });
    let mut levels = SmallVec::<[Level; 10]>::new();
    let (mut inner_reach, mut inner_divisor) = (0, 0);
    for term in terms {
        let (divisor, inverse) = extended_gcd(term.step, inner_divisor);
        levels.push(Level { term, inner_reach, divisor, period: (inner_divisor / divisor).max(1), inverse });
        (inner_reach, inner_divisor) = (inner_reach + term.step * term.most, divisor);
    }
    search(&levels, target, &mut { SEARCH_BUDGET })
}

fn search(levels: &[Level], target: i64, budget: &mut u32) -> bool {
    let Some((level, inner)) = levels.split_last() else { return target == 0 };
    if target % level.divisor != 0 {
        return false;
    }
    let Term { step, most } = level.term;
    let fewest = ((target - level.inner_reach).max(0) + step - 1) / step;
    let residue = i128::from(target / level.divisor) * i128::from(level.inverse);
    let first = fewest + (residue - i128::from(fewest)).rem_euclid(i128::from(level.period)) as i64;
    (first..=most.min(target / step)).step_by(level.period as usize).any(|count| {
        *budget -= 1;
        *budget == 0 || search(inner, target - count * step, budget)
    })
}

/// The greatest common divisor of `a` and `b`, and an `x` for which `a * x` equals it modulo `b`.
fn extended_gcd(mut a: i64, mut b: i64) -> (i64, i64) {
    let (mut x, mut next_x) = (1, 0);
    while b != 0 {
        (x, next_x) = (next_x, x - a / b * next_x);
        (a, b) = (b, a % b);
    }
    (a, x)
}
