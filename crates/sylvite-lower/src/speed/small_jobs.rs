//! Keeps a parallel loop on the calling thread when it has less work than waking another thread costs.

use crate::Program;
use sylvite_ir::{Block, ExprId, Ir, Loop, LoopKind, Partition, Range, Stmt, Type, VarId};
use sylvite_runtime::Result;

/// About as many operations as run in the few microseconds that sharing a loop takes.
const LEAST_SHARED_WORK: f64 = 20_000.0;

pub(crate) fn keep_small_jobs_local(program: &mut Program) -> Result<()> {
    in_block(&program.ir, &mut program.body);
    Ok(())
}

fn in_block(ir: &Ir, block: &mut Block) {
    for stmt in block {
        let total = matches!(stmt, Stmt::For(_)).then(|| work(ir, std::slice::from_ref(stmt), &[])).flatten();
        match (stmt, total) {
            (Stmt::For(looped @ Loop { kind: LoopKind::Parallel, .. }), Some(total)) => {
                share_if(ir, looped, ir.term(total).ge(LEAST_SHARED_WORK).id)
            }
            (stmt @ (Stmt::Produce { .. } | Stmt::If { .. }), _) => {
                stmt.blocks_mut().for_each(|inner| in_block(ir, inner))
            }
            _ => {}
        }
    }
}

/// Makes the loop's iterations one task unless `large` holds.
fn share_if(ir: &Ir, looped: &mut Loop, large: ExprId) {
    let task = ir.new_var(
        format!("{}.task", ir.var_info(looped.var).name),
        Type::INDEX,
        Range::new(0, ir.range(looped.extent).hi.max(1) - 1),
    );
    let (one, body) = (ir.index(1), std::mem::take(&mut looped.body));
    let within = Stmt::serial(looped.var, ir.var(task), ir.select(large, one, looped.extent), body);
    let extent = ir.select(large, looped.extent, ir.min(looped.extent, one));
    *looped = Loop { var: task, extent, body: vec![within], partition: Partition::Never, ..*looped };
}

/// Roughly how many operations `block` runs, as an f64 that follows from the arguments, taking each loop's
/// iterations to be like its first. `None` if that cannot be said.
fn work(ir: &Ir, block: &[Stmt], first: &[(VarId, ExprId)]) -> Option<ExprId> {
    let mut at_first = ir.substitution(first.iter().copied());
    block.iter().try_fold(ir.float(Type::F64, 0.0), |total, stmt| {
        let own = match stmt {
            Stmt::For(looped) => {
                let count =
                    if matches!(looped.kind, LoopKind::Vectorized(_)) { ir.index(1) } else { at_first(looped.extent) };
                let body = work(ir, &looped.body, &[first, &[(looped.var, at_first(looped.min))]].concat())?;
                ir.mul(ir.cast(Type::F64, Some(count).filter(|&count| ir.is_uniform(count))?), body)
            }
            Stmt::Store(store) => {
                ir.float(Type::F64, 1.0 + ir.post_order(&[store.value], |e| !ir.ty(e).is_index()).len() as f64)
            }
            Stmt::Host { .. } => return None,
            _ => stmt
                .blocks()
                .try_fold(ir.float(Type::F64, 0.0), |most, inner| Some(ir.max(most, work(ir, inner, first)?)))?,
        };
        Some(ir.add(total, own))
    })
}
