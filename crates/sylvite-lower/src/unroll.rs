//! Replaces unrolled loops by copies of their bodies.

use crate::Program;
use sylvite_ir::{Block, Ir, LoopKind, Stmt, map_exprs, visit_mut};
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
            let (mut copy, mut renamed) = (looped.body.clone(), vec![(looped.var, ir.index(iteration))]);
            visit_mut(&mut copy, &mut |stmt| {
                if let Stmt::Let { var, .. } = stmt {
                    let (old, info) = (*var, ir.var_info(*var));
                    // Two versions of one body share their variables.
                    let known = renamed.iter().find(|pair| pair.0 == old).and_then(|pair| ir.as_var(pair.1));
                    *var = known.unwrap_or_else(|| ir.new_var(info.name, info.ty, info.range));
                    renamed.push((old, ir.var(*var)));
                }
            });
            map_exprs(&mut copy, ir.substitution(renamed));
            block.push(Stmt::when(ir.lt(ir.index(iteration), looped.extent), copy));
        }
    }
}
