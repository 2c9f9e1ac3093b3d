//! Removes statements that do nothing, branches that are decided, and loops that run once.

use crate::Program;
use sylvite_ir::{Block, ExprId, Ir, Loop, Op, Stmt, VarId};
use sylvite_runtime::Result;

pub(crate) fn tidy(program: &mut Program) -> Result<()> {
    program.body = tidied(&program.ir, std::mem::take(&mut program.body));
    Ok(())
}

pub(crate) fn tidied(ir: &Ir, block: Block) -> Block {
    Tidier::new(ir, Vec::new()).block(block)
}

struct Tidier<'a> {
    ir: &'a Ir,
    /// The variables of the enclosing loops that were removed, and their values.
    fixed: Vec<(VarId, ExprId)>,
    substitute: Box<dyn FnMut(ExprId) -> ExprId + 'a>,
}

impl<'a> Tidier<'a> {
    fn new(ir: &'a Ir, fixed: Vec<(VarId, ExprId)>) -> Self {
        Tidier { ir, substitute: Box::new(ir.substitution(fixed.clone())), fixed }
    }

    fn block(&mut self, block: Block) -> Block {
        let mut out = Block::with_capacity(block.len());
        block.into_iter().for_each(|stmt| self.stmt(stmt, &mut out));
        out
    }

    fn stmt(&mut self, mut stmt: Stmt, out: &mut Block) {
        let ir = self.ir;
        stmt.exprs_mut().into_iter().for_each(|e| *e = (self.substitute)(*e));
        match stmt {
            Stmt::For(Loop { extent, .. }) if ir.range(extent).hi <= 0 => {}
            Stmt::For(Loop { var, min, extent, body, .. }) if ir.range(extent).hi == 1 => {
                let body = Tidier::new(ir, [&self.fixed[..], &[(var, min)]].concat()).block(body);
                self.branch(ir.le(ir.index(1), extent), body, Block::new(), out);
            }
            Stmt::If { condition, then, otherwise } => {
                let plain = ir.operands(condition, Op::Likely).map_or(condition, |[plain]| plain);
                let [then, otherwise] = [(then, true), (otherwise, false)].map(|(block, when)| {
                    if ir.as_bool(plain) == Some(!when) { Block::new() } else { self.block(block) }
                });
                self.branch(condition, then, otherwise, out);
            }
            mut stmt => {
                stmt.blocks_mut().for_each(|block| *block = self.block(std::mem::take(block)));
                let unchanged = matches!(&stmt, Stmt::Store(store) if is_self_assignment(ir, store));
                if !unchanged && stmt.blocks().all(|block| !block.is_empty()) {
                    out.push(stmt);
                }
            }
        }
    }

    /// The branches are already tidy.
    fn branch(&self, condition: ExprId, then: Block, otherwise: Block, out: &mut Block) {
        match self.ir.as_bool(condition) {
            Some(holds) => out.extend(if holds { then } else { otherwise }),
            None if then.is_empty() && otherwise.is_empty() => {}
            None => out.push(Stmt::If { condition, then, otherwise }),
        }
    }
}

fn is_self_assignment(ir: &Ir, store: &sylvite_ir::Store) -> bool {
    store.mode == sylvite_ir::StoreMode::Plain
        && ir.op(store.value) == Op::Load(store.array)
        && ir.args(store.value) == store.at
}
