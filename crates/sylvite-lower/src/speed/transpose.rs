//! Replaces a load that runs down a column, in a loop that runs along the rows, by transposed blocks.
//!
//! The loop is cut into blocks. Each first reads its square of rows as whole vectors, transposes them in registers
//! and leaves them in a small array, where the loop's body finds each column as one vector.

use super::written_arrays;
use crate::Program;
use crate::vectorize::shuffle;
use sylvite_ir::{
    Allocation, Args, ArrayId, Block, ExprId, ExprMap, Flags, Ir, Linear, Loop, LoopKind, Memory, Op, Range, Stmt,
    StorageDim, Target, Type, VarId, VectorStore, all_exprs, map_exprs,
};
use sylvite_runtime::Result;

/// A body with more such loads than this would grow too much.
const MOST_LOADS: usize = 4;

/// Columns that are this close are cheaper as strided loads.
const CLOSEST_ROWS: i64 = 5;

pub(crate) fn transpose_loads(program: &mut Program) -> Result<()> {
    let buffers: Vec<_> = program.signature.buffers().map(|decl| decl.array).collect();
    Transposer { ir: &program.ir, target: program.variant.target, buffers, count: &mut program.report.transposes }
        .block(&mut program.body);
    Ok(())
}

struct Transposer<'a> {
    ir: &'a Ir,
    target: Target,
    buffers: Vec<ArrayId>,
    count: &'a mut usize,
}

/// A load down a column.
struct Column {
    load: ExprId,
    array: ArrayId,
    lane: VarId,
    lanes: i64,
}

impl Transposer<'_> {
    fn block(&mut self, block: &mut Block) {
        for stmt in block {
            stmt.blocks_mut().for_each(|inner| self.block(inner));
            if let Stmt::For(looped) = stmt
                && let Some((columns, side)) = self.columns(looped)
            {
                *self.count += columns.len();
                *stmt = self.in_blocks(looped, &columns, side);
            }
        }
    }

    /// The loads to transpose, and the side of their squares.
    fn columns(&self, looped: &Loop) -> Option<(Vec<Column>, i64)> {
        let (ir, written, mut columns) = (self.ir, written_arrays(&looped.body), Vec::new());
        for stmt in looped.body.iter().filter(|_| looped.kind == LoopKind::Serial) {
            let Stmt::For(vector @ Loop { kind: LoopKind::Vectorized(lanes), .. }) = stmt else { return None };
            // Every load must be sure to happen, since it is about to happen earlier.
            (ir.as_int(vector.extent) == Some((*lanes).into())
                && vector.body.iter().all(|stmt| matches!(stmt, Stmt::Store(_))))
            .then_some(())?;
            for load in ir.loads(&all_exprs(&vector.body)) {
                let (Op::Load(array), index) = (ir.op(load), ir.arg(load, 0)) else { continue };
                let mut rest = Linear::of(ir, index);
                let along_row = rest.take(ir.var(looped.var)) == 1 && !ir.depends_on(rest.build(ir), looped.var);
                let near =
                    rest.take(ir.var(vector.var)).abs() < CLOSEST_ROWS && !ir.depends_on(rest.build(ir), vector.var);
                let can_stop_short = !self.buffers.contains(&array) || self.target.has_masked_access(ir.ty(load));
                if along_row
                    && !near
                    && can_stop_short
                    && !ir.has(index, Flags::LOAD)
                    && !written.contains(&array)
                    && !ir.ty(load).is_bool()
                {
                    columns.push(Column { load, array, lane: vector.var, lanes: (*lanes).into() });
                }
            }
        }
        let side = |column: &Column| {
            (self.target.lanes(ir.ty(column.load)) as i64).min(16).min(1 << column.lanes.trailing_zeros())
        };
        let side =
            columns.iter().map(side).min().filter(|&side| side >= 4 && ir.upper_bound(looped.extent) >= side.into())?;
        (columns.len() <= MOST_LOADS).then_some((columns, side))
    }

    fn in_blocks(&self, looped: &mut Loop, columns: &[Column], side: i64) -> Stmt {
        let (ir, name) = (self.ir, self.ir.var_info(looped.var).name);
        let blocks = ir.div_ceil(looped.extent, ir.index(side));
        let block = ir.new_var(format!("{name}.block"), Type::INDEX, Range::new(0, ir.range(blocks).hi.max(1) - 1));
        let skipped = ir.mul(ir.var(block), ir.index(side));
        let (start, count) = (ir.add(looped.min, skipped), ir.min(ir.index(side), ir.sub(looped.extent, skipped)));
        let (mut before, mut after, mut replaced) = (Block::new(), Block::new(), ExprMap::default());
        for column in columns {
            let square =
                ir.new_array(format!("{}.turned", ir.array_info(column.array).name), ir.ty(column.load), false);
            let dims = vec![StorageDim { axis: 0, extent: ir.index(side * column.lanes), folded: false, alignment: 1 }];
            before.push(Stmt::Allocate(Allocation { array: square, dims, memory: Memory::Stack }));
            before.push(self.fill(
                square,
                column,
                ir.substitute(ir.arg(column.load, 0), looped.var, start),
                side,
                count,
            ));
            after.push(Stmt::Free(square));
            let row = ir.mul(ir.sub(ir.var(looped.var), start), ir.index(column.lanes));
            replaced.insert(column.load, ir.load(square, &[ir.add(row, ir.var(column.lane))]));
        }
        map_exprs(&mut looped.body, |root| ir.map(root, &mut replaced, |e| ir.has(e, Flags::LOAD), |_, _| None));
        let rows = Stmt::For(Loop { min: start, extent: count, body: std::mem::take(&mut looped.body), ..*looped });
        Stmt::serial(block, ir.index(0), blocks, [before, vec![rows], after].concat())
    }

    /// Transposes `count` elements of each lane's row, from `index` on, into `square`.
    fn fill(&self, square: ArrayId, column: &Column, index: ExprId, side: i64, count: ExprId) -> Stmt {
        let (ir, ty) = (self.ir, self.ir.ty(column.load).with_lanes(side as u16));
        let part = ir.new_var(
            format!("{}.part", ir.var_info(column.lane).name),
            Type::INDEX,
            Range::new(0, column.lanes / side - 1),
        );
        let first_lane = ir.mul(ir.var(part), ir.index(side));
        let mask = self.buffers.contains(&column.array).then(|| ir.raw(Op::FirstLanes, ty.mask(), &[count]));
        let row = |lane| {
            [ir.substitute(index, column.lane, ir.offset(first_lane, lane))].into_iter().chain(mask).collect::<Args>()
        };
        let mut rows: Vec<_> = (0..side).map(|lane| ir.raw(Op::LoadVector(column.array), ty, &row(lane))).collect();
        // Each round exchanges the blocks on either side of the diagonal, at one scale.
        let count = side as usize;
        for scale in (0..side.trailing_zeros()).map(|power| 1usize << power) {
            for upper in (0..count).filter(|row| row & scale == 0) {
                let (a, b) = (rows[upper], rows[upper + scale]);
                rows[upper] = shuffle(
                    ir,
                    a,
                    b,
                    (0..count).map(|lane| if lane & scale == 0 { lane } else { count + lane - scale }),
                );
                rows[upper + scale] = shuffle(
                    ir,
                    a,
                    b,
                    (0..count).map(|lane| if lane & scale == 0 { lane + scale } else { count + lane }),
                );
            }
        }
        let store = |(row, value): (i64, ExprId)| {
            Stmt::StoreVector(VectorStore {
                array: square,
                base: ir.offset(first_lane, row * column.lanes),
                offsets: None,
                value,
                mask: None,
                streaming: None,
            })
        };
        Stmt::serial(part, ir.index(0), ir.index(column.lanes / side), (0..).zip(rows).map(store).collect())
    }
}
