//! Merges gathers of neighbouring elements, as in interpolation, into one short load for each lane.

use crate::Program;
use crate::vectorize::shuffle;
use std::collections::BTreeMap;
use sylvite_ir::{ArrayId, ExprId, ExprMap, Flags, Ir, Linear, Op, Stmt, VectorStore, visit_mut};
use sylvite_runtime::Result;

/// The most bytes that one lane loads at once.
const LONGEST_RUN: usize = 16;

/// Gathers that differ only in a constant: their array, their base less that constant, and their other operands.
type Kin = (ArrayId, ExprId, Vec<ExprId>);

pub(crate) fn merge_gathers(program: &mut Program) -> Result<()> {
    let (ir, buffers): (_, Vec<_>) = (&program.ir, program.signature.buffers().map(|decl| decl.array).collect());
    visit_mut(&mut program.body, &mut |stmt| {
        let (Stmt::StoreVector(VectorStore { value, .. }) | Stmt::Let { value, .. }) = stmt else { return };
        let mut kins = BTreeMap::<Kin, Vec<(i64, ExprId)>>::new();
        for load in ir.loads(&[*value]) {
            if let Op::Gather(array) = ir.op(load) {
                let mut base = Linear::of(ir, ir.arg(load, 0));
                let constant = std::mem::take(&mut base.constant);
                kins.entry((array, base.build(ir), ir.args(load)[1..].to_vec())).or_default().push((constant, load));
            }
        }
        let mut runs = ExprMap::default();
        for (kin, mut rest) in
            kins.into_iter().filter(|(kin, _)| kin.2.get(1).is_none_or(|&mask| ir.op(mask) == Op::FirstLanes))
        {
            rest.sort();
            while let Some(&(first, load)) = rest.first() {
                let most = (LONGEST_RUN / ir.ty(load).bytes()).min(4) as i64;
                let mut count = rest.partition_point(|member| member.0 < first + most);
                let span = |count: usize| (rest[count - 1].0 - first + 1) as usize;
                // Only scratch memory may be read past the last element that is needed.
                while buffers.contains(&kin.0) && !span(count).is_power_of_two() {
                    count -= 1;
                }
                let length = span(count).next_power_of_two();
                let members = rest.drain(..count).filter(|_| count > 1);
                runs.extend(members.map(|(constant, load)| (load, (length, (constant - first) as usize))));
            }
        }
        let part_of_run =
            |e, args: &[ExprId]| runs.get(&e).map(|&(length, position)| from_run(ir, e, args, length, position));
        *value = ir.map(*value, &mut ExprMap::default(), |e| !runs.is_empty() && ir.has(e, Flags::LOAD), part_of_run);
    });
    Ok(())
}

/// The gather `e`, as the element at `position` in each lane's run.
fn from_run(ir: &Ir, e: ExprId, args: &[ExprId], length: usize, position: usize) -> ExprId {
    let (ty, lanes) = (ir.ty(e), usize::from(ir.ty(e).lanes));
    // Idle lanes read the first lane's run again.
    let offsets =
        args.get(2).map_or(args[1], |&mask| ir.select(mask, args[1], shuffle(ir, args[1], args[1], vec![0; lanes])));
    let runs =
        ir.raw(ir.op(e), ty.with_lanes((lanes * length) as u16), &[ir.offset(args[0], -(position as i64)), offsets]);
    shuffle(ir, runs, runs, (0..lanes).map(|lane| lane * length + position))
}
