//! Passes that only make vector loops faster. Each keeps every bit of the result.

mod carry;
mod factor;
mod narrow;
mod transpose;

pub(crate) use carry::carry_taps;
pub(crate) use factor::factor_sums;
pub(crate) use narrow::narrow_integers;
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
