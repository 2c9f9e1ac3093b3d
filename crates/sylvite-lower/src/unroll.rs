//! Replaces unrolled loops by copies of their bodies.

use crate::Program;
use sylvite_ir::{Block, ExprId, Ir, LoopKind, Stmt, VarId, map_exprs, visit_mut};
use sylvite_runtime::Result;

pub(crate) fn unroll(program: &mut Program) -> Result<()> {
    unroll_in(&program.ir, &mut program.body);
    Ok(())
}

fn unroll_in(ir: &Ir, block: &mut Block) {
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().for_each(|inner| unroll_in(ir, inner));
        let Stmt::For(looped @ sylvite_ir::Loop { kind: LoopKind::Unrolled(copies), .. }) = &stmt else {
            block.push(stmt);
            continue;
        };
        for iteration in 0..i64::from(*copies) {
            let copy = copy_with(ir, &looped.body, vec![(looped.var, ir.index(iteration))]);
            block.push(Stmt::when(ir.lt(ir.index(iteration), looped.extent), copy));
        }
    }
}

/// A copy of `block` with some variables replaced. Its `Let`s bind new variables, so it can stand beside the original.
pub(crate) fn copy_with(ir: &Ir, block: &[Stmt], mut replaced: Vec<(VarId, ExprId)>) -> Block {
    let mut copy = block.to_vec();
    visit_mut(&mut copy, &mut |stmt| {
        if let Stmt::Let { var, .. } = stmt {
            let (old, info) = (*var, ir.var_info(*var));
            *var = ir.new_var(info.name, info.ty, info.range);
            replaced.push((old, ir.var(*var)));
        }
    });
    map_exprs(&mut copy, ir.substitution(replaced));
    copy
}
