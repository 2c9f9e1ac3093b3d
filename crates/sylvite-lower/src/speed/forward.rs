//! Turns a reduction that has been unrolled into one expression, which later passes can then see whole.

use super::{each_vector_loop, written_arrays};
use crate::Program;
use sylvite_ir::{ArrayId, Block, ExprId, ExprMap, Flags, Ir, Op, Stmt, StoreMode};
use sylvite_runtime::Result;

pub(crate) fn forward_accumulators(program: &mut Program) -> Result<()> {
    let ir = &program.ir;
    each_vector_loop(&mut program.body, |looped, _| in_block(ir, &mut looped.body));
    Ok(())
}

fn in_block(ir: &Ir, block: &mut Block) {
    block.iter_mut().flat_map(Stmt::blocks_mut).for_each(|inner| in_block(ir, inner));
    let is_cell = |stmt: &Stmt| matches!(stmt, Stmt::Allocate(cell) if cell.dims.iter().all(|dim| ir.as_int(dim.extent) == Some(1)));
    if block.iter().any(is_cell) && block.iter().all(is_straight) {
        let mut cells = Vec::new();
        sylvite_ir::visit(block, &mut |stmt| {
            if let Stmt::Allocate(cell) = stmt
                && is_cell(stmt)
            {
                cells.push((cell.array, None))
            }
        });
        let mut changing = written_arrays(block);
        changing.retain(|array| cells.iter().all(|cell| cell.0 != *array));
        if let Some(forwarded) = (Forwarder { ir, cells, changing }).block(block) {
            *block = forwarded;
        }
    }
}

fn is_straight(stmt: &Stmt) -> bool {
    match stmt {
        Stmt::Produce { body, .. } => body.iter().all(is_straight),
        Stmt::Store(store) => store.mode == StoreMode::Plain || matches!(store.mode, StoreMode::Streaming(_)),
        _ => matches!(stmt, Stmt::Let { .. } | Stmt::Allocate(_) | Stmt::Place { .. } | Stmt::Free(_)),
    }
}

struct Forwarder<'a> {
    ir: &'a Ir,
    /// The arrays of one element, and what each holds.
    cells: Vec<(ArrayId, Option<ExprId>)>,
    /// The other arrays that are written. A value that reads one cannot be computed later than it was.
    changing: Vec<ArrayId>,
}

impl Forwarder<'_> {
    fn block(&mut self, block: &[Stmt]) -> Option<Block> {
        let (ir, mut out) = (self.ir, Block::new());
        for stmt in block {
            let (mut stmt, mut done, mut unwritten) = (stmt.clone(), ExprMap::default(), false);
            for e in stmt.exprs_mut() {
                *e = ir.map(
                    *e,
                    &mut done,
                    |e| ir.has(e, Flags::LOAD),
                    |e, _| {
                        let held = self.cells.iter().find(|cell| ir.op(e) == Op::Load(cell.0))?.1;
                        unwritten |= held.is_none();
                        held
                    },
                );
            }
            let array = match &stmt {
                Stmt::Allocate(allocation) => Some(allocation.array),
                Stmt::Place { array, .. } | Stmt::Free(array) => Some(*array),
                _ => stmt.written(),
            };
            match (self.cells.iter_mut().find(|cell| Some(cell.0) == array), stmt) {
                _ if unwritten => return None,
                (Some(cell), Stmt::Store(store)) => {
                    let changes =
                        |&load: &ExprId| ir.op(load).array().is_some_and(|array| self.changing.contains(&array));
                    cell.1 = Some(Some(store.value).filter(|&value| !ir.loads(&[value]).iter().any(changes))?);
                }
                (Some(_), _) => {}
                (None, Stmt::Produce { body, .. }) => out.extend(self.block(&body)?),
                (None, stmt) => out.push(stmt),
            }
        }
        Some(out)
    }
}
