//! Fills the registers where a schedule asks for vectors that are narrower than the target's.
//!
//! Running two iterations of a vector loop as one changes nothing that the schedule says about where and in what order
//! values are computed, provided that nothing else happens in that loop. Masks keep short rows as cheap as before.

use super::{Placement, Split};
use crate::graph::Graph;
use sylvite_ir::{Flags, Ir, Target};
use sylvite_lang::schedule::Run;

pub(crate) fn widen_vectors(graph: &mut Graph, placement: &Placement, ir: &Ir, target: Target) {
    for &id in graph.order.iter().filter(|_| target.has_avx512()) {
        let alone = placement.fusion.groups[&placement.fusion.leaders[&id]].nests.iter().all(|nest| nest.len() == 1);
        let func = &mut graph.funcs[id];
        for index in (0..func.stages.len()).filter(|_| alone) {
            let values = ir.post_order(&func.stages[index].values, |e| ir.has(e, Flags::LOAD) && !ir.ty(e).is_index());
            let types =
                values.into_iter().map(|e| ir.ty(e)).chain(func.arrays.iter().map(|&array| ir.array_info(array).ty));
            let natural = types.map(|ty| target.lanes(ty)).min().unwrap_or(1) as i64;
            let loops = &mut func.stages[index].loops;
            let Some(vector) = loops.dims.iter().position(|dim| dim.run == Run::Vectorized) else { continue };
            let Some(tiles) =
                loops.dims.get(vector + 1).filter(|dim| dim.run == Run::Serial && !loops.reduces[dim.slot])
            else {
                continue;
            };
            let is_idle = |dim: &super::loops::Dim| !placement.busy.contains(&(id, dim.name.clone()));
            for split in loops
                .splits
                .iter_mut()
                .filter(|_| loops.prefetches.is_empty() && loops.dims[..=vector + 1].iter().all(is_idle))
            {
                if let Split::Split { outer, inner, factor, .. } = split
                    && (*outer, *inner) == (tiles.slot, loops.dims[vector].slot)
                    && ir.as_int(*factor).is_some_and(|lanes| lanes >= 4 && natural % lanes == 0)
                {
                    *factor = ir.index(natural);
                }
            }
        }
    }
}
