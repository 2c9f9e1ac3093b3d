//! Passes that only make vector loops faster. Each keeps every bit of the result.

mod carry;
mod factor;
mod forward;
mod narrow;
mod runs;
mod transpose;

pub(crate) use carry::carry_taps;
pub(crate) use factor::{balance_extremes, factor_sums};
pub(crate) use forward::forward_accumulators;
pub(crate) use narrow::narrow_integers;
pub(crate) use runs::merge_gathers;
pub(crate) use transpose::transpose_loads;

use sylvite_ir::{ArrayId, Loop, LoopKind, Stmt, visit, visit_mut};

/// Calls `f` on each vectorized loop, with its number of lanes.
fn each_vector_loop(block: &mut [Stmt], mut f: impl FnMut(&mut Loop, u32)) {
    visit_mut(block, &mut |stmt| {
        if let Stmt::For(looped) = stmt
            && let LoopKind::Vectorized(lanes) = looped.kind
        {
            f(looped, lanes);
        }
    });
}

fn written_arrays(block: &[Stmt]) -> Vec<ArrayId> {
    let mut arrays = Vec::new();
    visit(block, &mut |stmt| arrays.extend(stmt.written()));
    arrays
}
