//! Allocates each array just before its first use and frees it just after its last, so that stages share memory.

use crate::Program;
use rustc_hash::{FxHashMap, FxHashSet};
use sylvite_ir::{ArrayId, Block, Ir, Stmt};
use sylvite_runtime::Result;

pub(crate) fn shorten(program: &mut Program) -> Result<()> {
    shorten_in(&program.ir, &mut program.body);
    Ok(())
}

/// Returns the arrays that `block` uses and does not allocate.
fn shorten_in(ir: &Ir, block: &mut Block) -> FxHashSet<ArrayId> {
    let mut waiting = FxHashMap::<ArrayId, Vec<Stmt>>::default();
    let (mut steps, mut last_use, mut outer) = (Vec::<Vec<Stmt>>::new(), FxHashMap::default(), FxHashSet::default());
    for mut stmt in std::mem::take(block) {
        let mut used: Vec<ArrayId> = Vec::new();
        match &stmt {
            Stmt::Allocate(allocation) => {
                waiting.insert(allocation.array, vec![stmt]);
                continue;
            }
            Stmt::Place { array, .. } if let Some(opening) = waiting.get_mut(array) => {
                opening.push(stmt);
                continue;
            }
            Stmt::Free(array) => {
                outer.remove(array);
                if waiting.remove(array).is_none() {
                    Vec::push(&mut steps[last_use[array]], stmt);
                }
                continue;
            }
            Stmt::Place { array, .. } | Stmt::Locked { lock: array, .. } => used.push(*array),
            _ => used.extend(stmt.written()),
        }
        let loads = ir.loads(&stmt.exprs().into_iter().copied().collect::<Vec<_>>());
        used.extend(loads.into_iter().filter_map(|load| ir.op(load).array()));
        stmt.blocks_mut().for_each(|inner| used.extend(shorten_in(ir, inner)));
        used.sort_unstable();
        last_use.extend(used.iter().map(|&array| (array, steps.len())));
        steps.push(used.iter().filter_map(|array| waiting.remove(array)).flatten().chain([stmt]).collect());
        outer.extend(used);
    }
    *block = steps.concat();
    outer
}
