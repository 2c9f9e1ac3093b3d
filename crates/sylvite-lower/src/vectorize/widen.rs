//! The statements and expressions of one vectorized loop. `None` means that the loop has to stay scalar.

use super::affine::{Affine, Lanes};
use super::{Context, spread};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use sylvite_ir::{
    Allocation, Args, ArrayId, Block, Combine, ExprId, ExprMap, Ir, Loop, LoopKind, Op, Range, Stmt, Store, StoreMode,
    Type, VarId,
};

/// Which lanes are at work. At least one is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mask {
    All,
    /// This many, from lane 0.
    First(ExprId),
    /// Those where this vector is true.
    Where(ExprId),
}

/// A scalar expression's value across the lanes.
#[derive(Clone)]
enum Value {
    /// A scalar if it is the same in all.
    Plain(ExprId),
    Index(Affine),
}

type Access = (ArrayId, Option<ExprId>, ExprId);

pub(super) struct Widener<'a> {
    pub ir: &'a Ir,
    pub context: &'a Context<'a>,
    pub lanes: Lanes<'a>,
    pub lane: VarId,
    pub mask: Mask,
    /// The arrays that are allocated inside the loop, with the mask at that point. Each lane has its own copy, and
    /// the copies are interleaved.
    pub private: FxHashMap<ArrayId, Mask>,
    /// In the present statement, the base of the first access to each array with each mask and vector part.
    pub anchors: RefCell<FxHashMap<Access, ExprId>>,
    /// The variables that differ by lane.
    vars: FxHashMap<VarId, Value>,
    /// Valid for one mask.
    done: ExprMap<Value>,
}

pub(super) fn widen(context: &Context, looped: &Loop, count: u16) -> Option<Block> {
    let (ir, lanes) = (context.ir, Lanes { ir: context.ir, count });
    let full = ir.as_int(looped.extent) == Some(count.into());
    let mut widener = Widener {
        ir,
        context,
        lanes,
        lane: looped.var,
        mask: if full { Mask::All } else { Mask::First(looped.extent) },
        private: FxHashMap::default(),
        anchors: RefCell::default(),
        vars: FxHashMap::from_iter([(looped.var, Value::Index(lanes.vector(lanes.iota())))]),
        done: ExprMap::default(),
    };
    widener.block(&looped.body)
}

impl Widener<'_> {
    /// The lanes at work, unless all are.
    pub fn active(&self) -> Option<ExprId> {
        match self.mask {
            Mask::All => None,
            Mask::First(count) => Some(self.below(self.lanes, count)),
            Mask::Where(active) => Some(active),
        }
    }

    /// Whether each lane's number is less than the index `count`.
    pub fn below(&self, lanes: Lanes, count: ExprId) -> ExprId {
        let (ir, ty) = (self.ir, Type::BOOL.with_lanes(lanes.count));
        let count = ir.clamp(count, ir.index(0), ir.index(lanes.count.into()));
        if ir.as_int(count) == Some(lanes.count.into()) {
            ir.number(ty, 1)
        } else {
            ir.raw(Op::FirstLanes, ty, &[count])
        }
    }

    fn block(&mut self, block: &[Stmt]) -> Option<Block> {
        let mut out = Block::new();
        block.iter().try_for_each(|stmt| self.stmt(stmt, &mut out))?;
        Some(out)
    }

    fn stmt(&mut self, stmt: &Stmt, out: &mut Block) -> Option<()> {
        let ir = self.ir;
        self.anchors.get_mut().clear();
        let widened = match stmt {
            Stmt::For(looped) if looped.kind == LoopKind::Serial => Stmt::For(Loop {
                min: self.uniform(looped.min)?,
                extent: self.uniform(looped.extent)?,
                body: self.block(&looped.body)?,
                ..*looped
            }),
            Stmt::If { condition, then, otherwise } => return self.branch(*condition, then, otherwise, out),
            Stmt::Let { var, value } => match self.value(*value)? {
                Value::Plain(value) if !ir.ty(value).is_vector() => Stmt::Let { var: *var, value },
                Value::Plain(vector) => {
                    let kept = keep(ir, vector, out);
                    self.vars.insert(*var, Value::Plain(kept));
                    return Some(());
                }
                Value::Index(index) => {
                    let kept = keep(ir, self.lanes.whole(&index, self.lanes.width(ir.range(*value))), out);
                    self.vars.insert(*var, Value::Index(self.lanes.vector(kept)));
                    return Some(());
                }
            },
            Stmt::Store(store) => self.store_stmt(store)?,
            Stmt::Allocate(allocation) => {
                let mut dim = allocation.dims[0];
                dim.extent =
                    ir.mul(ir.min(self.uniform(dim.extent)?, ir.index(1 << 46)), ir.index(self.lanes.count.into()));
                (!ir.array_info(allocation.array).ty.is_index()).then_some(())?;
                self.private.insert(allocation.array, self.mask);
                Stmt::Allocate(Allocation { dims: vec![dim], ..*allocation })
            }
            Stmt::Free(array) => Stmt::Free(*array),
            Stmt::Produce { name, body } => Stmt::Produce { name: name.clone(), body: self.block(body)? },
            _ => return None,
        };
        out.push(widened);
        Some(())
    }

    fn branch(&mut self, condition: ExprId, then: &[Stmt], otherwise: &[Stmt], out: &mut Block) -> Option<()> {
        let (ir, mut condition) = (self.ir, self.plain(condition)?);
        if !ir.ty(condition).is_vector() {
            out.push(Stmt::If { condition, then: self.block(then)?, otherwise: self.block(otherwise)? });
            return Some(());
        }
        if ir.array_bits(condition) != 0 {
            condition = keep(ir, condition, out);
        }
        for (block, holds) in
            [(then, condition), (otherwise, ir.not(condition))].into_iter().filter(|arm| !arm.0.is_empty())
        {
            let active = self.active().map_or(holds, |active| ir.and(active, holds));
            let outside = (std::mem::replace(&mut self.mask, Mask::Where(active)), std::mem::take(&mut self.done));
            out.push(Stmt::when(ir.raw(Op::Reduce(Combine::Or), Type::BOOL, &[active]), self.block(block)?));
            (self.mask, self.done) = outside;
        }
        Some(())
    }

    fn store_stmt(&mut self, store: &Store) -> Option<Stmt> {
        let (ir, array) = (self.ir, store.array);
        let index = self.value(store.at[0])?;
        let (index, value) =
            (self.place(array, self.affine(&index)), spread(ir, self.plain(store.value)?, self.lanes.count));
        match (store.mode, self.lanes.stride(&index)) {
            (StoreMode::Accumulate(combine) | StoreMode::Atomic(combine), Some(0)) => {
                let neutral =
                    spread(ir, crate::schedule::identity(ir, combine.op(), ir.ty(store.value)), self.lanes.count);
                let terms = self.active().map_or(value, |active| ir.select(active, value, neutral));
                let value = ir.raw(Op::Reduce(combine), ir.ty(store.value), &[terms]);
                Some(Stmt::Store(Store { array, at: Args::from_slice(&[index.base]), value, mode: store.mode }))
            }
            (StoreMode::Accumulate(combine), Some(_)) => {
                let old = self.load(array, store.at[0], &index)?;
                self.store(array, &index, ir.binary(combine.op(), old, value), None)
            }
            (StoreMode::Accumulate(_) | StoreMode::Atomic(_), _) | (_, Some(0)) => None,
            (StoreMode::Streaming(when), _) => self.store(array, &index, value, Some(when)),
            (StoreMode::Plain, _) => self.store(array, &index, value, None),
        }
    }

    /// Where each lane's element is, given its index in the lane's own copy if the array has those.
    fn place(&self, array: ArrayId, index: Affine) -> Affine {
        let lanes = self.lanes;
        match self.private.contains_key(&array) {
            true => lanes.add(lanes.scaled(&index, self.ir.index(lanes.count.into())), &lanes.vector(lanes.iota())),
            false => index,
        }
    }

    pub fn is_same_in_all_lanes(&self, e: ExprId) -> bool {
        self.done.get(&e).is_none_or(|value| matches!(value, Value::Plain(same) if *same == e))
    }

    fn uniform(&mut self, e: ExprId) -> Option<ExprId> {
        self.plain(e).filter(|&value| !self.ir.ty(value).is_vector())
    }

    fn plain(&mut self, e: ExprId) -> Option<ExprId> {
        if let Value::Plain(value) = self.value(e)? { Some(value) } else { None }
    }

    fn affine(&self, value: &Value) -> Affine {
        match value {
            Value::Plain(base) => self.lanes.uniform(*base),
            Value::Index(index) => index.clone(),
        }
    }

    fn value(&mut self, root: ExprId) -> Option<Value> {
        let ir = self.ir;
        let var_bits = self.vars.keys().fold(0, |bits, var| bits | var.bit());
        let array_bits = self.private.keys().fold(0, |bits, array| bits | array.bit());
        let may_vary = |e| ir.var_bits(e) & var_bits != 0 || ir.array_bits(e) & array_bits != 0;
        let known = |done: &ExprMap<Value>, e: ExprId| done.get(&e).cloned().unwrap_or(Value::Plain(e));
        for e in ir.post_order(&[root], |e| may_vary(e) && !self.done.contains_key(&e)) {
            let args: Vec<_> = ir.args(e).iter().map(|&arg| known(&self.done, arg)).collect();
            let value = match self.node(e, &args)? {
                Value::Index(index) if index.terms.is_empty() => Value::Plain(index.base),
                value => value,
            };
            self.done.insert(e, value);
        }
        Some(known(&self.done, root))
    }

    fn node(&self, e: ExprId, args: &[Value]) -> Option<Value> {
        let (ir, op, ty) = (self.ir, self.ir.op(e), self.ir.ty(e));
        let plain: Option<Args> =
            args.iter().map(|arg| if let Value::Plain(value) = arg { Some(*value) } else { None }).collect();
        let uniform = plain.as_ref().filter(|plain| plain.iter().all(|&arg| !ir.ty(arg).is_vector()));
        match (op, uniform) {
            (Op::Var(var), _) => return Some(self.vars.get(&var).cloned().unwrap_or(Value::Plain(e))),
            (Op::Load(array), _) if uniform.is_none() || self.private.contains_key(&array) => {
                return self.load(array, ir.arg(e, 0), &self.place(array, self.affine(&args[0]))).map(Value::Plain);
            }
            (_, Some(scalars)) => return Some(Value::Plain(ir.rebuild(e, scalars))),
            _ => op.is_arithmetic().then_some(())?,
        }
        match plain {
            Some(plain) if !ty.is_index() => {
                let vectors: Args = plain.iter().map(|&arg| spread(ir, arg, self.lanes.count)).collect();
                Some(Value::Plain(ir.make(op, ty.with_lanes(self.lanes.count), &vectors)))
            }
            Some(plain) if op == Op::Cast => Some(Value::Index(self.lanes.vector(plain[0]))),
            _ => self.index_node(e, args),
        }
    }

    /// An operation that takes or gives an index.
    fn index_node(&self, e: ExprId, args: &[Value]) -> Option<Value> {
        let (ir, lanes, op, ty) = (self.ir, self.lanes, self.ir.op(e), self.ir.ty(e));
        let operands = &args[usize::from(op == Op::Select)..];
        let range = ir
            .args(e)
            .iter()
            .map(|&arg| ir.range(arg))
            .fold(if ty.is_index() { ir.range(e) } else { Range::new(0, 0) }, Range::hull);
        let a = self.affine(&operands[0]);
        let Some(b) = operands.get(1).map(|b| self.affine(b)) else {
            let wraps = ty.is_integer() && ty.bits <= 32;
            return Some(Value::Plain(
                ir.cast(ty, lanes.whole(&a, if wraps { Type::I32 } else { lanes.width(range) })),
            ));
        };
        let general = || lanes.vector(lanes.general(op, &a, &b, range));
        Some(Value::Index(match (op, &args[0]) {
            (Op::Le | Op::Eq, _) => {
                return Some(Value::Plain(
                    lanes.compare(op, &a, &b).unwrap_or_else(|| lanes.general(op, &a, &b, range)),
                ));
            }
            (Op::Add, _) => lanes.add(a.clone(), &b),
            (Op::Mul, _) if b.terms.is_empty() => lanes.scaled(&a, b.base),
            (Op::Mul, _) if a.terms.is_empty() => lanes.scaled(&b, a.base),
            (Op::Min | Op::Max, _) => lanes.extreme(op, &a, &b).unwrap_or_else(general),
            (Op::Div | Op::Mod, _) if b.terms.is_empty() => lanes.divide(op, &a, b.base).unwrap_or_else(general),
            (Op::Mul | Op::Div | Op::Mod, _) => general(),
            (Op::Select, Value::Plain(condition)) => {
                let [a, b] = [a, b].map(|arm| lanes.whole(&arm, lanes.width(range)));
                lanes.vector(ir.select(spread(ir, *condition, lanes.count), a, b))
            }
            _ => return None,
        }))
    }
}

fn keep(ir: &Ir, value: ExprId, block: &mut Block) -> ExprId {
    let var = ir.new_var(format!("lanes{}", value.index()), ir.ty(value), ir.range(value));
    block.push(Stmt::Let { var, value });
    ir.var(var)
}
