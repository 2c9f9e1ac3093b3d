//! The front end: mutable handles from which users build a pipeline.
//!
//! Operators cannot return a `Result`, so a mistake gives an [`Expr`] or [`Func`] that holds the error and passes it
//! on. It surfaces when the pipeline is compiled, or at once through [`Expr::check`] and [`Func::check`].

mod attachment;
mod boundary;
mod declared;
mod define;
mod directives;
mod display;
mod draft;
mod expr;
mod func;
mod implicit;
mod import;
mod input;
mod inspect;
mod journal;
mod lists;
mod location;
pub mod ops;
mod param;
mod rdom;
mod reductions;
mod stand_ins;
mod typing;
mod var;

pub use boundary::{Boundary, Source};
pub use declared::Declared;
pub use define::{MOST_AXES, MOST_VALUES, Points};
pub use directives::{Factor, Stage};
pub use draft::{Argument, Draft};
pub use expr::Expr;
pub use func::Func;
pub use input::{AnyInput, Dimension, Input};
pub use inspect::Parts;
pub(crate) use journal::check_operand;
pub use lists::{Exprs, LoopName, LoopNames, Vars};
pub use location::{set_locator, with_location};
pub use param::{AnyParam, Param};
pub use rdom::{RDom, RVar};
pub use reductions::{Reduction, argmax, argmin, maximum, minimum, product, sum};
pub(crate) use stand_ins::StandIns;
pub use var::Var;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

static CLOCK: AtomicU64 = AtomicU64::new(1);

/// A number greater than any given before. It identifies handles and orders directives.
fn tick() -> u64 {
    CLOCK.fetch_add(1, Ordering::Relaxed)
}

/// A number that changes whenever any definition or schedule does, so that a caller knows when a snapshot it
/// keeps may be out of date.
pub fn revision() -> u64 {
    CLOCK.load(Ordering::Relaxed)
}

/// The state behind these locks is consistent between statements, so a panic elsewhere does not spoil it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
