//! Checks lowered code. Every pass keeps these invariants:
//!
//! - Operands have the types that their operation's documentation gives, and coordinates are indices.
//! - A variable is used only where a loop or `Let` has bound it, unless it is an argument; none is bound twice
//!   along one path.
//! - An array is used only between its `Allocate` and its `Free`, which are in one block, unless it is one of the
//!   pipeline's buffers. A read-only array is never written.
//! - A store's value has its array's type.
//! - A vectorized or unrolled loop starts at 0.

use crate::{ArrayId, ExprId, Flags, Ir, LoopKind, Op, Stmt, Type, VarId, print_expr};
use rustc_hash::FxHashSet;

/// Says which invariant `block` breaks, if any. `buffers` are the arrays that the caller provides.
pub fn verify(ir: &Ir, block: &[Stmt], buffers: impl IntoIterator<Item = ArrayId>) -> Result<(), String> {
    let arrays = buffers.into_iter().collect();
    Verifier { ir, vars: FxHashSet::default(), arrays, typed: FxHashSet::default() }.block(block)
}

struct Verifier<'a> {
    ir: &'a Ir,
    vars: FxHashSet<VarId>,
    arrays: FxHashSet<ArrayId>,
    typed: FxHashSet<ExprId>,
}

fn ensure(holds: bool, complaint: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(complaint()) }
}

impl Verifier<'_> {
    fn block(&mut self, block: &[Stmt]) -> Result<(), String> {
        let (mut bound, mut allocated) = (Vec::new(), FxHashSet::default());
        for stmt in block {
            self.exprs(&stmt.exprs().into_iter().copied().collect::<Vec<_>>())?;
            ensure(self.stmt_is_well_typed(stmt), || format!("a statement is ill-typed: {stmt:?}"))?;
            match stmt {
                Stmt::Let { var, .. } => {
                    self.bind(*var)?;
                    bound.push(*var);
                }
                Stmt::For(looped) => self.bind(looped.var)?,
                Stmt::Allocate(allocation) => {
                    allocated.insert(allocation.array);
                    ensure(self.arrays.insert(allocation.array), || {
                        self.about(allocation.array, "is allocated twice")
                    })?;
                }
                Stmt::Free(array) => {
                    self.arrays.remove(array);
                    ensure(allocated.remove(array), || self.about(*array, "is freed outside its block"))?;
                }
                Stmt::Place { array, .. } | Stmt::Locked { lock: array, .. } => self.in_scope(*array)?,
                _ => stmt.written().map_or(Ok(()), |array| self.in_scope(array))?,
            }
            stmt.blocks().try_for_each(|inner| self.block(inner))?;
            if let Stmt::For(looped) = stmt {
                self.vars.remove(&looped.var);
            }
        }
        self.vars.retain(|var| !bound.contains(var));
        allocated.into_iter().next().map_or(Ok(()), |array| Err(self.about(array, "is never freed")))
    }

    fn about(&self, array: ArrayId, complaint: &str) -> String {
        format!("the array `{}` {complaint}", self.ir.array_info(array).name)
    }

    fn in_scope(&self, array: ArrayId) -> Result<(), String> {
        ensure(self.arrays.contains(&array), || self.about(array, "is used outside its allocation"))
    }

    fn bind(&mut self, var: VarId) -> Result<(), String> {
        ensure(self.vars.insert(var), || format!("`{}` is bound twice", self.ir.var_info(var).name))
    }

    fn exprs(&mut self, roots: &[ExprId]) -> Result<(), String> {
        let ir = self.ir;
        for e in ir.post_order(roots, |e| ir.var_bits(e) != 0 || ir.has(e, Flags::LOAD) || !self.typed.contains(&e)) {
            if self.typed.insert(e) {
                ensure(is_well_typed(ir, e), || {
                    format!("{:?} of type {} is ill-typed: {}", ir.op(e), ir.ty(e), print_expr(ir, e))
                })?;
            }
            if let Some(var) = ir.as_var(e).filter(|_| ir.var_bits(e) != 0) {
                ensure(self.vars.contains(&var), || format!("`{}` is not bound", ir.var_info(var).name))?;
            }
            ir.op(e).array().map_or(Ok(()), |array| self.in_scope(array))?;
        }
        Ok(())
    }

    fn stmt_is_well_typed(&self, stmt: &Stmt) -> bool {
        let ir = self.ir;
        let index = |e: &ExprId| ir.ty(*e) == Type::INDEX;
        let writable = |array, value| {
            let info = ir.array_info(array);
            !info.read_only && info.ty == ir.ty(value).scalar()
        };
        match stmt {
            Stmt::For(looped) => {
                let from_anywhere = matches!(looped.kind, LoopKind::Serial | LoopKind::Parallel);
                index(&looped.min) && index(&looped.extent) && (from_anywhere || ir.as_int(looped.min) == Some(0))
            }
            Stmt::If { condition, .. } => ir.ty(*condition) == Type::BOOL,
            Stmt::Let { var, value } => ir.var_info(*var).ty == ir.ty(*value),
            Stmt::Store(store) => {
                store.at.iter().all(index) && writable(store.array, store.value) && !ir.ty(store.value).is_vector()
            }
            Stmt::StoreVector(store) => {
                let ty = ir.ty(store.value);
                index(&store.base)
                    && writable(store.array, store.value)
                    && store.mask.is_none_or(|mask| ir.ty(mask) == ty.mask())
                    && store
                        .offsets
                        .is_none_or(|offsets| ir.ty(offsets).is_signed() && ir.ty(offsets).lanes == ty.lanes)
            }
            Stmt::Allocate(_) | Stmt::Place { .. } => stmt.exprs().into_iter().all(index),
            _ => true,
        }
    }
}

fn is_well_typed(ir: &Ir, e: ExprId) -> bool {
    let ty = ir.ty(e);
    let args: Vec<Type> = ir.args(e).iter().map(|&arg| ir.ty(arg)).collect();
    let same = |count: usize| args.len() == count && args.iter().all(|&arg| arg == ty);
    let holds = |array| ir.array_info(array).ty == ty.scalar();
    let masked = |rest: &[Type]| rest.is_empty() || rest == [ty.mask()];
    match (ir.op(e), &args[..]) {
        (Op::Const(word), []) => word == ty.wrap(word.into()),
        (Op::Var(var), []) => ir.var_info(var).ty == ty,
        (Op::Load(array), at) => holds(array) && !ty.is_vector() && at.iter().all(|&at| at == Type::INDEX),
        (Op::Address(_), at) => ty == Type::U64 && at.iter().all(|&at| at == Type::INDEX),
        (Op::Cast, [from]) => from.lanes == ty.lanes,
        (Op::Truncate, [from]) => from.is_float() && ty.is_integer() && from.lanes == ty.lanes,
        (Op::Narrow, [from]) => from.is_index() && ty == Type::I32.with_lanes(from.lanes),
        (Op::Reinterpret, [from]) => {
            u32::from(from.bits) * u32::from(from.lanes) == u32::from(ty.bits) * u32::from(ty.lanes)
        }
        (Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Min | Op::Max, _) => same(2) && !ty.is_bool(),
        (Op::Mod | Op::SaturatingAdd | Op::SaturatingSub, _) => same(2) && ty.is_integer(),
        (Op::MulAdd, _) => same(3) && ty.is_float() && !ty.is_half(),
        (Op::Abs, [from]) => {
            if ty.is_float() {
                *from == ty
            } else {
                from.is_signed() && from.unsigned() == ty
            }
        }
        (Op::Neg | Op::Sqrt | Op::Floor | Op::Ceil | Op::Round | Op::Trunc, _) => same(1) && ty.is_float(),
        (Op::Math(function), _) => same(function.arity()) && ty.is_float() && !ty.is_half(),
        (Op::Eq | Op::Lt | Op::Le, [a, b]) => a == b && ty == a.mask(),
        (Op::Select, [condition, a, b]) => *condition == ty.mask() && *a == ty && *b == ty,
        (Op::Not, _) => same(1) && !ty.is_float(),
        (Op::And | Op::Or | Op::Xor, _) => same(2) && !ty.is_float(),
        (Op::Shl | Op::Shr, [a, b]) => *a == ty && ty.is_integer() && *b == ty.unsigned(),
        (Op::Popcount | Op::LeadingZeros | Op::TrailingZeros, _) => same(1) && ty.is_integer(),
        (Op::Likely, _) => same(1),
        (Op::Promise, _) => same(3),
        (Op::Undef, []) => true,
        (Op::Require(_) | Op::Print(_), [condition, value, ..]) => *condition == Type::BOOL && *value == ty,
        (Op::Broadcast, [from]) => *from == ty.scalar(),
        (Op::FirstLanes, [Type::INDEX]) => ty.is_bool(),
        (Op::PairProducts, [a, b]) => a == b && *a == Type::I16.with_lanes(2 * ty.lanes) && ty.scalar() == Type::I32,
        (Op::Iota, []) => ty.is_integer(),
        (Op::Shuffle(id), [a, b]) => {
            let lanes = ir.shuffle_lanes(id);
            a == b && ty == a.with_lanes(lanes.len() as u16) && lanes.iter().all(|&lane| lane < 2 * a.lanes)
        }
        (Op::Permute, [a, b, picks]) => *a == ty && *b == ty && *picks == ty.unsigned(),
        (Op::LoadVector(array), [Type::INDEX, rest @ ..]) => holds(array) && masked(rest),
        (Op::Gather(array), [Type::INDEX, offsets, rest @ ..]) => {
            holds(array) && offsets.is_signed() && ty.lanes.is_multiple_of(offsets.lanes) && masked(rest)
        }
        (Op::Reduce(_), [from]) => from.scalar() == ty,
        _ => false,
    }
}
