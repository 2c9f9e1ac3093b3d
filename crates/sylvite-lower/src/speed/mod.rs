//! Passes that only make vector loops faster. Each keeps every bit of the result.

mod carry;
mod extremes;
mod factor;
mod forward;
mod narrow;
mod pairs;
mod runs;
mod small_jobs;
mod transpose;

pub(crate) use carry::carry_taps;
pub(crate) use extremes::balance_extremes;
pub(crate) use factor::factor_sums;
pub(crate) use forward::forward_accumulators;
pub(crate) use narrow::narrow_integers;
pub(crate) use pairs::pair_products;
pub(crate) use runs::merge_gathers;
pub(crate) use small_jobs::keep_small_jobs_local;
pub(crate) use transpose::transpose_loads;

use sylvite_ir::{ArrayId, ExprId, ExprMap, Ir, Loop, LoopKind, Stmt, visit, visit_mut};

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

/// The terms that a chain of one operation joins. A link that has other `uses` than the next one is a term.
fn chain_terms(ir: &Ir, root: ExprId, uses: &ExprMap<u32>) -> Vec<ExprId> {
    let is_link = |e: ExprId| e == root || (ir.op(e) == ir.op(root) && uses.get(&e) == Some(&1));
    ir.post_order(&[root], is_link).into_iter().flat_map(|link| ir.args(link)).filter(|&arg| !is_link(arg)).collect()
}
